//! Changing the settings of a learner that has learned.

use super::{FrameInput, FrameSettings, Learner, Question, Request, Track};
use crate::clock::TrackClock;
use crate::observation::{End, Frame, Name, Reading};
use serde_json::{Value, json};

/// A learner and one track of a tank, whose level follows its valve and earns most at 0.5.
struct Tank {
    learner: Learner,
    track: Track,
    seq: u64,
    level: f64,
    random: fastrand::Rng,
}

fn settings(document: Value) -> FrameSettings {
    serde_json::from_value(document).unwrap()
}

fn limited(cases: usize) -> FrameSettings {
    settings(json!({"limits": {"cases": cases}}))
}

impl Tank {
    fn new(settings: FrameSettings) -> Self {
        let (learner, random) = (Learner::new(settings), fastrand::Rng::with_seed(1));
        Self { learner, track: Track::default(), seq: 0, level: 0.0, random }
    }

    fn run(mut self, frames: usize) -> Self {
        for _ in 0..frames {
            let valve = self.random.i64(0..=1);
            let frame = Frame {
                controls: vec![("valve".into(), Some(Reading::Whole(valve)))],
                rewards: vec![("steady".into(), -(self.level - 0.5).abs())],
                ..Frame::of([("level", self.level)])
            };
            self.seq += 1;
            let mut clock = TrackClock::default();
            let [_, time] = [self.seq - 1, self.seq].map(|seq| clock.read(Some(seq as f64)));
            let input = FrameInput { track: &Name::default(), seq: self.seq, time, learns: true };
            self.learner.observe(&mut self.track, &frame, input);
            self.level = 0.8 * self.level + 0.2 * valve as f64;
        }
        self
    }

    fn adopt(mut self, settings: &FrameSettings) -> Self {
        assert_eq!(self.learner.can_adopt(settings), Ok(()));
        self.learner.adopt(settings);
        assert_eq!(self.learner.settings(), settings);
        self
    }

    fn counts(&self) -> (usize, usize) {
        (self.learner.case_count(), self.learner.forgotten_cases())
    }

    fn saved(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.learner).unwrap()
    }

    fn assert_knows_the_tank(&self) {
        let projection = self.learner.project(&self.track, &Question::steps(20)).unwrap();
        let next = projection.steps[0].estimates[0].value.as_ref().and_then(Reading::number).unwrap();
        assert!((next - self.level).abs() < 0.01, "{next} is not {}", self.level);
        for (level, valve) in [(0.2, 1), (0.8, 0)] {
            let request = Request { values: Frame::of([("level", level)]).values, ..Request::default() };
            let decision = self.learner.decide(&Track::default(), &request, None).unwrap();
            assert_eq!(decision.candidates[0].controls, [("valve".into(), Some(Reading::Whole(valve)))]);
        }
    }
}

#[test]
fn only_settings_that_shaped_what_was_learned_need_relearning() {
    let learner = Tank::new(FrameSettings::default()).run(20).learner;
    for (document, path) in [
        (json!({"projector": "trees"}), "projector"),
        (json!({"controls": ["level"]}), "controls"),
        (json!({"features": {"level": {"period": 360}}, "projector": "trees"}), "features.level.period"),
        (json!({"features": {"valve": {"range": [0, 1]}}}), "features.valve.range"),
        (json!({"features": {"level": {"kind": "category"}}}), "features.level.kind"),
    ] {
        let changed = settings(document);
        assert_eq!(learner.can_adopt(&changed), Err(path.into()));
        let other = Tank::new(changed).run(20).learner;
        assert_eq!(other.can_adopt(&FrameSettings::default()), Err(path.into()));
    }
}

#[test]
fn settings_that_made_no_difference_so_far_give_the_learner_that_always_had_them() {
    let later = settings(json!({
        "controls": ["valve", "pump"],
        "features": {"course": {"period": 360}, "level": {}},
        "propositions": {"full": {"feature": "level", "above": 0.9}},
        "limits": {"cases": 150},
    }));
    for first in [limited(100), limited(10_000), later.clone()] {
        let tank = Tank::new(first).run(90).adopt(&later).run(120);
        assert!(tank.saved() == Tank::new(later.clone()).run(210).saved());
        assert_eq!(tank.learner.propositions(&Frame::of([("level", 1.0)]), |_| None), [("full".into(), Some(true))]);
    }
}

#[test]
fn anything_may_change_before_the_first_frame() {
    let trees = settings(json!({"projector": "trees", "features": {"level": {"range": [0, 1]}}}));
    assert!(Tank::new(limited(64)).adopt(&trees).run(50).saved() == Tank::new(trees).run(50).saved());
}

#[test]
fn a_lowered_limit_forgets_and_counts_and_a_raised_one_makes_room() {
    let lowered = || Tank::new(FrameSettings::default()).run(400).adopt(&limited(100));
    let mut tank = lowered();
    assert_eq!(tank.counts(), (100, 299));
    assert!(tank.saved() == lowered().saved());
    tank.assert_knows_the_tank();
    tank.learner.finish(tank.track.clone(), &Name::default(), tank.seq, End::Finished);

    let tank = lowered().run(100);
    assert_eq!(tank.counts(), (100, 399));
    tank.assert_knows_the_tank();

    let tank = tank.adopt(&limited(200)).run(50);
    assert_eq!(tank.counts(), (150, 399));
    tank.assert_knows_the_tank();
}
