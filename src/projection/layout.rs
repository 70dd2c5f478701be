//! Which column each feature and control has. Columns are only ever added, so older rows are merely shorter.

use super::column::{Column, Shape};
use super::feature::{Feature, listed};
use super::question::QuestionError;
use super::settings::{FeatureSettings, FrameSettings, Kind};
use super::window::Window;
use crate::observation::{Frame, MAX_FEATURES, Name, Reading, Readings};
use hashlink::LinkedHashMap;
use serde::{Deserialize, Serialize};
use std::hash::RandomState;

/// With so many columns, a category gets no more.
const MAX_COLUMNS: usize = MAX_FEATURES;
const LATITUDES: [&str; 2] = ["lat", "latitude"];
const LONGITUDES: [&str; 4] = ["lon", "long", "lng", "longitude"];

#[derive(Default, Serialize, Deserialize)]
pub struct Layout {
    columns: Vec<Column>,
    targets: Vec<usize>,
    features: Vec<Feature>,
    positions: LinkedHashMap<Name, usize, RandomState>,
}

impl Layout {
    #[inline]
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The columns that are projected.
    #[inline]
    pub fn targets(&self) -> &[usize] {
        &self.targets
    }

    /// With the controls.
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// Makes room for the names and categories in a frame, and returns whether it had new ones, or a new choice for a
    /// control.
    pub fn admit(&mut self, frame: &Frame, settings: &FrameSettings) -> bool {
        let (before, mut has_new_choice) = (self.columns.len(), false);
        for (place, (name, reading, is_control)) in frame.readings().enumerate() {
            let at = match self.position(name, place) {
                Some(at) => at,
                None if self.features.len() == MAX_FEATURES || !settings.of(name).accepts(reading) => continue,
                None => self.add(name, reading, is_control || settings.controls.contains(name), settings.of(name)),
            };
            has_new_choice |= self.features[at].note_choice(reading);
            if self.features[at].needs_level(reading) && self.columns.len() < MAX_COLUMNS {
                let column = self.add_column(Column::new(Shape::Indicator, self.features[at].is_control, None));
                self.features[at].add_level(reading.clone(), column);
            }
        }
        if self.columns.len() > before {
            self.pair_coordinates(frame);
        }
        has_new_choice || self.columns.len() > before
    }

    /// Adds a row to the columns' statistics. Returns whether any has just found outliers among its first values.
    pub fn note(&mut self, row: &[f64], last_change: impl Fn(usize) -> Option<f64>) -> bool {
        let given = self.columns.iter_mut().zip(row).enumerate().filter(|(_, (_, value))| !value.is_nan());
        given.fold(false, |any, (at, (column, &value))| column.note(value, last_change(at)) | any)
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

    /// Says what in a question's frame cannot be read.
    pub fn check(&self, frame: &Frame) -> Result<(), QuestionError> {
        frame.readings().try_for_each(|(name, reading, is_control)| {
            let refuse = |reason| {
                QuestionError::new(format!("{}.{name}", if is_control { "controls" } else { "values" }), reason)
            };
            let feature = self.feature(name).map_or_else(|| self.known(name, is_control), Ok).map_err(refuse)?;
            feature.check_type(reading).map_err(refuse)
        })
    }

    /// Writes the controls of each step into a window. Each holds until it is given again.
    pub fn write_plan(&self, plan: &[Readings], window: &mut Window) -> Result<(), QuestionError> {
        let mut row = window.start_row();
        for step in (1..=window.room()).filter(|_| !plan.is_empty()) {
            let controls = plan.get(step - 1).into_iter().flatten();
            for (name, reading) in controls.filter_map(|(name, reading)| Some((name, reading.as_ref()?))) {
                let refuse = |reason| QuestionError::new(format!("controls[{}].{name}", step - 1), reason);
                let control = self.known(name, true).map_err(refuse)?;
                control.check(reading).map_err(refuse)?;
                control.write(reading, &mut row);
            }
            self.controls().for_each(|column| window.ahead_mut(column)[step] = row[column]);
        }
        Ok(())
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
        self.features.push(Feature::new(name.clone(), is_control, column, settings));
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
        self.columns[north].make_latitude();
        self.columns[east].make_longitude(north);
    }
}
