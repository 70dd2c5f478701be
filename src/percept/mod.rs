//! Learning from relational percepts and ranking the next one, after Tan and Darken's situation learning.
//!
//! A [`Learner`] is a plain state machine: it reads no clock and no unseeded randomness, so the same percepts always
//! give the same answers. Its caller keeps a [`Track`] for each ongoing sequence.

mod auto;
mod blending;
mod explanation;
mod followers;
mod forecast;
mod lexicon;
mod paper;
mod present;
mod settings;
mod situations;
mod symbol;
mod timing;
mod vocabulary;

pub use explanation::{Analogy, Binding, Explanation, Reason};
pub use forecast::{NovelPrediction, Outlook, Prediction, Sequence};
pub use settings::{Blending, Closings, Limits, PerceptSettings, Predictor, Ties};
pub use situations::Situation;

use crate::observation::Percept;
use auto::{Auto, Imagined, Trail, Viewpoint};
use paper::{Paper, Standpoint};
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
    method: Method,
    timing: Timing,
    situations: Situations,
    forgotten: Forgotten,
}

#[derive(Serialize, Deserialize)]
enum Method {
    Auto(Box<Auto>),
    Paper(Box<Paper>),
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
    /// Whether the predictor had no prediction at all: the paper's "no match".
    pub is_unmatched: bool,
}

/// A predictor's part of a [`Score`].
struct Verdict {
    probability: f32,
    rank: Option<usize>,
    is_unmatched: bool,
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
            method: match Paper::new(&settings) {
                Some(paper) => Method::Paper(Box::new(paper)),
                None => Method::Auto(Box::new(Auto::new(settings.limits.contexts))),
            },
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
        let arrivals = std::slice::from_ref(&arrival);
        let score = self.meet(track, arrivals, ranks, |auto, view| auto.meet(view, &arrival, ranks, learns));
        self.step(track, std::slice::from_ref(&arrival.atom), pause, learns);
        score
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
            let score =
                self.meet(track, &changes, ranks, |auto, view| auto.meet_changes(view, &changes, ranks, learns));
            self.step(track, &Arrival::atoms(&changes), pause, learns);
            score
        });
        let sightings = Arrival::atoms(&sightings);
        if let Method::Auto(auto) = &mut self.method {
            auto.note_openers(&sightings);
        }
        self.forgotten.intervals +=
            track.present.assume(&sightings, if score.is_some() { Duration::ZERO } else { pause }, &self.settings);
        score
    }

    /// Scores the arrivals of one step. `auto` learns from them in the same go, in the way given.
    #[inline]
    fn meet(
        &mut self,
        track: &Track,
        arrivals: &[Arrival],
        ranks: usize,
        by_auto: impl FnOnce(&mut Auto, Viewpoint) -> Verdict,
    ) -> Score {
        let Self { settings, vocabulary, situations, .. } = self;
        let Verdict { probability, rank, is_unmatched } = match &mut self.method {
            Method::Auto(auto) => by_auto(auto, track.viewpoint(vocabulary, &Imagined::default())),
            Method::Paper(paper) => {
                situations.reindex();
                paper.judge(Standpoint { settings, vocabulary, situations, track }, arrivals, ranks)
            }
        };
        // `auto` has a prediction once it has learned anything.
        let is_unmatched = is_unmatched || rank.is_none() && situations.len() == 0;
        Score { rank, probability, is_novel: arrivals.iter().any(Arrival::is_novel), is_unmatched }
    }

    fn step(&mut self, track: &mut Track, atoms: &[Atom], pause: Duration, learns: bool) {
        if learns {
            self.record(track, atoms);
            if track.present.steps > 0 {
                atoms.iter().for_each(|atom| self.timing.record(track.trail.last_predicate(), atom.predicate, pause));
            }
        }
        self.forgotten.intervals += track.present.advance(atoms, pause, &self.settings);
        match &mut self.method {
            Method::Auto(auto) => auto.advance(&mut track.trail, &track.present, atoms, pause),
            Method::Paper(_) => track.trail.follow(atoms, pause, &track.present),
        }
    }

    fn record(&mut self, track: &Track, next: &[Atom]) {
        let Self { settings, vocabulary, situations, .. } = self;
        self.forgotten.situations += situations.record(&track.present, next, settings.limits.situations);
        if let Method::Paper(paper) = &mut self.method {
            paper.learn(Standpoint { settings, vocabulary, situations, track }, next);
        }
    }

    /// Learns that a track has run its course.
    pub fn finish(&mut self, track: &Track) {
        let end = Arrival::end();
        match &mut self.method {
            Method::Auto(auto) => _ = auto.meet(track.viewpoint(&self.vocabulary, &Imagined::default()), &end, 0, true),
            Method::Paper(_) => self.record(track, &[end.atom]),
        }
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
        forgotten.situations += self.situations.scrub(vocabulary);
        match &mut self.method {
            Method::Auto(auto) => auto.scrub(vocabulary),
            Method::Paper(paper) => paper.scrub(vocabulary, &self.situations),
        }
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
            ("contexts", self.method.contexts()[0]),
            ("situations", self.situations.len()),
        ]
    }

    /// How many it has forgotten to stay within its limits.
    pub fn forgotten(&self) -> [(&'static str, usize); 5] {
        let Forgotten { predicates, constants, situations, intervals } = self.forgotten;
        [
            ("predicates", predicates),
            ("constants", constants),
            ("contexts", self.method.contexts()[1]),
            ("situations", situations),
            ("intervals", intervals),
        ]
    }
}

impl Method {
    /// How many contexts it has, and how many it has forgotten.
    fn contexts(&self) -> [usize; 2] {
        match self {
            Self::Auto(auto) => auto.contexts(),
            Self::Paper(paper) => paper.contexts(),
        }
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
