//! Turning frames into the states of sensors.

use super::Learner;
use super::layout::are_one_label;
use super::settings::{FeatureSettings, Proposition};
use crate::observation::{Frame, Name, Reading};
use std::collections::HashMap;

impl Learner {
    /// The state of each proposition that a frame settles, given their states until now.
    pub fn propositions(&self, frame: &Frame, state: impl Fn(&str) -> Option<bool>) -> Vec<(Name, Option<bool>)> {
        if self.settings.propositions.is_empty() {
            return Vec::new();
        }
        let readings = HashMap::<_, _>::from_iter(frame.readings().map(|(name, reading, _)| (name, reading)));
        let settle = |(name, proposition): (&Name, &Proposition)| {
            let (reading, settings) = (readings.get(&proposition.feature)?, self.settings.of(&proposition.feature));
            Some((name.clone(), Some(proposition.holds(reading, settings, state(name) == Some(true))?)))
        };
        self.settings.propositions.iter().filter_map(settle).collect()
    }
}

impl Proposition {
    /// None if the reading counts as missing.
    fn holds(&self, reading: &Reading, settings: FeatureSettings, was_on: bool) -> Option<bool> {
        if let Some(label) = &self.is {
            return Some(are_one_label(reading, &Reading::Text(label.clone())));
        }
        let (value, slack) = (settings.number(reading)?, if was_on { self.hysteresis } else { 0.0 });
        Some(
            self.above.is_none_or(|above| value > above - slack)
                && self.below.is_none_or(|below| value < below + slack),
        )
    }
}
