//! The parts of the percept learner, and the order in which a percept goes through them.

use super::auto::{Auto, SimulatedProfiles, TrackView};
use super::chance::{Chance, ChanceModel, Pattern};
use super::forecast::Outlook;
use super::forecaster::{Forecaster, Prediction};
use super::journal::{Continuation, Journal};
use super::method::Method;
use super::paper::Query;
use super::score::{PerceptInput, PredictorScore, Score};
use super::settings::{Limits, PerceptSettings};
use super::situations::{Situation, Situations};
use super::symbol::Atom;
use super::timing::Timing;
use super::track::Track;
use super::vocabulary::{InternedAtom, Vocabulary};
use crate::observation::{Name, Percept};
use serde::{Deserialize, Serialize};
use std::time::Duration;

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
            method: Method::new(settings.predictor),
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
        self.method.set_limit(contexts, &self.situations);
    }

    /// The settings in force.
    pub fn settings(&self) -> &PerceptSettings {
        &self.settings
    }

    /// Scores a percept against what was expected, learns from it, and moves its track on. If it
    /// [alarms](PerceptInput::is_alarming), what was expected comes too.
    pub fn observe(&mut self, track: &mut Track, percept: &Percept, input: PerceptInput) -> (Score, Vec<Prediction>) {
        let interned = self.vocabulary.intern(percept, input.learns);
        let by_auto = |auto: &mut Auto, view: TrackView| auto.score_and_learn(view, &interned, input);
        let score = self.score_and_learn(track, std::slice::from_ref(&interned), input, by_auto);
        self.step(track, std::slice::from_ref(&interned.atom), input);
        score
    }

    /// Like [`Learner::observe`], for the `changes` of one vector, which have no order and no arguments. `assumed`
    /// has the states of sensors that became known or unknown: they are taken as given, and teach nothing.
    pub fn observe_switches(
        &mut self,
        track: &mut Track,
        changes: &[Percept],
        assumed: &[Percept],
        input: PerceptInput,
    ) -> Option<(Score, Vec<Prediction>)> {
        let (pause, learns) = (input.time.gap, input.learns);
        let [changes, assumed] = [changes, assumed]
            .map(|percepts| Vec::from_iter(percepts.iter().map(|percept| self.vocabulary.intern(percept, learns))));
        track.present.has_switches = true;
        let score = (!changes.is_empty()).then(|| {
            let score = self.score_and_learn(track, &changes, input, |auto, view| {
                auto.score_and_learn_changes(view, &changes, input)
            });
            self.step(track, &InternedAtom::atoms(&changes), input);
            score
        });
        let assumed = InternedAtom::atoms(&assumed);
        if let Method::Auto(auto) = &mut self.method {
            auto.note_openers(&assumed);
        }
        self.forgotten.intervals +=
            track.present.assume(&assumed, if score.is_some() { Duration::ZERO } else { pause }, &self.settings);
        score
    }

    /// Scores the atoms of one step. `auto` learns from them in the same go, in the way given.
    #[inline]
    fn score_and_learn(
        &mut self,
        track: &Track,
        atoms: &[InternedAtom],
        input: PerceptInput,
        by_auto: impl FnOnce(&mut Auto, TrackView) -> PredictorScore,
    ) -> (Score, Vec<Prediction>) {
        let Self { settings, vocabulary, situations, .. } = self;
        let PredictorScore { probability, rank, is_unmatched, expected } = match &mut self.method {
            Method::Auto(auto) => by_auto(auto, track.view(vocabulary, &SimulatedProfiles::default())),
            Method::Paper(paper) => {
                situations.reindex();
                paper.score(Query { settings, vocabulary, situations, track }, atoms, input)
            }
        };
        // `auto` has a prediction once it has learned anything.
        let is_unmatched = is_unmatched || rank.is_none() && situations.len() == 0;
        let expected = expected
            .iter()
            .map(|(atom, probability)| self.forecaster().prediction(track, atom, *probability))
            .collect();
        (Score { rank, probability, is_novel: atoms.iter().any(InternedAtom::is_novel), is_unmatched }, expected)
    }

    fn step(&mut self, track: &mut Track, atoms: &[Atom], input: PerceptInput) {
        let (pause, learns) = (input.time.gap, input.learns);
        if track.present.steps == 0 {
            // The entry before a track's first step is the precedent for a fresh track.
            self.journal.record(&[Atom::default()], track.summary(), &mut track.cursor, input);
        }
        if learns {
            self.record(track, atoms);
            if track.present.steps > 0 {
                atoms.iter().for_each(|atom| self.timing.record(track.history.last_predicate(), atom.predicate, pause));
            }
        }
        self.forgotten.intervals += track.present.advance(atoms, pause, &self.settings);
        match &mut self.method {
            Method::Auto(auto) => auto.advance(&mut track.history, &track.present, atoms, pause),
            Method::Paper(_) => track.history.follow(atoms, pause, &track.present),
        }
        track.cursor.advance(atoms, pause, track.present.steps);
        self.journal.record(atoms, track.summary(), &mut track.cursor, input);
    }

    fn record(&mut self, track: &Track, next: &[Atom]) {
        let Self { settings, vocabulary, situations, .. } = self;
        self.forgotten.situations += situations.record(&track.present, next, settings.limits.situations);
        if let Method::Paper(paper) = &mut self.method {
            paper.learn(Query { settings, vocabulary, situations, track }, next);
        }
    }

    /// Learns that a track has come to its end.
    pub fn finish(&mut self, track: &Track) {
        let end = InternedAtom::end();
        self.journal.close(&track.cursor, Continuation::End);
        match &mut self.method {
            Method::Auto(auto) => {
                _ = auto.score_and_learn(
                    track.view(&self.vocabulary, &SimulatedProfiles::default()),
                    &end,
                    PerceptInput::LEARN_ONLY,
                )
            }
            Method::Paper(_) => self.record(track, &[end.atom]),
        }
    }

    /// Learns that the recording of a track has stopped, so that its silence means nothing.
    pub fn cut(&mut self, track: &Track) {
        self.journal.close(&track.cursor, Continuation::Lost);
    }

    /// Forgets the names least recently used, if there are too many. `tracks` must be all the live ones, longest idle
    /// first. Unless it `learns`, nothing that it has learned is forgotten.
    pub fn make_room<'a>(&mut self, tracks: impl Iterator<Item = &'a mut Track>, learns: bool) {
        let Self { vocabulary, forgotten, settings: PerceptSettings { limits, .. }, .. } = self;
        if !vocabulary.predicates.is_over_limit(limits.predicates, learns)
            && !vocabulary.constants.is_over_limit(limits.constants, learns)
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
        forgotten.situations += self.situations.drop_forgotten(vocabulary);
        self.method.drop_forgotten(vocabulary, &self.situations);
        for track in &mut tracks {
            forgotten.intervals += track.present.retain(|atom| vocabulary.knows(atom));
            track.history.drop_forgotten(vocabulary);
        }
    }

    /// What comes next on a track.
    pub fn outlook<'a>(&'a self, track: &'a Track) -> Outlook<'a> {
        Outlook::new(self.forecaster(), track)
    }

    /// Learns how to tell whether a match comes `within` so many seconds, or else before a track ends.
    pub fn chance_model(&self, pattern: &Pattern, within: Option<f64>) -> ChanceModel {
        ChanceModel::fit(&self.journal, pattern.target(&self.vocabulary), within)
    }

    /// Whether enough has been learned since the model was made for this pattern to make another.
    pub fn is_stale(&self, model: &ChanceModel, pattern: &Pattern) -> bool {
        model.is_stale(&self.journal, pattern, &self.vocabulary)
    }

    /// The names of a pattern that it does not know. A predicate is known only with its number of arguments.
    pub fn unknown(&self, pattern: &Pattern) -> Vec<Name> {
        pattern.unknown(&self.vocabulary)
    }

    /// Whether the pattern has seldom matched, and names a constant of the track's present. An
    /// [estimate from trees](Learner::estimate_from_trees) then says little.
    pub fn lacks_precedents(&self, model: &ChanceModel, track: &Track) -> bool {
        model.lacks_precedents(track)
    }

    /// The chance by precedents alone, which is quick. `waited` is for how many seconds the track's sensors have not
    /// changed.
    pub fn estimate_from_trees(&self, model: &ChanceModel, track: &Track, waited: f32) -> Chance {
        model.estimate_from_trees(&self.journal, track, waited)
    }

    /// Mixes rollouts into an [estimate](Learner::estimate_from_trees) for the same track, where they are of use.
    pub fn refine(&self, model: &ChanceModel, track: &Track, estimate: Chance) -> Chance {
        self.refine_until(model, track, estimate, |_| false)
    }

    /// Like [`Learner::refine`], but makes no more rollouts once the probability so far `is_clear`.
    pub fn refine_until(
        &self,
        model: &ChanceModel,
        track: &Track,
        estimate: Chance,
        is_clear: impl Fn(f32) -> bool,
    ) -> Chance {
        model.refine(self.forecaster(), track, estimate, is_clear)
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
            ("contexts", self.method.contexts().kept),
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
            ("contexts", self.method.contexts().forgotten),
            ("situations", situations),
            ("precedents", self.journal.count() as usize - self.journal.entries().len()),
            ("intervals", intervals),
        ]
    }

    /// Those of `auto`, for the choices at this depth of an atom.
    #[cfg(test)]
    pub(super) fn mixing_weights(&mut self, depth: usize) -> impl Iterator<Item = &mut f32> {
        let Method::Auto(auto) = &mut self.method else { unreachable!("only `auto` has them") };
        auto.mixing_weights(depth)
    }

    #[inline]
    fn forecaster(&self) -> Forecaster<'_> {
        let Self { settings, vocabulary, method, timing, situations, .. } = self;
        Forecaster { settings, vocabulary, method, timing, situations }
    }
}
