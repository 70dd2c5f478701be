//! The HTTP interface.

mod commands;
mod dialects;
mod layouts;
mod mappings;
mod sending;
mod tables;

use crate::harness::{FOXES, Service, atom};
use serde_json::{Value, json};
use std::io::Write;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_reply_ranks_the_next_percept_and_scores_the_last() {
    let service = Service::start();
    let reply = service.post("fox/percepts?top=2", FOXES);
    assert_eq!((&reply["seq"], &reply["accepted"]), (&json!(6), &json!(6)));
    assert_eq!(reply["predictions"], service.get("fox/predictions?top=2")["predictions"]);
    let first = &reply["predictions"][0];
    assert_eq!((atom(first).as_str(), &first["eta"]), ("(loc- Fox2 road)", &json!(1.0)));

    let reply = service.post("fox/percepts?top=0&each=true", "(loc- Fox2 road) (howl Wolf)");
    let [foreseen, novel] = &reply["results"].as_array().unwrap()[..] else { panic!("{reply}") };
    assert_eq!((&foreseen["rank"], &foreseen["probability"]), (&json!(1), &first["probability"]));
    assert!((foreseen["surprise"].as_f64().unwrap() + first["probability"].as_f64().unwrap().log2()).abs() < 1e-5);
    assert_eq!((&novel["rank"], &novel["novel"], novel), (&Value::Null, &json!(true), &reply["scored"]));
    assert_eq!(reply["predictions"], json!([]));
}

#[test]
fn a_stream_that_knows_nothing_predicts_nothing() {
    let service = Service::start();
    service.put("s", json!({}));
    assert_eq!(
        service.get("s/predictions?steps=2"),
        json!({
            "seq": 0, "live": false, "silent_for": null, "predictions": [], "novel": [], "ends": 0.0, "sequences": [],
            "note": "the stream has had no percept and no change of a sensor yet",
        })
    );
    assert_eq!(service.get("s")["accuracy"], json!({"top1": null, "top5": null, "surprise": null}));
}

#[test]
fn predictions_can_be_about_a_constant_novel_or_several_steps_long() {
    let service = Service::start();
    let visits: String = (0..30).map(|n| format!("(enter g{n} hall) (pay g{n}) (leave g{n} door)")).collect();
    service.post("s/percepts", visits);
    assert_eq!(atom(&service.get("s/predictions")["novel"][0]), "(enter ? hall)");

    service.post("s/percepts", "(enter Ann hall)");
    let sequence = &service.get("s/predictions?steps=2")["sequences"][0];
    let steps: Vec<_> =
        sequence["steps"].as_array().unwrap().iter().map(|step| (atom(step), step["eta"].as_f64())).collect();
    assert_eq!(steps, [("(pay Ann)".into(), Some(1.0)), ("(leave Ann door)".into(), Some(2.0))]);
    assert!(sequence["probability"].as_f64().unwrap() > 0.8);

    service.post("s/percepts", "(pay Ann)");
    let about_door = service.get("s/predictions?about=door")["predictions"].as_array().unwrap().clone();
    assert!(!about_door.is_empty() && about_door.iter().all(|prediction| atom(prediction).contains(" door")));
    assert_eq!(service.get("s/predictions?about=nobody")["predictions"], json!([]));
}

#[test]
fn tracks_have_their_own_present_and_can_end() {
    let service = Service::start();
    let case =
        |n| json!([{"track": n, "predicate": "open"}, {"track": n, "predicate": "close"}, {"track": n, "end": true}]);
    let reply = service.post("s/percepts", (0..30).map(|n| case(n).to_string()).collect::<String>());
    assert_eq!((&reply["seq"], &reply["accepted"]), (&json!(60), &json!(60)));
    service.post("s/percepts", r#"{"track": "a", "predicate": "open", "time": 5} {"track": "b", "predicate": "open"} {"track": "b", "predicate": "close"}"#);

    assert_eq!(atom(&service.get("s/predictions?track=a")["predictions"][0]), "(close)");
    assert_eq!(atom(&service.get("s/predictions?track=unheard-of")["predictions"][0]), "(open)");
    let ends = |track| service.get(&format!("s/predictions?track={track}"))["ends"].as_f64().unwrap();
    assert!(ends("a") < 0.1 && ends("b") > 0.9 && ends("unheard-of") == 0.0);
    for (track, steps) in [("a", 1), ("b", 0)] {
        let sequence = &service.get(&format!("s/predictions?track={track}&steps=3"))["sequences"][0];
        assert_eq!((&sequence["ends"], sequence["steps"].as_array().unwrap().len()), (&json!(true), steps));
    }
    assert_eq!(
        service.pages("s/tracks?limit=1", "tracks"),
        [
            json!({"track": "a", "seq": 61, "time": 5.0, "count": 1, "situation": ["(open)"]}),
            json!({"track": "b", "seq": 63, "time": 1.0, "count": 2, "situation": ["(close)"]}),
        ]
    );
}

#[test]
fn the_foxes_give_the_situation_table_of_the_paper() {
    let service = Service::start();
    service.put("fox", json!({"percepts": {"closings": "remove"}}));
    service.post("fox/percepts", format!("{FOXES} (loc- Fox2 road)"));
    let (ed, fox1, fox2) = ("(loc+ Ed road)", "(loc+ Fox1 road)", "(loc+ Fox2 road)");
    let row = |atoms: &[&str], next: &[&str]| json!({"atoms": atoms, "count": next.len(), "next": Vec::from_iter(next.iter().map(|atom| json!({"atom": atom, "count": 1})))});
    let figure_2 = [
        row(&[], &[ed]),
        row(&[ed], &[fox1, fox2]),
        row(&[ed, fox1], &["(goE Fox1 east)"]),
        row(&[ed, fox1, "(goE Fox1 east)"], &["(loc- Fox1 road)"]),
        row(&[ed, fox2], &["(goE Fox2 east)"]),
        row(&[ed, fox2, "(goE Fox2 east)"], &["(loc- Fox2 road)"]),
    ];
    assert_eq!(service.pages("fox/situations?limit=4", "situations"), figure_2);
}

#[test]
fn history_has_every_time_and_can_be_posted_again() {
    let service = Service::start();
    let records = r#"{"predicate": "a", "args": [7]} {"predicate": "b", "time": "1970-01-01T00:01:00Z", "track": "t"}
        {"predicate": "c", "track": "t"} {"predicate": "d", "time": 2, "track": "t", "end": "cut"} {"end": true} {"predicate": "e"}"#;
    assert_eq!(
        service.send("POST", "s/percepts", &[("Content-Encoding", "gzip")], gzip(records.as_bytes())).success()["out_of_order"],
        1
    );

    let history = service.send("GET", "s/history", &[], "");
    assert_eq!(history.headers["content-type"], "application/x-ndjson");
    let expected = [
        json!({"time": 0.0, "predicate": "a", "args": ["7"]}),
        json!({"time": 60.0, "track": "t", "predicate": "b", "args": []}),
        json!({"time": 61.0, "track": "t", "predicate": "c", "args": []}),
        json!({"time": 2.0, "track": "t", "predicate": "d", "args": [], "end": "cut"}),
        json!({"end": true}),
        json!({"time": 0.0, "predicate": "e", "args": []}),
    ];
    assert_eq!(lines(&history.text), expected);
    service.post("copy/percepts", &history.text);
    assert_eq!(service.get("copy/predictions"), service.get("s/predictions"));
}

#[test]
fn history_stays_as_it_was_when_a_limit_changes() {
    let service = Service::start();
    let tracks = (0..70).chain([0]).map(|track| json!({"track": track, "predicate": "a"}));
    service.post("s/percepts", json!(Vec::from_iter(tracks)).to_string());
    let before = service.text("s/history");
    service.put("s", json!({"percepts": {"limits": {"tracks": 64}}}));
    assert_eq!(service.text("s/history"), before);
}

#[test]
fn a_page_of_large_items_ends_early() {
    let service = Service::start();
    let points: String = (0..40).map(|n| format!("(p{n})")).collect();
    service.post("s/percepts", format!("(big+ {}) {points}", vec!["x".repeat(8_000); 32].join(" ")));
    assert!(service.text("s/situations").len() < 5 << 20);
    assert_eq!(service.pages("s/situations?limit=100", "situations").len(), 41);
}

#[test]
fn bad_input_is_explained_and_changes_nothing() {
    let service = Service::with(&[("PORTENT_MAX_BODY_BYTES", "1000")]);
    service.post("s/percepts", "(a)");
    let before = service.get("s");
    let gzipped = &[("Content-Encoding", "gzip")][..];
    for stream in ["s", "unmade"] {
        let post =
            |query, headers, body: &[u8]| service.send("POST", &format!("{stream}/percepts{query}"), headers, body);
        let problem = post("", &[], b"{\"predicate\": \"a\"}\n{\"predicate\": \"a\", \"time\": \"soon\"}").problem(400);
        assert_eq!(
            (&problem["line"], &problem["field"], &problem["code"]),
            (&json!(2), &json!("time"), &json!("bad_input"))
        );
        assert_eq!(post("?top=101", &[], b"(a)").problem(400)["field"], "top");
        assert_eq!(post("?tpo=1", &[], b"(a)").problem(400)["field"], "tpo");
        post("", &[], b"").problem(400);
        post("", gzipped, &gzip(b"(a) (b) (c)")[..20]).problem(400);
        post("", &[("Content-Encoding", "br")], b"(a)").problem(415);
        post("", gzipped, &gzip("(a)".repeat(400).as_bytes())).problem(413);
        post("", &[], "(a)".repeat(4_000_000).as_bytes()).problem(413);
        let put = |settings: &str| service.send("PUT", stream, &[], settings);
        assert_eq!(put(r#"{"percepts": {"window": -1}}"#).problem(422)["field"], "percepts.window");
        assert_eq!(put(r#"{"frozen": true, "percepts": {"windw": 1}}"#).problem(422)["field"], "percepts.windw");
        assert_eq!(put(r#"{"percepts": ["auto", 5]}"#).problem(422)["field"], "percepts");
        assert_eq!(put("{\n\"frozen\": }").problem(400)["line"], 2);
    }
    assert_eq!(service.get("/v1/streams")["streams"], json!([before]));
    assert_eq!(service.send("POST", "-s/percepts", &[], "(a)").problem(400)["field"], "stream");
    for path in ["unmade", "unmade/predictions", "unmade/history", "unmade/tracks", "unmade/situations", "/nowhere"] {
        service.send("GET", path, &[], "").problem(404);
    }
    service.send("GET", "s/percepts", &[], "").problem(405);
}

#[test]
fn a_repeated_key_adds_nothing_even_after_a_restart() {
    let mut service = Service::start();
    let post = |service: &Service, body| service.send("POST", "s/percepts", &[("Idempotency-Key", "k1")], body);
    let first = post(&service, "(a) (b) (a)").success();
    assert_eq!(post(&service, "(a) (b) (a)").success()["predictions"], first["predictions"]);
    service.post("s/percepts", "(b)");
    for stop in [Service::kill, Service::stop] {
        stop(&mut service);
        service.resume();
        let repeat = post(&service, "(a) (b) (a)").success();
        assert_eq!((&repeat["seq"], &repeat["accepted"], &repeat["replayed"]), (&json!(3), &json!(0), &json!(true)));
        assert_eq!(post(&service, "(c)").problem(422)["code"], "key_reused");
        assert_eq!(service.get("s")["seq"], 4);
    }
}

#[test]
fn settings_merge_and_apply_to_all_history() {
    let service = Service::start();
    assert_eq!(service.send("PUT", "early", &[], r#"{"percepts": {"window": 3}}"#).status, 201);
    for stream in ["early", "late"] {
        service.post(&format!("{stream}/percepts"), FOXES);
    }
    assert_ne!(service.get("late/situations"), service.get("early/situations"));
    service.put("late", json!({"percepts": {"window": 3, "closings": "remove"}}));
    let settings = &service.put("late", json!({"percepts": {"closings": null}}))["settings"];
    assert_eq!(settings, &service.get("early")["settings"]);
    assert_eq!(service.get("late/situations"), service.get("early/situations"));
}

#[test]
fn a_frozen_stream_follows_but_does_not_learn_even_when_it_relearns() {
    let service = Service::start();
    service.post("s/percepts", "(a) (b)".repeat(20));
    service.put("s", json!({"frozen": true}));
    service.post("s/percepts", "(a) (c)".repeat(200) + "(a)");
    for change in [json!({}), json!({"frozen": false}), json!({"percepts": {"window": 0.2}})] {
        service.put("s", change);
        assert_eq!(atom(&service.get("s/predictions")["predictions"][0]), "(b)");
    }
    assert_eq!(atom(&service.post("s/percepts", "(c) (a)".repeat(20))["predictions"][0]), "(c)");
}

#[test]
fn streams_are_listed_limited_and_erased() {
    let mut service = Service::with(&[("PORTENT_MAX_STREAMS", "3")]);
    for name in ["b", "c.1", "a"] {
        service.post(&format!("{name}/percepts"), FOXES);
    }
    let refusal = service.send("POST", "d/percepts", &[], "(a)");
    assert!(refusal.problem(429)["code"] == "limit_reached" && refusal.headers.contains_key("retry-after"));

    assert_eq!(service.send("DELETE", "b", &[], "").status, 204);
    service.send("DELETE", "b", &[], "").problem(404);
    service.kill();
    service.resume();
    let names: Vec<_> =
        service.pages("/v1/streams?limit=1", "streams").iter().map(|stream| stream["name"].clone()).collect();
    assert_eq!(names, ["a", "c.1"]);
    assert_eq!(service.post("b/percepts", "(x)")["seq"], 1);
}

#[test]
fn a_config_file_gives_new_streams_their_settings() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "[[streams]]\npattern = 'ships.*'\nsettings.percepts.window = 30").unwrap();
    let service = Service::with(&[("PORTENT_CONFIG", file.path().to_str().unwrap())]);
    for (stream, window) in [("ships.solent", 30.0), ("planes", 0.1)] {
        service.post(&format!("{stream}/percepts"), "(a)");
        assert_eq!(service.get(stream)["settings"]["percepts"]["window"], window);
    }
}

#[test]
fn metrics_count_traffic_and_report_only_the_busiest_streams() {
    let service = Service::with(&[("PORTENT_MAX_REPORTED_STREAMS", "1")]);
    service.post("quiet/percepts", "(a)");
    service.post("busy/percepts", "(a) (b)".repeat(50));
    service.send("POST", "busy/percepts", &[], "oops").problem(400);
    for (series, value) in [
        ("portent_observations_total", 101.0),
        (r#"portent_http_requests_total{route="/v1/streams/{stream}/percepts",status="200"}"#, 2.0),
        (r#"portent_refusals_total{code="bad_input"}"#, 1.0),
        (r#"portent_stream_observations_total{stream="busy"}"#, 100.0),
        ("portent_commit_duration_seconds_count", 2.0),
        ("portent_streams_unreported", 1.0),
    ] {
        assert_eq!(service.metric(series), Some(value), "{series}");
    }
    let top1 = service.metric(r#"portent_stream_accuracy_ratio{stream="busy",top="1"}"#).unwrap();
    assert!((0.9..=0.98).contains(&top1), "{top1}");
    assert!(!service.text("/metrics").contains("quiet"));
}
