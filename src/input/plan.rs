//! How a body or file is to be read.

use super::entry::Entry;
use super::limits::Limits;
use crate::clock::Zone;
use crate::mapping::{Kind, Mapping};
use crate::observation::Name;
use encoding_rs::Encoding;

/// How a body or file is to be read.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// What records are that do not show it themselves.
    pub kind: Kind,
    /// That of the stream.
    pub mapping: Option<Mapping>,
    /// Whether the mapping is also for records that look like history.
    pub maps_all: bool,
    /// Whether records in Portent's own form are known to be history, so that nothing in them is in doubt.
    pub is_history: bool,
    /// Whether text that is neither JSON, atoms nor XES is a table.
    pub takes_tables: bool,
    /// That of the text, if it was stated. A byte order mark overrides it.
    pub encoding: Option<&'static Encoding>,
    /// Whether to count a bad record and go on.
    pub skips_invalid: bool,
    /// Whether to sort by time even if the mapping does not.
    pub sort: bool,
    /// The zone of times that have no offset.
    pub zone: Zone,
    /// The present, in seconds. Dates that lack a year begin in the year up to it.
    pub now: f64,
    /// The features that the stream's settings make categories, so that `5 kg` stays text.
    pub categories: Vec<Name>,
    /// How large a record may be.
    pub limits: Limits,
}

impl Plan {
    pub(super) fn is_category(&self, feature: &str) -> bool {
        self.categories.iter().any(|category| category.eq_ignore_ascii_case(feature))
    }

    /// Whether this entry calls for all to be put in order of time. History keeps its order under any mapping.
    pub fn sorts(&self, entry: &Entry) -> bool {
        self.sort || entry.is_mapped && self.mapping.as_ref().is_some_and(Mapping::sorts)
    }
}
