//! Putting entries in order of time, and together where they are parts of one observation.

use super::Entry;
use crate::observation::{Content, MAX_FEATURES, MAX_SENSORS, Name, Vector};
use std::collections::{HashMap, HashSet};

/// Gives the times by which to sort. An entry that has none stays behind the one before it on its track.
#[derive(Default)]
pub struct SortTimes(HashMap<Name, f64>);

impl SortTimes {
    /// The time of the next entry in the order written.
    pub fn next(&mut self, entry: &Entry) -> f64 {
        let last = self.0.entry(entry.observation.track.clone()).or_insert(f64::MIN);
        // Adding zero makes -0 and 0 the same.
        *last = entry.observation.time.map_or(*last, |time| time + 0.0);
        *last
    }
}

/// Sorts by time, stably.
pub fn sorted(entries: Vec<Entry>) -> Vec<Entry> {
    let mut times = SortTimes::default();
    let mut timed = Vec::from_iter(entries.into_iter().map(|entry| (times.next(&entry), entry)));
    timed.sort_by(|(a, one), (b, other)| a.total_cmp(b).then(other.is_closing.cmp(&one.is_closing)));
    timed.into_iter().map(|(_, entry)| entry).collect()
}

/// Joins the parts that follow one another with one time into a vector or frame for each track.
pub fn gathered(entries: Vec<Entry>) -> Vec<Entry> {
    let mut wholes = Vec::<Entry>::with_capacity(entries.len());
    // For each track, where its observation of this moment is, and what that has.
    let mut open = HashMap::<Name, (usize, HashSet<Name>)>::new();
    for entry in entries {
        let observation = &entry.observation;
        let name = part_name(&entry).filter(|_| observation.time.is_some() && observation.end.is_none());
        if !open.is_empty()
            && (name.is_none() || wholes.last().is_some_and(|last| last.observation.time != observation.time))
        {
            open = HashMap::new();
        }
        if let Some(name) = name {
            if let Some((at, names)) = open.get_mut(&observation.track)
                && names.insert(name.clone())
                && absorb(&mut wholes[*at], &entry)
            {
                continue;
            }
            open.insert(observation.track.clone(), (wholes.len(), [name].into()));
        }
        wholes.push(entry);
    }
    wholes
}

/// The sensor or feature of an entry that gives only one.
pub fn part_name(entry: &Entry) -> Option<Name> {
    match entry.observation.content.as_ref().filter(|_| entry.is_part)? {
        Content::Vector(Vector::Values(states)) => Some(states.first()?.0.clone()),
        Content::Frame(frame) if frame.controls.is_empty() && frame.rewards.is_empty() => {
            Some(frame.values.first()?.0.clone())
        }
        _ => None,
    }
}

/// Says whether there was room.
fn absorb(whole: &mut Entry, part: &Entry) -> bool {
    match (&mut whole.observation.content, &part.observation.content) {
        (Some(Content::Vector(Vector::Values(all))), Some(Content::Vector(Vector::Values(one))))
            if all.len() < MAX_SENSORS =>
        {
            all.extend_from_slice(one)
        }
        (Some(Content::Frame(all)), Some(Content::Frame(one))) if all.values.len() < MAX_FEATURES => {
            all.values.extend_from_slice(&one.values)
        }
        _ => return false,
    }
    true
}
