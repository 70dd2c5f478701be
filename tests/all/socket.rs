//! The WebSocket, in both directions.

use crate::harness::{FOXES, Service};
use serde_json::json;
use tungstenite::Message;
use tungstenite::protocol::frame::coding::CloseCode;

#[test]
fn a_subscriber_may_come_before_its_stream_and_outlive_it() {
    let service = Service::start();
    let mut socket = service.try_socket("fox/ws", &[]).unwrap();
    assert_eq!(socket.next(), json!({"type": "hello", "seq": 0}));
    service.send("GET", "fox", &[], "").problem(404);

    let reply = service.post("fox/percepts", FOXES);
    let push = json!({"type": "predictions", "seq": 6, "track": null, "predictions": reply["predictions"], "scored": reply["scored"]});
    assert_eq!(socket.next(), push);

    service.send("DELETE", "fox", &[], "");
    service.post("fox/percepts", FOXES);
    assert_eq!([socket.next(), socket.next()], [json!({"type": "deleted"}), push]);
}

#[test]
fn a_write_is_pushed_once_for_each_track_that_is_wanted() {
    let service = Service::start();
    let (mut all, mut only_b) = (service.socket("s/ws?top=2"), service.socket("s/ws?track=b&top=1"));
    let records = ["a", "b", "a", "b", "a"]
        .iter()
        .zip(["x", "y", "z", "x", "y"])
        .map(|(track, predicate)| json!({"track": track, "predicate": predicate}));
    let results = service.post("s/percepts?each=true", json!(Vec::from_iter(records)).to_string())["results"].clone();
    let push = |track: &str, top: u8, at: usize| {
        let predictions = &service.get(&format!("s/predictions?track={track}&top={top}"))["predictions"];
        json!({"type": "predictions", "seq": 5, "track": track, "predictions": predictions, "scored": results[at]})
    };
    assert_eq!([all.next(), all.next(), only_b.next()], [push("b", 2, 3), push("a", 2, 4), push("b", 1, 3)]);

    service.post("s/percepts", r#"{"track": "a", "predicate": "x"}"#);
    service.post("s/percepts", r#"{"track": "b", "predicate": "x"}"#);
    assert_eq!(only_b.next()["seq"], 7);
}

#[test]
fn writes_on_the_socket_are_answered_in_order() {
    let service = Service::start();
    let mut socket = service.socket("s/ws");
    for id in 0..600 {
        socket.send(match id % 3 {
            0 => json!({"type": "percepts", "id": id, "data": [{"predicate": "a"}], "key": format!("k{}", id / 6)}),
            1 => {
                json!({"type": "percepts", "id": id, "data": [{"predicate": "a"}, {"predicate": "b", "time": "soon"}]})
            }
            _ => json!({"type": "percepts", "id": id, "data": "(b)"}),
        });
    }
    for id in 0..600 {
        let answer = socket.next_of(&["ack", "error"]);
        assert_eq!(
            (&answer["id"], answer["field"] == "time", answer["replayed"] == true),
            (&json!(id), id % 3 == 1, id % 6 == 3)
        );
    }
    assert_eq!(service.get("s")["seq"], 300);

    socket.send(json!({"type": "frames?", "id": "x", "data": []}));
    socket.0.send(Message::text("not JSON")).unwrap();
    for id in [json!("x"), json!(null)] {
        let error = socket.next_of(&["error"]);
        assert_eq!((&error["id"], &error["status"]), (&id, &json!(400)));
    }
}

#[test]
fn a_subscriber_that_falls_behind_is_told_what_it_missed() {
    let service = Service::with(&[("PORTENT_MAX_BACKLOG", "4")]);
    let mut socket = service.socket("s/ws");
    // Large pushes fill the kernel's buffers, after which the subscriber holds things up no more than before.
    let bulky = format!("(a {})", vec!["x".repeat(8_000); 30].join(" "));
    let mut written = 0;
    while service.metric("portent_subscriber_lags_total") == Some(0.0) {
        written = service.post("s/percepts?top=0", &bulky)["seq"].as_u64().unwrap();
        assert!(written < 2_000);
    }
    let mut heard = 0;
    let lagged = loop {
        match socket.next() {
            push if push["type"] == "predictions" => heard += 1,
            other => break other,
        }
    };
    assert_eq!(lagged, json!({"type": "lagged", "missed": written - heard}));
    assert_eq!(socket.next()["seq"], written);
    service.post("s/percepts?top=0", "(b)");
    assert_eq!(socket.next()["seq"], written + 1);
    assert_eq!(service.metric("portent_subscriber_backlog_messages"), Some(0.0));
}

#[test]
fn a_burst_does_not_cut_off_a_subscriber_that_keeps_up() {
    let service = Service::start();
    let mut socket = service.socket("s/ws?top=1");
    let data = Vec::from_iter((0..50).map(|track| json!({"track": track, "predicate": "a"})));
    (0..40).for_each(|_| socket.send(json!({"type": "percepts", "data": data})));
    assert!((0..2_000).all(|_| socket.next_of(&["predictions", "lagged"])["type"] == "predictions"));
}

#[test]
fn subscribers_are_counted_and_limited() {
    let service = Service::with(&[("PORTENT_MAX_SUBSCRIBERS", "1")]);
    let _first = service.socket("s/ws");
    assert_eq!(service.try_socket("t/ws", &[]).err(), Some(429));
    assert_eq!(service.metric("portent_subscribers"), Some(1.0));
}

#[test]
fn a_stop_says_goodbye() {
    let mut service = Service::start();
    let mut socket = service.socket("s/ws");
    service.stop();
    assert!(matches!(socket.0.read(), Ok(Message::Close(Some(frame))) if frame.code == CloseCode::Away));
}
