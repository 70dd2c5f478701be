//! Memory and cost over long streams whose names and tracks never return, and over many small streams.

use crate::harness::{Service, to_json};
use crate::inputs::{BATCH, Input, Records, SEED, batches, springs};
use crate::timing::{heading, micros, row};
use portent::observation::{Observation, Percept, Vector};

const TENTHS: usize = 10;
const SMALL_STREAMS: usize = 2_000;

pub fn run(word: &str) {
    heading(
        "One stream: microseconds an observation, resident MiB, and milliseconds to answer after a kill.",
        &["Kind", "Observations", "First tenth", "Sixth", "Last", "MiB at 70%", "At the end", "Restart"],
    );
    let endless =
        [("percepts", percepts(), 2_000_000), ("vectors", vectors(), 2_000_000), ("frames", frames(), 1_000_000)];
    for (route, records, count) in endless.into_iter().filter(|(route, ..)| route.contains(word)) {
        grow(route, records, count);
    }
    heading(
        &format!(
            "\n{SMALL_STREAMS} streams of 100 observations: KiB for each, and microseconds to post to each in turn."
        ),
        &["Kind", "KiB", "A post", "MiB in all under a budget of 64", "A post then"],
    );
    for input in ["dungeon", "robot", "orbits"].map(Input::named).iter().filter(|input| input.route.contains(word)) {
        let ([empty, full], post) = multiply(input, &[]);
        let ([_, bounded], waking_post) = multiply(input, &[("PORTENT_MEMORY_BUDGET", "64 MiB")]);
        row(input.route, [(full - empty) * 1024.0 / SMALL_STREAMS as f64, post, bounded, waking_post]);
    }
}

fn grow(route: &str, mut records: Records, count: usize) {
    let (mut service, path) = (Service::start(), format!("s/{route}"));
    let tenth = |_| {
        let batches = batches(&Vec::from_iter(records.by_ref().take(count / TENTHS)));
        let cost = micros(|| batches.iter().for_each(|batch| _ = service.post(&path, batch)));
        (cost / (batches.len() * BATCH) as f64, resident_mib(&service))
    };
    let (costs, sizes): (Vec<_>, Vec<_>) = (0..TENTHS).map(tenth).unzip();
    service.kill();
    let restart = micros(|| {
        service.resume();
        service.get("s/predictions")
    });
    row(route, [count as f64, costs[0], costs[5], costs[9], sizes[6], sizes[9], restart / 1e3]);
}

/// The resident MiB before and after, and the mean time of one more post to each stream.
fn multiply(input: &Input, variables: &[(&str, &str)]) -> ([f64; 2], f64) {
    let (service, mut records) = (Service::with(variables), (input.make)());
    let empty = resident_mib(&service);
    let mut post_to_each = |count| {
        let body = [to_json(&Vec::from_iter(records.by_ref().take(count))).to_string()];
        micros(|| (0..SMALL_STREAMS).for_each(|stream| input.post(&service, &stream.to_string(), &body)))
    };
    post_to_each(100);
    ([empty, resident_mib(&service)], post_to_each(1) / SMALL_STREAMS as f64)
}

fn resident_mib(service: &Service) -> f64 {
    service.metric("portent_process_resident_memory_bytes").expect("this runs on Linux") / f64::from(1 << 20)
}

fn on_tracks_of(length: usize, records: impl Iterator<Item = Observation> + 'static) -> Records {
    Box::new(
        records.enumerate().map(move |(at, record)| Observation { track: (at / length).to_string().into(), ..record }),
    )
}

fn percepts() -> Records {
    let mut random = fastrand::Rng::with_seed(SEED);
    let percept = move |at: usize| {
        let predicate = format!("p{}", (at + usize::from(random.u8(..5) == 0)) % 8);
        Percept::new(&predicate, &[&format!("a{}", at / 4), &format!("b{}", random.u8(..50))]).into()
    };
    on_tracks_of(8, (0..).map(percept))
}

/// Each track has four sensors of its own, and four that all share.
fn vectors() -> Records {
    let mut random = fastrand::Rng::with_seed(SEED);
    let vector = move |at: usize| {
        let on = [format!("own{}.{}", at / 20, random.u8(..4)), format!("shared{}", at % 4)];
        Vector::On(on.map(Into::into).into()).into()
    };
    on_tracks_of(20, (0..).map(vector))
}

fn frames() -> Records {
    on_tracks_of(20, springs(4))
}
