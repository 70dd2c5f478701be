//! A stream at a glance.

use super::error::StreamError;
use super::terms::Terms;
use crate::model::{Accuracy, Census, Part, Settings};
use crate::observation::Name;
use crate::store::{StoreError, StreamId};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A stream at a glance.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// How many observations it has had.
    pub seq: u64,
    /// How many of the first of them its history no longer has.
    pub dropped: u64,
    /// Its settings.
    pub settings: Arc<Settings>,
    /// How much it remembers.
    pub sizes: Census,
    /// How much it has forgotten to stay within its limits.
    pub forgotten: Census,
    /// How well it has predicted of late.
    pub accuracy: Accuracy,
    /// How many times a sensor has opened or closed.
    pub changes: u64,
    /// How many vectors have completed an episode.
    pub episodes: u64,
    /// For some numbers of steps, the running mean error of its projections, in standard deviations.
    pub projection_errors: Vec<(usize, f64)>,
    /// For each watch, how many alerts it has raised.
    pub alerts: Vec<(Name, u64)>,
    /// Why it does not learn, if it does not.
    pub fault: Option<StreamError>,
    /// What a check of its log has found wrong. The stream may learn on, but its history is not whole.
    pub damage: Option<StoreError>,
    /// Present while parts of it are learned anew.
    pub rebuild: Option<Arc<RebuildProgress>>,
    /// Its present life.
    pub id: Option<StreamId>,
    /// None if it could not be loaded.
    pub(super) terms: Option<Terms>,
}

/// How far a rebuild has come. It moves on while the rebuild does.
#[derive(Debug)]
pub struct RebuildProgress {
    /// The parts that called for it.
    pub parts: Vec<Part>,
    pub(super) seq: AtomicU64,
}

impl RebuildProgress {
    /// The number of the last observation that it has learned.
    pub fn seq(&self) -> u64 {
        self.seq.load(Relaxed)
    }
}
