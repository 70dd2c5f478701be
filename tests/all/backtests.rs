//! `portent eval` and `portent paper`.

use crate::harness::{Service, to_json};
use portent::observation::Observation;
use portent::worlds::{Dungeon, Orbits, Robot};
use serde_json::{Value, json};
use std::io::Write;
use std::process::{Command, Output};

/// Runs the program in a folder that has this one file, and returns the folder too.
fn run(args: &str, name: &str, content: &[u8]) -> (Output, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_portent"));
    command.env_clear().current_dir(&folder).args(args.split_whitespace());
    (command.stdin(std::fs::File::open(folder.path().join(name)).unwrap()).output().unwrap(), folder)
}

#[track_caller]
fn report(args: &str, name: &str, content: impl AsRef<[u8]>) -> Value {
    let (output, _) = run(&format!("{args} --json"), name, content.as_ref());
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn figure(report: &Value, method: &str, key: &str) -> f64 {
    report["results"].as_array().unwrap().iter().find(|row| row["method"] == method).unwrap()[key].as_f64().unwrap()
}

#[test]
fn frames_are_recognised_and_their_projections_beat_the_baselines() {
    let orbits = to_json(&Vec::from_iter(Orbits::new(1).take(12).flatten()))
        .to_string()
        .replace(r#""controls":{},"#, "")
        .replace(r#""reward":{},"#, "");
    let report = report("eval in", "in", orbits);
    let [ours, trend, still] =
        ["auto", "constant-velocity", "no-change"].map(|method| figure(&report, method, "error_5"));
    assert!(ours < 0.3 * trend && trend < still && (0.5..0.8).contains(&still), "{report}");
    assert!((60.0..95.0).contains(&figure(&report, "auto", "inside")), "{report}");
}

#[test]
fn frames_in_parts_score_as_whole_ones_do() {
    let lines = |is_split: bool| {
        let line = |time: u32| {
            let [x, y] = [f64::sin, f64::cos].map(|wave| wave(f64::from(time) / 3.0));
            let parts = if is_split { vec![json!({"x": x}), json!({"y": y})] } else { vec![json!({"x": x, "y": y})] };
            parts.into_iter().map(move |values| json!({"time": time, "values": values}))
        };
        Value::from_iter((0..300).flat_map(line)).to_string()
    };
    let [whole, split] = [false, true].map(|is_split| report("eval in", "in", lines(is_split)));
    assert_eq!(figure(&whole, "no-change", "error_20"), figure(&split, "no-change", "error_20"));
    assert!(figure(&split, "auto", "error_1") < 0.05, "{split}");
}

#[test]
fn a_backtest_scores_what_the_service_scores() {
    let service = Service::start();
    let worlds: [(_, Vec<Observation>); 2] =
        [("percepts", Dungeon::new(1).take(600).collect()), ("changing vectors", Robot::new(1).take(3_000).collect())];
    for (kind, observations) in worlds {
        let body = to_json(&observations).to_string();
        let report = report("eval in -p auto,ssb-astar", "in", &body);
        for predictor in ["auto", "ssb-astar"] {
            service.put("s", json!({"percepts": {"predictor": predictor}}));
            let reply = service.post("s/percepts?each=true", &body);
            service.send("DELETE", "s", &[], "");
            let scores = Vec::from_iter(reply["results"].as_array().unwrap().iter().filter(|it| !it.is_null()));
            assert_eq!((&report["kind"], &report["scored"]), (&json!(kind), &json!(scores.len())));
            for (key, top) in [("top1", 1), ("top5", 5)] {
                let hits = scores.iter().filter(|it| it["rank"].as_u64().is_some_and(|rank| rank <= top)).count();
                assert!((figure(&report, predictor, key) - 100.0 * hits as f64 / scores.len() as f64).abs() < 1e-9);
            }
        }
    }
}

#[test]
fn batches_baselines_and_errors_come_out_as_worked_by_hand() {
    let report = report("eval - -p slt --clear-every 4", "in", "(a) (a) (a) (a)  (a) (b) (c) (d)");
    assert_eq!((&report["scored"], &report["batches"]), (&json!(8), &json!(2)));
    // The batches score 50% and 0% by look-up, and 75% and 0% by repeating.
    for (method, expected) in [("slt", [25.0, 25.0, 6.0]), ("repeat-last", [37.5, 37.5, 2.0])] {
        assert_eq!(["top1", "standard_error", "no_match"].map(|key| figure(&report, method, key)), expected);
    }
    assert_eq!(report["results"][0]["curve"], json!([[1, 0.0], [2, 0.0], [3, 50.0], [4, 50.0]]));

    let report = self::report("eval in", "in", r#"{"on": []} {"on": ["a"]} {"on": ["a"]} {"on": []} {"on": ["a"]}"#);
    let hits = ["repeat-last", "most-frequent"].map(|method| (figure(&report, method, "top1") * 0.03).round());
    assert_eq!((&report["scored"], hits), (&json!(3), [2.0, 1.0]));
}

#[test]
fn noise_is_seeded_and_settings_and_gzip_are_read() {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all("(a) (b) (c) (d) (e)".repeat(100).as_bytes()).unwrap();
    let packed = packer.finish().unwrap();
    let top1 = |flags: &str| {
        let args = format!(r#"eval in.gz --settings {{"percepts":{{"predictor":"vomm"}}}} {flags}"#);
        figure(&report(&args, "in.gz", &packed), "vomm", "top1")
    };
    let [clean, noisy, again, other] = ["", "--swap 0.3", "--swap 0.3", "--swap 0.3 --seed 2"].map(top1);
    assert!(clean > 98.0 && noisy < 70.0 && noisy == again && noisy != other, "{clean} {noisy} {again} {other}");
}

#[test]
fn the_table_and_the_chart_show_each_method() {
    let (output, folder) = run("eval in -p vm --svg out.svg", "in", "(a) (b)".repeat(50).as_bytes());
    let (table, svg) =
        (String::from_utf8(output.stdout).unwrap(), std::fs::read_to_string(folder.path().join("out.svg")));
    let cells = Vec::from_iter(table.lines().nth(4).unwrap().split('|').map(str::trim));
    assert!(table.starts_with("100 percepts\n") && cells[1..5] == ["vm", "97.0", "97.0", "3"], "{table}");
    let svg = svg.unwrap();
    assert!(svg.starts_with("<svg") && svg.contains("\nvm\n") && svg.contains("most-frequent (baseline)"), "{svg}");
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    for (args, content, cause) in [
        ("eval in", "(a)\n(b", "line 2"),
        ("eval in", "", "no records"),
        ("eval in", r#"{"end": true}"#, "nothing to predict"),
        ("eval in", r#"{"\u001b[31m": {}}"#, r"\u{1b}[31m"),
        ("eval absent", "", "\"absent\""),
        ("eval in -p ssb", "(a)", "ssb-astar"),
        ("eval in --swap 2", "(a)", "from 0 to 1"),
        ("eval in --clear-every 0", "(a)", "--clear-every"),
        (r#"eval in --settings {"percepts":{"window":-1}}"#, "(a)", "percepts.window"),
        ("eval in --svg absent/out.svg", "(a)", "cannot write"),
        ("paper --batches 1000 --percepts 2000", "", "too many"),
    ] {
        let (output, _) = run(args, "in", content.as_bytes());
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && message.contains(cause) && !message.contains('\x1b'), "{args}: {message}");
    }
}

#[test]
fn the_comparison_finds_what_the_paper_found() {
    let report = report("paper", "in", "");
    assert_eq!((&report["scored"], &report["batches"]), (&json!(4_000), &json!(40)));
    let top1 = |method| figure(&report, method, "top1");
    for blending in ["ssb-backtrack", "ssb-best-first", "ssb-astar"] {
        let least = top1(blending) - 2.0 * figure(&report, blending, "standard_error");
        assert!(["slt", "vm", "vomm", "msb", "sbm"].iter().all(|other| top1(other) < least), "{report}");
        assert!(top1("ssb-structural") < top1(blending));
    }
    for (method, range) in [("slt", 3_000.0..4_000.0), ("vm", 3_000.0..4_000.0), ("vomm", 40.0..100.0)] {
        assert!(range.contains(&figure(&report, method, "no_match")), "{method}");
    }
}
