//! Where something new begins.
//!
//! In a machine, that is where an episode starts. People keep to no such order, and in a home the better sign is a
//! handover: one set of sensors falls silent and another takes over. So handovers count wherever no episode does.

use super::Learner;
use super::catalog::{Composite, Id};
use super::occurrences::Occurrence;

/// At a handover, no sensor changes both in so many vectors before it and in as many from it on.
const WINDOW: usize = 4;
/// A pause is long if it may last this many times as long as a part.
const LONG_PAUSE: f64 = 3.0;

#[derive(Clone, Copy)]
struct Edge {
    own: f64,
    given: f64,
    sensor: Id,
}

impl Learner {
    /// The boundaries of the tracks that are wanted, in no order.
    pub(super) fn boundaries(&self, is_wanted: impl Fn(u64) -> bool + Copy) -> Vec<f64> {
        // A fluent with a long pause in it leads from one activity to the next, and is not one itself.
        let tight = Vec::from_iter(self.listed.iter().copied().filter(|&id| !self.has_long_pause(id)));
        let sensors = Vec::from_iter(self.catalog.iter().filter(|(_, fluent)| fluent.depth == 0).map(|(id, _)| id));
        let (mut episodes, mut boundaries) = (self.by_track(&tight, is_wanted), Vec::new());
        for (track, spells) in self.by_track(&sensors, is_wanted) {
            let mut episodes = episodes.remove(&track).unwrap_or_default();
            self.keep_outermost(&mut episodes);
            let is_outside = |edge: &Edge| {
                let begun = &episodes[..episodes.partition_point(|(_, whole)| whole.span.start <= edge.own)];
                begun.last().is_none_or(|(_, whole)| whole.span.end < edge.own)
            };
            boundaries.extend(handovers(&spells).into_iter().filter(is_outside).map(|edge| edge.given));
            boundaries.extend(episodes.iter().map(|(_, whole)| whole.given.start));
        }
        boundaries
    }

    fn has_long_pause(&self, id: Id) -> bool {
        let is_long = |composite: &Composite, part: Id| {
            composite.reach > LONG_PAUSE * self.catalog[part].mean_length() || self.has_long_pause(part)
        };
        self.catalog[id]
            .composite
            .as_ref()
            .is_some_and(|composite| composite.parts.iter().any(|&part| is_long(composite, part)))
    }
}

/// Of several handovers in quick succession, only the first.
fn handovers(spells: &[(Id, &Occurrence)]) -> Vec<Edge> {
    let edges_of = |&(sensor, &Occurrence { span, given, .. }): &(Id, &Occurrence)| {
        [Edge { own: span.start, given: given.start, sensor }, Edge { own: span.end, given: given.end, sensor }]
    };
    let mut edges: Vec<_> = spells.iter().flat_map(edges_of).collect();
    edges.sort_by(|a, b| a.own.total_cmp(&b.own));
    let vectors: Vec<_> = edges.chunk_by(|a, b| a.own == b.own).collect();

    let mut last_change = vec![None; spells.iter().map(|&(sensor, _)| sensor as usize + 1).max().unwrap_or(0)];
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
    (WINDOW..(vectors.len() + 1).saturating_sub(WINDOW)).filter(is_first).map(|at| vectors[at][0]).collect()
}
