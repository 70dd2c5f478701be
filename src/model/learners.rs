//! The three learners, and how each feeds the next: a frame's propositions are a vector, whose changes are percepts.

use super::accuracy::Accuracy;
use super::live_track::LiveTrack;
use super::outcome::Outcome;
use super::parts::{Part, Provenances};
use super::settings::Settings;
use crate::clock::{Order, RecordTime};
use crate::fluent::{self, Findings, Transition, VectorInput};
use crate::observation::{Content, End, Name, Percept, Vector};
use crate::percept::{self, Outlook, PerceptInput, PerceptSettings, Predictor};
use crate::projection;
use compact_str::format_compact;
use std::borrow::Cow;
use std::mem::swap;

/// How many things of each kind a model remembers, or has forgotten.
pub type Census = smallvec::SmallVec<[(&'static str, usize); 12]>;

pub struct Learners {
    percepts: percept::Learner,
    accuracy: Accuracy,
    fluents: fluent::Learner,
    frames: projection::Learner,
    frozen: bool,
    /// Stands for a track that is not live.
    fresh_track: percept::Track,
}

/// What the learners are told of an observation, besides its content.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub track: &'a Name,
    pub seq: u64,
    pub time: RecordTime,
    /// Among how many predictions to look for it, at least.
    pub ranks: usize,
    pub is_alarming: &'a dyn Fn(f32) -> bool,
}

impl Learners {
    pub fn new(settings: &Settings) -> Self {
        let percepts = percept::Learner::new(settings.percepts.clone());
        let (fluents, frames) =
            (fluent::Learner::new(settings.vectors.clone()), projection::Learner::new(settings.frames.clone()));
        Self::of(percepts, Accuracy::default(), fluents, frames, settings.frozen)
    }

    pub fn of(
        percepts: percept::Learner,
        accuracy: Accuracy,
        fluents: fluent::Learner,
        frames: projection::Learner,
        frozen: bool,
    ) -> Self {
        Self { percepts, accuracy, fluents, frames, frozen, fresh_track: percept::Track::default() }
    }

    /// The learners that cannot take on these settings and keep what they know, each with the path of the setting.
    pub fn conflicts(
        &self,
        settings: &Settings,
        learned: &Provenances,
    ) -> impl Iterator<Item = (Part, String)> + use<> {
        let has_other_predictor = self.percepts.settings().predictor != settings.percepts.predictor;
        let percepts = (has_other_predictor && learned[Part::Percepts].has_learned_by(u64::MAX))
            .then(|| (Part::Percepts, "percepts.predictor".into()));
        let frames = self.frames.can_adopt(&settings.frames).err().map(|path| (Part::Frames, format!("frames.{path}")));
        percepts.into_iter().chain(frames)
    }

    /// Takes on all settings that do not conflict, and marks the parts that would have learned differently with them.
    pub fn adopt(&mut self, settings: &Settings, learned: &mut Provenances) {
        let conflicting = Vec::from_iter(self.conflicts(settings, learned).map(|(part, _)| part));
        learned.outdate(self.outdated_by(settings).chain(conflicting.iter().copied()));
        let (now, next) = (self.frames.settings(), &settings.frames);
        let reads_otherwise = |feature: &Name| now.of(feature) != next.of(feature);
        if now.propositions != next.propositions || next.propositions.values().any(|it| reads_otherwise(&it.feature)) {
            learned.outdate_after(Part::Frames, [Part::Vectors, Part::Percepts]);
        }

        let predictor = self.percepts.settings().predictor;
        if predictor == settings.percepts.predictor || conflicting.contains(&Part::Percepts) {
            self.percepts.adopt(&PerceptSettings { predictor, ..settings.percepts.clone() });
        } else {
            self.percepts = percept::Learner::new(settings.percepts.clone());
        }
        self.fluents.adopt(&settings.vectors);
        if !conflicting.contains(&Part::Frames) {
            self.frames.adopt(&settings.frames);
        }
        self.frozen = settings.frozen;
    }

    pub fn set_frozen(&mut self, frozen: bool) {
        self.frozen = frozen;
    }

    fn outdated_by(&self, settings: &Settings) -> impl Iterator<Item = Part> + use<> {
        let (now, next) = (self.percepts.settings(), &settings.percepts);
        // `auto` blends only to explain.
        let percepts = (now.window, now.closings) != (next.window, next.closings)
            || now.blending != next.blending && next.predictor != Predictor::Auto;
        let (now, next) = (self.fluents.settings(), &settings.vectors);
        let vectors = (now.tolerance, now.memory, now.acceptance) != (next.tolerance, next.memory, next.acceptance);
        // A feature that has only had values outside its range is unknown to the learner, and so never conflicts.
        let mut ranges = self.frames.settings().features.iter().filter(|(_, set)| set.range.is_some());
        let frames = ranges.any(|(name, set)| set.range != settings.frames.of(name).range);
        let parts = [(Part::Percepts, percepts), (Part::Vectors, vectors), (Part::Frames, frames)];
        parts.into_iter().filter_map(|(part, is_outdated)| is_outdated.then_some(part))
    }

    pub fn take_part(&mut self, part: Part, rebuilt: &mut Self) {
        match part {
            Part::Tracks => {}
            Part::Percepts => {
                swap(&mut self.percepts, &mut rebuilt.percepts);
                self.accuracy = rebuilt.accuracy;
            }
            Part::Vectors => swap(&mut self.fluents, &mut rebuilt.fluents),
            Part::Frames => swap(&mut self.frames, &mut rebuilt.frames),
        }
    }

    /// What the content says of sensors. A percept such as `(door+)` on a track where `door` is a sensor says the same
    /// as a vector would.
    #[inline]
    pub fn vector_of<'a>(&self, live: &LiveTrack, content: &'a Content) -> Option<Cow<'a, Vector>> {
        let states = match content {
            Content::Vector(vector) => return Some(Cow::Borrowed(vector)),
            Content::Percept(percept) => {
                let (sensors, (name, is_on)) =
                    (live.sensors()?, percept.interval().filter(|_| percept.args.is_empty())?);
                self.fluents.sensor_state(Some(sensors), name)?;
                vec![(name.into(), Some(is_on))]
            }
            Content::Frame(frame) => {
                self.frames.propositions(frame, |sensor| self.fluents.sensor_state(live.sensors(), sensor).flatten())
            }
        };
        (!states.is_empty()).then_some(Cow::Owned(Vector::Values(states)))
    }

    /// Comes before a vector. `tracks` are all the live ones, longest idle first.
    pub fn make_room_for_sensors<'a>(&mut self, tracks: impl Iterator<Item = &'a mut LiveTrack>) -> Findings {
        self.fluents.make_room(tracks.filter_map(|live| Some(&mut live.sensors.as_mut()?.track)), !self.frozen)
    }

    /// Comes after any observation.
    #[inline]
    pub fn make_room_for_names<'a>(&mut self, tracks: impl Iterator<Item = &'a mut LiveTrack>) {
        self.percepts.make_room(tracks.map(|live| &mut live.percepts.track), !self.frozen);
    }

    /// Scores some content, with its [vector](Learners::vector_of), and learns from it.
    #[inline]
    pub fn observe(
        &mut self,
        live: &mut LiveTrack,
        content: &Content,
        vector: Option<&Vector>,
        input: Input,
        outcome: &mut Outcome,
    ) {
        let Input { track, seq, time, .. } = input;
        (outcome.time, outcome.is_backward) = (time.seconds, time.is_backward());
        match (vector, content) {
            (Some(vector), _) => self.observe_vector(live, vector, input, outcome),
            (None, Content::Percept(percept)) => {
                let input = self.percept_input(live, input);
                let (score, expected) = self.percepts.observe(&mut live.percepts.track, percept, input);
                (outcome.score, outcome.expected) = (Some(score), expected);
            }
            (None, _) => {}
        }
        if let Content::Frame(frame) = content {
            live.frames.get_or_insert_default().observe(&mut self.frames, frame, track, seq, time, !self.frozen);
        }
        if let Some(score) = &outcome.score {
            self.accuracy.add(score);
        }
    }

    fn observe_vector(&mut self, live: &mut LiveTrack, vector: &Vector, input: Input, outcome: &mut Outcome) {
        let sensors = live.sensors.get_or_insert_default();
        let time = input.time.after(&mut sensors.vector_time);
        let transitions = match time.order {
            Order::Late if sensors.complete_time.is_some_and(|at| time.seconds < at && at <= time.present) => return,
            Order::Late => self.fluents.read_late(&mut sensors.track, vector, time.seconds, time.present),
            _ => self.fluents.read(&mut sensors.track, vector, time.present),
        };
        if matches!(vector, Vector::Values(values) if values.len() >= self.fluents.sensor_count()) {
            sensors.complete_time = Some(time.seconds);
        }
        if transitions.is_empty() && sensors.change_time.is_some() {
            return;
        }
        let (changes, first_states): (Vec<&Transition>, Vec<_>) =
            transitions.iter().partition(|transition| transition.is_change());
        let [changes, first_states] = [changes, first_states]
            .map(|transitions| Vec::from_iter(transitions.into_iter().map(|transition| self.percept_of(transition))));
        let time = time.since(&mut sensors.change_time);
        let vector_input = VectorInput { track: input.track, time, learns: !self.frozen };
        self.fluents.observe(&mut sensors.track, &transitions, vector_input, &mut outcome.findings);

        let input = self.percept_input(live, input);
        let scored = self.percepts.observe_switches(&mut live.percepts.track, &changes, &first_states, input);
        if let Some((score, expected)) = scored {
            (outcome.score, outcome.expected, outcome.changes) = (Some(score), expected, changes);
        }
    }

    #[inline]
    fn percept_input<'a>(&self, live: &mut LiveTrack, input: Input<'a>) -> PerceptInput<'a> {
        live.percepts.has_events = true;
        let (time, ranks) = (input.time.after(&mut live.percepts.time), input.ranks.max(self.accuracy.ranks_needed()));
        let is_alarming = input.is_alarming;
        PerceptInput { time, ranks, learns: !self.frozen, is_alarming }
    }

    /// A sensor that goes out of sight holds no longer.
    fn percept_of(&self, transition: &Transition) -> Percept {
        let sign = if transition.to == Some(true) { '+' } else { '-' };
        Percept { predicate: format_compact!("{}{sign}", self.fluents.sensor_name(transition)), args: Vec::new() }
    }

    /// Learns that a track has stopped.
    pub fn end(&mut self, live: LiveTrack, name: &Name, seq: u64, end: End) {
        if self.frozen {
            return;
        }
        // A track of frames alone has nothing to teach of how percepts end.
        match end {
            End::Finished if live.percepts.has_events => self.percepts.finish(&live.percepts.track),
            End::Finished => {}
            End::Cut => self.percepts.cut(&live.percepts.track),
        }
        if let Some(frames) = live.frames {
            frames.finish(&mut self.frames, name, seq, end);
        }
    }

    /// What comes next on a track, or on a fresh one.
    pub fn outlook<'a>(&'a self, live: Option<&'a LiveTrack>) -> Outlook<'a> {
        let outlook = self.percepts.outlook(self.percept_track(live));
        if self.fluents.sensor_count() == 0 {
            return outlook;
        }
        let sensors = live.and_then(LiveTrack::sensors);
        outlook.among_sensors(move |name| self.fluents.sensor_state(sensors, name))
    }

    pub fn percept_track<'a>(&'a self, live: Option<&'a LiveTrack>) -> &'a percept::Track {
        live.map_or(&self.fresh_track, |live| &live.percepts.track)
    }

    pub fn percepts(&self) -> &percept::Learner {
        &self.percepts
    }

    pub fn accuracy(&self) -> Accuracy {
        self.accuracy
    }

    pub fn fluents(&self) -> &fluent::Learner {
        &self.fluents
    }

    pub fn frames(&self) -> &projection::Learner {
        &self.frames
    }

    pub fn learns(&self) -> bool {
        !self.frozen
    }

    pub fn sizes(&self) -> Census {
        let frames = [("features", self.frames.feature_count()), ("cases", self.frames.case_count())];
        census([&self.percepts.sizes(), &self.fluents.sizes(), &frames])
    }

    pub fn forgotten(&self) -> Census {
        census([&self.percepts.forgotten(), &self.fluents.forgotten(), &[("cases", self.frames.forgotten_cases())]])
    }
}

/// It is taken after each write, and copying slices is much quicker than collecting a chain.
#[inline]
fn census(learners: [&[(&'static str, usize)]; 3]) -> Census {
    let mut census = Census::new();
    learners.into_iter().for_each(|counts| census.extend_from_slice(counts));
    census
}
