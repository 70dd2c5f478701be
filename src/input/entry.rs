//! What comes of reading records.

use super::error::InputError;
use crate::observation::{Content, Name, Observation, Reading, Vector};
use std::collections::BTreeSet;

/// So many reasons and names are kept of the records that were skipped.
const EXAMPLES: usize = 10;

/// An observation on its way from a record.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// Where the record begins, from 1.
    pub line: usize,
    /// What it says.
    pub observation: Observation,
    /// Whether it gives one sensor or feature, and belongs with the others of its time and track.
    pub is_part: bool,
    /// Which end it is, of a row that is an interval.
    pub edge: Option<Edge>,
    /// Whether it came from a table or through the mapping, unlike history.
    pub is_mapped: bool,
    /// Whether its time was written with no offset.
    pub is_local: bool,
}

/// One end of an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// Its start.
    Opens,
    /// Its end, which goes before all else of its time.
    Closes,
    /// The end of one that has no length, which stays behind its start.
    ClosesAtOnce,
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
    /// The first few sensors of which a rule left rows out.
    pub sensors: BTreeSet<Name>,
}

impl Entry {
    /// Roughly how many bytes it takes, in memory or as JSON.
    pub fn size(&self) -> usize {
        content_size(&self.observation)
    }

    /// Its sensor or feature, if it gives only one.
    pub fn part_name(&self) -> Option<&Name> {
        match self.observation.content.as_ref().filter(|_| self.is_part)? {
            Content::Vector(Vector::Values(states)) => Some(&states.first()?.0),
            Content::Frame(frame) if frame.controls.is_empty() && frame.rewards.is_empty() => {
                Some(&frame.values.first()?.0)
            }
            _ => None,
        }
    }

    /// A name for its track, and for its sensor or feature if it gives only one.
    pub fn series(&self) -> Name {
        let track = &self.observation.track;
        self.part_name().map_or_else(|| track.clone(), |part| track.clone() + "\0" + part)
    }
}

impl Omissions {
    /// Counts a bad record.
    pub fn add(&mut self, reason: InputError) {
        self.merge(Self { skipped: 1, invalid: 1, reasons: vec![reason], ..Self::default() });
    }

    /// Counts in those of a later part.
    pub fn merge(&mut self, later: Self) {
        self.skipped += later.skipped;
        self.invalid += later.invalid;
        self.reasons.extend(later.reasons.into_iter().take(EXAMPLES - self.reasons.len()));
        self.sensors.extend(later.sensors.into_iter().take(EXAMPLES - self.sensors.len()));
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
