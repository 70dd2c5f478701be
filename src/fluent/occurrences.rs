//! The times at which a sensor or a fluent has held.

use super::relation::Span;
use crate::moment_log::MomentLog;
use serde::{Deserialize, Serialize};

/// An ending occurrence is compared with at most this many of any one other fluent.
const LOOK_BACK: usize = 8;
/// However old, so many occurrences of each fluent are kept to judge it by.
const ALWAYS_KEPT: usize = 128;

/// A time on a track.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct TrackTime {
    /// The sum of its pauses, which never runs backward.
    pub elapsed: f64,
    /// As the user gave it.
    pub given: f64,
}

/// One stretch of time for which a fluent held.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Occurrence {
    pub span: Span,
    /// The same in the times that the user gave, which may jump.
    pub given: Span,
    pub track: u64,
    /// The number of the changing vector that completed it, counted over the stream.
    pub step: u64,
    /// For a composite, the numbers of its parts' occurrences.
    pub parts: [u64; 2],
    /// The number of the occurrence before it on its track.
    pub previous: u64,
    /// False if the stream was frozen.
    pub is_learned: bool,
}

/// The recent occurrences of one fluent, numbered from 1 in order of completion. Number 0 is none.
#[derive(Default, Serialize, Deserialize)]
pub struct Occurrences {
    log: MomentLog<Occurrence>,
}

impl Occurrence {
    pub fn of_sensor(start: TrackTime, end: TrackTime, track: u64, step: u64, is_learned: bool) -> Self {
        let span = Span { start: start.elapsed, end: end.elapsed };
        let given = Span { start: start.given.min(end.given), end: end.given };
        Self { span, given, track, step, parts: [0; 2], previous: 0, is_learned }
    }

    pub fn start(&self) -> TrackTime {
        TrackTime { elapsed: self.span.start, given: self.given.start }
    }

    pub fn end(&self) -> TrackTime {
        TrackTime { elapsed: self.span.end, given: self.given.end }
    }

    /// The occurrence that two parts make, of which `last` ended last.
    pub fn joining([(x_number, x), (y_number, y)]: [(u64, &Self); 2], last: &Self) -> Self {
        let first = if x.span.start <= y.span.start { x } else { y };
        let (span, given) = (
            Span { start: first.span.start, ..last.span },
            Span { start: first.given.start.min(last.given.end), ..last.given },
        );
        Self { span, given, parts: [x_number, y_number], previous: 0, ..*last }
    }
}

impl Occurrences {
    /// How many there have ever been, which is the number of the last.
    pub fn count(&self) -> u64 {
        self.log.count()
    }

    #[inline]
    pub fn get(&self, number: u64) -> Option<&Occurrence> {
        self.log.get(number)
    }

    pub fn push(&mut self, occurrence: Occurrence) -> u64 {
        self.log.push(occurrence)
    }

    /// Oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Occurrence> {
        self.log.entries().iter()
    }

    pub fn numbered(&self) -> impl Iterator<Item = (u64, &Occurrence)> {
        self.log.numbered()
    }

    /// Those that were learned from, with their numbers, newest first.
    pub fn learned(&self) -> impl Iterator<Item = (u64, &Occurrence)> {
        self.log.numbered().rev().filter(|(_, occurrence)| occurrence.is_learned)
    }

    /// The occurrence of this number and a few before it on its track, newest first, that ended at `horizon` or later.
    #[inline]
    pub fn back_from(&self, number: u64, horizon: f64) -> impl Iterator<Item = (u64, &Occurrence)> {
        self.log
            .chain(number, |_, occurrence| occurrence.previous)
            .take(LOOK_BACK)
            .take_while(move |(_, occurrence)| occurrence.span.end >= horizon)
    }

    /// Whether an occurrence of the part on this side is already in one of a composite's last.
    pub fn has_part(&self, side: usize, number: u64) -> bool {
        self.iter().rev().take(LOOK_BACK).any(|whole| whole.parts[side] == number)
    }

    /// Drops those completed before the step.
    pub fn drop_before(&mut self, step: u64) {
        let entries = self.log.entries();
        let newer = entries.len() - entries.partition_point(|occurrence| occurrence.step < step);
        self.log.keep_newest(newer.max(ALWAYS_KEPT));
    }
}
