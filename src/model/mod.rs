//! One stream's learners and tracks. This is the part to embed: it needs no runtime, network or disk.

mod accuracy;
mod alerts;
mod chances;
mod course;
mod frame_track;
mod learners;
mod live_track;
mod outcome;
mod parts;
mod rarity;
mod sections;
mod settings;
#[cfg(test)]
mod tests;
mod tracks;
mod watch;
mod watches;

pub use accuracy::Accuracy;
pub use alerts::{Alert, Alerts, Cause};
pub use chances::Inquiry;
pub use course::Course;
pub use learners::Census;
pub use outcome::Outcome;
pub use parts::Part;
pub use settings::{HistorySettings, Settings, SettingsError};
pub use tracks::{TrackSettings, Tracks};
pub use watch::{Watch, checked_within};

use crate::fluent::{self, Segmentation, UnderWay, UnknownFluent};
use crate::observation::{Content, End, Name, Observation, Percept};
use crate::percept::{Outlook, Pattern, Predictor, Situation};
use crate::projection::{self, Decision, Question, QuestionError, Request};
use crate::snapshot::{self, Reader, SnapshotError, Writer};
use learners::{Input, Learners};
use live_track::LiveTrack;
use parts::Provenances;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;
use tracks::Entry;
use watches::Watches;

/// Everything that a stream has learned: a deterministic function of its settings and observations.
///
/// What serde saves of it opens in every later release.
pub struct Model {
    learners: Learners,
    tracks: Tracks<LiveTrack>,
    watches: Watches,
    provenances: Provenances,
}

/// A live track, seen from outside.
#[derive(Clone, Debug, PartialEq)]
pub struct TrackInfo {
    /// Empty for the default track.
    pub name: Name,
    /// The number of its last observation in the stream.
    pub seq: u64,
    /// Its present time, in seconds.
    pub time: f64,
    /// How many observations it has had.
    pub count: u64,
    /// Its open intervals and recent points.
    pub situation: Vec<Percept>,
}

impl Model {
    /// A model that knows nothing. Settings other than the defaults should come from [`Settings::merged`].
    pub fn new(settings: &Settings) -> Self {
        Self::after(0, &[], settings)
    }

    /// A model that has missed `seq` observations, and knows only the last time of each track that they left live.
    pub fn after(seq: u64, times: &[(Name, f64)], settings: &Settings) -> Self {
        Self {
            learners: Learners::new(settings),
            tracks: Tracks::after(seq, times, &settings.tracks, settings.percepts.limits.tracks),
            watches: Watches::new(&settings.watches),
            provenances: Provenances::default(),
        }
    }

    /// Takes on settings from now on, and keeps what it has learned. A learner whose settings do not
    /// [fit](Model::fits) keeps its old ones.
    pub fn adopt(&mut self, settings: &Settings) {
        let has_new_endings = *self.tracks.settings() != settings.tracks;
        self.provenances.outdate(has_new_endings.then_some(Part::Tracks));
        self.learners.adopt(settings, &mut self.provenances);
        self.tracks.adopt(&settings.tracks, settings.percepts.limits.tracks);
        self.watches.adopt(&settings.watches);
    }

    /// Changes the setting `frozen` alone.
    pub fn set_frozen(&mut self, frozen: bool) {
        self.learners.set_frozen(frozen);
    }

    /// Whether it can adopt all of these settings. Another predictor, for one, needs a new model.
    pub fn fits(&self, settings: &Settings) -> bool {
        self.learners.conflicts(settings, &self.provenances).next().is_none()
    }

    /// The parts that these settings need rebuilt and that have learned from the first `dropped` observations, each with
    /// the path of such a setting.
    pub fn would_forget(&self, settings: &Settings, dropped: u64) -> Vec<(Part, String)> {
        let conflicts = self.learners.conflicts(settings, &self.provenances);
        conflicts.filter(|&(part, _)| self.provenances[part].has_learned_by(dropped)).collect()
    }

    /// Whether some part is not what today's learners, with today's settings, would have made of all history.
    pub fn is_outdated(&self) -> bool {
        self.provenances.outdated().next().is_some()
    }

    /// The parts to learn anew from a history that lacks its first `dropped` observations. An outdated part that would
    /// lose by that is not among them, unless the settings leave no choice, and counts as current from now on.
    pub fn plan_rebuild(&mut self, settings: &Settings, dropped: u64) -> Vec<Part> {
        let conflicting = Vec::from_iter(self.learners.conflicts(settings, &self.provenances).map(|(part, _)| part));
        self.provenances.plan_rebuild(&conflicting, dropped)
    }

    /// Takes these parts from a model that has learned the same stream anew, up to the same observation, from a history
    /// that lacks its start. Alerts stay, as such a history may not raise them again.
    pub fn take_parts(&mut self, mut rebuilt: Self, parts: &[Part]) {
        for &part in parts {
            for (name, entry) in self.tracks.iter_mut() {
                entry.state.take_part(part, rebuilt.tracks.get_mut(name).map(|entry| &mut entry.state));
            }
            self.learners.take_part(part, &mut rebuilt.learners);
            self.provenances[part] = rebuilt.provenances[part];
        }
        if parts.contains(&Part::Percepts) {
            self.watches.take_learning(rebuilt.watches);
        }
    }

    /// Scores an observation, looking for it among at least `ranks` predictions, and learns from it.
    ///
    /// # Panics
    /// If a percept has more than [`MAX_ARITY`](crate::observation::MAX_ARITY) arguments.
    pub fn observe(&mut self, observation: &Observation, ranks: usize) -> Outcome {
        let (name, end) = (&observation.track, self.tracks.end_of(observation));
        let mut outcome = Outcome::default();
        if let Some(content) = &observation.content {
            self.observe_content(name, observation.time, content, ranks, &mut outcome);
            let is_last = outcome.changes.iter().any(|change| self.tracks.settings().is_last(change));
            let goes_on = end.is_none() && !is_last;
            if let Some((name, entry)) = self.tracks.current() {
                outcome.alerts = self.watches.test(&self.learners, name, entry, observation, &outcome, goes_on);
            }
            if let Some(score) = outcome.score.filter(|_| self.learners.learns()) {
                self.watches.learn(score.probability);
            }
            self.learners.make_room_for_names(self.tracks.states_mut());
            if is_last && end.is_none() {
                let ended = self.tracks.begin_anew();
                self.end(name, ended, End::Finished);
            }
        } else if let Some(time) = observation.time.filter(|_| observation.is_tick()) {
            self.tracks.tick(time);
        }
        while let Some((name, idle)) = self.tracks.take_idle() {
            self.end(&name, idle, End::Finished);
        }
        if let Some(end) = end
            && let Some(ended) = self.tracks.remove(name)
        {
            self.end(name, ended, end);
        }
        outcome
    }

    fn observe_content(
        &mut self,
        name: &Name,
        time: Option<f64>,
        content: &Content,
        ranks: usize,
        outcome: &mut Outcome,
    ) {
        let (time, lapsed) = self.tracks.enter(name, time);
        if let Some(lapsed) = lapsed {
            self.end(name, *lapsed, End::Finished);
        }
        let (seq, is_alarming) = (self.tracks.seq(), &|probability| self.watches.is_alarming(probability));
        let input = Input { track: name, seq, time, ranks, is_alarming };
        let vector = self.learners.vector_of(self.tracks.current_state(), content);
        self.provenances.note(seq, content, vector.is_some());
        if vector.is_some() {
            outcome.findings = self.learners.make_room_for_sensors(self.tracks.states_mut());
        }
        self.learners.observe(self.tracks.current_state(), content, vector.as_deref(), input, outcome);
    }

    fn end(&mut self, name: &Name, track: LiveTrack, end: End) {
        self.learners.end(track, name, self.tracks.seq(), end);
    }

    /// What comes next on a track. An unknown track is a fresh one.
    pub fn outlook(&self, track: &str) -> Outlook<'_> {
        self.learners.outlook(self.tracks.get(track).map(|entry| &entry.state))
    }

    /// Whether a percept that matches the pattern comes `within` so many seconds of a track's last observation, or else
    /// before the track ends.
    pub fn inquire(&self, pattern: &Pattern, within: Option<f64>) -> Inquiry<'_> {
        Inquiry::new(&self.learners, &self.tracks, pattern, within)
    }

    /// Projects the richest kind of observation that a track has had. The frames of `past` follow those of the track,
    /// and are not learned.
    pub fn project(
        &self,
        track: Option<&str>,
        past: &[Observation],
        question: &Question,
    ) -> Result<Course, QuestionError> {
        let entry = self.tracks.get(track.unwrap_or_default()).filter(|_| track.is_some() || past.is_empty());
        Course::of(&self.learners, entry, past, question)
    }

    /// Chooses controls, as [`projection::Learner::decide`] does. With no track or an unknown one, there is no past.
    pub fn decide(
        &self,
        track: Option<&str>,
        request: &Request,
        is_late: Option<&dyn Fn() -> bool>,
    ) -> Result<Decision, QuestionError> {
        let (fresh, frames) = (Default::default(), track.and_then(|it| self.tracks.get(it)?.state.frames.as_deref()));
        self.frames().decide(frames.unwrap_or(&fresh).track(), request, is_late)
    }

    /// The predictor that answers now.
    pub fn predictor(&self) -> Predictor {
        self.learners.percepts().settings().predictor
    }

    /// What has been learned from vectors.
    pub fn fluents(&self) -> &fluent::Learner {
        self.learners.fluents()
    }

    /// What has been learned from frames.
    pub fn frames(&self) -> &projection::Learner {
        self.learners.frames()
    }

    /// The listed fluents that are under way on a track; none if it has had no vector.
    pub fn under_way(&self, track: &str) -> Option<Vec<UnderWay>> {
        Some(self.fluents().under_way(self.tracks.get(track)?.state.sensors()?))
    }

    /// The episodes of one track or of all: the outermost, or all the occurrences of the fluent of one expression.
    pub fn segmentation(&self, track: Option<&str>, fluent: Option<&str>) -> Result<Segmentation<'_>, UnknownFluent> {
        let live = self.tracks.iter().filter_map(|(name, entry)| Some((name, entry.state.sensors()?)));
        self.fluents().segmentation(fluent, |name| track.is_none_or(|track| track == name), live)
    }

    /// The rows of the situation table whose id is greater than `after`, in order.
    pub fn situations(&self, after: u64) -> impl Iterator<Item = Situation> {
        self.learners.percepts().situations(after)
    }

    /// The live tracks whose last observation came after `seq`, longest idle first.
    pub fn tracks(&self, seq: u64) -> impl DoubleEndedIterator<Item = TrackInfo> {
        let info = |(name, entry): (&Name, &Entry<LiveTrack>)| TrackInfo {
            name: name.clone(),
            seq: entry.seq,
            time: entry.clock.present(),
            count: entry.count,
            situation: self.learners.percepts().situation(&entry.state.percepts.track),
        };
        self.tracks.iter().filter(move |(_, entry)| entry.seq > seq).map(info)
    }

    /// The stream's time, in seconds; none before its first record.
    pub fn time(&self) -> Option<f64> {
        self.tracks.time()
    }

    /// The seconds from a track's last observation to the stream's time; none if it has ended or never was.
    pub fn silent_for(&self, track: &str) -> Option<f64> {
        self.tracks.silent_for(track)
    }

    /// Whether a track's last several records were late, so that its present may be a clock's that has been set back.
    pub fn is_running_late(&self, track: &str) -> bool {
        self.tracks.get(track).is_some_and(|entry| entry.clock.is_running_late())
    }

    /// The alerts of late.
    pub fn alerts(&self) -> &Alerts {
        self.watches.alerts()
    }

    /// For each watch, how many alerts it has raised.
    pub fn alert_counts(&self) -> impl Iterator<Item = (Name, u64)> {
        self.watches.counts()
    }

    /// Whether some watch is on a chance, so that one observation may take milliseconds.
    pub fn watches_chances(&self) -> bool {
        self.watches.has_chances()
    }

    /// How many observations it has had. A tick is not one, nor is the end of a track sent alone.
    pub fn seq(&self) -> u64 {
        self.tracks.seq()
    }

    /// Whether it has had anything for this part.
    pub fn has_had(&self, part: Part) -> bool {
        self.provenances[part].has_learned_by(u64::MAX)
    }

    /// How well it has predicted of late.
    pub fn accuracy(&self) -> Accuracy {
        self.learners.accuracy()
    }

    /// How much it remembers.
    pub fn sizes(&self) -> Census {
        let mut sizes = self.learners.sizes();
        sizes.push(("tracks", self.tracks.iter().len()));
        sizes
    }

    /// How much it has forgotten to stay within its limits.
    pub fn forgotten(&self) -> Census {
        let mut forgotten = self.learners.forgotten();
        forgotten.push(("tracks", self.tracks.forgotten()));
        forgotten
    }

    pub(crate) fn save(&self, writer: &mut Writer) {
        sections::save(writer, &self.learners, &self.tracks, &self.watches, &self.provenances);
    }

    pub(crate) fn restore(reader: &Reader) -> Result<Self, SnapshotError> {
        let (learners, tracks, watches, provenances) = sections::restore(reader)?;
        Ok(Self { learners, tracks, watches, provenances })
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut writer = Writer(Vec::new());
        self.save(&mut writer);
        (snapshot::VERSION, ByteBuf::from(writer.0)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (version, bytes) = <(u32, ByteBuf)>::deserialize(deserializer)?;
        Reader::new(version, &bytes).and_then(|reader| Self::restore(&reader)).map_err(serde::de::Error::custom)
    }
}
