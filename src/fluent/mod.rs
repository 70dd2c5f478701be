//! Learning composite fluents and episodes from on/off sensors, after Cohen's fluent learning.
//!
//! A [`Learner`] is a plain state machine, and its caller keeps a [`Track`] for each ongoing sequence. All its work is
//! done on changes, so sending every tick teaches the same as sending only those that differ.

mod boundaries;
mod catalog;
mod discovery;
mod episodes;
mod evidence;
mod matching;
mod occurrences;
mod relation;
mod report;
mod review;
mod settings;
mod switchboard;
mod tables;
mod tempo;
mod track;
mod trial;
mod under_way;

pub use episodes::{Episode, Tiling, UnknownFluent};
pub use report::{Candidate, Description};
pub use settings::{Acceptance, VectorLimits, VectorSettings};
pub use switchboard::Shift;
pub use tables::{Contingency, Edges};
pub use track::Track;
pub use under_way::UnderWay;

use crate::observation::{Name, Vector};
use crate::table::Table;
use catalog::{Catalog, Id};
use occurrences::Occurrence;
use relation::Span;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::Duration;
use tables::Margins;
use tempo::Exposure;
use track::{Spell, Stamp};
use trial::Trial;

/// A longer pause counts as this many seconds, so that a wild time costs the later ones no precision.
const MAX_PAUSE: f64 = 1e8;
/// Of sensors that open and close at exactly the same times, so many stand for all.
const MAX_TWINS: usize = 8;

/// Everything that a stream has learned from vectors.
#[derive(Serialize, Deserialize)]
pub struct Learner {
    settings: VectorSettings,
    catalog: Catalog,
    listed: Vec<Id>,
    trials: Table<Trial>,
    proposals: u64,
    margins: Margins,
    exposure: Exposure,
    /// A short time between changes and the usual one, on the track that changed last.
    grain: f64,
    usual_gap: f64,
    next_review: u64,
    /// How many vectors have shifted something.
    steps: u64,
    /// Episodes are whole from this step on, which had this time.
    first_step: u64,
    first_time: Option<f64>,
    /// At least as many as the occurrences since `first_step`.
    unswept: usize,
    /// The tracks that have such occurrences, each with its last step.
    track_names: BTreeMap<u64, (Name, u64)>,
    changes: u64,
    episodes: u64,
    sensors_forgotten: usize,
    fluents_retired: usize,
}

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

/// What a vector has led to. It can be put into names until the next one.
#[derive(Debug, Default)]
pub struct Findings {
    completed: Vec<(Id, u64)>,
    listed: Vec<Id>,
    unlisted: Vec<Name>,
}

/// Something that a subscriber may want to hear of.
#[derive(Clone, Debug, PartialEq)]
pub enum News {
    /// A fluent has joined the list.
    Listed(Description),
    /// The fluent of this expression has left it.
    Unlisted(Name),
    /// An episode has ended.
    Episode(Episode),
}

impl Learner {
    /// A learner that knows nothing.
    pub fn new(settings: VectorSettings) -> Self {
        Self {
            catalog: Catalog::default(),
            listed: Vec::new(),
            trials: Table::new(settings.limits.candidates),
            proposals: 0,
            margins: Margins::default(),
            exposure: Exposure::default(),
            grain: 0.0,
            usual_gap: 0.0,
            next_review: 0,
            steps: 0,
            first_step: 0,
            first_time: None,
            unswept: 0,
            track_names: BTreeMap::new(),
            changes: 0,
            episodes: 0,
            sensors_forgotten: 0,
            fluents_retired: 0,
            settings,
        }
    }

    /// The settings that it was made with, and the last names given to bits.
    pub fn settings(&self) -> &VectorSettings {
        &self.settings
    }

    /// Names the bits of later vectors.
    pub fn name_bits(&mut self, sensors: &[Name]) {
        self.settings.sensors = sensors.into();
    }

    /// Sets a track's sensors to a vector. Any shifts that this returns must be passed to [`Learner::observe`].
    pub fn read(&mut self, track: &mut Track, vector: &Vector, time: f64) -> Vec<Shift> {
        track.quiet = (time - track.now.given).clamp(0.0, MAX_PAUSE);
        track.board.read(vector, &self.settings.sensors, &mut self.catalog)
    }

    /// Learns from the shifts of one vector, and adds to the findings.
    pub fn observe(&mut self, track: &mut Track, shifts: &[Shift], intake: Intake, findings: &mut Findings) {
        self.keep_time(track, shifts.iter().filter(|shift| shift.is_change()).count(), intake);
        let mut closings = Vec::new();
        for shift in shifts {
            let spell = track
                .spells
                .insert(shift.sensor, Spell { since: track.now, is_whole: shift.is_change() })
                .unwrap_or_default();
            if intake.learns && shift.from.is_some() {
                self.learn_spell(shift, track.now.own - spell.since.own, spell.is_whole && shift.is_change());
            }
            if spell.is_whole && (shift.from, shift.to) == (Some(true), Some(false)) {
                closings.push((shift.sensor, spell.since));
            }
        }
        closings.sort_by(|a, b| a.1.own.total_cmp(&b.1.own));
        for &(sensor, since) in
            closings.chunk_by(|a, b| a.1.own == b.1.own).flat_map(|twins| twins.iter().take(MAX_TWINS))
        {
            let (span, given) = (
                Span { start: since.own, end: track.now.own },
                Span { start: since.given.min(track.now.given), end: track.now.given },
            );
            let occurrence = Occurrence {
                span,
                given,
                track: track.id,
                step: self.steps,
                parts: [0; 2],
                previous: 0,
                is_learned: intake.learns,
            };
            self.end(track, sensor, occurrence, &mut findings.completed);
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

    /// Puts the findings of the last vector into names.
    pub fn news(&self, Findings { completed, listed, unlisted }: Findings) -> Vec<News> {
        let listed = listed.into_iter().filter_map(|id| self.describe(id)).map(News::Listed);
        let episodes = self.finished_episodes(&completed).into_iter().map(News::Episode);
        unlisted.into_iter().map(News::Unlisted).chain(listed).chain(episodes).collect()
    }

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
        for track in tracks {
            track.board.retain(|sensor| self.catalog[sensor].serial > 0);
            track.spells.retain(|&sensor, _| self.catalog[sensor].serial > 0);
        }
        Findings { unlisted: self.bury(removed), ..Findings::default() }
    }

    /// The name of a sensor that has just shifted.
    pub fn sensor_name(&self, shift: &Shift) -> &Name {
        &self.catalog[shift.sensor].name
    }

    /// None if no sensor has this name; else its state on the track, which is none if it is unknown there.
    pub fn sensor_state(&self, track: Option<&Track>, name: &str) -> Option<Option<bool>> {
        self.catalog.find_sensor(name).map(|sensor| track.and_then(|track| track.board.state(sensor)))
    }

    /// How many times a sensor has opened or closed.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// How many vectors have completed an occurrence of a listed fluent.
    pub fn episodes(&self) -> u64 {
        self.episodes
    }

    /// The time from which episodes are whole, if earlier ones have been forgotten.
    pub fn remembered_since(&self) -> Option<f64> {
        self.first_time
    }

    /// How many distinct sensors it remembers.
    pub fn sensor_count(&self) -> usize {
        self.catalog.sensor_count()
    }

    /// How many sensors, listed fluents and pairs on trial it has.
    pub fn sizes(&self) -> [(&'static str, usize); 3] {
        [("sensors", self.sensor_count()), ("fluents", self.listed.len()), ("candidates", self.trials.census()[0])]
    }

    /// How many of each it has forgotten or retired.
    pub fn forgotten(&self) -> [(&'static str, usize); 3] {
        [
            ("sensors", self.sensors_forgotten),
            ("fluents", self.fluents_retired),
            ("candidates", self.trials.census()[1]),
        ]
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

    /// Forgets the oldest occurrences, down to three quarters of the limit.
    fn sweep(&mut self) {
        let all = self.catalog.iter().flat_map(|(_, fluent)| fluent.occurrences.iter());
        let mut ends: Vec<_> = all.filter(|it| it.step >= self.first_step).map(|it| (it.step, it.given.end)).collect();
        self.unswept = ends.len().min(self.settings.limits.occurrences * 3 / 4);
        let Some(oldest_kept) = ends.len().checked_sub(self.unswept).filter(|&forgotten| forgotten > 0) else { return };
        let (step, time) = *ends.select_nth_unstable_by_key(oldest_kept, |&(step, _)| step).1;
        (self.first_step, self.first_time) = (step, Some(time));
        self.catalog.iter_mut().for_each(|fluent| fluent.occurrences.drop_before(step));
        self.track_names.retain(|_, (_, last_step)| *last_step >= step);
    }
}
