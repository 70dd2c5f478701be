//! One link in the chain of choices that makes an atom: its predicate, or one of its arguments.

use super::arguments::Argument;
use super::choice::{Choice, OTHER, Places};
use super::habit::{Habit, Reflex};
use super::mixer::{Mixer, Outcome};
use super::predicates;
use super::scene::Scene;
use super::tallies::POINTERS;
use crate::percept::symbol::Symbol;
use crate::percept::vocabulary::Vocabulary;
use crate::table::Table;
use serde::{Deserialize, Serialize};

/// A choice whose evidence is gathered only when its habit, if it has one, is not enough.
#[derive(Default)]
pub struct Fork {
    habit_context: u64,
    pointers: [Symbol; POINTERS],
    pub reflex: Option<Reflex>,
    is_weighed: bool,
    choice: Choice,
}

/// All that is learned about forks: first for predicates, then for arguments.
#[derive(Serialize, Deserialize)]
pub struct Experience([Branch; 2]);

#[derive(Serialize, Deserialize)]
struct Branch {
    habits: Table<Habit>,
    mixer: Mixer,
}

impl Default for Experience {
    fn default() -> Self {
        Self([predicates::mixer(), super::arguments::mixer()].map(|mixer| Branch { habits: Table::default(), mixer }))
    }
}

impl Experience {
    pub fn set_limit(&mut self, limit: usize) {
        for branch in &mut self.0 {
            branch.habits.set_limit(limit / 4);
            branch.mixer.set_limit(limit);
        }
    }

    /// How many contexts it has, and how many it has forgotten.
    pub fn contexts(&self) -> [usize; 2] {
        let censuses = self.0.iter().flat_map(|branch| branch.mixer.censuses());
        censuses.fold([0, 0], |sum, census| [sum[0] + census[0], sum[1] + census[1]])
    }

    /// The mixer of the choices at this depth of an atom.
    pub fn mixer(&self, depth: usize) -> &Mixer {
        &self.0[depth.min(1)].mixer
    }

    #[cfg(test)]
    pub fn mixer_mut(&mut self, depth: usize) -> &mut Mixer {
        &mut self.0[depth.min(1)].mixer
    }

    /// Sets `fork` to the choice of what follows `prefix`: a predicate and some of its arguments, or nothing.
    pub fn approach(&self, scene: &Scene, prefix: &[Symbol], fork: &mut Fork) {
        (fork.habit_context, fork.pointers) = match prefix {
            [] => (predicates::habit_context(scene), [Symbol::NONE; POINTERS]),
            [predicate, bound @ ..] => {
                let argument = Argument::new(scene, *predicate, bound);
                (argument.habit_context(), argument.pointers)
            }
        };
        let habit = self.0[prefix.len().min(1)].habits.get(fork.habit_context);
        // A habit knows of only one answer at a time.
        fork.reflex = habit.filter(|_| !scene.present.has_switches).and_then(|habit| habit.reflex(&fork.pointers));
        fork.is_weighed = false;
    }

    /// The candidates with their probabilities, given that the reflex is wrong.
    pub fn weigh<'a>(&self, scene: &Scene, prefix: &[Symbol], fork: &'a mut Fork, places: &mut Places) -> &'a Choice {
        let choice = &mut fork.choice;
        if !std::mem::replace(&mut fork.is_weighed, true) {
            let mixer = self.mixer(prefix.len());
            match prefix {
                [] => predicates::weigh(scene, mixer, choice, places),
                [predicate, bound @ ..] => Argument::new(scene, *predicate, bound).weigh(mixer, choice, places),
            }
            if let Some(excluded) = fork.reflex.and_then(|reflex| choice.find(reflex.symbol)) {
                choice.rule_out(excluded);
            }
            mixer.finish(choice);
        }
        choice
    }

    /// The probability of `symbol` at the fork, and whether it was a candidate there.
    pub fn chance(
        &self,
        scene: &Scene,
        prefix: &[Symbol],
        symbol: Symbol,
        fork: &mut Fork,
        places: &mut Places,
    ) -> (f32, bool) {
        let doubt = match fork.reflex {
            Some(reflex) if reflex.symbol == symbol => return (1.0 - reflex.doubt, true),
            Some(reflex) => reflex.doubt,
            None => 1.0,
        };
        let choice = self.weigh(scene, prefix, fork, places);
        if let Some(candidate) = choice.find(symbol) {
            return (doubt * choice.probability(candidate), true);
        }
        // The known names that are not candidates share one probability evenly.
        let lexicon = if prefix.is_empty() { &scene.vocabulary.predicates } else { &scene.vocabulary.constants };
        let others = lexicon.len().saturating_sub(choice.named().len()).max(1);
        (doubt * choice.probability(OTHER) / others as f32, false)
    }

    /// Learns from a fork whose [`Experience::chance`] for this outcome has been asked.
    pub fn learn(&mut self, depth: usize, fork: &Fork, outcome: Outcome) {
        let branch = &mut self.0[depth.min(1)];
        branch.habits.write(fork.habit_context).learn(&fork.pointers, outcome);
        if fork.reflex.is_none_or(|reflex| reflex.symbol != outcome.foreseeable()) {
            branch.mixer.learn(&fork.choice, &[outcome]);
        }
    }

    /// The same for predicates that came together.
    pub fn learn_together(&mut self, fork: &Fork, outcomes: &[Outcome]) {
        self.0[0].mixer.learn(&fork.choice, outcomes);
    }

    pub fn scrub(&mut self, vocabulary: &Vocabulary) {
        for (branch, lexicon) in self.0.iter_mut().zip([&vocabulary.predicates, &vocabulary.constants]) {
            branch.habits.retain(|habit| lexicon.is_living(habit.symbol()));
            branch.mixer.scrub(|symbol| lexicon.is_living(symbol));
        }
    }
}
