//! What only a failing store or learner can show. The rest is tested through the server.

use super::state::{SavedStream, State};
use super::*;
use crate::model::Settings;
use crate::observation::{Name, Observation, Percept};
use crate::snapshot::Section;
use crate::store::{Cut, Listing, Payload, SqliteStore, Store, StoreError, StreamId};
use prometheus::Registry;
use std::sync::{Arc, Mutex};
use tempfile::TempDir;

/// A real store that can be told to keep an append and yet report an error.
struct Unreliable {
    store: SqliteStore,
    error_after_next_append: Mutex<Option<StoreError>>,
    is_shared: bool,
    /// Reads wait while it is locked, and so does a rebuild.
    reads: tokio::sync::Mutex<()>,
    _folder: TempDir,
}

#[async_trait::async_trait]
impl Store for Unreliable {
    async fn append(&self, id: StreamId, head: u64, payloads: Vec<Payload>) -> Result<(), StoreError> {
        self.store.append(id, head, payloads).await?;
        self.error_after_next_append.lock().unwrap().take().map_or(Ok(()), Err)
    }
    async fn list(&self) -> Result<Vec<Listing>, StoreError> {
        self.store.list().await
    }
    async fn find(&self, name: &str) -> Result<Option<Listing>, StoreError> {
        self.store.find(name).await
    }
    fn is_shared(&self) -> bool {
        self.is_shared
    }
    async fn cut(&self, id: StreamId, cut: Cut, snapshot: Vec<u8>) -> Result<(), StoreError> {
        self.store.cut(id, cut, snapshot).await
    }
    async fn last_cut(&self, id: StreamId) -> Result<Option<Cut>, StoreError> {
        self.store.last_cut(id).await
    }
    async fn kept_snapshot(&self, id: StreamId) -> Result<Option<Vec<u8>>, StoreError> {
        self.store.kept_snapshot(id).await
    }
    async fn create(&self, name: &str, payloads: Vec<Payload>) -> Result<StreamId, StoreError> {
        self.store.create(name, payloads).await
    }
    async fn read(&self, id: StreamId, after: u64) -> Result<Vec<Payload>, StoreError> {
        drop(self.reads.lock().await);
        self.store.read(id, after).await
    }
    async fn delete(&self, id: StreamId) -> Result<(), StoreError> {
        self.store.delete(id).await
    }
    async fn load_snapshot(&self, id: StreamId) -> Option<Vec<u8>> {
        self.store.load_snapshot(id).await
    }
    async fn save_snapshot(&self, id: StreamId, snapshot: Vec<u8>) -> Result<(), StoreError> {
        self.store.save_snapshot(id, snapshot).await
    }
    /// Stays open, so that a test can start over on it.
    async fn close(&self) {}
}

fn unreliable() -> Arc<Unreliable> {
    store_that(false)
}

fn store_that(is_shared: bool) -> Arc<Unreliable> {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path(), &Registry::new()).unwrap();
    Arc::new(Unreliable {
        store,
        error_after_next_append: Mutex::default(),
        is_shared,
        reads: Default::default(),
        _folder: folder,
    })
}

async fn open(store: &Arc<Unreliable>, options: Options) -> (Streams, Stream) {
    let streams = Streams::open(store.clone(), options, &Registry::new()).await.unwrap();
    let stream = streams.enter(&"s".parse().unwrap()).unwrap();
    (streams, stream)
}

fn write(atoms: &str, key: Option<&str>) -> Write {
    Write::new(crate::input::records(atoms).unwrap(), key.map(Name::from))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_retry_after_an_unknown_outcome_applies_once() {
    let store = unreliable();
    let (_streams, stream) = open(&store, Options::default()).await;
    stream.write(write("(a)", None)).await.unwrap();

    *store.error_after_next_append.lock().unwrap() = Some(StoreError::OutcomeUnknown("no answer".into()));
    let first = stream.write(write("(b) (c)", Some("k"))).await;
    assert!(matches!(first, Err(StreamError::Store(StoreError::OutcomeUnknown(_)))));
    let retry = stream.write(write("(b) (c)", Some("k"))).await.unwrap();
    assert_eq!((retry.seq, retry.replayed), (3, true));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_conflict_is_caught_up_with() {
    let store = unreliable();
    let (_ours, ours) = open(&store, Options::default()).await;
    ours.write(write("(a)", None)).await.unwrap();
    let (_theirs, theirs) = open(&store, Options::default()).await;
    theirs.write(write("(b)", None)).await.unwrap();

    assert_eq!(ours.write(write("(c)", None)).await.unwrap().seq, 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_sent_twice_at_once_applies_once() {
    let (_streams, stream) = open(&unreliable(), Options::default()).await;
    let mut answers = Vec::new();
    for atoms in ["(a)", "(a)", "(b)"] {
        answers.push(stream.submit(write(atoms, Some("k"))).await);
    }
    let answers = futures_util::future::join_all(answers).await;
    assert!(
        matches!(&answers[..], [Ok(first), Ok(second), Err(StreamError::KeyReused)] if !first.replayed && second.replayed)
    );
    assert_eq!(stream.summary().await.unwrap().seq, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_is_done_though_its_sender_has_left() {
    let (streams, stream) = open(&unreliable(), Options::default()).await;
    drop(stream.submit(write("(a)", None)).await);
    drop(stream);
    assert_eq!(streams.enter(&"s".parse().unwrap()).unwrap().summary().await.unwrap().seq, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_learner_that_panics_stops_only_its_own_stream() {
    let (streams, stream) = open(&unreliable(), Options::default()).await;
    let too_wide = Observation::from(Percept::new("a", &["x"; 200]));
    assert_eq!(stream.write(Write::new(vec![too_wide], None)).await.unwrap().seq, 1);

    assert!(matches!(stream.write(write("(b)", None)).await, Err(StreamError::Stopped)));
    assert!(streams.enter(&"other".parse().unwrap()).unwrap().write(write("(b)", None)).await.is_ok());
    assert_eq!(stream.history().await.unwrap().next_page().await.unwrap().unwrap().len(), 1);
    let patch = serde_json::from_str(r#"{"frozen": true}"#).unwrap();
    assert!(stream.configure(patch).await.unwrap().0.settings.frozen);
    stream.delete().await.unwrap();
    assert_eq!(stream.write(write("(b)", None)).await.unwrap().seq, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reading_that_panics_harms_nothing() {
    let (_streams, stream) = open(&unreliable(), Options::default()).await;
    stream.write(write("(a)", None)).await.unwrap();
    assert!(matches!(stream.read::<()>(Effort::Light, |_| panic!()).await, Err(StreamError::ReadFailed)));
    assert_eq!(stream.write(write("(a)", None)).await.unwrap().seq, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_log_shorter_than_its_snapshot_is_reported() {
    let store = unreliable();
    let (streams, stream) = open(&store, Options::default()).await;
    stream.write(write("(a)", None)).await.unwrap();
    streams.close().await;
    let id = store.list().await.unwrap()[0].id;
    let mut ahead = State::new(&log::Start::default(), &Settings::default());
    ahead.head = 3;
    store.save_snapshot(id, ahead.snapshot().unwrap()).await.unwrap();

    let (_streams, stream) = open(&store, Options::default()).await;
    let refusal = stream.write(write("(b)", None)).await.unwrap_err().to_string();
    assert!(refusal.contains("it ends at record 2, but the snapshot has seen record 3"), "{refusal}");
    assert_eq!(stream.history().await.unwrap().next_page().await.unwrap().unwrap().len(), 1);
    stream.delete().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_relearning_that_fails_changes_nothing() {
    let store = unreliable();
    let (_streams, stream) = open(&store, Options::default()).await;
    stream.write(write("(a)", None)).await.unwrap();
    store.store.tamper("UPDATE journal SET checksum = 0 WHERE number = 2").await;

    let refusal = stream.configure(serde_json::from_str(r#"{"percepts": {"window": 5}}"#).unwrap()).await;
    assert!(matches!(refusal, Err(StreamError::Store(StoreError::Damaged(_)))));
    let summary = stream.summary().await.unwrap();
    assert_eq!((summary.seq, summary.settings, summary.rebuild.is_some()), (1, Arc::default(), false));
    assert_eq!(stream.write(write("(b)", None)).await.unwrap().seq, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_queue_refuses_and_recovers() {
    let (_streams, stream) = open(&unreliable(), Options { max_queue: 1, ..Options::default() }).await;
    stream.write(write("(a)", None)).await.unwrap();
    let ((entered, is_held), (release, released)) = (tokio::sync::oneshot::channel(), std::sync::mpsc::channel());
    let held = stream.read(Effort::Heavy, move |_| entered.send(()).ok().and(released.recv().ok()));
    let meanwhile = async {
        is_held.await.unwrap();
        let queued = stream.submit(write("(b)", None)).await;
        assert!(matches!(stream.write(write("(c)", None)).await, Err(StreamError::Busy)));
        release.send(()).unwrap();
        queued.await.unwrap().seq
    };
    assert_eq!(tokio::join!(held, meanwhile).1, 2);
}

fn patch(json: &str) -> task::Patch {
    serde_json::from_str(json).unwrap()
}

async fn predictions(stream: &Stream) -> Vec<crate::percept::Prediction> {
    stream.read(Effort::Light, |model| model.outlook("").predictions(5, None)).await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn two_processes_on_one_store_see_each_other_s_changes() {
    let store = store_that(true);
    let ((our_streams, ours), (_theirs, theirs)) =
        (open(&store, Options::default()).await, open(&store, Options::default()).await);
    theirs.write(write("(a) (b) (a)", Some("k"))).await.unwrap();
    assert_eq!(our_streams.list("", 10).await.unwrap()[0].1.seq, 3);
    assert!(ours.write(write("(a) (b) (a)", Some("k"))).await.unwrap().replayed);

    theirs.configure(patch(r#"{"percepts": {"predictor": "vomm"}}"#)).await.unwrap();
    assert_eq!(ours.settings().await.unwrap(), theirs.settings().await.unwrap());
    assert_eq!(predictions(&ours).await, predictions(&theirs).await);

    theirs.delete().await.unwrap();
    let again = ours.write(write("(a) (b) (a)", Some("k"))).await.unwrap();
    assert_eq!((again.seq, again.replayed), (3, false));
    ours.delete().await.unwrap();
    assert!(matches!(theirs.summary().await, Err(StreamError::NotFound)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_process_that_missed_dropped_history_takes_what_was_learned_from_it() {
    let store = store_that(true);
    let ((_ours, ours), (_theirs, theirs)) =
        (open(&store, Options::default()).await, open(&store, Options::default()).await);
    ours.write(write("(a)", None)).await.unwrap();
    for change in [r#"{"history": {"keep": 2}}"#, r#"{"percepts": {"predictor": "vomm"}}"#] {
        for atoms in ["(b) (c) (d) (b) (c)", "(x) (y)", "(x) (b)"] {
            theirs.write(write(atoms, None)).await.unwrap();
        }
        let (summary, _) = theirs.configure_and_forget(patch(change)).await.unwrap();
        assert_eq!(predictions(&ours).await, predictions(&theirs).await);
        assert_eq!(ours.summary().await.unwrap().dropped, summary.seq - 2);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_old_snapshot_does_not_bring_back_what_the_others_have_forgotten() {
    let store = store_that(true);
    let (first_streams, first) = open(&store, Options::default()).await;
    for atoms in ["(a) (b) (a) (c) (a) (c)", "(a) (b) (a)"] {
        first.write(write(atoms, None)).await.unwrap();
    }
    first.configure(patch(r#"{"history": {"keep": 3}}"#)).await.unwrap();
    first_streams.close().await;
    let id = store.list().await.unwrap()[0].id;
    let old = store.load_snapshot(id).await.unwrap();
    let (their_streams, theirs) = open(&store, Options::default()).await;
    for predictor in ["vomm", "auto"] {
        theirs
            .configure_and_forget(patch(&format!(r#"{{"percepts": {{"predictor": "{predictor}"}}}}"#)))
            .await
            .unwrap();
    }
    let expected = predictions(&theirs).await;
    their_streams.close().await;

    store.save_snapshot(id, old).await.unwrap();
    assert_eq!(predictions(&open(&store, Options::default()).await.1).await, expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_is_judged_by_the_present_settings_and_a_full_process_still_lists() {
    let store = store_that(true);
    let (our_streams, ours) = open(&store, Options { max_streams: 1, ..Options::default() }).await;
    let (their_streams, theirs) = open(&store, Options::default()).await;
    ours.configure(patch(r#"{"vectors": {"sensors": ["a"]}}"#)).await.unwrap();
    theirs.configure(patch(r#"{"vectors": {"sensors": ["a", "b"]}}"#)).await.unwrap();
    assert_eq!(ours.write(write(r#"{"bits": [0, 1]}"#, None)).await.unwrap().seq, 1);

    their_streams.enter(&"other".parse().unwrap()).unwrap().write(write("(a)", None)).await.unwrap();
    assert_eq!(our_streams.list("", 10).await.unwrap().len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_process_that_is_behind_drops_nothing() {
    let store = store_that(true);
    let (our_streams, ours) = open(&store, Options::default()).await;
    let (_theirs, theirs) = open(&store, Options::default()).await;
    ours.configure(patch(r#"{"history": {"keep": 1}}"#)).await.unwrap();
    for atoms in ["(a)", "(b)", "(c)"] {
        ours.write(write(atoms, None)).await.unwrap();
    }
    theirs.configure(patch(r#"{"history": null}"#)).await.unwrap();
    our_streams.close().await;
    assert_eq!(theirs.summary().await.unwrap().dropped, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restore_that_was_broken_off_is_not_served_and_can_be_run_again() {
    let (streams, stream) = open(&unreliable(), Options::default()).await;
    stream.write(write("(a)", None)).await.unwrap();
    let (mut backup, mut file) = (Backup::of(&streams).await.unwrap(), Vec::new());
    while let Some(chunk) = backup.next_chunk().await.unwrap() {
        file.extend(chunk);
    }
    let (store, names) = (unreliable(), ["s".to_owned()]);
    assert!(restore(&file[..file.len() - 8], &names, &*store).await.is_err());
    let refusal = Streams::open(store.clone(), Options::default(), &Registry::new()).await.err().unwrap();
    assert!(refusal.to_string().contains("portent restore"), "{refusal}");

    restore(&file[..], &names, &*store).await.unwrap();
    assert_eq!(open(&store, Options::default()).await.1.summary().await.unwrap().seq, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn history_that_is_being_read_is_not_dropped() {
    let (_streams, stream) = open(&unreliable(), Options::default()).await;
    for atoms in ["(a)", "(b)", "(c)"] {
        stream.write(write(atoms, None)).await.unwrap();
    }
    let mut history = stream.history().await.unwrap();
    assert_eq!(stream.configure(patch(r#"{"history": {"keep": 1}}"#)).await.unwrap().0.dropped, 0);
    assert_eq!(history.next_page().await.unwrap().unwrap().len(), 3);
    assert_eq!(stream.write(write("(d)", None)).await.unwrap().seq, 4);
    assert_eq!(stream.summary().await.unwrap().dropped, 0);
    drop(history);
    // The cut follows the next request.
    stream.summary().await.unwrap();
    assert_eq!(stream.summary().await.unwrap().dropped, 3);
}

#[test]
fn the_last_ten_thousand_keys_are_remembered() {
    let key = |n: u64| keys::Key { name: n.to_string().into(), digest: [0; 16] };
    let mut keys = keys::Keys::default();
    (0..=10_000).for_each(|n| keys.remember(&key(n), n));
    assert_eq!((keys.recall(&key(0)), keys.recall(&key(1)).map(|first| first.seq)), (None, Some(1)));
}

async fn wait_until(stream: &Stream, is_so: impl Fn(&Summary) -> bool) {
    while !is_so(&stream.summary().await.unwrap()) {
        tokio::task::yield_now().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_takes_writes_and_changes_while_it_is_rebuilt() {
    let store = unreliable();
    let (streams, stream) = open(&store, Options::default()).await;
    stream.write(write("(a) (b) (a) (c)", None)).await.unwrap();
    let (before, held) = (predictions(&stream).await, store.reads.lock().await);
    let change = async |json| stream.configure(patch(json)).await.unwrap().0;
    let meanwhile = async {
        wait_until(&stream, |summary| summary.settings.percepts.window == 5.0).await;
        assert_eq!(stream.summary().await.unwrap().rebuild.unwrap().parts, [crate::model::Part::Percepts]);
        assert_eq!(predictions(&stream).await, before);
        assert_eq!(stream.write(write("(a) (b)", None)).await.unwrap().seq, 6);
        assert_eq!(change(r#"{"history": {"keep": 2}}"#).await.dropped, 0);
        drop(held);
    };
    let (first, second, ()) = tokio::join!(
        biased;
        change(r#"{"percepts": {"predictor": "vomm"}}"#),
        change(r#"{"percepts": {"window": 5}}"#),
        meanwhile
    );
    assert!([first, second].iter().all(|it| it.rebuild.is_none() && (it.seq, it.dropped) == (6, 4)));

    let fresh = streams.enter(&"fresh".parse().unwrap()).unwrap();
    fresh.configure(patch(r#"{"percepts": {"predictor": "vomm", "window": 5}}"#)).await.unwrap();
    let expected = fresh.write(Write { top: 5, ..write("(a) (b) (a) (c) (a) (b)", None) }).await.unwrap().predictions;
    assert_eq!(predictions(&stream).await, expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn consent_to_forget_one_part_does_not_cover_another() {
    let store = unreliable();
    let (_streams, stream) = open(&store, Options::default()).await;
    for records in [r#"{"predicate": "a"} {"values": {"x": 1.5}, "controls": {}}"#, "(b)"] {
        stream.write(write(records, None)).await.unwrap();
    }
    stream.configure(patch(r#"{"history": {"keep": 1}}"#)).await.unwrap();
    let held = store.reads.lock().await;
    let meanwhile = async {
        wait_until(&stream, |summary| summary.rebuild.is_some()).await;
        let refusal = stream.configure(patch(r#"{"frames": {"projector": "trees"}}"#)).await;
        assert!(matches!(refusal, Err(StreamError::WouldForget { setting, .. }) if setting == "frames.projector"));
        drop(held);
    };
    tokio::join!(stream.configure_and_forget(patch(r#"{"percepts": {"predictor": "vomm"}}"#)), meanwhile).0.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rebuild_that_waited_while_another_process_cut_the_log_takes_what_that_one_learned() {
    let store = store_that(true);
    let ((our_streams, ours), (_theirs, theirs)) =
        (open(&store, Options::default()).await, open(&store, Options::default()).await);
    for atoms in ["(smoke) (fire) (a)".repeat(700).as_str(), "(smoke)"] {
        ours.write(write(atoms, None)).await.unwrap();
    }
    let rebuilds = &our_streams.context().rebuilds;
    let turns = rebuilds.acquire_many(rebuilds.available_permits() as u32).await.unwrap();
    theirs.configure(patch(r#"{"percepts": {"predictor": "vomm"}}"#)).await.unwrap();
    assert!(ours.summary().await.unwrap().rebuild.is_some());
    assert_eq!(theirs.configure(patch(r#"{"history": {"keep": 1}}"#)).await.unwrap().0.dropped, 2_100);
    drop(turns);
    wait_until(&ours, |summary| summary.rebuild.is_none()).await;
    assert_eq!(predictions(&ours).await[0].percept.predicate, "fire");
    assert_eq!(predictions(&ours).await, predictions(&theirs).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rebuild_that_a_stop_broke_off_goes_on_at_the_next_start() {
    let store = unreliable();
    let (streams, stream) = open(&store, Options::default()).await;
    stream.write(write("(a) (b) (a) (c)", None)).await.unwrap();
    let held = store.reads.lock().await;
    let stop = async {
        wait_until(&stream, |summary| summary.rebuild.is_some()).await;
        streams.close().await;
    };
    let (changed, ()) = tokio::join!(stream.configure(patch(r#"{"percepts": {"predictor": "vomm"}}"#)), stop);
    assert!(changed.unwrap().0.rebuild.is_some());
    drop(held);

    let (_streams, stream) = open(&store, Options::default()).await;
    wait_until(&stream, |summary| summary.rebuild.is_none()).await;
    assert_eq!(stream.read(Effort::Light, |model| model.predictor().to_string()).await.unwrap(), "vomm");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_kept_snapshot_of_a_newer_version_stops_the_stream_and_is_not_replaced() {
    let store = unreliable();
    let (streams, stream) = open(&store, Options::default()).await;
    for atoms in ["(a) (b)", "(c)"] {
        stream.write(write(atoms, None)).await.unwrap();
    }
    stream.configure(patch(r#"{"history": {"keep": 1}}"#)).await.unwrap();
    streams.close().await;
    let id = store.list().await.unwrap()[0].id;
    let mut newer = store.kept_snapshot(id).await.unwrap().unwrap();
    newer[0] += 1;
    store.cut(id, store.last_cut(id).await.unwrap().unwrap(), newer.clone()).await.unwrap();
    store.save_snapshot(id, newer.clone()).await.unwrap();

    let (streams, stream) = open(&store, Options::default()).await;
    assert!(stream.write(write("(d)", None)).await.unwrap_err().to_string().contains("newer version"));
    streams.close().await;
    assert_eq!(store.kept_snapshot(id).await.unwrap(), Some(newer));
}

#[test]
fn the_stream_s_own_section_is_true_to_its_revision_like_the_other_sections() {
    let faults = crate::snapshot::tests::layout_faults::<SavedStream>(Section::Stream);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_key_that_was_stored_with_its_quotes_is_remembered() {
    let (mut keys, key) = (keys::Keys::default(), |name: &str| keys::Key::new(name.into(), b""));
    keys.remember(&key(r#""q""#), 7);
    assert_eq!(keys.recall(&key("q")).map(|first| first.seq), Some(7));
}
