//! Keeping sensors and occurrences within their limits.

use super::catalog::{Fluent, Id};
use super::{Findings, Learner, Track};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

impl Learner {
    /// Forgets the sensors least recently named and the fluents longest unseen, if there are too many. `tracks` must be
    /// all the live ones. Unless it `learns`, it has room for a third more sensors, and forgets only those that it has
    /// learned nothing of.
    pub fn make_room<'a>(&mut self, tracks: impl Iterator<Item = &'a mut Track>, learns: bool) -> Findings {
        let mut removed = Vec::new();
        self.forget_sensors(tracks, learns, &mut removed);
        if learns && self.catalog.composite_count() > self.settings.limits.fluents {
            self.forget_composites(&mut removed);
        }
        if removed.is_empty() {
            return Findings::default();
        }
        Findings { unlisted: self.bury(removed), ..Findings::default() }
    }

    /// Down to a limit that has been lowered. The unlisted go first, and none goes while it is part of another.
    fn forget_composites(&mut self, removed: &mut Vec<Fluent>) {
        let staleness = |id: Id, fluent: &Fluent| {
            let last_step = fluent.occurrences.iter().next_back().map(|occurrence| occurrence.step);
            (fluent.composite.is_some() && fluent.users.is_empty()).then_some((
                !fluent.is_listed,
                Reverse(last_step),
                id,
            ))
        };
        let mut unused: BinaryHeap<_> = self.catalog.iter().filter_map(|(id, fluent)| staleness(id, fluent)).collect();
        while self.catalog.composite_count() > self.settings.limits.fluents
            && let Some((.., id)) = unused.pop()
        {
            let parts = self.catalog[id].composite.as_ref().map(|composite| composite.parts);
            self.catalog.remove(id, removed);
            unused.extend(parts.into_iter().flatten().filter_map(|part| staleness(part, &self.catalog[part])));
        }
    }

    fn forget_sensors<'a>(
        &mut self,
        tracks: impl Iterator<Item = &'a mut Track>,
        learns: bool,
        removed: &mut Vec<Fluent>,
    ) {
        let limit = self.settings.limits.sensors;
        if self.catalog.sensor_count() <= if learns { limit } else { limit + limit / 3 } {
            return;
        }
        let sensors =
            self.catalog.iter().filter(|(_, fluent)| fluent.depth == 0 && (learns || fluent.spells.is_empty()));
        let mut sensors: Vec<_> = sensors.map(|(id, sensor)| (sensor.named_at, id)).collect();
        sensors.sort_unstable();
        if sensors.is_empty() {
            return;
        }
        for &(_, id) in sensors.iter().take(self.catalog.sensor_count() - if learns { limit * 2 / 3 } else { limit }) {
            self.catalog.remove(id, removed);
        }
        self.chronicle.retain(|sensor| self.catalog[sensor].serial > 0);
        for track in tracks {
            track.board.retain(|sensor| self.catalog[sensor].serial > 0);
            track.spells.retain(|&sensor, _| self.catalog[sensor].serial > 0);
        }
    }

    /// Forgets the oldest occurrences, down to three quarters of the limit.
    pub(super) fn sweep(&mut self) {
        let all = self.catalog.iter().flat_map(|(_, fluent)| fluent.occurrences.iter());
        let mut ends: Vec<_> = all
            .map(|occurrence| (occurrence.step, occurrence.given.end))
            .filter(|&(step, _)| step >= self.first_step)
            .collect();
        self.unswept = ends.len().min(self.settings.limits.occurrences * 3 / 4);
        let Some(oldest_kept) = ends.len().checked_sub(self.unswept).filter(|&forgotten| forgotten > 0) else { return };
        let (step, time) = *ends.select_nth_unstable_by_key(oldest_kept, |&(step, _)| step).1;
        (self.first_step, self.first_time) = (step, Some(time));
        self.catalog.iter_mut().for_each(|fluent| fluent.occurrences.drop_before(step));
        self.track_names.retain(|_, (_, last_step)| *last_step >= step);
    }
}
