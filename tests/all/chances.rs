//! The chance of a percept to come.

use crate::equivalence::{cramped, for_all, unruly};
use crate::harness::{FOXES, Service, to_json};
use portent::model::{Model, Settings};
use portent::observation::{End, Frame, Observation, Percept, Vector};
use portent::percept::{Chance, Predictor};
use portent::worlds::Dungeon;
use proptest::prelude::*;
use serde_json::{Value, json};
use strum::VariantArray;

pub fn model_with(settings: Value) -> Model {
    Model::new(&Settings::default().merged(settings.as_object().unwrap()).unwrap())
}

pub fn event(track: impl ToString, time: f64, predicate: &str) -> Observation {
    Observation { track: track.to_string().into(), time: Some(time), ..Percept::new(predicate, &[]).into() }
}

pub fn teach(model: &mut Model, observations: impl IntoIterator<Item = Observation>) {
    observations.into_iter().for_each(|observation| drop(model.observe(&observation, 0)));
}

/// A patient every 100 seconds. After `fever` 80% are admitted 30 seconds later, and after `cough` 10%.
pub fn ward(seed: u64, patients: u32, ends: bool) -> Vec<Observation> {
    let mut random = fastrand::Rng::with_seed(seed);
    let stay = |patient: u32| {
        let (sign, risk) = if random.bool() { ("fever", 0.8) } else { ("cough", 0.1) };
        let steps = ["arrive", sign, "test", "wait"].into_iter().chain((random.f64() < risk).then_some("admit"));
        let mut stay =
            Vec::from_iter(steps.zip(0..).map(|(step, at)| event(patient, f64::from(100 * patient + 10 * at), step)));
        stay.last_mut().unwrap().end = ends.then_some(End::Finished);
        stay
    };
    (0..patients).flat_map(stay).collect()
}

fn ask(model: &Model, track: &str, pattern: &str, within: Option<f64>) -> Chance {
    model.inquire(&pattern.parse().unwrap(), within).chance(track)
}

#[track_caller]
fn assert_near(value: f32, expected: f32, margin: f32) {
    assert!((value - expected).abs() <= margin, "{value} is not within {margin} of {expected}");
}

fn add_patients(model: &mut Model, time: f64) {
    for sign in ["fever", "cough"] {
        teach(
            model,
            ["arrive", sign, "test"].iter().zip(0..).map(|(step, at)| event(sign, time + 10.0 * f64::from(at), step)),
        );
    }
}

#[test]
fn every_predictor_tells_the_chance_from_what_came_earlier_on_the_track() {
    for predictor in Predictor::VARIANTS {
        let mut model = model_with(json!({"percepts": {"predictor": predictor}}));
        teach(&mut model, ward(1, 600, true));
        add_patients(&mut model, 60_000.0);
        let fever = ask(&model, "fever", "(admit)", None);
        // Recent patients count most, and only 20 of the last 30 with a fever were admitted.
        assert_near(fever.probability, 0.8, 0.15);
        assert_near(fever.eta.unwrap(), 20.0, 5.0);
        assert_near(ask(&model, "cough", "(admit)", None).probability, 0.1, 0.1);
        assert_near(ask(&model, "fever", "(admit)", Some(15.0)).probability, 0.0, 0.1);
        assert_near(ask(&model, "fresh", "(admit)", None).probability, 0.45, 0.12);
    }
}

#[test]
fn a_track_that_falls_silent_is_a_miss_but_one_that_was_cut_is_not() {
    let chance_after = |observations: Vec<Observation>| {
        let mut model = model_with(json!({"percepts": {"predictor": "vomm"}}));
        teach(&mut model, observations);
        add_patients(&mut model, 60_000.0);
        ["fever", "cough"].map(|track| ask(&model, track, "(admit)", Some(60.0)).probability)
    };
    assert_near(chance_after(ward(2, 600, false))[1], 0.1, 0.1);

    let is_cut = |observation: &Observation| observation.track.ends_with(['1', '2', '3']);
    let cut = ward(2, 600, true).into_iter().filter_map(|observation| match observation.time.unwrap() % 100.0 {
        20.0 if is_cut(&observation) => Some(Observation { end: Some(End::Cut), ..observation }),
        30.0.. if is_cut(&observation) => None,
        _ => Some(observation),
    });
    assert_near(chance_after(cut.collect())[0], 0.8, 0.12);
}

#[test]
fn a_constant_that_has_never_matched_has_the_chance_of_its_part() {
    let mut model = model_with(json!({}));
    let visit = |fox: u32| format!("(come Fox{fox}) (sniff Fox{fox}) (eat Fox{fox}) (leave Fox{fox})");
    let visits = String::from_iter((0..50).map(visit)) + "(come Vixen)";
    teach(&mut model, portent::input::records(&visits).unwrap());
    assert!(ask(&model, "", "(leave Vixen)", Some(3.0)).probability > 0.8);
    assert!(ask(&model, "", "(leave Vixen)", Some(2.0)).probability < 0.1);
    assert!(ask(&model, "", "(leave Fox7)", Some(3.0)).probability < 0.1);
}

#[test]
fn the_chance_of_a_change_rises_while_nothing_changes() {
    let as_vector = |phase: u32| Vector::Values(vec![("hot".into(), Some(phase >= 30))]).into();
    let as_frame = |phase: u32| Frame::of([("heat", f64::from(phase))]).into();
    for observe in [&as_vector as &dyn Fn(u32) -> Observation, &as_frame] {
        let mut model = model_with(json!({"frames": {"propositions": {"hot": {"feature": "heat", "above": 29.5}}}}));
        teach(&mut model, (0..4_003).map(|tick| observe(tick % 40)));
        assert!(ask(&model, "", "(hot+)", Some(10.0)).probability < 0.15);
        teach(&mut model, (3..26).map(observe));
        let late = ask(&model, "", "(hot+)", Some(10.0));
        assert!(late.probability > 0.7 && late.eta.unwrap() < 10.0, "{late:?}");
    }
}

#[test]
fn chances_in_the_dungeon_come_true_as_often_as_they_say() {
    let (dungeon, mut model) = (Vec::from_iter(Dungeon::new(3).take(9_100)), model_with(json!({})));
    let mut rows = Vec::new();
    for (at, observation) in dungeon.iter().enumerate().take(9_000) {
        model.observe(observation, 0);
        if at > 5_000 && at % 23 == 0 {
            let mut soon =
                dungeon[at + 1..].iter().take_while(|later| later.time <= observation.time.map(|now| now + 4.0));
            let came = soon.any(|later| later.percept().unwrap().predicate == "hit");
            rows.push((ask(&model, "", "(hit ? ?)", Some(4.0)).probability, f32::from(came)));
        }
    }
    let mean = |of: &dyn Fn(&(f32, f32)) -> f32| rows.iter().map(of).sum::<f32>() / rows.len() as f32;
    let rate = mean(&|row| row.1);
    assert_near(mean(&|row| row.0), rate, 0.08);
    assert!(mean(&|row| (row.0 - row.1).powi(2)) < 0.9 * rate * (1.0 - rate));
}

#[test]
fn a_frozen_stream_follows_its_tracks_and_keeps_its_chances() {
    let mut model = model_with(json!({}));
    teach(&mut model, ward(3, 300, true));
    model.set_frozen(true);
    add_patients(&mut model, 30_000.0);
    let before = ask(&model, "fever", "(admit)", None);
    assert_near(before.probability, 0.8, 0.15);
    teach(&mut model, ward(4, 300, true).into_iter().filter(|step| step.percept().unwrap().predicate != "admit"));
    assert_eq!(ask(&model, "fever", "(admit)", None), before);
}

#[test]
fn any_stream_gives_a_probability_and_an_eta_within_the_time() {
    for_all(24, (any::<u64>(), 1..1_500usize, prop::option::of(0.0..50.0)), |(seed, len, within)| {
        let mut settings = cramped();
        settings["percepts"]["limits"]["precedents"] = json!(300);
        let mut model = model_with(settings);
        teach(&mut model, unruly(seed, len));
        for pattern in ["(loc+ ? ?)", "(goE ? east)", "(die ?)"] {
            let ranking = model.inquire(&pattern.parse().unwrap(), within).ranking(5);
            assert!(ranking.is_sorted_by(|a, b| a.1.probability >= b.1.probability));
            for (_, Chance { probability, eta, .. }) in ranking {
                assert!((0.0..=1.0).contains(&probability), "{probability}");
                assert!(eta.is_none_or(|eta| (0.0..=within.unwrap_or(1e12) + 0.01).contains(&eta.into())), "{eta:?}");
            }
        }
    });
}

#[test]
fn live_tracks_are_ranked_by_the_answers_that_each_would_get() {
    let service = Service::start();
    service.post("ward/percepts", to_json(&ward(5, 300, true)).to_string());
    let waiting = ["fever", "cough"].map(|sign| [event(sign, 3e4, "arrive"), event(sign, 3e4 + 10.0, sign)]);
    service.post("ward/percepts", to_json(waiting.as_flattened()).to_string());
    let ranked = service.get("ward/chance?atom=(admit)&rank=true");
    let tracks = ranked["tracks"].as_array().unwrap();
    assert_eq!(Vec::from_iter(tracks.iter().map(|item| &item["track"])), ["fever", "cough"]);
    assert_eq!(tracks[0]["probability"], service.get("ward/chance?atom=(admit)&track=fever")["probability"]);
    assert!(tracks[0]["reasons"][0]["weight"].as_f64().unwrap() > 0.0);
    assert_eq!(service.get("ward/chance?atom=(admit)&rank=true"), ranked);
}

#[test]
fn a_typo_shows_and_a_malformed_question_is_refused() {
    let service = Service::start();
    service.post("s/percepts", FOXES);
    for (atom, unknown) in [("(lco%2B+?+?)", "lco+"), ("(goE+?)", "goE"), ("(goE+%22?%22+east)", "?")] {
        let reply = service.get(&format!("s/chance?atom={atom}"));
        assert_eq!((&reply["probability"], &reply["eta"]), (&json!(0.0), &Value::Null));
        assert_eq!(reply["unknown"], json!([unknown]));
        assert!(reply["note"].as_str().unwrap().contains("unknown"));
    }
    for (query, field, cause) in [
        ("", "atom", "must be given"),
        ("atom=goE", "atom", "expected `(`"),
        ("atom=(goE", "atom", "not closed"),
        ("atom=(?+a)", "atom", "must be named"),
        ("atom=(a)(b)", "atom", "one atom"),
        (&format!("atom=(a{})", "+?".repeat(33)), "atom", "at most 32"),
        ("atom=(a)&within=-1", "within", "from 0"),
        ("atom=(a)&within=NaN", "within", "from 0"),
    ] {
        let problem = service.send("GET", &format!("s/chance?{query}"), &[], "").problem(400);
        assert_eq!(problem["field"], field);
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    service.send("GET", "absent/chance?atom=(a)", &[], "").problem(404);
}
