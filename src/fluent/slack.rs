//! How exactly the occurrences of two fluents must fit.

use super::catalog::{Catalog, Composite, Id};
use super::relation::Slack;
use super::settings::VectorSettings;

/// Gives each pair its [`Slack`], from the settings or else from what is learned of the pair and of its track.
#[derive(Clone, Copy)]
pub struct SlackRule {
    tolerance: Option<f64>,
    memory: Option<f64>,
    usual_gap: f64,
}

impl SlackRule {
    pub fn new(&VectorSettings { tolerance, memory, .. }: &VectorSettings, usual_gap: f64) -> Self {
        Self { tolerance, memory, usual_gap }
    }

    #[inline]
    pub fn between(&self, catalog: &Catalog, [x, y]: [Id; 2]) -> Slack {
        let tolerance = self.tolerance.unwrap_or(catalog[x].tolerance.min(catalog[y].tolerance));
        let pause = tolerance.max(self.memory.unwrap_or(self.usual_gap));
        Slack { tolerance, pause, memory: self.memory.unwrap_or(f64::INFINITY) }
    }

    /// Between the parts of a composite. A memory that is set overrides the pause that it has learned.
    #[inline]
    pub fn within(&self, catalog: &Catalog, composite: &Composite) -> Slack {
        let slack = self.between(catalog, composite.parts);
        if self.memory.is_some() { slack } else { Slack { pause: slack.pause.max(composite.long_pause), ..slack } }
    }
}
