//! Space on the disk, and erasing in steps.

use super::*;
use tempfile::tempdir;

/// Records that do not compress.
fn noise(count: u64, bytes: usize) -> Vec<Payload> {
    let mut random = fastrand::Rng::with_seed(count);
    (0..count).map(|_| (0..bytes).map(|_| random.u8(..)).collect()).collect()
}

async fn filled(store: &SqliteStore, name: &str) -> StreamId {
    let id = store.create(name, Vec::new()).await.unwrap();
    for (payload, head) in noise(8, 2 << 20).into_iter().zip(0..) {
        store.append(id, head, vec![payload]).await.unwrap();
    }
    id
}

async fn bytes_in_use(store: &SqliteStore) -> i64 {
    store.with_log(|log| log.size()).await.map(|size| size.total - size.reusable).unwrap()
}

#[tokio::test]
async fn writes_go_on_as_soon_as_there_is_room_again() {
    let folder = tempdir().unwrap();
    let store = SqliteStore::open(folder.path(), &Registry::new()).unwrap().with_reserve(Some(u64::MAX));
    assert_eq!(store.create("s", noise(1, 10)).await, Err(StoreError::Full));
    assert_eq!(store.save_snapshot(StreamId(1), vec![1]).await, Err(StoreError::Full));
    assert!(store.with_reserve(None).create("s", noise(1, 10)).await.is_ok());
}

#[tokio::test]
async fn a_cut_and_a_deletion_free_their_space_through_a_small_write_ahead_log() {
    let folder = tempdir().unwrap();
    let store = SqliteStore::open(folder.path(), &Registry::new()).unwrap();
    let id = filled(&store, "s").await;
    store.cut(id, Cut { through: 6, preface: [].into() }, vec![1]).await.unwrap();
    assert!(bytes_in_use(&store).await < 5 << 20);
    assert!(std::fs::metadata(folder.path().join("log.sqlite-wal")).unwrap().len() < 14 << 20);
    store.delete(id).await.unwrap();
    assert!(bytes_in_use(&store).await < 1 << 20);
}

#[tokio::test]
async fn a_deletion_that_was_interrupted_is_finished_at_the_next_start() {
    let folder = tempdir().unwrap();
    let store = SqliteStore::open(folder.path(), &Registry::new()).unwrap();
    let id = filled(&store, "s").await;
    store.with_log(move |log| log.delete(id)).await.unwrap();
    store.close().await;

    let store = SqliteStore::open(folder.path(), &Registry::new()).unwrap();
    assert!(bytes_in_use(&store).await < 1 << 20);
}
