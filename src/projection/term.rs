//! The terms by which situations are compared.

use super::column::{Column, Shape};
use serde::{Deserialize, Serialize};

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
    Acceleration {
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

impl Term {
    pub fn column(self) -> Option<usize> {
        match self {
            Self::Level { column, .. }
            | Self::Sine { column, .. }
            | Self::Versine { column, .. }
            | Self::Change { column, .. }
            | Self::Acceleration { column }
            | Self::Plan { column, .. } => Some(column),
            Self::Pace => None,
        }
    }

    /// Where a column stands: its value, or for an angle its sine and versine.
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

    /// What a control will be over the steps before `last_step`, in up to four blocks. None for a feature.
    pub fn plans(column: usize, of: &Column, last_step: usize) -> impl Iterator<Item = Self> + use<> {
        let (later, origin) = (last_step - 1, of.origin);
        let blocks = if of.is_control { later.min(4) } else { 0 };
        let edge = move |block| (1 + later * block / blocks) as u8;
        (0..blocks).map(move |block| Self::Plan { column, origin, from: edge(block), to: edge(block + 1) })
    }
}
