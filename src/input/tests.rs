use super::*;
use crate::observation::{End, MAX_ARITY, MAX_NAME_BYTES, Name, Observation, Percept, Vector};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Observation>, InputError> {
    records(&text(bytes.as_ref())?)
}

fn read_mapped(mapping: &str, body: &str) -> Result<Vec<Observation>, InputError> {
    let plan = Plan { mapping: serde_json::from_str(mapping).unwrap(), takes_tables: true, ..Plan::default() };
    Ok(read_all(body.as_bytes(), &plan)?.0.into_iter().map(|entry| entry.observation).collect())
}

#[test]
fn every_form_reads_the_same() {
    let expected: Vec<Observation> =
        vec![Percept::new("loc+", &["Zoë", "the road"]).into(), Percept::new("go", &[]).into()];
    let lines = "{\"predicate\": \"loc+\", \"args\": [\"Zoë\", \"the road\"]}\n{\"predicate\": \"go\"}";
    let utf16 = format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 9] = [
        lines.into(),
        lines.replace('\n', "").into(),
        format!("\u{feff}\r\n{}\r\n", lines.replace('\n', "\r\n\r\n")).into(),
        format!("[\n{}\n]", lines.replace('\n', ",\n")).into(),
        lines.replace("predicate", "Predicate").replace("args", "ARGS").replace('ë', "\\u00eb").into(),
        lines.replace("\"go\"", r#""go", "args": null, "time": null, "track": null, "end": false"#).into(),
        utf16,
        "(loc+ Zoë \"the road\")\r\n\r\n(go)\r\n".into(),
        " ( loc+\t\"Zo\\u00eb\"  \"the road\" )(go )".into(),
    ];
    for form in forms {
        assert_eq!(read(&form).as_ref(), Ok(&expected), "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn numbers_are_read_as_they_are_written() {
    let read = read(r#"{"track": 7, "predicate": 404, "args": [1.50, 123456789012345678901234567890, true]}"#).unwrap();
    assert_eq!(read[0].track, "7");
    assert_eq!(read[0].percept(), Some(&Percept::new("404", &["1.50", "123456789012345678901234567890", "true"])));
}

#[test]
fn times_are_seconds_or_dates() {
    for (time, seconds) in [
        ("-1.5", -1.5),
        (r#""1.5""#, 1.5),
        (r#""2021-03-04T05:06:07Z""#, 1_614_834_367.0),
        (r#""2021-03-04 05:06:07.25""#, 1_614_834_367.25),
        (r#""2021-03-04t06:06:07,25+0100""#, 1_614_834_367.25),
        (r#""2021-03-04T00:06:07-05:00[America/New_York]""#, 1_614_834_367.0),
        (r#""2021-03-04 05:06:07 UTC""#, 1_614_834_367.0),
        (r#""2021-03-04 06:06:07 +0100""#, 1_614_834_367.0),
        (r#""2021-03-04""#, 1_614_816_000.0),
    ] {
        assert_eq!(read(format!(r#"{{"predicate": "a", "time": {time}}}"#)).unwrap()[0].time, Some(seconds), "{time}");
    }
}

#[test]
fn on_and_off_may_be_spelled_in_the_usual_ways() {
    let read =
        read(r#"{"bits": [true, 1, 1.0, "ON", "True", "1", false, 0, 0.0, " off", "FALSE", "0", null]}"#).unwrap();
    assert_eq!(read, [Vector::Bits([vec![Some(true); 6], vec![Some(false); 6], vec![None]].concat()).into()]);
}

#[test]
fn an_end_may_come_alone() {
    let read = read(r#"{"track": "c", "end": true} {"predicate": "a", "end": "cut"}"#).unwrap();
    assert_eq!((&read[0].content, read[0].end, read[1].end), (&None, Some(End::Finished), Some(End::Cut)));
}

#[test]
fn a_refusal_names_the_line_and_the_field() {
    let good = "{\"predicate\": \"a\"}\n";
    let many_args = format!("(a{})", " x".repeat(MAX_ARITY + 1));
    let long_name = format!(r#"{{"predicate": "a", "track": "{}"}}"#, "x".repeat(MAX_NAME_BYTES + 1));
    for (input, start) in [
        (format!("{good}{{\"predicate\": \n\n"), "line 2, field `predicate`: this is not valid JSON"),
        (format!("{good}\n{{\"args\": [\"x\"]}}\n{good}"), "line 3, field `predicate`: missing"),
        (format!("{good}{{\"predicate\": \"\"}}"), "line 2, field `predicate`: a name is empty"),
        (format!("[{good},{{\"time\": \"03/04/2026\", \"end\": true}}]"), "line 2, field `time`: \"03/04/2026\" may"),
        (r#"{"predicate": "a", "time": "NaN"}"#.into(), "line 1, field `time`: \"NaN\" is not a time"),
        (r#"{"predicate": "a", "time": "2021-03-04T05:06[Europe/Nowhere]"}"#.into(), "line 1, field `time`"),
        (r#"{"predicate": "a", "arg": ["x"]}"#.into(), "line 1, field `arg`: unknown field"),
        (r#"{"predicate": "a", "args": "x"}"#.into(), "line 1, field `args`: invalid type"),
        (r#"{"predicate": "a", "args": [null]}"#.into(), "line 1, field `args[0]`: expected a string or a number"),
        (r#"{"predicate": "a", "end": "soon"}"#.into(), "line 1, field `end`: expected true"),
        (format!("{good}7"), "line 2: expected JSON"),
        ("[".repeat(100_000), "line 1: this is not valid JSON"),
        (long_name, "line 1, field `track`: a name of 8193 bytes"),
        ("(a b)\n(a b\n(c)".into(), "line 2, field `args`: the atom is not closed"),
        ("(a (b))".into(), "line 1, field `args`: a name with '(' in it must be quoted"),
        ("(a)\n\n()".into(), "line 3, field `predicate`: a name is empty"),
        (r#"{"values": {"touch": true, "push": 2}}"#.into(), "line 1, field `values.push`: 2 is not on or off"),
        (r#"{"bits": [0, "maybe"]}"#.into(), "line 1, field `bits[1]`: \"maybe\" is not on or off"),
        (r#"{"on": "touch"}"#.into(), "line 1, field `on`: invalid type"),
        (r#"{"on": [1, 0, 1]}"#.into(), "line 1, field `on`: these look like states"),
        (r#"{"on": [""]}"#.into(), "line 1, field `on`: a name is empty"),
        (r#"{"on": [], "bits": [1]}"#.into(), "line 1: a record may have only one of"),
        ("(a x, y)".into(), "line 1, field `args`: names are separated by spaces"),
        ("(a 'x y')".into(), "line 1, field `args`: names are separated by spaces"),
        ("(a x\"y z\")".into(), "line 1, field `args`: a name must be followed by a space"),
        (r#"{"predicate": "a", "time": "20260304"}"#.into(), "line 1, field `time`: \"20260304\" may be a date"),
        (r#"{"bits": [NaN]}"#.into(), "line 1, field `bits`: this is not valid JSON: it has no NaN"),
        ("(a)\nb".into(), "line 2: expected JSON"),
        (many_args, "line 1, field `args`: a percept may have at most 32"),
        ("\ntime,predicate".into(), "line 2: expected JSON"),
        (" []".into(), "there are no records"),
    ] {
        let message = read(&input).unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
    assert!(read(b"(a)\n(caf\xe9)").unwrap_err().to_string().starts_with("line 2: this is not UTF-8"));
}

#[test]
fn too_many_records_are_refused_in_any_form() {
    let object = r#"{"end":true}"#;
    let array = format!("[{}]", vec![object; MAX_RECORDS + 1].join(","));
    for input in ["(a)".repeat(MAX_RECORDS + 1), object.repeat(MAX_RECORDS + 1), array] {
        assert_eq!(read(input), Err(InputError::TooMany));
    }
}

#[test]
fn a_line_of_any_spaces_is_passed_over() {
    for blank in ["\u{c}", "\u{a0}", " \u{3000}\r"] {
        assert_eq!(read_mapped("null", &format!("(a)\n{blank}\n(b)\n{blank}")), read("(a) (b)"));
    }
}

#[test]
fn a_time_that_its_unit_makes_infinite_is_refused() {
    for unit in ["min", "h", "d", "spreadsheet"] {
        let error = read_mapped(&format!(r#"{{"time_unit": "{unit}"}}"#), "time,predicate\n-1e308,a\n").unwrap_err();
        assert!(error.to_string().starts_with("line 2, field `time`: \"-1e308\" is too large"), "{error}");
    }
}

#[test]
fn an_empty_constant_names_the_default_track_but_no_predicate_or_sensor() {
    let read = |mapping| read_mapped(mapping, r#"{"x": 1}"#).map_err(|error| error.to_string());
    assert!(read(r#"{"predicate": {"const": ""}}"#).unwrap_err().contains("the predicate is missing"));
    assert!(read(r#"{"sensor": {"const": ""}, "state": "x"}"#).unwrap_err().contains("the sensor is missing"));
    assert_eq!(read(r#"{"track": {"const": ""}, "predicate": "x"}"#), Ok(vec![Percept::new("1", &[]).into()]));
}

#[test]
fn a_feature_of_only_spaces_is_missing_with_a_mapping_too() {
    assert_eq!(read_mapped(r#"{"kind": "frames"}"#, r#"{"x": " "}"#), frames(r#"{"values": {"x": null}}"#));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn atom_text_reads_back_as_it_was_written(predicate in "(?s).{1,6}", args in prop::collection::vec("(?s).{0,6}", 0..4)) {
        let percept = Percept { predicate: predicate.into(), args: args.into_iter().map(Name::from).collect() };
        prop_assert_eq!(read(percept.to_string()), Ok(vec![percept.into()]));
    }

    #[test]
    fn a_refusal_points_inside_the_input(input in r#"[({\[]([(){}\[\]":,\\ \né1]|"predicate"|"args"|"time"){0,20}"#) {
        if let Err(InputError::Invalid { line, .. }) = read(&input) {
            prop_assert!((1..=input.lines().count()).contains(&line));
        }
    }
}
