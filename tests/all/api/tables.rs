//! Tables as people save them.

use crate::harness::Service;
use portent::input::{self, InputError, Plan};
use portent::mapping::Kind;
use portent::observation::{Frame, Observation, Percept, Reading};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const CLEAN: &str = "time,track,predicate,a,b\n1.5,c1,loc+,Zoë,the road\n2.5,c1,go,,€5\n3,c2,stop,,\n";

fn read(kind: Kind, mapping: Value, table: impl AsRef<[u8]>) -> Result<Vec<Observation>, InputError> {
    let plan = Plan { kind, mapping: serde_json::from_value(mapping).unwrap(), takes_tables: true, ..Plan::default() };
    Ok(input::gathered(input::read_all(table.as_ref(), &plan)?.0).into_iter().map(|it| it.observation).collect())
}

fn times(mapping: Value, times: &[&str]) -> Result<Vec<f64>, InputError> {
    let rows = String::from_iter(times.iter().map(|time| format!("\"{time}\";a\n")));
    Ok(read(Kind::Percepts, mapping, format!("time;predicate\n{rows}"))?.iter().flat_map(|it| it.time).collect())
}

fn numbers(mapping: Value, table: &str) -> Result<Vec<Option<f64>>, InputError> {
    let frames = read(Kind::Frames, mapping, table)?;
    Ok(frames.iter().flat_map(|it| &it.frame().unwrap().values).map(|(_, it)| it.as_ref()?.number()).collect())
}

#[test]
fn every_way_of_saving_a_table_reads_the_same() {
    let expected = read(Kind::Percepts, Value::Null, CLEAN).unwrap();
    let atoms = Vec::from_iter(expected.iter().map(|it| it.percept().unwrap().to_string()));
    assert_eq!(atoms, [r#"(loc+ Zoë "the road")"#, "(go _ €5)", "(stop)"]);
    let forms: [Vec<u8>; 13] = [
        format!("```csv\n{CLEAN}```\n").into(),
        CLEAN.replace(',', ";").replace('.', ",").into(),
        CLEAN.replace(',', "\t").into(),
        CLEAN.replace(',', " | ").into(),
        CLEAN.replace('\n', "\r").into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n,,,,\r\n\r\n")).into(),
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        encoding_rs::WINDOWS_1252.encode(CLEAN).0.into(),
        format!("Export of 2 May,,,,\nTime,12:00\n\n{CLEAN}").into(),
        format!("sep=;\n{}", CLEAN.replace(',', ";")).into(),
        CLEAN.replace("time,track,predicate", "Timestamp,TRACK, Predicate").replace(",,\n", "").into(),
        CLEAN.replace("\n3,", "\ntime,track,predicate,a,b\n3,").into(),
        format!(",{}", CLEAN.trim_end().replace('\n', "\n7,")).into(),
    ];
    for form in forms {
        assert_eq!(
            read(Kind::Percepts, Value::Null, &form).as_ref(),
            Ok(&expected),
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
}

#[test]
fn the_usual_spellings_of_a_date_read_the_same() {
    for spelling in [
        "2026-03-25T14:06:00Z",
        "2026/03/25 14:06:00.000",
        "2026-3-25 14:06",
        "25.03.2026 14:06",
        "25/03/26 14:06:00",
        "3/25/2026 2:06 PM",
        "3/25/2026, 2:06:00 p.m.",
        "25-Mar-2026 14:06",
        "March 25th, 2026 at 2:06pm",
        "Wed, 25 Mar 2026 14:06:00 GMT",
        "25/Mar/2026:15:06:00 +0100",
        "25.03.2026 09:06 UTC-05:00",
        "1774447560",
    ] {
        assert_eq!(times(Value::Null, &[spelling]), Ok(vec![1_774_447_560.0]), "{spelling}");
    }
    let apart = read(Kind::Percepts, Value::Null, "Date,Time,Predicate\n2026-03-25,14:06,a\n").unwrap();
    assert_eq!(apart, [Observation { time: Some(1_774_447_560.0), ..Percept::new("a", &[]).into() }]);
    assert_eq!(times(json!({"time_unit": "ms"}), &["1774447560250"]), Ok(vec![1_774_447_560.25]));
    assert_eq!(times(json!({"time_unit": "spreadsheet"}), &["46106.5875"]), Ok(vec![1_774_447_560.0]));
    assert_eq!(times(Value::Null, &["46106.03125", "60001"]), Ok(vec![46_106.031_25, 60_001.0]));
    assert_eq!(times(json!({"time_format": "%Y%m%d"}), &["19700102"]), Ok(vec![86_400.0]));
}

#[test]
fn what_is_ambiguous_is_settled_by_the_file_or_a_setting_or_else_refused() {
    let day = 86_400.0;
    assert_eq!(times(Value::Null, &["02/01/1970", "13/01/1970"]), Ok(vec![day, 12.0 * day]));
    assert_eq!(times(Value::Null, &["02/01/1970", "01/13/1970"]), Ok(vec![31.0 * day, 12.0 * day]));
    assert_eq!(times(json!({"date_order": "day-first"}), &["02/01/1970"]), Ok(vec![day]));
    for (spellings, setting) in [
        (&["03/04/2026", "04/04/2026"][..], "mapping.date_order"),
        (&["13/01/2026", "01/14/2026"], "mapping.date_order"),
        (&["20260304"], "mapping.time_format"),
        (&["1774447560250"], "mapping.time_unit"),
        (&["2026-03-04 05:06 CST"], "time.zone"),
        (&["1,234"], "mapping.decimal"),
        (&["46106.5875", "46106.587511574"], "mapping.time_unit"),
    ] {
        let message = times(Value::Null, spellings).unwrap_err().to_string();
        assert!(message.contains("field `time`") && message.contains(setting), "{message}");
    }
    for (mapping, table, expected) in [
        (Value::Null, "x;y\n1,234;1.234\n-0,5;1.234,5\n", [1.234, 1234.0, -0.5, 1234.5]),
        (Value::Null, "x;y\n1,234;1.234\n0.5;1 234\n", [1234.0, 1.234, 0.5, 1234.0]),
        (Value::Null, "x\ty\n1.234\t2.345\n1\t−2\n", [1.234, 2.345, 1.0, -2.0]),
        (json!({"decimal": ","}), "x;y\n1,234;1.234\n1;1e3\n", [1.234, 1234.0, 1.0, 1000.0]),
    ] {
        assert_eq!(numbers(mapping, table), Ok(expected.map(Some).into()), "{table}");
    }
}

#[test]
fn a_refusal_names_the_line_and_the_fix() {
    for (kind, table, start) in [
        (
            Kind::Percepts,
            "time,predicate\r\n\r\n1,\"a\r\nb\"\r\nsoon,a\r\n",
            "line 5, field `time`: \"soon\" is not a time",
        ),
        (Kind::Percepts, "time,predicate\n1,a\n2,\"b\n3,c\n", "line 3: a quote opens here"),
        (Kind::Percepts, "time,predicate\n1,a\n2,b\n3,c,d\n", "line 4: the row has 3 cells"),
        (Kind::Percepts, "time,event\n1,a\n", "line 2, field `predicate`: there is no such field; name it in `mapping"),
        (Kind::Vectors, "a,b\n1,0\n1,2\n", "line 3, field `b`: \"2\" is not on or off; list it in `mapping.states`"),
        (Kind::Frames, "time,x\n,kg\n1,2\n", "line 2, field `time`: the time is missing"),
        (Kind::Frames, "# note\n{\"a\": 1, \"b\": 2}\n{\"a\": 3}\n", "line 2: JSON or atoms begin here"),
        (Kind::Frames, "x,x\n1,2\n", "line 2, field `x`: two columns"),
        (Kind::Frames, "1.5,2\n2.5,3\n", "line 1: the table has no header"),
        (Kind::Frames, "PK\x03\x04\0\0", "line 1: this is not text"),
        (Kind::Frames, "x,y\n", "there are no records"),
    ] {
        let message = read(kind, Value::Null, table).unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn rows_of_sensor_and_value_are_gathered_unless_there_are_more_columns() {
    let long = read(Kind::Frames, Value::Null, "time,track,sensor,value\n1,7.0,x,1.5\n1,8,x,0.5\n1,7,y,2.5\n").unwrap();
    assert_eq!((long.len(), &*long[0].track, long[0].frame()), (2, "7", Some(&Frame::of([("x", 1.5), ("y", 2.5)]))));
    assert_eq!(numbers(Value::Null, "sensor,value,heat\n1,2,3\n"), Ok(vec![Some(1.0), Some(2.0), Some(3.0)]));
}

#[test]
fn the_route_says_what_the_columns_are() {
    let service = Service::start();
    let post = |path, table: &str| service.send("POST", path, &[("Content-Type", "text/csv")], table).success();
    post("v/vectors", "Time,touch,push\n1,TRUE,no\n2,NA,1.0\n");
    let values = [json!({"touch": true, "push": false}), json!({"touch": null, "push": true})];
    assert_eq!(service.history("v"), json!([{"time": 1.0, "values": values[0]}, {"time": 2.0, "values": values[1]}]));
    service.put("f", json!({"frames": {"controls": ["force"]}}));
    post("f/frames", "x,gear,FORCE,reward,end\n1.5,007,-1,2,cut\n");
    let values = json!({"x": 1.5, "gear": "007", "force": -1});
    assert_eq!(
        service.history("f"),
        json!([{"time": 0.0, "values": values, "controls": {}, "reward": 2.0, "end": "cut"}])
    );
    assert_eq!(post("j/percepts", r#"{"predicate": "JSON under any content type"}"#)["accepted"], 1);
    service.send("POST", "j/percepts", &[("Content-Type", "text/csv; charset=morse")], CLEAN).problem(415);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 128, ..Default::default() })]

    #[test]
    fn a_table_reads_back_in_any_dialect(
        rows in prop::collection::vec((-1e6..1e6f64, "[g-m][g-m ,;\"|\t\né]{0,6}[g-m]"), 1..8),
        delimiter in prop::sample::select(&b",;\t"[..]),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["x", "label"]).unwrap();
        for (x, label) in &rows {
            writer.write_record([&format!("{x:?}").replace('.', if delimiter == b';' { "," } else { "." }), label]).unwrap();
        }
        let frame = |(x, label): &(f64, String)| {
            let values = vec![("x".into(), Some(Reading::Real(*x))), ("label".into(), Some(Reading::Text(label.into())))];
            Frame { values, ..Frame::default() }.into()
        };
        prop_assert_eq!(read(Kind::Frames, Value::Null, writer.into_inner().unwrap()), Ok(rows.iter().map(frame).collect()));
    }

    #[test]
    fn a_refusal_of_any_text_points_inside_it(text in r#"(time|predicate|[,;"\n\r {}\[\]:/.é1-]|2026|Mar){1,30}"#) {
        if let Err(InputError::Invalid { line, .. }) = read(Kind::Frames, json!({}), &text) {
            prop_assert!((1..=text.split(['\n', '\r']).count()).contains(&line));
        }
    }
}

#[test]
fn a_value_that_is_the_name_of_a_usual_column_makes_no_header() {
    for rows in ["track,high\nidle,low\n", "idle,low\ntrack,state\n", "idle,low\ntrack,high\n"] {
        let frames = read(Kind::Frames, Value::Null, format!("mode,speed\n{rows}")).unwrap();
        assert!(frames.len() == 2 && frames.iter().all(|it| it.frame().unwrap().values[0].0 == "mode"), "{frames:?}");
    }
    assert_eq!(numbers(Value::Null, "Boiler log, March\ntime,temp\n1,2\n"), Ok(vec![Some(2.0)]));
}

#[test]
fn a_time_of_day_never_loses_the_date_beside_it() {
    let time = |table: &str| read(Kind::Frames, Value::Null, table).map(|frames| frames[0].time);
    for table in ["datetime,time,x\n1970-01-02 00:01,00:01,5\n", "Day,Time,x\n1970-01-02,00:01,5\n"] {
        assert_eq!(time(table), Ok(Some(86_460.0)));
    }
    assert!(
        time("date,time,x\n1970-01-02,00:01,5\n,00:02,6\n")
            .unwrap_err()
            .to_string()
            .starts_with("line 3, field `date`")
    );
}

#[test]
fn times_of_day_run_on_past_midnight() {
    let hours = |mapping: Value, table: &str| {
        let rows = read(Kind::Frames, mapping, table.replace(' ', "\n")).map_err(|error| error.to_string())?;
        Ok::<_, String>(Vec::from_iter(rows.iter().map(|row| row.time.unwrap() / 3_600.0)))
    };
    for (table, expected) in [
        ("time,x 23:00,1 01:00,1 20:00,1 00:30,1", &[23.0, 25.0, 44.0, 48.5][..]),
        ("time,x 23:30,1 00:00,1 23:45,1 00:15,1", &[23.5, 24.0, 23.75, 24.25]),
        ("time,x 00:30,1 00:00,1 23:30,1", &[0.5, 0.0, -0.5]),
        ("time,track,x 23:00,a,1 23:30,b,1 23:45,a,1 03:00,c,1", &[23.0, 23.5, 23.75, 27.0]),
        ("time,track,x 00:00,a,1 23:00,a,1 00:00,b,1 23:00,b,1", &[0.0, 23.0, 0.0, 23.0]),
        ("time,track,x 23:00,a,1 01:00,a,1 22:30,b,1 00:30,b,1 00:15,c,1", &[23.0, 25.0, 22.5, 24.5, 24.25]),
        ("time,sensor,value 00:00,x,1 23:00,x,1 01:00,y,1", &[0.0, 23.0, 1.0]),
    ] {
        assert_eq!(hours(Value::Null, table), Ok(expected.into()), "{table}");
    }
    assert_eq!(hours(json!({"sort": true, "time_format": "%Hh%M"}), "time,x 23h00,1 01h00,2"), Ok(vec![23.0, 25.0]));
    assert_eq!(
        hours(json!({"until": "to"}), "time,to,predicate 23:00,01:00,a 02:00,03:00,b"),
        Ok(vec![23.0, 25.0, 26.0, 27.0])
    );
    assert!(hours(Value::Null, "time,x 00:00:05,1 23:59:55,1 23:59:45,1").unwrap_err().starts_with("line 4"));
    let unclear = "time,x 17:00,1 09:00,2";
    assert!(hours(Value::Null, unclear).unwrap_err().starts_with("line 3, field `time`: the rows have times"));
    assert_eq!(hours(json!({"time": [{"const": "1970-01-01"}, "time"]}), unclear), Ok(vec![17.0, 9.0]));
}

#[test]
fn a_title_as_wide_as_the_table_is_not_taken_for_its_header() {
    let rows = "idle,low\nrun,high\n";
    let first_name = |mapping, table: &str| {
        let frames = read(Kind::Frames, mapping, table).map_err(|error| error.to_string())?;
        Ok::<_, String>(frames[0].frame().unwrap().values[0].0.to_string())
    };
    for table in [
        format!("Boiler log, March\nmode,speed\n{rows}"),
        format!("Boiler,March\nBy,Ann\n\nmode,speed\n{rows}"),
        format!("Boiler,March\nmode,speed\n{}", rows.repeat(4)),
        "Boiler log, March\nmode,speed\n1,2\n".into(),
    ] {
        let message = first_name(Value::Null, &table).unwrap_err();
        assert!(message.starts_with("line 1: this may be the header, or a title"), "{message}");
        assert_eq!(first_name(json!({"values": ["mode", "speed"]}), &table).as_deref(), Ok("mode"), "{table}");
    }
    for table in [format!("mode,speed\n{rows}"), format!("mode, speed\n\n{}", rows.repeat(5))] {
        assert_eq!(first_name(Value::Null, &table).as_deref(), Ok("mode"), "{table}");
    }
}

#[test]
fn amounts_in_one_unit_are_numbers() {
    for (table, expected) in [
        ("x,y\n12%,21.5 °C\n7.5 %,-3°C\n", [12.0, 21.5, 7.5, -3.0]),
        ("x;y\n1.200,50 €;5 km/h\n3 €;0,5km/h\n", [1200.5, 5.0, 3.0, 0.5]),
        ("x,y\n\"$1,200.50\",3 V\n-$4,0\n", [1200.5, 3.0, -4.0, 0.0]),
        ("x,y\n1.2e3 Hz,21 ℃\n5E-1Hz,22 ° C\n", [1200.0, 21.0, 0.5, 22.0]),
        ("sensor,value\na,1%\nb,2 kg\na,3%\nb,4 kg\n", [1.0, 2.0, 3.0, 4.0]),
    ] {
        assert_eq!(numbers(Value::Null, table), Ok(expected.map(Some).into()), "{table}");
    }
    assert_eq!(numbers(Value::Null, "a,b,c,d,e\n5G,2nd,1.6 TDI,$x,007\n"), Ok(vec![None; 5]));
    let mixed = "x,y\n5 kg,1\n300 g,1\n";
    let message = numbers(Value::Null, mixed).unwrap_err().to_string();
    assert!(message.starts_with("line 3, field `x`: it has been in kg, but this is in g"), "{message}");
    let service = Service::start();
    service.put("s", json!({"frames": {"features": {"x": {"kind": "category"}}}}));
    service.send("POST", "s/frames", &[("Content-Type", "text/csv")], mixed).success();
    assert_eq!(service.history("s")[1]["values"]["x"], "300 g");
}
