//! How a body or file is to be read, and what comes of it.

use super::{InputError, Limits};
use crate::mapping::{Kind, Mapping};
use crate::observation::{Content, Name, Observation, Reading, Vector};
use encoding_rs::Encoding;
use std::collections::{HashMap, HashSet};

/// So many reasons are kept of the records that were skipped as invalid.
const REASONS: usize = 10;

/// How a body or file is to be read.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// What records are that do not show it themselves.
    pub kind: Kind,
    /// That of the stream.
    pub mapping: Option<Mapping>,
    /// Whether the mapping is also for records that look like history.
    pub maps_all: bool,
    /// Whether text that is neither JSON nor atoms is a table.
    pub takes_tables: bool,
    /// That of a table, if it was stated. A byte order mark overrides it.
    pub encoding: Option<&'static Encoding>,
    /// Whether to count a bad record and go on.
    pub skips_invalid: bool,
    /// Whether to sort by time even if the mapping does not.
    pub sort: bool,
    /// By their lower case, the sensors and features that a stream's settings name.
    pub spellings: HashMap<Name, Name>,
    /// The features that those settings make categories, so that `5 kg` stays text.
    pub categories: HashSet<Name>,
    /// How large a record may be.
    pub limits: Limits,
}

/// An observation on its way from a record.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Where the record begins, from 1.
    pub line: usize,
    /// What it says.
    pub observation: Observation,
    /// Whether it gives one sensor or feature, and belongs with the others of its time and track.
    pub is_part: bool,
    /// Whether it ends an interval, and so goes before all else of its time.
    pub is_closing: bool,
    /// Whether it came from a table or through the mapping, unlike history.
    pub is_mapped: bool,
}

/// The records that gave no observation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Omissions {
    /// How many there were, be they invalid or left out by a rule.
    pub skipped: usize,
    /// How many were invalid.
    pub invalid: usize,
    /// What was wrong with the first few.
    pub reasons: Vec<InputError>,
}

impl Plan {
    /// Whether this entry calls for all to be put in order of time. History keeps its order under any mapping.
    pub fn sorts(&self, entry: &Entry) -> bool {
        self.sort || entry.is_mapped && self.mapping.as_ref().is_some_and(Mapping::sorts)
    }

    /// A sensor or feature as the settings spell it.
    pub(super) fn spelled(&self, name: Name) -> Name {
        if self.spellings.is_empty() { name } else { self.spellings.get(&name.to_lowercase()).cloned().unwrap_or(name) }
    }
}

impl Entry {
    /// Roughly how many bytes it takes, in memory or as JSON.
    pub fn size(&self) -> usize {
        content_size(&self.observation)
    }

    pub(super) fn whole(line: usize, observation: Observation) -> Self {
        Self { line, observation, is_part: false, is_closing: false, is_mapped: false }
    }
}

impl Omissions {
    /// Counts a bad record.
    pub fn add(&mut self, reason: InputError) {
        self.merge(Self { skipped: 1, invalid: 1, reasons: vec![reason] });
    }

    /// Counts in those of a later part.
    pub fn merge(&mut self, later: Self) {
        self.skipped += later.skipped;
        self.invalid += later.invalid;
        self.reasons.extend(later.reasons.into_iter().take(REASONS - self.reasons.len()));
    }
}

/// Roughly how many bytes of memory some observations take.
pub fn footprint(observations: &[Observation]) -> usize {
    size_of_val(observations) + observations.iter().map(content_size).sum::<usize>()
}

fn content_size(observation: &Observation) -> usize {
    let size = |name: &Name| size_of::<Name>() + name.len();
    let reading = |(name, reading): &(Name, Option<Reading>)| match reading {
        Some(Reading::Text(text)) => size(name) + size(text),
        _ => size(name) + size_of::<Reading>(),
    };
    let content = match &observation.content {
        None => 0,
        Some(Content::Percept(percept)) => percept.args.iter().chain([&percept.predicate]).map(size).sum(),
        Some(Content::Vector(Vector::Bits(bits))) => bits.len(),
        Some(Content::Vector(Vector::On(names))) => names.iter().map(size).sum(),
        Some(Content::Vector(Vector::Values(states))) => states.iter().map(|(name, _)| size(name)).sum(),
        Some(Content::Frame(frame)) => frame.values.iter().chain(&frame.controls).map(reading).sum(),
    };
    size(&observation.track) + content
}
