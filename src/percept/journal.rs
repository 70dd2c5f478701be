//! The last percepts of all tracks, each with a summary of its moment. It knows of no question, so it can answer any.

use super::auto::History;
use super::family::family;
use super::present::Present;
use super::score::PerceptInput;
use super::symbol::{Atom, Sign};
use crate::clock::LONGEST_GAP;
use crate::hash::fold;
use crate::math::log_steps;
use crate::moment_log::MomentLog;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::time::Duration;

/// How many percepts of a frozen stream are kept. They tell where its tracks stand, and teach nothing.
const MAX_FOLLOWED: usize = 4_096;
/// A predicate counts as recent for this many steps, or up to twice as many.
const RECENT_STEPS: u64 = 4;
pub const MICROS: f32 = 1e6;

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    learned: BoundedLog,
    followed: BoundedLog,
    was_frozen: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct BoundedLog {
    log: MomentLog<Entry>,
    limit: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The default one stands before a track's first.
    pub atom: Atom,
    pub summary: Summary,
    /// The stream's time when it came.
    pub stream_time: f64,
    /// How far back its track's last entry is; 0 for none.
    back: u32,
    pub continuation: Continuation,
}

/// What came after an entry on its track.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Continuation {
    /// Nothing so far.
    Awaited,
    /// Another change of the same vector, so there was no moment between them.
    SameStep,
    NextStep,
    /// The track came to its end.
    End,
    /// It was not recorded.
    Lost,
}

/// How a track stood after a step.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Summary {
    /// The track's age, in microseconds.
    pub clock: u64,
    pub step: u32,
    pub contexts: ContextHashes,
    /// For each [`PredicateSet`], a bit for each predicate in it. Predicates may share one.
    pub sets: [u64; PredicateSet::COUNT],
    /// The [`time_level`]s of the last pause and of a running mean of them.
    pub pause: u8,
    pub mean_pause: u8,
    pub open_intervals: u8,
    pub has_switches: bool,
}

/// Hashes of views of a track's past.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ContextHashes {
    pub last_predicate: u16,
    pub last_two_predicates: u16,
    pub last_three_lifted: u16,
    pub last_atom: u16,
    pub last_with_bag: u16,
    pub open_intervals: u16,
}

family! {
    pub enum PredicateSet {
        Seen => "the predicates that the track has had",
        Open => "the open intervals",
        Recent => "the last few percepts",
    }
}

/// What a track keeps for the journal.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct JournalCursor {
    /// The numbers of its last entries; 0 for none.
    last_learned: u64,
    last_followed: u64,
    clock: u64,
    pause: f32,
    mean_pause: f32,
    /// Sets of predicates: all that it has had, those of this run of [`RECENT_STEPS`], and those of the run before.
    seen: u64,
    recent: u64,
    less_recent: u64,
}

impl Journal {
    pub fn set_limit(&mut self, limit: usize) {
        self.learned.set_limit(limit);
        self.followed.set_limit(limit.min(MAX_FOLLOWED));
    }

    pub fn entries(&self) -> &VecDeque<Entry> {
        self.learned.log.entries()
    }

    /// How many entries it has ever learned.
    pub fn count(&self) -> u64 {
        self.learned.log.count()
    }

    /// Notes that nothing more will come on a track.
    pub fn close(&mut self, cursor: &JournalCursor, continuation: Continuation) {
        self.unfreeze();
        self.learned.settle(cursor.last_learned, continuation);
    }

    /// The last `len` entries of a track at most, newest first.
    pub fn past(&self, cursor: &JournalCursor, len: usize) -> impl Iterator<Item = &Entry> {
        let mut learned = self.learned.chain(cursor.last_learned).peekable();
        let mut followed = self.followed.chain(cursor.last_followed).peekable();
        let next = move || {
            let step = learned.peek().map(|entry| entry.summary.step);
            followed.next_if(|entry| Some(entry.summary.step) >= step).or_else(|| learned.next())
        };
        std::iter::from_fn(next).take(len)
    }

    /// Notes the atoms of a step, after which their track stands as the summary says.
    #[inline]
    pub fn record(
        &mut self,
        atoms: &[Atom],
        summary: Summary,
        cursor: &mut JournalCursor,
        PerceptInput { learns, time, .. }: PerceptInput,
    ) {
        if learns {
            self.unfreeze();
        }
        self.was_frozen = !learns;
        let bounded = if learns { &mut self.learned } else { &mut self.followed };
        let last = if learns { &mut cursor.last_learned } else { &mut cursor.last_followed };
        for (at, atom) in atoms.iter().enumerate() {
            let is_linked =
                bounded.settle(*last, if at == 0 { Continuation::NextStep } else { Continuation::SameStep });
            let back = if is_linked { (bounded.log.count() + 1 - *last) as u32 } else { 0 };
            *last = bounded.push(Entry {
                atom: atom.clone(),
                summary,
                stream_time: time.stream_age,
                back,
                continuation: Continuation::Awaited,
            });
        }
    }

    /// What came while the stream was frozen is missing, which must not pass for silence.
    #[inline]
    fn unfreeze(&mut self) {
        if std::mem::take(&mut self.was_frozen) {
            let awaited = self.learned.log.entries_mut().filter(|entry| entry.continuation == Continuation::Awaited);
            awaited.for_each(|entry| entry.continuation = Continuation::Lost);
        }
    }
}

impl BoundedLog {
    fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
        self.log.keep_newest(limit);
    }

    #[inline]
    fn push(&mut self, entry: Entry) -> u64 {
        if self.log.entries().len() >= self.limit {
            self.log.forget_oldest();
        }
        self.log.push(entry)
    }

    /// Says what came after an entry if nothing had, and tells whether it is still kept.
    #[inline]
    fn settle(&mut self, number: u64, continuation: Continuation) -> bool {
        let Some(entry) = self.log.get_mut(number) else { return false };
        if entry.continuation == Continuation::Awaited {
            entry.continuation = continuation;
        }
        true
    }

    fn chain(&self, number: u64) -> impl Iterator<Item = &Entry> {
        let previous = |number, entry: &Entry| if entry.back == 0 { 0 } else { number - u64::from(entry.back) };
        self.log.chain(number, previous).map(|(_, entry)| entry)
    }
}

impl Entry {
    /// Given its own place, that of its track's last entry if it is still kept.
    pub fn before(&self, place: usize) -> Option<usize> {
        place.checked_sub(self.back as usize).filter(|_| self.back > 0)
    }
}

impl JournalCursor {
    /// Takes in the atoms of the track's step of this number.
    #[inline]
    pub fn advance(&mut self, atoms: &[Atom], pause: Duration, step: u64) {
        if pause <= LONGEST_GAP {
            self.clock = self.clock.saturating_add(pause.as_micros() as u64);
            self.pause = pause.as_secs_f32();
            self.mean_pause += (self.pause - self.mean_pause) / 8.0;
        }
        if step.is_multiple_of(RECENT_STEPS) {
            self.less_recent = std::mem::take(&mut self.recent);
        }
        for predicate in atoms.iter().map(|atom| atom.predicate) {
            self.seen |= predicate.bit();
            self.recent |= predicate.bit().rotate_left(if predicate.sign() == Sign::Close { 32 } else { 0 });
        }
    }
}

impl Summary {
    #[inline]
    pub fn new(present: &Present, history: &History, cursor: &JournalCursor) -> Self {
        let ([last, second, _], [lifted @ .., _]) = (history.shapes, history.lifted);
        Self {
            clock: cursor.clock,
            step: present.steps as u32,
            contexts: ContextHashes {
                last_predicate: last as u16,
                last_two_predicates: (last ^ second >> 16) as u16,
                last_three_lifted: fold(0, &lifted) as u16,
                last_atom: history.atom_hashes[0] as u16,
                last_with_bag: (last ^ history.bag) as u16,
                open_intervals: present.openers_hash as u16,
            },
            sets: PredicateSet::each(|set| match set {
                PredicateSet::Seen => cursor.seen,
                PredicateSet::Open => present.openers_set,
                PredicateSet::Recent => cursor.recent | cursor.less_recent,
            }),
            pause: time_level(cursor.pause),
            mean_pause: time_level(cursor.mean_pause),
            open_intervals: present.intervals().len().min(31) as u8,
            has_switches: present.has_switches,
        }
    }
}

/// The logarithm to base 2 in whole steps, from a millisecond (1) to some days (30).
#[inline]
pub fn time_level(seconds: f32) -> u8 {
    log_steps(1.0 / 2_048.0, seconds, 2).min(30) as u8
}
