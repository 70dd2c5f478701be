//! The last percepts of all tracks, each with a sketch of its moment. It knows of no question, so it can answer any.

use crate::hash::key;
use crate::math::log_steps;
use crate::percept::symbol::{Atom, Sign};
use crate::percept::timing::LONGEST;
use crate::percept::{Intake, Track};
use crate::table::room_to_add;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// How many percepts of a frozen stream are kept. They tell where its tracks stand, and teach nothing.
const MAX_FOLLOWED: usize = 4_096;
/// A predicate counts as recent for this many steps, or up to twice as many.
const RECENT_STEPS: u64 = 4;
pub const MICROS: f32 = 1e6;

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    learned: Ring,
    followed: Ring,
    was_frozen: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Ring {
    entries: VecDeque<Entry>,
    /// How many there have ever been, which is also the number of the newest.
    count: u64,
    limit: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The default one stands before a track's first.
    pub atom: Atom,
    pub sketch: Sketch,
    /// The stream's time when it came.
    pub stamp: f64,
    /// How far back its track's last entry is; 0 for none.
    back: u32,
    pub sequel: Sequel,
}

/// What came after an entry on its track.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sequel {
    /// Nothing so far.
    Awaited,
    /// Another change of the same vector, so there was no moment between them.
    SameStep,
    NextStep,
    /// The track ran its course.
    End,
    /// It was not recorded.
    Lost,
}

/// How a track stood after a step.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sketch {
    /// The track's age, in microseconds.
    pub clock: u64,
    pub step: u32,
    /// Hashes of views of its past.
    pub contexts: [u16; 6],
    /// A bit for each predicate that it has had, has open, and has had lately. Predicates may share one.
    pub sets: [u64; 3],
    /// The last pause and a running mean of them, on a coarse scale, and how many intervals are open.
    pub levels: [u8; 3],
    pub has_switches: bool,
}

/// What a track keeps for the journal.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Thread {
    /// The numbers of its last learned and followed entries; 0 for none.
    last: [u64; 2],
    clock: u64,
    pause: f32,
    pace: f32,
    seen: u64,
    recent: [u64; 2],
}

impl Journal {
    pub fn set_limit(&mut self, limit: usize) {
        self.learned.set_limit(limit);
        self.followed.set_limit(limit.min(MAX_FOLLOWED));
    }

    pub fn entries(&self) -> &VecDeque<Entry> {
        &self.learned.entries
    }

    /// How many entries it has ever learned.
    pub fn count(&self) -> u64 {
        self.learned.count
    }

    /// Notes a track before its first step, which is the precedent for a fresh one.
    pub fn begin(&mut self, track: &mut Track, intake: Intake) {
        self.push(track, &[Atom::default()], intake);
    }

    /// Notes a step that the rest of the track has already taken in.
    #[inline]
    pub fn record(&mut self, track: &mut Track, atoms: &[Atom], intake: Intake) {
        let thread = &mut track.thread;
        if intake.pause <= LONGEST {
            thread.clock = thread.clock.saturating_add(intake.pause.as_micros() as u64);
            thread.pause = intake.pause.as_secs_f32();
            thread.pace += (thread.pause - thread.pace) / 8.0;
        }
        if track.present.steps.is_multiple_of(RECENT_STEPS) {
            thread.recent = [0, thread.recent[0]];
        }
        for predicate in atoms.iter().map(|atom| atom.predicate) {
            thread.seen |= predicate.bit();
            thread.recent[0] |= predicate.bit().rotate_left(if predicate.sign() == Sign::Close { 32 } else { 0 });
        }
        self.push(track, atoms, intake);
    }

    /// Notes that nothing more will come on a track.
    pub fn close(&mut self, track: &Track, sequel: Sequel) {
        self.thaw();
        self.learned.settle(track.thread.last[0], sequel);
    }

    /// The last `len` entries of a track at most, newest first.
    pub fn past(&self, track: &Track, len: usize) -> impl Iterator<Item = &Entry> {
        let mut learned = self.learned.chain(track.thread.last[0]).peekable();
        let mut followed = self.followed.chain(track.thread.last[1]).peekable();
        let next = move || {
            let step = learned.peek().map(|entry| entry.sketch.step);
            followed.next_if(|entry| Some(entry.sketch.step) >= step).or_else(|| learned.next())
        };
        std::iter::from_fn(next).take(len)
    }

    #[inline]
    fn push(&mut self, track: &mut Track, atoms: &[Atom], Intake { learns, now, .. }: Intake) {
        if learns {
            self.thaw();
        }
        self.was_frozen = !learns;
        let sketch = Sketch::of(track);
        let ring = if learns { &mut self.learned } else { &mut self.followed };
        let last = &mut track.thread.last[usize::from(!learns)];
        for (at, atom) in atoms.iter().enumerate() {
            let is_linked = ring.settle(*last, if at == 0 { Sequel::NextStep } else { Sequel::SameStep });
            if ring.entries.len() >= ring.limit {
                ring.entries.pop_front();
            }
            ring.entries.reserve_exact(room_to_add(ring.entries.len(), ring.entries.capacity()));
            ring.count += 1;
            let back = if is_linked { (ring.count - *last) as u32 } else { 0 };
            ring.entries.push_back(Entry { atom: atom.clone(), sketch, stamp: now, back, sequel: Sequel::Awaited });
            *last = ring.count;
        }
    }

    /// What came while the stream was frozen is missing, which must not pass for silence.
    #[inline]
    fn thaw(&mut self) {
        if std::mem::take(&mut self.was_frozen) {
            let awaited = self.learned.entries.iter_mut().filter(|entry| entry.sequel == Sequel::Awaited);
            awaited.for_each(|entry| entry.sequel = Sequel::Lost);
        }
    }
}

impl Ring {
    fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
        self.entries.drain(..self.entries.len().saturating_sub(limit));
        self.entries.shrink_to(limit);
    }

    #[inline]
    fn place(&self, number: u64) -> Option<usize> {
        (self.entries.len() as u64).checked_sub(self.count - number + 1).map(|place| place as usize)
    }

    /// Gives an entry its sequel if it awaits one, and tells whether it is still kept.
    #[inline]
    fn settle(&mut self, number: u64, sequel: Sequel) -> bool {
        let Some(place) = self.place(number) else { return false };
        let entry = &mut self.entries[place];
        if entry.sequel == Sequel::Awaited {
            entry.sequel = sequel;
        }
        true
    }

    fn chain(&self, number: u64) -> impl Iterator<Item = &Entry> {
        std::iter::successors(self.place(number), |&place| self.entries[place].before(place))
            .map(|place| &self.entries[place])
    }
}

impl Entry {
    /// Given its own place, that of its track's last entry if it is still kept.
    pub fn before(&self, place: usize) -> Option<usize> {
        place.checked_sub(self.back as usize).filter(|_| self.back > 0)
    }
}

impl Sketch {
    #[inline]
    pub fn of(Track { present, trail, thread }: &Track) -> Self {
        let [last, second, _] = trail.shapes;
        let contexts = [
            last,
            last ^ second >> 16,
            key!(trail.lifted[0], trail.lifted[1], trail.lifted[2]),
            trail.history[0],
            last ^ trail.bag,
            present.openers_hash,
        ];
        Self {
            clock: thread.clock,
            step: present.steps as u32,
            contexts: contexts.map(|context| context as u16),
            sets: [thread.seen, present.openers_set, thread.recent[0] | thread.recent[1]],
            levels: [time_level(thread.pause), time_level(thread.pace), present.intervals().len().min(31) as u8],
            has_switches: present.has_switches,
        }
    }
}

/// The logarithm to base 2 in whole steps, from a millisecond (1) to some days (30).
#[inline]
pub fn time_level(seconds: f32) -> u8 {
    log_steps(1.0 / 2_048.0, seconds, 2).min(30) as u8
}
