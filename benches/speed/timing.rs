//! Measuring, and printing tables.

use std::time::{Duration, Instant};

/// A request is repeated so often, or for so long.
const REPEATS: (usize, Duration) = (1_000, Duration::from_millis(300));

/// Times in microseconds, shortest first.
pub struct Spread(Vec<f64>);

impl Spread {
    pub fn of(times: impl IntoIterator<Item = f64>) -> Self {
        let mut times = Vec::from_iter(times);
        times.sort_by(f64::total_cmp);
        Self(times)
    }

    pub fn repeating(mut work: impl FnMut()) -> Self {
        let began = Instant::now();
        let rounds = (0..REPEATS.0).take_while(|&round| round < 5 || began.elapsed() < REPEATS.1);
        Self::of(rounds.map(|_| micros(&mut work)))
    }

    pub fn at(&self, percent: usize) -> f64 {
        self.0[(self.0.len() * percent / 100).min(self.0.len() - 1)]
    }
}

pub fn micros<T>(work: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    std::hint::black_box(work());
    began.elapsed().as_secs_f64() * 1e6
}

pub fn heading(what: &str, columns: &[&str]) {
    println!("{what}\n\n| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}

/// A figure that is none leaves its cell empty.
pub fn row(name: &str, figures: impl IntoIterator<Item = impl Into<Option<f64>>>) {
    let cell = |figure: f64| format!("{figure:.*}", usize::from(figure < 10.0 && figure.fract() != 0.0));
    let cells = figures.into_iter().map(|figure| figure.into().map(cell).unwrap_or_default());
    println!("| {name} | {} |", Vec::from_iter(cells).join(" | "));
}
