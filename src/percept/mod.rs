//! Learning from relational percepts and ranking the next one, after Tan and Darken's situation learning.
//!
//! A [`Learner`] is a plain state machine: it reads no clock and no unseeded randomness, so the same percepts always
//! give the same answers. Its caller keeps a [`Track`] for each ongoing sequence.

mod auto;
mod forecast;
mod lexicon;
mod present;
mod settings;
mod situations;
mod symbol;
mod timing;
mod vocabulary;

pub use forecast::{NovelPrediction, Outlook, Prediction, Sequence};
pub use settings::{Closings, Limits, PerceptSettings, Predictor};
pub use situations::Situation;

use crate::observation::Percept;
use auto::{Auto, Imagined, Trail, Viewpoint};
use present::Present;
use serde::{Deserialize, Serialize};
use situations::Situations;
use std::time::Duration;
use symbol::Atom;
use timing::Timing;
use vocabulary::{Arrival, Vocabulary};

/// Everything that a stream has learned from percepts.
#[derive(Serialize, Deserialize)]
pub struct Learner {
    settings: PerceptSettings,
    vocabulary: Vocabulary,
    auto: Auto,
    timing: Timing,
    situations: Situations,
    forgotten: Forgotten,
}

/// The present of one ongoing sequence.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Track {
    present: Present,
    trail: Trail,
}

/// How to take in a percept.
#[derive(Clone, Copy)]
pub struct Intake {
    /// The time since the track's last percept.
    pub pause: Duration,
    /// Among how many predictions to look for it. Each further one costs time.
    pub ranks: usize,
    /// Whether to learn from it, or only follow the track.
    pub learns: bool,
}

/// How well a percept was foreseen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// Its place among the predictions, from 1, if it was among those looked at.
    pub rank: Option<usize>,
    /// The probability that it had. A name never seen has the probability of any new name in its place.
    pub probability: f32,
    /// Whether it has a name never seen.
    pub is_novel: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Forgotten {
    predicates: usize,
    constants: usize,
    situations: usize,
    intervals: usize,
}

impl Learner {
    /// A learner that knows nothing. The settings must be within their ranges.
    pub fn new(settings: PerceptSettings) -> Self {
        Self {
            vocabulary: Vocabulary::default(),
            auto: Auto::new(settings.limits.contexts),
            timing: Timing::new(settings.limits.contexts / 2),
            situations: Situations::default(),
            forgotten: Forgotten::default(),
            settings,
        }
    }

    /// The settings that it was made with.
    pub fn settings(&self) -> &PerceptSettings {
        &self.settings
    }

    /// Scores a percept against what was expected, learns from it, and moves its track on.
    pub fn observe(&mut self, track: &mut Track, percept: &Percept, Intake { pause, ranks, learns }: Intake) -> Score {
        let arrival = self.vocabulary.intern(percept, learns);
        let imagined = Imagined::default();
        let verdict = self.auto.meet(track.viewpoint(&self.vocabulary, &imagined), &arrival, ranks, learns);
        self.step(track, std::slice::from_ref(&arrival.atom), pause, learns);
        Score { rank: verdict.rank, probability: verdict.probability, is_novel: arrival.is_novel() }
    }

    /// Like [`Learner::observe`], for the `changes` of one vector, which have no order and no arguments. `sightings`
    /// are the states of sensors that came into sight or left it: they are taken as given, and teach nothing.
    pub fn observe_switches(
        &mut self,
        track: &mut Track,
        changes: &[Percept],
        sightings: &[Percept],
        intake: Intake,
    ) -> Option<Score> {
        let Intake { pause, ranks, learns } = intake;
        let [changes, sightings] = [changes, sightings]
            .map(|percepts| Vec::from_iter(percepts.iter().map(|percept| self.vocabulary.intern(percept, learns))));
        track.present.has_switches = true;
        let score = (!changes.is_empty()).then(|| {
            let verdict = self.auto.meet_changes(
                track.viewpoint(&self.vocabulary, &Imagined::default()),
                &changes,
                ranks,
                learns,
            );
            self.step(track, &Arrival::atoms(&changes), pause, learns);
            Score {
                rank: verdict.rank,
                probability: verdict.probability,
                is_novel: changes.iter().any(Arrival::is_novel),
            }
        });
        let sightings = Arrival::atoms(&sightings);
        self.auto.note_openers(&sightings);
        self.forgotten.intervals +=
            track.present.assume(&sightings, if score.is_some() { Duration::ZERO } else { pause }, &self.settings);
        score
    }

    fn step(&mut self, track: &mut Track, atoms: &[Atom], pause: Duration, learns: bool) {
        if learns {
            self.forgotten.situations += self.situations.record(&track.present, atoms, self.settings.limits.situations);
            if track.present.steps > 0 {
                atoms.iter().for_each(|atom| self.timing.record(track.trail.last_predicate(), atom.predicate, pause));
            }
        }
        self.forgotten.intervals += track.present.advance(atoms, pause, &self.settings);
        self.auto.advance(&mut track.trail, &track.present, atoms, pause);
    }

    /// Learns that a track has run its course.
    pub fn finish(&mut self, track: &Track) {
        self.auto.meet(track.viewpoint(&self.vocabulary, &Imagined::default()), &Arrival::end(), 0, true);
    }

    /// Forgets the names least recently used, if there are too many. `tracks` must be all the live ones, longest idle
    /// first. Unless it `learns`, nothing that it has learned is forgotten.
    pub fn make_room<'a>(&mut self, tracks: impl Iterator<Item = &'a mut Track>, learns: bool) {
        let Self { vocabulary, forgotten, settings: PerceptSettings { limits, .. }, .. } = self;
        if !vocabulary.predicates.is_crowded(limits.predicates, learns)
            && !vocabulary.constants.is_crowded(limits.constants, learns)
        {
            return;
        }
        let mut tracks: Vec<_> = tracks.collect();
        // An interval that has been open for long must still close when its closing comes.
        let open = || tracks.iter().flat_map(|track| track.present.intervals()).rev();
        forgotten.predicates +=
            vocabulary.predicates.make_room(limits.predicates, learns, open().map(|atom| atom.predicate));
        forgotten.constants +=
            vocabulary.constants.make_room(limits.constants, learns, open().flat_map(|atom| atom.args.clone()));
        self.auto.scrub(vocabulary);
        forgotten.situations += self.situations.scrub(vocabulary);
        for track in &mut tracks {
            forgotten.intervals += track.present.retain(|atom| vocabulary.knows(atom));
            track.trail.scrub(vocabulary);
        }
    }

    /// What comes next on a track.
    pub fn outlook<'a>(&'a self, track: &'a Track) -> Outlook<'a> {
        Outlook { learner: self, track, sensors: None }
    }

    /// The rows of the situation table whose id is greater than `after`, in order.
    pub fn situations(&self, after: u64) -> impl Iterator<Item = Situation> {
        self.situations.after(after, &self.vocabulary)
    }

    /// A track's present situation.
    pub fn situation(&self, track: &Track) -> Vec<Percept> {
        track.present.situation().map(|held| self.vocabulary.percept(&held.atom)).collect()
    }

    /// How many things of each kind it remembers. `P+` and `P-` are one predicate.
    pub fn sizes(&self) -> [(&'static str, usize); 4] {
        let Vocabulary { predicates, constants } = &self.vocabulary;
        [
            ("predicates", predicates.len()),
            ("constants", constants.len()),
            ("contexts", self.auto.contexts()[0]),
            ("situations", self.situations.len()),
        ]
    }

    /// How many it has forgotten to stay within its limits.
    pub fn forgotten(&self) -> [(&'static str, usize); 5] {
        let Forgotten { predicates, constants, situations, intervals } = self.forgotten;
        [
            ("predicates", predicates),
            ("constants", constants),
            ("contexts", self.auto.contexts()[1]),
            ("situations", situations),
            ("intervals", intervals),
        ]
    }
}

impl Track {
    fn viewpoint<'a>(&'a self, vocabulary: &'a Vocabulary, imagined: &'a Imagined) -> Viewpoint<'a> {
        Viewpoint { vocabulary, present: &self.present, trail: &self.trail, imagined }
    }
}

impl Score {
    /// In bits: 0 for a certainty, and 1 more for each halving of the probability.
    pub fn surprise(&self) -> f32 {
        self.probability.max(f32::MIN_POSITIVE).recip().log2()
    }
}
