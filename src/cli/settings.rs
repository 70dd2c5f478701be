//! A stream's settings as the user names them: shipped with the program, in a file, or written out.

use super::output::harmless;
use crate::input;
use crate::model::Settings;
use anyhow::Context;
use std::path::Path;

pub const HELP: &str = "Settings for the stream: JSON, a JSON file, or suricata, process-log, home-assistant or ais";

const SHIPPED: [(&str, &str); 4] = [
    ("suricata", include_str!("../../config/suricata.json")),
    ("process-log", include_str!("../../config/process-log.json")),
    ("home-assistant", include_str!("../../config/home-assistant.json")),
    ("ais", include_str!("../../config/ais.json")),
];

/// A change of settings, as `PUT` takes it.
pub type Patch = serde_json::Map<String, serde_json::Value>;

/// The path of a file is taken from `folder`.
pub fn named(name: &str, folder: &Path) -> anyhow::Result<Patch> {
    let text = match SHIPPED.iter().find(|(shipped, _)| *shipped == name) {
        Some((_, json)) => json.to_string(),
        None if name.trim_start().starts_with('{') => name.into(),
        None => {
            let shipped = SHIPPED.map(|(name, _)| name).join(", ");
            let bytes = std::fs::read(folder.join(name)).with_context(|| {
                format!("{name:?} is not a JSON object, a file that can be read, or one of {shipped}")
            })?;
            input::text(&bytes)?.into_owned()
        }
    };
    serde_json::from_str(&text).context("the settings must be a JSON object")
}

/// The settings that come with the program, by name.
pub fn shipped() -> impl Iterator<Item = (&'static str, Settings)> {
    SHIPPED.into_iter().filter_map(|(name, _)| Some((name, whole(name).ok()?)))
}

/// For a flag.
pub fn patch(name: &str) -> Result<Patch, String> {
    named(name, Path::new("")).map_err(|error| harmless(format!("{error:#}")))
}

/// For a flag that gives all of a stream's settings.
pub fn whole(name: &str) -> Result<Settings, String> {
    Settings::default().merged(&patch(name)?).map_err(harmless)
}
