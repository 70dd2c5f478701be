//! What is learned about the choices that make an atom: that of its predicate, and those of its arguments.

use super::argument::{Argument, Pointer, Targets};
use super::choice::{Choice, OTHER, Places};
use super::mixer::{Mixer, Outcome};
use super::state::State;
use super::streak::{CachedAnswer, Streak};
use super::{argument_scoring, evidence, predicate_evidence, predicate_scoring};
use crate::percept::symbol::Symbol;
use crate::percept::vocabulary::Vocabulary;
use crate::table::{Table, TableSize};
use serde::{Deserialize, Serialize};

/// A choice whose evidence is gathered only when its cached answer, if it has one, is not enough.
#[derive(Default)]
pub struct ChoicePoint {
    streak_context: u64,
    targets: Targets,
    pub cached_answer: Option<CachedAnswer>,
    is_scored: bool,
    choice: Choice,
}

#[derive(Serialize, Deserialize)]
pub struct ChoiceModels {
    predicates: ChoiceModel,
    arguments: ChoiceModel,
}

#[derive(Serialize, Deserialize)]
struct ChoiceModel {
    streaks: Table<Streak>,
    mixer: Mixer,
}

impl Default for ChoiceModels {
    fn default() -> Self {
        let model = |evidence| ChoiceModel { streaks: Table::default(), mixer: Mixer::new(evidence) };
        Self { predicates: model(&evidence::PREDICATES), arguments: model(&evidence::ARGUMENTS) }
    }
}

impl ChoiceModels {
    pub fn set_limit(&mut self, limit: usize) {
        for model in [&mut self.predicates, &mut self.arguments] {
            model.streaks.set_limit(limit / 4);
            model.mixer.set_limit(limit);
        }
    }

    pub fn contexts(&self) -> TableSize {
        [self.predicates.mixer.size(), self.arguments.mixer.size()].into_iter().sum()
    }

    /// The mixer of the choices at this depth of an atom.
    pub fn mixer(&self, depth: usize) -> &Mixer {
        &self.at(depth).mixer
    }

    #[cfg(test)]
    pub fn mixer_mut(&mut self, depth: usize) -> &mut Mixer {
        &mut self.at_mut(depth).mixer
    }

    /// Sets `point` to the choice of what follows `prefix`: a predicate and some of its arguments, or nothing.
    pub fn prepare(&self, state: &State, prefix: &[Symbol], point: &mut ChoicePoint) {
        (point.streak_context, point.targets) = match prefix {
            [] => (predicate_evidence::streak_context(state), [Symbol::NONE; Pointer::COUNT]),
            [predicate, bound @ ..] => {
                let argument = Argument::new(state, *predicate, bound);
                let targets = argument.targets();
                (argument.streak_context(&targets), targets)
            }
        };
        let streak = self.at(prefix.len()).streaks.get(point.streak_context);
        // A streak knows of only one answer at a time.
        point.cached_answer =
            streak.filter(|_| !state.present.has_switches).and_then(|streak| streak.cached_answer(&point.targets));
        point.is_scored = false;
    }

    /// The candidates with their probabilities, given that the cached answer is wrong.
    pub fn score<'a>(
        &self,
        state: &State,
        prefix: &[Symbol],
        point: &'a mut ChoicePoint,
        places: &mut Places,
    ) -> &'a Choice {
        let choice = &mut point.choice;
        if !std::mem::replace(&mut point.is_scored, true) {
            let mixer = self.mixer(prefix.len());
            match prefix {
                [] => predicate_scoring::score(state, mixer, choice, places),
                [predicate, bound @ ..] => argument_scoring::score(
                    &Argument::new(state, *predicate, bound),
                    &point.targets,
                    mixer,
                    choice,
                    places,
                ),
            }
            if let Some(excluded) = point.cached_answer.and_then(|cached| choice.find(cached.symbol)) {
                choice.rule_out(excluded);
            }
            mixer.finish(choice);
        }
        choice
    }

    /// The probability of `symbol` at the choice point, and whether it was a candidate there.
    pub fn chance(
        &self,
        state: &State,
        prefix: &[Symbol],
        symbol: Symbol,
        point: &mut ChoicePoint,
        places: &mut Places,
    ) -> (f32, bool) {
        let share = match point.cached_answer {
            Some(cached) if cached.symbol == symbol => return (1.0 - cached.error_rate, true),
            Some(cached) => cached.error_rate,
            None => 1.0,
        };
        let choice = self.score(state, prefix, point, places);
        if let Some(candidate) = choice.find(symbol) {
            return (share * choice.probability(candidate), true);
        }
        // The known names that are not candidates share one probability evenly.
        let lexicon = if prefix.is_empty() { &state.vocabulary.predicates } else { &state.vocabulary.constants };
        let others = lexicon.len().saturating_sub(choice.named().len()).max(1);
        (share * choice.probability(OTHER) / others as f32, false)
    }

    /// Learns from a choice point whose [`ChoiceModels::chance`] for this outcome has been asked.
    pub fn learn(&mut self, depth: usize, point: &ChoicePoint, outcome: Outcome) {
        let model = self.at_mut(depth);
        model.streaks.write(point.streak_context).learn(&point.targets, outcome);
        if point.cached_answer.is_none_or(|cached| cached.symbol != outcome.foreseeable()) {
            model.mixer.learn(&point.choice, &[outcome]);
        }
    }

    /// The same for predicates that came together.
    pub fn learn_together(&mut self, point: &ChoicePoint, outcomes: &[Outcome]) {
        self.predicates.mixer.learn(&point.choice, outcomes);
    }

    pub fn drop_forgotten(&mut self, vocabulary: &Vocabulary) {
        for (model, lexicon) in
            [(&mut self.predicates, &vocabulary.predicates), (&mut self.arguments, &vocabulary.constants)]
        {
            model.streaks.retain(|streak| lexicon.is_known(streak.symbol()));
            model.mixer.drop_forgotten(|symbol| lexicon.is_known(symbol));
        }
    }

    #[inline]
    fn at(&self, depth: usize) -> &ChoiceModel {
        if depth == 0 { &self.predicates } else { &self.arguments }
    }

    #[inline]
    fn at_mut(&mut self, depth: usize) -> &mut ChoiceModel {
        if depth == 0 { &mut self.predicates } else { &mut self.arguments }
    }
}
