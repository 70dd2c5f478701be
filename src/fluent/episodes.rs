//! Tiling the tracks with occurrences.

use super::Learner;
use super::catalog::Id;
use super::occurrences::Occurrence;
use super::track::Track;
use crate::observation::Name;
use std::collections::BTreeMap;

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
pub struct Tiling<'a> {
    learner: &'a Learner,
    /// By start.
    tiles: Vec<Tile<'a>>,
    /// The times at which something new begins, in order.
    pub boundaries: Vec<f64>,
}

/// An episode before it is put into names.
#[derive(Clone, Copy)]
struct Tile<'a> {
    id: Id,
    track: &'a Name,
    start: f64,
    /// None while it is under way.
    whole: Option<&'a Occurrence>,
}

/// The fluent that was asked for has not been accepted.
#[derive(Clone, Copy, Debug)]
pub struct UnknownFluent;

impl Learner {
    /// The outermost occurrences of the listed fluents, or all those of one `fluent`, on the tracks that are `wanted`.
    pub fn tiling<'a>(
        &'a self,
        fluent: Option<&str>,
        wanted: impl Fn(&str) -> bool,
        live: impl Iterator<Item = (&'a Name, &'a Track)>,
    ) -> Result<Tiling<'a>, UnknownFluent> {
        let find = |name| {
            self.catalog
                .composites()
                .find(|&(id, _)| self.catalog[id].name == name)
                .map(|(id, _)| id)
                .ok_or(UnknownFluent)
        };
        let only = fluent.map(find).transpose()?;
        let is_wanted = |track: u64| self.track_names.get(&track).is_some_and(|(name, _)| wanted(name));
        let mut by_track = self.by_track(only.as_ref().map_or(&self.listed[..], std::slice::from_ref), is_wanted);
        if only.is_none() {
            by_track.values_mut().for_each(|occurrences| self.keep_outermost(occurrences));
        }

        let mut tiles = Vec::new();
        for (name, track) in live.filter(|(name, _)| wanted(name)) {
            let ended = by_track.entry(track.id).or_default();
            // What is under way may never complete, so it hides no episode that has.
            let open = match only {
                Some(id) => self.progress(track, id).map(|progress| (id, progress)),
                None => self
                    .begun(track)
                    .into_iter()
                    .find(|(_, open)| ended.last().is_none_or(|last| open.start.own > last.1.span.start)),
            };
            tiles.extend(open.map(|(id, open)| Tile { id, track: name, start: open.start.given, whole: None }));
        }
        let mut boundaries: Vec<_> = tiles.iter().map(|tile| tile.start).collect();
        boundaries.extend(match only {
            Some(_) => by_track.values().flatten().map(|(_, whole)| whole.given.start).collect(),
            None => self.boundaries(is_wanted),
        });
        boundaries.sort_by(f64::total_cmp);
        boundaries.dedup();
        tiles.extend(by_track.into_values().flatten().map(|(id, whole)| self.tile(id, whole)));
        tiles.sort_by(|a, b| a.start.total_cmp(&b.start).then(a.track.cmp(b.track)));
        Ok(Tiling { learner: self, tiles, boundaries })
    }

    /// Of occurrences that one vector has just completed, those that no other of them contains.
    pub(super) fn finished_episodes(&self, completed: &[(Id, u64)]) -> Vec<Episode> {
        let find = |&(id, number): &(Id, u64)| Some((id, self.catalog[id].occurrences.get(number)?));
        let mut occurrences: Vec<_> =
            completed.iter().filter(|(id, _)| self.catalog[*id].is_listed).filter_map(find).collect();
        self.keep_outermost(&mut occurrences);
        occurrences.into_iter().map(|(id, whole)| self.episode(self.tile(id, whole))).collect()
    }

    /// The remembered span's occurrences of these fluents.
    pub(super) fn by_track(
        &self,
        ids: &[Id],
        is_wanted: impl Fn(u64) -> bool,
    ) -> BTreeMap<u64, Vec<(Id, &Occurrence)>> {
        let mut by_track = BTreeMap::<u64, Vec<_>>::new();
        for &id in ids {
            let parts = self.catalog[id].composite.iter().flat_map(|composite| composite.parts);
            // One that straddles the start of the span may have lost a part.
            let is_whole = |occurrence: &&Occurrence| {
                let is_kept = |(part, number): (Id, u64)| self.catalog[part].occurrences.get(number).is_some();
                occurrence.step >= self.first_step && parts.clone().zip(occurrence.parts).all(is_kept)
            };
            for occurrence in self.catalog[id].occurrences.iter().filter(is_whole) {
                by_track.entry(occurrence.track).or_default().push((id, occurrence));
            }
        }
        by_track.retain(|&track, _| is_wanted(track));
        by_track
    }

    /// Leaves them in order of time.
    pub(super) fn keep_outermost(&self, occurrences: &mut Vec<(Id, &Occurrence)>) {
        occurrences.sort_by(|(a, x), (b, y)| {
            let deeper_first = self.catalog[*b].depth.cmp(&self.catalog[*a].depth);
            x.span.start.total_cmp(&y.span.start).then(y.span.end.total_cmp(&x.span.end)).then(deeper_first)
        });
        occurrences.dedup_by(|later, kept| later.1.span.end <= kept.1.span.end);
    }

    fn tile<'a>(&'a self, id: Id, whole: &'a Occurrence) -> Tile<'a> {
        Tile { id, track: &self.track_names[&whole.track].0, start: whole.given.start, whole: Some(whole) }
    }

    fn episode(&self, Tile { id, track, start, whole }: Tile) -> Episode {
        let fluent = &self.catalog[id];
        let numbered = fluent
            .composite
            .iter()
            .zip(whole)
            .flat_map(|(composite, whole)| composite.parts.into_iter().zip(whole.parts));
        let describe = |(part, number): (Id, u64)| {
            let given = self.catalog[part].occurrences.get(number)?.given;
            Some((self.catalog[part].expression(), given.start, given.end))
        };
        let (end, parts) = (whole.map(|whole| whole.given.end), numbered.filter_map(describe).collect());
        Episode { fluent: fluent.name.clone(), track: track.clone(), start, end, parts }
    }
}

impl Tiling<'_> {
    /// The start and the end of each episode, in order of start.
    pub fn spans(&self) -> impl Iterator<Item = (f64, Option<f64>)> {
        self.tiles.iter().map(|tile| (tile.start, tile.whole.map(|whole| whole.given.end)))
    }

    /// The episode at this place in [`Tiling::spans`].
    pub fn episode(&self, place: usize) -> Episode {
        self.learner.episode(self.tiles[place])
    }
}
