//! Reading the steps of an answer off a projected window.

use super::answer::{Estimate, Step};
use super::column::Bounds;
use super::feature::Feature;
use super::layout::Layout;
use super::window::Window;
use crate::observation::{Name, Reading};

/// Half of an 80% interval of a normal variable, in standard deviations.
const NORMAL_MARGIN: f64 = 1.28;

pub struct StepReader<'a> {
    layout: &'a Layout,
    features: Vec<&'a Feature>,
    /// Of the present.
    time: f64,
    /// How many steps ahead to read at most. It may end within a step.
    reach: f64,
}

impl<'a> StepReader<'a> {
    /// It reads the features that the window has a value for.
    pub fn new(layout: &'a Layout, window: &Window, time: f64, reach: f64) -> Self {
        let is_known = |feature: &&Feature| feature.columns().any(|column| !window.start(column).is_nan());
        let features = layout.features().iter().filter(|feature| !feature.is_control).filter(is_known).collect();
        Self { layout, features, time, reach }
    }

    /// In the order of each step's estimates.
    pub fn names(&self) -> Vec<Name> {
        self.features.iter().map(|feature| feature.name.clone()).collect()
    }

    /// Steps with no intervals or confidence.
    pub fn values_only(&self, window: &Window, steps: usize) -> Vec<Step> {
        self.read(window, steps, |_, _| None, 0.0)
    }

    /// `margin` gives half the width of the interval of a column at a step.
    pub fn read(
        &self,
        window: &Window,
        steps: usize,
        margin: impl Fn(usize, f64) -> Option<f64>,
        familiarity: f64,
    ) -> Vec<Step> {
        let read = |step: usize| {
            let at = self.reach.min(step as f64);
            let value = |column| {
                let values = window.ahead(column);
                values[step] + (values[step - 1] - values[step]) * (step as f64 - at)
            };
            let estimate = |feature: &&Feature| match feature.column {
                Some(column) => self.number(column, value(column), window.start(column), margin(column, at)),
                None => {
                    Estimate { value: feature.likeliest_level(value, |column| window.start(column)), interval: None }
                }
            };
            let skill = |column| margin(column, at).map_or(0.0, |margin| self.skill(column, margin));
            let skills = self.features.iter().map(|feature| feature.columns().map(skill).fold(1.0, f64::min));
            let confidence =
                familiarity * skills.fold(0.0, |sum, skill| sum + skill) / self.features.len().max(1) as f64;
            let estimates = self.features.iter().map(estimate).collect();
            Step { time: self.time + at * window.pace, estimates, confidence: confidence as f32 }
        };
        (1..=steps).map(read).collect()
    }

    fn number(&self, column: usize, value: f64, start: f64, margin: Option<f64>) -> Estimate {
        let column = &self.layout.columns()[column];
        let (value, Bounds { low, high }) = (column.wrapped(value), column.projection_bounds(start));
        let margin = margin.map(|margin| column.widest_margin().min(margin));
        let interval = margin.map(|margin| [(value - margin).max(low), (value + margin).min(high)]);
        Estimate { value: Some(Reading::Real(value)), interval }
    }

    /// 1 for an exact projection, and 0 for one whose interval is as wide as that around the column's mean.
    fn skill(&self, column: usize, margin: f64) -> f64 {
        let of_mean = NORMAL_MARGIN * self.layout.columns()[column].spread;
        if of_mean > 0.0 { (1.0 - margin / of_mean).max(0.0) } else { 1.0 }
    }
}
