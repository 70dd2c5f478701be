//! `portent send`.

use super::gzip;
use crate::harness::{Service, to_json};
use portent::worlds::Dungeon;
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

#[test]
fn batches_add_up_to_one_post_of_the_file() {
    let service = Service::start();
    let mut events = Vec::from_iter(Dungeon::new(1).take(500));
    events.rotate_left(123);
    let body = format!("{:#}", to_json(&events));
    for (stream, query, flags) in [("plain", "", &[][..]), ("sorted", "?sort=time", &["--sort"])] {
        let late = service.post(&format!("{stream}-posted/percepts{query}"), &body)["out_of_order"].as_u64().unwrap();
        assert_eq!(late > 0, flags.is_empty());
        let args = [&["send", stream, "FILE", "--batch", "70", "--json"], flags].concat();
        let report: Value = serde_json::from_str(&service.run(&args, gzip(body.as_bytes())).unwrap()).unwrap();
        assert_eq!([&report["accepted"], &report["seq"], &report["out_of_order"]], [500, 500, late]);
        assert_eq!(service.history(stream), service.history(&format!("{stream}-posted")));
    }
}

#[test]
fn a_run_that_fails_says_where_and_can_be_resumed() {
    let service = Service::start();
    let table = |fifth: &str| format!("Readings\n\nx,y\n1.5,1\n2,1\n3,1\n4,1\n{fifth},1\n6,1\n");
    let message = service.run(&["send", "s", "FILE", "--batch", "2"], table("high")).unwrap_err();
    assert!(
        message.contains("line 8, field `values.x`: it is a number") && message.contains("--resume 4"),
        "{message}"
    );
    service.run(&["send", "s", "FILE", "--resume", "4"], table("5")).unwrap();
    service.run(&["send", "whole", "FILE"], table("5")).unwrap();
    assert_eq!(service.history("s"), service.history("whole"));

    let report = service.run(&["send", "lax", "--skip-invalid", "--dry-run", "--json"], table("high")).unwrap();
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!([&report["accepted"], &report["invalid"], &report["records"][4]["values"]["x"]], [5, 1, 6]);
    let message = service.run(&["send", "lax", "FILE", "--settings", "ais"], table("5")).unwrap_err();
    assert!(message.contains("no such column") && message.contains("Nothing was stored"), "{message}");
    service.send("GET", "lax", &[], "").problem(404);
}

#[test]
fn a_file_that_is_cut_short_is_a_failure() {
    let service = Service::start();
    let packed = gzip("(a) (b)\n".repeat(100).as_bytes());
    for (file, cause) in
        [(&packed[..packed.len() - 10], "cannot read"), (br#"[{"predicate": "a"},"#, "not closed"), (b"", "no records")]
    {
        let message = service.run(&["send", "s", "FILE", "--skip-invalid"], file).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    service.send("GET", "s", &[], "").problem(404);
}

#[test]
fn a_pipe_is_sent_while_it_is_still_open() {
    let service = Service::start();
    let mut socket = service.socket("s/ws");
    let mut sender = service.program(&["send", "s"]).spawn().unwrap();
    for (line, seq) in [("time,predicate\n1,a\n", 1), ("2,b\n", 2)] {
        sender.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
        assert_eq!(socket.next()["seq"], seq);
    }
    assert_eq!(sender.wait_with_output().unwrap().stdout, b"2 observations added to s\n");
}

#[test]
fn a_bad_line_in_a_pipe_loses_none_before_it() {
    let service = Service::start();
    let message = service.run(&["send", "s"], "(a)\n(b)\n(c").unwrap_err();
    assert!(message.contains("line 3") && message.contains("--resume 2") && service.get("s")["seq"] == 2, "{message}");
}

#[test]
fn a_batch_whose_answer_is_lost_is_stored_once() {
    let service = Service::start();
    let (relay, address) = (TcpListener::bind("127.0.0.1:0").unwrap(), service.address.clone());
    let url = relay.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let mut has_lost_one = false;
        for mut client in relay.incoming().flatten() {
            let mut server = TcpStream::connect(&address).unwrap();
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || (std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            let mut answer = [0; 8_192];
            while let Ok(len @ 1..) = server.read(&mut answer) {
                if String::from_utf8_lossy(&answer[..len]).contains(r#""seq":2"#)
                    && !std::mem::replace(&mut has_lost_one, true)
                {
                    break;
                }
                client.write_all(&answer[..len]).unwrap();
            }
            let _ = client.shutdown(Shutdown::Both);
        }
    });
    let report = service.run(&["send", "s", "FILE", "--batch", "2", "--url", &url], "(a) (b) (a)");
    assert_eq!((report.as_deref(), &service.get("s")["seq"]), (Ok("3 observations added to s\n"), &json!(3)));
}

#[test]
fn numbers_stay_frames_under_a_row_of_units_and_when_they_are_all_0_or_1() {
    let service = Service::start();
    service.run(&["send", "s", "FILE", "--skip-invalid"], "time,temp\ns,degC\n1,1.5\n2,2.5\n").unwrap();
    service.run(&["send", "s", "FILE"], "time,temp\n3,0\n4,1\n").unwrap();
    assert_eq!(service.text("s/history").matches("controls").count(), 4);
    let message = service.run(&["send", "s", "FILE", "--skip-invalid"], "time,temp\nsoon,1\n").unwrap_err();
    assert!(message.contains("no record was valid"), "{message}");
}

#[test]
fn a_bad_first_value_does_not_make_numbers_a_category() {
    let service = Service::start();
    let column = |stream: &str| {
        Value::from_iter(service.history(stream).as_array().unwrap().iter().map(|it| it["values"]["x"].clone()))
    };
    for (stream, cells, kept) in [
        ("first", "ERR 1.5 1.5", json!([1.5, 1.5])),
        ("most", "ERR ERR ERR 1.5 2.5", json!([1.5, 2.5])),
        ("words", "low high 5 low", json!(["low", "high", "low"])),
    ] {
        let table = format!("x\n{}\n", cells.replace(' ', "\n"));
        service.run(&["send", stream, "FILE", "--skip-invalid"], &table).unwrap();
        let posted = format!("{stream}-posted");
        service
            .send("POST", &format!("{posted}/frames?invalid=skip"), &[("Content-Type", "text/csv")], &*table)
            .success();
        assert_eq!([column(stream), column(&posted)], [kept.clone(), kept]);
    }
    service.run(&["send", "words", "FILE", "--skip-invalid"], "x\nhigh\n1\n2\n").unwrap();
    assert_eq!(column("words"), json!(["low", "high", "low", "high"]));
    let message = service.run(&["send", "strict", "FILE"], "x\nERR\n1.5\n2.5\n").unwrap_err();
    assert!(message.contains(r#"line 2, field `values.x`: it is a number, but "ERR" is not"#), "{message}");
}

#[test]
fn the_kind_is_guessed_from_more_than_a_short_first_line() {
    let service = Service::start();
    let array = format!("{:#}", json!([{"values": {"x": 1}}, {"values": {"x": 2.5}}]));
    for file in [array.replace('\n', "\r\n"), array, "x\n1\n2.5\n".into()] {
        assert!(service.run(&["send", "s", "FILE", "--dry-run"], &file).unwrap().contains(r#""x":2.5"#), "{file}");
    }
}
