//! Keeping sensors and occurrences within their limits.

use super::{Findings, Learner, Track};

impl Learner {
    /// Forgets the sensors least recently named, if there are too many. `tracks` must be all the live ones. Unless it
    /// `learns`, it has room for a third more, and forgets only those that it has learned nothing of.
    pub fn make_room<'a>(&mut self, tracks: impl Iterator<Item = &'a mut Track>, learns: bool) -> Findings {
        let limit = self.settings.limits.sensors;
        if self.catalog.sensor_count() <= if learns { limit } else { limit + limit / 3 } {
            return Findings::default();
        }
        let sensors =
            self.catalog.iter().filter(|(_, fluent)| fluent.depth == 0 && (learns || fluent.spells.is_empty()));
        let mut sensors: Vec<_> = sensors.map(|(id, sensor)| (sensor.named_at, id)).collect();
        sensors.sort_unstable();
        let mut removed = Vec::new();
        for &(_, id) in sensors.iter().take(self.catalog.sensor_count() - if learns { limit * 2 / 3 } else { limit }) {
            self.catalog.remove(id, &mut removed);
        }
        self.chronicle.retain(|sensor| self.catalog[sensor].serial > 0);
        for track in tracks {
            track.board.retain(|sensor| self.catalog[sensor].serial > 0);
            track.spells.retain(|&sensor, _| self.catalog[sensor].serial > 0);
        }
        Findings { unlisted: self.bury(removed), ..Findings::default() }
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
