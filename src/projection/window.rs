//! A part of a track at even steps, around a present.

use super::column::Column;
use super::term::Term;
use std::f64::consts::TAU;

/// How many steps before the present a window has.
pub const LAGS: usize = 47;

/// A track is settled once it has so many earlier frames. Before that it is harder to project, and other experts do
/// best.
pub const SETTLED: usize = 2;

#[derive(Clone)]
pub struct Window {
    /// One column after another, each oldest first.
    values: Vec<f64>,
    length: usize,
    /// The place of the present.
    now: usize,
    /// Seconds per step.
    pub pace: f64,
    /// How many frames really came before the present. Older steps repeat the first.
    depth: usize,
    /// What was learned after this `seq` must not be used, since it may reveal the outcome.
    pub as_of: u64,
    /// How many steps ahead are asked for.
    pub wanted_steps: usize,
    /// What each column's changes are multiplied by: degrees of longitude shrink toward the poles.
    factors: Vec<f64>,
}

impl Window {
    /// A window that knows only the present.
    pub fn new(columns: &[Column], row: &[f64], ahead: usize, pace: f64, depth: usize) -> Self {
        let length = LAGS + 1 + ahead;
        let factor = |column: &Column| {
            column.latitude.and_then(|at| row.get(at)).map_or(1.0, |north| north.to_radians().cos().max(0.02))
        };
        let (values, factors) = (vec![f64::NAN; columns.len() * length], columns.iter().map(factor).collect());
        let mut window = Self { values, length, now: LAGS, pace, depth, as_of: u64::MAX, wanted_steps: ahead, factors };
        row.iter().enumerate().for_each(|(column, &value)| window.column_mut(column)[LAGS] = value);
        window
    }

    pub fn column_mut(&mut self, column: usize) -> &mut [f64] {
        &mut self.values[column * self.length..][..self.length]
    }

    /// Fills an unknown past with the earliest value, and has each control hold until it is next given.
    pub fn pad(&mut self, columns: &[Column]) {
        for (values, column) in self.values.chunks_exact_mut(self.length).zip(columns) {
            for at in (0..LAGS).rev() {
                if values[at].is_nan() {
                    values[at] = values[at + 1];
                }
            }
            for at in (LAGS + 1..values.len()).filter(|_| column.is_control) {
                if values[at].is_nan() {
                    values[at] = values[at - 1];
                }
            }
        }
    }

    /// A column's value at the present that the window was made for.
    pub fn start(&self, column: usize) -> f64 {
        self.values[column * self.length + LAGS]
    }

    /// Every column's [start](Self::start).
    pub fn start_row(&self) -> Vec<f64> {
        (0..self.factors.len()).map(|column| self.start(column)).collect()
    }

    /// A column from the present on.
    pub fn ahead(&self, column: usize) -> &[f64] {
        &self.values[column * self.length..][self.now..self.length]
    }

    pub fn ahead_mut(&mut self, column: usize) -> &mut [f64] {
        &mut self.values[column * self.length..][self.now..self.length]
    }

    pub fn is_settled(&self) -> bool {
        self.steps_until_settled() == 0
    }

    pub fn steps_until_settled(&self) -> usize {
        SETTLED.saturating_sub(self.depth)
    }

    /// How many steps ahead it has room for.
    pub fn room(&self) -> usize {
        self.length - 1 - self.now
    }

    /// Makes a later step the present.
    pub fn advance(&mut self, steps: usize) {
        self.now += steps;
        self.depth += steps;
    }

    pub fn rewind(&mut self, steps: usize) {
        self.now -= steps;
        self.depth -= steps;
    }

    /// How much a column has changed at a step ahead, as the learners count it.
    pub fn change(&self, column: usize, step: usize) -> f64 {
        self.change_to(column, self.ahead(column)[step])
    }

    pub fn change_to(&self, column: usize, value: f64) -> f64 {
        (value - self.ahead(column)[0]) * self.factors[column]
    }

    /// A change as the learners count it, in the column's own unit.
    pub fn in_own_unit(&self, column: usize, change: f64) -> f64 {
        change / self.factors[column]
    }

    /// The mean size of a column's last changes, plus a part of its usual one. Errors are measured in this unit, so
    /// that intervals widen and narrow with the track's movement.
    pub fn volatility(&self, column: usize, of: &Column) -> f64 {
        let steps = self.depth.clamp(1, 16);
        let recent = &self.values[column * self.length..][self.now - steps..=self.now];
        let distance = recent.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f64>();
        distance * self.factors[column] / steps as f64 + of.usual_change / 4.0 + 1e-300
    }

    /// Writes a column's changes since each step, the earliest first, and 0 if it is unknown.
    pub fn write_lags(&self, column: usize, lags: &mut [f64]) {
        let (now, factor) = (self.ahead(column)[0], self.factors[column]);
        for (lag, earlier) in lags.iter_mut().zip(&self.values[column * self.length + self.now - LAGS..]) {
            *lag = if now.is_nan() { 0.0 } else { (now - earlier) * factor };
        }
    }

    /// NaN if its column is unknown.
    pub fn term(&self, term: Term) -> f64 {
        let at = |column: usize| column * self.length + self.now;
        let mean =
            |values: &[f64]| if let [one] = values { *one } else { values.iter().sum::<f64>() / values.len() as f64 };
        let turn = |column, origin, period| (self.values[at(column)] - origin) * TAU / period;
        match term {
            Term::Level { column, origin } => self.values[at(column)] - origin,
            Term::Sine { column, origin, period } => f64::sin(turn(column, origin, period)),
            Term::Versine { column, origin, period } => 2.0 * f64::sin(turn(column, origin, period) / 2.0).powi(2),
            Term::Change { column, lag, from, to } => {
                let earlier = mean(&self.values[at(column) + 1 - usize::from(to)..=at(column) - usize::from(from)]);
                (self.values[at(column) - usize::from(lag)] - earlier) * self.factors[column]
            }
            Term::Acceleration { column } => {
                self.term(Term::since(column, 1)) - self.term(Term::earlier_change(column))
            }
            Term::Plan { column, origin, from, to } => mean(&self.ahead(column)[from.into()..to.into()]) - origin,
            Term::Pace => self.pace.max(f64::MIN_POSITIVE).ln(),
        }
    }
}
