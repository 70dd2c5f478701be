//! A log of past moments that forgets its oldest. Entries keep their numbers, so tracks can link theirs through it.

use crate::table::room_to_add;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// Entries are numbered from 1 in order of arrival, and number 0 is none. An entry's *place* counts from the oldest
/// that is kept.
#[derive(Serialize, Deserialize)]
pub struct MomentLog<T> {
    entries: VecDeque<T>,
    forgotten: u64,
}

impl<T> MomentLog<T> {
    /// Those that are kept, oldest first.
    #[inline]
    pub fn entries(&self) -> &VecDeque<T> {
        &self.entries
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.iter_mut()
    }

    /// How many there have ever been, which is the number of the newest.
    #[inline]
    pub fn count(&self) -> u64 {
        self.forgotten + self.entries.len() as u64
    }

    /// Those that are kept with their numbers, oldest first.
    pub fn numbered(&self) -> impl DoubleEndedIterator<Item = (u64, &T)> {
        self.entries.iter().enumerate().map(|(place, entry)| (self.forgotten + 1 + place as u64, entry))
    }

    #[inline]
    pub fn get(&self, number: u64) -> Option<&T> {
        self.entries.get(self.place(number)?)
    }

    #[inline]
    pub fn get_mut(&mut self, number: u64) -> Option<&mut T> {
        self.place(number).and_then(|place| self.entries.get_mut(place))
    }

    /// The entry of this number and those that `link` leads to from it, for as long as they are kept.
    #[inline]
    pub fn chain(&self, number: u64, link: impl Fn(u64, &T) -> u64) -> impl Iterator<Item = (u64, &T)> {
        let find = |number| self.get(number).map(|entry| (number, entry));
        std::iter::successors(find(number), move |&(number, entry)| find(link(number, entry)))
    }

    /// Adds an entry, and returns its number.
    #[inline]
    pub fn push(&mut self, entry: T) -> u64 {
        self.entries.reserve_exact(room_to_add(self.entries.len(), self.entries.capacity()));
        self.entries.push_back(entry);
        self.count()
    }

    #[inline]
    pub fn forget_oldest(&mut self) -> Option<T> {
        self.entries.pop_front().inspect(|_| self.forgotten += 1)
    }

    /// Forgets all but the newest `len`, and gives back memory that is far beyond their needs.
    pub fn keep_newest(&mut self, len: usize) {
        let excess = self.entries.len().saturating_sub(len);
        self.entries.drain(..excess);
        self.entries.shrink_to(self.entries.len() * 2);
        self.forgotten += excess as u64;
    }

    #[inline]
    fn place(&self, number: u64) -> Option<usize> {
        number.checked_sub(self.forgotten + 1).map(|place| place as usize)
    }
}

impl<T> Default for MomentLog<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), forgotten: 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_keep_their_numbers_and_a_chain_ends_at_one_that_is_forgotten() {
        // Two tracks take turns, and each entry is the number of its track's last.
        let mut log = MomentLog::default();
        let numbers = [0, 0, 1, 2, 3, 4, 5].map(|previous: u64| log.push(previous));
        assert_eq!(numbers, [1, 2, 3, 4, 5, 6, 7]);
        let chain = |log: &MomentLog<u64>| Vec::from_iter(log.chain(7, |_, &previous| previous).map(|link| link.0));
        assert_eq!(chain(&log), [7, 5, 3, 1]);

        log.forget_oldest();
        log.keep_newest(4);
        assert_eq!((chain(&log), log.count()), (vec![7, 5], 7));
        assert_eq!([0, 3, 4, 8].map(|number| log.get(number)), [None, None, Some(&2), None]);
    }
}
