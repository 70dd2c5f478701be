//! Each limit refuses clearly and is counted, over HTTP and WebSocket alike.

mod overload;
mod timeouts;

use crate::harness::{Client, FOXES, Service, until};
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::TcpStream;

fn hits(service: &Client, setting: &str) -> f64 {
    service.metric(&format!(r#"portent_limit_hits_total{{limit="{setting}"}}"#)).unwrap()
}

#[track_caller]
fn assert_names(problem: &Value, setting: &str) {
    assert!(problem["limit"] == setting && problem["detail"].as_str().unwrap().contains(setting), "{problem}");
}

/// A connection on which the head of a write has been sent.
fn begin_post(service: &Client, stream: &str, length: usize) -> TcpStream {
    let mut connection = service.connect();
    write!(connection, "POST /v1/streams/{stream}/percepts HTTP/1.1\r\nContent-Length: {length}\r\n\r\n").unwrap();
    connection
}

fn status(connection: &mut TcpStream) -> u16 {
    let mut start = [0; 12];
    connection.read_exact(&mut start).unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

/// About so many bytes that are quick to learn.
fn bulk(bytes: usize) -> String {
    format!("(a {})\n", "x".repeat(8_000)).repeat(bytes / 8_000)
}

#[test]
fn every_limit_has_its_counter_from_the_start_and_its_row_in_the_docs() {
    let scrape = Service::start().text("/metrics");
    let counted = scrape.lines().filter_map(|line| line.strip_prefix("portent_limit_hits_total{limit=\""));
    let counted = Vec::from_iter(counted.map(|rest| rest.strip_suffix("\"} 0").unwrap()));
    let (page, file) = (include_str!("../../docs/limits.md"), include_str!("../../config/portent.toml"));
    let settings =
        Vec::from_iter(file.lines().filter_map(|line| Some(line.trim_start_matches("# ").split_once(" = ")?.0)));
    for setting in settings.iter().filter(|name| name.starts_with("max_") || name.contains("_timeout_")) {
        assert!(counted.contains(setting) || *setting == "max_reported_streams", "{setting}");
    }
    for setting in counted {
        assert!(settings.contains(&setting) && page.contains(&format!("| `{setting}` |")), "{setting}");
    }
}

#[test]
fn a_record_past_a_limit_is_refused_on_every_way_in() {
    let service = Service::with(&[
        ("PORTENT_MAX_LINE_BYTES", "60"),
        ("PORTENT_MAX_ARITY", "2"),
        ("PORTENT_MAX_SENSORS", "3"),
        ("PORTENT_MAX_FEATURES", "1"),
    ]);
    let (long_atom, long_row) = (format!("(a {})", "x".repeat(57)), format!("predicate\n{}", "x".repeat(61)));
    let just_fitting = format!("(a {})", "x".repeat(56));
    for (setting, kind, fitting, over, table) in [
        ("max_line_bytes", "percepts", &*just_fitting, &*long_atom, &*long_row),
        ("max_arity", "percepts", "(a b c)", "(a b c d)", "predicate,x,y,z\na,b,c,d"),
        ("max_sensors", "vectors", r#"{"on": [1, 2, 3]}"#, r#"{"on": [1, 2, 3, 4]}"#, "a,b,c,d\n1,0,1,0"),
        ("max_features", "frames", r#"{"values": {"x": 1}}"#, r#"{"values": {"x": 1, "y": 2}}"#, "x,y\n1.5,2.5"),
    ] {
        let (path, both) = (format!("{setting}/{kind}"), format!("{fitting}\r\n{over}\r\n"));
        let mut socket = service.socket(&format!("{setting}/ws"));
        socket.send(json!({"type": kind, "data": both}));
        for problem in [
            socket.next(),
            service.send("POST", &path, &[], &both).problem(400),
            service.send("POST", &path, &[("Content-Type", "text/csv")], table).problem(400),
            service.post(&format!("{path}?invalid=skip"), &both)["errors"][0].take(),
        ] {
            assert_names(&problem, setting);
            assert_eq!(problem["line"], 2, "{problem}");
        }
        assert_eq!((hits(&service, setting), &service.get(setting)["seq"]), (4.0, &json!(1)));
    }
    let array = json!(vec![json!({"predicate": "a"}); 100]);
    assert_eq!(service.post("array/percepts", array.to_string())["accepted"], 100);
}

#[test]
fn the_ceilings_are_named_and_counted_as_their_settings() {
    let service = Service::start();
    service.post("s/percepts", FOXES);
    let values = serde_json::Map::from_iter((0..1_001).map(|at| (format!("f{at}"), json!(1))));
    for (setting, path, body) in [
        ("max_arity", "percepts", format!("(a{})", " x".repeat(33))),
        ("max_sensors", "vectors", json!({"bits": vec![1; 20_001]}).to_string()),
        ("max_features", "frames", json!({"values": values}).to_string()),
        ("max_top", "percepts?top=101", "(a)".into()),
        ("max_steps", "projection?steps=1001", String::new()),
    ] {
        assert_names(&service.send("POST", &format!("s/{path}"), &[], body).problem(400), setting);
        assert_eq!(hits(&service, setting), 1.0);
    }
}

#[test]
fn top_and_steps_are_bounded_and_their_defaults_give_way() {
    let service = Service::with(&[("PORTENT_MAX_TOP", "2"), ("PORTENT_MAX_STEPS", "3")]);
    assert_eq!(service.post("s/percepts", "(a)(b)(a)(c)(a)(d)(a)")["predictions"].as_array().unwrap().len(), 2);
    service.post("f/frames", String::from_iter((0..50).map(|x| json!({"values": {"x": x}}).to_string())));
    assert_eq!(service.get("f/projection")["steps"].as_array().unwrap().len(), 3);
    for (setting, paths) in [
        ("max_top", &["s/predictions?top=3", "s/chance?atom=(a)&top=3"][..]),
        ("max_steps", &["s/predictions?steps=4", "f/projection?steps=4", "f/projection?horizon=4"]),
    ] {
        paths.iter().for_each(|path| assert_names(&service.send("GET", path, &[], "").problem(400), setting));
    }
    for path in ["s/ws?top=3", "s/ws?projection=4"] {
        assert_eq!(service.try_socket(path, &[]).err(), Some(400));
    }
    let mut socket = service.socket("f/ws");
    socket.send(json!({"type": "percepts", "data": "(a)", "top": 3}));
    socket.send(json!({"type": "projection", "data": {"steps": 4}}));
    ["max_top", "max_steps"].into_iter().for_each(|setting| assert_names(&socket.next(), setting));
    assert_eq!((hits(&service, "max_top"), hits(&service, "max_steps")), (4.0, 5.0));
}

#[test]
fn bodies_streams_and_subscribers_are_counted() {
    let service = Service::with(&[
        ("PORTENT_MAX_BODY_BYTES", "100"),
        ("PORTENT_MAX_STREAMS", "1"),
        ("PORTENT_MAX_SUBSCRIBERS", "1"),
    ]);
    let mut socket = service.socket("s/ws");
    assert_names(&service.send("POST", "t/percepts", &[], "(a)").problem(429), "max_streams");
    assert_eq!(service.try_socket("s/ws", &[]).err(), Some(429));
    assert_names(&service.send("POST", "s/percepts", &[], "(a)".repeat(34)).problem(413), "max_body_bytes");
    socket.send(json!({"type": "percepts", "data": "(a)".repeat(34)}));
    assert!(socket.closing().contains("max_body_bytes"));
    let counts = ["max_streams", "max_subscribers", "max_body_bytes"].map(|setting| hits(&service, setting));
    assert_eq!(counts, [1.0, 1.0, 2.0]);
}

#[test]
fn a_full_queue_and_a_full_disk_are_counted() {
    let service = Service::with(&[("PORTENT_MAX_QUEUE", "1")]);
    until(|| {
        let post = || service.send("POST", "s/percepts", &[], FOXES.repeat(20));
        let replies = std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(post)).map(|it| it.join().unwrap()));
        let refusals = replies.iter().filter(|reply| reply.status != 200);
        let refused = refusals.map(|reply| assert_names(&reply.problem(429), "max_queue")).count();
        assert_eq!(hits(&service, "max_queue"), refused as f64);
        refused > 0
    });
    let service = Service::with(&[("PORTENT_DISK_RESERVE", "1000 PB")]);
    assert_eq!(service.send("POST", "s/percepts", &[], "(a)").problem(507)["limit"], "disk_reserve");
    assert_eq!(hits(&service, "disk_reserve"), 1.0);
}

#[test]
fn a_write_route_is_told_from_its_neighbours() {
    let service = Service::start();
    service.post("a%3Ab/percepts", "(a)");
    assert_eq!(service.get("a:b")["seq"], 1);
    assert_eq!(service.send("GET", "a:b/frames", &[], "").headers["allow"], "POST");
    for (path, status) in [("a:b/percepts/", 404), ("a/b/percepts", 404), ("%FF/percepts", 400), ("percepts", 405)] {
        service.send("POST", path, &[], "(a)").problem(status);
    }
}
