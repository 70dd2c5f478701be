//! How soon subscribers hear of a write, and what a small stream suffers from a large one.

use crate::harness::{Service, Socket, to_json};
use crate::inputs::{Input, dungeon};
use crate::timing::{Spread, heading, micros, row};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

const POSTS: usize = 500;

pub fn run(_: &str) {
    heading("Microseconds from the start of a post of one percept.", &["Until", "Median", "99%", "Worst"]);
    let bodies = Vec::from_iter(dungeon().take(POSTS).map(|percept| to_json(&[percept]).to_string()));
    let report = |name: &str, spread: Spread| row(name, [50, 99, 100].map(|percent| spread.at(percent)));
    let service = Service::start();
    let post_each = |stream: &str| {
        let path = format!("{stream}/percepts");
        Spread::of(bodies.iter().map(|body| micros(|| service.post(&path, body))))
    };
    report("Its reply", post_each("alone"));
    let commits =
        ["sum", "count"].map(|part| service.metric(&format!("portent_commit_duration_seconds_{part}")).unwrap());
    row("Of which the commit, on average", [Some(commits[0] / commits[1] * 1e6), None, None]);
    for subscribers in [1, 1_000] {
        let stream = format!("heard-by-{subscribers}");
        let mut sockets = Vec::from_iter((0..subscribers).map(|_| service.socket(&format!("{stream}/ws"))));
        let delays = bodies.iter().map(|body| until_all_have_heard(&service, &stream, body, &mut sockets));
        report(&format!("Its push has been read by {subscribers}"), Spread::of(delays));
    }
    for input in ["dungeon", "8 features"].map(Input::named) {
        let load = to_json(&Vec::from_iter((input.make)().take(20 * input.small))).to_string();
        let (is_done, path) = (AtomicBool::new(false), format!("large-{0}/{0}", input.route));
        let spread = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    service.client.post(&path, &load);
                }
            });
            let path = format!("small-{}/percepts", input.route);
            let times = bodies.iter().cycle().take(20 * POSTS).map(|body| micros(|| service.post(&path, body)));
            (Spread::of(times), is_done.store(true, Relaxed)).0
        });
        report(&format!("Its reply, while another stream takes bulk loads of {}", input.route), spread);
    }
}

fn until_all_have_heard(service: &Service, stream: &str, body: &str, sockets: &mut [Socket]) -> f64 {
    std::thread::scope(|scope| {
        let heard = scope.spawn(|| {
            sockets.iter_mut().for_each(|socket| _ = socket.0.read().unwrap());
            Instant::now()
        });
        let began = Instant::now();
        service.post(&format!("{stream}/percepts"), body);
        (heard.join().unwrap() - began).as_secs_f64() * 1e6
    })
}
