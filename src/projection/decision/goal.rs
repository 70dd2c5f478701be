//! A goal that a request states: targets for some features.

use crate::observation::{Name, Reading};
use crate::projection::layout::Layout;
use crate::projection::question::QuestionError;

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

pub struct StatedGoal<'a> {
    layout: &'a Layout,
    targets: Vec<ColumnTarget<'a>>,
}

/// A target as a value of a column.
struct ColumnTarget<'a> {
    name: &'a Name,
    column: usize,
    value: f64,
    weight: f64,
}

impl<'a> StatedGoal<'a> {
    pub fn new(layout: &'a Layout, targets: &'a [Target]) -> Result<Self, QuestionError> {
        let resolve = |Target { name, target, weight }: &'a Target| {
            let refuse = |reason: String| QuestionError::new(format!("goal.{name}"), reason);
            let feature = layout.feature(name).map_or_else(|| layout.known(name, false), Ok).map_err(refuse)?;
            feature.check(target).map_err(refuse)?;
            if !(0.0..=1e30).contains(weight) {
                return Err(refuse("its `weight` must be from 0 to 1e30".into()));
            }
            let (column, value) =
                feature.column.zip(target.number()).unwrap_or_else(|| (feature.level(target).unwrap_or_default(), 1.0));
            Ok(ColumnTarget { name, column, value, weight: *weight })
        };
        Ok(Self { layout, targets: targets.iter().map(resolve).collect::<Result<_, _>>()? })
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.targets.iter().map(|target| target.column)
    }

    /// Refuses a state that lacks something that the goal is about.
    pub fn check_known(&self, is_unknown: impl Fn(usize) -> bool) -> Result<(), QuestionError> {
        self.targets.iter().find(|target| is_unknown(target.column)).map_or(Ok(()), |ColumnTarget { name, .. }| {
            Err(QuestionError::new(format!("values.{name}"), "the goal is about it, so its value must be given"))
        })
    }

    /// What the row lacks costs nothing.
    pub fn cost(&self, row: &[f64]) -> f64 {
        let cost = |&ColumnTarget { column, value: target, weight, .. }: &ColumnTarget| {
            let value = row.get(column).filter(|value| !value.is_nan())?;
            Some(weight * (self.layout.columns()[column].nearest_turn(*value, target) - target).powi(2))
        };
        self.targets.iter().filter_map(cost).sum()
    }
}
