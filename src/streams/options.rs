//! What the operator chooses for all streams.

use super::name::StreamName;
use crate::model::Settings;
use std::time::Duration;
use wildmatch::WildMatch;

/// Bounds and defaults for all streams.
#[derive(Clone, Debug)]
pub struct Options {
    /// The most streams.
    pub max_streams: usize,
    /// The most requests waiting for one stream.
    pub max_queue: usize,
    /// The most subscribers, over all streams.
    pub max_subscribers: usize,
    /// The most messages that a subscriber may leave unread before it is told that it has lagged.
    pub max_backlog: usize,
    /// The bytes of memory above which idle streams are put to disk. By default, most of what the process may use.
    pub memory_budget: Option<u64>,
    /// How long after one check of all logs for damage the next begins.
    pub verify_every: Duration,
    /// Settings for new streams, by a pattern of their name. The first that matches counts.
    pub presets: Vec<(WildMatch, Settings)>,
}

impl Options {
    pub(super) fn settings_for(&self, name: &StreamName) -> Settings {
        let preset = self.presets.iter().find(|(pattern, _)| pattern.matches(name.as_str()));
        preset.map(|(_, settings)| settings.clone()).unwrap_or_default()
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_streams: 100_000,
            max_queue: 4_096,
            max_subscribers: 10_000,
            max_backlog: 1_024,
            memory_budget: None,
            verify_every: Duration::from_secs(86_400),
            presets: Vec::new(),
        }
    }
}
