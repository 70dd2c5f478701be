//! Vectors, fluents and episodes over HTTP and WebSocket.

use crate::fluents::rounds;
use crate::harness::{Service, atom, to_json};
use portent::worlds::Robot;
use serde_json::{Value, json};

fn touches(count: usize) -> String {
    to_json(&rounds(count, &[("touch", 10, 40), ("stop", 10, 20)])).to_string()
}

#[test]
fn the_three_forms_mean_the_same_and_history_names_the_bits() {
    let service = Service::start();
    service.put("bits", json!({"vectors": {"sensors": ["touch", "push"]}}));
    let forms = [
        ("on", r#"{"on": ["touch", "push"]} {"on": ["push"]} {"on": []}"#),
        ("values", r#"{"values": {"touch": true, "push": "on"}} {"values": {"touch": 0}} {"values": {"push": false}}"#),
        ("bits", r#"{"bits": [1, 1]} {"bits": [0, 1]} {"bits": [0, 0]}"#),
    ];
    let replies = forms.map(|(stream, cycle)| service.post(&format!("{stream}/vectors"), cycle.repeat(10)));
    assert!(replies[0] == replies[1] && replies[0] == replies[2]);
    let first = &replies[0]["predictions"][0];
    assert!(
        ["(touch+)", "(push+)"].contains(&atom(first).as_str())
            && first["eta"] == 1.0
            && replies[0]["scored"]["rank"] == 1
    );

    service.put("bits", json!({"vectors": {"sensors": null}}));
    assert_eq!(service.post("bits/vectors", r#"{"bits": [null]}"#)["scored"], Value::Null);
    let history = service.text("bits/history");
    assert!(history.ends_with(
        "{\"time\":29.0,\"values\":{\"touch\":false,\"push\":false}}\n{\"time\":30.0,\"values\":{\"b0\":null}}\n"
    ));
    service.post("copy/vectors", history);
    assert_eq!(service.get("copy/predictions"), service.get("bits/predictions"));
}

#[test]
fn a_wrong_number_of_bits_or_a_wrong_value_is_refused_by_name() {
    let mut service = Service::start();
    service.put("named", json!({"vectors": {"sensors": ["a", "b"]}}));
    service.post("unnamed/vectors", r#"{"bits": [1]} {"bits": [1, 0]}"#);
    service.kill();
    service.resume();
    for (stream, body, field, detail) in [
        (
            "named",
            r#"{"bits": [1, 0]} {"bits": [1, 0, 1]}"#,
            "bits",
            "line 1, field `bits`: it has 3, but the setting `vectors.sensors` names 2",
        ),
        ("unnamed", r#"{"bits": [1]}"#, "bits", "line 1, field `bits`: it has 1, but an earlier vector had 2"),
        ("unmade", r#"{"bits": [1, 0]} {"bits": [1]}"#, "bits", "line 1"),
        ("named", r#"{"values": {"a": 1, "b": "ajar"}}"#, "values.b", "line 1, field `values.b`"),
    ] {
        let problem = service.send("POST", &format!("{stream}/vectors"), &[], body).problem(400);
        assert!(problem["field"] == field && problem["detail"].as_str().unwrap().starts_with(detail), "{problem}");
    }
    let seqs: Vec<_> =
        service.pages("/v1/streams?limit=9", "streams").iter().map(|stream| stream["seq"].clone()).collect();
    assert_eq!(seqs, [0, 2]);
    assert_eq!(
        service.send("PUT", "named", &[], r#"{"vectors": {"sensors": ["a", "a"]}}"#).problem(422)["field"],
        "vectors.sensors"
    );
}

#[test]
fn a_stream_says_how_near_it_is_and_then_what_it_found() {
    let service = Service::start();
    service.post("s/vectors", touches(3));
    let progress = &service.get("s/fluents")["progress"];
    assert_eq!((&progress["sensors"], &progress["changes"]), (&json!(2), &json!(12)));
    assert!(
        progress["summary"].as_str().unwrap().contains("The nearest is (SWEB touch stop), seen in 2 of"),
        "{progress}"
    );

    service.post("s/vectors", touches(27));
    let page = service.get("s/fluents");
    let fluent = &page["fluents"][0];
    assert_eq!((page.get("progress"), &fluent["sentence"]), (None, &json!("touch starts with stop and outlasts it")));
    assert_eq!(
        [&fluent["sensors"], &fluent["depth"], &fluent["count"], &fluent["duration"]],
        [&json!(["stop", "touch"]), &json!(1), &json!(30), &json!(30.0)]
    );
    let closings = &fluent["tables"][1];
    assert_eq!([&closings["edges"], &closings["first"], &closings["second"]], ["closes-after", "stop", "touch"]);
    assert_eq!(service.metric(r#"portent_stream_remembered{kind="fluents",stream="s"}"#), Some(1.0));

    let part = |fluent, end| json!({"fluent": fluent, "start": 10.0, "end": end});
    let first = json!({"fluent": "(SWEB touch stop)", "track": null, "start": 10.0, "end": 40.0, "parts": [part("touch", 40.0), part("stop", 20.0)]});
    assert_eq!(service.get("s/episodes?to=100"), json!({"episodes": [first], "boundaries": [10.0], "since": null}));

    service.post("s/vectors", r#"{"on": ["touch", "stop"], "time": 50000}"#);
    let under_way = json!([{"fluent": "(SWEB touch stop)", "start": 50000.0, "awaits": ["stop-", "touch-"]}]);
    assert_eq!(service.get("s/predictions")["under_way"], under_way);
    let open = json!([{"fluent": "(SWEB touch stop)", "track": null, "start": 50000.0, "end": null, "parts": []}]);
    assert_eq!(service.get("s/episodes?from=1970-01-01T12:00:00Z&fluent=(SWEB%20touch%20stop)")["episodes"], open);
    assert_eq!(service.send("GET", "s/episodes?fluent=(SE%20a%20b)", &[], "").problem(400)["field"], "fluent");
}

#[test]
fn pages_add_up_to_the_whole() {
    let service = Service::start();
    for track in ["a", "b"] {
        let ticks =
            Robot::new(1).take(12_000).map(|tick| portent::observation::Observation { track: track.into(), ..tick });
        service.post("s/vectors", to_json(&Vec::from_iter(ticks)).to_string());
    }
    service.post("s/vectors", r#"{"track": "a", "end": true}"#);
    for (path, key) in [("s/fluents", "fluents"), ("s/episodes", "episodes"), ("s/episodes", "boundaries")] {
        let whole = service.get(&format!("{path}?limit=1000"));
        assert!(whole[key].as_array().unwrap().len() > 5 && whole.get("next_cursor").is_none());
        assert!(
            [1, 3].iter().all(|limit| json!(service.pages(&format!("{path}?limit={limit}"), key)) == whole[key]),
            "{key}"
        );
    }
    let ended = service.pages("s/episodes?track=a", "episodes");
    assert!(ended.len() > 30 && ended.iter().all(|episode| episode["track"] == "a" && episode["end"].is_number()));
}

#[test]
fn a_subscriber_can_ask_for_fluents_and_episodes() {
    let service = Service::start();
    let (mut asking, mut plain) = (service.socket("s/ws?fluents=true&episodes=true"), service.socket("s/ws"));
    asking.0.send(format!(r#"{{"type": "vectors", "data": {}}}"#, touches(30)).into()).unwrap();
    let news = std::iter::repeat_with(|| asking.next_of(&["fluent", "episode", "predictions"]));
    let news: Vec<_> = news.take_while(|message| message["type"] != "predictions").collect();

    assert_eq!(
        [&news[0]["type"], &news[0]["expression"], &news[0]["listed"]],
        [&json!("fluent"), &json!("(SWEB touch stop)"), &json!(true)]
    );
    assert!(news.len() > 15 && news.is_sorted_by_key(|message| message["seq"].as_u64()));
    let last = service.pages("s/episodes?limit=100", "episodes").pop().unwrap();
    assert!(["fluent", "start", "end", "parts"].iter().all(|key| news[news.len() - 1][key] == last[key]));
    assert_eq!(service.metric(r#"portent_stream_episodes_total{stream="s"}"#), Some(news.len() as f64 - 1.0));
    assert_eq!(plain.next()["type"], "predictions");

    service.post("s/vectors", to_json(&rounds(200, &[("touch", 10, 40), ("stop", 120, 130)])).to_string());
    let retired = asking.next_of(&["fluent"]);
    assert_eq!((&retired["expression"], &retired["listed"]), (&json!("(SWEB touch stop)"), &json!(false)));
}
