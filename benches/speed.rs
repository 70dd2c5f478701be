//! Times learning through each interface, on small and large inputs of several shapes. Run it with `cargo bench`.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/all/harness.rs"]
mod harness;

use harness::{Service, to_json};
use portent::model::{Model, Settings};
use portent::observation::{Frame, Name, Observation, Percept};
use portent::worlds::{Duel, Dungeon, Noise, Orbits, Robot};
use serde_json::json;
use std::time::Instant;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SIZES: [usize; 2] = [25_000, 250_000];

fn main() {
    println!("Microseconds per observation, and milliseconds to start again after a stop\n");
    println!("| Input | Observations | Library | HTTP, 1,000 each | WebSocket, 1,000 each | History | Restart |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (name, make) in [
        ("dungeon", (|len| Dungeon::new(11).take(len).collect()) as fn(usize) -> Vec<Observation>),
        ("20 symbols", |len| chain(len, 20, 0, 1)),
        ("5,000 predicates", |len| chain(len, 5_000, 1, 1)),
        ("12 arguments", |len| chain(len, 20, 12, 1)),
        ("20,000 tracks", |len| chain(len, 20, 2, 20_000)),
        ("robot, every tick", |len| Robot::new(11).take(len).collect()),
        ("changes of 100 sensors", |len| Noise::new(11, 100).take(len).collect()),
        ("changes of 1,000 sensors", |len| Noise::new(11, 1_000).take(len).collect()),
    ] {
        SIZES.into_iter().for_each(|len| time_batches(name, &make(len)));
    }
    for (name, make, sizes) in [
        ("orbits", (|len| Orbits::new(11).flatten().take(len).collect()) as fn(usize) -> Vec<Observation>, SIZES),
        ("8 springs", |len| springs(len, 8), [5_000, 50_000]),
        ("200 springs", |len| springs(len, 200), [300, 3_000]),
        ("duels, with controls and rewards", duels, [3_000, 30_000]),
    ] {
        sizes.into_iter().for_each(|len| time_batches(name, &make(len)));
    }
    time_single_requests();
    time_frames();
}

/// A ring of masses, each pulled toward its place and by a neighbour, and jostled.
fn springs(len: usize, count: usize) -> Vec<Observation> {
    let (mut random, mut masses) = (fastrand::Rng::with_seed(11), vec![[0.0; 2]; count]);
    let names = Vec::from_iter((0..count).map(|at| format!("x{at}")));
    let step = |_| {
        for at in 0..count {
            let ([place, speed], [neighbour, _]) = (masses[at], masses[(at + 1) % count]);
            let speed = 0.95 * speed - 0.05 * (2 + at % 5) as f64 * place + 0.01 * neighbour + 0.1 * random.f64();
            masses[at] = [place + speed, speed];
        }
        Frame::of(names.iter().zip(&masses).map(|(name, [place, _])| (name.as_str(), *place))).into()
    };
    (0..len).map(step).collect()
}

fn duels(len: usize) -> Vec<Observation> {
    let mut duel = Duel::new(11);
    std::iter::repeat_with(|| duel.watch().frames).flatten().take(len).collect()
}

fn time_frames() {
    let service = Service::start();
    println!(
        "\nMicroseconds for one request, from the 1,000th frame to the 2,000th\n\n| Request | Median | 99% | Worst |\n|---|--:|--:|--:|"
    );
    for (stream, frames) in
        [("springs-8", springs(2_000, 8)), ("springs-200", springs(2_000, 200)), ("duels", duels(2_000))]
    {
        service.post(&format!("{stream}/frames"), to_json(&frames[..1_000]).to_string());
        let mut times = [const { Vec::new() }; 3];
        for frame in frames[1_000..].iter().filter(|frame| frame.end.is_none()) {
            let (body, track) = (to_json(std::slice::from_ref(frame)).to_string(), &frame.track);
            times[0].push(micros(|| _ = service.post(&format!("{stream}/frames"), body)));
            times[1].push(micros(|| _ = service.text(&format!("{stream}/projection?steps=20&track={track}"))));
            if let Some(frame) = frame.frame().filter(|frame| !frame.controls.is_empty()) {
                let question = json!({"values": harness::named(&frame.values)}).to_string();
                times[2].push(micros(|| _ = service.post(&format!("{stream}/decision"), question)));
            }
        }
        for (request, mut times) in ["post a frame", "project 20 steps", "decide"].into_iter().zip(times) {
            times.sort_by(f64::total_cmp);
            if let Some(worst) = times.last() {
                println!(
                    "| {stream}: {request} | {:.0} | {:.0} | {worst:.0} |",
                    times[times.len() / 2],
                    times[times.len() * 99 / 100]
                );
            }
        }
    }
}

/// On each track, a predicate follows from the last four times in five. Half of the arguments stay as they were.
fn chain(len: usize, predicates: usize, arity: usize, tracks: usize) -> Vec<Observation> {
    let (mut random, mut states) = (fastrand::Rng::with_seed(11), vec![(0, vec![Name::from("c"); arity]); tracks]);
    let step = |_| {
        let track = random.usize(..tracks);
        let (predicate, args) = &mut states[track];
        *predicate = if random.u8(..5) > 0 { (*predicate * 7 + 3) % predicates } else { random.usize(..predicates) };
        args.iter_mut().skip(1).step_by(2).for_each(|arg| *arg = format!("c{}", random.u16(..500)).into());
        let percept = Percept { predicate: format!("p{predicate}").into(), args: args.clone() };
        Observation { track: track.to_string().into(), ..percept.into() }
    };
    (0..len).map(step).collect()
}

fn time_batches(name: &str, percepts: &[Observation]) {
    let (mut model, mut service) = (Model::new(&Settings::default()), Service::start());
    let batches: Vec<_> = percepts.chunks(1_000).map(|batch| to_json(batch).to_string()).collect();
    let messages: Vec<_> = batches.iter().map(|batch| format!(r#"{{"type": "percepts", "data": {batch}}}"#)).collect();
    let mut socket = service.socket("socket/ws?track=none");
    let [library, http, socket, history] = [
        micros(|| percepts.iter().for_each(|percept| _ = model.observe(percept, 0))),
        micros(|| batches.iter().for_each(|batch| _ = service.post("http/percepts", batch))),
        micros(move || {
            for batch in messages {
                socket.0.send(batch.into()).unwrap();
                socket.next_of(&["ack"]);
            }
        }),
        micros(|| _ = service.text("http/history")),
    ]
    .map(|micros| micros / percepts.len() as f64);
    service.send("DELETE", "socket", &[], "");
    service.stop();
    let restart = micros(|| {
        service.resume();
        service.get("http/predictions");
    });
    let len = percepts.len();
    println!("| {name} | {len} | {library:.1} | {http:.1} | {socket:.1} | {history:.1} | {:.0} |", restart / 1e3);
}

fn time_single_requests() {
    let service = Service::start();
    let bodies: Vec<_> = Dungeon::new(12).take(2_000).map(|percept| to_json(&[percept])).collect();
    println!(
        "\nMicroseconds for one request from one client, on the dungeon and on 250,000 robot ticks\n\n\
         | Request | Median | 99% |\n|---|--:|--:|"
    );
    let report = |name: &str, request: &mut dyn FnMut(&serde_json::Value)| {
        let mut times: Vec<_> = bodies.iter().map(|body| micros(|| request(body))).collect();
        times.sort_by(f64::total_cmp);
        println!("| {name} | {:.0} | {:.0} |", times[times.len() / 2], times[times.len() * 99 / 100]);
    };
    report("Post one percept", &mut |body| _ = service.post("s/percepts", body.to_string()));
    let mut socket = service.socket("s/ws");
    report("Write one on a WebSocket, until its push", &mut |body| {
        socket.send(json!({"type": "percepts", "data": body}));
        socket.next_of(&["predictions"]);
    });
    service.post("robot/vectors", to_json(&Vec::from_iter(Robot::new(12).take(250_000))).to_string());
    for query in [
        "s/predictions",
        "s/predictions?steps=10",
        "s/situations",
        "robot/predictions",
        "robot/fluents",
        "robot/episodes",
    ] {
        report(&format!("`{query}`"), &mut |_| _ = service.text(query));
    }
}

fn micros(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1e6
}
