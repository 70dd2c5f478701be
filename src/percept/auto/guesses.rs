//! Whole atoms that are proposed as the next one, by analogy with the past or from the open intervals.

use crate::hash::fold;
use crate::percept::present::Present;
use crate::percept::symbol::{Atom, Sign, Symbol};
use crate::table::Table;
use serde::{Deserialize, Serialize};

/// The lengths of history that are matched. A longer one is remembered only where the shorter misled.
const ORDERS: [usize; 4] = [1, 2, 4, HISTORY];
pub const HISTORY: usize = 12;

/// One guess of each kind, for the next step of a track.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Guesses {
    pub longest_match: Guess,
    pub mirror: Guess,
    pub tied_closing: Guess,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Guess {
    pub atom: Atom,
    /// How it was found, below 8.
    basis: u8,
    /// A bit for each of the last two steps: whether this kind of guess was right.
    outcomes: u8,
}

/// How the last percept is tied to an open interval that may close next.
#[derive(Clone, Copy)]
enum Tie {
    /// The interval names only constants of that percept.
    Within = 1,
    /// It shares an argument with the last relation that closed.
    Beside = 2,
    /// The percept is a closing with arguments, but no interval is tied to it.
    Untied = 3,
}

impl Guesses {
    /// Guesses anew once `last` has come. `closed` is the last closing with several arguments.
    pub fn update(
        &mut self,
        last: &Atom,
        closed: &Atom,
        history: &[u64; HISTORY],
        present: &Present,
        successors: &Successors,
    ) {
        self.longest_match.replace(last, successors.longest_match(history));
        self.mirror.replace(last, successors.mirror(last));
        self.tied_closing.replace(last, tied_closing(present, last, closed));
    }

    pub fn all(&self) -> [&Guess; 3] {
        [&self.longest_match, &self.mirror, &self.tied_closing]
    }

    pub fn atoms_mut(&mut self) -> [&mut Atom; 3] {
        [&mut self.longest_match.atom, &mut self.mirror.atom, &mut self.tied_closing.atom]
    }

    /// The number of the last percept's [`Tie`]; 0 unless it is a closing with arguments.
    pub fn tie(&self) -> usize {
        usize::from(self.tied_closing.basis / 2)
    }
}

impl Guess {
    /// Its basis and outcomes as one case of a flag.
    pub fn case(&self) -> usize {
        usize::from(self.basis * 4 + self.outcomes)
    }

    fn replace(&mut self, came: &Atom, (atom, basis): (Atom, u8)) {
        let was_right = self.atom.predicate == came.predicate && self.atom.last_arg() == came.last_arg();
        *self = Self { atom, basis, outcomes: (self.outcomes << 1 | u8::from(was_right)) & 3 };
    }
}

/// The atom that last followed each history of atoms. A history is their hashes, newest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Successors(Table<Atom>);

impl Successors {
    pub fn set_limit(&mut self, limit: usize) {
        self.0.set_limit(limit);
    }

    pub fn record(&mut self, history: &[u64; HISTORY], next: &Atom) {
        let mut misled = true;
        for order in ORDERS {
            let Some(successor) = self.0.write_at(self.0.lookup(fold(0, &history[..order])), misled) else { return };
            if successor.predicate == Symbol::NONE {
                return *successor = next.clone();
            }
            misled = successor != next;
            if misled {
                *successor = next.clone();
            }
        }
    }

    /// What followed the longest remembered match.
    fn longest_match(&self, history: &[u64; HISTORY]) -> (Atom, u8) {
        let matches = ORDERS.iter().map_while(|&order| self.0.get(fold(0, &history[..order])));
        matches.zip(0..).last().map(|(atom, basis)| (atom.clone(), basis)).unwrap_or_default()
    }

    /// Intervals often close in the order that they opened: after `P-`, the opposite of what followed `P+`, and the
    /// reverse.
    fn mirror(&self, last: &Atom) -> (Atom, u8) {
        if last.predicate.sign() == Sign::Point {
            return Default::default();
        }
        let atom = self.0.get(fold(0, &[last.opposite().hash()])).map(Atom::opposite).unwrap_or_default();
        let basis = atom.predicate.sign() as u8 + 3 * u8::from(last.predicate.sign() == Sign::Close);
        (atom, basis)
    }

    pub fn retain(&mut self, keep: impl Fn(&Atom) -> bool) {
        self.0.retain(|atom| keep(atom));
    }
}

/// A closing is often followed by those of the intervals on its constants, and then of those beside `closed`, the last
/// relation that closed. The basis is 0 after any other percept.
fn tied_closing(present: &Present, last: &Atom, closed: &Atom) -> (Atom, u8) {
    if last.predicate.sign() != Sign::Close || last.args.is_empty() {
        return Default::default();
    }
    let within = |open: &&Atom| !open.args.is_empty() && open.args.iter().all(|arg| last.args.contains(arg));
    let beside = |open: &&Atom| {
        open.predicate == closed.predicate.opposite() && open.args.iter().zip(&closed.args).any(|(a, b)| a == b)
    };
    let tied = present.intervals().rev().find(within).map(|open| (open.opposite(), Tie::Within));
    let tied = tied.or_else(|| present.intervals().find(beside).map(|open| (open.opposite(), Tie::Beside)));
    let (atom, tie) = tied.unwrap_or((Atom::default(), Tie::Untied));
    (atom, 2 * tie as u8 + u8::from(last.args.len() > 1))
}
