//! What reading settles stays with the stream, and every way in reads alike.

use crate::harness::{Pairs, Reply, Service};
use serde_json::{Value, json};

const CSV: Pairs = &[("Content-Type", "text/csv")];
/// 2026-10-25T01:00:00Z, when Berlin's clocks go back from 03:00 to 02:00.
const AUTUMN: f64 = 1_792_890_000.0;

fn table(service: &Service, path: &str, text: &str) -> Reply {
    service.send("POST", path, CSV, text)
}

fn column(service: &Service, stream: &str, pointer: &str) -> Value {
    service.history(stream).as_array().unwrap().iter().map(|it| it.pointer(pointer).cloned()).collect()
}

fn detail(reply: Reply) -> String {
    reply.problem(400)["detail"].as_str().unwrap().into()
}

#[test]
fn units_date_order_and_the_day_outlast_a_request_and_a_crash() {
    let mut service = Service::start();
    table(&service, "dates/frames", "time,power\n30/01/1970,980 W\n").success();
    service.run(&["send", "days", "FILE"], "time,predicate\n23:59:58,a\n00:00:01,b\n").unwrap();
    table(&service, "marks/frames", "x;y\n0,5;1\n").success();
    service.kill();
    service.resume();

    let other_unit = "time,power\n01/02/1970,1.02 kW\n";
    assert!(detail(table(&service, "dates/frames", other_unit)).contains("it has been in W, but this is in kW"));
    assert!(service.run(&["send", "dates"], other_unit).unwrap_err().contains("it has been in W"));
    service.run(&["send", "dates"], "time,power\n01/02/1970,990 W\n").unwrap();
    assert_eq!(column(&service, "dates", "/time"), json!([29.0 * 86_400.0, 31.0 * 86_400.0]));
    service.post("days/percepts", r#"{"time": "00:00:05", "predicate": "c"}"#);
    assert_eq!(column(&service, "days", "/time"), json!([86_398.0, 86_401.0, 86_405.0]));
    table(&service, "marks/frames", "x;y\n1,234;1\n").success();
    table(&service, "marks/frames", "x;y\n1,234;0.5\n").success();
    assert_eq!(column(&service, "marks", "/values/x"), json!([0.5, 1.234, 1234]));
}

#[test]
fn a_retry_is_known_after_the_stream_has_moved_on() {
    let service = Service::start();
    for (route, first, later) in [
        ("days/percepts", "time,predicate\n23:00,a\n", "time,predicate\n06:00,b\n"),
        ("words/frames", r#"{"values": {"x": "unknown"}}"#, r#"{"values": {"x": "low"}}"#),
        ("bits/vectors", r#"{"bits": [1]}"#, r#"{"bits": [1, 0]}"#),
    ] {
        let post = |key, body| service.send("POST", route, &[CSV[0], ("Idempotency-Key", key)], body);
        post(r#""k1""#, first).success();
        post("k2", later).success();
        assert_eq!(post("k1", first).success()["replayed"], true, "{route}");
        post("k1", later).problem(422);
    }
    let refusal = service.send("POST", "bits/vectors", &[("Idempotency-Key", "k3")], "\n{\"bits\": [1]}");
    assert_eq!(refusal.problem(400)["line"], 2);
}

#[test]
fn a_run_that_is_resumed_keeps_its_days() {
    let service = Service::start();
    let rows = |last: &str| format!("time,x\n22:00,1.5\n03:00,2.5\n14:00,3.5\n23:00,{last}\n");
    assert!(service.run(&["send", "s", "FILE", "--batch", "1"], rows("high")).unwrap_err().contains("--resume 3"));
    service.run(&["send", "s", "FILE", "--resume", "3"], rows("4.5")).unwrap();
    assert_eq!(column(&service, "s", "/time"), json!([22.0, 27.0, 38.0, 47.0].map(|hour| hour * 3_600.0)));
}

#[test]
fn writes_ahead_on_a_socket_build_on_each_other() {
    let service = Service::start();
    let mut socket = service.socket("s/ws");
    let records = [("23:00", json!("05")), ("01:00", json!(10)), ("20:00", json!(11)), ("02:00", json!(12))];
    for (time, code) in &records {
        socket.send(json!({"type": "frames", "data": {"time": time, "values": {"code": code}}}));
    }
    records.iter().for_each(|_| assert_eq!(socket.next_of(&["ack", "error"])["type"], "ack"));
    assert_eq!(column(&service, "s", "/time"), json!([23.0, 25.0, 44.0, 50.0].map(|hour| hour * 3_600.0)));
    assert_eq!(column(&service, "s", "/values/code"), json!(["05", "10", "11", "12"]));
}

#[test]
fn the_hour_that_comes_twice_is_told_apart_however_the_rows_come() {
    let service = Service::start();
    for minutes in [1, 15, 40, 60] {
        let times = Vec::from_iter((-180 / minutes..180 / minutes).map(|step| AUTUMN + f64::from(step * minutes * 60)));
        let local = |time: &f64| {
            let minute = ((time - AUTUMN) / 60.0) as i32 + if *time < AUTUMN { 180 } else { 120 };
            format!("2026-10-25 {:02}:{:02}", minute / 60, minute % 60)
        };
        let rows = |track: &str| Vec::from_iter(times.iter().map(|time| format!("{},{track},1.5\n", local(time))));
        let mixed = rows("a").into_iter().zip(rows("b")).map(|(a, b)| a + &b).collect();
        let backward = rows("a").into_iter().rev().chain(rows("b").into_iter().rev()).collect();
        for (name, rows) in [("runs", rows("a").concat() + &rows("b").concat()), ("mixed", mixed), ("back", backward)] {
            let stream = format!("{name}{minutes}");
            service.put(&stream, json!({"time": {"zone": "Europe/Berlin"}}));
            table(&service, &format!("{stream}/frames?sort=time"), &format!("time,track,x\n{rows}")).success();
            assert_eq!(
                column(&service, &stream, "/time"),
                Value::from_iter(times.iter().flat_map(|&it| [it; 2])),
                "{stream}"
            );
        }
        let stream = format!("single{minutes}");
        service.put(&stream, json!({"time": {"zone": "Europe/Berlin"}}));
        for time in &times {
            service.post(&format!("{stream}/percepts"), json!({"time": local(time), "predicate": "a"}).to_string());
        }
        assert_eq!(column(&service, &stream, "/time"), json!(times));
        let no_zone = table(&service, "utc/frames?dry_run=true", &format!("time,track,x\n{}", rows("a").concat()));
        assert!(no_zone.success()["warnings"].to_string().contains("time.zone"), "{minutes}");
    }
    assert!(detail(table(&service, "runs1/frames", "time,x\n2026-03-29 02:30,1\n")).contains("no such time"));
}

#[test]
fn a_feature_takes_the_kind_that_its_values_show() {
    let service = Service::start();
    for (at, (requests, expected)) in [
        (&["005 010 120"][..], json!([5, 10, 120])),
        (&["350", "005"], json!([350, 5])),
        (&["007 031", "120"], json!(["007", "031", "120"])),
        (&["0440.5 0441.0"], json!([440.5, 441.0])),
        (&["3c0a91 400b19 450057"], json!(["3c0a91", "400b19", "450057"])),
        (&["0 1.5K 2.5K"], json!([0, 1.5, 2.5])),
    ]
    .into_iter()
    .enumerate()
    {
        for cells in requests {
            let text = format!("x\n{}\n", cells.replace(' ', "\n"));
            table(&service, &format!("posted{at}/frames"), &text).success();
            service.run(&["send", &format!("sent{at}"), "FILE"], &text).unwrap();
        }
        service.post(&format!("again{at}/frames"), service.text(&format!("posted{at}/history")));
        for way in ["posted", "sent", "again"] {
            assert_eq!(column(&service, &format!("{way}{at}"), "/values/x"), expected, "{way}");
        }
    }
    for cells in ["985\n1.02 K", "1.2k\n985", "985\n1.02 kW", "985\n1K"] {
        assert!(detail(table(&service, "mixed/frames", &format!("x\n{cells}\n"))).contains("unit"), "{cells}");
    }
    assert!(detail(table(&service, "mixed/frames", "x\n1K\n2K\n950\n")).contains("950 is not"));
    service.post("json/frames", r#"{"values": {"x": "unavailable", "land": "NA"}} {"values": {"land": "DE"}}"#);
    service.post("json/frames", r#"{"values": {"x": 2.5, "land": "NA"}} {"values": {"x": "N/A"}}"#);
    assert_eq!(column(&service, "json", "/values/x"), json!([null, null, 2.5, null]));
    assert_eq!(column(&service, "json", "/values/land"), json!(["NA", "DE", "NA", null]));
}

#[test]
fn ticks_come_by_any_way_and_stay_in_history() {
    let service = Service::start();
    service.put("mapped", json!({"mapping": {"time": "ts", "predicate": "e", "where": {"e": "a"}}}));
    for stream in ["plain", "mapped"] {
        for (time, route) in [(1, "percepts"), (2, "vectors"), (3, "frames")] {
            let reply = service.post(&format!("{stream}/{route}"), json!({"time": time, "tick": true}).to_string());
            assert_eq!([&reply["accepted"], &reply["seq"]], [0, 0]);
        }
        let mut socket = service.socket(&format!("{stream}/ws"));
        socket.send(json!({"type": "frames", "data": {"time": 4, "tick": true}}));
        assert_eq!(socket.next_of(&["ack", "error"])["type"], "ack");
        let ticks = json!([1.0, 2.0, 3.0, 4.0].map(|time| json!({"time": time, "tick": true})));
        let exported = service.run(&["export", stream], "").unwrap();
        service.run(&["send", &format!("{stream}-copy")], exported).unwrap();
        assert_eq!([service.history(stream), service.history(&format!("{stream}-copy"))], [ticks.clone(), ticks]);
        for rest in ["", r#", "time": 5, "track": "a""#, r#", "time": 5, "end": true"#, r#", "time": 5, "on": []"#] {
            service.send("POST", &format!("{stream}/frames"), &[], format!(r#"{{"tick": true{rest}}}"#)).problem(400);
        }
    }
    service.put("ms", json!({"mapping": {"time": "ts", "time_unit": "ms", "predicate": "e"}}));
    service.post("ms/percepts", r#"{"ts": 1500, "tick": true}"#);
    assert_eq!(service.history("ms"), json!([{"time": 1.5, "tick": true}]));
}

#[test]
fn a_body_is_taken_or_refused_alike_by_every_way_in() {
    let service = Service::start();
    for (at, (body, is_good)) in [
        (r#"[{"predicate": "a"},]"#, false),
        (r#"[{"predicate": "a"} {"predicate": "b"}]"#, false),
        (r#"[[{"predicate": "a"}]]"#, false),
        (r#"[{"predicate": "a"}, 7]"#, false),
        (r#"{"predicate": "a"}, {"predicate": "b"}"#, false),
        (r#"{"time": 1774447560250, "predicate": "a"}"#, false),
        (r#"{"time": 20260304, "predicate": "a"}"#, false),
        (r#"{"controls": {"u": 1}} {"controls": {"u": "high"}}"#, false),
        ("(a)\n{\"predicate\": \"b\"} []", true),
        (r#"{"time": 5, "predicate": "a"} {"time": 20260304, "predicate": "a"}"#, true),
    ]
    .into_iter()
    .enumerate()
    {
        let post = |way: &str| service.send("POST", &format!("s{at}-{}/percepts{way}", way.len()), &[], body).status;
        let send = |flag| service.run(&["send", &format!("s{at}{flag}"), "FILE", "--batch", "1", flag], body).is_ok();
        let mut socket = service.socket(&format!("s{at}/ws"));
        socket.send(json!({"type": "percepts", "data": body}));
        let mut outcomes = vec![socket.next_of(&["ack", "error"])["type"] == "ack"];
        outcomes.extend(["", "?sort=time", "?dry_run=true"].map(|way| post(way) == 200));
        outcomes.extend(["--json", "--sort", "--dry-run"].map(send));
        assert_eq!(outcomes, [is_good; 7], "{body}");
    }
}

#[test]
fn settings_may_be_repeated_and_hold_in_a_dry_run() {
    let service = Service::start();
    service.put("s", json!({"mapping": {"where": {"x": "none"}}}));
    let (clear, unit) = (r#"{"mapping": null}"#, r#"{"mapping": {"time_unit": "ms"}}"#);
    let kind = r#"{"frames": {"features": {"x": {"kind": "category"}}}}"#;
    let send = ["send", "s", "FILE", "--settings", clear, "--settings", unit, "--settings", kind];
    let text = "time,x\n1000,200\n2000,ERR\n";
    assert!(service.run(&[&send[..], &["--dry-run"]].concat(), text).unwrap().contains("2 observations would be"));
    service.run(&send, text).unwrap();
    assert_eq!(column(&service, "s", "/time"), json!([1.0, 2.0]));
    assert_eq!(service.get("s")["settings"]["mapping"]["where"], json!({}));
}

#[test]
fn a_reading_that_was_probably_not_meant_draws_a_warning() {
    let service = Service::start();
    let warnings = |header: &str, row: fn(usize) -> String| {
        let text = format!("{header}\n{}", String::from_iter((0..40).map(|at| row(at) + "\n")));
        table(&service, "s/frames?dry_run=true", &text).success()["warnings"].to_string()
    };
    assert!(warnings("time,store,x", |at| format!("{},{},{at}", at % 20, at / 20)).contains("mapping.track"));
    assert!(warnings("time,room,x", |at| format!("{at},r{},{}", at % 2, at % 2 * 500 + at)).contains("each `room`"));
    assert!(warnings("time,track,x", |at| format!("{at},{}.5,1", 45 + at / 30)).contains("`track`"));
    assert!(warnings("time,node,x", |at| format!("{at},{},{}", at % 2, at % 2 * 500 + at)).contains("each `node`"));
    assert!(warnings("time,track,lat", |at| format!("{at},{},48.{at:02}", 45 + at / 10)).contains("`track`"));
    assert_eq!(warnings("time,track,lat", |at| format!("{at},{},4{}.{at:02}", at / 10, at / 10)), "null");
    assert!(warnings("date,time,x", |at| format!("2026-01-05,{},1", 1000 + at)).contains("`date` looks like"));
    assert!(warnings("from,to,x", |at| format!("2026-01-05,2026-01-06,{at}")).contains("mapping.time"));
    assert_eq!(warnings("time,track,gear,x", |at| format!("{},{},g{},{at}", at / 2, at % 2, at / 10)), "null");
}
