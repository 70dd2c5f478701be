//! How far back occurrences are kept.

use super::catalog::{Catalog, Id};
use super::occurrences::Occurrence;
use crate::observation::Name;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The span of steps whose occurrences are all kept, and the tracks that those are on.
#[derive(Default, Serialize, Deserialize)]
pub struct Retention {
    /// How many vectors have had a transition.
    step: u64,
    /// Episodes are whole from this step on, which had this time.
    first_step: u64,
    first_time: Option<f64>,
    /// At least as many as the occurrences since `first_step`.
    occurrences: usize,
    /// Every track that has such occurrences, by id.
    tracks: BTreeMap<u64, RetainedTrack>,
}

#[derive(Serialize, Deserialize)]
struct RetainedTrack {
    name: Name,
    last_step: u64,
}

/// An occurrence, and whose it is.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub fluent: Id,
    pub occurrence: &'a Occurrence,
}

impl Retention {
    pub fn step(&self) -> u64 {
        self.step
    }

    pub fn next_step(&mut self) -> u64 {
        self.step += 1;
        self.step
    }

    pub fn first_time(&self) -> Option<f64> {
        self.first_time
    }

    pub fn track_name(&self, track: u64) -> Option<&Name> {
        self.tracks.get(&track).map(|track| &track.name)
    }

    /// Notes that a track has an occurrence at this step.
    pub fn note_track(&mut self, track: u64, name: &Name) {
        self.tracks.entry(track).or_insert_with(|| RetainedTrack { name: name.clone(), last_step: 0 }).last_step =
            self.step;
    }

    pub fn count_added(&mut self, occurrences: usize) {
        self.occurrences += occurrences;
    }

    /// If there are more occurrences than the limit, forgets the oldest, down to three quarters of it.
    #[inline]
    pub fn keep_within(&mut self, limit: usize, catalog: &mut Catalog) {
        if self.occurrences > limit {
            self.keep_newest(limit * 3 / 4, catalog);
        }
    }

    /// The span's occurrences of these fluents, by the id of each track that is `wanted`.
    pub fn by_track<'a>(
        &self,
        catalog: &'a Catalog,
        fluents: &[Id],
        wanted: impl Fn(&str) -> bool,
    ) -> BTreeMap<u64, Vec<Instance<'a>>> {
        let mut by_track = BTreeMap::<u64, Vec<_>>::new();
        for &fluent in fluents {
            let parts = catalog[fluent].composite.iter().flat_map(|composite| composite.parts);
            // One that straddles the start of the span may have lost a part.
            let is_whole = |occurrence: &&Occurrence| {
                let is_kept = |(part, number): (Id, u64)| catalog[part].occurrences.get(number).is_some();
                occurrence.step >= self.first_step && parts.clone().zip(occurrence.parts).all(is_kept)
            };
            for occurrence in catalog[fluent].occurrences.iter().filter(is_whole) {
                by_track.entry(occurrence.track).or_default().push(Instance { fluent, occurrence });
            }
        }
        by_track.retain(|&track, _| self.track_name(track).is_some_and(|name| wanted(name)));
        by_track
    }

    fn keep_newest(&mut self, kept: usize, catalog: &mut Catalog) {
        let all = catalog.iter().flat_map(|(_, fluent)| fluent.occurrences.iter());
        let mut ends: Vec<_> = all
            .map(|occurrence| (occurrence.step, occurrence.given.end))
            .filter(|&(step, _)| step >= self.first_step)
            .collect();
        self.occurrences = ends.len().min(kept);
        let Some(oldest_kept) = ends.len().checked_sub(kept).filter(|&forgotten| forgotten > 0) else { return };
        let (_, &mut (step, time), _) = ends.select_nth_unstable_by_key(oldest_kept, |&(step, _)| step);
        (self.first_step, self.first_time) = (step, Some(time));
        catalog.iter_mut().for_each(|fluent| fluent.occurrences.drop_before(step));
        self.tracks.retain(|_, track| track.last_step >= step);
    }
}

/// Drops those that another contains, and leaves the rest in order of time.
pub fn keep_outermost(catalog: &Catalog, instances: &mut Vec<Instance>) {
    instances.sort_by(|a, b| {
        let (x, y) = (a.occurrence.span, b.occurrence.span);
        let deeper_first = catalog[b.fluent].depth.cmp(&catalog[a.fluent].depth);
        x.start.total_cmp(&y.start).then(y.end.total_cmp(&x.end)).then(deeper_first)
    });
    instances.dedup_by(|later, kept| later.occurrence.span.end <= kept.occurrence.span.end);
}
