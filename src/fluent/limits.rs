//! Which sensors and composites go when there are too many.

use super::catalog::{Catalog, Fluent, Id};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Removes those least recently named, down to two thirds of the limit, and adds them to `removed` with all that is
/// made of them. Unless it `learns`, there is room for a third more, and only those go that nothing is learned of.
#[inline]
pub fn forget_sensors(catalog: &mut Catalog, limit: usize, learns: bool, removed: &mut Vec<Fluent>) {
    let (most, kept) = if learns { (limit, limit * 2 / 3) } else { (limit + limit / 3, limit) };
    if catalog.sensor_count() <= most {
        return;
    }
    let sensors = catalog.sensors().filter(|(_, sensor)| learns || sensor.spells.is_empty());
    let mut sensors = Vec::from_iter(sensors.map(|(id, sensor)| (sensor.named_at, id)));
    sensors.sort_unstable();
    for &(_, id) in sensors.iter().take(catalog.sensor_count() - kept) {
        catalog.remove(id, removed);
    }
}

/// Removes those longest unseen, down to a limit that has been lowered. The unlisted go first, and none goes while it
/// is part of another.
#[inline]
pub fn forget_composites(catalog: &mut Catalog, limit: usize, removed: &mut Vec<Fluent>) {
    if catalog.composite_count() <= limit {
        return;
    }
    let staleness = |id: Id, fluent: &Fluent| {
        let last_step = fluent.occurrences.iter().next_back().map(|occurrence| occurrence.step);
        (!fluent.is_sensor() && fluent.users().is_empty()).then_some((!fluent.is_listed(), Reverse(last_step), id))
    };
    let mut unused: BinaryHeap<_> = catalog.iter().filter_map(|(id, fluent)| staleness(id, fluent)).collect();
    while catalog.composite_count() > limit
        && let Some((.., id)) = unused.pop()
    {
        let parts = catalog[id].composite.as_ref().map(|composite| composite.parts);
        catalog.remove(id, removed);
        unused.extend(parts.into_iter().flatten().filter_map(|part| staleness(part, &catalog[part])));
    }
}
