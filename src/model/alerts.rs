//! The alerts that a stream has raised of late.

use super::watch::MAX_WATCHES;
use crate::observation::{Name, Percept};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::sync::Arc;

const MAX_ALERTS: usize = 10_000;
/// Tracks with long names make room sooner.
const MAX_TRACK_BYTES: usize = 1 << 20;
/// An alert quotes so many atoms in one list, and so many bytes of each.
const QUOTED_ATOMS: usize = 5;
const QUOTED_BYTES: usize = 200;

/// An observation that crossed a watch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// The name of the watch.
    pub watch: Name,
    /// The number of the observation.
    pub seq: u64,
    /// Its track.
    pub track: Name,
    /// Its time, in seconds.
    pub time: f64,
    /// The rarity or the chance.
    pub value: f32,
    /// Its percept or its changes, as atom text.
    pub observed: Vec<String>,
    /// Why the value was so.
    pub cause: Cause,
    /// The place of the watch among the stream's.
    pub(super) place: u8,
}

/// Why a watch was crossed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    /// Something else was expected.
    Rarity {
        /// The likeliest atoms beforehand, with their probabilities.
        expected: Vec<(String, f32)>,
    },
    /// A match has become likely.
    Chance {
        /// The expected seconds until it comes.
        eta: Option<f32>,
        /// What raised the chance most, in words, and by how much.
        reasons: Vec<(String, f32)>,
        /// The last atoms of the track's situation.
        situation: Vec<String>,
    },
}

/// The newest alerts, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Alerts {
    kept: VecDeque<Arc<Alert>>,
    track_bytes: usize,
    since: Option<u64>,
}

impl Alert {
    /// Rises from alert to alert, and means the same place after the stream is relearned.
    pub fn cursor(&self) -> u64 {
        self.seq * MAX_WATCHES as u64 + u64::from(self.place)
    }
}

impl Alerts {
    /// Those whose `seq` and whose cursor are greater than these.
    pub fn after(&self, seq: u64, cursor: u64) -> impl Iterator<Item = &Alert> {
        let start = self.kept.partition_point(|alert| alert.seq <= seq || alert.cursor() <= cursor);
        self.kept.range(start..).map(Arc::as_ref)
    }

    /// The `seq` from which they are whole, if earlier ones have been forgotten.
    pub fn since(&self) -> Option<u64> {
        self.since
    }

    pub(super) fn keep(&mut self, alert: Arc<Alert>) {
        self.track_bytes += alert.track.len();
        self.kept.push_back(alert);
        while (self.kept.len() > MAX_ALERTS || self.track_bytes > MAX_TRACK_BYTES)
            && let Some(oldest) = self.kept.pop_front()
        {
            self.track_bytes -= oldest.track.len();
            self.since = Some(oldest.seq + 1);
        }
    }
}

/// The last few as atom text.
pub fn quote_last(percepts: &[Percept]) -> Vec<String> {
    percepts[percepts.len().saturating_sub(QUOTED_ATOMS)..].iter().map(quote).collect()
}

/// Atom text, cut short if it is long.
pub fn quote(percept: &Percept) -> String {
    let text = percept.to_string();
    if text.len() <= QUOTED_BYTES { text } else { format!("{}…", &text[..text.floor_char_boundary(QUOTED_BYTES)]) }
}
