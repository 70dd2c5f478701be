//! What holds on one track now: its open intervals and its recent points.

use super::settings::{Closings, PerceptSettings};
use super::symbol::{Atom, Sign, Symbol, key};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// A situation is cut to this many of its newest atoms.
const SITUATION_SIZE: usize = 32;

/// A track's own time, in microseconds. It only ever adds up pauses and may wrap, so no wild time costs precision.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Moment(u64);

impl Moment {
    fn after(self, pause: Duration) -> Self {
        Self(self.0.wrapping_add(pause.as_micros().min(1 << 56) as u64))
    }

    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.wrapping_sub(earlier.0))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Held {
    pub atom: Atom,
    pub hash: u64,
    since: Moment,
    step: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Present {
    pub now: Moment,
    /// How many percepts the track has had.
    pub steps: u64,
    /// Oldest first, like `points`.
    intervals: Vec<Held>,
    points: Vec<Held>,
    /// How many intervals each opening predicate has open.
    open_counts: Vec<(Symbol, u32)>,
}

impl Present {
    /// Returns whether an interval had to be dropped to make room.
    pub fn advance(&mut self, atom: &Atom, pause: Duration, settings: &PerceptSettings) -> bool {
        self.now = self.now.after(pause);
        self.steps += 1;
        let held = Held { atom: atom.clone(), hash: atom.hash(), since: self.now, step: self.steps };
        let window = Duration::from_secs_f64(settings.window);
        self.points.retain(|point| held.since.since(point.since) <= window && point.hash != held.hash);

        let sign = atom.predicate.sign();
        if sign != Sign::Point {
            let opener = atom.predicate.with_sign(Sign::Open);
            let is_it = |open: &Atom| open.predicate == opener && open.args == atom.args;
            if let Some(at) = self.intervals.iter().rposition(|open| is_it(&open.atom)) {
                self.close(at);
            }
        }
        if sign == Sign::Open {
            return self.open(held, settings.limits.intervals);
        }
        if sign == Sign::Point || settings.closings == Closings::Join {
            if self.points.len() == SITUATION_SIZE {
                self.points.remove(0);
            }
            self.points.push(held);
        }
        false
    }

    /// The open intervals, oldest first.
    pub fn intervals(&self) -> impl DoubleEndedIterator<Item = &Atom> + ExactSizeIterator {
        self.intervals.iter().map(|held| &held.atom)
    }

    /// The predicates that have open intervals.
    pub fn openers(&self) -> impl DoubleEndedIterator<Item = Symbol> {
        self.open_counts.iter().map(|&(opener, _)| opener)
    }

    pub fn open_count(&self, predicate: Symbol) -> u32 {
        let opener = predicate.with_sign(Sign::Open);
        self.open_counts.iter().find(|&&(other, _)| other == opener).map_or(0, |&(_, count)| count)
    }

    /// A hash of the set of [`Present::openers`].
    pub fn openers_hash(&self) -> u64 {
        self.openers().map(|opener| key!(opener)).fold(0, u64::wrapping_add)
    }

    /// The newest of the open intervals, then of the points within the window.
    pub fn situation(&self) -> impl Iterator<Item = &Held> + Clone {
        let mut intervals = &self.intervals[self.intervals.len().saturating_sub(SITUATION_SIZE)..];
        let mut points = &self.points[..];
        while intervals.len() + points.len() > SITUATION_SIZE {
            let older = if intervals[0].step < points[0].step { &mut intervals } else { &mut points };
            *older = &older[1..];
        }
        intervals.iter().chain(points)
    }

    /// Returns how many intervals were dropped.
    pub fn retain(&mut self, keep: impl Fn(&Atom) -> bool) -> usize {
        let before = self.intervals.len();
        self.points.retain(|point| keep(&point.atom));
        for at in (0..self.intervals.len()).rev() {
            if !keep(&self.intervals[at].atom) {
                self.close(at);
            }
        }
        before - self.intervals.len()
    }

    fn open(&mut self, held: Held, limit: usize) -> bool {
        let is_full = self.intervals.len() >= limit;
        if is_full {
            self.close(0);
        }
        match self.open_counts.iter_mut().find(|(opener, _)| *opener == held.atom.predicate) {
            Some((_, count)) => *count += 1,
            None => self.open_counts.push((held.atom.predicate, 1)),
        }
        self.intervals.push(held);
        is_full
    }

    fn close(&mut self, at: usize) {
        let closed = self.intervals.remove(at).atom.predicate;
        self.open_counts.retain_mut(|(opener, count)| {
            *count -= u32::from(*opener == closed);
            *count > 0
        });
    }
}
