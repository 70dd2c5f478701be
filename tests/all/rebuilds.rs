//! A change of settings keeps what was learned, or is refused.

use crate::harness::{Service, to_json};
use crate::upkeep::post_dungeon;
use portent::worlds::Orbits;
use serde_json::{Value, json};

/// Its history has only the last of its 1,000 percepts.
fn cut_stream(service: &Service, stream: &str) {
    service.put(stream, json!({"watches": {"odd": {"rarity_below": 0.02}}}));
    post_dungeon(service, stream, 0..10);
    assert_eq!(service.put(stream, json!({"history": {"keep": 100}}))["history_starts"], 901);
    assert!(!service.get(&format!("{stream}/alerts"))["alerts"].as_array().unwrap().is_empty());
}

fn knowledge(service: &Service, stream: &str) -> [Value; 2] {
    ["predictions", "alerts"].map(|what| service.get(&format!("{stream}/{what}"))[what].take())
}

fn post_orbits(service: &Service, stream: &str) {
    let frames = Orbits::new(1).flatten().take(200).map(|frame| portent::observation::Observation {
        track: "o".into(),
        end: None,
        ..frame
    });
    service.post(&format!("{stream}/frames"), to_json(&Vec::from_iter(frames)).to_string());
}

#[test]
fn settings_that_need_no_relearning_apply_in_place_where_history_is_cut() {
    let mut service = Service::start();
    cut_stream(&service, "s");
    let before = knowledge(&service, "s");
    for change in [
        json!({"percepts": {"window": 0.2, "closings": "remove", "blending": {"fringe": 5}}}),
        json!({"percepts": {"limits": {"tracks": 30_000, "contexts": 900_000, "situations": 64}}}),
        json!({"tracks": {"idle": 1e8}, "time": {"zone": "Asia/Tokyo"}}),
        json!({"vectors": {"tolerance": 2}, "frames": {"projector": "trees", "features": {"x": {"period": 360}}}}),
    ] {
        service.put("s", change);
        assert_eq!(knowledge(&service, "s"), before);
        service.kill();
        service.resume();
        assert_eq!(knowledge(&service, "s"), before);
    }
    assert!(service.get("s")["sizes"]["situations"].as_u64() <= Some(64));
}

#[test]
fn a_change_that_would_lose_learning_needs_consent_and_keeps_the_alerts() {
    let service = Service::start();
    cut_stream(&service, "s");
    let (before, description) = (knowledge(&service, "s"), service.get("s"));
    let change = json!({"percepts": {"predictor": "vomm"}, "frozen": true});
    let refusal = service.send("PUT", "s", &[], change.to_string()).problem(409);
    assert_eq!([&refusal["code"], &refusal["field"]], ["would_forget", "percepts.predictor"]);
    assert!(refusal["detail"].as_str().unwrap().contains("forget=true"));
    assert_eq!((&knowledge(&service, "s"), service.get("s")), (&before, description));

    service.put("s?forget=true", change);
    let [predictions, alerts] = knowledge(&service, "s");
    assert!(predictions != before[0] && alerts == before[1]);
    // All that it now knows is still in its history.
    service.put("s", json!({"percepts": {"predictor": "slt"}}));
}

#[test]
fn a_part_whose_history_is_whole_is_rebuilt_and_the_others_stay() {
    let service = Service::start();
    cut_stream(&service, "s");
    service.put("s", json!({"history": null}));
    service.put("fresh", json!({"frames": {"projector": "trees"}}));
    for stream in ["s", "fresh"] {
        post_orbits(&service, stream);
    }
    let (before, blended) = (knowledge(&service, "s"), service.get("s/projection?track=o")["steps"].take());
    service.put("s", json!({"frames": {"projector": "trees"}}));
    assert_eq!(knowledge(&service, "s"), before);
    assert_ne!(service.get("s/projection?track=o")["steps"], blended);
    assert_eq!(service.get("s")["sizes"]["cases"], service.get("fresh")["sizes"]["cases"]);

    post_dungeon(&service, "s", 10..12);
    service.put("s", json!({"history": {"keep": 100}}));
    assert_eq!(
        service.send("PUT", "s", &[], r#"{"frames": {"projector": null}}"#).problem(409)["field"],
        "frames.projector"
    );
}

#[test]
fn correcting_a_range_that_left_out_every_value_relearns_them() {
    let service = Service::start();
    service.put("s", json!({"frames": {"features": {"y": {"range": [0, 1]}}}}));
    service.post("s/frames", String::from_iter((100..150).map(|y| json!({"values": {"x": 0, "y": y}}).to_string())));
    service.put("s", json!({"frames": {"features": {"y": {"range": [0, 1000]}}}}));
    let y = service.get("s/projection?steps=1")["steps"][0]["values"]["y"].as_f64().unwrap();
    assert!((y - 150.0).abs() < 0.1, "{y}");
}

#[test]
fn a_limit_applies_from_then_on_also_in_a_replay() {
    let mut service = Service::start();
    service.put("s", json!({"percepts": {"limits": {"situations": 64, "contexts": 200}}}));
    post_dungeon(&service, "s", 0..10);
    let sizes = service.get("s")["sizes"].take();
    assert_eq!(service.put("s", json!({"percepts": {"limits": null}}))["sizes"], sizes);
    post_dungeon(&service, "s", 10..20);
    let before = (service.get("s"), knowledge(&service, "s"));
    service.kill();
    std::fs::remove_dir_all(service.folder.path().join("snapshots")).unwrap();
    service.resume();
    assert_eq!((service.get("s"), knowledge(&service, "s")), before);
}
