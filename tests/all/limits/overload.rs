//! Overload is refused, leaves room for others, and passes.

use super::{assert_names, begin_post, bulk, hits, status};
use crate::harness::{Client, Service, until};
use serde_json::json;
use std::io::Write;
use std::net::TcpStream;

/// Large requests have 3 MiB of it, and those of one stream half of that.
const BUDGET: (&str, &str) = ("PORTENT_MAX_BYTES_IN_FLIGHT", "4 MiB");

fn in_flight(service: &Client) -> usize {
    service.metric("portent_in_flight_bytes").unwrap() as usize
}

/// A write that lacks only its last byte.
fn hold(service: &Client, stream: &str, bytes: usize) -> TcpStream {
    let (body, before) = (bulk(bytes), in_flight(service));
    let mut connection = begin_post(service, stream, body.len() + 1);
    connection.write_all(body.as_bytes()).unwrap();
    until(|| in_flight(service) == before + body.len());
    connection
}

fn assert_probes_answer(service: &Client) {
    assert_eq!(["/healthz", "/readyz", "/metrics"].map(|path| service.send("GET", path, &[], "").status), [200; 3]);
}

#[test]
fn a_full_budget_refuses_large_requests_serves_small_ones_and_recovers() {
    let service = Service::with(&[BUDGET]);
    let _declared = ["a", "b", "c"].map(|stream| begin_post(&service, stream, 100 << 20));
    let post = |stream: &str| service.send("POST", &format!("{stream}/percepts"), &[], bulk(500_000));

    let mut first = hold(&service, "a", 1_500_000);
    assert_names(&post("a").problem(429), "max_bytes_in_flight");
    post("c").success();
    let second = hold(&service, "b", 1_500_000);
    let refusal = post("c");
    assert!(refusal.problem(503)["limit"] == "max_bytes_in_flight" && refusal.headers.contains_key("retry-after"));

    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    gzip.write_all(bulk(500_000).as_bytes()).unwrap();
    service.send("POST", "c/percepts", &[("Content-Encoding", "gzip")], gzip.finish().unwrap()).problem(503);
    // These are few bytes, but many records.
    service.send("POST", "c/percepts", &[], "(a)".repeat(10_000)).problem(503);
    let mut socket = service.socket("c/ws");
    socket.send(json!({"type": "percepts", "id": 1, "data": "(a)".repeat(10_000)}));
    assert_names(&socket.next(), "max_bytes_in_flight");
    let _ = socket.0.send(json!({"type": "percepts", "data": bulk(8 << 20)}).to_string().into());
    until(|| hits(&service, "max_bytes_in_flight") == 6.0);

    service.post("a/percepts", "(small)");
    assert_probes_answer(&service);
    drop(second);
    first.write_all(b"\n").unwrap();
    assert_eq!(status(&mut first), 200);
    until(|| in_flight(&service) == 0);
    service.post("c/percepts", bulk(8 << 20));
}

#[test]
fn a_write_keeps_its_reservation_when_its_client_leaves() {
    let service = Service::start();
    let body = String::from_iter((0..30_000).map(|at| format!("(a{} c{})", at % 7, at % 100)));
    let mut connection = begin_post(&service, "s", body.len() + 1);
    connection.write_all(body.as_bytes()).unwrap();
    until(|| in_flight(&service) == body.len());
    connection.write_all(b"\n").unwrap();
    drop(connection);
    until(|| in_flight(&service) == 0);
    assert_eq!(service.metric(r#"portent_stream_observations_total{stream="s"}"#), Some(30_000.0));
}

#[test]
fn a_socket_that_writes_ahead_is_slowed_and_not_refused() {
    let service = Service::with(&[BUDGET]);
    let mut socket = service.socket("s/ws?track=none");
    (0..30).for_each(|id| socket.send(json!({"type": "percepts", "id": id, "data": bulk(600_000)})));
    for id in 0..30 {
        let answer = socket.next();
        assert!(answer["type"] == "ack" && answer["id"] == id, "{answer}");
    }
    assert_eq!(in_flight(&service), 0);
}

#[test]
fn a_flood_of_one_stream_loses_nothing_acknowledged_and_spares_the_rest() {
    let service = Service::with(&[BUDGET, ("PORTENT_MAX_QUEUE", "2")]);
    let flood = |records: usize| {
        let replies = (0..8).map(|_| service.send("POST", "heavy/percepts", &[], "(a b)".repeat(records)).status);
        replies.inspect(|status| assert!([200, 429].contains(status))).filter(|&status| status == 200).count() * records
    };
    let written: usize = std::thread::scope(|scope| {
        let floods = [5_000, 1].repeat(8).into_iter().map(|records| scope.spawn(move || flood(records)));
        let floods = Vec::from_iter(floods);
        while !floods.iter().all(|flood| flood.is_finished()) {
            service.post("light/percepts", "(a)");
            assert_probes_answer(&service);
        }
        floods.into_iter().map(|flood| flood.join().unwrap()).sum()
    });
    assert!(hits(&service, "max_bytes_in_flight") + hits(&service, "max_queue") > 0.0);
    assert_eq!((&service.get("heavy")["seq"], in_flight(&service)), (&json!(written), 0));
}

#[test]
fn beyond_the_connections_probes_answer_and_idle_ones_give_way() {
    let service = Service::with(&[("PORTENT_MAX_CONNECTIONS", "2")]);
    let (_first, second) = (service.socket("s/ws"), service.socket("s/ws"));
    assert_names(&service.send("POST", "s/percepts", &[], "(a)").problem(503), "max_connections");
    assert_probes_answer(&service);
    assert!(hits(&service, "max_connections") >= 1.0);

    drop(second);
    let _silent = service.connect();
    until(|| service.send("POST", "s/percepts", &[], "(a)").status == 200);
}

#[cfg(unix)]
#[test]
fn connections_stay_within_the_open_files() {
    let service = Service::under_shell("ulimit -n 160");
    let sockets = Vec::from_iter((0..200).map_while(|_| service.try_socket("s/ws", &[]).ok()));
    assert_eq!(sockets.len(), 40);
    let crowd = Vec::from_iter((0..300).map(|_| service.connect()));
    drop((sockets, crowd));
    until(|| service.try_send("POST", "s/percepts", &[], b"(a)").is_ok_and(|reply| reply.status == 200));

    let service = Service::under_shell("ulimit -S -n 160");
    drop(Vec::from_iter((0..200).map(|_| service.socket("s/ws"))));
}
