//! Printing. Names come from users' data, so none of their control characters may reach a terminal.

use crate::observation::Percept;
use comfy_table::{Table, presets};
use serde_json::Value;
use std::borrow::Cow;
use std::io::{self, Write};

/// Text in which control characters are spelled out.
pub fn harmless(text: impl ToString) -> String {
    escaped(&text.to_string(), |it| it.escape_default().to_string()).into_owned()
}

/// An error with its causes. Only a fault in a config file is laid out over lines.
pub fn message(error: &anyhow::Error) -> String {
    let text = format!("{error:#}");
    if error.is::<config::ConfigError>() {
        Vec::from_iter(text.lines().map(harmless)).join("\n")
    } else {
        harmless(text)
    }
}

/// The same JSON, with escapes also for the control characters that JSON allows as they are.
pub fn harmless_json(json: &str) -> Cow<'_, str> {
    escaped(json, |it| format!("\\u{:04x}", u32::from(it)))
}

fn escaped(text: &str, escape: fn(char) -> String) -> Cow<'_, str> {
    // The marks that override the direction of text can make a line read as another.
    let is_harmful = |it: char| it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_harmful) {
        return text.into();
    }
    text.chars().map(|it| if is_harmful(it) { escape(it) } else { it.into() }).collect::<String>().into()
}

/// For text that is already harmless.
pub fn print(text: impl std::fmt::Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

pub fn print_json(value: &Value) -> io::Result<()> {
    print(harmless_json(&value.to_string()))
}

pub fn print_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN);
    table.set_header(header.iter().map(harmless));
    table.add_rows(rows.into_iter().map(|row| Vec::from_iter(row.into_iter().map(harmless))));
    print(table)
}

/// The items of a list in a reply.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A value of a reply, without quotes; nothing for null.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        value => value.to_string(),
    }
}

/// A prediction as atom text, with `?` for a constant never seen.
pub fn atom(prediction: &Value) -> String {
    let args = Vec::from_iter(items(&prediction["args"]).iter().map(|arg| arg.as_str().unwrap_or("?")));
    Percept::new(&plain(&prediction["predicate"]), &args).to_string()
}

pub fn percent(share: &Value) -> String {
    share.as_f64().map(|share| format!("{:.1}%", 100.0 * share)).unwrap_or_default()
}
