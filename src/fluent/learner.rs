//! The parts of the fluent learner, and the order in which a vector goes through them.

use super::candidates::{Candidate, Candidates};
use super::catalog::{Catalog, Fluent, Id};
use super::change_log::{ChangeLog, SensorForecast};
use super::discovery::Discovery;
use super::episodes::{self, Segmentation, UnknownFluent};
use super::evidence::NullModel;
use super::findings::{Findings, News};
use super::limits;
use super::rates::{Exposure, TypicalGaps};
use super::report::Description;
use super::retention::Retention;
use super::review::{Review, ReviewSchedule};
use super::sensor_states::Transition;
use super::settings::VectorSettings;
use super::track::{EndedSpell, MAX_PAUSE, Track};
use super::under_way::{TrackProgress, UnderWay};
use crate::clock::RecordTime;
use crate::observation::{Name, Vector};
use serde::{Deserialize, Serialize};

/// Everything that a stream has learned from vectors.
#[derive(Serialize, Deserialize)]
pub struct Learner {
    settings: VectorSettings,
    catalog: Catalog,
    candidates: Candidates,
    exposure: Exposure,
    change_log: ChangeLog,
    /// Those of the track that changed last.
    gaps: TypicalGaps,
    reviews: ReviewSchedule,
    retention: Retention,
    totals: Totals,
}

/// When a vector came, and how to take it in.
#[derive(Clone, Copy)]
pub struct VectorInput<'a> {
    /// The name of its track.
    pub track: &'a Name,
    /// Its gap is from the track's last transitions.
    pub time: RecordTime,
    /// Whether to learn from it, or only follow the fluents that are known.
    pub learns: bool,
}

/// Counts that are only reported.
#[derive(Default, Serialize, Deserialize)]
struct Totals {
    changes: u64,
    episodes: u64,
    sensors_forgotten: usize,
    fluents_retired: usize,
}

impl Learner {
    /// A learner that knows nothing.
    pub fn new(settings: VectorSettings) -> Self {
        Self {
            catalog: Catalog::default(),
            candidates: Candidates::new(settings.limits.candidates),
            exposure: Exposure::default(),
            change_log: ChangeLog::default(),
            gaps: TypicalGaps::default(),
            reviews: ReviewSchedule::default(),
            retention: Retention::default(),
            totals: Totals::default(),
            settings,
        }
    }

    /// Takes on other settings from now on, and keeps what it has learned as far as their limits allow. Sensors,
    /// fluents and occurrences over their limits go with the next vector.
    pub fn adopt(&mut self, settings: &VectorSettings) {
        if self.settings == *settings {
            return;
        }
        let before = self.null_model().slack;
        if self.settings.memory != settings.memory {
            self.catalog.iter_mut().for_each(|fluent| fluent.refresh_off_time(settings));
        }
        self.settings = settings.clone();
        self.candidates.set_limit(settings.limits.candidates);
        self.candidates.restart_narrowed(&self.catalog, before, &self.null_model());
    }

    /// The settings in force.
    pub fn settings(&self) -> &VectorSettings {
        &self.settings
    }

    /// Forgets the sensors least recently named and the fluents longest unseen, if there are too many. `tracks` must be
    /// all the live ones. Unless it `learns`, it has room for a third more sensors, and forgets only those that it has
    /// learned nothing of.
    pub fn make_room<'a>(&mut self, tracks: impl Iterator<Item = &'a mut Track>, learns: bool) -> Findings {
        let (mut removed, mut findings) = (Vec::new(), Findings::default());
        limits::forget_sensors(&mut self.catalog, self.settings.limits.sensors, learns, &mut removed);
        if !removed.is_empty() {
            self.change_log.retain(|sensor| self.catalog.contains(sensor));
            tracks.for_each(|track| track.retain(|sensor| self.catalog.contains(sensor)));
        }
        if learns {
            limits::forget_composites(&mut self.catalog, self.settings.limits.fluents, &mut removed);
        }
        self.totals.count_removed(removed, &mut findings);
        findings
    }

    /// Sets a track's sensors to a vector. Any transitions that this returns must be passed to [`Learner::observe`].
    pub fn read(&mut self, track: &mut Track, vector: &Vector, time: f64) -> Vec<Transition> {
        track.read(vector, time, &self.settings.sensors, &mut self.catalog)
    }

    /// Like [`Learner::read`], for a vector whose `time` is before the track's `present`. It sets only sensors that
    /// have had no transition since `time`, and if it is an `on` or `bits` vector, only those that are unknown. Any
    /// transitions must be observed at the present.
    pub fn read_late(&mut self, track: &mut Track, vector: &Vector, time: f64, present: f64) -> Vec<Transition> {
        track.read_late(vector, time, present, &self.settings.sensors, &mut self.catalog)
    }

    /// Learns from the transitions of one vector, and adds to the findings.
    pub fn observe(
        &mut self,
        track: &mut Track,
        transitions: &[Transition],
        input: VectorInput,
        findings: &mut Findings,
    ) {
        let (step, learns) = (self.retention.next_step(), input.learns);
        let gap = input.time.gap.as_secs_f64().min(MAX_PAUSE);
        let changes = transitions.iter().filter(|transition| transition.is_change()).count();
        let rate = track.advance(step, input.time.present, gap, changes);
        self.totals.changes += changes as u64;
        if learns {
            self.exposure.add(gap, changes, rate);
            self.gaps = track.gaps();
        }
        self.change_log.record(track.log_cursor_mut(), transitions, gap, learns);

        let mut closings = Vec::new();
        for transition in transitions {
            let Some(spell) = track.end_spell(transition) else { continue };
            if learns {
                self.catalog[spell.sensor].learn_spell(spell.seconds(), spell.was_on, spell.is_whole, &self.settings);
            }
            if spell.is_whole && spell.was_on {
                closings.push(spell);
            }
        }
        if !closings.is_empty() {
            self.retention.note_track(track.id(), input.track);
            self.close(track, &mut closings, learns, findings);
        }
        self.totals.episodes += u64::from(!findings.completed.is_empty());
        if learns && self.reviews.is_due(self.exposure.changes) {
            self.review(findings);
        }
        self.retention.keep_within(self.settings.limits.occurrences, &mut self.catalog);
    }

    /// Puts the findings of the last vector into names.
    pub fn news(&self, Findings { completed, listed, unlisted }: Findings) -> Vec<News> {
        let listed = listed.into_iter().filter_map(|id| self.describe(id)).map(News::Listed);
        let episodes = episodes::finished(&self.catalog, &self.retention, &completed).into_iter().map(News::Episode);
        unlisted.into_iter().map(News::Unlisted).chain(listed).chain(episodes).collect()
    }

    /// One plain fluent for each pattern, with the strongest evidence first.
    pub fn fluents(&self) -> impl Iterator<Item = Description> {
        let listed = self.null_model().strongest_first(&self.catalog, self.catalog.listed().iter().copied());
        listed.into_iter().filter_map(|id| self.describe(id))
    }

    /// The `top` relations that are nearest to acceptance.
    pub fn candidates(&self, top: usize) -> Vec<Candidate> {
        self.candidates.best(top, &self.catalog, &self.null_model())
    }

    /// The evidence that a relation needs now.
    pub fn evidence_needed(&self) -> f64 {
        self.candidates.evidence_needed()
    }

    /// The listed fluents that are under way on a track, earliest first.
    pub fn under_way(&self, track: &Track) -> Vec<UnderWay> {
        TrackProgress::new(&self.catalog, &self.settings, track).under_way()
    }

    /// The outermost occurrences of the listed fluents, or all those of one `fluent`, on the tracks that are `wanted`.
    pub fn segmentation<'a>(
        &'a self,
        fluent: Option<&str>,
        wanted: impl Fn(&str) -> bool,
        live: impl Iterator<Item = (&'a Name, &'a Track)>,
    ) -> Result<Segmentation<'a>, UnknownFluent> {
        let only = fluent.map(|name| self.catalog.find_composite(name).ok_or(UnknownFluent)).transpose()?;
        Ok(Segmentation::new(&self.catalog, &self.retention, &self.settings, only, wanted, live))
    }

    /// What is likely to be on after each of these waits, which must rise.
    pub fn forecast_sensors(&self, track: &Track, waits: &[f64]) -> SensorForecast {
        self.change_log.forecast(&self.catalog, track.log_state(), waits)
    }

    /// The name of a sensor that has just had a transition.
    pub fn sensor_name(&self, transition: &Transition) -> &Name {
        &self.catalog[transition.sensor].name
    }

    /// None if no sensor has this name; else its state on the track, which is none if it is unknown there.
    pub fn sensor_state(&self, track: Option<&Track>, name: &str) -> Option<Option<bool>> {
        self.catalog.find_sensor(name).map(|sensor| track.and_then(|track| track.state(sensor)))
    }

    /// How many times a sensor has opened or closed.
    pub fn changes(&self) -> u64 {
        self.totals.changes
    }

    /// How many vectors have completed an occurrence of a listed fluent.
    pub fn episodes(&self) -> u64 {
        self.totals.episodes
    }

    /// The time from which episodes are whole, if earlier ones have been forgotten.
    pub fn remembered_since(&self) -> Option<f64> {
        self.retention.first_time()
    }

    /// How many distinct sensors it remembers.
    pub fn sensor_count(&self) -> usize {
        self.catalog.sensor_count()
    }

    /// How many sensors, listed fluents and candidate pairs it has.
    pub fn sizes(&self) -> [(&'static str, usize); 3] {
        [
            ("sensors", self.sensor_count()),
            ("fluents", self.catalog.listed().len()),
            ("candidates", self.candidates.size().kept),
        ]
    }

    /// How many of each it has forgotten or retired.
    pub fn forgotten(&self) -> [(&'static str, usize); 3] {
        [
            ("sensors", self.totals.sensors_forgotten),
            ("fluents", self.totals.fluents_retired),
            ("candidates", self.candidates.size().forgotten),
        ]
    }

    #[cfg(test)]
    pub(super) fn composite_count(&self) -> usize {
        self.catalog.composite_count()
    }

    fn close(&mut self, track: &mut Track, closings: &mut [EndedSpell], learns: bool, findings: &mut Findings) {
        let null = NullModel::new(&self.settings, self.exposure, track.gaps());
        let discovery = Discovery::new(&self.settings, &mut self.catalog, &mut self.candidates, null, track);
        let discovered = discovery.close(closings, self.retention.step(), learns, &mut findings.completed);
        self.retention.count_added(discovered.occurrences);
        if discovered.has_new_fluent {
            self.reviews.bring_forward(self.exposure.changes);
        }
    }

    fn review(&mut self, findings: &mut Findings) {
        self.reviews.plan_next(self.exposure.changes);
        let null = self.null_model();
        let mut review = Review::new(&self.settings, &mut self.catalog, null);
        self.totals.count_removed(review.retire(), findings);
        review.relist(&mut findings.listed, &mut findings.unlisted);
    }

    fn null_model(&self) -> NullModel {
        NullModel::new(&self.settings, self.exposure, self.gaps)
    }

    fn describe(&self, id: Id) -> Option<Description> {
        Description::new(id, &self.catalog, &self.candidates, &self.null_model())
    }
}

impl Totals {
    /// Those that were listed join the findings.
    #[inline]
    fn count_removed(&mut self, removed: Vec<Fluent>, findings: &mut Findings) {
        for fluent in removed {
            self.sensors_forgotten += usize::from(fluent.is_sensor());
            if fluent.is_listed() {
                self.fluents_retired += 1;
                findings.unlisted.push(fluent.name);
            }
        }
    }
}
