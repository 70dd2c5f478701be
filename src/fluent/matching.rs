//! Finding the occurrences of accepted composites: as they happen, and among those remembered.

use super::Learner;
use super::catalog::{Composite, Id};
use super::occurrences::{LOOK_BACK, Occurrence};
use super::relation::{Relation, Slack};
use super::track::{Latest, Track};
use std::collections::HashMap;

impl Learner {
    /// Records an occurrence that has just ended, and then those of the composites that it completes.
    pub(super) fn end(
        &mut self,
        track: &mut Track,
        id: Id,
        mut occurrence: Occurrence,
        completed: &mut Vec<(Id, u64)>,
    ) {
        let fluent = &mut self.catalog[id];
        let number = fluent.occurrences.count() + 1;
        occurrence.previous = track.note(Latest { id, serial: fluent.serial, number, span: occurrence.span });
        fluent.add(occurrence);
        self.unswept += 1;
        if fluent.is_listed {
            completed.push((id, number));
        }
        let users = self.catalog.composites_among(self.catalog[id].users.iter().copied());
        let joined: Vec<_> = users
            .filter_map(|(user, composite)| {
                let side = usize::from(composite.parts[1] == id);
                let partner = track.latest_of(composite.parts[1 - side], &self.catalog);
                Some((user, self.join(user, composite, side, number, partner, track.pace.usual_gap)?))
            })
            .collect();
        if occurrence.is_learned && self.catalog[id].is_block {
            self.discover(track, id, &occurrence);
        }
        for (user, occurrence) in joined {
            self.catalog[user].seconds_watched = self.seconds_watched(user);
            self.end(track, user, occurrence, completed);
        }
    }

    /// Finds a new composite's occurrences among those that its parts remember.
    pub(super) fn recall(&mut self, id: Id, usual_gap: f64) {
        let Some(parts) = self.catalog[id].composite.as_ref().map(|composite| composite.parts) else { return };
        let endings = |side: usize| {
            let numbered = self.catalog[parts[side]].occurrences.numbered();
            numbered.map(move |(number, occurrence)| (occurrence.step, side, number, occurrence.track))
        };
        let mut endings: Vec<_> = endings(0).chain(endings(1)).collect();
        endings.sort();
        // For each track, the last occurrence of each part and of the composite.
        let mut latest = HashMap::<u64, [u64; 3]>::new();
        for (_, side, number, track) in endings {
            let latest = latest.entry(track).or_default();
            latest[side] = number;
            let composite = self.catalog[id].composite.as_ref();
            if let Some(occurrence) =
                composite.and_then(|composite| self.join(id, composite, side, number, latest[1 - side], usual_gap))
            {
                latest[2] = self.catalog[id].add(Occurrence { previous: latest[2], ..occurrence });
                self.unswept += 1;
            }
        }
        self.catalog[id].seconds_watched = self.seconds_watched(id);
    }

    pub(super) fn slack(&self, [x, y]: [Id; 2], usual_gap: f64) -> Slack {
        let tolerance = self.settings.tolerance.unwrap_or(self.catalog[x].tolerance.min(self.catalog[y].tolerance));
        let pause = tolerance.max(self.settings.memory.unwrap_or(usual_gap));
        Slack { tolerance, pause, memory: self.settings.memory.unwrap_or(f64::INFINITY) }
    }

    pub(super) fn slack_within(&self, composite: &Composite, usual_gap: f64) -> Slack {
        let slack = self.slack(composite.parts, usual_gap);
        if self.settings.memory.is_some() { slack } else { Slack { pause: slack.pause.max(composite.reach), ..slack } }
    }

    /// Whether an occurrence of the part on this side is already in one of the composite's last.
    pub(super) fn is_taken(&self, id: Id, side: usize, number: u64) -> bool {
        self.catalog[id].occurrences.iter().rev().take(LOOK_BACK).any(|whole| whole.parts[side] == number)
    }

    /// The occurrence of a composite that occurrence `number` of the part on this side makes with the other part's,
    /// from `partner` back.
    fn join(
        &self,
        id: Id,
        composite: &Composite,
        side: usize,
        number: u64,
        partner: u64,
        usual_gap: f64,
    ) -> Option<Occurrence> {
        let slack = self.slack_within(composite, usual_gap);
        let last = self.catalog[composite.parts[side]].occurrences.get(number)?;
        let earlier =
            self.catalog[composite.parts[1 - side]].occurrences.back_from(partner, last.span.start - slack.pause);
        let parts = earlier
            .map(|earlier| if side == 0 { [(number, last), earlier] } else { [earlier, (number, last)] })
            .find(|[(_, x), (_, y)]| Relation::between(x.span, y.span, slack) == Some(composite.relation))?;
        (!self.is_taken(id, 1 - side, parts[1 - side].0)).then(|| Occurrence::joining(parts, last))
    }

    fn seconds_watched(&self, id: Id) -> f64 {
        self.catalog[id].sensors.iter().map(|&sensor| self.catalog[sensor].seconds_watched).fold(f64::MAX, f64::min)
    }
}
