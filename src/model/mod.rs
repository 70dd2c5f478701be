//! One stream's learner and tracks. This is the part to embed: it needs no runtime, network or disk.

mod accuracy;
mod clock;
mod settings;
mod tracks;

pub use accuracy::Accuracy;
pub use clock::{Clock, Tick};
pub use settings::{Settings, SettingsError};
pub use tracks::Tracks;

use crate::observation::{End, Name, Observation, Percept};
use crate::percept::{self, Intake, Learner, Outlook, Score, Situation};
use serde::{Deserialize, Serialize};

/// Raise it whenever a model would be saved differently or would learn differently: older snapshots are then rebuilt.
pub const REVISION: u32 = 2;

/// Everything that a stream has learned: a deterministic function of its settings and observations.
#[derive(Serialize, Deserialize)]
pub struct Model {
    learner: Learner,
    tracks: Tracks<LiveTrack>,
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
    track: percept::Track,
}

/// What came of one observation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    /// How well its percept, if it had one, was foreseen.
    pub score: Option<Score>,
    /// Whether its time ran backward on its track.
    pub is_backward: bool,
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
    /// How many percepts it has had.
    pub percepts: u64,
    /// Its open intervals and recent points.
    pub situation: Vec<Percept>,
}

/// How many things of each kind a model remembers, or has forgotten.
pub type Census = smallvec::SmallVec<[(&'static str, usize); 10]>;

impl Model {
    /// A model that knows nothing. Settings other than the defaults should come from [`Settings::merged`].
    pub fn new(settings: &Settings) -> Self {
        Self {
            learner: Learner::new(settings.percepts.clone()),
            tracks: Tracks::new(settings.percepts.limits.tracks),
            frozen: settings.frozen,
            seq: 0,
            accuracy: Accuracy::default(),
            fresh_track: percept::Track::default(),
        }
    }

    /// Takes on the settings that apply from now on.
    pub fn adopt(&mut self, settings: &Settings) {
        self.frozen = settings.frozen;
    }

    /// Whether it was made with those of the settings that apply to all history. If not, it must be learned anew.
    pub fn fits(&self, settings: &Settings) -> bool {
        *self.learner.settings() == settings.percepts
    }

    /// Scores an observation, looking for it among at least `ranks` predictions, and learns from it.
    ///
    /// # Panics
    /// If a percept has more than [`MAX_ARITY`](crate::observation::MAX_ARITY) arguments.
    pub fn observe(&mut self, observation: &Observation, ranks: usize) -> Outcome {
        let mut outcome = Outcome::default();
        if let Some(percept) = &observation.percept {
            self.seq += 1;
            let live = self.tracks.enter(&observation.track);
            let Tick { pause, is_backward, .. } = live.clock.tick(observation.time);
            let intake = Intake { pause, ranks: ranks.max(Accuracy::ranks_needed(self.seq)), learns: !self.frozen };
            let score = self.learner.observe(&mut live.track, percept, intake);
            live.seq = self.seq;
            self.accuracy.add(self.seq, &score);
            self.learner.make_room(self.tracks.values_mut().map(|live| &mut live.track), !self.frozen);
            outcome = Outcome { score: Some(score), is_backward };
        }
        if let Some(end) = observation.end
            && let Some(live) = self.tracks.remove(&observation.track)
            && end == End::Finished
            && !self.frozen
        {
            self.learner.finish(&live.track);
        }
        outcome
    }

    /// What comes next on a track. An unknown track is a fresh one.
    pub fn outlook(&self, track: &str) -> Outlook<'_> {
        self.learner.outlook(self.tracks.get(track).map_or(&self.fresh_track, |live| &live.track))
    }

    /// The rows of the situation table whose id is greater than `after`, in order.
    pub fn situations(&self, after: u64) -> impl Iterator<Item = Situation> {
        self.learner.situations(after)
    }

    /// The live tracks whose last observation came after `seq`, longest idle first.
    pub fn tracks(&self, seq: u64) -> impl DoubleEndedIterator<Item = TrackInfo> {
        self.tracks.iter().filter(move |(_, live)| live.seq > seq).map(|(name, live)| TrackInfo {
            name: name.clone(),
            seq: live.seq,
            time: live.clock.time().unwrap_or_default(),
            percepts: live.track.percepts(),
            situation: self.learner.situation(&live.track),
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
        self.learner.sizes().into_iter().chain([("tracks", self.tracks.iter().len())]).collect()
    }

    /// How much it has forgotten to stay within its limits.
    pub fn forgotten(&self) -> Census {
        self.learner.forgotten().into_iter().chain([("tracks", self.tracks.forgotten())]).collect()
    }
}
