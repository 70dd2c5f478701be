use super::*;
use crate::clock::RecordTime;
use crate::observation::{Content, Name, Observation, Vector};
use crate::worlds::{Noise, Robot};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// A learner with one track.
#[derive(Serialize, Deserialize)]
struct Stream {
    learner: Learner,
    track: Track,
    present: f64,
    last_observed: f64,
}

impl Stream {
    fn new(settings: VectorSettings) -> Self {
        Self { learner: Learner::new(settings), track: Track::default(), present: 0.0, last_observed: 0.0 }
    }

    fn send(&mut self, time: f64, vector: &Vector) -> Vec<News> {
        let Self { learner, track, present, last_observed } = self;
        let mut findings = learner.make_room([&mut *track].into_iter(), true);
        *present = time.max(*present);
        let transitions = match time < *present {
            true => learner.read_late(track, vector, time, *present),
            false => learner.read(track, vector, time),
        };
        let pause = Duration::from_secs_f64(*present - std::mem::replace(last_observed, *present));
        let mut time = RecordTime::of_gap(pause);
        time.present = *present;
        let input = VectorInput { track: &Name::default(), time, learns: true };
        learner.observe(track, &transitions, input, &mut findings);
        learner.news(findings)
    }

    fn play(&mut self, observations: impl Iterator<Item = Observation>) -> Vec<News> {
        let send = |observation: Observation| match observation.content {
            Some(Content::Vector(vector)) => self.send(self.present + 1.0, &vector),
            _ => Vec::new(),
        };
        observations.flat_map(send).collect()
    }

    fn states<const N: usize>(&self, names: [&str; N]) -> [Option<bool>; N] {
        names.map(|name| self.learner.sensor_state(Some(&self.track), name).flatten())
    }

    fn listed(&self) -> Vec<Name> {
        let mut listed = Vec::from_iter(self.learner.fluents().map(|fluent| fluent.expression));
        listed.sort();
        listed
    }
}

fn values(states: &[(&str, bool)]) -> Vector {
    Vector::Values(states.iter().map(|&(name, is_on)| (name.into(), Some(is_on))).collect())
}

fn on(names: &[&str]) -> Vector {
    Vector::On(names.iter().map(|&name| name.into()).collect())
}

#[test]
fn a_late_vector_sets_only_the_sensors_that_have_not_changed_since() {
    let mut stream = Stream::new(VectorSettings::default());
    stream.send(1.0, &values(&[("door", false), ("lamp", false)]));
    stream.send(10.0, &values(&[("lamp", true)]));
    stream.send(5.0, &values(&[("door", true), ("lamp", false)]));
    assert_eq!(stream.states(["door", "lamp"]), [Some(true), Some(true)]);

    stream.send(7.0, &values(&[("door", false)]));
    stream.send(6.0, &values(&[("door", true)]));
    assert_eq!(stream.states(["door"]), [Some(false)]);
}

#[test]
fn a_late_list_of_all_that_is_on_undoes_no_later_one() {
    let mut stream = Stream::new(VectorSettings::default());
    stream.send(1.0, &on(&["door"]));
    stream.send(10.0, &on(&["door"]));
    stream.send(5.0, &on(&["lamp"]));
    assert_eq!(stream.states(["door", "lamp"]), [Some(true), Some(false)]);
}

#[test]
fn other_settings_keep_the_fluents_and_a_lower_limit_tells_of_those_that_go() {
    let mut stream = Stream::new(VectorSettings::default());
    stream.play(Robot::new(1).take(4_000));
    let before = stream.listed();
    let mut settings = VectorSettings { tolerance: Some(0.5), memory: Some(50.0), ..VectorSettings::default() };
    stream.learner.adopt(&settings);
    assert!(before.len() > 3 && stream.listed() == before, "{before:?}");

    settings.limits.fluents = 3;
    stream.learner.adopt(&settings);
    let news = stream.play(Robot::new(1).take(1));
    let after = stream.listed();
    assert_eq!(stream.learner.composite_count(), 3);
    assert!(before.iter().all(|name| after.contains(name) || news.contains(&News::Unlisted(name.clone()))));
}

#[test]
fn coincidences_under_a_wide_tolerance_are_no_evidence_under_a_narrow_one() {
    let mut settings = VectorSettings { tolerance: Some(30.0), ..VectorSettings::default() };
    let (mut stream, mut noise) = (Stream::new(settings.clone()), Noise::new(1, 8));
    stream.play(noise.by_ref().take(1_500));
    settings.tolerance = Some(0.0);
    stream.learner.adopt(&settings);
    stream.play(noise.take(1_500));
    assert_eq!(stream.learner.composite_count(), 0);
}

#[test]
fn any_settings_can_be_adopted_at_any_time_and_saving_makes_no_difference() {
    for seed in 0..3 {
        let (mut random, mut robot) = (Rng::with_seed(seed), Robot::new(seed));
        let mut stream = Stream::new(VectorSettings::default());
        for _ in 0..12 {
            let [sensors, fluents, candidates, occurrences] = [(); 4].map(|()| [6, 64, 5_000][random.usize(..3)]);
            let [tolerance, memory] = [(); 2].map(|()| [None, Some(0.0), Some(4.0)][random.usize(..3)]);
            let acceptance = [Acceptance::EValue, Acceptance::ChiSquare][random.usize(..2)];
            let limits = VectorLimits { sensors, fluents, candidates, occurrences: occurrences.max(64) };
            let settings = VectorSettings { sensors: Vec::new(), tolerance, memory, acceptance, limits };
            let mut copy: Stream = postcard::from_bytes(&postcard::to_stdvec(&stream).unwrap()).unwrap();
            let observations = Vec::from_iter(robot.by_ref().take(600));
            let [answers, copied] = [&mut stream, &mut copy].map(|stream| {
                stream.learner.adopt(&settings);
                let news = stream.play(observations.iter().cloned());
                let Stream { learner, track, .. } = stream;
                learner.make_room([&mut *track].into_iter(), true);
                let segmentation = learner
                    .segmentation(None, |_| true, [(&Name::default(), &*track)].into_iter())
                    .map(|it| it.boundaries);
                (news, segmentation.unwrap(), learner.under_way(track), learner.candidates(5), learner.forgotten())
            });
            assert_eq!(answers, copied);

            let learner = &mut stream.learner;
            assert!(learner.sensor_count() <= sensors && learner.composite_count() <= fluents);
            assert!(learner.sizes()[2].1 <= candidates);
            let saved = postcard::to_stdvec(learner).unwrap();
            learner.adopt(&settings);
            assert!(saved == postcard::to_stdvec(learner).unwrap());
        }
    }
}
