//! Users' own records, the shipped settings, and the parameters of a write.

use crate::harness::{Pairs, Service};
use serde_json::{Value, json};

const CSV: Pairs = &[("Content-Type", "text/csv")];
/// 2026-03-04T05:00:00Z.
const START: f64 = 1_772_600_400.0;

fn file(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The history that a sample gives, having checked that `send` gives the same, and that it can be posted again.
fn shipped(service: &Service, name: &str, sample: &str) -> Value {
    let sample = file(&format!("tests/samples/{sample}"));
    for stream in ["posted", "again"] {
        service.send("PUT", stream, &[], file(&format!("config/{name}.json"))).success();
    }
    service.send("POST", "posted/percepts", CSV, &sample).success();
    service.run(&["send", "sent", "--settings", name], &sample).unwrap();
    service.post("again/percepts", service.text("posted/history"));
    let history = service.history("posted");
    assert_eq!((&service.history("sent"), &service.history("again")), (&history, &history));
    history
}

fn mapped(mapping: Value, route: &str, body: &str) -> Value {
    let service = Service::start();
    service.put("s", json!({"mapping": mapping}));
    service.send("POST", &format!("s/{route}"), CSV, body).success();
    service.history("s")
}

#[test]
fn suricata_alerts_are_percepts_even_with_no_port() {
    let expected = json!([
        {"time": START + 367.25, "predicate": "LOCAL SSH scan", "args": ["192.0.2.10", "198.51.100.7", "22"]},
        {"time": START + 369.0, "predicate": "LOCAL ping sweep", "args": ["192.0.2.10", "198.51.100.8", "_"]},
    ]);
    assert_eq!(shipped(&Service::start(), "suricata", "eve.json"), expected);
}

#[test]
fn a_process_log_is_put_in_order_and_keeps_its_case_names() {
    let event = |hours: f64, case, activity| json!({"time": START + hours * 3_600.0, "track": case, "predicate": activity, "args": []});
    let expected = json!([
        event(0.0, "NA", "Receive order"),
        event(1.0, "007", "Receive order"),
        event(2.0, "NA", "Pack, weigh"),
        event(3.0, "007", "Réclamation"),
        event(508.0, "NA", "Ship"),
    ]);
    assert_eq!(shipped(&Service::start(), "process-log", "process-log.csv"), expected);
}

#[test]
fn home_assistant_states_of_one_moment_are_one_vector() {
    let expected = json!([
        {"time": START, "values": {"binary_sensor.hall_motion": false, "light.hall": false, "cover.garage": false}},
        {"time": START + 600.0, "values": {"binary_sensor.hall_motion": true}},
        {"time": START + 601.5, "values": {"light.hall": true}},
        {"time": START + 1_200.0, "values": {"cover.garage": true}},
        {"time": START + 1_800.0, "values": {"binary_sensor.hall_motion": null}},
    ]);
    assert_eq!(shipped(&Service::start(), "home-assistant", "home-assistant.csv"), expected);
}

#[test]
fn ais_codes_for_unknown_are_not_projected() {
    let service = Service::start();
    let history = shipped(&service, "ais", "ais.csv");
    let values = json!({"lat": 50.125, "lon": -1.25, "speed": 10.5, "course": 90.0});
    assert_eq!(history[0], json!({"time": START, "track": "999000001", "values": values, "controls": {}}));
    let next = &service.get("posted/projection?track=999000001&steps=1")["steps"][0]["values"];
    assert!((next["course"].as_f64().unwrap() - 90.0).abs() < 1.0, "{next}");
}

#[test]
fn sources_point_join_and_fall_back() {
    let mapping = json!({
        "time": "/at", "time_unit": "ms", "track": {"const": "lab"}, "predicate": ["kind", "/what/a~1b"],
        "args": ["/ids/1", {"any": ["user", "host"]}], "where": {"level": {"above": 2}, "kind": {"not": "debug*"}},
    });
    let body = r#"[
        {"at": 1500, "Kind": "open", "what": {"a/b": "door"}, "ids": [1, 12345678901234567890123], "host": "h", "level": 3},
        {"at": 1600, "kind": "open", "level": 2}, {"at": 1700, "kind": "DEBUG-2", "level": 9}]"#;
    let expected =
        json!([{"time": 1.5, "track": "lab", "predicate": "open door", "args": ["12345678901234567890123", "h"]}]);
    assert_eq!(mapped(mapping, "percepts", body), expected);

    let mapping =
        json!({"values": {"x": "/pos/x"}, "controls": ["force"], "reward": "score", "states": {"unknown": -999}});
    let history = mapped(mapping, "frames", r#"{"pos": {"x": -999}, "force": 1, "score": 2, "other": {}}"#);
    assert_eq!(history, json!([{"time": 0.0, "values": {"x": null}, "controls": {"force": 1}, "reward": 2.0}]));
    let history = mapped(json!({"time": "ts"}), "vectors", r#"{"ts": 7, "on": ["a"]}"#);
    assert_eq!(history, json!([{"time": 7.0, "on": ["a"]}]));
}

#[test]
fn an_interval_closes_in_its_turn_and_before_the_next_opens() {
    let table = "what,from,to\nrun,5,9\nrun,0,5\nrest,3,\n";
    let history = mapped(json!({"predicate": "what", "time": "from", "until": "to"}), "percepts", table);
    let events =
        Vec::from_iter(history.as_array().unwrap().iter().map(|it| format!("{} {}", it["time"], it["predicate"])));
    assert_eq!(events.join(" "), r#"0.0 "run+" 3.0 "rest+" 5.0 "run-" 5.0 "run+" 9.0 "run-""#);
    let history =
        mapped(json!({"sensor": "what", "time": "from", "until": "to"}), "vectors", "what,from,to\na,0,5\nb,5,\n");
    assert_eq!(
        history,
        json!([{"time": 0.0, "values": {"a": true}}, {"time": 5.0, "values": {"a": false, "b": true}}])
    );
}

#[test]
fn a_record_that_may_be_history_is_not_mapped_on_a_guess() {
    let service = Service::start();
    service.put("s", json!({"mapping": {"time_unit": "ms"}}));
    service.post("s/percepts", r#"{"time": 2000, "predicate": "a"}"#);
    let history = service.text("s/history");
    let refusal = service.send("POST", "s/percepts", &[], &history).problem(400);
    assert!(refusal["detail"].as_str().unwrap().contains("mapping=false"));
    service.post("s/percepts?mapping=false", &history);
    service.post("s/percepts?mapping=true", &history);
    assert_eq!([0, 1, 2].map(|at| service.history("s")[at]["time"].as_f64()), [2.0, 2.0, 0.002].map(Some));
}

#[test]
fn history_keeps_its_order_under_a_mapping_that_sorts() {
    let service = Service::start();
    service.post("s/percepts", r#"{"time": 2, "predicate": "a"} {"time": 1, "predicate": "b"}"#);
    service.run(&["send", "sent", "--settings", "process-log"], service.text("s/history")).unwrap();
    service.post("sent/percepts", service.text("s/history"));
    assert_eq!(service.text("sent/history"), service.text("s/history").repeat(2));
}

#[test]
fn a_write_on_a_socket_is_mapped() {
    let service = Service::start();
    service.put("s", json!({"mapping": {"predicate": "e", "where": {"e": "a"}}}));
    let mut socket = service.socket("s/ws");
    socket.send(json!({"type": "percepts", "data": [{"e": "a"}, {"e": "b"}]}));
    let ack = socket.next_of(&["ack", "error"]);
    assert_eq!([&ack["accepted"], &ack["skipped"]], [1, 1], "{ack}");
}

#[test]
fn bad_records_are_skipped_only_on_request() {
    let service = Service::start();
    let body = b"{\"values\": {\"x\": 1}}\n{\"values\": \n{\"values\": {\"x\": \"high\"}}\n{\"track\": \"\xff\"}\n{\"values\": {\"x\": 2}}";
    service.send("POST", "s/frames", &[], body).problem(400);
    let reply = service.post("s/frames?invalid=skip", body);
    assert_eq!([&reply["accepted"], &reply["skipped"], &reply["invalid"]], [2, 3, 3]);
    assert_eq!([0, 1, 2].map(|at| reply["errors"][at]["line"].as_u64()), [2, 4, 3].map(Some));
    assert_eq!(service.post("s/frames?invalid=skip", "{}")["seq"], 2);
}

#[test]
fn a_dry_run_shows_the_sorted_records_and_changes_nothing() {
    let service = Service::start();
    let body =
        r#"{"time": 5, "track": "a", "predicate": "p"} {"track": "a", "end": true} {"time": 1, "predicate": "q"}"#;
    let reply = service.post("s/percepts?dry_run=true&sort=time", body);
    let records = json!([
        {"time": 1.0, "predicate": "q", "args": []},
        {"time": 5.0, "track": "a", "predicate": "p", "args": []},
        {"track": "a", "end": true},
    ]);
    assert_eq!([&reply["accepted"], &reply["skipped"], &reply["records"]], [&json!(2), &json!(0), &records]);
    service.send("GET", "s", &[], "").problem(404);
}

#[test]
fn a_mistake_in_a_mapping_is_named() {
    let service = Service::start();
    for (mapping, field) in [
        (json!({"tme": "a"}), "mapping.tme"),
        (json!({"args": [7]}), "mapping.args[0]"),
        (json!({"where": {"a": {"equals": 1}}}), "mapping.where.a"),
        (json!({"predicate": "a", "sensor": "b"}), "mapping.predicate"),
        (json!({"decimal": ";"}), "mapping.decimal"),
    ] {
        assert_eq!(service.send("PUT", "s", &[], json!({"mapping": mapping}).to_string()).problem(422)["field"], field);
    }
    service.put("s", json!({"mapping": {"predicate": "event", "args": ["usr"]}}));
    let refusal = service.send("POST", "s/percepts", CSV, "event,user\na,b\n").problem(400);
    assert!(
        refusal["detail"].as_str().unwrap().contains("`usr`: there is no such column among: event, user"),
        "{refusal}"
    );
}

#[test]
fn streams_declared_in_the_config_file_exist_from_the_start() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("portent.toml");
    let declare = |kind| {
        let mapping = format!(r#"{{ predicate = "What", where = {{ "/a.b/Kind" = "{kind}" }} }}"#);
        let text = format!(
            "[[streams]]\nname = 'own'\nsettings.mapping = {mapping}\n[[streams]]\npattern = 'f*'\nsettings = 'f.json'"
        );
        std::fs::write(&config, text).unwrap();
    };
    declare("x");
    std::fs::write(folder.path().join("f.json"), r#"{"mapping": {"predicate": "e"}}"#).unwrap();
    let mut service = Service::with(&[("PORTENT_CONFIG", config.to_str().unwrap())]);
    assert_eq!(service.get("own")["settings"]["mapping"]["where"], json!({"/a.b/Kind": ["x"]}));
    assert_eq!(service.post("fresh/percepts", r#"{"e": "a"}"#)["accepted"], 1);
    declare("y");
    service.stop();
    service.resume();
    let reply =
        service.post("own/percepts", r#"{"What": "a", "a.b": {"Kind": "x"}} {"What": "b", "a.b": {"Kind": "y"}}"#);
    assert_eq!((&reply["skipped"], &service.history("own")[0]["predicate"]), (&json!(1), &json!("b")));
}
