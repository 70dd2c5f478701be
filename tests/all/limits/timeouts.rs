//! Slow and silent clients are let go, and those that make progress are not.

use super::{assert_names, begin_post, bulk, hits, status};
use crate::harness::{Service, until};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(100);

/// All that comes before the service closes the connection.
fn rest(mut connection: TcpStream) -> String {
    let mut bytes = Vec::new();
    if let Err(error) = connection.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&bytes).into()
}

#[test]
fn headers_must_come_in_time_but_an_idle_connection_may_wait() {
    let service = Service::with(&[("PORTENT_HEADER_TIMEOUT_SECONDS", "1")]);
    let mut idle = begin_post(&service, "s", 3);
    idle.write_all(b"(a)").unwrap();
    assert_eq!(status(&mut idle), 200);

    let (silent, mut trickling) = (service.connect(), service.connect());
    trickling.write_all(b"GET /healthz HTTP/1.1\r\nX-Slow: ").unwrap();
    until(|| trickling.write_all(b"x").is_err());
    assert_eq!((rest(silent), hits(&service, "header_timeout_seconds")), (String::new(), 2.0));

    idle.write_all(b"GET /healthz HTTP/1.1\r\n\r\n").unwrap();
    until(|| idle.peek(&mut [0; 4096]).is_ok_and(|bytes| bytes > 0));
    sleep(PAUSE);
    idle.write_all(b"GET /heal").unwrap();
    assert!(rest(idle).ends_with("ok\n"));
}

#[test]
fn an_idle_connection_is_closed_in_the_end() {
    let service = Service::with(&[("PORTENT_IDLE_TIMEOUT_SECONDS", "1")]);
    let mut idle = begin_post(&service, "s", 3);
    idle.write_all(b"(a)").unwrap();
    assert!(rest(idle).starts_with("HTTP/1.1 200"));
    assert_eq!(hits(&service, "idle_timeout_seconds"), 1.0);
}

#[test]
fn a_body_may_be_slow_but_may_not_stall_or_trickle() {
    let service = Service::with(&[("PORTENT_BODY_TIMEOUT_SECONDS", "2"), ("PORTENT_HEADER_TIMEOUT_SECONDS", "1")]);
    let piece = "(a)".repeat(100);
    let [mut steady, mut trickling, mut stalled] = ["s", "t", "u"].map(|name| begin_post(&service, name, 12_000));
    stalled.write_all(piece.repeat(39).as_bytes()).unwrap();
    for _ in 0..40 {
        steady.write_all(piece.as_bytes()).unwrap();
        trickling.write_all(b" ").unwrap();
        sleep(PAUSE);
    }
    assert_eq!([&mut steady, &mut trickling, &mut stalled].map(status), [200, 408, 408]);
    let reply = rest(stalled);
    assert_names(&serde_json::from_str(&reply[reply.find('{').unwrap()..]).unwrap(), "body_timeout_seconds");
    assert_eq!((hits(&service, "body_timeout_seconds"), service.metric("portent_in_flight_bytes")), (2.0, Some(0.0)));
}

#[test]
fn an_export_may_be_read_slowly_but_must_be_read() {
    let service = Service::with(&[("PORTENT_REPLY_TIMEOUT_SECONDS", "3"), ("PORTENT_IDLE_TIMEOUT_SECONDS", "1")]);
    service.post("s/percepts", bulk(40 << 20));
    let [slow, unread] = [(); 2].map(|()| {
        let mut connection = service.connect();
        connection.write_all(b"GET /v1/streams/s/history HTTP/1.1\r\n\r\n").unwrap();
        connection
    });
    for _ in 0..45 {
        (&slow).read_exact(&mut vec![0; 800 << 10]).unwrap();
        sleep(PAUSE);
    }
    assert!(rest(slow).ends_with("\r\n0\r\n\r\n"));
    until(|| hits(&service, "reply_timeout_seconds") == 1.0);
    assert!(!rest(unread).ends_with("\r\n0\r\n\r\n"));
}

#[test]
fn a_quiet_subscriber_stays_and_dead_or_deaf_ones_go() {
    let service = Service::with(&[("PORTENT_REPLY_TIMEOUT_SECONDS", "2"), ("PORTENT_IDLE_TIMEOUT_SECONDS", "1")]);
    let mut quiet = service.socket("quiet/ws");
    let quiet = std::thread::spawn(move || quiet.next());
    let (_dead, _deaf, mut stalled) = (service.socket("dead/ws"), service.socket("deaf/ws"), service.socket("s/ws"));
    // The head of a masked frame of 1 MiB, and a part of it.
    stalled.0.get_mut().write_all(&[&[0x82, 0xFF, 0, 0, 0, 0, 0, 16, 0, 0][..], &[0; 200_000]].concat()).unwrap();
    let bulky = format!("(a {})", vec!["x".repeat(8_000); 30].join(" "));
    (0..40).for_each(|_| drop(service.post("deaf/percepts?top=0", &bulky)));

    until(|| service.metric("portent_subscribers") == Some(1.0));
    assert_eq!((hits(&service, "reply_timeout_seconds"), service.metric("portent_in_flight_bytes")), (3.0, Some(0.0)));
    service.post("quiet/percepts", "(a)");
    assert_eq!(quiet.join().unwrap()["seq"], 1);
}
