//! Putting entries in order of time, and together where they are parts of one observation.

use super::entry::{Edge, Entry};
use super::plan::Plan;
use crate::observation::{Content, MAX_FEATURES, MAX_SENSORS, Name, Vector};
use std::collections::{HashMap, HashSet};

/// Gives the keys by which to sort the entries of some texts.
#[derive(Default)]
pub struct SortKeys {
    /// By track, the time of its last record, and whether that was of this text.
    times: HashMap<Name, (f64, bool)>,
    /// How many records this text has had.
    count: i64,
    /// Whether time has run so on any track.
    has_run_forward: bool,
    has_run_backward: bool,
}

/// Joins the intervals of one sensor or atom that overlap.
#[derive(Default)]
pub struct Overlaps(HashMap<(Name, Name, Vec<Name>), usize>);

impl SortKeys {
    /// The time of the next entry in the order written, and the number of its record. One that has no time stays
    /// behind the one before it on its track.
    pub fn next(&mut self, entry: &Entry) -> (f64, i64) {
        // Adding zero makes -0 and 0 the same.
        let (time, track) = (entry.observation.time.map(|time| time + 0.0), &entry.observation.track);
        if let (Some(time), Some(Edge::Closes | Edge::ClosesAtOnce)) = (time, entry.edge) {
            return (time, self.count);
        }
        let (last, is_of_this_text) = self.times.entry(track.clone()).or_insert((f64::MIN, false));
        let (now, follows) = (time.unwrap_or(*last), std::mem::replace(is_of_this_text, true));
        self.has_run_forward |= follows && now > *last || time.is_none();
        self.has_run_backward |= follows && now < *last;
        (*last, self.count) = (now, self.count + 1);
        (now, self.count)
    }

    /// Ends a text, and says whether it had its newest record first, so that records of one time are in reverse too.
    pub fn end_text(&mut self) -> bool {
        let is_backward = self.has_run_backward && !self.has_run_forward;
        (self.count, self.has_run_forward, self.has_run_backward) = (0, false, false);
        self.times.values_mut().for_each(|(_, is_of_this_text)| *is_of_this_text = false);
        is_backward
    }
}

impl Overlaps {
    /// Whether to keep the next entry in order of time: not if it opens what is open, or closes what stays open.
    pub fn keeps(&mut self, entry: &Entry) -> bool {
        let Some(edge) = entry.edge else { return true };
        let atom = entry.observation.percept().and_then(|it| Some((it.interval()?.0.into(), it.args.clone())));
        let (predicate, args) = atom.unwrap_or_default();
        let key = (entry.series(), predicate, args);
        let before = self.0.remove(&key).unwrap_or_default();
        let after = if edge == Edge::Opens { before + 1 } else { before.saturating_sub(1) };
        self.0.extend((after > 0).then_some((key, after)));
        before == 0 || after == 0 || entry.observation.end.is_some()
    }
}

/// Sorts the entries of one text by time, if the plan says so. Records of one time keep their order.
pub fn ordered(entries: Vec<Entry>, plan: &Plan) -> Vec<Entry> {
    if !entries.iter().any(|entry| plan.sorts(entry)) {
        return entries;
    }
    let (mut keys, mut overlaps) = (SortKeys::default(), Overlaps::default());
    let mut keyed = Vec::from_iter(entries.into_iter().map(|entry| (keys.next(&entry), entry)));
    let direction = if keys.end_text() { -1 } else { 1 };
    let tie = |((_, number), entry): &((f64, i64), Entry)| (entry.edge != Some(Edge::Closes), number * direction);
    keyed.sort_by(|one, other| one.0.0.total_cmp(&other.0.0).then_with(|| tie(one).cmp(&tie(other))));
    keyed.into_iter().map(|(_, entry)| entry).filter(|entry| overlaps.keeps(entry)).collect()
}

/// Joins the parts that follow one another with one time into a vector or frame for each track.
pub fn gathered(entries: Vec<Entry>) -> Vec<Entry> {
    if !entries.iter().any(|entry| entry.is_part) {
        return entries;
    }
    let mut wholes = Vec::<Entry>::with_capacity(entries.len());
    // For each track, where its observation of this moment is, and what that has.
    let mut open = HashMap::<Name, (usize, HashSet<Name>)>::new();
    for entry in entries {
        let observation = &entry.observation;
        let name = entry.part_name().cloned().filter(|_| observation.time.is_some() && observation.end.is_none());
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
