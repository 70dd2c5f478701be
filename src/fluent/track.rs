//! What the fluent learner remembers of one track.

use super::catalog::{Catalog, Id};
use super::change_log::{LogCursor, TrackState};
use super::occurrences::TrackTime;
use super::rates::{ChangeRate, TypicalGaps};
use super::relation::Span;
use super::sensor_states::{SensorStates, State, Transition};
use crate::observation::{Name, Vector};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A longer pause counts as this many seconds, so that a wild time costs the later ones no precision.
pub const MAX_PAUSE: f64 = 1e8;

/// The sensors of one ongoing sequence.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Track {
    /// Tells it from all other tracks, of this name too. It is 0 until its first step.
    id: u64,
    states: SensorStates,
    /// The time of the last transition.
    now: TrackTime,
    /// How long it has been seen to have no transition since then.
    quiet: f64,
    /// The present spell of each sensor that has had a transition.
    spells: BTreeMap<Id, Spell>,
    /// In order of ending.
    last_occurrences: Vec<LastOccurrence>,
    rate: ChangeRate,
    log_cursor: LogCursor,
}

/// The time for which a sensor has had its state.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Spell {
    since: TrackTime,
    /// Whether it began with a change, and not with a step from unknown.
    is_whole: bool,
}

/// A time for which a sensor was on, or off.
pub struct EndedSpell {
    pub sensor: Id,
    pub start: TrackTime,
    pub end: TrackTime,
    pub was_on: bool,
    /// Whether it began and ended with a change.
    pub is_whole: bool,
}

/// A fluent's last occurrence on a track.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LastOccurrence {
    pub id: Id,
    pub serial: u64,
    pub number: u64,
    pub span: Span,
}

impl Track {
    pub(super) fn id(&self) -> u64 {
        self.id
    }

    pub(super) fn state(&self, sensor: Id) -> State {
        self.states.state(sensor)
    }

    /// Its elapsed time as of its last vector.
    pub(super) fn present(&self) -> f64 {
        self.now.elapsed + self.quiet
    }

    pub(super) fn gaps(&self) -> TypicalGaps {
        self.rate.typical_gaps()
    }

    /// When a sensor that is on was seen to open.
    pub(super) fn on_since(&self, sensor: Id) -> Option<TrackTime> {
        self.spells
            .get(&sensor)
            .filter(|spell| spell.is_whole && self.state(sensor) == Some(true))
            .map(|spell| spell.since)
    }

    pub(super) fn log_cursor_mut(&mut self) -> &mut LogCursor {
        &mut self.log_cursor
    }

    pub(super) fn log_state(&self) -> TrackState<'_> {
        TrackState { cursor: &self.log_cursor, states: &self.states, quiet: self.quiet }
    }

    pub(super) fn read(
        &mut self,
        vector: &Vector,
        time: f64,
        bit_names: &[Name],
        catalog: &mut Catalog,
    ) -> Vec<Transition> {
        self.quiet = (time - self.now.given).clamp(0.0, MAX_PAUSE);
        self.states.read(vector, bit_names, catalog)
    }

    pub(super) fn read_late(
        &mut self,
        vector: &Vector,
        time: f64,
        present: f64,
        bit_names: &[Name],
        catalog: &mut Catalog,
    ) -> Vec<Transition> {
        // A time after the present is from before the track's clock started again.
        let is_newer = |spell: &Spell| time < spell.since.given && spell.since.given <= present;
        let outdated = |sensor| self.spells.get(&sensor).is_some_and(is_newer);
        let mut transitions = self.states.read_late(vector, bit_names, catalog, outdated);
        transitions.iter_mut().for_each(|transition| transition.late_time = Some(time));
        transitions
    }

    /// Moves on by `gap` seconds to a step with so many changes, and returns the rate of change that led up to it.
    pub(super) fn advance(&mut self, step: u64, time: f64, gap: f64, changes: usize) -> f64 {
        if self.id == 0 {
            self.id = step;
        }
        (self.now, self.quiet) = (TrackTime { elapsed: self.now.elapsed + gap, given: time }, 0.0);
        self.rate.step(gap, changes)
    }

    /// Begins a sensor's next spell, and returns the one before it unless the sensor was unknown.
    #[inline]
    pub(super) fn end_spell(&mut self, transition: &Transition) -> Option<EndedSpell> {
        let (sensor, is_change) = (transition.sensor, transition.is_change());
        let end = TrackTime { given: transition.late_time.unwrap_or(self.now.given), ..self.now };
        let spell = self.spells.insert(sensor, Spell { since: end, is_whole: is_change }).unwrap_or_default();
        Some(EndedSpell {
            sensor,
            start: spell.since,
            end,
            was_on: transition.from?,
            is_whole: spell.is_whole && is_change,
        })
    }

    /// One for each fluent that has occurred here, newest first.
    pub(super) fn last_occurrences(&self) -> impl Iterator<Item = &LastOccurrence> {
        self.last_occurrences.iter().rev()
    }

    /// The number of a fluent's last occurrence here; 0 if there is none.
    pub(super) fn last_number(&self, id: Id, catalog: &Catalog) -> u64 {
        let last = self.last_occurrences().find(|last| last.id == id);
        last.filter(|last| last.serial == catalog[id].serial()).map_or(0, |last| last.number)
    }

    /// Notes an occurrence, and returns the number of the one before it.
    pub(super) fn note(&mut self, last: LastOccurrence) -> u64 {
        let all = &mut self.last_occurrences;
        let before = all.iter().rposition(|other| other.id == last.id).map(|at| all.remove(at));
        all.push(last);
        before.filter(|before| before.serial == last.serial).map_or(0, |before| before.number)
    }

    /// A forgotten sensor's id may be given to another.
    pub(super) fn retain(&mut self, keep: impl Fn(Id) -> bool) {
        self.states.retain(&keep);
        self.spells.retain(|&sensor, _| keep(sensor));
    }
}

impl EndedSpell {
    pub fn seconds(&self) -> f64 {
        self.end.elapsed - self.start.elapsed
    }
}
