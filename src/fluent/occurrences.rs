//! The times at which a sensor or a fluent has held.

use super::relation::Span;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// An ending occurrence is compared with at most this many of any one other fluent.
pub const LOOK_BACK: usize = 8;
/// However old, so many occurrences of each fluent are kept to judge it by.
const ALWAYS_KEPT: usize = 128;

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
    recent: VecDeque<Occurrence>,
    dropped: u64,
}

impl Occurrence {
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
        self.dropped + self.recent.len() as u64
    }

    #[inline]
    pub fn get(&self, number: u64) -> Option<&Occurrence> {
        self.recent.get(number.checked_sub(self.dropped + 1)? as usize)
    }

    pub fn push(&mut self, occurrence: Occurrence) -> u64 {
        self.recent.push_back(occurrence);
        self.count()
    }

    /// Oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Occurrence> {
        self.recent.iter()
    }

    pub fn numbered(&self) -> impl Iterator<Item = (u64, &Occurrence)> {
        (self.dropped + 1..).zip(&self.recent)
    }

    /// Those that were learned from, with their numbers, newest first.
    pub fn learned(&self) -> impl Iterator<Item = (u64, &Occurrence)> {
        (1..=self.count()).rev().zip(self.recent.iter().rev()).filter(|(_, occurrence)| occurrence.is_learned)
    }

    /// The occurrence of this number and a few before it on its track, newest first, that ended at `horizon` or later.
    #[inline]
    pub fn back_from(&self, number: u64, horizon: f64) -> impl Iterator<Item = (u64, &Occurrence)> {
        let find = |number| self.get(number).map(|occurrence| (number, occurrence));
        std::iter::successors(find(number), move |(_, occurrence)| find(occurrence.previous))
            .take(LOOK_BACK)
            .take_while(move |(_, occurrence)| occurrence.span.end >= horizon)
    }

    /// Drops those completed before the step.
    pub fn drop_before(&mut self, step: u64) {
        let old = self.recent.partition_point(|occurrence| occurrence.step < step);
        let old = old.min(self.recent.len().saturating_sub(ALWAYS_KEPT));
        self.recent.drain(..old);
        self.recent.shrink_to(self.recent.len() * 2);
        self.dropped += old as u64;
    }
}
