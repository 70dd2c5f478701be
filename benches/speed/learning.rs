//! Taking observations in, giving them back, starting again and relearning.

use crate::harness::{Service, to_json};
use crate::inputs::{self, Input, batches};
use crate::timing::{Spread, heading, micros, row};
use portent::observation::Observation;
use serde_json::json;

/// So many more are posted one by one.
const SINGLES: usize = 300;

pub fn run(word: &str) {
    heading(
        "Microseconds an observation, in requests of 1,000; then for a request of one, and milliseconds for a restart.",
        &[
            "Input",
            "Observations",
            "Library",
            "HTTP",
            "WebSocket",
            "`send`",
            "History",
            "Relearn",
            "One, median",
            "99%",
            "Restart",
        ],
    );
    for input in inputs::all().iter().filter(|input| input.name.contains(word)) {
        for size in input.sizes() {
            let records = Vec::from_iter((input.make)().take(size + SINGLES));
            time(input, &records[..size], &records[size..]);
        }
    }
}

fn time(input: &Input, records: &[Observation], singles: &[Observation]) {
    let (mut model, mut service, route) = (input.model(), Service::start(), input.route);
    let batches = batches(records);
    let messages = Vec::from_iter(batches.iter().map(|batch| format!(r#"{{"type": "{route}", "data": {batch}}}"#)));
    for stream in ["http", "socket", "file"] {
        service.put(stream, input.settings.clone());
    }
    let library = micros(|| records.iter().for_each(|record| _ = model.observe(record, 0)));
    let http = micros(|| input.post(&service, "http", &batches));
    let mut socket = service.socket("socket/ws?track=none");
    let socket = micros(move || {
        for message in messages {
            socket.0.send(message.into()).unwrap();
            socket.next_of(&["ack"]);
        }
    });
    let mut lines = String::new();
    let history = micros(|| lines = service.text("http/history"));
    let send = micros(|| service.run(&["send", "file", "FILE"], lines).unwrap());
    let relearn = micros(|| service.put("file", json!({"percepts": {"window": 0.2}})));
    for stream in ["socket", "file"] {
        service.send("DELETE", stream, &[], "");
    }
    let (path, singles) = (format!("http/{route}"), singles.chunks(1).map(|single| to_json(single).to_string()));
    let single = Spread::of(singles.map(|body| micros(|| service.post(&path, body))));
    service.stop();
    let restart = micros(|| {
        service.resume();
        service.get("http/predictions")
    });
    let count = records.len() as f64;
    let each = [library, http, socket, send, history, relearn].map(|micros| micros / count);
    row(input.name, [count].into_iter().chain(each).chain([single.at(50), single.at(99), restart / 1e3]));
}
