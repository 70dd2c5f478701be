//! A service that is left alone: its memory, its disk, a limit on history, and damage that nobody has come upon.

use crate::harness::{FOXES, Service, atom, to_json};
use portent::observation::Observation;
use portent::worlds::{Dungeon, Orbits, Robot};
use serde_json::json;
use std::time::{Duration, Instant};

#[track_caller]
fn wait_until(is_so: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came about");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn all_are_asleep(service: &Service) -> bool {
    service.metric("portent_streams_asleep") == service.metric("portent_streams")
}

/// 100 percepts each.
pub fn post_dungeon(service: &Service, stream: &str, batches: std::ops::Range<usize>) {
    let percepts: Vec<_> = Dungeon::new(1).take(batches.end * 100).skip(batches.start * 100).collect();
    for batch in percepts.chunks(100) {
        service.post(&format!("{stream}/percepts"), to_json(batch).to_string());
    }
}

/// Flips a bit of the first place in the database that holds a text.
pub fn damage(service: &mut Service, text: &str) {
    service.stop();
    let path = service.folder.path().join("log.sqlite");
    let mut bytes = std::fs::read(&path).unwrap();
    let at = bytes.windows(text.len()).position(|window| window == text.as_bytes()).unwrap();
    bytes[at] ^= 1;
    std::fs::write(path, bytes).unwrap();
    service.resume();
}

#[test]
fn streams_that_sleep_answer_as_those_that_do_not() {
    let (cramped, roomy) = (Service::with(&[("PORTENT_MEMORY_BUDGET", "1 MiB")]), Service::start());
    let worlds: [(&str, Vec<Observation>); 3] = [
        ("percepts", Dungeon::new(2).take(1_500).collect()),
        ("vectors", Robot::new(2).take(3_000).collect()),
        ("frames", Orbits::new(2).flatten().take(300).collect()),
    ];
    for (from, to) in [(0, 1), (1, 20), (20, 21), (21, 30)] {
        for (kind, world) in &worlds {
            let (path, part) = (format!("{kind}/{kind}"), &world[world.len() * from / 30..world.len() * to / 30]);
            assert_eq!(cramped.post(&path, to_json(part).to_string()), roomy.post(&path, to_json(part).to_string()));
        }
        wait_until(|| all_are_asleep(&cramped));
    }

    let wakes = cramped.metric("portent_stream_wakes_total");
    for path in ["/v1/streams", "percepts", "frames/history"] {
        assert_eq!(cramped.text(path), roomy.text(path));
    }
    assert_eq!(cramped.metric("portent_stream_wakes_total"), wakes);
    for path in ["percepts/predictions?steps=3", "vectors/fluents", "frames/projection?steps=5"] {
        assert_eq!(cramped.get(path), roomy.get(path));
    }
    assert_eq!(roomy.metric("portent_stream_sleeps_total"), Some(0.0));
}

#[test]
fn a_sleeping_stream_keeps_its_subscribers_and_keys_and_can_be_deleted() {
    let service = Service::with(&[("PORTENT_MEMORY_BUDGET", "1 MiB")]);
    let post = |key| service.send("POST", "s/percepts", &[("Idempotency-Key", key)], FOXES).success();
    post("first");
    let mut socket = service.socket("s/ws");
    wait_until(|| all_are_asleep(&service));
    assert_eq!((&post("first")["replayed"], &post("second")["seq"]), (&json!(true), &json!(12)));
    assert_eq!(socket.next()["seq"], 12);

    wait_until(|| all_are_asleep(&service));
    assert_eq!(service.send("DELETE", "s", &[], "").status, 204);
    assert_eq!((service.metric("portent_streams_asleep"), service.send("GET", "s", &[], "").status), (Some(0.0), 404));
}

#[test]
fn below_the_reserve_writes_are_refused_and_the_rest_goes_on() {
    let mut roomy = Service::start();
    roomy.post("kept/percepts", FOXES);
    roomy.post("needless/percepts", FOXES);
    roomy.stop();
    let folder = std::mem::replace(&mut roomy.folder, tempfile::tempdir().unwrap());
    let service = Service::in_folder(folder, &[("PORTENT_DISK_RESERVE", "1 EiB")]);

    for (method, path, body) in [("POST", "kept/percepts", "(a)"), ("POST", "new/percepts", "(a)"), ("PUT", "new", "")]
    {
        let problem = service.send(method, path, &[], body).problem(507);
        assert!(problem["detail"].as_str().unwrap().contains("disk_reserve"));
    }
    assert_eq!(atom(&service.get("kept/predictions")["predictions"][0]), "(loc- Fox2 road)");
    assert_eq!(service.send("DELETE", "needless", &[], "").status, 204);
    assert_eq!(service.get("/v1/streams")["streams"].as_array().unwrap().len(), 1);
}

#[test]
fn a_limit_drops_history_and_keeps_what_was_learned() {
    let mut service = Service::start();
    for stream in ["limited", "whole"] {
        post_dungeon(&service, stream, 0..10);
    }
    assert_eq!(service.put("limited", json!({"history": {"keep": 250}}))["history_starts"], 701);
    assert_eq!(service.get("whole")["history_starts"], 1);
    let history = service.send("GET", "limited/history", &[], "");
    assert_eq!(history.headers["portent-history-starts"], "701");
    assert!(history.text.lines().eq(service.text("whole/history").lines().skip(700)));

    for stream in ["limited", "whole"] {
        post_dungeon(&service, stream, 10..12);
    }
    service.kill();
    std::fs::remove_dir_all(service.folder.path().join("snapshots")).unwrap();
    service.resume();
    assert_eq!(service.get("limited/predictions"), service.get("whole/predictions"));

    service.stop();
    service.resume();
    let rest = service.text("limited/history");
    let relearned = service.put("limited?forget=true", json!({"percepts": {"predictor": "vomm"}}));
    assert_eq!((&relearned["seq"], rest.lines().count()), (&json!(1_200), 300));
    service.put("rest", json!({"percepts": {"predictor": "vomm"}}));
    assert_eq!(service.get("limited/predictions")["predictions"], service.post("rest/percepts", rest)["predictions"]);

    service.send("DELETE", "limited", &[], "");
    assert_eq!(std::fs::read_dir(service.folder.path().join("kept")).unwrap().count(), 0);
    assert_eq!(service.send("PUT", "whole", &[], r#"{"history": {"keep": 0}}"#).problem(422)["field"], "history.keep");
}

#[test]
fn times_that_were_left_out_count_on_across_a_cut() {
    let service = Service::start();
    (0..30).for_each(|_| _ = service.post("s/percepts", r#"{"predicate": "a"} {"predicate": "b", "track": "t"}"#));
    let whole = service.text("s/history");
    service.put("s", json!({"history": {"keep": 4}}));
    assert!(service.text("s/history").lines().eq(whole.lines().skip(56)));
    service.put("s?forget=true", json!({"percepts": {"predictor": "vomm"}}));
    assert_eq!(service.get("s/tracks")["tracks"][0]["time"], 29.0);
}

#[test]
fn what_was_learned_from_dropped_history_is_kept_anew_after_damage_and_after_relearning() {
    let mut service = Service::with(&[("PORTENT_VERIFY_EVERY_SECONDS", "1")]);
    post_dungeon(&service, "s", 0..5);
    service.put("s", json!({"history": {"keep": 100}}));
    let kept = std::fs::read_dir(service.folder.path().join("kept")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(&kept, "damaged").unwrap();
    wait_until(|| std::fs::read(&kept).unwrap() != b"damaged");
    for predictors in [&[][..], &["vomm", "auto"]] {
        predictors
            .iter()
            .for_each(|predictor| _ = service.put("s?forget=true", json!({"percepts": {"predictor": predictor}})));
        let before = service.get("s/predictions");
        service.kill();
        std::fs::remove_dir_all(service.folder.path().join("snapshots")).unwrap();
        service.resume();
        assert_eq!(service.get("s/predictions"), before);
    }
}

#[test]
fn settings_from_before_a_cut_still_name_the_bits_after_it() {
    let service = Service::start();
    service.put("s", json!({"vectors": {"sensors": ["door", "lamp"]}}));
    for bits in [[0, 1], [1, 1], [1, 0]] {
        service.post("s/vectors", json!({"bits": bits}).to_string());
    }
    service.put("s", json!({"history": {"keep": 1}, "vectors": {"sensors": ["a", "b"]}}));
    assert_eq!(service.history("s")[0]["values"], json!({"door": true, "lamp": false}));
}

#[test]
fn damage_that_a_snapshot_hides_is_found_and_reported() {
    let mut service = Service::with(&[("PORTENT_VERIFY_EVERY_SECONDS", "1")]);
    service.post("sound/percepts", FOXES);
    for atoms in ["(first)", "(easily-found-text)", "(last)"] {
        service.post("s/percepts", atoms);
    }
    damage(&mut service, "easily-found-text");

    wait_until(|| service.metric("portent_log_verifications_total") > Some(0.0));
    assert_eq!(service.metric("portent_streams_damaged"), Some(1.0));
    assert!(service.get("s")["damage"].as_str().unwrap().contains("record 3"));
    assert!(service.get("sound").get("damage").is_none());
    assert_eq!(service.post("s/percepts", "(more)")["seq"], 4);
}
