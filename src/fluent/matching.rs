//! Finding the occurrences of accepted composites among those of their parts.

use super::catalog::{Catalog, Composite, Id};
use super::occurrences::Occurrence;
use super::relation::Relation;
use super::slack::SlackRule;
use std::collections::HashMap;

/// The number of the last occurrence on one track of each part of a composite, and of the composite.
#[derive(Default)]
struct LastNumbers {
    parts: [u64; 2],
    whole: u64,
}

/// The occurrence of composite `id` that the part on this `side` has just completed, if any. `last` has the number of
/// each part's last occurrence on the track.
#[inline]
pub fn join(
    catalog: &Catalog,
    id: Id,
    composite: &Composite,
    side: usize,
    last: [u64; 2],
    rule: &SlackRule,
) -> Option<Occurrence> {
    let (slack, other) = (rule.within(catalog, composite), 1 - side);
    let ended = catalog[composite.parts[side]].occurrences.get(last[side])?;
    let earlier = catalog[composite.parts[other]].occurrences.back_from(last[other], ended.span.start - slack.pause);
    let parts = earlier
        .map(|earlier| if side == 0 { [(last[side], ended), earlier] } else { [earlier, (last[side], ended)] })
        .find(|[(_, x), (_, y)]| Relation::between(x.span, y.span, slack) == Some(composite.relation))?;
    let (partner, _) = parts[other];
    (!catalog[id].occurrences.has_part(other, partner)).then(|| Occurrence::joining(parts, ended))
}

/// Finds a new composite's occurrences among those that its parts remember, and returns how many there are.
pub fn backfill(catalog: &mut Catalog, id: Id, rule: &SlackRule) -> usize {
    let Some(parts) = catalog[id].composite.as_ref().map(|composite| composite.parts) else { return 0 };
    let endings = |side: usize| {
        let numbered = catalog[parts[side]].occurrences.numbered();
        numbered.map(move |(number, occurrence)| (occurrence.step, side, number, occurrence.track))
    };
    let mut endings: Vec<_> = endings(0).chain(endings(1)).collect();
    endings.sort();
    let mut tracks = HashMap::<u64, LastNumbers>::new();
    for (_, side, number, track) in endings {
        let last = tracks.entry(track).or_default();
        last.parts[side] = number;
        let composite = catalog[id].composite.as_ref();
        if let Some(occurrence) = composite.and_then(|composite| join(catalog, id, composite, side, last.parts, rule)) {
            last.whole = catalog[id].add(Occurrence { previous: last.whole, ..occurrence });
        }
    }
    catalog.refresh_seconds_watched(id);
    catalog[id].occurrences.count() as usize
}
