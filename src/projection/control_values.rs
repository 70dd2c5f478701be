//! The values that a numeric control has been given, and how they were written.

use super::label::is_same_label;
use crate::observation::Reading;
use compact_str::ToCompactString;
use serde::{Deserialize, Serialize};

/// A control that has had more values than this is continuous.
const MOST_CHOICES: usize = 12;

#[derive(Default, Serialize, Deserialize)]
pub struct ControlValues {
    /// One more than the most, once it is continuous.
    values: Vec<Reading>,
    has_fractions: bool,
}

impl ControlValues {
    /// Returns whether the choices have changed.
    pub fn note(&mut self, reading: &Reading) -> bool {
        self.has_fractions |= match reading {
            Reading::Text(text) => text.trim().parse::<i64>().is_err(),
            other => !matches!(other, Reading::Whole(_)),
        };
        let is_new =
            self.values.len() <= MOST_CHOICES && !self.values.iter().any(|value| is_same_label(value, reading));
        self.values.extend(is_new.then(|| reading.clone()));
        is_new
    }

    /// None if it is continuous.
    pub fn choices(&self) -> &[Reading] {
        if self.values.len() <= MOST_CHOICES { &self.values } else { &[] }
    }

    pub fn is_whole(&self) -> bool {
        !self.has_fractions
    }

    /// A number, as the control's values are written.
    pub fn reading_of(&self, number: f64) -> Reading {
        let plain = if self.is_whole() { Reading::Whole(number as i64) } else { Reading::Real(number) };
        if let Some(Reading::Text(_)) = self.values.first() { Reading::Text(plain.to_compact_string()) } else { plain }
    }
}
