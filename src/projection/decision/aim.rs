//! A goal that a request states: targets for some features.

use crate::observation::{Name, Reading};
use crate::projection::QuestionError;
use crate::projection::layout::Layout;

/// Where one feature, or one control, should be.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// The feature or control.
    pub name: Name,
    /// A number, or a value of a category.
    pub target: Reading,
    /// What the square of its distance from there costs at each step.
    pub weight: f64,
}

pub struct Aim<'a> {
    layout: &'a Layout,
    /// Columns, each with its target and weight.
    terms: Vec<(usize, f64, f64)>,
}

impl<'a> Aim<'a> {
    pub fn new(layout: &'a Layout, targets: &[Target]) -> Result<Self, QuestionError> {
        let term = |Target { name, target, weight }: &Target| {
            let refuse = |reason: String| QuestionError::new(format!("goal.{name}"), reason);
            let feature = layout.feature(name).map_or_else(|| layout.known(name, false), Ok).map_err(refuse)?;
            feature.check(target).map_err(refuse)?;
            if !(0.0..=1e30).contains(weight) {
                return Err(refuse("its `weight` must be from 0 to 1e30".into()));
            }
            let (column, value) =
                feature.column.zip(target.number()).unwrap_or_else(|| (feature.level(target).unwrap_or_default(), 1.0));
            Ok((column, value, *weight))
        };
        Ok(Self { layout, terms: targets.iter().map(term).collect::<Result<_, _>>()? })
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.terms.iter().map(|&(column, ..)| column)
    }

    /// What the row lacks costs nothing.
    pub fn cost(&self, row: &[f64]) -> f64 {
        let cost = |&(column, target, weight): &(usize, f64, f64)| {
            let value = row.get(column).filter(|value| !value.is_nan())?;
            Some(weight * (self.layout.columns[column].nearest_turn(*value, target) - target).powi(2))
        };
        self.terms.iter().filter_map(cost).sum()
    }
}
