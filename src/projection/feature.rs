//! A named feature or control, and the columns that stand for it.

use super::control_values::ControlValues;
use super::label::is_same_label;
use super::settings::FeatureSettings;
use crate::observation::{Name, Reading};
use serde::{Deserialize, Serialize};

/// A category's first so many values get a column. Later ones are all alike to the learners.
const MAX_LEVELS: usize = 16;

/// A feature or a control.
#[derive(Serialize, Deserialize)]
pub struct Feature {
    pub name: Name,
    pub is_control: bool,
    /// None for a category.
    pub column: Option<usize>,
    levels: Vec<Level>,
    /// Of a numeric control.
    pub given: ControlValues,
    pub settings: FeatureSettings,
}

/// One of a category's values.
#[derive(Serialize, Deserialize)]
struct Level {
    reading: Reading,
    column: usize,
}

impl Feature {
    pub fn new(name: Name, is_control: bool, column: Option<usize>, settings: FeatureSettings) -> Self {
        Self { name, is_control, column, levels: Vec::new(), given: ControlValues::default(), settings }
    }

    /// Notes a value of a numeric control, and returns whether it is a new choice.
    pub fn note_choice(&mut self, reading: &Reading) -> bool {
        self.is_control && self.settings.number(reading).is_some() && self.given.note(reading)
    }

    /// Whether it is a category that lacks this value, and has room for it.
    pub fn needs_level(&self, reading: &Reading) -> bool {
        self.column.is_none() && self.levels.len() < MAX_LEVELS && self.level(reading).is_none()
    }

    pub fn add_level(&mut self, reading: Reading, column: usize) {
        self.levels.push(Level { reading, column });
    }

    /// A category's values.
    pub fn levels(&self) -> impl Iterator<Item = &Reading> {
        self.levels.iter().map(|level| &level.reading)
    }

    /// The column of one of a category's values.
    pub fn level(&self, reading: &Reading) -> Option<usize> {
        self.levels.iter().find(|level| is_same_label(&level.reading, reading)).map(|level| level.column)
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> + Clone {
        self.column.into_iter().chain(self.levels.iter().map(|level| level.column))
    }

    /// Leaves the row as it is if the reading is of the wrong type or out of range.
    pub fn write(&self, reading: &Reading, row: &mut [f64]) {
        match self.column {
            Some(column) => row[column] = self.settings.number(reading).unwrap_or(row[column]),
            None => {
                let chosen = self.level(reading);
                self.levels.iter().for_each(|level| row[level.column] = f64::from(Some(level.column) == chosen));
            }
        }
    }

    /// The value of a category whose column has the largest share. If none has any, it stays as it was at the `start`.
    pub fn likeliest_level(&self, share: impl Fn(usize) -> f64, start: impl Fn(usize) -> f64) -> Option<Reading> {
        let score = |level: &Level| (share(level.column) + 0.01 * start(level.column)).max(0.0);
        let likeliest = self.levels.iter().max_by(|a, b| score(a).total_cmp(&score(b)))?;
        let was_known = self.columns().any(|column| start(column) > 0.0);
        (was_known || score(likeliest) > 0.5).then(|| likeliest.reading.clone())
    }

    /// Says why it cannot have a value, if it cannot.
    pub fn check(&self, reading: &Reading) -> Result<(), String> {
        match self.column {
            Some(_) if reading.number().is_none() => Err(format!("{reading} is not a number")),
            Some(_) if self.settings.number(reading).is_none() => Err(format!("{reading} is outside its `range`")),
            None if self.level(reading).is_none() => Err(format!(
                "{reading} has not been learned; there are {}",
                listed(self.levels().map(Reading::to_string))
            )),
            _ => Ok(()),
        }
    }

    /// Like [`Self::check`], but allows what a frame could have had: a number out of its `range`, which is missing, or
    /// one more value of a category that is full.
    pub fn check_type(&self, reading: &Reading) -> Result<(), String> {
        let is_allowed =
            if self.column.is_some() { reading.number().is_some() } else { self.levels.len() == MAX_LEVELS };
        if is_allowed { Ok(()) } else { self.check(reading) }
    }
}

/// The first few, for an error message.
pub fn listed(items: impl Iterator<Item = String>) -> String {
    let items = Vec::from_iter(items.take(MAX_LEVELS).map(|item| item.chars().take(40).collect::<String>()));
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
