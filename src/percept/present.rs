//! What holds on one track now: its open intervals and its recent points.

use super::settings::{Closings, PerceptSettings};
use super::symbol::{Atom, Sign, Symbol};
use crate::hash::key;
use crate::table::room_to_add;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// A situation is cut to this many of its newest atoms.
pub const SITUATION_SIZE: usize = 32;

/// A track's own time, in microseconds. It only ever adds up pauses and may wrap, so no wild time costs precision.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Moment(u64);

impl Moment {
    fn after(self, pause: Duration) -> Self {
        Self(self.0.wrapping_add(pause.as_micros().min(1 << 56) as u64))
    }

    fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.wrapping_sub(earlier.0))
    }

    /// Rough, but quick.
    #[inline]
    pub fn seconds_since(self, earlier: Self) -> f32 {
        (self.0.wrapping_sub(earlier.0) >> 1) as i64 as f32 / 500_000.0
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HeldAtom {
    pub atom: Atom,
    pub hash: u64,
    since: Moment,
    step: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Present {
    pub now: Moment,
    /// How many percepts, or vectors with changes, the track has had.
    pub steps: u64,
    /// Whether it has had a vector. Its intervals with no arguments are then sensors, which obey their states.
    pub has_switches: bool,
    /// Oldest first, like `points`.
    intervals: Vec<HeldAtom>,
    points: Vec<HeldAtom>,
    /// How many intervals each opening predicate has open, in order of symbol.
    open_counts: Vec<OpenCount>,
    /// A hash of the set of those predicates.
    pub openers_hash: u64,
    /// Their [`Symbol::bit`]s, of which two alike cancel out.
    pub openers_set: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct OpenCount {
    opener: Symbol,
    intervals: u32,
}

impl Present {
    /// Takes in the atoms of one step, and returns how many intervals had to be dropped to make room.
    pub fn advance(&mut self, atoms: &[Atom], pause: Duration, settings: &PerceptSettings) -> usize {
        self.wait(pause, settings);
        self.steps += 1;
        self.keep_within(settings.limits.intervals)
            + atoms.iter().filter(|atom| self.hold(atom, settings.closings, settings.limits.intervals)).count()
    }

    /// Lets time pass, and takes in the states of sensors that were not seen to change. It is no step.
    pub fn assume(&mut self, atoms: &[Atom], pause: Duration, settings: &PerceptSettings) -> usize {
        self.wait(pause, settings);
        self.keep_within(settings.limits.intervals)
            + atoms.iter().filter(|atom| self.hold(atom, Closings::Remove, settings.limits.intervals)).count()
    }

    /// Drops the oldest intervals beyond a limit that has been lowered, and returns how many.
    #[inline]
    fn keep_within(&mut self, limit: usize) -> usize {
        let excess = self.intervals.len().saturating_sub(limit);
        if excess > 0 {
            let kept = self.intervals.split_off(excess);
            (0..excess).rev().for_each(|at| self.close(at));
            self.intervals = kept;
        }
        excess
    }

    fn wait(&mut self, pause: Duration, settings: &PerceptSettings) {
        self.now = self.now.after(pause);
        let window = Duration::from_secs_f64(settings.window);
        self.points.retain(|point| self.now.since(point.since) <= window);
    }

    fn hold(&mut self, atom: &Atom, closings: Closings, limit: usize) -> bool {
        let held = HeldAtom { atom: atom.clone(), hash: atom.hash(), since: self.now, step: self.steps };
        let sign = atom.predicate.sign();
        if sign != Sign::Point && self.open_count(atom.predicate) > 0 {
            let opener = atom.predicate.with_sign(Sign::Open);
            let is_it = |open: &Atom| open.predicate == opener && open.args == atom.args;
            if let Some(at) = self.intervals.iter().rposition(|open| is_it(&open.atom)) {
                self.close(at);
            }
        }
        if sign == Sign::Open {
            return self.open(held, limit);
        }
        self.points.retain(|point| point.hash != held.hash);
        if sign == Sign::Point || closings == Closings::Join {
            if self.points.len() == SITUATION_SIZE {
                self.points.remove(0);
            }
            self.points.reserve_exact(room_to_add(self.points.len(), self.points.capacity()));
            self.points.push(held);
        }
        false
    }

    /// The open intervals, oldest first.
    pub fn intervals(&self) -> impl DoubleEndedIterator<Item = &Atom> + ExactSizeIterator {
        self.intervals.iter().map(|held| &held.atom)
    }

    pub fn open_count(&self, predicate: Symbol) -> u32 {
        self.find_count(predicate.with_sign(Sign::Open)).map_or(0, |at| self.open_counts[at].intervals)
    }

    /// The newest of the open intervals, then of the points within the window.
    pub fn situation(&self) -> impl Iterator<Item = &HeldAtom> + Clone {
        let (intervals, points) = self.newest();
        intervals.iter().chain(points)
    }

    /// The situation in order of arrival.
    pub fn in_order(&self) -> impl Iterator<Item = &HeldAtom> {
        let (mut intervals, mut points) = self.newest();
        std::iter::from_fn(move || match (intervals, points) {
            ([interval, ..], [point, ..]) if point.step < interval.step => points.split_off_first(),
            _ => intervals.split_off_first().or_else(|| points.split_off_first()),
        })
    }

    #[inline]
    fn newest(&self) -> (&[HeldAtom], &[HeldAtom]) {
        let mut intervals = &self.intervals[self.intervals.len().saturating_sub(SITUATION_SIZE)..];
        let mut points = &self.points[..];
        while intervals.len() + points.len() > SITUATION_SIZE {
            let older = if intervals[0].step < points[0].step { &mut intervals } else { &mut points };
            *older = &older[1..];
        }
        (intervals, points)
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

    fn open(&mut self, held: HeldAtom, limit: usize) -> bool {
        let is_full = self.intervals.len() >= limit;
        if is_full {
            self.close(0);
        }
        match self.find_count(held.atom.predicate) {
            Ok(at) => self.open_counts[at].intervals += 1,
            Err(at) => {
                self.open_counts.insert(at, OpenCount { opener: held.atom.predicate, intervals: 1 });
                self.openers_hash ^= key!(held.atom.predicate);
                self.openers_set ^= held.atom.predicate.bit();
            }
        }
        self.intervals.push(held);
        is_full
    }

    fn close(&mut self, at: usize) {
        let closed = self.intervals.remove(at).atom.predicate;
        let Ok(at) = self.find_count(closed) else { return };
        self.open_counts[at].intervals -= 1;
        if self.open_counts[at].intervals == 0 {
            self.open_counts.remove(at);
            self.openers_hash ^= key!(closed);
            self.openers_set ^= closed.bit();
        }
    }

    fn find_count(&self, opener: Symbol) -> Result<usize, usize> {
        self.open_counts.binary_search_by_key(&u64::from(opener), |count| count.opener.into())
    }
}
