//! A write, and what its sender is told.

use super::keys::Key;
use super::record::{self, Batch};
use crate::mapping::Dialect;
use crate::observation::{Content, Name, Observation};
use crate::percept::{Prediction, Score};
use crate::store::Payload;

/// Learning one number of a frame costs about as much as learning so many percepts.
const NUMBER_EFFORT: usize = 2;

/// Observations that apply whole or not at all.
pub struct Write {
    pub(super) batch: Batch,
    pub(super) payload: Payload,
    /// How many predictions the receipt is to have.
    pub top: usize,
    /// Whether the receipt is to score every observation.
    pub each: bool,
}

/// The answer to a write that is on disk.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Receipt {
    /// How many observations the stream has had, with these.
    pub seq: u64,
    /// How many observations the write added.
    pub accepted: usize,
    /// How many of them were before their track's present.
    pub out_of_order: usize,
    /// Whether the write repeats an earlier one, and so added nothing.
    pub replayed: bool,
    /// How well the last observation was foreseen; none if it was a vector that changed nothing.
    pub scored: Option<Score>,
    /// The same for every observation, if that was asked for.
    pub results: Option<Vec<Option<Score>>>,
    /// What comes next on the track of the last record.
    pub predictions: Vec<Prediction>,
}

impl Write {
    /// A write with the same `key` as a recent one is a repeat, and adds nothing.
    pub fn new(observations: Vec<Observation>, key: Option<Name>) -> Self {
        let key = key.map(|name| Key::new(name, &record::encode_observations(&observations)));
        Self::in_dialect(observations, key, None)
    }

    /// A write whose reading left the stream with this `dialect`, if that is not the one that it had.
    pub(crate) fn in_dialect(observations: Vec<Observation>, key: Option<Key>, dialect: Option<Dialect>) -> Self {
        let batch = Batch { observations, key, dialect };
        let payload = record::encode_write(&batch);
        Self::stored(batch, payload)
    }

    pub(super) fn stored(batch: Batch, payload: Payload) -> Self {
        Self { batch, payload, top: 0, each: false }
    }

    /// Gives the observations that have no time this one. The key's digest stays, so a retry is still a repeat.
    pub(super) fn stamp(&mut self, time: f64) {
        let untimed = |observation: &&mut Observation| observation.time.is_none() && observation.content.is_some();
        let mut untimed = self.batch.observations.iter_mut().filter(untimed).peekable();
        if untimed.peek().is_some() {
            untimed.for_each(|observation| observation.time = Some(time));
            self.payload = record::encode_write(&self.batch);
        }
    }

    pub(super) fn last_track(&self) -> &str {
        self.batch.observations.iter().rfind(|it| !it.is_tick()).map_or("", |observation| &observation.track)
    }
}

/// About what it costs to learn some observations, in percepts.
pub(super) fn effort(observations: &[Observation]) -> usize {
    let effort = |content: &Content| match content {
        Content::Frame(frame) => 1 + NUMBER_EFFORT * (frame.values.len() + 4 * frame.controls.len()),
        _ => 1,
    };
    observations.iter().filter_map(|observation| observation.content.as_ref()).map(effort).sum()
}
