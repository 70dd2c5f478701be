//! What every store must do. Each test runs on both.

use super::servers::{self, Nats};
use portent::store::{Cut, Listing, Payload, SqliteStore, Store, StoreError, StreamId};
use prometheus::Registry;
use tempfile::TempDir;

macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod embedded {
            $(#[tokio::test]
            async fn $test() {
                super::$test(super::Backend::new(None).await).await;
            })*
        }

        mod nats {
            $(#[tokio::test]
            #[ignore = "needs nats-server; .ci/run runs it"]
            async fn $test() {
                super::$test(super::Backend::new(Some(super::Nats::lone())).await).await;
            })*
        }
    };
}

on_both!(
    an_append_must_follow_the_head,
    streams_are_found_and_listed_by_their_exact_names,
    records_read_the_same_from_any_point,
    large_records_come_back_whole,
    a_deleted_stream_comes_back_empty_with_a_new_id,
    a_cut_drops_the_records_before_it_and_keeps_a_snapshot,
    a_snapshot_is_replaced_and_outlasts_a_restart,
    a_closed_store_takes_nothing,
);

#[tokio::test]
#[ignore = "needs nats-server; .ci/run runs it"]
async fn records_of_any_size_pass_between_three_nats_servers() {
    large_records_come_back_whole(Backend::new(Some(Nats::cluster())).await).await;
}

struct Backend {
    store: Box<dyn Store>,
    folder: TempDir,
    nats: Option<Nats>,
}

impl Backend {
    async fn new(nats: Option<Nats>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { store: Self::open(&folder, nats.as_ref()).await, folder, nats }
    }

    async fn open(folder: &TempDir, nats: Option<&Nats>) -> Box<dyn Store> {
        let store: Box<dyn Store> = match nats {
            Some(nats) => Box::new(servers::open(&servers::options(&nats.url()), folder.path()).await.unwrap()),
            None => Box::new(SqliteStore::open(folder.path(), &Registry::new()).unwrap()),
        };
        store.list().await.unwrap();
        store
    }

    async fn restart(&mut self) {
        self.store.close().await;
        self.store = Self::open(&self.folder, self.nats.as_ref()).await;
    }
}

pub fn records(texts: &[&str]) -> Vec<Payload> {
    texts.iter().map(|text| text.as_bytes().into()).collect()
}

/// Bytes that do not compress.
pub fn noise(len: usize) -> Payload {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes.into()
}

pub fn cut(through: u64) -> Cut {
    Cut { through, preface: format!("through {through}").as_bytes().into() }
}

/// All the records after `after` that can be read, and why no more can.
pub async fn read_on(store: &dyn Store, id: StreamId, after: u64) -> (Vec<Payload>, Option<StoreError>) {
    let mut all = Vec::new();
    loop {
        match store.read(id, after + all.len() as u64).await {
            Ok(page) if !page.is_empty() => all.extend(page),
            last => return (all, last.err()),
        }
    }
}

/// Makes streams of `len` records each, in appends of one to three that take turns.
pub async fn fill(store: &dyn Store, names: &[&str], len: usize) -> (Vec<StreamId>, Vec<Payload>) {
    let written = Vec::from_iter((0..len).map(|at| Payload::from(at.to_string().repeat(at % 300).as_bytes())));
    let (mut ids, mut head, mut random) = (Vec::new(), 0, fastrand::Rng::with_seed(1));
    for name in names {
        ids.push(store.create(name, Vec::new()).await.unwrap());
    }
    while head < len {
        let end = len.min(head + random.usize(1..=3));
        for &id in &ids {
            store.append(id, head as u64, written[head..end].into()).await.unwrap();
        }
        head = end;
    }
    (ids, written)
}

async fn an_append_must_follow_the_head(backend: Backend) {
    let store = &*backend.store;
    let id = store.create("s", records(&["a"])).await.unwrap();
    let rivals = tokio::join!(store.append(id, 1, records(&["b", "c"])), store.append(id, 1, records(&["x"])));
    assert_eq!(rivals, (Ok(()), Err(StoreError::Conflict)));
    for head in [0, 2, 4] {
        assert_eq!(store.append(id, head, records(&["x"])).await, Err(StoreError::Conflict));
    }
    assert_eq!(store.create("s", records(&["y"])).await, Err(StoreError::Conflict));
    assert_eq!(read_on(store, id, 0).await, (records(&["a", "b", "c"]), None));
}

async fn streams_are_found_and_listed_by_their_exact_names(mut backend: Backend) {
    let odd = ["A", "_", "a", "a-b", "a.", "a..b", "a.b", "a:b", "a_b"].map(String::from);
    let mut listings = Vec::new();
    for name in odd.into_iter().chain((100..200).map(|at| format!("s{at}"))).chain(["z.".repeat(64)]) {
        let id = backend.store.create(&name, records(&[&name])).await.unwrap();
        listings.push(Listing { id, name, head: 1 });
    }
    backend.store.append(listings[2].id, 1, records(&["more"])).await.unwrap();
    listings[2].head = 2;
    for _ in 0..2 {
        assert_eq!(backend.store.list().await.unwrap(), listings);
        for listing in &listings {
            assert_eq!(backend.store.find(&listing.name).await.unwrap().as_ref(), Some(listing));
        }
        assert_eq!(backend.store.find("b").await, Ok(None));
        backend.restart().await;
    }
}

async fn records_read_the_same_from_any_point(mut backend: Backend) {
    let (ids, written) = fill(&*backend.store, &["a", "b"], 120).await;
    for _ in 0..2 {
        for after in (0..=120).rev() {
            assert!(
                read_on(&*backend.store, ids[1], after).await == (written[after as usize..].into(), None),
                "{after}"
            );
        }
        backend.restart().await;
    }
}

async fn large_records_come_back_whole(mut backend: Backend) {
    // Around the most that one NATS message holds, and far above it.
    let sizes = [(1 << 20) - 1100, (1 << 20) - 1000, 1 << 20, 5 << 20];
    let mut written = Vec::from(sizes.map(noise));
    let id = backend.store.create("s", vec![written[0].clone()]).await.unwrap();
    for (record, head) in written[1..].iter().zip(1..) {
        backend.store.append(id, head, vec![record.clone()]).await.unwrap();
    }
    written.extend([noise(700_000), vec![7; 20 << 20].into(), noise(0), noise(700_001)]);
    backend.store.append(id, 4, written[4..].into()).await.unwrap();
    for head in 8..40 {
        written.push(noise(300_000 + head));
        backend.store.append(id, head as u64, written[head..].into()).await.unwrap();
    }
    backend.restart().await;
    for after in [0, 5] {
        assert!(read_on(&*backend.store, id, after).await == (written[after as usize..].into(), None));
    }
}

async fn a_deleted_stream_comes_back_empty_with_a_new_id(mut backend: Backend) {
    let (ids, written) = fill(&*backend.store, &["gone", "kept"], 10).await;
    let (store, old) = (&*backend.store, ids[0]);
    store.cut(old, cut(3), b"kept".into()).await.unwrap();
    store.save_snapshot(old, b"saved".into()).await.unwrap();
    store.delete(old).await.unwrap();

    assert_eq!(store.find("gone").await, Ok(None));
    assert_eq!(store.list().await.unwrap().len(), 1);
    assert_eq!(store.load_snapshot(old).await, None);
    let new = store.create("gone", records(&["anew"])).await.unwrap();
    assert_ne!(new, old);
    assert_eq!(store.append(old, 1, records(&["late"])).await, Err(StoreError::Gone));
    assert_eq!(store.read(old, 0).await, Err(StoreError::Gone));
    assert_eq!(store.delete(old).await, Ok(()));

    backend.restart().await;
    let store = &*backend.store;
    assert_eq!(read_on(store, new, 0).await, (records(&["anew"]), None));
    assert_eq!((store.last_cut(new).await, store.kept_snapshot(new).await), (Ok(None), Ok(None)));
    assert_eq!(read_on(store, ids[1], 0).await, (written, None));
}

async fn a_cut_drops_the_records_before_it_and_keeps_a_snapshot(mut backend: Backend) {
    let (ids, written) = fill(&*backend.store, &["cut", "whole"], 60).await;
    let large = noise(3 << 20).to_vec();
    for (through, snapshot, standing) in [
        (1, &b"one"[..], (1, &b"one"[..])),
        (20, &large, (20, &large)),
        (19, b"too early", (20, &large)),
        (20, b"again", (20, b"again")),
        (21, b"next", (21, b"next")),
        (59, b"last", (59, b"last")),
    ] {
        backend.store.cut(ids[0], cut(through), snapshot.into()).await.unwrap();
        for _ in 0..2 {
            let (store, (through, snapshot)) = (&*backend.store, standing);
            assert_eq!(store.last_cut(ids[0]).await, Ok(Some(cut(through))));
            assert!(store.kept_snapshot(ids[0]).await == Ok(Some(snapshot.into())));
            assert_eq!(read_on(store, ids[0], through).await, (written[through as usize..].into(), None));
            for after in [0, through - 1] {
                assert_eq!(store.read(ids[0], after).await, Err(StoreError::Dropped));
            }
            backend.restart().await;
        }
    }
    assert_eq!(backend.store.append(ids[0], 60, records(&["more"])).await, Ok(()));
    assert_eq!(read_on(&*backend.store, ids[1], 0).await, (written, None));
}

async fn a_snapshot_is_replaced_and_outlasts_a_restart(mut backend: Backend) {
    let (ids, _) = fill(&*backend.store, &["a", "b"], 3).await;
    for snapshot in ["first", "second"] {
        backend.store.save_snapshot(ids[0], snapshot.into()).await.unwrap();
    }
    backend.store.append(ids[0], 3, records(&["later"])).await.unwrap();
    backend.restart().await;
    assert_eq!(backend.store.load_snapshot(ids[0]).await, Some(b"second".into()));
    assert_eq!(backend.store.load_snapshot(ids[1]).await, None);
}

async fn a_closed_store_takes_nothing(backend: Backend) {
    let id = backend.store.create("s", Vec::new()).await.unwrap();
    backend.store.close().await;
    assert!(matches!(backend.store.append(id, 0, records(&["late"])).await, Err(StoreError::Failed(_))));
}
