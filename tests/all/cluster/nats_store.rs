//! What only the shared store has: several writers, a network, and a server that can be set up wrongly.

use super::relay::{Mode, Relay};
use super::servers::{Nats, open, options};
use super::stores::{cut, fill, noise, read_on, records};
use async_nats::jetstream::stream::{Config, DiscardPolicy, StorageType};
use futures_util::{StreamExt, TryStreamExt};
use portent::store::{JetStreamOptions, JetStreamStore, Payload, Store, StoreError, StreamId};
use std::collections::BTreeSet;
use std::time::Duration;
use tempfile::{TempDir, tempdir};

/// For tests that wait until it has run out.
const SHORT_RETRY: Duration = Duration::from_secs(4);
const LONG_RETRY: Duration = Duration::from_secs(90);

async fn store_at(url: &str) -> (JetStreamStore, TempDir) {
    store_with(options(url)).await
}

async fn store_with(options: JetStreamOptions) -> (JetStreamStore, TempDir) {
    let folder = tempdir().unwrap();
    let store = open(&options, folder.path()).await.unwrap();
    store.list().await.unwrap();
    (store, folder)
}

/// How many messages hold records and cuts, and how many hold objects.
async fn messages(nats: &Nats) -> [u64; 2] {
    let jetstream = nats.jetstream().await;
    let count = async |name| jetstream.get_stream(name).await.unwrap().cached_info().state.messages;
    [count("portent").await, count("OBJ_portent").await]
}

async fn change(nats: &Nats, stream: &str, change: impl Fn(&mut Config)) {
    let jetstream = nats.jetstream().await;
    let mut config = jetstream.get_stream(stream).await.unwrap().cached_info().config.clone();
    change(&mut config);
    jetstream.update_stream(config).await.unwrap();
}

/// Appends records that say who wrote them, and returns those that were acknowledged, with their numbers.
async fn race(store: &dyn Store, id: StreamId, writer: &str) -> Vec<(u64, Payload)> {
    let mut acknowledged = Vec::new();
    while acknowledged.len() < 40 {
        let head = store.find("s").await.unwrap().unwrap().head;
        let record = records(&[&format!("{writer}{}", acknowledged.len())]);
        match store.append(id, head, record.clone()).await {
            Ok(()) => acknowledged.push((head, record[0].clone())),
            Err(error) => assert_eq!(error, StoreError::Conflict),
        }
    }
    acknowledged
}

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn when_the_server_lets_every_writer_through_only_one_is_acknowledged() {
    let nats = Nats::lone();
    let relay = Relay::to(&nats.addresses, Mode::NoSequenceCheck);
    let ((one, _a), (other, _b)) = (store_at(&relay.url).await, store_at(&relay.url).await);
    let id = one.create("s", Vec::new()).await.unwrap();
    other.find("s").await.unwrap();
    one.append(id, 0, records(&["first"])).await.unwrap();
    assert_eq!(other.append(id, 0, records(&["void", "too"])).await, Err(StoreError::Conflict));
    assert_eq!(messages(&nats).await[0], 3, "the server has stored both");
    assert_eq!(store_at(&nats.url()).await.0.find("s").await.unwrap().unwrap().head, 1);

    let (ours, theirs) = tokio::join!(race(&one, id, "a"), race(&other, id, "b"));
    let acknowledged = BTreeSet::from_iter([ours, theirs].concat());
    let log = [records(&["first"]), acknowledged.into_iter().map(|(_, record)| record).collect()].concat();
    let (reader, _c) = store_at(&nats.url()).await;
    for after in (0..=81).rev() {
        assert_eq!(read_on(&reader, id, after).await, (log[after as usize..].into(), None));
    }
}

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn a_late_write_is_ignored_though_what_it_follows_has_been_purged() {
    let nats = Nats::lone();
    let relay = Relay::to(&nats.addresses, Mode::NoSequenceCheck);
    let (store, _a) = store_at(&nats.url()).await;
    let id = store.create("s", records(&["a"])).await.unwrap();
    let ((late, _b), (later, _c)) = (store_at(&relay.url).await, store_at(&relay.url).await);
    for head in 1..4 {
        store.append(id, head, records(&["b"])).await.unwrap();
    }
    store.cut(id, cut(3), Vec::new()).await.unwrap();
    assert!(late.append(id, 1, records(&["void"])).await.is_err());
    assert_eq!(store_at(&nats.url()).await.0.find("s").await.unwrap().unwrap().head, 4);

    store.delete(id).await.unwrap();
    assert_eq!(later.append(id, 1, records(&["void"])).await, Err(StoreError::Gone));
    assert_eq!(store_at(&nats.url()).await.0.find("s").await, Ok(None));
}

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn a_write_whose_answer_is_lost_is_settled_or_called_unknown() {
    let nats = Nats::lone();
    let relay = Relay::to(&nats.addresses, Mode::Open);
    let (direct, _a) = store_at(&nats.url()).await;
    let id = direct.create("s", Vec::new()).await.unwrap();
    let (long_retrying, _b) = store_with(JetStreamOptions { retry_for: LONG_RETRY, ..options(&relay.url) }).await;
    let (short_retrying, _c) = store_with(JetStreamOptions { retry_for: SHORT_RETRY, ..options(&relay.url) }).await;
    let other = short_retrying.create("t", Vec::new()).await.unwrap();

    relay.set(Mode::RequestsOnly);
    let give_up = async {
        let outcome = short_retrying.append(other, 0, records(&["unheard"])).await;
        assert!(matches!(outcome, Err(StoreError::OutcomeUnknown(_))), "{outcome:?}");
        let is_cut_off = async || short_retrying.find("t").await.unwrap_err().to_string().contains("not connected");
        tokio::time::timeout(LONG_RETRY, async { while !is_cut_off().await {} }).await.unwrap();
        assert!(matches!(short_retrying.append(other, 0, records(&["unsent"])).await, Err(StoreError::Unavailable(_))));
        relay.set(Mode::Open);
    };
    assert_eq!(tokio::join!(long_retrying.append(id, 0, records(&["once"])), give_up).0, Ok(()));
    assert_eq!(read_on(&direct, id, 0).await, (records(&["once"]), None));
    direct.find("t").await.unwrap();
    assert_eq!(read_on(&direct, other, 0).await, (records(&["unheard"]), None));
}

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn a_missing_record_is_reported_and_never_skipped() {
    let nats = Nats::lone();
    let (store, _a) = store_with(JetStreamOptions { retry_for: SHORT_RETRY, ..options(&nats.url()) }).await;
    let id = store.create("s", records(&["1"])).await.unwrap();
    for head in 1..50 {
        store.append(id, head, vec![noise(if head == 39 { 2 << 20 } else { 1 })]).await.unwrap();
    }
    let jetstream = nats.jetstream().await;
    let read = async |after| {
        let (whole, error) = read_on(&store, id, after).await;
        let Some(StoreError::Damaged(reason)) = error else { panic!("{error:?}") };
        (after as usize + whole.len(), reason)
    };
    jetstream.get_stream("OBJ_portent").await.unwrap().delete_message(2).await.unwrap();
    assert!(matches!(read(0).await, (39, reason) if reason.contains("object")));
    let log = jetstream.get_stream("portent").await.unwrap();
    for (lost, after) in [(45, 40), (30, 0), (1, 0)] {
        log.delete_message(lost).await.unwrap();
        assert_eq!(read(after).await, (lost as usize - 1, format!("record {lost} is missing")));
    }
    log.delete_message(50).await.unwrap();
    assert!(matches!(store.find("s").await, Err(StoreError::Damaged(reason)) if reason.contains("message 50")));
}

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn a_changed_message_is_reported_and_spoils_no_other_stream() {
    let nats = Nats::lone();
    let (store, _a) = store_at(&nats.url()).await;
    fill(&store, &["changed", "newer", "sound"], 1).await;
    let jetstream = nats.jetstream().await;
    let log = jetstream.get_stream("portent").await.unwrap();
    let mut changed = log.get_last_raw_message_by_subject("portent.streams.changed").await.unwrap().payload.to_vec();
    changed[5] ^= 1;
    let newer = [&[99][..], &crc32fast::hash(b"portent.streams.newer\x63").to_le_bytes()].concat();
    for (name, message) in [("changed", changed), ("newer", newer)] {
        jetstream.publish(format!("portent.streams.{name}"), message.into()).await.unwrap().await.unwrap();
        if name == "changed" {
            assert_eq!((store.list().await.unwrap().len(), store.names().await.unwrap().len()), (2, 3));
        }
    }
    assert!(matches!(store.find("changed").await, Err(StoreError::Damaged(reason)) if reason.contains("checksum")));
    assert!(matches!(store.find("newer").await, Err(StoreError::Failed(reason)) if reason.contains("upgrade")));
    assert_eq!(store.find("sound").await.unwrap().unwrap().head, 1);
}

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn changes_cuts_and_deletions_reach_other_nodes_and_leave_only_a_tombstone() {
    let nats = Nats::lone();
    let ((one, _a), (other, folder)) = (store_at(&nats.url()).await, store_at(&nats.url()).await);
    let mut changes = other.changes("s.1");
    let mut hear = async || {
        tokio::time::timeout(LONG_RETRY, changes.next()).await.unwrap();
        other.find("s.1").await.unwrap().map(|listing| listing.head)
    };
    assert_eq!(hear().await, None);
    let id = one.create("s.1", vec![noise(2 << 20)]).await.unwrap();
    assert_eq!(hear().await, Some(1));
    one.append(id, 1, vec![noise(2 << 20), noise(1)]).await.unwrap();
    assert_eq!(hear().await, Some(3));
    assert_eq!(other.append(id, 1, vec![noise(2 << 20)]).await, Err(StoreError::Conflict));

    let cuts = tokio::join!(one.cut(id, cut(1), b"less".into()), other.cut(id, cut(2), b"more".into()));
    assert_eq!(cuts, (Ok(()), Ok(())));
    assert_eq!(one.last_cut(id).await, Ok(Some(cut(2))));
    assert_eq!(one.kept_snapshot(id).await, Ok(Some(b"more".into())));
    assert_eq!(read_on(&one, id, 2).await, (vec![noise(1)], None));
    assert_eq!(messages(&nats).await[0], 2, "the last append and the last cut");

    other.save_snapshot(id, b"learned".into()).await.unwrap();
    one.delete(id).await.unwrap();
    assert_eq!(hear().await, None);
    assert_eq!(messages(&nats).await, [1, 0]);
    assert_eq!(std::fs::read_dir(folder.path().join("nats-snapshots/portent")).unwrap().count(), 1, "only the lock");
}

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn a_long_log_is_read_in_batches_and_erased_in_steps() {
    let nats = Nats::lone();
    let (store, _a) = store_at(&nats.url()).await;
    let (ids, written) = fill(&store, &["s"], 2500).await;
    let jetstream = nats.jetstream().await;
    assert_eq!(store.read(ids[0], 0).await.unwrap(), written, "one page holds them all");
    let log = jetstream.get_stream("portent").await.unwrap();
    while log.consumer_names().try_next().await.unwrap().is_some() {}

    store.cut(ids[0], cut(2400), Vec::new()).await.unwrap();
    assert_eq!(read_on(&store, ids[0], 2400).await, (written[2400..].into(), None));
    assert!(messages(&nats).await[0] <= 101);
}

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn a_full_log_refuses_writes_serves_reads_and_is_freed_by_a_deletion() {
    for limit in ["server", "stream"] {
        let nats = Nats::start(1, if limit == "server" { "max_file_store: 1MB" } else { "" }, "");
        let (store, _a) = store_at(&nats.url()).await;
        for stream in ["portent", "OBJ_portent"].into_iter().filter(|_| limit == "stream") {
            change(&nats, stream, |config| config.max_bytes = 1 << 20).await;
        }
        let (ids, _) = fill(&store, &["large", "small"], 0).await;
        let mut head = 0;
        for size in [200_000, 10_000, 500, 0] {
            while store.append(ids[0], head, vec![noise(size)]).await != Err(StoreError::Full) {
                head += 1;
                assert!(head < 1000);
            }
        }
        assert_eq!(store.append(ids[1], 0, vec![noise(3 << 20)]).await, Err(StoreError::Full), "{limit}");
        assert_eq!(read_on(&store, ids[0], 0).await.0.len() as u64, head);
        store.delete(ids[0]).await.unwrap();
        assert_eq!(store.append(ids[1], 0, vec![noise(200_000)]).await, Ok(()));
    }
}

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn a_snapshot_is_not_used_with_a_log_that_has_diverged() {
    let nats = Nats::lone();
    let (store, folder) = store_at(&nats.url()).await;
    let id = store.create("s", records(&["a"])).await.unwrap();
    store.append(id, 1, records(&["lost"])).await.unwrap();
    store.save_snapshot(id, b"learned what was lost".into()).await.unwrap();
    store.close().await;

    nats.jetstream().await.get_stream("portent").await.unwrap().delete_message(2).await.unwrap();
    store_at(&nats.url()).await.0.append(id, 1, records(&["instead"])).await.unwrap();
    let store = open(&options(&nats.url()), folder.path()).await.unwrap();
    assert_eq!(store.find("s").await.unwrap().unwrap().head, 2);
    assert_eq!(store.load_snapshot(id).await, None);
}

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn a_log_that_could_lose_data_or_is_not_ours_is_refused() {
    let nats = Nats::lone();
    let (_store, held) = store_at(&nats.url()).await;
    let (folder, usual) = (tempdir().unwrap(), options(&nats.url()));
    let refusal = async |options, folder: &TempDir| open(&options, folder.path()).await.err().unwrap().to_string();
    assert!(refusal(usual.clone(), &held).await.contains("--data-dir of its own"));
    let three = JetStreamOptions { log: "other".into(), replicas: Some(3), ..usual.clone() };
    assert!(refusal(three, &folder).await.contains("lower `nats_replicas`"));

    let jetstream = nats.jetstream().await;
    let changes: [(fn(&mut Config), _); 6] = [
        (|config| config.discard = DiscardPolicy::Old, "`discard`"),
        (|config| config.max_age = Duration::from_secs(86_400), "`max_age`"),
        (|config| config.storage = StorageType::Memory, "`storage`"),
        (|config| config.max_messages_per_subject = 10, "`max_msgs_per_subject`"),
        (|config| config.metadata = [("portent_format".into(), "99".into())].into(), "a newer version"),
        (|config| config.metadata.clear(), "not a Portent log"),
    ];
    for stream in ["portent", "OBJ_portent"] {
        let sound = jetstream.get_stream(stream).await.unwrap().cached_info().config.clone();
        let remake = async |change: fn(&mut Config)| {
            let mut config = sound.clone();
            change(&mut config);
            jetstream.delete_stream(stream).await.unwrap();
            jetstream.create_stream(config).await.unwrap();
        };
        for (change, named) in changes {
            remake(change).await;
            let message = refusal(usual.clone(), &folder).await;
            assert!(message.contains(named), "{message}");
        }
        remake(|_| ()).await;
    }
}

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn garbage_collection_finishes_a_deletion_and_keeps_what_is_in_use() {
    let (nats, copy) = (Nats::lone(), Nats::lone());
    let ((store, folder), (_maker, _a)) = (store_at(&nats.url()).await, store_at(&copy.url()).await);
    let (from, to) = (nats.jetstream().await, copy.jetstream().await);
    let copy_after = async |counts: [u64; 2]| {
        for (name, count) in ["portent", "OBJ_portent"].into_iter().zip(counts) {
            let stream = from.get_stream(name).await.unwrap();
            for sequence in count + 1..=stream.cached_info().state.last_sequence {
                let message = stream.get_raw_message(sequence).await.unwrap();
                to.publish(message.subject, message.payload).await.unwrap().await.unwrap();
            }
        }
    };
    let make = async |name| {
        let id = store.create(name, vec![noise(1), noise(2 << 20)]).await.unwrap();
        store.cut(id, cut(1), b"kept".into()).await.unwrap();
        (id, messages(&nats).await)
    };
    let ((kept, [records, objects]), (gone, counts)) = (make("kept").await, make("gone").await);
    // The copy gets the tombstone and none of the erasing, and the first chunk of an object that was never finished.
    copy_after([0, 0]).await;
    let snapshot = folder.path().join(format!("nats-snapshots/portent/{:016x}.snapshot", gone.0));
    store.delete(gone).await.unwrap();
    store.close().await;
    std::fs::write(&snapshot, "left behind").unwrap();
    copy_after(counts).await;
    to.publish("$O.portent.C.unfinished", "chunk".into()).await.unwrap().await.unwrap();

    let often = JetStreamOptions { collect_garbage_every: Duration::from_millis(100), ..options(&copy.url()) };
    let sweeper = open(&often, folder.path()).await.unwrap();
    let collected = async { while messages(&copy).await != [records + 1, objects] {} };
    tokio::time::timeout(LONG_RETRY, collected).await.unwrap();
    assert!(!snapshot.exists());
    assert!(read_on(&sweeper, kept, 1).await == (vec![noise(2 << 20)], None));
    assert_eq!(sweeper.kept_snapshot(kept).await, Ok(Some(b"kept".into())));
}
