//! The evidence for the next predicate.

use super::history::{History, PastPredicate};
use super::recency::{count_class, duration_class};
use super::state::State;
use crate::hash::{fold, key};
use crate::percept::family::family;
use crate::percept::present::Moment;
use crate::percept::symbol::{Sign, Symbol};

/// Among so few predicates, the counts cover the recent past well enough.
const FEW_PREDICATES: usize = 32;
/// After so many steps, which predicates a track has had says little.
const LONG_TRACK: u64 = 500;

family! {
    /// The context of a count table.
    pub enum Count {
        LastPredicate => "what followed the last predicate",
        TwoBack => "what followed the predicate two steps back",
        ThreeBack => "what followed the predicate three steps back",
        LastWithDetail => "what followed the last predicate with this last argument, these sensors on or such a pause",
        LastTwoPercepts => "what followed the last two percepts",
        LastFourLifted => "what followed the last four percepts, whatever their constants",
        OpenIntervals => "what followed with these kinds of interval open",
        Bag => "what followed on tracks that had had the same predicates",
        Burst => "what followed the predicates that have come since the last pause",
        LastWithSubject => "what followed the last predicate with this subject, or such a pause between changes",
        SubjectRoles => "what followed when the subject had had the same roles",
    }
}

family! {
    /// The context of a count table that, after a closing, reads and counts `P+` as `P-` and the reverse.
    pub enum MirroredCount {
        Interval => "what followed the opening or closing of this interval",
    }
}

family! {
    pub enum Cue {
        RecencyAndUse => "how predicates of such recency and use have fared",
        Age => "the time since it last came",
        LastPredicate => "how it has fared after the last predicate",
        TrackAge => "how it has fared on tracks of this age",
    }
}

family! {
    pub enum Flag {
        Unnamed => "the rival is a name that is not at hand",
        Excluded => "the rival is ruled out or far behind",
        /// These three say that one of the track's guesses has this predicate.
        Matched => "it followed the longest matching history",
        Mirrored => "things often leave as they came",
        Tied => "it closes an interval that is tied to the last closing",
        Recency => "how many steps ago the track had it",
        Signs => "its sign after that of the last predicate",
        /// As `fox+` is of `x` after `(loc+ x road)`.
        NamesKind => "it names the kind of a constant in the last percept",
        AfterClosing => "how the last closing is tied to the open intervals",
    }
}

/// A predicate's past on the track, in coarse classes. All are 0 if the track has not had it.
#[derive(Clone, Copy, Default)]
pub struct PastUse {
    count: u8,
    pub steps_ago: usize,
    time_ago: u32,
}

impl Count {
    /// None if it does not apply.
    #[inline(always)]
    pub fn context(self, state: &State) -> Option<u64> {
        let State { present, history, .. } = state;
        let ([last, two_back, three_back], subject) = (history.shapes, history.last.args.first());
        let with_last_arg = || key!(last, history.last.last_arg());
        match self {
            Self::LastPredicate => Some(last),
            Self::TwoBack => Some(two_back),
            Self::ThreeBack => Some(three_back),
            Self::LastWithDetail => Some(match subject {
                Some(_) => with_last_arg(),
                None if present.has_switches => key!(last, present.openers_hash),
                None => key!(last, history.pause),
            }),
            Self::LastTwoPercepts => Some(key!(with_last_arg(), two_back, history.before_last.last_arg())),
            Self::LastFourLifted => Some(fold(0, &history.lifted)),
            Self::OpenIntervals => Some(present.openers_hash),
            Self::Bag => (present.steps < LONG_TRACK).then_some(history.bag),
            Self::Burst => (history.burst != last).then_some(history.burst),
            Self::LastWithSubject => match subject {
                Some(&subject) if history.last.args.len() > 1 => Some(key!(last, subject)),
                _ => present.has_switches.then(|| key!(last, history.pause)),
            },
            Self::SubjectRoles => subject.map(|&subject| fold(0, &state.profile(subject).roles)),
        }
    }
}

impl MirroredCount {
    /// None if it does not apply.
    #[inline(always)]
    pub fn context(self, state: &State) -> Option<u64> {
        let last = &state.history.last;
        match self {
            Self::Interval => (last.predicate.sign() != Sign::Point && !last.args.is_empty())
                .then(|| key!(last.predicate.family(), last.arg(0))),
        }
    }
}

impl Cue {
    #[inline(always)]
    pub fn context(self, state: &State, predicate: Symbol, PastUse { count, steps_ago, time_ago }: PastUse) -> u64 {
        match self {
            Self::RecencyAndUse => {
                key!(state.history.pause, steps_ago as u64 | u64::from(count) << 3 | (predicate.sign() as u64) << 5)
            }
            Self::Age => key!(predicate, time_ago),
            Self::LastPredicate => key!(predicate, state.history.shapes[0]),
            Self::TrackAge => key!(predicate, track_age(state) << 2 | u32::from(count)),
        }
    }

    /// For a candidate that stands for many predicates. `has_others` is whether any known one is no candidate.
    #[inline(always)]
    pub fn unnamed_context(self, state: &State, candidate: u8, has_others: bool) -> u64 {
        match self {
            Self::RecencyAndUse => key!(candidate, state.history.pause),
            Self::Age => key!(candidate, has_others),
            Self::LastPredicate => key!(candidate, state.history.shapes[0]),
            Self::TrackAge => key!(candidate, track_age(state)),
        }
    }
}

impl PastUse {
    #[inline]
    pub fn of(predicate: Symbol, State { present, history, .. }: &State) -> Self {
        history.usage(predicate).map_or_else(Self::default, |usage| Self {
            count: usage.count,
            steps_ago: count_class(1 + u64::from((present.steps as u32).wrapping_sub(usage.step))),
            time_ago: duration_class(present.now.seconds_since(usage.moment), 20) + 1,
        })
    }
}

/// The context in which a predicate may have a streak.
pub fn streak_context(state: &State) -> u64 {
    let History { shapes: [last_shape, shape_before, _], guesses, last, .. } = state.history;
    key!(*last_shape, *shape_before, guesses.tied_closing.atom.predicate, state.profile(last.arg(0)).kind)
}

/// The facts with a weight for each shortlisted candidate: the recent predicates, and the states of the sensors with
/// their ages.
pub fn list_facts(state: &State, facts: &mut Vec<u64>) {
    let State { present, history, .. } = state;
    let lags_kept = if present.has_switches || state.vocabulary.predicates.len() > FEW_PREDICATES { 8 } else { 4 };
    let lags = history
        .predicates
        .iter()
        .map(|&PastPredicate { predicate, step }| (predicate, (present.steps as u32).wrapping_sub(step)));
    for (predicate, lag) in lags.take_while(|&(predicate, lag)| lag < lags_kept && predicate != Symbol::NONE) {
        facts.push(key!(predicate, if present.has_switches { lag + 1 } else { 0 }));
    }
    for &opener in state.openers {
        if state.vocabulary.arity(opener) == 0 {
            let is_on = present.open_count(opener) > 0;
            let age = history
                .usage(opener)
                .map_or(u32::MAX, |usage| duration_class(present.now.seconds_since(usage.moment), 1));
            facts.push(key!(opener, is_on, age));
            if is_on {
                facts.push(key!(opener));
            }
        }
    }
}

#[inline]
fn track_age(state: &State) -> u32 {
    duration_class(state.present.now.seconds_since(Moment::default()), 2)
}
