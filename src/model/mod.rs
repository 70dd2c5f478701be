//! One stream's learners and tracks. This is the part to embed: it needs no runtime, network or disk.

mod accuracy;
mod alerts;
mod chances;
mod clock;
mod ending;
mod framing;
mod projecting;
mod rarity;
mod sensing;
mod settings;
mod stream_time;
mod tracks;
mod vigil;
mod watch;

pub use accuracy::Accuracy;
pub use alerts::{Alert, Alerts, Cause};
pub use chances::Inquiry;
pub use clock::{Clock, Tick};
pub use projecting::Course;
pub use settings::{HistorySettings, Settings, SettingsError};
pub use tracks::{TrackSettings, Tracks};
pub use watch::{Watch, checked_within};

use crate::fluent::{self, Findings, Tiling, UnderWay, UnknownFluent};
use crate::observation::{Content, End, Name, Observation, Percept};
use crate::percept::{self, Intake, Outlook, Prediction, Score, Situation};
use crate::projection;
use framing::Framing;
use sensing::Sensing;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use vigil::{Raised, Vigil};

/// Raise it whenever a model would be saved differently or would learn differently: older snapshots are then rebuilt.
pub const REVISION: u32 = 4;

/// Everything that a stream has learned: a deterministic function of its settings and observations.
#[derive(Serialize, Deserialize)]
pub struct Model {
    percepts: percept::Learner,
    fluents: fluent::Learner,
    frames: projection::Learner,
    tracks: Tracks<LiveTrack>,
    vigil: Vigil,
    frozen: bool,
    seq: u64,
    accuracy: Accuracy,
    #[serde(skip)]
    fresh_track: percept::Track,
}

#[derive(Default, Serialize, Deserialize)]
struct LiveTrack {
    clock: Clock,
    seq: u64,
    count: u64,
    track: percept::Track,
    /// Whether it has had a percept or a vector.
    has_events: bool,
    sensing: Option<Box<Sensing>>,
    framing: Option<Box<Framing>>,
    raised: Raised,
}

/// What came of one observation.
#[derive(Debug, Default)]
pub struct Outcome {
    /// How well its percept was foreseen, or its changes; none if it had neither.
    pub score: Option<Score>,
    /// Whether its time ran backward on its track.
    pub is_backward: bool,
    /// The fluents and episodes that it led to, which [`fluent::Learner::news`] can name until the next observation.
    pub findings: Findings,
    /// The alerts that it raised.
    pub alerts: Vec<Arc<Alert>>,
    /// Its time, in seconds.
    pub time: f64,
    /// For a vector or frame, its changes.
    pub changes: Vec<Percept>,
    /// What was expected, if it was rare enough for a watch.
    expected: Vec<Prediction>,
}

/// A live track, seen from outside.
#[derive(Clone, Debug, PartialEq)]
pub struct TrackInfo {
    /// Empty for the default track.
    pub name: Name,
    /// The number of its last observation in the stream.
    pub seq: u64,
    /// Its last time, in seconds.
    pub time: f64,
    /// How many observations it has had.
    pub count: u64,
    /// Its open intervals and recent points.
    pub situation: Vec<Percept>,
}

/// How many things of each kind a model remembers, or has forgotten.
pub type Census = smallvec::SmallVec<[(&'static str, usize); 12]>;

impl Model {
    /// A model that knows nothing. Settings other than the defaults should come from [`Settings::merged`].
    pub fn new(settings: &Settings) -> Self {
        Self {
            percepts: percept::Learner::new(settings.percepts.clone()),
            fluents: fluent::Learner::new(settings.vectors.clone()),
            frames: projection::Learner::new(settings.frames.clone()),
            tracks: Tracks::new(settings),
            vigil: Vigil::new(&settings.watches),
            frozen: settings.frozen,
            seq: 0,
            accuracy: Accuracy::default(),
            fresh_track: percept::Track::default(),
        }
    }

    /// A model that has missed `seq` observations, and knows only the last time of each track that they left live.
    pub fn after(seq: u64, times: &[(Name, f64)], settings: &Settings) -> Self {
        let mut model = Self { seq, ..Self::new(settings) };
        for ((track, time), seq) in times.iter().zip(seq.saturating_sub(times.len() as u64) + 1..) {
            model.tracks.enter(track).tick(seq, Some(*time));
            model.tracks.pass_time();
        }
        model
    }

    /// Takes on the settings that apply from now on.
    pub fn adopt(&mut self, settings: &Settings) {
        self.frozen = settings.frozen;
        self.vigil.adopt(&settings.watches);
        self.fluents.name_bits(&settings.vectors.sensors);
    }

    /// Whether it was made with those of the settings that apply to all history. If not, it must be learned anew.
    pub fn fits(&self, settings: &Settings) -> bool {
        *self.percepts.settings() == settings.percepts
            && self.fluents.settings().learns_like(&settings.vectors)
            && *self.frames.settings() == settings.frames
            && *self.tracks.settings() == settings.tracks
    }

    /// Scores an observation, looking for it among at least `ranks` predictions, and learns from it.
    ///
    /// # Panics
    /// If a percept has more than [`MAX_ARITY`](crate::observation::MAX_ARITY) arguments.
    pub fn observe(&mut self, observation: &Observation, ranks: usize) -> Outcome {
        let (name, mut outcome) = (&observation.track, Outcome::default());
        let end = self.tracks.end_of(observation);
        if let Some(content) = &observation.content {
            let (time, lapsed) = self.tracks.lapse(name, observation.time);
            if let Some(live) = lapsed {
                self.end(name, live, End::Finished);
            }
            self.seq += 1;
            outcome = self.observe_content(name, time, content, ranks.max(self.accuracy.ranks_needed()));
            let is_last = outcome.changes.iter().any(|change| self.tracks.settings().is_last(change));
            outcome.alerts = self.keep_watch(observation.percept(), &outcome, end.is_none() && !is_last);
            if let Some(score) = &outcome.score {
                self.accuracy.add(score);
                if !self.frozen {
                    self.vigil.learn(score.probability);
                }
            }
            self.percepts.make_room(self.tracks.values_mut().map(|live| &mut live.track), !self.frozen);
            if is_last && end.is_none() {
                self.begin_anew(name);
            }
            self.end_idle_tracks();
        }
        if let Some(end) = end
            && let Some(live) = self.tracks.remove(name)
        {
            self.end(name, live, end);
        }
        outcome
    }

    fn observe_content(&mut self, track: &Name, time: Option<f64>, content: &Content, ranks: usize) -> Outcome {
        match content {
            Content::Percept(percept) => match self.as_vector(track, percept) {
                Some(vector) => self.observe_vector(track, time, &vector, ranks),
                None => self.observe_percept(track, time, percept, ranks),
            },
            Content::Vector(vector) => self.observe_vector(track, time, vector, ranks),
            Content::Frame(frame) => self.observe_frame(track, time, frame, ranks),
        }
    }

    fn observe_percept(&mut self, track: &Name, time: Option<f64>, percept: &Percept, ranks: usize) -> Outcome {
        let (now, live) = (self.tracks.now(), self.tracks.enter(track));
        let Tick { time, pause, is_backward } = live.tick(self.seq, time);
        live.has_events = true;
        let pause =
            live.framing.as_mut().map_or(pause, |framing| pause.saturating_add(std::mem::take(&mut framing.unseen)));
        let pause = live.sensing.as_mut().map_or(pause, |sensing| sensing.pause_until(time));
        let is_alarming = &|probability| self.vigil.is_alarming(probability);
        let intake = Intake { pause, now, ranks, learns: !self.frozen, is_alarming };
        let (score, expected) = self.percepts.observe(&mut live.track, percept, intake);
        Outcome { score: Some(score), time, is_backward, expected, ..Outcome::default() }
    }

    /// What comes next on a track. An unknown track is a fresh one.
    pub fn outlook(&self, track: &str) -> Outlook<'_> {
        let live = self.tracks.get(track);
        let outlook = self.percepts.outlook(live.map_or(&self.fresh_track, |live| &live.track));
        if self.fluents.sensor_count() == 0 {
            return outlook;
        }
        let sensors = live.and_then(LiveTrack::sensors);
        outlook.among_sensors(move |name| self.fluents.sensor_state(sensors, name))
    }

    /// What has been learned from vectors.
    pub fn fluents(&self) -> &fluent::Learner {
        &self.fluents
    }

    /// What has been learned from frames.
    pub fn frames(&self) -> &projection::Learner {
        &self.frames
    }

    /// The listed fluents that are under way on a track; none if it has had no vector.
    pub fn under_way(&self, track: &str) -> Option<Vec<UnderWay>> {
        Some(self.fluents.under_way(self.tracks.get(track)?.sensors()?))
    }

    /// The episodes of one track or of all: the outermost, or all the occurrences of the fluent of one expression.
    pub fn tiling(&self, track: Option<&str>, fluent: Option<&str>) -> Result<Tiling<'_>, UnknownFluent> {
        let live = self.tracks.iter().filter_map(|(name, live)| Some((name, live.sensors()?)));
        self.fluents.tiling(fluent, |name| track.is_none_or(|track| track == name), live)
    }

    /// The rows of the situation table whose id is greater than `after`, in order.
    pub fn situations(&self, after: u64) -> impl Iterator<Item = Situation> {
        self.percepts.situations(after)
    }

    /// The live tracks whose last observation came after `seq`, longest idle first.
    pub fn tracks(&self, seq: u64) -> impl DoubleEndedIterator<Item = TrackInfo> {
        self.tracks.iter().filter(move |(_, live)| live.seq > seq).map(|(name, live)| TrackInfo {
            name: name.clone(),
            seq: live.seq,
            time: live.clock.time().unwrap_or_default(),
            count: live.count,
            situation: self.percepts.situation(&live.track),
        })
    }

    /// How many observations it has had. The end of a track, sent alone, is not one.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// How well it has predicted of late.
    pub fn accuracy(&self) -> Accuracy {
        self.accuracy
    }

    /// How much it remembers.
    pub fn sizes(&self) -> Census {
        self.percepts
            .sizes()
            .into_iter()
            .chain(self.fluents.sizes())
            .chain([("features", self.frames.feature_count()), ("cases", self.frames.census().0)])
            .chain([("tracks", self.tracks.iter().len())])
            .collect()
    }

    /// How much it has forgotten to stay within its limits.
    pub fn forgotten(&self) -> Census {
        self.percepts
            .forgotten()
            .into_iter()
            .chain(self.fluents.forgotten())
            .chain([("cases", self.frames.census().1), ("tracks", self.tracks.forgotten())])
            .collect()
    }
}

impl AsRef<Clock> for LiveTrack {
    fn as_ref(&self) -> &Clock {
        &self.clock
    }
}

impl LiveTrack {
    /// Counts in observation `seq`.
    fn tick(&mut self, seq: u64, time: Option<f64>) -> Tick {
        (self.seq, self.count) = (seq, self.count + 1);
        self.clock.tick(time)
    }

    fn frames(&self) -> Option<&projection::Track> {
        self.framing.as_ref().map(|framing| &framing.track)
    }

    fn sensors(&self) -> Option<&fluent::Track> {
        self.sensing.as_ref().map(|sensing| &sensing.track)
    }
}
