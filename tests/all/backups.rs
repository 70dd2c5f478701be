//! Backing up a running service, and restoring it.

use crate::harness::{FOXES, Service};
use crate::upkeep::{damage, post_dungeon};
use serde_json::json;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use tempfile::{TempDir, tempdir};

fn back_up(service: &Service, file: &Path) -> Result<String, String> {
    service.run(&["backup", file.to_str().unwrap()], "")
}

fn restore(service: &Service, file: &Path, folder: &TempDir, more: &[&str]) -> Result<String, String> {
    let args = ["restore", file.to_str().unwrap(), "--data-dir", folder.path().to_str().unwrap()];
    service.run(&[&args, more].concat(), "")
}

#[test]
fn a_backup_under_writes_restores_all_that_was_acknowledged() {
    let (service, files, folder) = (Service::start(), tempdir().unwrap(), tempdir().unwrap());
    let file = files.path().join("monday");
    service.put("empty", json!({"frozen": true}));
    service.send("POST", "fox/percepts", &[("Idempotency-Key", "k")], FOXES).success();
    post_dungeon(&service, "limited", 0..10);
    service.put("limited", json!({"history": {"keep": 200}}));
    post_dungeon(&service, "limited", 10..11);
    let (acknowledged, is_done) = (service.post("busy/percepts", "(a) (b)")["seq"].as_u64(), AtomicBool::new(false));
    let said = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(SeqCst) {
                service.client.post("busy/percepts", "(a) (b)");
            }
        });
        (back_up(&service, &file), is_done.store(true, SeqCst)).0
    });
    assert!(said.unwrap().starts_with("4 streams in "));

    assert_eq!(restore(&service, &file, &folder, &[]).unwrap(), "4 streams restored\n");
    back_up(&Service::in_folder(folder, &[]), &file).unwrap();
    let folder = tempdir().unwrap();
    restore(&service, &file, &folder, &[]).unwrap();
    let restored = Service::in_folder(folder, &[]);
    for stream in ["empty", "fox", "limited"] {
        for route in ["", "/history", "/predictions"] {
            assert_eq!(restored.text(&format!("{stream}{route}")), service.text(&format!("{stream}{route}")));
        }
    }
    assert_eq!(restored.send("POST", "fox/percepts", &[("Idempotency-Key", "k")], FOXES).success()["replayed"], true);
    assert!(restored.get("busy")["seq"].as_u64() >= acknowledged);
    assert!(service.text("busy/history").starts_with(&restored.text("busy/history")));
}

#[test]
fn a_restore_that_cannot_be_whole_changes_nothing() {
    let (service, files, folder) = (Service::start(), tempdir().unwrap(), tempdir().unwrap());
    let (file, spoilt) = (files.path().join("whole"), files.path().join("spoilt"));
    post_dungeon(&service, "a", 0..2);
    service.post("b/percepts", FOXES);
    back_up(&service, &file).unwrap();
    let bytes = std::fs::read(&file).unwrap();
    let mut flipped = bytes.clone();
    flipped[bytes.len() / 2] ^= 1;
    for bytes in [&bytes[..bytes.len() - 1], &bytes[..bytes.len() / 2], &flipped, b"time,predicate", b""] {
        std::fs::write(&spoilt, bytes).unwrap();
        assert!(restore(&service, &spoilt, &folder, &[]).unwrap_err().contains("cut short, damaged, or not a backup"));
    }
    assert!(restore(&service, &file, &service.folder, &[]).unwrap_err().contains("another process is using it"));
    assert!(restore(&service, &file, &folder, &["--stream", "c"]).unwrap_err().contains("no stream c"));

    assert_eq!(restore(&service, &file, &folder, &["--stream", "b"]).unwrap(), "1 stream restored\n");
    assert!(restore(&service, &file, &folder, &[]).unwrap_err().contains("a stream b already"));
    assert_eq!(Service::in_folder(folder, &[]).get("/v1/streams")["streams"].as_array().unwrap().len(), 1);
}

#[test]
fn a_damaged_stream_is_named_and_costs_the_others_nothing() {
    let (mut service, files, folder) = (Service::start(), tempdir().unwrap(), tempdir().unwrap());
    let file = files.path().join("nightly");
    for atoms in ["(first)", "(easily-found-text)", "(last)"] {
        service.post("hurt/percepts", atoms);
    }
    service.post("sound/percepts", FOXES);
    back_up(&service, &file).unwrap();
    let whole = std::fs::read(&file).unwrap();
    damage(&mut service, "easily-found-text");

    assert!(back_up(&service, &file).unwrap_err().contains("hurt (the log is damaged: record 3"));
    assert_eq!(std::fs::read(&file).unwrap(), whole);
    assert!(restore(&service, &file.with_extension("partial"), &folder, &[]).unwrap_err().contains("hurt"));
    let restored = Service::in_folder(folder, &[]);
    assert_eq!((&restored.get("hurt")["seq"], &restored.get("sound")["seq"]), (&json!(1), &json!(6)));
}

#[test]
fn a_log_that_has_lost_its_tail_is_not_backed_up_as_if_it_were_whole() {
    let (mut service, files) = (Service::start(), tempdir().unwrap());
    let (log, older) = (service.folder.path().join("log.sqlite"), files.path().join("older"));
    for (from, to) in [(&log, &older), (&older, &log)] {
        service.post("s/percepts", FOXES);
        service.stop();
        std::fs::copy(from, to).unwrap();
        service.resume();
    }
    assert!(back_up(&service, &files.path().join("backup")).unwrap_err().contains("the snapshot has seen record 3"));
}
