//! What released versions stored still opens, whole.

use crate::harness::{FOXES, Service, are_alike, atom, until};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path() {
            path if path.is_dir() => copy_folder(&path, &to.join(entry.file_name())),
            path => drop(fs::copy(path, to.join(entry.file_name())).unwrap()),
        }
    }
}

fn serve_copy(fixture: &Path, with_snapshots: bool) -> Service {
    let folder = tempfile::tempdir().unwrap();
    copy_folder(fixture, folder.path());
    if !with_snapshots {
        fs::remove_dir_all(folder.path().join("snapshots")).unwrap();
    }
    let service = Service::in_folder(folder, &[]);
    until(|| !service.text("/v1/streams").contains("rebuilding"));
    service
}

/// The folder was left by a kill, so it has segments, a journal, a write-ahead log and snapshots. Never change it.
#[test]
fn a_folder_of_format_1_opens_whole() {
    let [restored, relearned] = [true, false].map(|with_snapshots| serve_copy(&fixture("format-1"), with_snapshots));
    for stream in ["fox", "cases", "doors"] {
        let history = fs::read_to_string(fixture(&format!("format-1.{stream}.jsonl"))).unwrap();
        assert_eq!(restored.text(&format!("{stream}/history")), history);
        for question in [format!("{stream}/predictions?track=c9&steps=2"), format!("{stream}/fluents")] {
            let is_same = are_alike(&restored.get(&question), &relearned.get(&question));
            assert!(is_same, "a rebuilt stream must answer as one that is learned anew");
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
    let [restored, relearned] = [true, false].map(|with_snapshots| serve_copy(&fixture("format-2"), with_snapshots));
    for stream in ["tank", "cases"] {
        let stored = |ending: &str| fs::read_to_string(fixture(&format!("format-2.{stream}.{ending}"))).unwrap();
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
                "a rebuilt stream must answer as one that is learned anew"
            );
        }
    }
}

/// The folder, the backup and the JetStream log of format 3 have the same streams. Never change them.
pub fn has_all_of_format_3(service: &Service) {
    let streams = ["limited", "site.fox", "tank"];
    assert!(service.pages("/v1/streams?limit=9", "streams").iter().map(|stream| &stream["name"]).eq(streams.iter()));
    for stream in streams {
        let history = fs::read_to_string(fixture(&format!("format-3.{stream}.jsonl"))).unwrap();
        assert_eq!(service.text(&format!("{stream}/history")), history);
    }
    let limited = service.get("limited");
    assert_eq!([&limited["seq"], &limited["history_starts"], &limited["settings"]["history"]["keep"]], [25, 19, 6]);
    let repeat = service.send("POST", "site.fox/percepts", &[("Idempotency-Key", "figure-1")], FOXES);
    assert_eq!(repeat.success()["replayed"], true);
}

#[test]
fn a_folder_and_a_backup_of_format_3_open_whole() {
    let [resumed, relearned] = [true, false].map(|with_snapshots| serve_copy(&fixture("format-3"), with_snapshots));
    let (backup, folder) = (fixture("format-3.backup"), tempfile::tempdir().unwrap());
    resumed.run(&["restore", backup.to_str().unwrap(), "--data-dir", folder.path().to_str().unwrap()], "").unwrap();
    has_all_of_format_3(&resumed);
    for service in [relearned, Service::in_folder(folder, &[])] {
        has_all_of_format_3(&service);
        for question in ["limited/predictions?track=hall", "site.fox/predictions?steps=2", "tank/projection?steps=5"] {
            let is_same = are_alike(&service.get(question), &resumed.get(question));
            assert!(is_same, "a rebuilt stream must answer as one that is learned anew");
        }
    }
}

/// The folder, the backup and the JetStream log of format 4 have the same streams, with a tick and with dialects, one of
/// which only a kept snapshot still has. Never change them.
pub fn has_all_of_format_4(service: &Service) {
    for stream in ["limited", "meter"] {
        let history = fs::read_to_string(fixture(&format!("format-4.{stream}.jsonl"))).unwrap();
        assert_eq!(service.text(&format!("{stream}/history")), history);
    }
    let table = |path, text| service.send("POST", path, &[("Content-Type", "text/csv")], text);
    // Only the stream's dialect says that the day comes first.
    let next = table("limited/percepts", "time,track,predicate\n01/04/2026 10:00,shed,smoke\n").success();
    assert_eq!(atom(&next["predictions"][0]), "(fire)");
    assert_eq!(service.history("limited")[2]["time"], 1_775_037_600.0);
    assert_eq!(service.get("meter/predictions")["silent_for"], 3_600.0);
    assert!(
        table("meter/frames", "time;power\n01/04/2026 10:00;900 W\n").problem(400)["detail"].to_string().contains("kW")
    );
}

#[test]
fn a_folder_and_a_backup_of_format_4_open_whole() {
    let [resumed, relearned] = [true, false].map(|with_snapshots| serve_copy(&fixture("format-4"), with_snapshots));
    let (backup, folder) = (fixture("format-4.backup"), tempfile::tempdir().unwrap());
    resumed.run(&["restore", backup.to_str().unwrap(), "--data-dir", folder.path().to_str().unwrap()], "").unwrap();
    [resumed, relearned, Service::in_folder(folder, &[])].iter().for_each(has_all_of_format_4);
}

/// Its streams have dropped nearly all their history, so only their snapshots of revision 4 have what they learned. The
/// answers are those of the release that wrote it. Never change either.
#[test]
fn learning_of_revision_4_is_migrated_whole() {
    let answers: Value = serde_json::from_str(&fs::read_to_string(fixture("revision-4.json")).unwrap()).unwrap();
    let mut service = serve_copy(&fixture("revision-4"), true);
    for _ in 0..2 {
        for (question, before) in answers.as_object().unwrap() {
            let mut now = service.get(question);
            now.as_object_mut().unwrap().retain(|field, _| before.get(field).is_some());
            assert!(are_alike(&now, before), "{question}: {now} was {before}");
        }
        // A cut saves them in today's revision.
        for stream in ["events", "blends", "sensors", "frames"] {
            let description = service.put(stream, json!({"history": {"keep": 3}}));
            assert_eq!(description["history_starts"], description["seq"].as_u64().unwrap() - 2);
        }
        service.stop();
        service.resume();
    }
    let refusal = service.send("PUT", "events", &[], r#"{"percepts": {"predictor": "slt"}}"#).problem(409);
    assert_eq!(refusal["field"], "percepts.predictor");
}
