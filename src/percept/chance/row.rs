//! The small numbers that describe a moment to the forest.

use super::last_seen::LastSeen;
use crate::hash::key;
use crate::math::log_steps;
use crate::math::tree::BINS;
use crate::percept::family::family;
use crate::percept::journal::{Entry, MICROS, PredicateSet, Summary, time_level};

/// So many single bits of the predicate sets are features.
pub const FLAGS: usize = 8;
pub const FEATURES: usize = Context::COUNT + Measure::COUNT + FLAGS;
/// The level of a measure of something that has not happened.
const NEVER: u8 = BINS as u8 - 1;

/// A level for each context, measure and flag.
pub type Row = [u8; FEATURES];

family! {
    /// A hash of a moment. Its level says how often and how soon a match followed moments with the same.
    pub enum Context {
        LastPredicate => "the last percept",
        LastTwoPredicates => "the last few percepts",
        LastThreeLifted => "the last few percepts",
        LastAtom => "the last percept",
        LastWithBag => "the predicates that the track has had",
        OpenIntervals => "the open intervals",
        Mention => "the last mention of the pattern's constants",
    }
}

family! {
    /// A quantity, on a coarse scale.
    pub enum Measure {
        Pause => "the pace of the track",
        MeanPause => "the pace of the track",
        OpenIntervals => "the open intervals",
        Steps => "the age of the track",
        Age => "the age of the track",
        Waited => "the time since the last change",
        TimeSinceMatch => "the time since the last matches",
        StepsSinceMatch => "the time since the last matches",
        TimeSinceMatchBefore => "the time since the last matches",
        StepsSinceMatchBefore => "the time since the last matches",
        TimeSinceUndoing => "the time since the interval last opened or closed",
        IsUndone => "the time since the interval last opened or closed",
        StepsSinceMention => "the last mention of the pattern's constants",
        /// The time since the last match, as a share of that between the last two.
        Lateness => "the time since the last matches",
        /// These three are the highest rate of any predicate in a set. Several predicates may mean the same, which a
        /// tree would have to learn for each.
        SeenRate => "the predicates that the track has had",
        OpenRate => "the open intervals",
        RecentRate => "the last few percepts",
    }
}

impl Context {
    /// `seen` must be as of the summary.
    #[inline(always)]
    pub fn hash(self, Summary { contexts, .. }: &Summary, seen: &LastSeen) -> u16 {
        match self {
            Self::LastPredicate => contexts.last_predicate,
            Self::LastTwoPredicates => contexts.last_two_predicates,
            Self::LastThreeLifted => contexts.last_three_lifted,
            Self::LastAtom => contexts.last_atom,
            Self::LastWithBag => contexts.last_with_bag,
            Self::OpenIntervals => contexts.open_intervals,
            Self::Mention => seen.mention.map_or(0, |entry| key!(entry.atom.predicate) as u16),
        }
    }
}

impl Measure {
    /// At `waited` seconds after the summary, as of which `seen` must be.
    #[inline(always)]
    pub fn level(self, now: &Summary, seen: &LastSeen, waited: f32, highest_rate: impl Fn(PredicateSet) -> u8) -> u8 {
        let seconds = |since: u64| now.clock.saturating_sub(since) as f32 / MICROS + waited;
        let time = |entry: Option<&Entry>| entry.map_or(NEVER, |entry| time_level(seconds(entry.summary.clock)));
        let steps =
            |entry: Option<&Entry>| entry.map_or(NEVER, |entry| count_level(now.step.wrapping_sub(entry.summary.step)));
        match self {
            Self::Pause => now.pause,
            Self::MeanPause => now.mean_pause,
            Self::OpenIntervals => now.open_intervals,
            Self::Steps => count_level(now.step),
            Self::Age => time_level(seconds(0)),
            Self::Waited => time_level(waited),
            Self::TimeSinceMatch => time(seen.last_match),
            Self::StepsSinceMatch => steps(seen.last_match),
            Self::TimeSinceMatchBefore => time(seen.match_before),
            Self::StepsSinceMatchBefore => steps(seen.match_before),
            Self::TimeSinceUndoing => time(seen.undoing),
            Self::IsUndone => u8::from(steps(seen.undoing) < steps(seen.last_match)),
            Self::StepsSinceMention => steps(seen.mention),
            Self::Lateness => seen.last_match.zip(seen.match_before).map_or(NEVER, |(last, before)| {
                let period = last.summary.clock.saturating_sub(before.summary.clock) as f32 / MICROS;
                (seconds(last.summary.clock) / period * 12.0).min(30.0) as u8
            }),
            Self::SeenRate => highest_rate(PredicateSet::Seen),
            Self::OpenRate => highest_rate(PredicateSet::Open),
            Self::RecentRate => highest_rate(PredicateSet::Recent),
        }
    }
}

/// Two levels for each doubling.
fn count_level(count: u32) -> u8 {
    log_steps(1.0, count as f32 + 1.0, 4).min(30) as u8
}
