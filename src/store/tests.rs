//! What only the embedded store has. Both stores also pass the suite in `tests/all/cluster/stores.rs`.

use super::*;
use prometheus::Registry;
use std::fs;
use std::path::Path;
use tempfile::tempdir;

fn open(folder: &Path) -> SqliteStore {
    SqliteStore::open(folder, &Registry::new()).unwrap()
}

fn records(texts: &[&str]) -> Vec<Payload> {
    texts.iter().map(|text| text.as_bytes().into()).collect()
}

/// All the records after `after` that can be read, and why no more can.
async fn read_on(store: &dyn Store, id: StreamId, after: u64) -> (Vec<Payload>, Option<StoreError>) {
    let mut all = Vec::new();
    loop {
        match store.read(id, after + all.len() as u64).await {
            Ok(page) if !page.is_empty() => all.extend(page),
            last => return (all, last.err()),
        }
    }
}

#[tokio::test]
async fn records_read_the_same_from_any_point_across_compactions() {
    let folder = tempdir().unwrap();
    let mut store = open(folder.path());
    let ids = [store.create("a", Vec::new()).await.unwrap(), store.create("b", Vec::new()).await.unwrap()];
    let written: Vec<Payload> = (0..40u8).map(|n| vec![n; 150_000].into()).collect();
    for (payload, head) in written.iter().zip(0..) {
        for id in ids {
            store.append(id, head, vec![payload.clone()]).await.unwrap();
        }
    }
    for _ in 0..2 {
        for after in [0, 7, 39, 40] {
            assert!(read_on(&store, ids[1], after).await == (written[after as usize..].to_vec(), None));
        }
        store.close().await;
        store = open(folder.path());
    }
}

#[tokio::test]
async fn a_deleted_stream_leaves_no_trace_and_comes_back_with_a_new_id() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    let id = store.create("secret-name", records(&["secret-record"])).await.unwrap();
    store.save_snapshot(id, b"secret-snapshot".into()).await.unwrap();
    store.delete(id).await.unwrap();

    assert_eq!(fs::read_dir(folder.path().join("snapshots")).unwrap().count(), 0);
    for file in ["log.sqlite", "log.sqlite-wal"] {
        assert!(!String::from_utf8_lossy(&fs::read(folder.path().join(file)).unwrap()).contains("secret"), "{file}");
    }
    assert_eq!(store.append(id, 1, records(&["late"])).await, Err(StoreError::Gone));
    assert_ne!(store.create("secret-name", Vec::new()).await.unwrap(), id);
}

#[tokio::test]
async fn a_changed_or_missing_record_is_reported_and_never_skipped() {
    for damage in ["UPDATE journal SET payload = x'00' WHERE number = 2", "DELETE FROM journal WHERE number = 2"] {
        let folder = tempdir().unwrap();
        let mut store = open(folder.path());
        let id = store.create("s", records(&["a", "b", "c"])).await.unwrap();
        store.tamper(damage).await;
        for _ in ["in the journal", "in a segment"] {
            let (whole, error) = read_on(&store, id, 0).await;
            assert_eq!(whole, records(&["a"]));
            assert!(matches!(error, Some(StoreError::Damaged(reason)) if reason.contains("record 2")));
            store.close().await;
            store = open(folder.path());
        }
    }
}

#[tokio::test]
async fn a_full_disk_refuses_writes_serves_reads_and_recovers() {
    let folder = tempdir().unwrap();
    let store = open(folder.path());
    let id = store.create("s", records(&["a"])).await.unwrap();
    let large: Vec<Payload> = vec![[1].into(), vec![2; 100_000].into()];

    store.tamper("PRAGMA max_page_count = 1").await;
    assert_eq!(store.append(id, 1, large.clone()).await, Err(StoreError::Full));
    assert_eq!(read_on(&store, id, 0).await, (records(&["a"]), None));

    store.tamper("PRAGMA max_page_count = 1000000").await;
    assert_eq!(store.append(id, 1, large).await, Ok(()));
}

#[tokio::test]
async fn a_damaged_snapshot_counts_as_none() {
    let folder = tempdir().unwrap();
    let (store, id) = (open(folder.path()), StreamId(7));
    let snapshot: Vec<u8> = (0..=255).collect();
    store.save_snapshot(id, snapshot.clone()).await.unwrap();
    assert_eq!(store.load_snapshot(id).await, Some(snapshot));

    let path = folder.path().join("snapshots/0000000000000007.snapshot");
    let mut bytes = fs::read(&path).unwrap();
    bytes[100] ^= 1;
    fs::write(&path, bytes).unwrap();
    assert_eq!(store.load_snapshot(id).await, None);
}

#[tokio::test]
async fn a_folder_that_is_not_ours_to_use_is_refused_untouched() {
    let refusal = |folder: &Path| SqliteStore::open(folder, &Registry::new()).err().unwrap();
    for (change, reason) in
        [("PRAGMA user_version = 99", "a newer version"), ("PRAGMA application_id = 5", "not a Portent log")]
    {
        let folder = tempdir().unwrap();
        let store = open(folder.path());
        assert!(matches!(refusal(folder.path()), OpenError::InUse));
        store.tamper(change).await;
        store.close().await;

        let before = fs::read(folder.path().join("log.sqlite")).unwrap();
        assert!(refusal(folder.path()).to_string().contains(reason));
        assert!(fs::read(folder.path().join("log.sqlite")).unwrap() == before);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn data_is_private_to_its_owner() {
    use std::os::unix::fs::PermissionsExt;
    let parent = tempdir().unwrap();
    let folder = parent.path().join("data");
    let store = open(&folder);
    store.create("s", records(&["a"])).await.unwrap();
    for name in ["", "snapshots", "log.sqlite", "log.sqlite-wal"] {
        assert_eq!(fs::metadata(folder.join(name)).unwrap().permissions().mode() & 0o077, 0, "{name}");
    }
}
