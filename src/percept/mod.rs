//! Learning from relational percepts and ranking the next one, after Tan and Darken's situation learning.
//!
//! A [`Learner`] is a plain state machine: it reads no clock and no unseeded randomness, so the same percepts always
//! give the same answers. Its caller keeps a [`Track`] for each ongoing sequence.

mod auto;
mod blending;
mod chance;
mod explanation;
mod followers;
mod forecast;
mod lexicon;
mod paper;
mod present;
mod score;
mod settings;
mod situations;
mod symbol;
#[cfg(test)]
mod tests;
mod timing;
mod vocabulary;

pub use chance::{Chance, Oracle, Pattern};
pub use explanation::{Analogy, Binding, Explanation, Reason};
pub use forecast::{NovelPrediction, Outlook, Prediction, Sequence};
pub use score::{Intake, Score};
pub use settings::{Blending, Closings, Limits, PerceptSettings, Predictor, Ties};
pub use situations::Situation;
pub(crate) use timing::LONGEST;

use crate::observation::Percept;
use auto::{Auto, Imagined, Trail, Viewpoint};
use chance::{Journal, Sequel, Thread};
use paper::{Paper, Standpoint};
use present::Present;
use score::Verdict;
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
    journal: Journal,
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
    thread: Thread,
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
        let mut learner = Self {
            vocabulary: Vocabulary::default(),
            method: match Paper::new(settings.predictor) {
                Some(paper) => Method::Paper(Box::new(paper)),
                None => Method::Auto(Box::default()),
            },
            timing: Timing::default(),
            situations: Situations::default(),
            journal: Journal::default(),
            forgotten: Forgotten::default(),
            settings,
        };
        learner.apply_limits();
        learner
    }

    /// Takes on other settings from now on, and keeps what it has learned as far as their limits allow. Names over
    /// the limit go at the next [`Learner::make_room`], and open intervals at their track's next step.
    ///
    /// # Panics
    /// If the predictor differs.
    pub fn adopt(&mut self, settings: &PerceptSettings) {
        if self.settings == *settings {
            return;
        }
        assert_eq!(self.settings.predictor, settings.predictor, "another predictor needs a new learner");
        let before = std::mem::replace(&mut self.settings, settings.clone());
        self.apply_limits();
        if let Method::Paper(paper) = &mut self.method {
            paper.reindex([&before, settings], &self.vocabulary, &self.situations);
        }
    }

    fn apply_limits(&mut self) {
        let Limits { contexts, situations, precedents, .. } = self.settings.limits;
        self.timing.set_limit(contexts / 2);
        self.journal.set_limit(precedents);
        self.forgotten.situations += self.situations.keep_within(situations);
        match &mut self.method {
            Method::Auto(auto) => auto.set_limit(contexts),
            Method::Paper(paper) => paper.set_limit(contexts, &self.situations),
        }
    }

    /// The settings in force.
    pub fn settings(&self) -> &PerceptSettings {
        &self.settings
    }

    /// Scores a percept against what was expected, learns from it, and moves its track on. If it
    /// [alarms](Intake::is_alarming), what was expected comes too.
    pub fn observe(&mut self, track: &mut Track, percept: &Percept, intake: Intake) -> (Score, Vec<Prediction>) {
        let arrival = self.vocabulary.intern(percept, intake.learns);
        let arrivals = std::slice::from_ref(&arrival);
        let score = self.meet(track, arrivals, intake, |auto, view| auto.meet(view, &arrival, intake));
        self.step(track, std::slice::from_ref(&arrival.atom), intake);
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
    ) -> Option<(Score, Vec<Prediction>)> {
        let Intake { pause, learns, .. } = intake;
        let [changes, sightings] = [changes, sightings]
            .map(|percepts| Vec::from_iter(percepts.iter().map(|percept| self.vocabulary.intern(percept, learns))));
        track.present.has_switches = true;
        let score = (!changes.is_empty()).then(|| {
            let score = self.meet(track, &changes, intake, |auto, view| auto.meet_changes(view, &changes, intake));
            self.step(track, &Arrival::atoms(&changes), intake);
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
        intake: Intake,
        by_auto: impl FnOnce(&mut Auto, Viewpoint) -> Verdict,
    ) -> (Score, Vec<Prediction>) {
        let Self { settings, vocabulary, situations, .. } = self;
        let Verdict { probability, rank, is_unmatched, expected } = match &mut self.method {
            Method::Auto(auto) => by_auto(auto, track.viewpoint(vocabulary, &Imagined::default())),
            Method::Paper(paper) => {
                situations.reindex();
                paper.judge(Standpoint { settings, vocabulary, situations, track }, arrivals, intake)
            }
        };
        // `auto` has a prediction once it has learned anything.
        let is_unmatched = is_unmatched || rank.is_none() && situations.len() == 0;
        let expected = expected.iter().map(|(atom, probability)| self.prediction(track, atom, *probability)).collect();
        (Score { rank, probability, is_novel: arrivals.iter().any(Arrival::is_novel), is_unmatched }, expected)
    }

    fn step(&mut self, track: &mut Track, atoms: &[Atom], intake: Intake) {
        let Intake { pause, learns, .. } = intake;
        if track.present.steps == 0 {
            self.journal.begin(track, intake);
        }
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
        self.journal.record(track, atoms, intake);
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
        self.journal.close(track, Sequel::End);
        match &mut self.method {
            Method::Auto(auto) => {
                _ = auto.meet(track.viewpoint(&self.vocabulary, &Imagined::default()), &end, Intake::LESSON)
            }
            Method::Paper(_) => self.record(track, &[end.atom]),
        }
    }

    /// Learns that the recording of a track has stopped, so that its silence means nothing.
    pub fn cut(&mut self, track: &Track) {
        self.journal.close(track, Sequel::Lost);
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
    pub fn sizes(&self) -> [(&'static str, usize); 5] {
        let Vocabulary { predicates, constants } = &self.vocabulary;
        [
            ("predicates", predicates.len()),
            ("constants", constants.len()),
            ("contexts", self.method.contexts()[0]),
            ("situations", self.situations.len()),
            ("precedents", self.journal.entries().len()),
        ]
    }

    /// How many it has forgotten to stay within its limits.
    pub fn forgotten(&self) -> [(&'static str, usize); 6] {
        let Forgotten { predicates, constants, situations, intervals } = self.forgotten;
        [
            ("predicates", predicates),
            ("constants", constants),
            ("contexts", self.method.contexts()[1]),
            ("situations", situations),
            ("precedents", self.journal.count() as usize - self.journal.entries().len()),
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
