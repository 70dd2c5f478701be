//! When a track last had the atoms that bear on a question.

use super::pattern::Target;
use crate::percept::journal::{Entry, Summary};
use crate::percept::symbol::Sign;

/// Nothing counts that is further back on its track than this.
pub const MAX_STEPS_BACK: usize = 1_024;

#[derive(Clone, Copy, Default)]
pub struct LastSeen<'a> {
    pub last_match: Option<&'a Entry>,
    pub match_before: Option<&'a Entry>,
    /// The last atom to close what a match opens, or the reverse.
    pub undoing: Option<&'a Entry>,
    /// The last atom to name the pattern's constants.
    pub mention: Option<&'a Entry>,
}

impl<'a> LastSeen<'a> {
    /// Looks back over a track's entries, newest first, for no longer than there is something to find.
    pub fn among(past: impl Iterator<Item = &'a Entry>, target: &Target) -> Self {
        let mut seen = Self::default();
        for entry in past {
            let found = Self::default().after(entry, target);
            seen = Self {
                last_match: seen.last_match.or(found.last_match),
                match_before: seen.match_before.or(seen.last_match.and(found.last_match)),
                undoing: seen.undoing.or(found.undoing),
                mention: seen.mention.or(found.mention),
            };
            if seen
                .match_before
                .is_some_and(|entry| seen.undoing.is_some() || entry.atom.predicate.sign() == Sign::Point)
            {
                break;
            }
        }
        seen
    }

    #[inline]
    pub fn after(mut self, entry: &'a Entry, target: &Target) -> Self {
        if target.matches(&entry.atom) {
            self.match_before = self.last_match.replace(entry);
        } else if target.is_undone_by(&entry.atom) {
            self.undoing = Some(entry);
        }
        if target.is_mentioned_in(&entry.atom) {
            self.mention = Some(entry);
        }
        self
    }

    /// Without those that are too far back by now.
    #[inline]
    pub fn as_of(self, now: &Summary) -> Self {
        let keep = |entry: Option<&'a Entry>| {
            entry.filter(|entry| now.step.wrapping_sub(entry.summary.step) < MAX_STEPS_BACK as u32)
        };
        Self {
            last_match: keep(self.last_match),
            match_before: keep(self.match_before),
            undoing: keep(self.undoing),
            mention: keep(self.mention),
        }
    }
}
