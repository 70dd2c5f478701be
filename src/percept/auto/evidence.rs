//! All the evidence of each kind of choice, with its labels and priors.
//!
//! Evidence has five forms. *Counts* say which symbols followed a context. *Pointers* lead to constants of the present
//! and have a hit rate per context. *Cues* are hashed facts about a candidate, with a hit rate and a weight. *Flags*
//! are facts that name no symbol, with a weight. *Facts* about the present have a weight for each candidate. Each
//! member of the first three is a *source*, which gives candidates four features to be weighed.

use super::argument_evidence as argument;
use super::predicate_evidence as predicate;
use super::priors::{self, Prior, Priors};
use crate::percept::family::Member;

pub const PREDICATES: Evidence = Evidence {
    counts: &predicate::Count::MEMBERS,
    mirrored_counts: &predicate::MirroredCount::MEMBERS,
    pointer_rates: &[],
    cues: &predicate::Cue::MEMBERS,
    flags: &predicate::Flag::MEMBERS,
    fitted: priors::PREDICATES,
};

pub const ARGUMENTS: Evidence = Evidence {
    counts: &argument::Count::MEMBERS,
    mirrored_counts: &[],
    pointer_rates: &argument::PointerRate::MEMBERS,
    cues: &argument::Cue::MEMBERS,
    flags: &argument::Flag::MEMBERS,
    fitted: priors::ARGUMENTS,
};

/// The most sources that any choice has. It grows with the families.
pub const MAX_SOURCES: usize = {
    let (predicates, arguments) = (PREDICATES.source_count(), ARGUMENTS.source_count());
    if predicates > arguments { predicates } else { arguments }
};

/// The families of one kind of choice, in the order that they are scored in.
pub struct Evidence {
    counts: &'static [Member],
    mirrored_counts: &'static [Member],
    pointer_rates: &'static [Member],
    pub cues: &'static [Member],
    pub flags: &'static [Member],
    fitted: &'static Priors,
}

impl Evidence {
    pub const fn source_count(&self) -> usize {
        self.counts.len() + self.mirrored_counts.len() + self.pointer_rates.len() + self.cues.len()
    }

    pub fn sources(&self) -> impl Iterator<Item = &'static Member> {
        self.counts.iter().chain(self.mirrored_counts).chain(self.pointer_rates).chain(self.cues)
    }

    /// Each source and then each flag, with its prior.
    pub fn priors(&self) -> impl Iterator<Item = (&'static Member, Prior)> {
        let count_tables = self.counts.len() + self.mirrored_counts.len();
        let prior = move |(at, member): (usize, &'static Member)| {
            (member, if at < count_tables { Prior::CountTable } else { Prior::find(self.fitted, member.name) })
        };
        self.sources().chain(self.flags).enumerate().map(prior)
    }
}
