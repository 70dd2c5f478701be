//! Tokens, and web pages of other origins.

use crate::harness::{Service, until};

const TOKEN: &str = "s3cret/+=";

#[test]
fn a_token_guards_all_data_and_the_metrics() {
    let service = Service::with(&[("PORTENT_TOKEN", TOKEN)]);
    let bearer = format!("Bearer {TOKEN}");
    for (method, path) in
        [("POST", "s/percepts"), ("GET", "s/history"), ("GET", "/v1/streams"), ("GET", "/metrics"), ("DELETE", "s")]
    {
        let body = if method == "POST" { "(a)" } else { "" };
        for wrong in [&[][..], &[("Authorization", "Bearer s3cret")], &[("Authorization", TOKEN)]] {
            let reply = service.send(method, path, wrong, body);
            assert!(reply.problem(401)["code"] == "unauthorized" && reply.headers["www-authenticate"] == "Bearer");
        }
        assert!(
            service.send(method, path, &[("Authorization", &bearer), ("Host", "portent.example")], body).status < 300
        );
    }
    for path in ["/", "/healthz", "/readyz", "/openapi.json"] {
        assert_eq!(service.send("GET", path, &[], "").status, 200);
    }
}

#[test]
fn a_browser_sends_the_token_as_a_subprotocol() {
    let service = Service::with(&[("PORTENT_TOKEN", TOKEN)]);
    let open = |protocols| {
        service
            .try_socket("s/ws", &[("Sec-WebSocket-Protocol", protocols)])
            .map(|mut socket| socket.next()["type"].clone())
    };
    assert_eq!(open("portent, bearer.s3cret%2F%2B%3D"), Ok("hello".into()));
    assert_eq!(open("bearer.s3cret%2F%2B%3D"), Ok("hello".into()));
    assert_eq!(open("portent, bearer.wrong"), Err(401));
}

#[test]
fn a_page_of_another_origin_can_neither_read_nor_write() {
    let service = Service::start();
    let (own, port) = (format!("http://{}", service.address), service.address.rsplit(':').next().unwrap());
    for foreign in [
        ("Origin", "https://example.org"),
        ("Origin", "null"),
        ("Origin", "http://127.0.0.1:1"),
        ("Host", "localhost.example.org"),
    ] {
        service.send("POST", "s/percepts", &[foreign], "(a)".repeat(1_000_000)).problem(403);
        service.send("GET", "/v1/streams", &[foreign], "").problem(403);
        assert_eq!(service.try_socket("s/ws", &[foreign]).err(), Some(403));
    }
    for local in [("Origin", own), ("Host", format!("localhost:{port}")), ("Host", format!("[::1]:{port}"))] {
        assert_eq!(
            service.send("GET", "/v1/streams", &[(local.0, &local.1)], "").success()["streams"],
            serde_json::json!([])
        );
    }
}

#[test]
fn a_read_only_token_reads_asks_and_listens_but_changes_nothing() {
    let service = Service::with(&[("PORTENT_TOKEN", TOKEN), ("PORTENT_READ_TOKEN", "reader")]);
    let (full, reader) = ([("Authorization", &*format!("Bearer {TOKEN}"))], [("Authorization", "Bearer reader")]);
    let frame = r#"{"values": {"x": 1}, "controls": {"force": 1}, "reward": 1}"#;
    service.send("POST", "s/frames", &full, frame.repeat(30)).success();
    let streams = || service.send("GET", "/v1/streams", &reader, "").success();
    let before = streams();

    for (method, path, body) in [
        ("GET", "/metrics", ""),
        ("GET", "s/history", ""),
        ("POST", "s/projection", "{}"),
        ("POST", "s/decision", "{}"),
        ("POST", "new/percepts?dry_run=true", "(a)"),
    ] {
        assert_eq!(service.send(method, path, &reader, body).status, 200, "{path}");
    }
    for (method, path) in [
        ("POST", "s/percepts"),
        ("POST", "s/vectors?dry_run=false"),
        ("POST", "s/frames?dry_run=true&dry_run=false"),
        ("POST", "projection/percepts"),
        ("PUT", "s"),
        ("PUT", "s?dry_run=true"),
        ("DELETE", "s"),
        ("GET", "/v1/backup"),
    ] {
        assert_eq!(service.send(method, path, &reader, "").problem(403)["code"], "forbidden", "{path}");
    }
    let mut socket = service.try_socket("s/ws", &[("Sec-WebSocket-Protocol", "bearer.reader")]).unwrap();
    socket.send(serde_json::json!({"type": "percepts", "data": "(a)"}));
    socket.send(serde_json::json!({"type": "projection"}));
    assert_eq!(socket.next_of(&["ack", "error"])["status"], 403);
    assert_eq!(socket.next()["type"], "projection");
    assert_eq!(streams(), before);
}

#[test]
fn tokens_come_from_files_as_they_are_saved_and_rotate_without_a_restart() {
    let [full, reading] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap().into_temp_path());
    std::fs::write(&full, "\u{feff}old\r\n\r\n new \r\n").unwrap();
    std::fs::write(&reading, Vec::from_iter("\u{feff}reader\r\n".encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    let service = Service::with(&[
        ("PORTENT_TOKEN_FILE", full.to_str().unwrap()),
        ("PORTENT_READ_TOKEN_FILE", reading.to_str().unwrap()),
    ]);
    let write = |token| service.send("POST", "s/percepts", &[("Authorization", &format!("Bearer {token}"))], "(a)");
    let statuses = || ["old", "new", "reader", ""].map(|token| write(token).status);
    assert_eq!(statuses(), [200, 200, 403, 401]);

    std::fs::write(&full, "new").unwrap();
    std::fs::write(&reading, "").unwrap();
    until(|| statuses() == [401, 200, 401, 401]);
}
