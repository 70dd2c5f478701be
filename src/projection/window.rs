//! A stretch of a track at even steps, around a present, and the terms by which situations are compared.

use super::column::{Column, Shape};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;

/// How many steps before the present a window has.
pub const LAGS: usize = 47;

/// With fewer frames before it, a present is harder to project and suits other experts.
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
    pub depth: usize,
    /// What was learned after this `seq` must not be used, since it may give the outcome away.
    pub as_of: u64,
    /// How many steps ahead are asked for.
    pub wanted: usize,
    /// What each column's changes are multiplied by: degrees of longitude shrink toward the poles.
    stretches: Vec<f64>,
}

/// A number that describes a situation. Steps are counted back from the present, or for a plan forward.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Term {
    Level {
        column: usize,
        origin: f64,
    },
    Sine {
        column: usize,
        origin: f64,
        period: f64,
    },
    Versine {
        column: usize,
        origin: f64,
        period: f64,
    },
    /// The value at `lag`, less the mean of those from `from` to before `to`.
    Change {
        column: usize,
        lag: u8,
        from: u8,
        to: u8,
    },
    /// By how much the last change differs from the one before.
    Bend {
        column: usize,
    },
    /// The mean of a control from `from` to before `to`.
    Plan {
        column: usize,
        origin: f64,
        from: u8,
        to: u8,
    },
    Pace,
}

impl Window {
    /// A window that knows only the present.
    pub fn new(columns: &[Column], row: &[f64], ahead: usize, pace: f64, depth: usize) -> Self {
        let length = LAGS + 1 + ahead;
        let stretch = |column: &Column| {
            column.latitude.and_then(|at| row.get(at)).map_or(1.0, |north| north.to_radians().cos().max(0.02))
        };
        let (values, stretches) = (vec![f64::NAN; columns.len() * length], columns.iter().map(stretch).collect());
        let mut window = Self { values, length, now: LAGS, pace, depth, as_of: u64::MAX, wanted: ahead, stretches };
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

    /// A column from the present on.
    pub fn ahead(&self, column: usize) -> &[f64] {
        &self.values[column * self.length..][self.now..self.length]
    }

    pub fn ahead_mut(&mut self, column: usize) -> &mut [f64] {
        &mut self.values[column * self.length..][self.now..self.length]
    }

    pub fn is_settled(&self) -> bool {
        self.depth >= SETTLED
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
        (value - self.ahead(column)[0]) * self.stretches[column]
    }

    /// A change as the learners count it, in the column's own unit.
    pub fn unstretched(&self, column: usize, change: f64) -> f64 {
        change / self.stretches[column]
    }

    /// The mean size of a column's last changes.
    pub fn unrest(&self, column: usize) -> f64 {
        let steps = self.depth.clamp(1, 16);
        let recent = &self.values[column * self.length..][self.now - steps..=self.now];
        recent.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f64>() * self.stretches[column] / steps as f64
    }

    /// Writes a column's changes since each step, the earliest first, and 0 if it is unknown.
    pub fn write_lags(&self, column: usize, lags: &mut [f64]) {
        let (now, stretch) = (self.ahead(column)[0], self.stretches[column]);
        for (lag, earlier) in lags.iter_mut().zip(&self.values[column * self.length + self.now - LAGS..]) {
            *lag = if now.is_nan() { 0.0 } else { (now - earlier) * stretch };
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
                (self.values[at(column) - usize::from(lag)] - earlier) * self.stretches[column]
            }
            Term::Bend { column } => self.term(Term::since(column, 1)) - self.term(Term::earlier_change(column)),
            Term::Plan { column, origin, from, to } => mean(&self.ahead(column)[from.into()..to.into()]) - origin,
            Term::Pace => self.pace.max(f64::MIN_POSITIVE).ln(),
        }
    }
}

impl Term {
    pub fn column(self) -> Option<usize> {
        match self {
            Self::Level { column, .. }
            | Self::Sine { column, .. }
            | Self::Versine { column, .. }
            | Self::Change { column, .. }
            | Self::Bend { column }
            | Self::Plan { column, .. } => Some(column),
            Self::Pace => None,
        }
    }

    /// Where a column stands: its value, or for an angle the two sides of its direction.
    pub fn levels(column: usize, &Column { shape, origin, .. }: &Column) -> Vec<Self> {
        match shape {
            Shape::Angle { period } => {
                vec![Self::Sine { column, origin, period }, Self::Versine { column, origin, period }]
            }
            _ => vec![Self::Level { column, origin }],
        }
    }

    /// The change over the last `steps`.
    pub fn since(column: usize, steps: u8) -> Self {
        Self::Change { column, lag: 0, from: steps, to: steps + 1 }
    }

    /// The change in the step before the last.
    pub fn earlier_change(column: usize) -> Self {
        Self::Change { column, lag: 1, from: 2, to: 3 }
    }

    /// What a control will be over the steps before `reach`, in up to four blocks. None for a feature.
    pub fn plans(column: usize, of: &Column, reach: usize) -> impl Iterator<Item = Self> + use<> {
        let (later, origin) = (reach - 1, of.origin);
        let blocks = if of.is_control { later.min(4) } else { 0 };
        let edge = move |block| (1 + later * block / blocks) as u8;
        (0..blocks).map(move |block| Self::Plan { column, origin, from: edge(block), to: edge(block + 1) })
    }
}
