//! Three NATS servers and two nodes, while parts of them fail.

use super::nats_nodes::answers;
use super::relay::{Mode, Relay};
use super::servers::{Nats, eventually, node};
use crate::equivalence::unruly;
use crate::harness::{Client, Service, to_json};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, RwLock};
use std::thread::{self, JoinHandle};

/// Two writers share a stream, and one has a stream to itself.
const STREAMS: [&str; 3] = ["shared", "shared", "own"];
const BATCH: usize = 5;

#[derive(Default)]
struct Scenario {
    nodes: RwLock<Vec<Client>>,
    is_over: AtomicBool,
    /// For each writer, how many batches each node has acknowledged and has failed.
    acknowledged: [[AtomicUsize; 2]; STREAMS.len()],
    failed: [[AtomicUsize; 2]; STREAMS.len()],
}

impl Scenario {
    /// Alternates between the nodes, and sends each batch until it is acknowledged. Returns the batches by their `seq`.
    fn write(self: Arc<Self>, writer: usize) -> BTreeMap<u64, String> {
        let (mut written, mut node) = (BTreeMap::new(), writer % 2);
        while !self.is_over.load(Relaxed) {
            let key = format!("{writer}-{}", written.len());
            let body = to_json(&unruly((written.len() * STREAMS.len() + writer) as u64, BATCH)).to_string();
            let reply: Value = eventually(|| {
                node = 1 - node;
                let (client, path) =
                    (self.nodes.read().unwrap()[node].clone(), format!("{}/percepts", STREAMS[writer]));
                match client.try_send("POST", &path, &[("Idempotency-Key", &key)], body.as_bytes()) {
                    Ok(reply) if ![429, 503].contains(&reply.status) => return Some(reply.success()),
                    _ => self.failed[writer][node].fetch_add(1, Relaxed),
                };
                None
            });
            self.acknowledged[writer][node].fetch_add(1, Relaxed);
            assert!(written.insert(reply["seq"].as_u64().unwrap(), body).is_none());
        }
        written
    }
}

/// Waits until every writer has counted a few more on these nodes.
#[track_caller]
fn wait<T>(counts: &[[AtomicUsize; 2]], nodes: &[usize], more: usize, writers: &[JoinHandle<T>]) {
    let now = || Vec::from_iter(counts.iter().flat_map(|counts| nodes.iter().map(|&node| counts[node].load(Relaxed))));
    let before = now();
    eventually(|| {
        assert!(!writers.iter().any(JoinHandle::is_finished), "a writer has failed");
        now().iter().zip(&before).all(|(now, before)| *now >= before + more).then_some(())
    });
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn nothing_acknowledged_is_lost_or_repeated_while_nodes_servers_and_the_network_fail() {
    let mut nats = Nats::cluster();
    let relay = Relay::to(&nats.addresses, Mode::Open);
    let mut nodes = [node(&nats.url(), &[]), node(&relay.url, &[])];
    let scene = Arc::new(Scenario {
        nodes: RwLock::new(nodes.each_ref().map(|it| it.client.clone()).into()),
        ..Scenario::default()
    });
    let mut subscriber = nodes[1].socket("own/ws");
    let writers = [0, 1, 2].map(|writer| {
        let scene = scene.clone();
        thread::spawn(move || scene.write(writer))
    });
    let go_on = |nodes: &[usize]| wait(&scene.acknowledged, nodes, 5, &writers);
    go_on(&[0, 1]);

    nodes[0].kill();
    go_on(&[1]);
    nodes[0].resume();
    scene.nodes.write().unwrap()[0] = nodes[0].client.clone();
    go_on(&[0, 1]);

    for _ in 0..2 {
        let leader = nats.leader();
        nats.kill(leader);
        go_on(&[0, 1]);
        nats.resume(leader);
        go_on(&[0, 1]);
    }

    relay.set(Mode::Blocked);
    wait(&scene.failed, &[1], 2, &writers);
    go_on(&[0]);
    nodes[1].send("GET", "own/predictions", &[], "").problem(503);
    assert_eq!(nodes[1].metric("portent_nats_connected"), Some(0.0));
    relay.set(Mode::Open);
    go_on(&[0, 1]);

    (0..3).for_each(|server| nats.kill(server));
    (0..3).for_each(|server| nats.resume(server));
    go_on(&[0, 1]);

    scene.is_over.store(true, Relaxed);
    let [mut shared, mut more, own] = writers.map(|writer| writer.join().unwrap());
    let (embedded, count) = (Service::start(), shared.len() + more.len());
    shared.append(&mut more);
    assert_eq!(shared.len(), count);
    for (stream, written) in [("shared", &shared), ("own", &own)] {
        for (seq, body) in written {
            assert_eq!(embedded.post(&format!("{stream}/percepts"), body)["seq"], *seq);
        }
        for node in nodes.iter().chain([&node(&nats.url(), &[])]) {
            assert!(node.history(stream) == embedded.history(stream));
            assert_eq!(answers(node, stream), answers(&embedded, stream));
        }
    }
    let last = *own.keys().last().unwrap();
    while subscriber.next_of(&["predictions"])["seq"] != last {}
}
