//! Answers depend on the observations alone: not on how they were split, sent, stored or read.

use crate::harness::{Service, to_json};
use portent::observation::{Content, End, Observation, Reading, Vector};
use portent::percept::Predictor;
use portent::worlds::{Duel, Dungeon, Robot};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};
use strum::VariantArray;

#[derive(Clone, Copy, Debug)]
enum Step {
    Post(usize),
    Socket(usize),
    Read,
    Kill,
    Stop,
    Relearn,
}

/// Checks a property on so many seeded cases.
pub fn for_all<S: Strategy>(cases: u32, inputs: S, check: impl Fn(S::Value)) {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    let config = ProptestConfig { cases, max_shrink_iters: 32, rng_seed, failure_persistence, ..Default::default() };
    let passes = |input| {
        check(input);
        Ok(())
    };
    TestRunner::new(config).run(&inputs, passes).unwrap();
}

fn step() -> impl Strategy<Value = Step> {
    let size = || prop_oneof![1..4usize, 1..400usize];
    prop_oneof![
        4 => size().prop_map(Step::Post),
        4 => size().prop_map(Step::Socket),
        2 => Just(Step::Read),
        1 => Just(Step::Kill),
        1 => Just(Step::Stop),
        1 => Just(Step::Relearn),
    ]
}

/// Dungeon percepts over many tracks, with ends, stray times and enough names to reach every limit of [`cramped`].
pub fn unruly(seed: u64, len: usize) -> Vec<Observation> {
    let (mut random, mut track) = (fastrand::Rng::with_seed(seed), 0);
    let spoil = |mut observation: Observation| {
        track = if random.u8(..12) == 0 { random.u32(..200) } else { track };
        observation.track = track.to_string().into();
        let Some(Content::Percept(percept)) = &mut observation.content else { unreachable!() };
        match random.u8(..60) {
            0..6 => observation.time = None,
            6 => observation.time = Some([-1e300, 0.0, 1e300][random.usize(..3)]),
            7 => observation.end = Some([End::Finished, End::Cut][random.usize(..2)]),
            8 => (observation.content, observation.end) = (None, Some(End::Finished)),
            9..16 => percept.predicate.insert_str(0, &random.u8(..).to_string()),
            16..22 => percept.args[0] = random.u16(..).to_string().into(),
            _ => {}
        }
        observation
    };
    Dungeon::new(seed).take(len).map(spoil).collect()
}

/// The changes of robots on a few tracks, with percepts, stray times, ends, and sensors that pass or go out of sight.
fn unruly_vectors(seed: u64, len: usize) -> Vec<Observation> {
    let (mut random, mut robots) =
        (fastrand::Rng::with_seed(seed), [1, 2, 3].map(|robot| (Robot::new(seed ^ robot), None)));
    let next = |percept: Observation| {
        let track = random.usize(..robots.len());
        let (robot, last) = &mut robots[track];
        let change =
            Observation { track: track.to_string().into(), ..robot.find(|tick| tick.content != *last).unwrap() };
        last.clone_from(&change.content);
        let set = |name: String, state| Some(Content::Vector(Vector::Values(vec![(name.into(), state)])));
        match random.u16(..400) {
            0 => Observation { end: Some(End::Finished), ..change },
            1 => Observation { time: Some([-1e300, 1e300][random.usize(..2)]), ..change },
            2 => Observation { content: set("near".into(), None), ..change },
            3..20 => Observation { content: set(random.u16(..).to_string(), Some(true)), ..change },
            20..25 => Observation { content: percept.content, ..change },
            _ => change,
        }
    };
    Dungeon::new(seed).take(len).map(next).collect()
}

/// Duels on a few tracks at uneven times, with holes, outliers, ends, and features that come late.
fn unruly_frames(seed: u64, len: usize) -> Vec<Observation> {
    let (mut random, mut duel, mut time) = (fastrand::Rng::with_seed(seed), Duel::new(seed), 0.0);
    let spoil = |(at, mut observation): (usize, Observation)| {
        time += 0.5 + random.f64();
        (observation.time, observation.track) = (Some(time), (at / 40 % 3).to_string().into());
        let Some(Content::Frame(frame)) = &mut observation.content else { unreachable!() };
        match random.u8(..100) {
            0 => observation.end = Some(End::Finished),
            1 => observation.time = Some([-1e300, 1e300][random.usize(..2)]),
            2 => frame.values[0].1 = Some(Reading::Real(1e20)),
            3..8 => frame.values[1].1 = None,
            8 => frame.values.push((format!("late{}", at / 300).into(), Some(Reading::Flag(random.bool())))),
            _ => {}
        }
        observation
    };
    std::iter::repeat_with(|| duel.watch().frames).flatten().take(len).enumerate().map(spoil).collect()
}

pub fn cramped() -> Value {
    let percepts = json!({
        "predicates": 64, "constants": 64, "contexts": 500, "situations": 64, "tracks": 64, "intervals": 64,
        "precedents": 64,
    });
    let vectors = json!({"sensors": 64, "fluents": 64, "candidates": 64, "occurrences": 500});
    let frames = json!({"limits": {"cases": 100}, "propositions": {"near": {"feature": "distance", "below": 1.5}}});
    json!({"percepts": {"limits": percepts}, "vectors": {"limits": vectors}, "frames": frames})
}

fn watchful() -> Value {
    let watches = json!({
        "odd": {"rarity_below": 0.05},
        "fight": {"atom": "(hit ? ?)", "within": 3, "above": 0.7},
        "near": {"atom": "(near+)", "within": 5, "above": 0.3},
    });
    json!({"watches": watches, "tracks": {"idle": 300, "last": ["die", "stall-"]}})
}

fn answers(service: &Service, stream: &str, track: &str) -> Vec<String> {
    let questions = [
        &format!("/predictions?track={track}&top=20&steps=3&explain=true"),
        &format!("/projection?track={track}&steps=7&explain=true"),
        &format!("/chance?track={track}&atom=(goE+?+east)&within=5&rank=true&top=3"),
        &format!("/chance?track={track}&atom=(near%2B)"),
        "/alerts?limit=1000",
        "/situations",
        "/tracks",
        "/fluents",
        "/episodes?limit=1000",
        "/history",
        "",
    ];
    let decision = service.send("POST", &format!("{stream}/decision"), &[], json!({"track": track}).to_string()).text;
    questions
        .map(|question| service.text(&format!("{stream}{question}")).replacen(stream, "", 1))
        .into_iter()
        .chain([decision])
        .collect()
}

#[test]
fn any_way_of_sending_gives_the_same_answers() {
    check_equivalence(Predictor::Auto, &[unruly, unruly_vectors], 24);
}

#[test]
fn so_it_does_with_frames() {
    check_equivalence(Predictor::Auto, &[unruly_frames], 5);
}

#[test]
fn so_it_does_with_each_of_the_papers_predictors() {
    Predictor::VARIANTS
        .iter()
        .skip(1)
        .for_each(|&predictor| check_equivalence(predictor, &[unruly, unruly_vectors], 3));
}

fn check_equivalence(predictor: Predictor, worlds: &[fn(u64, usize) -> Vec<Observation>], cases: u32) {
    for_all(
        cases,
        (any::<u64>(), any::<bool>(), 0..worlds.len(), prop::collection::vec(step(), 8..30)),
        |(seed, is_cramped, world, steps)| {
            let (observations, mut service) = (worlds[world](seed, 12_000), Service::start());
            for stream in ["pieces", "whole"] {
                service.put(stream, if is_cramped { cramped() } else { json!({}) });
                service.put(stream, json!({"percepts": {"predictor": predictor}}));
                if seed % 2 == 0 {
                    service.put(stream, watchful());
                }
            }
            let (mut sent, mut scores) = (0, Vec::new());
            for step in [Step::Post(5)].into_iter().chain(steps) {
                let mut take = |len: usize| {
                    sent += len;
                    to_json(&observations[sent - len..sent])
                };
                match step {
                    Step::Post(len) => scores.push(service.post("pieces/percepts", take(len).to_string())),
                    Step::Socket(len) => {
                        let mut socket = service.socket("pieces/ws");
                        socket.send(json!({"type": "percepts", "id": 1, "data": take(len)}));
                        scores.push(socket.next_of(&["ack", "error"]));
                    }
                    Step::Read => drop(answers(&service, "pieces", &observations[sent - 1].track)),
                    Step::Kill | Step::Stop => {
                        if matches!(step, Step::Kill) {
                            service.kill()
                        } else {
                            service.stop()
                        }
                        service.resume();
                    }
                    Step::Relearn => [json!(7), json!(null)]
                        .into_iter()
                        .for_each(|window| drop(service.put("pieces", json!({"percepts": {"window": window}})))),
                }
            }
            let whole = service.post("whole/percepts?each=true", to_json(&observations[..sent]).to_string());
            for reply in scores.iter().filter(|reply| reply["accepted"] != 0) {
                assert_eq!(&reply["scored"], &whole["results"][reply["seq"].as_u64().unwrap() as usize - 1]);
            }
            let track = &observations[sent - 1].track;
            assert_eq!(answers(&service, "pieces", track), answers(&service, "whole", track));
        },
    );
}
