//! The numbers by which states and controls are compared when deciding. They need no past.

use crate::projection::column::Shape;
use crate::projection::layout::Layout;
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;

const MOST_ACTION_KEYS: usize = 48;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    /// The columns that make up a state.
    pub columns: Vec<usize>,
    pub state: Vec<Key>,
    pub action: Vec<Key>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Key {
    pub column: usize,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Form {
    Level,
    Wave {
        period: f64,
        phase: f64,
    },
    /// Whether a control has this value: numbers that stand for choices need not act in their order.
    Is(f64),
}

impl Basis {
    pub fn new(layout: &Layout, columns: Vec<usize>) -> Self {
        let state = columns.iter().flat_map(|&column| Key::all(layout, column)).collect();
        let mut action = Vec::from_iter(layout.controls().flat_map(|column| Key::all(layout, column)));
        for feature in layout.features().iter().filter(|feature| feature.is_control) {
            let choices = feature.given.choices().iter().filter_map(|choice| choice.number()).skip(2);
            action.extend(choices.filter_map(|value| Some(Key { column: feature.column?, form: Form::Is(value) })));
        }
        action.truncate(MOST_ACTION_KEYS);
        Self { columns, state, action }
    }

    pub fn state_of(&self, row: &[f64]) -> Vec<f64> {
        self.state.iter().map(|key| key.of(row)).collect()
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.state.iter().chain(&self.action)
    }
}

impl Key {
    fn all(layout: &Layout, column: usize) -> Vec<Self> {
        match layout.columns()[column].shape {
            Shape::Angle { period } => {
                [0.0, 0.25].map(|phase| Self { column, form: Form::Wave { period, phase } }).into()
            }
            _ => vec![Self { column, form: Form::Level }],
        }
    }

    /// NaN if the row lacks it.
    pub fn of(&self, row: &[f64]) -> f64 {
        let value = row.get(self.column).copied().unwrap_or(f64::NAN);
        match self.form {
            Form::Level => value,
            Form::Wave { period, phase } => ((value / period + phase) * TAU).sin(),
            Form::Is(choice) => f64::from(value == choice),
        }
    }

    /// By how much it differs between two rows; 0 if that is unknown.
    pub fn offset(&self, row: &[f64], from: &[f64]) -> f64 {
        Some(self.of(row) - self.of(from)).filter(|offset| !offset.is_nan()).unwrap_or(0.0)
    }
}
