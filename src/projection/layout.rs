//! Which column each feature and control has. Columns are only ever added, so older rows are merely shorter.

use super::QuestionError;
use super::column::{Column, Shape};
use super::settings::{FeatureSettings, FrameSettings, Kind};
use super::usage::Usage;
use crate::observation::{Frame, MAX_FEATURES, Name, Reading};
use compact_str::ToCompactString;
use hashlink::LinkedHashMap;
use serde::{Deserialize, Serialize};
use std::hash::RandomState;

/// A category's first so many values get a column. Later ones are all alike to the learners.
pub const MAX_LEVELS: usize = 16;
/// With so many columns, a category gets no more.
const MAX_COLUMNS: usize = MAX_FEATURES;
const LATITUDES: [&str; 2] = ["lat", "latitude"];
const LONGITUDES: [&str; 4] = ["lon", "long", "lng", "longitude"];

#[derive(Default, Serialize, Deserialize)]
pub struct Layout {
    pub columns: Vec<Column>,
    /// The columns that are projected.
    pub targets: Vec<usize>,
    pub features: Vec<Feature>,
    positions: LinkedHashMap<Name, usize, RandomState>,
}

/// A feature or a control.
#[derive(Serialize, Deserialize)]
pub struct Feature {
    pub name: Name,
    pub is_control: bool,
    /// None for a category.
    pub column: Option<usize>,
    /// A category's values, each with its column.
    pub levels: Vec<(Reading, usize)>,
    /// Of a numeric control.
    pub usage: Usage,
    settings: FeatureSettings,
}

impl Layout {
    /// Makes room for the names and categories in a frame, and returns whether it had new ones, or a new choice for a control.
    pub fn admit(&mut self, frame: &Frame, settings: &FrameSettings) -> bool {
        let (before, mut has_new_choice) = (self.columns.len(), false);
        for (place, (name, reading, is_control)) in frame.readings().enumerate() {
            let at = match self.position(name, place) {
                Some(at) => at,
                None if self.features.len() == MAX_FEATURES || !settings.of(name).accepts(reading) => continue,
                None => self.add(name, reading, is_control || settings.controls.contains(name), settings.of(name)),
            };
            let feature = &mut self.features[at];
            if feature.is_control && feature.settings.number(reading).is_some() {
                has_new_choice |= feature.usage.note(reading);
            }
            let feature = &self.features[at];
            let has_room = feature.levels.len() < MAX_LEVELS && self.columns.len() < MAX_COLUMNS;
            if feature.column.is_none() && has_room && feature.level(reading).is_none() {
                let column = self.add_column(Column::new(Shape::Indicator, feature.is_control, None));
                self.features[at].levels.push((reading.clone(), column));
            }
        }
        if self.columns.len() > before {
            self.pair_coordinates(frame);
        }
        has_new_choice || self.columns.len() > before
    }

    /// A frame's numbers by column, with NaN for what it does not give.
    pub fn row(&self, frame: &Frame) -> Vec<f64> {
        let mut row = vec![f64::NAN; self.columns.len()];
        for (place, (name, reading, _)) in frame.readings().enumerate() {
            if let Some(at) = self.position(name, place) {
                self.features[at].write(reading, &mut row);
            }
        }
        // Receivers that have no fix report a latitude of 91, and a longitude that means nothing.
        for (east, north) in self.columns.iter().enumerate().filter_map(|(east, column)| Some((east, column.latitude?)))
        {
            if row[north].abs() > 90.0 {
                (row[north], row[east]) = (f64::NAN, f64::NAN);
            }
        }
        row
    }

    /// Says what in a question's frame nothing could be made of. A number out of its `range` is only missing.
    pub fn check(&self, frame: &Frame) -> Result<(), QuestionError> {
        frame.readings().try_for_each(|(name, reading, is_control)| {
            let refuse = |reason| {
                QuestionError::new(format!("{}.{name}", if is_control { "controls" } else { "values" }), reason)
            };
            let feature = self.feature(name).map_or_else(|| self.known(name, is_control), Ok).map_err(refuse)?;
            let may_be =
                if feature.column.is_some() { reading.number().is_some() } else { feature.levels.len() == MAX_LEVELS };
            if may_be { Ok(()) } else { feature.check(reading).map_err(refuse) }
        })
    }

    /// A control or a feature that a question names, or what there is instead.
    pub fn known(&self, name: &str, is_control: bool) -> Result<&Feature, String> {
        self.feature(name).filter(|feature| feature.is_control == is_control).ok_or_else(|| {
            let others = self.features.iter().filter(|feature| feature.is_control == is_control);
            let kind = if is_control { "control" } else { "feature" };
            format!(
                "the stream has learned no such {kind}; it has {}",
                listed(others.map(|other| format!("`{}`", other.name)))
            )
        })
    }

    /// The path of the first setting by which a known feature or control would have been read differently.
    pub fn conflict(&self, old: &FrameSettings, new: &FrameSettings) -> Option<String> {
        let changes_role = |Feature { name, is_control, .. }: &Feature| {
            if new.controls.contains(name) { !is_control } else { old.controls.contains(name) }
        };
        if self.features.iter().any(changes_role) {
            return Some("controls".into());
        }
        self.features.iter().find_map(|Feature { name, settings, .. }| {
            Some(format!("features.{name}.{}", settings.first_difference(new.of(name))?))
        })
    }

    /// The columns of the controls.
    pub fn controls(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.columns.len()).filter(|&column| self.columns[column].is_control)
    }

    pub fn feature(&self, name: &str) -> Option<&Feature> {
        self.positions.get(name).map(|&at| &self.features[at])
    }

    /// Frames mostly keep one order, so `place` is tried first.
    fn position(&self, name: &Name, place: usize) -> Option<usize> {
        let is_in_place = self.features.get(place).is_some_and(|feature| feature.name == name);
        if is_in_place { Some(place) } else { self.positions.get(name).copied() }
    }

    fn add(&mut self, name: &Name, first: &Reading, is_control: bool, settings: FeatureSettings) -> usize {
        let column = (!settings.is_category(first)).then(|| {
            let period = settings.period.or((settings.kind == Some(Kind::Longitude)).then_some(360.0));
            let shape = period.map_or(Shape::Line, |period| Shape::Angle { period });
            self.add_column(Column::new(shape, is_control, settings.range))
        });
        self.positions.insert(name.clone(), self.features.len());
        self.features.push(Feature {
            name: name.clone(),
            is_control,
            column,
            levels: Vec::new(),
            usage: Usage::default(),
            settings,
        });
        self.features.len() - 1
    }

    fn add_column(&mut self, column: Column) -> usize {
        if !column.is_control {
            self.targets.push(self.columns.len());
        }
        self.columns.push(column);
        self.columns.len() - 1
    }

    /// A name counts only if both come first in one frame, with values that fit: `lat` alone may be a latency.
    fn pair_coordinates(&mut self, frame: &Frame) {
        let row = self.row(frame);
        let find = |kind, names: &[&str], most: f64| {
            self.features.iter().position(|feature| {
                let Some(column) = feature.column else { return false };
                let is_named = names.iter().any(|name| feature.name.eq_ignore_ascii_case(name));
                let is_likely = is_named && row[column].abs() <= most && self.columns[column].is_new();
                feature.settings.kind.map_or(is_likely, |set| set == kind)
            })
        };
        let pair = find(Kind::Latitude, &LATITUDES, 91.0).zip(find(Kind::Longitude, &LONGITUDES, 360.0));
        let Some([Some(north), Some(east)]) = pair.map(|(a, b)| [a, b].map(|at| self.features[at].column)) else {
            return;
        };
        let [low, high] = self.columns[north].range;
        self.columns[north].range = [low.max(-90.0), high.min(90.0)];
        (self.columns[east].shape, self.columns[east].latitude) = (Shape::Angle { period: 360.0 }, Some(north));
    }
}

impl Feature {
    /// Leaves the row as it is if the reading is of the wrong type or out of range.
    pub fn write(&self, reading: &Reading, row: &mut [f64]) {
        match self.column {
            Some(column) => row[column] = self.settings.number(reading).unwrap_or(row[column]),
            None => {
                let chosen = self.level(reading);
                self.levels.iter().for_each(|&(_, column)| row[column] = f64::from(Some(column) == chosen));
            }
        }
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> + Clone {
        self.column.into_iter().chain(self.levels.iter().map(|&(_, column)| column))
    }

    /// The value of a category that its columns speak for. Where they speak for none, it stays as it was at the `start`.
    pub fn likeliest_level(&self, share: impl Fn(usize) -> f64, start: impl Fn(usize) -> f64) -> Option<Reading> {
        let lean = |&(_, column): &(Reading, usize)| (share(column) + 0.01 * start(column)).max(0.0);
        let likeliest = self.levels.iter().max_by(|a, b| lean(a).total_cmp(&lean(b)))?;
        let was_known = self.columns().any(|column| start(column) > 0.0);
        (was_known || lean(likeliest) > 0.5).then(|| likeliest.0.clone())
    }

    /// Says why it cannot have a value, if it cannot.
    pub fn check(&self, reading: &Reading) -> Result<(), String> {
        match self.column {
            Some(_) if reading.number().is_none() => Err(format!("{reading} is not a number")),
            Some(_) if self.settings.number(reading).is_none() => Err(format!("{reading} is outside its `range`")),
            None if self.level(reading).is_none() => Err(format!(
                "{reading} has not been learned; there are {}",
                listed(self.levels.iter().map(|level| level.0.to_string()))
            )),
            _ => Ok(()),
        }
    }

    /// The column of one of a category's values.
    pub fn level(&self, reading: &Reading) -> Option<usize> {
        self.levels.iter().find(|(level, _)| are_one_label(level, reading)).map(|&(_, column)| column)
    }
}

/// `3`, `3.0` and `"3"` are one label.
pub fn are_one_label(one: &Reading, other: &Reading) -> bool {
    match (one, other) {
        (Reading::Text(text), Reading::Flag(flag)) | (Reading::Flag(flag), Reading::Text(text)) => {
            text.eq_ignore_ascii_case(&flag.to_compact_string())
        }
        _ => one == other || one.number().is_some_and(|number| other.number() == Some(number)),
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    let items = Vec::from_iter(items.take(MAX_LEVELS).map(|item| item.chars().take(40).collect::<String>()));
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
