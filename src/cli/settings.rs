//! A stream's settings as the user names them: shipped with the program, in a file, or written out.

use super::output::harmless;
use crate::input;
use crate::model::{Settings, SettingsError};
use anyhow::Context;
use serde_json::{Value, json};
use std::path::Path;

pub const HELP: &str = "Settings for the stream: JSON, a JSON file, or suricata, process-log, home-assistant or ais. \
                        Several are merged in turn";

const SHIPPED: [(&str, &str); 4] = [
    ("suricata", include_str!("../../config/suricata.json")),
    ("process-log", include_str!("../../config/process-log.json")),
    ("home-assistant", include_str!("../../config/home-assistant.json")),
    ("ais", include_str!("../../config/ais.json")),
];

/// A change of settings, as `PUT` takes it.
pub type Patch = serde_json::Map<String, Value>;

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
    SHIPPED.into_iter().filter_map(|(name, _)| Some((name, Settings::default().merged(&patch(name).ok()?).ok()?)))
}

/// For a flag.
pub fn patch(name: &str) -> Result<Patch, String> {
    named(name, Path::new("")).map_err(|error| harmless(format!("{error:#}")))
}

/// The settings after each of some changes in turn.
pub fn merged(settings: Settings, patches: &[Patch]) -> Result<Settings, SettingsError> {
    patches.iter().try_fold(settings, |settings, patch| settings.merged(patch))
}

/// The one change that makes of `before` what all of these do, so that they apply whole or not at all.
pub fn combined(before: &Settings, patches: &[Patch]) -> Result<Patch, SettingsError> {
    match patches {
        [only] => Ok(only.clone()),
        _ => Ok(difference(&json!(before), &json!(merged(before.clone(), patches)?))),
    }
}

fn difference(before: &Value, after: &Value) -> Patch {
    let keys = [before, after].into_iter().filter_map(Value::as_object).flat_map(Patch::keys);
    let change = |key: &String| match (&before[key], &after[key]) {
        (before @ Value::Object(_), after @ Value::Object(_)) => difference(before, after).into(),
        (_, after) => after.clone(),
    };
    keys.filter(|key| before[key] != after[key]).map(|key| (key.clone(), change(key))).collect()
}
