//! Whole atoms that are proposed as the next one, by analogy with the past or from the open intervals.

use crate::hash::fold;
use crate::percept::present::Present;
use crate::percept::symbol::{Atom, Sign, Symbol};
use crate::table::Table;
use serde::{Deserialize, Serialize};

/// The lengths of history that are matched. A longer one is remembered only where the shorter misled.
const ORDERS: [usize; 4] = [1, 2, 4, HISTORY];
pub const HISTORY: usize = 12;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Guess {
    pub atom: Atom,
    /// On what grounds, below 8.
    pub grounds: u8,
    /// A bit for each of the last two steps: whether this kind of guess was right.
    pub outcomes: u8,
}

impl Guess {
    pub fn replace(&mut self, came: &Atom, (atom, grounds): (Atom, u8)) {
        let was_right = self.atom.predicate == came.predicate && self.atom.last_arg() == came.last_arg();
        *self = Self { atom, grounds, outcomes: (self.outcomes << 1 | u8::from(was_right)) & 3 };
    }

    /// Grounds and outcomes as one case of a flag.
    pub fn case(&self) -> usize {
        usize::from(self.grounds * 4 + self.outcomes)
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
            let Some(successor) = self.0.write_at(self.0.spot(fold(0, &history[..order])), misled) else { return };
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
    pub fn longest_match(&self, history: &[u64; HISTORY]) -> (Atom, u8) {
        let matches = ORDERS.iter().map_while(|&order| self.0.get(fold(0, &history[..order])));
        matches.zip(0..).last().map(|(atom, grounds)| (atom.clone(), grounds)).unwrap_or_default()
    }

    /// Things often leave as they came: after `P-`, the opposite of what followed `P+`, and the reverse.
    pub fn mirror(&self, last: &Atom) -> (Atom, u8) {
        if last.predicate.sign() == Sign::Point {
            return Default::default();
        }
        let atom = self.0.get(fold(0, &[last.opposite().hash()])).map(Atom::opposite).unwrap_or_default();
        let grounds = atom.predicate.sign() as u8 + 3 * u8::from(last.predicate.sign() == Sign::Close);
        (atom, grounds)
    }

    pub fn retain(&mut self, keep: impl Fn(&Atom) -> bool) {
        self.0.retain(|atom| keep(atom));
    }
}

/// A closing tends to take along the intervals on its constants, and then those beside `closed`, the last relation
/// that closed. The grounds are 0 after any other percept.
pub fn tied_closing(present: &Present, last: &Atom, closed: &Atom) -> (Atom, u8) {
    if last.predicate.sign() != Sign::Close || last.args.is_empty() {
        return Default::default();
    }
    let within = |open: &&Atom| !open.args.is_empty() && open.args.iter().all(|arg| last.args.contains(arg));
    let beside = |open: &&Atom| {
        open.predicate == closed.predicate.opposite() && open.args.iter().zip(&closed.args).any(|(a, b)| a == b)
    };
    let tied = present.intervals().rev().find(within).map(|open| (open.opposite(), 2));
    let tied = tied.or_else(|| present.intervals().find(beside).map(|open| (open.opposite(), 4)));
    let (atom, grounds) = tied.unwrap_or((Atom::default(), 6));
    (atom, grounds + u8::from(last.args.len() > 1))
}
