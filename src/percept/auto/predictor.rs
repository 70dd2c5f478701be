//! Ranking atoms, and scoring and learning from those that come.

use super::choice_model::{ChoiceModels, ChoicePoint};
use super::guesses::Successors;
use super::history::History;
use super::mixer::Outcome;
use super::profile::{Profiles, SimulatedProfiles, TrackStep};
use super::search::{Prefix, Search, Workspace};
use super::state::State;
use super::{reasons, recency};
use crate::percept::present::Present;
use crate::percept::reason::Reason;
use crate::percept::score::{PerceptInput, PredictorScore, expected};
use crate::percept::symbol::{Atom, Sign, Symbol};
use crate::percept::vocabulary::{InternedAtom, Vocabulary};
use crate::table::TableSize;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::time::Duration;

/// So many kinds of interval, the last used, are always candidates and facts.
const MAX_OPENERS: usize = 40;

thread_local! {
    static WORKSPACE: RefCell<Workspace> = RefCell::default();
}

#[derive(Default, Serialize, Deserialize)]
pub struct Auto {
    models: ChoiceModels,
    successors: Successors,
    profiles: Profiles,
    openers: Vec<Symbol>,
    tracks_begun: u32,
    tracks_end: bool,
}

/// A track, and what simulating its future has done to the profiles of its constants.
#[derive(Clone, Copy)]
pub struct TrackView<'a> {
    pub vocabulary: &'a Vocabulary,
    pub present: &'a Present,
    pub history: &'a History,
    pub simulated: &'a SimulatedProfiles,
}

impl Auto {
    pub fn set_limit(&mut self, limit: usize) {
        self.models.set_limit(limit);
        self.successors.set_limit(limit / 2);
    }

    pub fn contexts(&self) -> TableSize {
        self.models.contexts()
    }

    /// Hands `read` the atoms that may come next, likeliest first. They may hold [`Symbol::NEW`] or be
    /// [`Symbol::END`]. Only as many are worked out as it takes, and none less likely than `least`.
    pub fn rank<T>(
        &self,
        view: TrackView,
        least: f32,
        read: impl FnOnce(&mut dyn Iterator<Item = (Atom, f32)>) -> T,
    ) -> T {
        let state = self.state(view);
        WORKSPACE.with_borrow_mut(|workspace| read(&mut Search::new(&self.models, &state, workspace, &[], least)))
    }

    /// The probability that the track ends here.
    pub fn ends(&self, view: TrackView) -> f32 {
        if !self.tracks_end || view.present.steps == 0 {
            return 0.0;
        }
        let state = self.state(view);
        WORKSPACE.with_borrow_mut(|Workspace { spare, places, .. }| {
            self.models.prepare(&state, &[], spare);
            self.models.chance(&state, &[], Symbol::END, spare, places).0
        })
    }

    /// Scores what has come, looking for it among the first `ranks` predictions, and learns from it if `learns`.
    pub fn score_and_learn(&mut self, view: TrackView, interned: &InternedAtom, input: PerceptInput) -> PredictorScore {
        let PerceptInput { ranks, learns, .. } = input;
        let outcomes = || {
            interned.atom.symbols().zip(0..).map(|(symbol, depth)| Outcome { symbol, is_new: interned.is_new(depth) })
        };
        let symbols: Prefix = interned.atom.symbols().collect();
        WORKSPACE.with_borrow_mut(|workspace| {
            let state = self.state(view);
            let (mut probability, mut is_named) = (1.0, !interned.is_novel());
            if workspace.path.len() < symbols.len() {
                workspace.path.resize_with(symbols.len(), ChoicePoint::default);
            }
            for (depth, outcome) in outcomes().enumerate() {
                let (prefix, point) = (&symbols[..depth], &mut workspace.path[depth]);
                self.models.prepare(&state, prefix, point);
                let (chance, is_candidate) =
                    self.models.chance(&state, prefix, outcome.foreseeable(), point, &mut workspace.places);
                if depth == 0 || !interned.is_new(0) {
                    probability *= chance;
                }
                is_named &= is_candidate;
            }
            let rank = match is_named && ranks > 0 {
                false => None,
                // The chances of sensors are not exclusive, so there even a likely one may not be the first.
                true if probability > 0.5 && !view.present.has_switches => Some(1),
                true => Search::new(&self.models, &state, workspace, &symbols, probability * 0.999)
                    .filter(|(atom, _)| atom.is_named())
                    .take(ranks)
                    .position(|(atom, _)| atom == interned.atom)
                    .map(|place| place + 1),
            };
            let expected = self.expected(&state, workspace, (input.is_alarming)(probability));
            if learns {
                for (depth, outcome) in outcomes().enumerate() {
                    self.models.learn(depth, &workspace.path[depth], outcome);
                }
                if interned.atom.predicate == Symbol::END {
                    self.tracks_end = true;
                } else {
                    self.successors.record(&view.history.atom_hashes, &interned.atom);
                }
            }
            PredictorScore { probability, rank, is_unmatched: false, expected }
        })
    }

    /// Like [`Auto::score_and_learn`], for the changes of one vector. They count as foreseen as well as the likeliest
    /// of them was.
    pub fn score_and_learn_changes(
        &mut self,
        view: TrackView,
        atoms: &[InternedAtom],
        input: PerceptInput,
    ) -> PredictorScore {
        let PerceptInput { ranks, learns, .. } = input;
        let outcomes: Vec<_> = atoms
            .iter()
            .map(|interned| Outcome { symbol: interned.atom.predicate, is_new: interned.is_novel() })
            .collect();
        WORKSPACE.with_borrow_mut(|workspace| {
            let state = self.state(view);
            let Workspace { path, places, .. } = workspace;
            path.resize_with(path.len().max(1), ChoicePoint::default);
            self.models.prepare(&state, &[], &mut path[0]);
            let chances = outcomes
                .iter()
                .map(|outcome| self.models.chance(&state, &[], outcome.foreseeable(), &mut path[0], places).0);
            let probability = chances.fold(0.0, f32::max);
            let named =
                Search::new(&self.models, &state, workspace, &[Symbol::NONE], 0.0).filter(|(atom, _)| atom.is_named());
            let rank = named.take(ranks).position(|(atom, _)| atoms.iter().any(|interned| interned.atom == atom));
            let expected = self.expected(&state, workspace, (input.is_alarming)(probability));
            if learns {
                self.models.learn_together(&workspace.path[0], &outcomes);
                if let Some(last) = atoms.last() {
                    self.successors.record(&view.history.atom_hashes, &last.atom);
                }
            }
            PredictorScore { probability, rank: rank.map(|place| place + 1), is_unmatched: false, expected }
        })
    }

    /// Moves a track on by the atoms of one step, which `present` has already taken in.
    pub fn advance(&mut self, history: &mut History, present: &Present, atoms: &[Atom], pause: Duration) {
        if present.steps == 1 {
            self.tracks_begun = self.tracks_begun.wrapping_add(1);
            history.id = self.tracks_begun;
        }
        self.note_openers(atoms);
        atoms.iter().for_each(|atom| self.profiles.note(atom, TrackStep::new(history.id, present.steps)));
        history.advance(atoms, pause, present, &self.successors);
    }

    /// Makes these intervals' openings and closings candidates.
    pub fn note_openers(&mut self, atoms: &[Atom]) {
        for atom in atoms.iter().filter(|atom| atom.predicate.sign() != Sign::Point) {
            let opener = atom.predicate.with_sign(Sign::Open);
            if self.openers.len() < MAX_OPENERS && !self.openers.contains(&opener) {
                self.openers.push(opener);
            }
            recency::move_to_front(&mut self.openers, opener);
        }
    }

    /// Like [`Auto::advance`] for an atom that has not come: what it would change goes into `simulated`.
    pub fn simulate(
        &self,
        history: &mut History,
        present: &Present,
        simulated: &mut SimulatedProfiles,
        atom: &Atom,
        pause: Duration,
    ) {
        simulated.note(atom, TrackStep::new(history.id, present.steps), &self.profiles);
        history.advance(std::slice::from_ref(atom), pause, present, &self.successors);
    }

    /// For each name of the atom, the log-odds that each piece of evidence gave it over the best other candidate.
    pub fn reasons(&self, view: TrackView, atom: &Atom) -> Vec<Reason> {
        WORKSPACE.with_borrow_mut(|workspace| reasons::for_atom(atom, &self.models, &self.state(view), workspace))
    }

    /// In the order of the priors.
    #[cfg(test)]
    pub fn mixing_weights(&mut self, depth: usize) -> impl Iterator<Item = &mut f32> {
        self.models.mixer_mut(depth).weights_mut()
    }

    /// Clears forgotten names out of everything that can be proposed.
    pub fn drop_forgotten(&mut self, vocabulary: &Vocabulary) {
        self.models.drop_forgotten(vocabulary);
        self.successors.retain(|atom| vocabulary.knows(atom));
        self.profiles.drop_forgotten(|constant| vocabulary.constants.is_known(constant));
        self.openers.retain(|&opener| vocabulary.predicates.is_known(opener));
    }

    #[inline]
    fn expected(&self, state: &State, workspace: &mut Workspace, is_wanted: bool) -> Vec<(Atom, f32)> {
        if is_wanted { expected(Search::new(&self.models, state, workspace, &[], 0.0)) } else { Vec::new() }
    }

    fn state<'a>(&'a self, TrackView { vocabulary, present, history, simulated }: TrackView<'a>) -> State<'a> {
        let (profiles, openers, tracks_end) = (&self.profiles, &self.openers[..], self.tracks_end);
        State { vocabulary, profiles, simulated, openers, tracks_end, present, history }
    }
}
