//! Frames, projections and decisions through the service.

use crate::harness::{Service, atom};
use serde_json::{Value, json};

/// A tank whose level follows a valve that is opened and shut every ten steps.
fn tank(steps: usize) -> String {
    let mut level = 0.0;
    let frame = |step: usize| {
        let (now, is_open) = (level, (step / 10).is_multiple_of(2));
        level = 0.8 * level + f64::from(is_open) + 0.1 * (step % 3) as f64;
        let controls =
            json!({"valve": if is_open { "open" } else { "shut" }, "pump": step % 3, "lamp": step.is_multiple_of(7)});
        format!(
            "{}\n",
            json!({"time": step * 2, "values": {"level": now}, "controls": controls, "reward": {"full": now}})
        )
    };
    (0..steps).map(frame).collect()
}

fn level(step: &Value, part: &str) -> f64 {
    step[part]["level"].as_f64().unwrap()
}

#[test]
fn a_projection_has_times_intervals_confidence_and_on_request_precedents() {
    let service = Service::start();
    assert_eq!(service.post("tank/frames", tank(600))["accepted"], 600);
    let projection = service.get("tank/projection?steps=3&explain=true");
    let step = &projection["steps"][2];
    assert_eq!((&projection["seq"], &step["step"], &step["time"]), (&json!(600), &json!(3), &json!(1204.0)));
    assert!(level(step, "low") <= level(step, "values") && level(step, "values") <= level(step, "high"));
    assert!(step["confidence"].as_f64().unwrap() > 0.5 && projection["note"].is_null());
    let precedent = &projection["precedents"][0];
    assert_eq!(precedent["time"], 2.0 * (precedent["seq"].as_f64().unwrap() - 1.0));
    assert!(service.get("tank/projection")["precedents"].is_null());
    assert_eq!(service.get("tank/projection?horizon=5")["steps"][2]["time"], 1203.0);
    assert_eq!(service.post("tank/projection?steps=3", r#"{"explain": true}"#), projection);

    let error = service.get("tank")["accuracy"]["projection_error"]["5"].as_f64().unwrap();
    let exported = service.metric(r#"portent_stream_projection_error{steps="5",stream="tank"}"#).unwrap();
    assert!(error < 0.1 && (error - exported).abs() < 1e-6, "{error} {exported}");
}

#[test]
fn what_ifs_are_answered_and_not_learned() {
    let service = Service::start();
    service.post("tank/frames", tank(600));
    let before = service.text("tank/projection");
    let ask =
        |question: Value| service.post("tank/projection", question.to_string())["steps"].as_array().unwrap().clone();
    let [open, shut] = ["open", "shut"].map(|valve| ask(json!({"controls": vec![json!({"valve": valve}); 8]})));
    assert!(open.len() == 8 && level(&open[7], "values") > level(&shut[7], "values") + 3.0);
    let past =
        [4.0, 3.3, 2.7].map(|level| json!({"values": {"level": level}, "controls": {"valve": "shut", "pump": 1}}));
    let [alone, after] =
        [json!(null), json!("")].map(|track| ask(json!({"frames": past, "track": track, "steps": 1})).remove(0));
    assert_eq!((&alone["time"], &after["time"]), (&json!(6.0), &json!(1206.0)));
    assert!((level(&alone, "values") - 2.26).abs() < 0.2, "{alone}");
    assert_eq!(service.text("tank/projection"), before);
}

#[test]
fn chosen_controls_come_back_in_the_types_that_they_were_posted_with() {
    let service = Service::start();
    service.post("tank/frames", tank(600));
    let decide = |question: Value| service.post("tank/decision", question.to_string());
    let rewarded = decide(json!({"values": {"level": 2}}));
    assert_eq!((&rewarded["controls"]["valve"], &rewarded["controls"]["pump"]), (&json!("open"), &json!(2)));
    assert!(
        rewarded["controls"]["lamp"].is_boolean()
            && rewarded["value"].is_f64()
            && rewarded["confidence"].as_f64() > Some(0.2)
    );
    assert_eq!(rewarded["candidates"][0]["controls"], rewarded["controls"]);
    assert!(level(&rewarded["candidates"][0]["steps"][0], "values") > 2.7);
    let aimed = decide(
        json!({"goal": {"level": {"target": 0}}, "options": {"pump": [1, 2], "lamp": [true]}, "budget_ms": 5000}),
    );
    assert_eq!(aimed["controls"], json!({"valve": "shut", "pump": 1, "lamp": true}));
    assert_eq!(decide(json!({"budget_ms": 0}))["value"], Value::Null);
}

#[test]
fn a_bad_frame_is_refused_by_name_and_nothing_of_its_request_is_kept() {
    let service = Service::start();
    service.post("s/frames", r#"{"values": {"x": 1, "gear": "low"}, "controls": {"force": 1}}"#);
    let crowd = Value::from_iter((0..999).map(|at| (format!("f{at}"), json!(1))));
    for (record, field, detail) in [
        (r#"{"values": {"x": 1e31}}"#.into(), "values.x", "out of range"),
        (r#"{"values": {"x": 1e999}}"#.into(), "values.x", "out of range"),
        (r#"{"values": {"x": "high"}}"#.into(), "values.x", r#"it is a number, but "high" is not"#),
        (r#"{"values": {"x": true}}"#.into(), "values.x", "it is a number"),
        (r#"{"values": {"gear": 3}}"#.into(), "values.gear", "it is a category"),
        (r#"{"values": [1]}"#.into(), "values", "invalid type"),
        (r#"{"controls": {"x": 1}}"#.into(), "controls.x", "frames.controls"),
        (r#"{"values": {"new": 1}} {"values": {"new": "a"}}"#.into(), "values.new", "line 1"),
        (r#"{"values": {"x": 1}, "reward": "much"}"#.into(), "reward", "not a number"),
        ("{}".into(), "values", "missing"),
        (json!({"values": crowd}).to_string(), "values.f996", "at most 1000"),
    ] {
        let body: String = record;
        let problem = service.send("POST", "s/frames", &[], format!(r#"{{"values": {{"y": 1}}}} {body}"#)).problem(400);
        assert!(problem["field"] == field && problem["detail"].as_str().unwrap().contains(detail), "{problem}");
    }
    assert_eq!(service.post("s/frames", r#"{"values": {"y": "text", "x": "NaN", "gear": "3"}}"#)["seq"], 2);
    service.put("s", json!({"frames": {"features": {"x": {"kind": "category"}}}}));
    service.post("s/frames", r#"{"values": {"x": "high"}} {"values": {"x": 2}}"#);
}

#[test]
fn a_bad_question_or_setting_is_refused_by_name() {
    let service = Service::start();
    service.post("tank/frames", tank(100));
    service.post("plain/frames", r#"{"values": {"x": 1}}"#);
    for (path, question, field) in [
        ("tank/projection", json!({"steps": 0}), "steps"),
        ("tank/projection", json!({"steps": 1001}), "steps"),
        ("tank/projection", json!({"steps": 1, "horizon": 1}), "horizon"),
        ("tank/projection", json!({"horizon": 1e9}), "horizon"),
        ("tank/projection", json!({"method": "guess"}), "method"),
        ("tank/projection", json!({"controls": [{}, {"valv": "open"}]}), "controls[1].valv"),
        ("tank/projection", json!({"controls": [{"valve": "ajar"}]}), "controls[0].valve"),
        ("tank/projection", json!({"frames": [{"values": {"depth": 1}}]}), "frames[0].values.depth"),
        ("tank/decision", json!({"values": {"level": "high"}}), "values.level"),
        ("tank/decision", json!({"goal": {"depth": {"target": 1}}}), "goal.depth"),
        ("tank/decision", json!({"goal": {"level": 1}}), "goal.level"),
        ("tank/decision", json!({"options": {"pump": []}}), "options.pump"),
        ("tank/decision", json!({"options": {"valve": {"min": 0, "max": 1}}}), "options.valve"),
        ("tank/decision", json!({"budget_ms": -1}), "budget_ms"),
        ("tank/decision", json!({"track": "nobody"}), "values"),
        ("plain/decision", json!({}), "controls"),
    ] {
        assert_eq!(service.send("POST", path, &[], question.to_string()).problem(400)["field"], field, "{question}");
    }
    for (frames, field) in [
        (json!({"features": {"x": {"period": 0}}}), "frames.features.x.period"),
        (json!({"features": {"x": {"range": [1, 0]}}}), "frames.features.x.range"),
        (json!({"propositions": {"fast": {"feature": "x"}}}), "frames.propositions.fast.above"),
        (json!({"limits": {"cases": 1}}), "frames.limits.cases"),
    ] {
        assert_eq!(
            service.send("PUT", "tank", &[], json!({"frames": frames}).to_string()).problem(422)["field"],
            field
        );
    }
}

#[test]
fn history_can_be_posted_again_on_any_route() {
    let service = Service::start();
    let mixed = r#"{"on": ["door"]} {"values": {"door": false}} {"predicate": "ring"}"#;
    service.post("s/vectors", mixed);
    service.post("s/frames", tank(60) + r#"{"values": {"level": null, "big": 9007199254740993}, "reward": 1.5, "end": "cut"} {"values": {"level": 1}}"#);
    let history = service.text("s/history");
    assert!(
        history.contains(r#""values":{"level":null,"big":9007199254740993},"controls":{},"reward":1.5,"end":"cut""#)
    );
    service.post("copy/percepts", &history);
    assert_eq!(
        (service.text("copy/history"), service.text("copy/projection")),
        (history, service.text("s/projection"))
    );
}

#[test]
fn propositions_have_hysteresis_and_yield_changes_fluents_and_episodes() {
    let service = Service::start();
    service.post("s/frames", (0..6_000).map(|step| {
        let (phase, jitter) = (step % 40 + step / 40 % 3, if step % 2 == 0 { 0.04 } else { -0.04 });
        let values = json!({"speed": if (10..25).contains(&phase) { 2.0 + jitter } else { 0.0 }, "gear": if (10..25).contains(&phase) { "top" } else { "low" }});
        json!({"values": values})
    }).collect::<Value>().to_string());
    let fast = json!({"feature": "speed", "above": 2, "hysteresis": 0.1});
    service.put("s", json!({"frames": {"propositions": {"fast": fast, "top": {"feature": "gear", "is": "top"}}}}));
    assert_eq!(service.metric(r#"portent_stream_changes_total{stream="s"}"#), Some(600.0));
    assert_eq!(service.get("s/fluents")["fluents"][0]["expression"], "(SWEW fast top)");
    assert!(service.get("s/episodes")["episodes"].as_array().unwrap().len() > 90);
    assert!(["(fast+)", "(top+)"].contains(&atom(&service.get("s/predictions")["predictions"][0]).as_str()));
    assert!(service.get("s/projection")["steps"][0]["values"]["speed"].is_f64());
}

#[test]
fn vectors_and_percepts_are_projected_too() {
    let service = Service::start();
    service.post(
        "v/vectors",
        Value::from_iter((0..402).map(|tick| json!({"values": {"lamp": tick / 4 % 2}}))).to_string(),
    );
    let steps = service.get("v/projection?steps=8")["steps"].as_array().unwrap().clone();
    let lit = Vec::from_iter(steps.iter().map(|step| step["values"]["lamp"].as_f64().unwrap().round()));
    assert_eq!((lit, &steps[7]["time"]), (vec![0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0], &json!(409.0)));
    service.post("p/percepts", "(a) (b x) (c) ".repeat(30));
    for question in ["steps=4", "horizon=4.5"] {
        let steps = service.get(&format!("p/projection?{question}"))["steps"].as_array().unwrap().clone();
        assert_eq!(Vec::from_iter(steps.iter().map(|step| atom(&step["percept"]))), ["(a)", "(b x)", "(c)", "(a)"]);
    }
}

#[test]
fn a_socket_writes_frames_hears_projections_and_asks_questions_in_order() {
    let service = Service::start();
    let (mut listener, mut socket) = (service.socket("tank/ws?projection=4"), service.socket("tank/ws"));
    socket.send(json!({"type": "frames", "id": 1, "data": tank(200)}));
    socket.send(json!({"type": "projection", "id": 2, "data": {"steps": 4}}));
    socket.send(json!({"type": "decision", "id": 3}));
    socket.send(json!({"type": "projection", "id": 4, "data": {"steps": 0}}));
    let answers = [(); 4].map(|()| socket.next_of(&["ack", "projection", "decision", "error"]));
    assert_eq!(
        answers.each_ref().map(|answer| json!([answer["id"], answer["type"]])),
        [json!([1, "ack"]), json!([2, "projection"]), json!([3, "decision"]), json!([4, "error"])]
    );
    let expected = service.get("tank/projection?steps=4");
    assert_eq!([&answers[1]["steps"], &listener.next_of(&["projection"])["steps"]], [&expected["steps"]; 2]);
    assert_eq!(answers[2]["controls"], service.post("tank/decision", "")["controls"]);
}

#[test]
fn a_frozen_stream_follows_frames_and_learns_nothing_from_them() {
    let service = Service::start();
    service.post("tank/frames", tank(300));
    service.put("tank", json!({"frozen": true}));
    let question = json!({"frames": [{"values": {"level": 1}, "controls": {"valve": "open", "pump": 0}}]}).to_string();
    let answers = || {
        [
            service.post("tank/projection", &question)["steps"].take(),
            service.post("tank/decision", r#"{"values": {"level": 1}}"#)["candidates"].take(),
        ]
    };
    let before = answers();
    service.post(
        "tank/frames",
        tank(200).replace("open", "ajar") + r#"{"time": 400, "values": {"level": 2.5, "new": 1}}"#,
    );
    assert_eq!(answers(), before);
    assert_eq!(service.get("tank/projection?steps=1")["steps"][0]["time"], 402.0);
}

#[test]
fn recent_events_are_of_every_kind_and_do_not_depend_on_batching() {
    let mut service = Service::start();
    let (tank, others) =
        (tank(400), r#"{"on": []} {"on": []} {"on": ["door"]} {"track": "t", "predicate": "ring", "args": ["a"]}"#);
    service.post("whole/percepts", format!("{tank}{others}"));
    tank.lines().chain([others]).for_each(|line| drop(service.post("pieces/percepts", line)));
    service.kill();
    service.resume();
    let all = service.get("whole/recent");
    assert_eq!(
        (&all, all["events"].as_array().unwrap().len(), &all["missed"]),
        (&service.get("pieces/recent"), 256, &json!(true))
    );
    assert_eq!(
        Vec::from_iter(all["accuracy"].as_array().unwrap().iter().map(|it| it["seq"].as_u64().unwrap())),
        Vec::from_iter((8..=400).step_by(8))
    );
    let last = service.get("whole/recent?after=399");
    let brief = |event: &Value| {
        json!([event["seq"], event["time"], event["percepts"].get(0).map(atom), event["values"].is_object()])
    };
    let events = Value::from_iter(last["events"].as_array().unwrap().iter().map(brief));
    assert_eq!(
        (events, &last["missed"]),
        (
            json!([[400, 798.0, null, true], [403, 801.0, "(door+)", false], [404, 0.0, "(ring a)", false]]),
            &json!(false)
        )
    );
}
