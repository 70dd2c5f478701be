//! A stream's last events and the course of its accuracy, kept at hand for a look at what it is doing.

use crate::model::{Model, Outcome};
use crate::observation::{Content, Name, Observation, Percept, Readings};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// The most events that are kept, and the most bytes of them.
const KEPT_EVENTS: usize = 256;
const KEPT_BYTES: usize = 256 << 10;
/// With so many milestones, every other one is dropped.
const MILESTONES: usize = 64;
/// The error of projections is that of so many steps.
const PROJECTED_STEPS: usize = 5;

/// A stream's last events, and the course of its accuracy.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Recent {
    /// Oldest first, each with its `seq`. They are packed, since there may be many streams.
    events: VecDeque<(u64, serde_bytes::ByteBuf)>,
    bytes: usize,
    /// The `seq` of the last event that is no longer kept.
    forgotten: u64,
    milestones: Vec<Milestone>,
    /// Milestones are 2 to this power apart.
    halvings: u32,
}

/// A percept, a frame, or a vector that changed something.
#[derive(Debug, PartialEq)]
pub struct Event {
    /// Its number in the stream.
    pub seq: u64,
    /// In seconds.
    pub time: f64,
    /// Empty for the default track.
    pub track: Name,
    /// The percept, or the changes of sensors.
    pub percepts: Vec<Percept>,
    /// Those of a frame.
    pub values: Option<Readings>,
    /// In bits, if it had percepts.
    pub surprise: Option<f32>,
}

/// A stream's running accuracy at one time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    /// How many observations it had had.
    pub seq: u64,
    /// The share of percepts that were the first prediction.
    pub top1: Option<f32>,
    /// The share that were among the first five.
    pub top5: Option<f32>,
    /// Five steps ahead, in standard deviations.
    pub projection_error: Option<f32>,
}

impl Recent {
    /// The place in a write before which no observation could be among those kept.
    pub fn first_kept(observations: &[Observation]) -> usize {
        let is_event = |&at: &usize| matches!(observations[at].content, Some(Content::Percept(_) | Content::Frame(_)));
        (0..observations.len()).rev().filter(is_event).nth(KEPT_EVENTS).unwrap_or(0)
    }

    /// Takes note of what a model has just observed.
    pub fn note(&mut self, model: &Model, observation: &Observation, outcome: &Outcome, may_be_kept: bool) {
        let seq = model.seq();
        if seq.trailing_zeros() >= self.halvings && observation.content.is_some() {
            self.add_milestone(model);
        }
        let percepts = observation.percept().map_or(&outcome.changes[..], std::slice::from_ref);
        let values = observation.frame().map(|frame| &frame.values);
        if !may_be_kept || percepts.is_empty() && values.is_none() {
            return;
        }
        let event = (outcome.time, &observation.track, percepts, values, outcome.score.map(|score| score.surprise()));
        let packed = postcard::to_extend(&event, Vec::with_capacity(48)).expect("plain data goes into a vector");
        self.bytes += packed.len();
        while (self.events.len() >= KEPT_EVENTS || self.bytes > KEPT_BYTES)
            && let Some((oldest, bytes)) = self.events.pop_front()
        {
            (self.forgotten, self.bytes) = (oldest, self.bytes - bytes.len());
        }
        self.events.push_back((seq, packed.into()));
    }

    /// The events after a `seq`, oldest first.
    pub fn events(&self, after: u64) -> Vec<Event> {
        let unpack = |(seq, packed): &(u64, serde_bytes::ByteBuf)| {
            let (time, track, percepts, values, surprise) = postcard::from_bytes(packed).ok()?;
            Some(Event { seq: *seq, time, track, percepts, values, surprise })
        };
        self.events.iter().filter(|(seq, _)| *seq > after).filter_map(unpack).collect()
    }

    /// Whether some events after a `seq` are no longer kept.
    pub fn has_forgotten(&self, after: u64) -> bool {
        self.forgotten > after
    }

    /// Evenly spaced over the whole stream.
    pub fn milestones(&self) -> &[Milestone] {
        &self.milestones
    }

    fn add_milestone(&mut self, model: &Model) {
        let [top1, top5] =
            [model.accuracy().top1(), model.accuracy().top5()].map(|share| share.map(|share| share as f32));
        let projection_error =
            model.frames().errors().find(|&(steps, _)| steps == PROJECTED_STEPS).map(|(_, error)| error as f32);
        self.milestones.push(Milestone { seq: model.seq(), top1, top5, projection_error });
        if self.milestones.len() == MILESTONES {
            self.halvings += 1;
            self.milestones.retain(|milestone| milestone.seq.trailing_zeros() >= self.halvings);
        }
    }
}
