//! What the fluent learner remembers of one track.

use super::catalog::{Catalog, Id};
use super::chronicle::Bookmark;
use super::relation::Span;
use super::switchboard::Switchboard;
use super::tempo::Pace;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A time on a track.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Stamp {
    /// The sum of its pauses, which never runs backward.
    pub own: f64,
    /// As the user gave it.
    pub given: f64,
}

/// The time for which a sensor has had its state.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spell {
    pub since: Stamp,
    /// Whether it began with a change, and not with the sensor coming into sight.
    pub is_whole: bool,
}

/// A fluent's last occurrence on a track.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Latest {
    pub id: Id,
    pub serial: u64,
    pub number: u64,
    pub span: Span,
}

/// The sensors of one ongoing sequence.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Track {
    /// Tells it from all other tracks, of this name too. It is 0 until a vector has shifted something.
    pub(super) id: u64,
    pub(super) board: Switchboard,
    /// The time of the last shift.
    pub(super) now: Stamp,
    /// How long nothing has been seen to shift since then.
    pub(super) quiet: f64,
    /// The present spell of each sensor that has shifted.
    pub(super) spells: BTreeMap<Id, Spell>,
    /// In order of ending.
    pub(super) latest: Vec<Latest>,
    pub(super) pace: Pace,
    pub(super) bookmark: Bookmark,
}

impl Track {
    /// Its own time as of its last vector.
    pub(super) fn present(&self) -> f64 {
        self.now.own + self.quiet
    }

    /// The number of a fluent's last occurrence here; 0 if there is none.
    pub(super) fn latest_of(&self, id: Id, catalog: &Catalog) -> u64 {
        let latest = self.latest.iter().rfind(|latest| latest.id == id);
        latest.filter(|latest| latest.serial == catalog[id].serial).map_or(0, |latest| latest.number)
    }

    /// Notes an occurrence, and returns the number of the one before it.
    pub(super) fn note(&mut self, latest: Latest) -> u64 {
        let before = self.latest.iter().rposition(|other| other.id == latest.id).map(|at| self.latest.remove(at));
        self.latest.push(latest);
        before.filter(|before| before.serial == latest.serial).map_or(0, |before| before.number)
    }
}
