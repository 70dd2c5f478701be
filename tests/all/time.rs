//! Late, wild and missing times, ticks, and what replies say of a track's silence.

use crate::harness::Service;
use serde_json::{Value, json};
use std::time::SystemTime;

const START: f64 = 1_767_571_200.0;

/// `y` counts the minutes.
fn ramp(minutes: impl IntoIterator<Item = u32>) -> String {
    let frame = |minute: u32| json!({"time": START + f64::from(minute) * 60.0, "values": {"y": minute}}).to_string();
    minutes.into_iter().map(frame).collect()
}

#[track_caller]
fn assert_ramp_goes_on(service: &Service, stream: &str, minute: f64) {
    let step = &service.get(&format!("{stream}/projection?steps=3"))["steps"][2];
    assert_eq!(step["time"], START + (minute + 3.0) * 60.0, "{stream}");
    assert!((step["values"]["y"].as_f64().unwrap() - (minute + 3.0)).abs() < 0.1, "{stream}: {step}");
}

fn percept(track: &str, time: f64, predicate: &str) -> String {
    json!({"track": track, "time": START + time, "predicate": predicate}).to_string()
}

fn tick(time: f64) -> String {
    json!({"time": START + time, "tick": true}).to_string()
}

#[test]
fn late_frames_leave_the_present_as_it_was() {
    let service = Service::start();
    for (stream, late) in [("one", 150..151), ("first", 0..1), ("batch", 160..190)] {
        service.post(&format!("{stream}/frames"), ramp(0..=200));
        assert_eq!(service.post(&format!("{stream}/frames"), ramp(late.clone()))["out_of_order"], late.len());
        assert_ramp_goes_on(&service, stream, 200.0);
        assert_eq!(service.get(&format!("{stream}/projection"))["note"].is_string(), late.len() > 1);
        service.post(&format!("{stream}/frames"), ramp([201]));
        assert_ramp_goes_on(&service, stream, 201.0);
    }
}

#[test]
fn a_source_that_lags_another_on_its_track_is_still_learned() {
    let service = Service::start();
    let pair = |minute: u32| {
        let lagging = json!({"time": START + f64::from(minute) * 60.0 - 20.0, "values": {"z": 2 * minute, "y": null}});
        ramp([minute]) + &lagging.to_string()
    };
    service.post("s/frames", String::from_iter((0..=200).map(pair)));
    assert_ramp_goes_on(&service, "s", 200.0);
    let z = service.get("s/projection?steps=1")["steps"][0]["values"]["z"].as_f64().unwrap();
    assert!((z - 402.0).abs() < 0.1, "{z}");
}

#[test]
fn a_wild_time_spoils_nothing_after_it() {
    let mut service = Service::start();
    for (stream, wild) in [("hour", START + 15_600.0), ("years", START + 3e8), ("century", START + 3e9), ("zero", 0.0)]
    {
        service
            .post(&format!("{stream}/frames"), ramp(0..198) + &json!({"time": wild, "values": {"y": 198}}).to_string());
        service.stop();
        service.resume();
        service.post(&format!("{stream}/frames"), ramp([199]));
        assert_ramp_goes_on(&service, stream, 199.0);
    }
}

#[test]
fn a_frame_with_a_wild_time_is_put_in_its_place() {
    let service = Service::start();
    let wave = |at: u32| 20.0 + 5.0 * (f64::from(at) / 3.0).sin();
    let frame = |at: u32| json!({"time": f64::from(at) + if at == 148 { 1e8 } else { 0.0 }, "values": {"y": wave(at)}});
    service.post("s/frames", Value::from_iter((0..150).map(frame)).to_string());
    let y = service.get("s/projection?steps=3")["steps"][2]["values"]["y"].as_f64().unwrap();
    assert!((y - wave(152)).abs() < 0.05, "{y}");
}

#[test]
fn the_frames_after_a_wrong_time_that_ended_their_track_are_not_late() {
    let service = Service::start();
    service.put("s", json!({"tracks": {"idle": 600}}));
    assert_eq!(service.post("s/frames", ramp((0..100).chain([900]).chain(101..104)))["out_of_order"], 1);
    assert_ramp_goes_on(&service, "s", 103.0);
}

#[test]
fn a_clock_that_starts_again_is_followed() {
    let service = Service::start();
    service.post("s/frames", ramp((0..200).chain(0..40)));
    assert_ramp_goes_on(&service, "s", 39.0);
}

#[test]
fn a_late_vector_does_not_undo_a_newer_state() {
    let service = Service::start();
    let set = |time: u32, values: Value| json!({"time": time, "values": values}).to_string();
    let situation = |stream: &str| service.get(&format!("{stream}/tracks"))["tracks"][0]["situation"].to_string();
    let reported =
        [10, 20, 30].map(|time| set(time, json!({"door": true}))).concat() + &set(15, json!({"door": false}));
    service.post("reported/vectors", reported);
    assert!(situation("reported").contains("door+"));

    let changed = [set(5, json!({"door": false, "lamp": false})), set(20, json!({"door": true}))].concat();
    service.post("changed/vectors", changed + &set(15, json!({"door": false, "lamp": true})));
    assert!(situation("changed").contains("door+") && situation("changed").contains("lamp+"));
}

#[test]
fn one_wrong_clock_ends_no_other_track() {
    let service = Service::start();
    for (hosts, ahead, burst) in [(30, 3_600.0, 2), (1, 3_600.0, 200), (3, 1e8, 100), (3, -86_400.0, 100)] {
        let stream = format!("s{hosts}-{burst}-{}", ahead > 0.0);
        service.put(&stream, json!({"tracks": {"idle": 1800}}));
        let round = |round: u32| {
            let time = f64::from(round) * 10.0;
            let others = (0..hosts).map(move |host| percept(&format!("h{host}"), time, "beat"));
            others.chain((0..burst).map(move |at| percept("wrong", time + ahead + f64::from(at) / 50.0, "x")))
        };
        service.post(&format!("{stream}/percepts"), String::from_iter((0..20).flat_map(round)));
        let tracks = service.get(&format!("{stream}/tracks"))["tracks"].take();
        let whole = tracks.as_array().unwrap().iter().filter(|track| track["count"] == 20);
        assert_eq!(whole.count(), hosts, "{stream}");
    }
}

#[test]
fn a_tick_moves_the_stream_s_time_and_ends_idle_tracks() {
    let mut service = Service::start();
    service.put("s", json!({"tracks": {"idle": 100}}));
    service.post("s/percepts", percept("early", 0.0, "a") + &percept("later", 50.0, "a"));
    let receipt = service.post("s/percepts", tick(120.0));
    assert_eq!([&receipt["seq"], &receipt["accepted"]], [2, 0]);
    service.post("s/percepts", tick(60.0));
    service.kill();
    service.resume();
    service.put("copy", json!({"tracks": {"idle": 100}}));
    service.post("copy/percepts", service.text("s/history"));
    for question in ["s/predictions?", "copy/predictions?", "s/chance?atom=(a)&", "s/projection?"] {
        let [early, later, unknown] =
            ["early", "later", "erly"].map(|it| service.get(&format!("{question}track={it}")));
        assert_eq!((&later["live"], &later["silent_for"]), (&json!(true), &json!(70.0)));
        for reply in [early, unknown] {
            assert_eq!((&reply["live"], &reply["silent_for"]), (&json!(false), &Value::Null));
            assert!(reply["note"].is_string(), "{reply}");
        }
    }
}

#[test]
fn a_track_that_falls_silent_is_measured_by_the_one_that_goes_on() {
    let service = Service::start();
    let busy = String::from_iter((1..=60).map(|step| percept("busy", f64::from(step) * 10.0, "a")));
    service.post("s/percepts", percept("quiet", 0.0, "a") + &busy);
    assert_eq!(
        ["quiet", "busy"].map(|it| service.get(&format!("s/predictions?track={it}"))["silent_for"].take()),
        [600.0, 0.0]
    );
}

#[test]
fn an_empty_prediction_says_why() {
    let service = Service::start();
    service.post("frames/frames", ramp(0..3));
    service
        .post("unique/percepts", String::from_iter((0..200).map(|at| format!("(rule{at} h{} g{})", at % 7, at % 5))));
    service.post("known/percepts", "(a x) (b x) (a x)");
    for (question, why) in [
        ("frames/predictions", "/projection"),
        ("unique/predictions", "ids or values"),
        ("known/predictions?about=y", "about"),
    ] {
        assert!(service.get(question)["note"].as_str().unwrap().contains(why), "{question}");
    }
    assert!(service.get("known/predictions").get("note").is_none());
}

#[test]
fn times_in_questions_are_read_in_the_stream_s_zone() {
    let service = Service::start();
    service.put("s", json!({"time": {"zone": "Asia/Tokyo"}}));
    service.post("s/frames", ramp(0..60));
    let what_if = json!({"track": "", "steps": 1, "frames": [{"time": "2026-01-05T10:00:00", "values": {"y": 60}}]});
    assert_eq!(service.post("s/projection", what_if.to_string())["steps"][0]["time"], START + 3_660.0);
}

#[test]
fn a_stream_that_counts_its_own_seconds_takes_one_that_looks_like_a_date() {
    let service = Service::start();
    service.post("s/percepts?mapping=false", r#"{"time": 200000, "predicate": "a"}"#);
    assert_eq!(service.post("s/percepts", r#"{"time": 200001, "predicate": "a"}"#)["seq"], 2);
    service.post("untimed/percepts", "(a) (b)");
    service.send("POST", "untimed/percepts", &[], r#"{"time": 200001, "predicate": "a"}"#).problem(400);
}

#[test]
fn stamping_gives_the_time_of_arrival_once() {
    let mut service = Service::start();
    service.put("s", json!({"time": {"stamp": true}}));
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    let post = |service: &Service| {
        service
            .send(
                "POST",
                "s/percepts",
                &[("Idempotency-Key", "k")],
                r#"{"predicate": "a"} {"predicate": "b", "time": 5}"#,
            )
            .success()
    };
    let (before, _, after) = (now(), post(&service), now());
    service.kill();
    service.resume();
    assert_eq!(post(&service)["replayed"], true);
    let history = service.history("s");
    assert!((before - 1e-3..=after).contains(&history[0]["time"].as_f64().unwrap()));
    assert_eq!(history[1]["time"], 5.0);
    assert_eq!(service.send("PUT", "s", &[], r#"{"time": {"zone": "Mars/Base"}}"#).problem(422)["field"], "time.zone");
}
