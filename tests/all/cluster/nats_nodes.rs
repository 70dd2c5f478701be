//! Two nodes on one log are one service.

use super::relay::{Mode, Relay};
use super::servers::{Nats, node};
use crate::equivalence::unruly;
use crate::formats::{fixture, has_all_of_format_3, has_all_of_format_4};
use crate::harness::{Client, FOXES, Service, command, to_json};
use serde_json::{Value, json};
use std::thread;

fn two_nodes() -> (Service, Service, Nats) {
    let nats = Nats::lone();
    (node(&nats.url(), &[]), node(&nats.url(), &[]), nats)
}

/// What a stream has learned, as far as it shows.
pub fn answers(client: &Client, stream: &str) -> Vec<Value> {
    let tracks = client.pages(&format!("{stream}/tracks?limit=1000"), "tracks");
    let predict = |track: &Value| {
        let track = track["track"].as_str().unwrap_or_default();
        client.get(&format!("{stream}/predictions?top=20&steps=2&track={track}"))
    };
    let mut answers = Vec::from_iter(tracks.iter().take(20).map(predict));
    assert!(answers.iter().any(|answer| answer["predictions"][0].is_object()));
    answers.extend([client.get(&format!("{stream}/situations?limit=200")), client.get(stream)["accuracy"].take()]);
    answers
}

fn names(client: &Client) -> Vec<Value> {
    client.pages("/v1/streams?limit=2", "streams").iter().map(|stream| json!([stream["name"], stream["seq"]])).collect()
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn each_node_answers_as_an_embedded_service_does_whichever_took_the_write() {
    let ((one, mut other, _nats), embedded) = (two_nodes(), Service::start());
    for (batch, turn) in unruly(1, 1500).chunks(50).zip(0..) {
        let (writer, reader) = if turn % 3 == 0 { (&one, &other) } else { (&other, &one) };
        let (body, key) = (to_json(batch).to_string(), turn.to_string());
        let post = |client: &Client| client.send("POST", "s/percepts", &[("Idempotency-Key", &key)], &body).success();
        let reply = post(writer);
        assert_eq!(reply, post(&embedded));
        match turn % 4 {
            0 => assert_eq!(post(reader), post(&embedded)),
            1 => assert_eq!(reader.get("s/predictions"), embedded.get("s/predictions")),
            _ => {}
        }
        if turn % 10 == 9 {
            let settings = json!({"percepts": {"window": turn}, "frozen": turn == 19});
            assert_eq!(reader.put("s", settings.clone())["settings"], embedded.put("s", settings)["settings"]);
        }
        match turn {
            12 => other.stop(),
            24 => other.kill(),
            _ => continue,
        }
        other.resume();
    }
    for node in [&one, &other] {
        assert_eq!(answers(node, "s"), answers(&embedded, "s"));
        assert_eq!(node.history("s"), embedded.history("s"));
    }
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_mapping_set_on_one_node_reads_the_next_write_to_the_other() {
    let (one, other, _nats) = two_nodes();
    other.post("s/percepts", FOXES);
    one.put("s", json!({"mapping": {"predicate": "/what"}}));
    other.post("s/percepts", r#"{"what": "mapped"}"#);
    assert_eq!(one.history("s")[6]["predicate"], "mapped");
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_subscriber_on_one_node_hears_of_writes_to_the_other() {
    let (one, other, _nats) = two_nodes();
    let mut socket = other.socket("s/ws");
    for _ in ["before the stream exists", "after it was deleted"] {
        for atom in ["(a)", "(b)", "(a)", "(b)"] {
            let (reply, push) = (one.post("s/percepts", atom), socket.next_of(&["predictions", "lagged"]));
            for field in ["seq", "predictions", "scored"] {
                assert_eq!(push[field], reply[field]);
            }
        }
        assert_eq!(one.send("DELETE", "s", &[], "").status, 204);
        socket.next_of(&["deleted"]);
    }
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn streams_that_one_node_makes_and_deletes_come_and_go_on_the_other() {
    let (one, other, _nats) = two_nodes();
    other.send("GET", "a.b", &[], "").problem(404);
    for (node, stream) in [(&one, "a.b"), (&other, "c"), (&one, "d")] {
        node.post(&format!("{stream}/percepts"), FOXES);
    }
    for node in [&one, &other] {
        assert_eq!(names(node), [json!(["a.b", 6]), json!(["c", 6]), json!(["d", 6])]);
    }
    for stream in ["a.b", "c"] {
        assert_eq!(one.send("DELETE", stream, &[], "").status, 204);
    }
    other.send("GET", "a.b/predictions", &[], "").problem(404);
    other.send("DELETE", "a.b", &[], "").problem(404);
    one.post("c/percepts", "(anew)");
    assert_eq!(other.post("c/percepts", "(again)")["seq"], 2);
    for node in [&one, &other] {
        assert_eq!(names(node), [json!(["c", 2]), json!(["d", 6])]);
        assert_eq!(node.history("c")[0]["predicate"], "anew");
    }
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_new_node_has_what_was_learned_from_history_that_was_dropped() {
    let ((one, other, nats), embedded) = (two_nodes(), Service::start());
    for (batch, turn) in unruly(2, 1200).chunks(20).zip(0..) {
        for service in [if turn < 5 { &other } else { &one }, &embedded] {
            service.post("s/percepts", to_json(batch).to_string());
        }
    }
    one.put("s", json!({"history": {"keep": 100}}));
    for node in [&one, &other, &node(&nats.url(), &[])] {
        assert!(node.history("s").as_array().unwrap().len() < 200);
        assert_eq!(answers(node, "s"), answers(&embedded, "s"));
    }
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_node_that_is_behind_drops_no_history_under_a_limit_that_was_lifted() {
    let (one, mut other, _nats) = two_nodes();
    other.put("s", json!({"history": {"keep": 10}}));
    for _ in 0..20 {
        other.post("s/percepts", FOXES);
    }
    one.put("s", json!({"history": {"keep": null}}));
    other.stop();
    assert_eq!(one.history("s").as_array().unwrap().len(), 120);
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_backup_moves_streams_from_the_embedded_store_to_a_cluster() {
    let (nats, embedded, folder) = (Nats::lone(), Service::start(), tempfile::tempdir().unwrap());
    embedded.post("s/percepts", to_json(&unruly(3, 300)).to_string());
    embedded.post("s/percepts", FOXES);
    assert!(embedded.put("s", json!({"history": {"keep": 5}}))["history_starts"].as_u64() > Some(1));
    let backup = folder.path().join("backup");
    embedded.run(&["backup", backup.to_str().unwrap()], "").unwrap();
    let mut restore = embedded.program(&["restore", backup.to_str().unwrap(), "--data-dir"]);
    let restored = restore.arg(folder.path()).env("PORTENT_NATS_URL", nats.url()).output().unwrap();
    assert!(restored.status.success(), "{restored:?}");
    assert_eq!(answers(&node(&nats.url(), &[]), "s"), answers(&embedded, "s"));
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn nodes_that_are_both_busy_with_one_stream_refuse_nothing() {
    let (one, other, _nats) = two_nodes();
    let write = |node: &Client| Vec::from_iter((0..100).map(|_| node.post("s/percepts", "(a)")["seq"].as_u64()));
    let mut seqs = thread::scope(|scope| {
        let writers = Vec::from_iter([&one, &other].repeat(6).into_iter().map(|node| scope.spawn(|| write(node))));
        Vec::from_iter(writers.into_iter().flat_map(|writer| writer.join().unwrap()).flatten())
    });
    seqs.sort_unstable();
    assert_eq!(seqs, Vec::from_iter(1..=1200));
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_node_signs_in_over_tls_and_never_shows_its_password() {
    let folder = tempfile::tempdir().unwrap();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let (certificate, key) = (folder.path().join("certificate.pem"), folder.path().join("key.pem"));
    std::fs::write(&certificate, identity.cert.pem()).unwrap();
    std::fs::write(&key, identity.signing_key.serialize_pem()).unwrap();
    let settings = format!(
        "authorization {{ user: ann, password: \"secret/1\" }}\ntls {{ cert_file: {certificate:?}, key_file: {key:?} }}"
    );
    let nats = Nats::start(1, "", &settings);
    // The certificate is for the relay's address.
    let relay = Relay::to(&nats.addresses, Mode::Open);
    let url = |password| relay.url.replace("nats://", &format!("tls://ann:{password}@"));
    let trust = ("PORTENT_NATS_CA_FILE", certificate.to_str().unwrap());
    assert_eq!(node(&url("secret%2F1"), &[trust]).post("s/percepts", FOXES)["seq"], 6);

    let variables = [("PORTENT_NATS_URL", &*url("secret2")), ("PORTENT_LOG_LEVEL", "trace"), trust];
    let refused = command(&folder.path().join("data")).envs(variables).output().unwrap();
    let log = String::from_utf8(refused.stderr).unwrap();
    assert!(!refused.status.success() && log.contains("authorization violation") && !log.contains("secret"), "{log}");
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_log_of_format_3_opens_whole() {
    let nats = Nats::with_files(&fixture("format-3.nats"));
    has_all_of_format_3(&node(&nats.url(), &[]));
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_log_of_format_4_opens_whole() {
    let nats = Nats::with_files(&fixture("format-4.nats"));
    has_all_of_format_4(&node(&nats.url(), &[]));
}
