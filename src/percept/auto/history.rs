//! What the predictor remembers of one track's past.

use super::guesses::{Guesses, HISTORY, Successors};
use super::recency::{duration_class, move_to_front, push_front};
use crate::hash::{key, mix};
use crate::percept::present::{Moment, Present};
use crate::percept::symbol::{Atom, Sign, Symbol};
use crate::percept::vocabulary::Vocabulary;
use crate::table::Table;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::time::Duration;

/// How many predicates a track remembers having used.
const MAX_USAGES: usize = 1_700;

/// The use of `P`, or of `P+` and `P-`, on one track.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Usage {
    pub count: u8,
    /// The last use.
    pub step: u32,
    pub moment: Moment,
    pub args: SmallVec<[Symbol; 4]>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct PastPredicate {
    pub predicate: Symbol,
    pub step: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    /// Tells the track from the others of its time.
    pub id: u32,
    /// The last pause, on a coarse scale.
    pub pause: u32,
    /// A hash of the predicates that have come since time last passed, in whatever order.
    pub burst: u64,
    pub last: Atom,
    pub before_last: Atom,
    /// Newest first, like the lists below.
    pub predicates: [PastPredicate; 16],
    /// Hashes of the last steps' predicates, which have no order within a step.
    pub shapes: [u64; 3],
    /// Hashes of the last steps' atoms.
    pub atom_hashes: [u64; HISTORY],
    /// Hashes of the last atoms, with each constant replaced by its place in `constants` at the time.
    pub lifted: [u32; 4],
    /// The distinct constants last used.
    pub constants: [Symbol; 8],
    /// A hash of how often each predicate has come, counting to 3.
    pub bag: u64,
    pub guesses: Guesses,
    /// The last closing with several arguments.
    closed: Atom,
    usages: Table<Usage>,
}

impl History {
    #[inline]
    pub fn last_predicate(&self) -> Symbol {
        self.predicates[0].predicate
    }

    #[inline]
    pub fn usage(&self, predicate: Symbol) -> Option<&Usage> {
        self.usages.get(key!(predicate.family()))
    }

    /// Takes in the atoms of one step, which `present` has already taken in.
    pub fn advance(&mut self, atoms: &[Atom], pause: Duration, present: &Present, successors: &Successors) {
        let Some(last) = atoms.last() else { return };
        self.follow(atoms, pause, present);
        self.guesses.update(last, &self.closed, &self.atom_hashes, present, successors);
    }

    /// The same, but makes no guesses.
    #[inline]
    pub fn follow(&mut self, atoms: &[Atom], pause: Duration, present: &Present) {
        self.pause = duration_class(pause.as_secs_f32(), 1);
        let rank = |arg: &Symbol| self.constants[..4].iter().take_while(|&recent| recent != arg).count() as u64;
        let lifted = unordered(atoms, |atom| atom.args.iter().map(rank).fold(key!(atom.predicate), mix));
        push_front(&mut self.lifted, lifted as u32);
        push_front(&mut self.atom_hashes, unordered(atoms, Atom::hash));
        push_front(&mut self.shapes, unordered(atoms, |atom| key!(atom.predicate)));
        self.burst = if pause.is_zero() { self.burst } else { 0 }.wrapping_add(self.shapes[0]);
        atoms.iter().for_each(|atom| self.note(atom, present));
    }

    fn note(&mut self, atom: &Atom, present: &Present) {
        push_front(&mut self.predicates, PastPredicate { predicate: atom.predicate, step: present.steps as u32 });
        self.before_last = std::mem::replace(&mut self.last, atom.clone());
        atom.args.iter().for_each(|&arg| move_to_front(&mut self.constants, arg));
        if atom.predicate.sign() == Sign::Close && atom.args.len() > 1 {
            self.closed = atom.clone();
        }
        let usage = self.usages.write(key!(atom.predicate.family()));
        if usage.count < 3 {
            self.bag ^= key!(atom.predicate.family(), usage.count);
            usage.count += 1;
        }
        (usage.step, usage.moment, usage.args) = (present.steps as u32, present.now, SmallVec::from_slice(&atom.args));
    }

    /// Clears forgotten names out of everything that can be proposed.
    pub fn drop_forgotten(&mut self, vocabulary: &Vocabulary) {
        let atoms = [&mut self.last, &mut self.before_last].into_iter().chain(self.guesses.atoms_mut());
        for atom in atoms.filter(|atom| !vocabulary.knows(atom)) {
            *atom = Atom::default();
        }
        let clear = |arg: &mut Symbol| {
            if !vocabulary.constants.is_known(*arg) {
                *arg = Symbol::NONE;
            }
        };
        self.constants.iter_mut().for_each(clear);
        self.usages.values_mut().flat_map(|usage| &mut usage.args).for_each(clear);
    }
}

impl Default for History {
    fn default() -> Self {
        Self {
            id: 0,
            pause: 0,
            burst: 0,
            last: Atom::default(),
            before_last: Atom::default(),
            predicates: Default::default(),
            shapes: Default::default(),
            atom_hashes: Default::default(),
            lifted: Default::default(),
            constants: Default::default(),
            bag: 0,
            guesses: Default::default(),
            closed: Atom::default(),
            usages: Table::new(MAX_USAGES),
        }
    }
}

fn unordered(atoms: &[Atom], hash: impl Fn(&Atom) -> u64) -> u64 {
    atoms.iter().map(hash).fold(0, u64::wrapping_add)
}
