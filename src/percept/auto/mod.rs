//! The default predictor. An atom is a chain of choices: its predicate, then each argument, as a pointer into the
//! present or a remembered constant. Each choice mixes many small tables with weights learned online.

mod arguments;
mod ballot;
mod calibration;
mod choice;
mod counts;
mod facts;
mod fork;
mod guesses;
mod habit;
mod marginals;
mod mixer;
mod predicates;
mod priors;
mod profile;
mod reasons;
mod recency;
mod scene;
mod search;
mod tallies;
mod trail;
mod weight;

pub use trail::Trail;

use super::present::Present;
use super::score::{Intake, Verdict, expected};
use super::symbol::{Atom, Sign, Symbol};
use super::vocabulary::{Arrival, Vocabulary};
use fork::{Experience, Fork};
use guesses::Successors;
use mixer::Outcome;
use profile::{Profile, Profiles};
use scene::Scene;
use search::{Prefix, Search, Workspace};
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
    experience: Experience,
    successors: Successors,
    profiles: Profiles,
    openers: Vec<Symbol>,
    tracks_begun: u32,
    tracks_end: bool,
}

/// A track, and what imagining its future has done to the profiles of its constants.
#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    pub vocabulary: &'a Vocabulary,
    pub present: &'a Present,
    pub trail: &'a Trail,
    pub imagined: &'a Imagined,
}

#[derive(Clone, Default)]
pub struct Imagined(Vec<(Symbol, Profile)>);

impl Auto {
    pub fn set_limit(&mut self, limit: usize) {
        self.experience.set_limit(limit);
        self.successors.set_limit(limit / 2);
    }

    /// How many contexts it has, and how many it has forgotten.
    pub fn contexts(&self) -> [usize; 2] {
        self.experience.contexts()
    }

    /// Hands `read` the atoms that may come next, likeliest first. They may hold [`Symbol::NEW`] or be
    /// [`Symbol::END`]. Only as many are worked out as it takes, and none less likely than `least`.
    pub fn rank<T>(
        &self,
        view: Viewpoint,
        least: f32,
        read: impl FnOnce(&mut dyn Iterator<Item = (Atom, f32)>) -> T,
    ) -> T {
        let scene = self.scene(view);
        WORKSPACE.with_borrow_mut(|workspace| read(&mut Search::new(&self.experience, &scene, workspace, &[], least)))
    }

    /// The probability that the track ends here.
    pub fn ends(&self, view: Viewpoint) -> f32 {
        if !self.tracks_end || view.present.steps == 0 {
            return 0.0;
        }
        let scene = self.scene(view);
        WORKSPACE.with_borrow_mut(|Workspace { spare, places, .. }| {
            self.experience.approach(&scene, &[], spare);
            self.experience.chance(&scene, &[], Symbol::END, spare, places).0
        })
    }

    /// Scores what has come, looking for it among the first `ranks` predictions, and learns from it if `learns`.
    pub fn meet(&mut self, view: Viewpoint, arrival: &Arrival, intake: Intake) -> Verdict {
        let Intake { ranks, learns, .. } = intake;
        let outcomes =
            || arrival.atom.symbols().zip(0..).map(|(symbol, depth)| Outcome { symbol, is_new: arrival.is_new(depth) });
        let symbols: Prefix = arrival.atom.symbols().collect();
        WORKSPACE.with_borrow_mut(|workspace| {
            let scene = self.scene(view);
            let (mut probability, mut is_named) = (1.0, !arrival.is_novel());
            if workspace.path.len() < symbols.len() {
                workspace.path.resize_with(symbols.len(), Fork::default);
            }
            for (depth, outcome) in outcomes().enumerate() {
                let (prefix, fork) = (&symbols[..depth], &mut workspace.path[depth]);
                self.experience.approach(&scene, prefix, fork);
                let (chance, is_candidate) =
                    self.experience.chance(&scene, prefix, outcome.foreseeable(), fork, &mut workspace.places);
                if depth == 0 || !arrival.is_new(0) {
                    probability *= chance;
                }
                is_named &= is_candidate;
            }
            let rank = match is_named && ranks > 0 {
                false => None,
                // The chances of sensors are not exclusive, so there even a likely one may have a rival.
                true if probability > 0.5 && !view.present.has_switches => Some(1),
                true => Search::new(&self.experience, &scene, workspace, &symbols, probability * 0.999)
                    .filter(|(atom, _)| atom.is_named())
                    .take(ranks)
                    .position(|(atom, _)| atom == arrival.atom)
                    .map(|place| place + 1),
            };
            let expected = self.expected(&scene, workspace, (intake.is_alarming)(probability));
            if learns {
                for (depth, outcome) in outcomes().enumerate() {
                    self.experience.learn(depth, &workspace.path[depth], outcome);
                }
                if arrival.atom.predicate == Symbol::END {
                    self.tracks_end = true;
                } else {
                    self.successors.record(&view.trail.history, &arrival.atom);
                }
            }
            Verdict { probability, rank, is_unmatched: false, expected }
        })
    }

    /// Like [`Auto::meet`], for the changes of one vector. They count as foreseen as well as the likeliest of them was.
    pub fn meet_changes(&mut self, view: Viewpoint, arrivals: &[Arrival], intake: Intake) -> Verdict {
        let Intake { ranks, learns, .. } = intake;
        let outcomes: Vec<_> = arrivals
            .iter()
            .map(|arrival| Outcome { symbol: arrival.atom.predicate, is_new: arrival.is_novel() })
            .collect();
        WORKSPACE.with_borrow_mut(|workspace| {
            let scene = self.scene(view);
            let Workspace { path, places, .. } = workspace;
            path.resize_with(path.len().max(1), Fork::default);
            self.experience.approach(&scene, &[], &mut path[0]);
            let chances = outcomes
                .iter()
                .map(|outcome| self.experience.chance(&scene, &[], outcome.foreseeable(), &mut path[0], places).0);
            let probability = chances.fold(0.0, f32::max);
            let atoms = Search::new(&self.experience, &scene, workspace, &[Symbol::NONE], 0.0)
                .filter(|(atom, _)| atom.is_named());
            let rank = atoms.take(ranks).position(|(atom, _)| arrivals.iter().any(|arrival| arrival.atom == atom));
            let expected = self.expected(&scene, workspace, (intake.is_alarming)(probability));
            if learns {
                self.experience.learn_together(&workspace.path[0], &outcomes);
                if let Some(last) = arrivals.last() {
                    self.successors.record(&view.trail.history, &last.atom);
                }
            }
            Verdict { probability, rank: rank.map(|place| place + 1), is_unmatched: false, expected }
        })
    }

    /// Moves a track on by the atoms of one step, which `present` has already taken in.
    pub fn advance(&mut self, trail: &mut Trail, present: &Present, atoms: &[Atom], pause: Duration) {
        if present.steps == 1 {
            self.tracks_begun = self.tracks_begun.wrapping_add(1);
            trail.id = self.tracks_begun;
        }
        self.note_openers(atoms);
        atoms.iter().for_each(|atom| self.profiles.note(atom, (trail.id, present.steps as u32)));
        trail.advance(atoms, pause, present, &self.successors);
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

    /// Like [`Auto::advance`] for an atom that has not come: what it would change goes into `imagined`.
    pub fn imagine(&self, trail: &mut Trail, present: &Present, imagined: &mut Imagined, atom: &Atom, pause: Duration) {
        for (place, &constant) in atom.args.iter().enumerate() {
            let at = imagined.0.iter().position(|(symbol, _)| *symbol == constant).unwrap_or_else(|| {
                imagined.0.push((constant, *self.profiles.get(constant)));
                imagined.0.len() - 1
            });
            imagined.0[at].1.note(atom, place, (trail.id, present.steps as u32));
        }
        trail.advance(std::slice::from_ref(atom), pause, present, &self.successors);
    }

    /// Clears forgotten names out of everything that can be proposed.
    pub fn scrub(&mut self, vocabulary: &Vocabulary) {
        self.experience.scrub(vocabulary);
        self.successors.retain(|atom| vocabulary.knows(atom));
        self.profiles.scrub(|constant| vocabulary.constants.is_living(constant));
        self.openers.retain(|&opener| vocabulary.predicates.is_living(opener));
    }

    #[inline]
    fn expected(&self, scene: &Scene, workspace: &mut Workspace, is_wanted: bool) -> Vec<(Atom, f32)> {
        if is_wanted { expected(Search::new(&self.experience, scene, workspace, &[], 0.0)) } else { Vec::new() }
    }

    fn scene<'a>(&'a self, Viewpoint { vocabulary, present, trail, imagined }: Viewpoint<'a>) -> Scene<'a> {
        let (profiles, openers, tracks_end) = (&self.profiles, &self.openers[..], self.tracks_end);
        Scene { vocabulary, profiles, imagined: &imagined.0, openers, tracks_end, present, trail }
    }
}
