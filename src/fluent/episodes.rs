//! Dividing the tracks into episodes.

use super::boundaries;
use super::catalog::{Catalog, Id, OccurrenceId};
use super::occurrences::Occurrence;
use super::retention::{Instance, Retention, keep_outermost};
use super::settings::VectorSettings;
use super::track::Track;
use super::under_way::TrackProgress;
use crate::observation::Name;

/// One occurrence of a fluent.
#[derive(Clone, Debug, PartialEq)]
pub struct Episode {
    /// Its expression.
    pub fluent: Name,
    /// Empty for the default track.
    pub track: Name,
    /// When it began.
    pub start: f64,
    /// When it ended; none while it is under way.
    pub end: Option<f64>,
    /// The occurrences that it is made of, each with its expression, start and end; none while it is under way.
    pub parts: Vec<(String, f64, f64)>,
}

/// The episodes of a span of time, and where they begin.
pub struct Segmentation<'a> {
    catalog: &'a Catalog,
    /// By start.
    segments: Vec<Segment<'a>>,
    /// The times at which something new begins, in order.
    pub boundaries: Vec<f64>,
}

/// An episode before it is put into names.
#[derive(Clone, Copy)]
struct Segment<'a> {
    fluent: Id,
    track: &'a Name,
    start: f64,
    /// None while it is under way.
    occurrence: Option<&'a Occurrence>,
}

/// The fluent that was asked for has not been accepted.
#[derive(Clone, Copy, Debug)]
pub struct UnknownFluent;

impl<'a> Segmentation<'a> {
    /// The outermost occurrences of the listed fluents, or all those of `only` one, on the tracks that are `wanted`.
    pub(super) fn new(
        catalog: &'a Catalog,
        retention: &'a Retention,
        settings: &VectorSettings,
        only: Option<Id>,
        wanted: impl Fn(&str) -> bool,
        live: impl Iterator<Item = (&'a Name, &'a Track)>,
    ) -> Self {
        let mut by_track =
            retention.by_track(catalog, only.as_ref().map_or(catalog.listed(), std::slice::from_ref), &wanted);
        if only.is_none() {
            by_track.values_mut().for_each(|instances| keep_outermost(catalog, instances));
        }

        let mut segments = Vec::new();
        for (name, track) in live.filter(|(name, _)| wanted(name)) {
            let progress = TrackProgress::new(catalog, settings, track);
            let last = by_track.get(&track.id()).and_then(|ended| ended.last());
            // What is under way may never complete, so it hides no episode that has.
            let open = match only {
                Some(id) => progress.of(id).map(|open| (id, open)),
                None => (progress.begun().into_iter())
                    .find(|(_, open)| last.is_none_or(|last| open.start.elapsed > last.occurrence.span.start)),
            };
            segments.extend(open.map(|(fluent, open)| Segment {
                fluent,
                track: name,
                start: open.start.given,
                occurrence: None,
            }));
        }
        let mut boundaries: Vec<_> = segments.iter().map(|segment| segment.start).collect();
        boundaries.extend(match only {
            Some(_) => by_track.values().flatten().map(|instance| instance.occurrence.given.start).collect(),
            None => boundaries::find(catalog, retention, &wanted),
        });
        boundaries.sort_by(f64::total_cmp);
        boundaries.dedup();
        segments.extend(by_track.into_values().flatten().filter_map(|instance| Segment::ended(instance, retention)));
        segments.sort_by(|a, b| a.start.total_cmp(&b.start).then(a.track.cmp(b.track)));
        Self { catalog, segments, boundaries }
    }

    /// The start and the end of each episode, in order of start.
    pub fn spans(&self) -> impl Iterator<Item = (f64, Option<f64>)> {
        self.segments.iter().map(|segment| (segment.start, segment.end()))
    }

    /// The episode at this place in [`Segmentation::spans`].
    pub fn episode(&self, place: usize) -> Episode {
        self.segments[place].episode(self.catalog)
    }
}

/// Of occurrences that one vector has just completed, those that no other of them contains.
pub fn finished(catalog: &Catalog, retention: &Retention, completed: &[OccurrenceId]) -> Vec<Episode> {
    let find = |&OccurrenceId { fluent, number }: &OccurrenceId| {
        let occurrence = catalog[fluent].occurrences.get(number).filter(|_| catalog[fluent].is_listed())?;
        Some(Instance { fluent, occurrence })
    };
    let mut instances = Vec::from_iter(completed.iter().filter_map(find));
    keep_outermost(catalog, &mut instances);
    instances.into_iter().filter_map(|instance| Some(Segment::ended(instance, retention)?.episode(catalog))).collect()
}

impl<'a> Segment<'a> {
    /// None if its track has been forgotten.
    fn ended(Instance { fluent, occurrence }: Instance<'a>, retention: &'a Retention) -> Option<Self> {
        let track = retention.track_name(occurrence.track)?;
        Some(Self { fluent, track, start: occurrence.given.start, occurrence: Some(occurrence) })
    }

    fn end(&self) -> Option<f64> {
        self.occurrence.map(|occurrence| occurrence.given.end)
    }

    fn episode(&self, catalog: &Catalog) -> Episode {
        let fluent = &catalog[self.fluent];
        let numbered = (fluent.composite.iter().zip(self.occurrence))
            .flat_map(|(composite, occurrence)| composite.parts.into_iter().zip(occurrence.parts));
        let describe = |(part, number): (Id, u64)| {
            let given = catalog[part].occurrences.get(number)?.given;
            Some((catalog[part].expression(), given.start, given.end))
        };
        let parts = numbered.filter_map(describe).collect();
        Episode { fluent: fluent.name.clone(), track: self.track.clone(), start: self.start, end: self.end(), parts }
    }
}
