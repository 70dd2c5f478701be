//! Tokens, and web pages of other origins.

use crate::harness::Service;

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
