//! What is acknowledged is kept, through kills and torn writes.

use crate::harness::{Client, FOXES, Service, command, to_json};
use portent::worlds::Dungeon;
use std::fs;
use std::path::PathBuf;
use std::sync::mpsc;

fn snapshots(service: &Service) -> Vec<PathBuf> {
    fs::read_dir(service.folder.path().join("snapshots")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Posts the batches from `from` on until the service is gone, and returns how many it has acknowledged.
fn post_until_killed(client: &Client, batches: &[String], from: usize, acknowledged: &mpsc::Sender<()>) -> usize {
    let post = |&at: &usize| {
        client.try_send("POST", "s/percepts", &[("Idempotency-Key", &at.to_string())], batches[at].as_bytes())
    };
    let is_acknowledged = |at: &usize| post(at).map(|reply| (reply.success(), acknowledged.send(()))).is_ok();
    from + (from..batches.len()).take_while(is_acknowledged).count()
}

#[test]
fn kills_lose_nothing_that_was_acknowledged() {
    let percepts: Vec<_> = Dungeon::new(1).take(4_000).collect();
    let batches: Vec<_> = percepts.chunks(10).map(|batch| to_json(batch).to_string()).collect();
    let (mut service, mut done) = (Service::start(), 0);
    for acknowledgements in [1, 30, 7, 50, 13] {
        let (client, (acknowledged, heard)) = (service.client.clone(), mpsc::channel());
        done = std::thread::scope(|scope| {
            let batches = &batches;
            let writer = scope.spawn(move || post_until_killed(&client, batches, done, &acknowledged));
            heard.iter().take(acknowledgements).for_each(drop);
            service.kill();
            writer.join().unwrap()
        });
        service.resume();
        assert!(service.get("s")["seq"].as_u64().unwrap() >= 10 * done as u64);
    }
    assert_eq!(post_until_killed(&service, &batches, done, &mpsc::channel().0), batches.len());
    service.post("calm/percepts", to_json(&percepts).to_string());
    assert_eq!(service.get("s/predictions"), service.get("calm/predictions"));
}

#[test]
fn a_torn_write_is_dropped_whole() {
    let mut service = Service::start();
    service.post("s/percepts", FOXES);
    let (wal, before) = (service.folder.path().join("log.sqlite-wal"), service.get("s/predictions"));
    let synced = fs::metadata(&wal).unwrap().len() as usize;
    service.post("s/percepts", "(torn apart)".repeat(2_000));
    service.kill();
    let bytes = fs::read(&wal).unwrap();
    fs::write(&wal, &bytes[..synced.midpoint(bytes.len())]).unwrap();

    service.resume();
    assert_eq!(service.get("s/predictions"), before);
    assert_eq!(service.post("s/percepts", "(a)")["seq"], 7);
}

#[test]
fn a_clean_stop_saves_a_snapshot_and_a_damaged_one_heals() {
    let mut service = Service::start();
    let predictions = service.post("s/percepts", FOXES)["predictions"].clone();
    service.stop();
    let [snapshot] = &snapshots(&service)[..] else { panic!() };
    let bytes = fs::read(snapshot).unwrap();
    fs::write(snapshot, &bytes[..bytes.len() / 2]).unwrap();

    service.resume();
    assert_eq!(service.get("s/predictions")["predictions"], predictions);
    service.send("DELETE", "s", &[], "");
    assert_eq!(snapshots(&service), [] as [PathBuf; 0]);
}

#[test]
fn a_folder_in_use_is_refused() {
    let mut service = Service::start();
    for _ in ["when it is new", "when it is opened again"] {
        let second = command(service.folder.path()).output().unwrap();
        assert_eq!(second.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&second.stderr).contains("another process is using it"));
        service.stop();
        service.resume();
    }
}
