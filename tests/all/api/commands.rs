//! `predict`, `watch`, `streams`, `export`, `demo` and `completions`.

use crate::harness::{FOXES, Service, to_json};
use portent::worlds::Orbits;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};

/// What a command that succeeds says on standard error.
fn notes(service: &Service, args: &[&str]) -> String {
    let output = service.program(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn predictions_and_projections_are_shown() {
    let service = Service::start();
    service.post("fox/percepts", FOXES);
    let table = service.run(&["predict", "fox", "--steps", "2"], "").unwrap();
    assert!(table.lines().nth(2).unwrap().starts_with("| (loc- Fox2 road)") && table.contains("| Run"), "{table}");
    let reply: Value = serde_json::from_str(&service.run(&["predict", "fox", "--json"], "").unwrap()).unwrap();
    assert_eq!(reply, service.get("fox/predictions"));
    service.post("o/frames", to_json(&Orbits::new(1).next().unwrap()[..30]).to_string());
    let table = service.run(&["predict", "o", "--track", "orbit-0", "--project", "3"], "").unwrap();
    assert!(table.lines().count() == 5 && table.contains("| x ") && table.contains(" to "), "{table}");
    assert_eq!(service.run(&["predict", "o", "--track", "orbit-0"], "").unwrap().lines().count(), 7);
    assert!(notes(&service, &["predict", "o"]).contains(r#"the latest for --track are "orbit-0""#));
    assert!(notes(&service, &["predict", "fox", "--track", "typo"]).contains(r#""typo" is not under way"#));
    assert_eq!(notes(&service, &["predict", "fox"]), "");
    assert!(service.run(&["predict", "nobody"], "").unwrap_err().contains("no such stream"));
}

#[test]
fn streams_are_set_listed_and_deleted_with_a_token() {
    let service = Service::with(&[("PORTENT_TOKEN", "secret")]);
    assert!(service.run(&["streams"], "").unwrap_err().contains("PORTENT_TOKEN"));
    assert!(service.run(&["watch", "s"], "").unwrap_err().contains("PORTENT_TOKEN"));
    let run = |args: &[&str]| {
        let output = service.program(args).env("PORTENT_TOKEN", "secret").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    run(&["streams", "set", "s", r#"{"frozen": true}"#]);
    assert!(run(&["streams", "show", "s"]).contains(r#""frozen": true"#) && run(&["streams"]).contains("| s "));
    assert_eq!(run(&["watch", "s", "--count", "0"]), "");
    run(&["streams", "delete", "s"]);
    assert_eq!(run(&["streams", "--json"]), "{\"streams\":[]}\n");
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let service = Service::start();
    let name = "\u{1b}[2J\u{9b}31m\u{7f}\u{202e}";
    let record = json!({"track": name, "predicate": name}).to_string().repeat(3);
    let mut watcher = service.program(&["watch", "s", "--count", "1"]).spawn().unwrap();
    let mut watched = BufReader::new(watcher.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(watched.next().unwrap(), "watching from seq 0");
    service.post("s/percepts", &record);
    for text in [
        watched.next().unwrap(),
        service.run(&["predict", "s", "--track", name], "").unwrap(),
        service.run(&["predict", "s", "--track", name, "--json"], "").unwrap(),
        service.run(&["export", "s"], "").unwrap(),
        service.run(&["send", "s", "--dry-run"], &record).unwrap(),
        service.run(&["send", "s"], json!({name: {}}).to_string()).unwrap_err(),
    ] {
        assert!(text.contains("[2J") && !text.contains(['\u{1b}', '\u{9b}', '\u{7f}', '\u{202e}']), "{text:?}");
    }
    assert!(watcher.wait().unwrap().success());
}

#[test]
fn an_export_can_be_sent_again_and_has_no_formulas() {
    let service = Service::start();
    for (stream, route, body) in [
        (
            "p",
            "percepts",
            r#"{"track": "@t", "predicate": "=1+1", "args": ["-2", "'+x", "a,\"b"]} {"predicate": "a"} {"end": "cut"}"#,
        ),
        ("v", "vectors", r#"{"values": {"=a": true, "b": null}} {"values": {"=a": false, "b": true}, "end": true}"#),
        ("f", "frames", r#"{"time": -1.5, "values": {"x": -1.25, "gear": "=low", "n": 3}, "reward": -1}"#),
    ] {
        service.post(&format!("{stream}/{route}"), body);
        for form in ["--csv", "--json"] {
            let (text, copy) = (service.run(&["export", stream, form], "").unwrap(), format!("{stream}{form}"));
            service.run(&["send", &copy], &text).unwrap();
            assert_eq!(service.history(&copy), service.history(stream), "{text}");
            assert_eq!(notes(&service, &["export", stream, form]), "");
        }
    }
    let file = service.folder.path().join("p.csv");
    service.run(&["export", "p", "-o", file.to_str().unwrap()], "").unwrap();
    assert_eq!(std::fs::read_to_string(file).unwrap().lines().nth(1), Some(r#"0,'@t,'=1+1,'-2,''+x,"a,""b","#));
    service.post("held/vectors", r#"{"on": ["a"]} {"values": {"b": 1}}"#);
    assert_eq!(service.run(&["export", "held", "--csv"], "").unwrap(), "time,track,a,b,end\n0,,1,0,\n1,,1,1,\n");
    service.post("held/percepts", "(a)");
    assert!(service.run(&["export", "held", "--csv"], "").unwrap_err().contains("several kinds"));
}

#[test]
fn the_demo_runs_three_worlds_and_leaves_nothing_behind() {
    let (mut client, folder) = (Service::start().clone(), tempfile::tempdir().unwrap());
    let mut demo = client.program(&["demo", "--listen", "127.0.0.1:0"]);
    let mut demo =
        demo.current_dir(&folder).env("TMPDIR", folder.path()).env("PORTENT_DATA_DIR", "mine").spawn().unwrap();
    let mut said = BufReader::new(demo.stdout.take().unwrap()).lines();
    client.address = said.next().unwrap().unwrap().split('/').nth(2).unwrap().into();
    let pushes = ["dungeon", "robot", "orbits"].map(|world| client.socket(&format!("{world}/ws")).next());
    let fluents = client.get("robot/fluents");
    std::process::Command::new("sh").args(["-c", &format!("kill {}", demo.id())]).status().unwrap();
    assert!(demo.wait().unwrap().success() && fluents["fluents"][0].is_object());
    assert!(pushes.iter().all(|push| push["seq"].as_u64() > Some(500)), "{pushes:?}");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn completions_know_the_flags() {
    assert!(Service::start().run(&["completions", "bash"], "").unwrap().contains("--skip-invalid"));
}

#[test]
fn an_export_says_when_a_table_cannot_give_the_history_back() {
    let service = Service::start();
    for (at, (body, loss)) in [
        (r#"{"values": {"land": "NA"}} {"values": {"land": "DE"}}"#, r#""land":null"#),
        (r#"{"values": {"x": 2.5}} {"time": 9, "tick": true}"#, "would be lost"),
        (r#"{"values": {"x": "12"}}"#, r#""x":12"#),
        (r#"{"values": {"x": 2.5}, "controls": {"u": 1}}"#, r#""controls":{}"#),
        (r#"{"values": {"x": 1}}"#, r#""x":true"#),
        (r#"{"predicate": "a", "args": [" b"]}"#, r#"["b"]"#),
        (r#"{"predicate": "a", "time": 20260304.0}"#, "may be a date"),
    ]
    .into_iter()
    .enumerate()
    {
        service.post(&format!("s{at}/frames"), body);
        let said = notes(&service, &["export", &format!("s{at}"), "--csv"]);
        assert!(said.contains("would not give the same history") && said.contains(loss), "{body}: {said}");
    }
}

#[test]
fn a_table_with_no_mapping_is_told_how_it_is_read() {
    let service = Service::start();
    let file = service.folder.path().join("cases.csv");
    std::fs::write(&file, "Case ID,Activity,Start Time,Age\nA,in,1,85\nA,out,2,86\nB,in,3,40\n").unwrap();
    let send = ["send", "s", file.to_str().unwrap(), "--dry-run"];
    assert_eq!(
        notes(&service, &send),
        "note: the table is read as frames; numbers: Age, Start Time; categories: Activity, Case ID; \
         no `time` column; all on one track\nnote: the file has the fields that `--settings process-log` reads\n"
    );
    assert_eq!(notes(&service, &[&send[..], &["--settings", "process-log"]].concat()), "");
}
