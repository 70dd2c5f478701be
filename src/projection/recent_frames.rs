//! A track's recent frames, which may be uneven and have holes, and the even windows that are cut from them.

use super::column::Column;
use super::window::{LAGS, SETTLED, Window};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// Enough for the lags of the oldest frame whose outcome is still awaited.
const KEPT_FRAMES: usize = 96;
const KEPT_PAUSES: usize = 12;
/// Nothing is interpolated across a pause of this many times the usual long one.
const GAP: f64 = 10.0;
/// An outcome waits at most so many frames for a missing value.
const LONGEST_HOLE: u32 = 24;
/// A frame is more of the last one if it only adds to that, within this share of a long pause.
const LATE_PART: f64 = 0.05;
/// A step counts as reached when no more than this share of it is left.
const SLACK: f64 = 0.25;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RecentFrames {
    frames: VecDeque<Entry>,
    /// The number of the first of `frames`.
    first: u64,
    pauses: VecDeque<f64>,
    states: Vec<ColumnState>,
    /// The seconds that later parts of the newest frame took to come.
    parts_delay: f64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    /// Seconds since the last gap.
    elapsed: f64,
    /// The usual pause as of this frame; 0 if that is not known.
    pace: f64,
    stamp: Stamp,
    /// Angles are unwound, holes are filled, and what has never been given is NaN.
    row: Vec<f64>,
    holes: Vec<Hole>,
}

/// A column that a frame did not give.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Hole {
    column: usize,
    /// The number of frames since it was given.
    age: u32,
}

/// Which frame of the stream something comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub seq: u64,
    pub time: f64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct ColumnState {
    /// How many of the newest frames only repeat the last value given.
    held: u32,
    was_outlier: bool,
}

impl RecentFrames {
    /// The number that the next frame will have.
    pub fn end(&self) -> u64 {
        self.first + self.frames.len() as u64
    }

    pub fn first(&self) -> u64 {
        self.first
    }

    pub fn newest(&self) -> Option<u64> {
        (!self.frames.is_empty()).then(|| self.end() - 1)
    }

    /// The time of the newest frame; 0 if there is none.
    pub fn time(&self) -> f64 {
        self.frames.back().map_or(0.0, |newest| newest.stamp.time)
    }

    pub fn stamp(&self, frame: u64) -> Stamp {
        self.entry(frame).stamp
    }

    /// Whether the window of a frame is [settled](Window::is_settled).
    pub fn is_settled(&self, frame: u64) -> bool {
        frame - self.first >= SETTLED as u64
    }

    /// The time of the last frame that gave a column, or of the oldest that is kept if that is later.
    pub fn time_given(&self, column: usize) -> Option<f64> {
        let newest = self.newest().filter(|&newest| self.row(newest).get(column).is_some_and(|it| !it.is_nan()))?;
        Some(self.stamp(newest.saturating_sub(self.states[column].held.into()).max(self.first)).time)
    }

    pub fn row(&self, frame: u64) -> &[f64] {
        &self.entry(frame).row
    }

    /// The usual pause, if it is known.
    pub fn pace(&self) -> Option<f64> {
        self.frames.back().map(|newest| newest.pace).filter(|&pace| pace > 0.0)
    }

    /// The pause that a frame comes after, as it counts: none if it is only more of the last one.
    pub fn pause_before(&mut self, row: &[f64], pause: f64) -> f64 {
        let only_adds = || self.states.iter().zip(row).all(|(state, value)| value.is_nan() || state.held > 0);
        let gives_values = || self.states.iter().zip(row).any(|(state, value)| !value.is_nan() && state.held > 0);
        if pause == 0.0
            || self.pauses.iter().any(|long| self.parts_delay + pause < LATE_PART * long)
                && only_adds()
                && gives_values()
        {
            self.parts_delay += pause;
            return 0.0;
        }
        pause + std::mem::take(&mut self.parts_delay)
    }

    /// Whether a frame after this pause has nothing to do with those before it.
    pub fn is_gap(&self, pause: f64) -> bool {
        let Some(newest) = self.frames.back().filter(|_| pause > 0.0) else { return false };
        let longer = self.pauses.iter().filter(|&&other| other * GAP >= pause).count();
        // A very long first pause could not be told from a slow pace, until now.
        let was_first_too_long = self.pauses.len() == 1 && pause * GAP * GAP < self.pauses[0];
        longer < self.pauses.len().min(2) || was_first_too_long || pause < newest.elapsed * 1e-9
    }

    /// Takes in the next frame, or more of the last one if no time has passed. If it `rejects_outliers`, one
    /// becomes NaN in `row`, unless the column's last value was an outlier too.
    pub fn push(&mut self, columns: &[Column], row: &mut [f64], pause: f64, stamp: Stamp, rejects_outliers: bool) {
        self.states.resize(columns.len(), ColumnState::default());
        if pause > 0.0 || self.frames.is_empty() {
            self.advance(columns, pause);
        }
        let newest = self.frames.len() - 1;
        self.frames[newest].stamp = stamp;
        self.frames[newest].row.resize(columns.len(), f64::NAN);
        for (at, (column, value)) in columns.iter().zip(row).enumerate().filter(|(_, (_, value))| !value.is_nan()) {
            let is_outlier = rejects_outliers && !column.is_control && column.is_outlier(*value);
            if !std::mem::replace(&mut self.states[at].was_outlier, is_outlier) && is_outlier {
                *value = f64::NAN;
                continue;
            }
            let before = self.frames[newest].row[at];
            self.frames[newest].row[at] = column.nearest_turn(*value, before);
            if !column.is_control && column.is_break(self.frames[newest].row[at] - before) {
                self.frames
                    .range_mut(..newest)
                    .filter_map(|entry| entry.row.get_mut(at))
                    .for_each(|value| *value = f64::NAN);
            }
            let held = std::mem::take(&mut self.states[at].held) as usize;
            if held > 1 && held <= newest && !column.is_stepwise() {
                self.fill(at, newest - held, newest);
            }
        }
        let holes = self.states.iter().enumerate().map(|(column, state)| Hole { column, age: state.held });
        self.frames[newest].holes = holes.filter(|hole| hole.age > 0).collect();
    }

    /// Whether the track has gone on for `steps` after a frame. Frames count once their holes have been filled.
    pub fn has_reached(&self, frame: u64, steps: usize, has_stopped: bool) -> bool {
        let unfilled = self.states.iter().map(|state| state.held).filter(|_| !has_stopped);
        let incomplete = unfilled.map(|held| if held <= LONGEST_HOLE { held } else { 1 }).max().unwrap_or(0);
        let last = self.frames.iter().nth_back(incomplete as usize);
        let Entry { elapsed, pace, .. } = self.entry(frame);
        *pace > 0.0 && last.is_some_and(|last| last.elapsed >= elapsed + (steps as f64 - SLACK) * pace)
    }

    /// A column's value in a frame, if it is known.
    pub fn value(&self, frame: u64, column: usize) -> Option<f64> {
        self.row(frame).get(column).copied().filter(|value| !value.is_nan() && self.knows(frame, column))
    }

    /// By how much a column differs between the last two frames.
    pub fn last_change(&self, column: usize) -> Option<f64> {
        let before = self.end().checked_sub(2).filter(|&before| before >= self.first)?;
        Some(self.value(before + 1, column)? - self.value(before, column)?)
    }

    /// Whether a column's value in a frame was given, or lies between two that were.
    fn knows(&self, frame: u64, column: usize) -> bool {
        self.states.get(column).is_some_and(|state| frame + u64::from(state.held) < self.end())
    }

    /// The steps before a frame and `ahead` steps after it. Outcomes not yet known are NaN; controls hold.
    pub fn window(&self, columns: &[Column], frame: u64, ahead: usize) -> Window {
        let origin = (frame - self.first) as usize;
        let Entry { elapsed, pace, row, .. } = &self.frames[origin];
        let mut window = Window::new(columns, row, ahead, *pace, origin);
        let mut at = origin;
        for lag in 1..=LAGS {
            let time = elapsed - lag as f64 * pace;
            while at > 0 && self.frames[at].elapsed > time + 1e-3 * pace {
                at -= 1;
            }
            self.sample(columns, at, time, &mut window, LAGS - lag);
        }
        let (newest, mut at) = (self.frames.len() - 1, origin);
        for step in 1..=ahead {
            let time = elapsed + step as f64 * pace;
            if origin == newest || time > self.frames[newest].elapsed + SLACK * pace {
                break;
            }
            while at < newest && self.frames[at + 1].elapsed <= time + 1e-3 * pace {
                at += 1;
            }
            self.sample(columns, at, time, &mut window, LAGS + step);
            let next =
                self.first + (at + usize::from(at < newest && time > self.frames[at].elapsed + 1e-3 * pace)) as u64;
            for column in (0..columns.len()).filter(|&column| !self.knows(next, column)) {
                window.column_mut(column)[LAGS + step] = f64::NAN;
            }
        }
        for &hole in self.frames[origin].holes.iter().filter(|hole| !columns[hole.column].is_stepwise()) {
            self.extrapolate_hole(&mut window, origin, hole);
        }
        window.pad(columns);
        window
    }

    /// Makes a column's last steps what they seemed to be at the origin, whatever has been filled in since: its last
    /// trend, carried on for as long as it had lasted.
    fn extrapolate_hole(&self, window: &mut Window, origin: usize, Hole { column, age }: Hole) {
        let Some(given) = origin.checked_sub(age as usize) else { return };
        let value = |at: usize| self.frames[at].row.get(column).copied().unwrap_or(f64::NAN);
        let earlier = given.checked_sub(1).map_or(given, |before| {
            let hole = self.frames[before].holes.iter().find(|hole| hole.column == column);
            before.saturating_sub(hole.map_or(0, |hole| hole.age as usize))
        });
        let (time, lasted) = (self.frames[given].elapsed, self.frames[given].elapsed - self.frames[earlier].elapsed);
        let slope = Some((value(given) - value(earlier)) / lasted).filter(|slope| slope.is_finite()).unwrap_or(0.0);
        for lag in 0..=LAGS {
            let since = self.frames[origin].elapsed - lag as f64 * window.pace - time;
            if since > 0.0 {
                window.column_mut(column)[LAGS - lag] = value(given) + slope * since.min(lasted);
            }
        }
    }

    /// Writes the values at `time`, which is no earlier than frame `at` unless that is the first.
    fn sample(&self, columns: &[Column], at: usize, time: f64, window: &mut Window, place: usize) {
        let before = &self.frames[at];
        before.row.iter().enumerate().for_each(|(column, &value)| window.column_mut(column)[place] = value);
        if time <= before.elapsed + 1e-3 * window.pace {
            return;
        }
        // Just past the newest frame, the line through the last two goes on.
        let other = self.frames.get(at + 1).unwrap_or(&self.frames[at.saturating_sub(1)]);
        let share = ((time - before.elapsed) / (other.elapsed - before.elapsed)).max(-1.0);
        for (column, (from, to)) in before.row.iter().zip(&other.row).enumerate() {
            if !columns[column].is_stepwise() {
                window.column_mut(column)[place] = from + share * (to - from);
            }
        }
    }

    fn advance(&mut self, columns: &[Column], pause: f64) {
        let is_gap = self.is_gap(pause);
        let Some(mut next) = self.frames.back().cloned() else {
            self.frames.push_back(Entry {
                elapsed: 0.0,
                pace: 0.0,
                stamp: Stamp::default(),
                row: Vec::new(),
                holes: Vec::new(),
            });
            return;
        };
        if self.pauses.len() == KEPT_PAUSES {
            self.pauses.pop_front();
        }
        self.pauses.push_back(pause);
        if is_gap {
            self.first = self.end();
            self.frames.clear();
        }
        (next.elapsed, next.pace) = (if is_gap { 0.0 } else { next.elapsed + pause }, self.usual_pause(next.pace));
        if let Some(last) = self.frames.back_mut().filter(|last| last.pace == 0.0) {
            last.pace = pause;
        }
        for ((state, column), value) in self.states.iter_mut().zip(columns).zip(&next.row) {
            state.held = state.held.saturating_add(u32::from(!column.is_control && !value.is_nan()));
        }
        if self.frames.len() == KEPT_FRAMES {
            self.frames.pop_front();
            self.first += 1;
        }
        self.frames.push_back(next);
    }

    /// The mean of the recent pauses without the longest and shortest quarter. It ignores the jitter of rounding.
    fn usual_pause(&self, before: f64) -> f64 {
        let mut pauses = smallvec::SmallVec::<[f64; KEPT_PAUSES]>::from_iter(self.pauses.iter().copied());
        pauses.sort_unstable_by(f64::total_cmp);
        let middle = match pauses.len() {
            ..3 => &pauses[..1],
            count => &pauses[(count + 1) / 4..count - (count + 1) / 4],
        };
        let pace = middle.iter().sum::<f64>() / middle.len() as f64;
        if (pace - before).abs() < 1e-6 * before { before } else { pace }
    }

    fn fill(&mut self, column: usize, from: usize, to: usize) {
        let [(start, low), (end, high)] = [from, to].map(|at| (self.frames[at].elapsed, self.frames[at].row[column]));
        for entry in self.frames.range_mut(from + 1..to) {
            entry.row[column] = low + (high - low) * (entry.elapsed - start) / (end - start);
        }
    }

    fn entry(&self, frame: u64) -> &Entry {
        &self.frames[(frame - self.first) as usize]
    }
}
