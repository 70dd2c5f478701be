//! What is acknowledged is kept, through kills, torn writes and new versions.

use crate::harness::{Client, FOXES, Service, are_alike, atom, command, to_json};
use portent::worlds::Dungeon;
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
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

fn serve_copy(fixture: &Path, with_snapshots: bool) -> Service {
    let folder = tempfile::tempdir().unwrap();
    for part in ["", "snapshots"].into_iter().take(1 + usize::from(with_snapshots)) {
        fs::create_dir_all(folder.path().join(part)).unwrap();
        for file in fs::read_dir(fixture.join(part)).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file())
        {
            fs::copy(file.path(), folder.path().join(part).join(file.file_name())).unwrap();
        }
    }
    Service::in_folder(folder, &[])
}

/// The folder was left by a kill, so it has segments, a journal, a write-ahead log and snapshots. Never change it.
#[test]
fn a_folder_of_format_1_opens_whole() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let [restored, relearned] =
        [true, false].map(|with_snapshots| serve_copy(&fixtures.join("format-1"), with_snapshots));
    for stream in ["fox", "cases", "doors"] {
        let history = fs::read_to_string(fixtures.join(format!("format-1.{stream}.jsonl"))).unwrap();
        assert_eq!(restored.text(&format!("{stream}/history")), history);
        for question in [format!("{stream}/predictions?track=c9&steps=2"), format!("{stream}/fluents")] {
            let is_same = are_alike(&restored.get(&question), &relearned.get(&question));
            assert!(is_same, "learning has changed, so raise model::REVISION");
        }
    }
    let settings: &Value = &restored.get("cases")["settings"];
    assert_eq!(
        (&settings["percepts"]["window"], &settings["percepts"]["closings"], &settings["frozen"]),
        (&json!(5.0), &json!("remove"), &json!(true))
    );
    assert_eq!(
        restored.send("POST", "fox/percepts", &[("Idempotency-Key", "figure-1")], FOXES).success()["replayed"],
        true
    );
    assert_eq!(atom(&restored.get("fox/predictions")["predictions"][0]), "(loc- Fox2 road)");
}

/// It has frames, and each setting that format 1 lacks. Never change it.
#[test]
fn a_folder_of_format_2_opens_whole() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let [restored, relearned] =
        [true, false].map(|with_snapshots| serve_copy(&fixtures.join("format-2"), with_snapshots));
    for stream in ["tank", "cases"] {
        let stored = |ending: &str| fs::read_to_string(fixtures.join(format!("format-2.{stream}.{ending}"))).unwrap();
        assert_eq!(restored.text(&format!("{stream}/history")), stored("jsonl"));
        let mut settings = relearned.get(stream)["settings"].take();
        let before = settings.clone();
        json_patch::merge(&mut settings, &serde_json::from_str(&stored("json")).unwrap());
        assert!(are_alike(&settings, &before), "{before}");
        for question in ["projection?steps=5", "alerts", "chance?atom=(close)&within=5"]
            .map(|question| format!("{stream}/{question}"))
        {
            assert!(
                are_alike(&restored.get(&question), &relearned.get(&question)),
                "learning has changed, so raise model::REVISION"
            );
        }
    }
}
