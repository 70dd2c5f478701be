//! Where something new begins.
//!
//! In a machine, that is where an episode starts. People keep to no such order, and in a home the better sign is a
//! handover: one set of sensors falls silent and another takes over. So handovers count wherever no episode does.

use super::catalog::{Catalog, Composite, Id};
use super::occurrences::TrackTime;
use super::retention::{Instance, Retention, keep_outermost};

/// At a handover, no sensor changes both in so many vectors before it and in as many from it on.
const WINDOW: usize = 4;
/// A pause is long if it may last this many times as long as a part.
const LONG_PAUSE: f64 = 3.0;

#[derive(Clone, Copy)]
struct Edge {
    time: TrackTime,
    sensor: Id,
}

/// The boundaries of the tracks that are `wanted`, in no order.
pub fn find(catalog: &Catalog, retention: &Retention, wanted: impl Fn(&str) -> bool) -> Vec<f64> {
    // A fluent with a long pause in it leads from one activity to the next, and is not one itself.
    let tight = Vec::from_iter(catalog.listed().iter().copied().filter(|&id| !has_long_pause(catalog, id)));
    let sensors = Vec::from_iter(catalog.sensors().map(|(id, _)| id));
    let (mut episodes, mut boundaries) = (retention.by_track(catalog, &tight, &wanted), Vec::new());
    for (track, spells) in retention.by_track(catalog, &sensors, &wanted) {
        let mut episodes = episodes.remove(&track).unwrap_or_default();
        keep_outermost(catalog, &mut episodes);
        let is_outside = |time: &TrackTime| {
            let begun = &episodes[..episodes.partition_point(|episode| episode.occurrence.span.start <= time.elapsed)];
            begun.last().is_none_or(|episode| episode.occurrence.span.end < time.elapsed)
        };
        boundaries.extend(handovers(&spells).into_iter().filter(is_outside).map(|time| time.given));
        boundaries.extend(episodes.iter().map(|episode| episode.occurrence.given.start));
    }
    boundaries
}

fn has_long_pause(catalog: &Catalog, id: Id) -> bool {
    let is_long = |composite: &Composite, part: Id| {
        composite.long_pause > LONG_PAUSE * catalog[part].mean_length() || has_long_pause(catalog, part)
    };
    catalog[id].composite.as_ref().is_some_and(|composite| composite.parts.iter().any(|&part| is_long(composite, part)))
}

/// Of several handovers in quick succession, only the first.
fn handovers(spells: &[Instance]) -> Vec<TrackTime> {
    let edges_of = |&Instance { fluent, occurrence }: &Instance| {
        [occurrence.start(), occurrence.end()].map(|time| Edge { time, sensor: fluent })
    };
    let mut edges: Vec<_> = spells.iter().flat_map(edges_of).collect();
    edges.sort_by(|a, b| a.time.elapsed.total_cmp(&b.time.elapsed));
    let vectors: Vec<_> = edges.chunk_by(|a, b| a.time.elapsed == b.time.elapsed).collect();

    let mut last_change = vec![None; spells.iter().map(|spell| spell.fluent as usize + 1).max().unwrap_or(0)];
    let mut is_bridged = vec![false; vectors.len()];
    for (at, vector) in vectors.iter().enumerate() {
        for edge in *vector {
            if let Some(before) = last_change[edge.sensor as usize].replace(at) {
                ((before + 1).max((at + 1).saturating_sub(WINDOW))..=at.min(before + WINDOW))
                    .for_each(|place| is_bridged[place] = true);
            }
        }
    }
    let is_first = |&at: &usize| !is_bridged[at] && is_bridged[at - WINDOW..at].iter().all(|&is_bridged| is_bridged);
    (WINDOW..(vectors.len() + 1).saturating_sub(WINDOW)).filter(is_first).map(|at| vectors[at][0].time).collect()
}
