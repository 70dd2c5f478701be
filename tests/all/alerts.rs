//! Watches and their alerts, and the settings that end tracks.

use crate::chances::{event, model_with, teach, ward};
use crate::equivalence::{for_all, unruly};
use crate::harness::{Service, to_json};
use portent::model::Model;
use portent::observation::{Frame, Observation, Vector};
use portent::percept::Predictor;
use proptest::prelude::*;
use serde_json::{Value, json};
use std::ops::Range;
use strum::VariantArray;

/// `(a) (b) (c) (d)` over and over, with `(d)` in place of each fault.
fn cycle(span: Range<usize>, faults: &[usize]) -> String {
    span.map(|at| ["(a)", "(b)", "(c)", "(d)"][if faults.contains(&at) { 3 } else { at % 4 }]).collect()
}

fn odd() -> Value {
    json!({"watches": {"odd": {"rarity_below": 0.005}}})
}

fn seqs(alerts: &[Value]) -> Vec<u64> {
    alerts.iter().map(|alert| alert["seq"].as_u64().unwrap()).collect()
}

fn live_tracks(model: &Model) -> Vec<(String, u64)> {
    model.tracks(0).map(|track| (track.name.into(), track.count)).collect()
}

#[test]
fn a_fault_in_a_batch_raises_one_alert_that_is_pushed_counted_and_kept() {
    let mut service = Service::start();
    service.put("s", odd());
    let [mut socket, mut deaf, mut elsewhere] =
        ["alerts=true", "", "alerts=true&track=x"].map(|query| service.socket(&format!("s/ws?{query}")));
    service.post("s/percepts", cycle(0..2_000, &[1_501]));
    service.post("s/percepts", r#"{"track": "x", "end": true}"#);

    let alerts = service.pages("s/alerts?limit=1", "alerts");
    assert_eq!(seqs(&alerts), [1_502]);
    let mut alert = alerts[0].clone();
    assert_eq!((&alert["observed"], &alert["expected"][0]["atom"]), (&json!(["(d)"]), &json!("(b)")));
    assert!(alert["expected"][0]["probability"].as_f64().unwrap() > 0.9);
    assert_eq!((&alert["watch"], &alert["time"]), (&json!("odd"), &json!(1_501.0)));
    alert["type"] = json!("alert");
    assert_eq!(socket.next(), alert);
    assert_eq!([&deaf.next()["type"], &elsewhere.next()["type"]], ["predictions"; 2]);

    for stop in [Service::kill, Service::stop] {
        stop(&mut service);
        service.resume();
        assert_eq!(service.pages("s/alerts?", "alerts"), alerts);
        assert_eq!(service.metric(r#"portent_stream_alerts_total{stream="s",watch="odd"}"#), Some(1.0));
    }
}

#[test]
fn a_watch_applies_while_it_is_set_even_after_relearning() {
    let service = Service::start();
    service.post("s/percepts", cycle(0..2_000, &[1_501]));
    service.put("s", json!({"watches": {"odd": {"rarity_below": 0.002}, "say \"odd\"": {"rarity_below": 0.0015}}}));
    service.post("s/percepts", cycle(2_000..4_000, &[2_501, 3_501]));
    assert_eq!(service.metric(r#"portent_stream_alerts_total{stream="s",watch="say \"odd\""}"#), Some(2.0));
    service.put("s", json!({"watches": null}));
    service.post("s/percepts", cycle(4_000..5_000, &[4_501]));

    let alerts = service.pages("s/alerts?limit=1", "alerts");
    assert_eq!(seqs(&alerts), [2_502, 2_502, 3_502, 3_502]);
    assert_eq!(seqs(&service.pages("s/alerts?watch=odd&after=2502", "alerts")), [3_502]);
    assert_eq!(service.get("s/alerts?track=other")["alerts"], json!([]));
    service.put("s", json!({"percepts": {"window": 3}}));
    assert_eq!(service.pages("s/alerts?limit=3", "alerts"), alerts);
}

#[test]
fn every_predictor_raises_an_alert_for_a_fault() {
    for predictor in Predictor::VARIANTS {
        let mut model = model_with(json!({"watches": odd()["watches"], "percepts": {"predictor": predictor}}));
        teach(&mut model, portent::input::records(&cycle(0..1_000, &[901])).unwrap());
        assert_eq!(Vec::from_iter(model.alerts().after(0, 0).map(|alert| alert.seq)), [902], "{predictor}");
    }
}

#[test]
fn a_chance_raises_one_alert_for_each_track_that_crosses() {
    let service = Service::start();
    let patients = ward(6, 330, true);
    let (earlier, later) = patients.split_at(patients.iter().position(|step| step.track == "300").unwrap());
    service.post("s/percepts", to_json(earlier).to_string());
    service.put("s", json!({"watches": {"risk": {"atom": "(admit)", "within": 60, "above": 0.65}}}));
    service.post("s/percepts", to_json(later).to_string());

    let alerts = service.pages("s/alerts?", "alerts");
    let feverish = later.iter().filter(|step| step.percept().unwrap().predicate == "fever");
    assert_eq!(
        Vec::from_iter(alerts.iter().map(|alert| alert["track"].as_str().unwrap())),
        Vec::from_iter(feverish.map(|step| step.track.as_str()))
    );
    assert_eq!(alerts[0]["situation"], json!(["(fever)"]));
    assert!(alerts[0]["value"].as_f64().unwrap() > 0.65 && alerts[0]["reasons"][0]["evidence"].is_string());
}

#[test]
fn frames_raise_alerts_through_their_propositions() {
    let mut model = model_with(json!({
        "frames": {"propositions": {"hot": {"feature": "heat", "above": 29.5}}},
        "watches": {"soon": {"atom": "(hot+)", "within": 10, "above": 0.6}},
    }));
    teach(&mut model, (0..4_000).map(|tick| Frame::of([("heat", f64::from(tick % 40))]).into()));
    let phases = Vec::from_iter(model.alerts().after(3_600, 0).map(|alert| alert.seq % 40));
    assert!(phases.len() == 10 && phases.iter().all(|phase| (15..30).contains(phase)), "{phases:?}");
}

#[test]
fn old_alerts_make_room_and_the_list_says_where_it_starts() {
    let mut model = model_with(json!({"watches": {"odd": {"rarity_below": 0.5}}}));
    let mut random = fastrand::Rng::with_seed(1);
    let track = "t".repeat(8_000);
    teach(&mut model, (0..2_000).map(|at| event(&track, at.into(), &random.u8(..9).to_string())));
    let kept = Vec::from_iter(model.alerts().after(0, 0));
    assert!(kept.len() < model.alert_counts().next().unwrap().1 as usize);
    assert!((101..=kept[0].seq).contains(&model.alerts().since().unwrap()));
}

#[test]
fn a_malformed_watch_or_ending_is_refused_with_its_cause() {
    let service = Service::start();
    let watch = |watch: Value| json!({"watches": {"w": watch}});
    let many = Value::from_iter((0..33).map(|name| (name.to_string(), json!({"rarity_below": 0.1}))));
    for (settings, field, cause) in [
        (watch(json!({})), "watches.w", "either"),
        (watch(json!({"rarity_below": 0.1, "atom": "(a)"})), "watches.w", "either"),
        (watch(json!({"rarity_below": 0})), "watches.w.rarity_below", "at least 0.0001"),
        (watch(json!({"atom": "(a", "above": 0.5})), "watches.w.atom", "not closed"),
        (watch(json!({"atom": "(a)"})), "watches.w.above", "must be given"),
        (watch(json!({"atom": "(a)", "above": 0.5, "within": -1})), "watches.w.within", "from 0"),
        (json!({"watches": {"a\nb": {"rarity_below": 0.1}}}), "watches", "control characters"),
        (json!({"watches": many}), "watches", "at most 32"),
        (json!({"tracks": {"idle": 0}}), "tracks.idle", "more than 0"),
        (json!({"tracks": {"last": [""]}}), "tracks.last", "predicates"),
    ] {
        let problem = service.send("PUT", "s", &[], settings.to_string()).problem(422);
        assert_eq!(problem["field"], field);
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
}

#[test]
fn tracks_that_end_by_the_settings_teach_what_ends_in_the_log_do() {
    let ends_after = |settings: Value, has_ends: bool| {
        let mut model = model_with(settings);
        teach(&mut model, ward(7, 200, has_ends));
        teach(
            &mut model,
            ["arrive", "cough", "test", "wait"]
                .iter()
                .zip(0..)
                .map(|(step, at)| event("x", f64::from(20_000 + 10 * at), step)),
        );
        assert_eq!(live_tracks(&model), [("x".into(), 4)]);
        model.outlook("x").ends()
    };
    let by_settings = ends_after(json!({"tracks": {"idle": 50, "last": ["admit"]}}), false);
    let by_log = ends_after(json!({}), true);
    assert!(by_settings > 0.7 && (by_settings - by_log).abs() < 0.1, "{by_settings} and {by_log}");
}

#[test]
fn a_long_pause_begins_a_track_anew_and_a_wild_time_ends_no_other() {
    for wild in [-1e300, 0.0, 5e6, 1e300] {
        let mut model = model_with(json!({"tracks": {"idle": 50}}));
        let steps = [("a", 1_000.0), ("b", 1_001.0), ("c", wild), ("a", 1_002.0), ("b", 1_003.0)];
        teach(&mut model, steps.map(|(track, time)| event(track, time, "step")));
        assert_eq!(live_tracks(&model), [("c".into(), 1), ("a".into(), 2), ("b".into(), 2)]);
        teach(
            &mut model,
            [("a", 2_000.0), ("d", 2_001.0), ("e", 2_002.0)].map(|(track, time)| event(track, time, "step")),
        );
        assert_eq!(live_tracks(&model), [("a".into(), 1), ("d".into(), 1), ("e".into(), 1)]);
    }
}

#[test]
fn a_change_can_be_the_last_of_its_track() {
    let mut model = model_with(json!({"tracks": {"last": ["done+"]}}));
    let on = |names: &[&str]| Observation::from(Vector::On(names.iter().map(|&name| name.into()).collect()));
    teach(&mut model, [on(&[]), on(&["busy"]), on(&["done"])]);
    assert_eq!(live_tracks(&model), []);
    teach(&mut model, [on(&["done"]), on(&["busy"])]);
    assert_eq!(live_tracks(&model), [(String::new(), 2)]);
}

#[test]
fn history_can_be_posted_again_when_tracks_end_by_the_settings() {
    let service = Service::start();
    for_all(8, (any::<u64>(), prop_oneof![Just(0.5), 2.0..60.0]), |(seed, idle)| {
        let (mut observations, mut random) = (unruly(seed, 1_500), fastrand::Rng::with_seed(seed));
        // A second added to the wildest times is lost in rounding.
        observations
            .iter_mut()
            .flat_map(|observation| &mut observation.time)
            .for_each(|time| *time = time.clamp(-1e12, 1e12));
        for observation in observations.iter_mut().step_by(5) {
            let vector = Vector::Values(vec![("done".into(), Some(random.bool()))]);
            *observation = Observation { track: observation.track.clone(), ..vector.into() };
        }
        let settings = json!({"tracks": {"idle": idle, "last": ["getE", "done+"]}});
        service.post("first/percepts", to_json(&observations).to_string());
        ["first", "again"].iter().for_each(|stream| drop(service.put(stream, settings.clone())));
        service.post("again/percepts", service.text("first/history"));
        for question in ["tracks?limit=1000", "history", "situations?limit=1000"] {
            assert_eq!(service.text(&format!("first/{question}")), service.text(&format!("again/{question}")));
        }
        ["first", "again"].iter().for_each(|stream| drop(service.send("DELETE", stream, &[], "")));
    });
}
