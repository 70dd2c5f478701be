//! Taking in a vector: keeping time, and turning closings into occurrences.

use super::catalog::Id;
use super::occurrences::Occurrence;
use super::relation::Span;
use super::track::{Spell, Stamp};
use super::{Findings, Learner, Shift, Track};
use crate::observation::{Name, Vector};
use std::time::Duration;

/// A longer pause counts as this many seconds, so that a wild time costs the later ones no precision.
const MAX_PAUSE: f64 = 1e8;
/// Of sensors that open and close at exactly the same times, so many stand for all.
const MAX_TWINS: usize = 8;

/// When a vector came, and how to take it in.
#[derive(Clone, Copy)]
pub struct Intake<'a> {
    /// The name of its track.
    pub track: &'a Name,
    /// As the user gave it.
    pub time: f64,
    /// The time since the track's last shifts.
    pub pause: Duration,
    /// Whether to learn from it, or only follow the fluents that are known.
    pub learns: bool,
}

impl Learner {
    /// Sets a track's sensors to a vector. Any shifts that this returns must be passed to [`Learner::observe`].
    pub fn read(&mut self, track: &mut Track, vector: &Vector, time: f64) -> Vec<Shift> {
        track.quiet = (time - track.now.given).clamp(0.0, MAX_PAUSE);
        track.board.read(vector, &self.settings.sensors, &mut self.catalog)
    }

    /// Like [`Learner::read`], for a vector whose `time` is before the track's `present`. It sets only sensors that
    /// have not shifted since `time`, and if it is an `on` or `bits` vector, only those that are unknown. Any shifts
    /// must be observed at the present.
    pub fn read_late(&mut self, track: &mut Track, vector: &Vector, time: f64, present: f64) -> Vec<Shift> {
        // A time after the present is from before the track's clock started again.
        let is_newer = |spell: &Spell| time < spell.since.given && spell.since.given <= present;
        let outdated = |sensor| track.spells.get(&sensor).is_some_and(is_newer);
        let mut shifts = track.board.read_late(vector, &self.settings.sensors, &mut self.catalog, outdated);
        shifts.iter_mut().for_each(|shift| shift.late_time = Some(time));
        shifts
    }

    /// Learns from the shifts of one vector, and adds to the findings.
    pub fn observe(&mut self, track: &mut Track, shifts: &[Shift], intake: Intake, findings: &mut Findings) {
        self.keep_time(track, shifts.iter().filter(|shift| shift.is_change()).count(), intake);
        self.chronicle.note(&mut track.bookmark, shifts, intake.pause.as_secs_f64().min(MAX_PAUSE), intake.learns);
        let mut closings = Vec::new();
        let given = shifts.first().and_then(|shift| shift.late_time).unwrap_or(track.now.given);
        let now = Stamp { given, ..track.now };
        for shift in shifts {
            let spell = track
                .spells
                .insert(shift.sensor, Spell { since: now, is_whole: shift.is_change() })
                .unwrap_or_default();
            if intake.learns && shift.from.is_some() {
                self.learn_spell(shift, track.now.own - spell.since.own, spell.is_whole && shift.is_change());
            }
            if spell.is_whole && (shift.from, shift.to) == (Some(true), Some(false)) {
                closings.push((shift.sensor, spell.since));
            }
        }
        closings.sort_by(|a, b| a.1.own.total_cmp(&b.1.own));
        let sets_of_twins = closings.chunk_by(|a, b| a.1.own == b.1.own);
        for &(sensor, since) in sets_of_twins.flat_map(|twins| twins.iter().take(MAX_TWINS)) {
            self.close(track, sensor, [since, now], intake.learns, findings);
        }
        if !closings.is_empty() {
            self.track_names.entry(track.id).or_insert_with(|| (intake.track.clone(), 0)).1 = self.steps;
        }
        self.episodes += u64::from(!findings.completed.is_empty());
        if intake.learns && self.exposure.changes >= self.next_review {
            self.review(findings);
        }
        if self.unswept > self.settings.limits.occurrences {
            self.sweep();
        }
    }

    fn keep_time(&mut self, track: &mut Track, changes: usize, Intake { time, pause, learns, .. }: Intake) {
        self.steps += 1;
        if track.id == 0 {
            track.id = self.steps;
        }
        let gap = pause.as_secs_f64().min(MAX_PAUSE);
        track.now = Stamp { own: track.now.own + gap, given: time };
        track.quiet = 0.0;
        let rate = track.pace.step(gap, changes);
        self.changes += changes as u64;
        if learns {
            self.exposure.add(gap, changes, rate);
            (self.usual_gap, self.grain) = (track.pace.usual_gap, track.pace.short_gap);
        }
    }

    fn learn_spell(&mut self, shift: &Shift, seconds: f64, is_whole: bool) {
        let sensor = &mut self.catalog[shift.sensor];
        sensor.seconds_watched += seconds;
        if is_whole && let Some((tolerance, rest)) = sensor.spells.add(seconds, shift.from == Some(true)) {
            // A memory that is set is the only reach.
            (sensor.tolerance, sensor.rest) = (tolerance, if self.settings.memory.is_some() { 0.0 } else { rest });
        }
    }

    fn close(
        &mut self,
        track: &mut Track,
        sensor: Id,
        [since, now]: [Stamp; 2],
        is_learned: bool,
        findings: &mut Findings,
    ) {
        let span = Span { start: since.own, end: now.own };
        let given = Span { start: since.given.min(now.given), end: now.given };
        let (step, parts) = (self.steps, [0; 2]);
        let occurrence = Occurrence { span, given, track: track.id, step, parts, previous: 0, is_learned };
        self.end(track, sensor, occurrence, &mut findings.completed);
    }
}
