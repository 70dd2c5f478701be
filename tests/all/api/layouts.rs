//! Times, layouts and formats that are easily misread.

use portent::input::{self, Plan};
use portent::mapping::Kind;
use portent::observation::Observation;
use serde_json::{Value, json};

/// 2026-03-04T05:06:00Z.
const MOMENT: f64 = 1_772_600_760.0;

fn plan(settings: &Value) -> Plan {
    let zone = serde_json::from_value(settings["time"]["zone"].clone()).unwrap_or_default();
    let mapping = serde_json::from_value(settings["mapping"].clone()).unwrap();
    Plan { kind: Kind::Frames, mapping, zone, now: MOMENT, takes_tables: true, ..Plan::default() }
}

fn read(settings: &Value, text: impl AsRef<[u8]>) -> Result<Vec<Observation>, String> {
    let (entries, _) = input::read_all(text.as_ref(), &plan(settings)).map_err(|error| error.to_string())?;
    Ok(input::gathered(entries).into_iter().map(|entry| entry.observation).collect())
}

fn history(settings: &Value, text: &str) -> Vec<Value> {
    let mut lines = Vec::new();
    read(settings, text).unwrap().into_iter().for_each(|observation| observation.write_line(&mut lines));
    serde_json::Deserializer::from_slice(&lines).into_iter().map(Result::unwrap).collect()
}

fn atoms(settings: &Value, text: &str) -> String {
    let observations = read(settings, text).unwrap();
    Vec::from_iter(observations.iter().map(|it| format!("{}{}", it.track, it.percept().unwrap()))).join(" ")
}

fn shipped(name: &str) -> Value {
    let path = format!("{}/config/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// What some times come to, having checked that a table and JSON agree.
fn times(settings: &Value, times: &[&str]) -> Result<Vec<f64>, String> {
    let rows = String::from_iter(times.iter().map(|time| format!("{time};a\n")));
    let records = String::from_iter(times.iter().map(|time| json!({"time": time, "predicate": "a"}).to_string()));
    let [table, json] = [format!("time;predicate\n{rows}"), records]
        .map(|text| read(settings, text).map(|all| Vec::from_iter(all.iter().flat_map(|it| it.time))));
    assert_eq!(table.as_ref().ok(), json.as_ref().ok(), "{times:?}");
    table
}

#[test]
fn a_format_reads_what_strptime_does() {
    for (format, text, seconds) in [
        ("%Y-%m", "1970-02", 31.0 * 86_400.0),
        ("%Y", "1971", 365.0 * 86_400.0),
        ("%Y %j", "1970 002", 86_400.0),
        ("%G-W%V", "1970-W02", 4.0 * 86_400.0),
        ("%M:%S", "01:30", 90.0),
        ("%s.%f", "17.25", 17.25),
        ("%c", "Wed Mar  4 05:06:00 2026", MOMENT),
        ("%b %e %H:%M", "Mar  4 05:06", MOMENT),
        ("%d.%m.%Y %H:%M%z", "04.03.2026 05:06Z", MOMENT),
        ("%d.%m.%Y %H:%M%z", "04.03.2026 06:06+01:00", MOMENT),
        ("%d.%m.%Y %H:%M%z", "04.03.2026 06:06+0100", MOMENT),
        ("%d.%m.%Y %H:%M %Z", "04.03.2026 05:06 GMT", MOMENT),
        ("%d.%m.%Y %H:%M %Z", "04.03.2026 14:06 Asia/Tokyo", MOMENT),
        ("%d.%m.%Y %H:%M %Q", "04.03.2026 14:06 Asia/Tokyo", MOMENT),
        ("%d.%m.%Y %H:%M Asia/Tokyo", "04.03.2026 14:06 Asia/Tokyo", MOMENT),
    ] {
        assert_eq!(times(&json!({"mapping": {"time_format": format}}), &[text]), Ok(vec![seconds]), "{format}");
    }
    let years = times(&Value::Null, &["Dec 31 23:59:00", "Jan  1 00:01:00", "Mar  4 05:06:00"]).unwrap();
    assert_eq!((years[1] - years[0], years[2]), (120.0, MOMENT));
}

#[test]
fn a_zone_is_honoured_or_refused() {
    let in_zone = |zone: &str, format: Option<&str>, text| {
        times(&json!({"time": {"zone": zone}, "mapping": {"time_format": format}}), &[text])
    };
    for format in [None, Some("%F %R %Z"), Some("%F %R CET")] {
        assert_eq!(in_zone("Europe/Berlin", format, "2026-03-04 06:06 CET"), Ok(vec![MOMENT]));
        assert!(in_zone("UTC", format, "2026-03-04 06:06 CET").unwrap_err().contains("time.zone"));
        assert!(in_zone("Europe/Berlin", format, "2026-07-04 06:06 CET").is_err());
    }
    assert!(in_zone("UTC", Some("%F_%R_EST"), "2026-03-04_00:06_EST").unwrap_err().contains("time.zone"));
    for (format, text) in [
        (None, "2026-03-04 06:06"),
        (None, "2026-03-04 05:06 UTC"),
        (None, "2026-03-04T14:06[Asia/Tokyo]"),
        (Some("%F %R Japan"), "2026-03-04 14:06 Japan"),
        (Some("%F %R(America/New_York)"), "2026-03-04 00:06(America/New_York)"),
        (Some("%F %R +03"), "2026-03-04 08:06 +03"),
        (Some("%F_%R_cet"), "2026-03-04_06:06_cet"),
        (Some("DATE %F %R"), "DATE 2026-03-04 06:06"),
        (Some("%FT%RZ"), "2026-03-04T05:06Z"),
        (Some("%d.%m.%Y %R"), "04.03.2026 06:06"),
    ] {
        assert_eq!(in_zone("Europe/Berlin", format, text), Ok(vec![MOMENT]), "{text}");
    }
}

#[test]
fn a_number_that_may_be_another_time_is_refused_unless_the_rest_are_seconds() {
    for doubtful in [
        &["202401", "202402"][..],
        &["2026030405"],
        &["25032026", "26032026"],
        &["20260227", "20260228", "20260230", "20260301", "20260302"],
        &["1772600760000"],
        &["1772600760000.5"],
        &["1772600760000000000"],
    ] {
        assert!(times(&Value::Null, doubtful).unwrap_err().contains("mapping.time_"), "{doubtful:?}");
    }
    assert_eq!(times(&Value::Null, &["202401", "202461"]), Ok(vec![202_401.0, 202_461.0]));
    for table in [
        "date,x\n2024,1\n",
        "time,x\n202452,1\n",
        "time,x\n260304,1\n",
        "time,x\n20260304.0,1\n",
        ",x\n20260304,1\n",
        "date,x\n03.2024,1\n",
        "month,date\n1,2024.01\n",
    ] {
        assert!(read(&Value::Null, table).unwrap_err().contains("mapping.time_format"), "{table}");
    }
}

#[test]
fn a_table_is_read_however_its_columns_are_laid_out() {
    let expected = history(&Value::Null, "time,x\n2026-03-04,1.5\n2026-03-05,2.5\n");
    for text in [
        ",x\n2026-03-04,1.5\n2026-03-05,2.5\n",
        ",x\n1772582400,1.5\n1772668800,2.5\n",
        "Unnamed: 0,ds,x\n0,2026-03-04,1.5\n1,2026-03-05,2.5\n",
        "| time | x |\n|:--|--:|\n| 2026-03-04 | 1.5 |\n| 2026-03-05 | 2.5 |\n",
        "time\tx\n====\t====\n2026-03-04\t\t1.5\n2026-03-05\t\t\t2.5\n",
        r#"{"seen": "2026-03-04", "x": 1.5} {"seen": "2026-03-05", "x": 2.5}"#,
    ] {
        assert_eq!(history(&Value::Null, text), expected, "{text}");
    }
    let gap = "time\tx\ty\n1\t\t2\t3\n2\t\t3\n";
    assert!(read(&Value::Null, gap).unwrap_err().starts_with("line 3: the row has 2 cells"));
}

#[test]
fn plain_text_is_no_table() {
    for line in [
        "Mar 14 09:00:07 shed backup[71]: copy started",
        "2026-03-14 09:00:07,123 INFO app: started",
        r#"192.0.2.1 - - [14/Mar/2026:09:00:07 +0000] "GET / HTTP/1.1" 200 5"#,
        "air,room=den temp=21.5,wet=40 1767571200000000000",
        "level=info msg=started",
        "INFO the server has started",
    ] {
        for count in [1, 30] {
            assert!(read(&Value::Null, format!("{line}\n").repeat(count)).unwrap_err().contains("no table"), "{line}");
        }
    }
    assert!(read(&Value::Null, "$GPGLL,4916.45,N\n$GPGLL,4916.46,N\n").unwrap_err().contains("no table"));
    for spaced in ["time x\n1 2.5\n2 3.5\n", "node_load1 0.5\nnode_load5 0.7\n"] {
        assert!(read(&Value::Null, spaced).unwrap_err().contains("no table"), "{spaced}");
    }
    let commented = "# note\n{\"time\": \"10:00\"}\n{\"time\": \"10:01\"}\n";
    assert!(read(&Value::Null, commented).unwrap_err().starts_with("line 2: JSON or atoms begin here"));
}

#[test]
fn nested_values_are_named_by_their_paths() {
    let values = |settings: Value, record: Value| history(&settings, &record.to_string())[0]["values"].clone();
    let (nested, flat) = (json!({"air": {"temp": 21.5}, "g": [1, 2]}), json!({"air.temp": 21.5, "g.0": 1, "g.1": 2}));
    assert_eq!(values(Value::Null, json!({"values": nested})), flat);
    assert_eq!(values(json!({"mapping": {}}), nested.clone()), flat);
    assert_eq!(values(json!({"mapping": {"values": ["air", "g"]}}), nested.clone()), flat);
    assert_eq!(values(json!({"mapping": {"time": "/m/ts"}}), json!({"m": {"ts": 1, "x": 2}})), json!({"m.x": 2}));
    assert!(read(&Value::Null, nested.to_string()).unwrap_err().contains("field `air`: unknown field"));
    assert_eq!(values(Value::Null, json!({"on": true, "heat": "unavailable"})), json!({"on": true, "heat": null}));
    let deep = format!(r#"{{"x": {}1{}}}"#, "[".repeat(50_000), "]".repeat(50_000));
    assert!(read(&Value::Null, deep).unwrap_err().contains("at most 128 bytes"));
}

#[test]
fn intervals_that_overlap_become_one() {
    let settings = json!({"mapping": {"predicate": "what", "args": ["who"], "time": "from", "until": "to"}});
    let text = "what,who,from,to\nrun,a,10,100\nrun,a,20,30\nrun,b,25,26\nrun,a,90,120\nrun,a,130,130\n";
    assert_eq!(atoms(&settings, text), "(run+ a) (run+ b) (run- b) (run- a) (run+ a) (run- a)");
    assert_eq!(read(&settings, text).unwrap()[3].time, Some(120.0));
}

#[test]
fn only_a_log_that_runs_wholly_backward_has_its_ties_reversed() {
    let sorted = |rows: &str| atoms(&shipped("process-log"), &format!("case,activity,time {rows}").replace(' ', "\n"));
    assert_eq!(sorted("x,d,3 x,c,2 x,b,2 x,a,1"), "x(a) x(b) x(c) x(d)");
    assert_eq!(sorted("x,c,2 x,b,2 x,a,1 y,b,5 y,a,4"), "x(a) x(b) x(c) y(a) y(b)");
    assert_eq!(sorted("y,a,4 y,b,5 x,a,1 x,b,2 x,c,2"), "x(a) x(b) x(c) y(a) y(b)");
    assert_eq!(sorted("y,a,5 y,b,5 x,a,1 x,b,1"), "x(a) x(b) y(a) y(b)");
}

#[test]
fn xes_gives_the_events_of_its_traces() {
    let event = |name: &str, stage: &str, hour: u8| {
        format!(
            r#"<event><string key="concept:name" value="{name}"><string key="concept:name" value="nested"/></string>
               <string key="lifecycle:transition" value="{stage}"/>
               <date key="time:timestamp" value="2026-03-04T0{hour}:00:00.000+01:00"/></event>"#
        )
    };
    let (first, second) = (event("A &amp; B", "START", 1) + &event("A &amp; B", "complete", 3), event("C", "", 2));
    let log = format!(
        r#"<?xml version="1.0"?><log xmlns="http://www.xes-standard.org/">
           <global scope="event"><string key="concept:name" value="__INVALID__"/></global>
           <trace><string key="concept:name" value="x"/>{first}</trace><trace/>
           <trace>{second}<string key="concept:name" value="y"/></trace></log>"#
    );
    let settings = shipped("process-log");
    assert_eq!(atoms(&settings, &log), r#"x("A & B start") y(C) x("A & B")"#);
    assert!(read(&settings, log.replace("T02", "T92")).unwrap_err().starts_with("line 8, field `time:timestamp`"));
    assert!(read(&settings, log.replace("</log>", "")).unwrap_err().contains("cut short"));
    assert!(read(&Value::Null, &log).unwrap_err().contains("process-log"));
}

#[test]
fn the_shipped_settings_know_their_files_variants() {
    let ais = |header| read(&shipped("ais"), format!("{header},MMSI,LAT,LON,SOG,COG\n04/03/2026 05:06:00,1,2,3,4,5\n"));
    assert_eq!(ais("# Timestamp").unwrap()[0].time, Some(MOMENT));
    assert!(ais("BaseDateTime").unwrap_err().contains("mapping.date_order"));

    let flow = json!({"src_ip": "client", "dest_ip": "server", "dest_port": 80});
    let reply = json!({"timestamp": 1, "event_type": "alert", "alert": {"signature": "s"}, "flow": flow,
                       "src_ip": "server", "dest_ip": "client", "dest_port": 50111});
    assert_eq!(atoms(&shipped("suricata"), &reply.to_string()), "(s client server 80)");

    let rows = "entity_id,state,last_changed\nodd.one,on,1\nclimate.den,off,1\nsensor.den,19.5,1\nperson.ed,Work,1\n";
    let settings = shipped("home-assistant");
    assert_eq!(history(&settings, rows), [json!({"time": 1.0, "values": {"odd.one": true, "person.ed": false}})]);
    let left_out = input::read_all(rows.as_bytes(), &plan(&settings)).unwrap().1.sensors;
    assert_eq!(Vec::from_iter(left_out), ["climate.den", "sensor.den"]);
}

#[test]
fn a_code_page_is_detected_at_the_start_or_stated() {
    let name = "Wysłanie części zgłoszenia";
    let rows = |ascii: usize| format!("predicate\n{}{}", "see\n".repeat(ascii), format!("{name}\n").repeat(20));
    let [early, late] = [0, 50_000].map(|ascii| encoding_rs::WINDOWS_1250.encode(&rows(ascii)).0.into_owned());
    assert_eq!(read(&Value::Null, early).unwrap()[0].percept().unwrap().predicate, name);
    assert!(read(&Value::Null, &late).unwrap_err().starts_with("line 50002: this is not UTF-8"));
    let stated = Plan { encoding: Some(encoding_rs::WINDOWS_1250), ..plan(&Value::Null) };
    assert_eq!(input::read_all(&late, &stated).unwrap().0[50_000].observation.percept().unwrap().predicate, name);
}

#[test]
fn xes_is_read_in_the_encoding_that_it_declares() {
    let log = r#"<?xml version="1.0" encoding="ISO-8859-1"?><log><trace><string key="concept:name" value="c"/><event>
        <string key="concept:name" value="£ µ"/><date key="time:timestamp" value="2026-03-04T05:06:00Z"/></event></trace></log>"#;
    let observations = read(&shipped("process-log"), encoding_rs::WINDOWS_1252.encode(log).0).unwrap();
    assert_eq!(observations[0].percept().unwrap().predicate, "£ µ");
}

#[test]
fn a_bare_number_goes_with_any_unit_but_a_multiple() {
    for (amount, is_taken) in
        [("50 mph", true), ("5 m", true), ("12%", true), ("1013 hPa", false), ("5 km/h", false), ("1.2 K", false)]
    {
        assert_eq!(read(&Value::Null, format!("time,x\n1,{amount}\n2,55\n")).is_ok(), is_taken, "{amount}");
    }
}
