//! A record as it is written, and its values by name.

use super::error::{Fault, Reason, reported};
use super::values::MAX_PATH_BYTES;
use crate::mapping::Source;
use crate::observation::{MAX_SENSORS, Name};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// The columns that need no mapping. The first four are for the time.
pub const OWN_COLUMNS: [&str; 9] =
    ["time", "timestamp", "datetime", "date", "track", "predicate", "sensor", "state", "reward"];
/// What stands for a part of a name that is missing.
pub const PLACEHOLDER: &str = "_";

pub struct Record {
    pub line: usize,
    pub body: Body,
}

pub enum Body {
    /// A JSON object, or a line of anything else.
    Text(Vec<u8>),
    /// The header of a table, and the cells of a row. Those that are left off the end are empty.
    Cells(Arc<Header>, Vec<Name>),
    Fields(Vec<(Name, Name)>),
}

/// The names of a table's columns.
#[derive(Default)]
pub struct Header {
    pub names: Vec<Name>,
    /// Whether tabs only line the columns up, so that a run of them is one and no cell can be left out.
    pub is_aligned: bool,
}

pub struct Row<'a> {
    /// Each name with its cell, or with its JSON as it was written.
    pub fields: Vec<(Cow<'a, str>, &'a str)>,
    pub is_json: bool,
}

/// A value, or none if it is absent, null or empty.
pub type Cell<'a> = Option<Cow<'a, str>>;

impl Body {
    pub fn text_bytes(&self) -> usize {
        match self {
            Self::Text(text) => text.trim_ascii_end().len(),
            Self::Cells(_, cells) => cells.iter().map(Name::len).sum(),
            Self::Fields(fields) => fields.iter().map(|(name, value)| name.len() + value.len()).sum(),
        }
    }

    /// Roughly how many bytes of memory it takes.
    pub fn size(&self) -> usize {
        let cells = if let Self::Cells(_, cells) = self { size_of_val(&cells[..]) } else { 0 };
        size_of::<Record>() + cells + self.text_bytes()
    }
}

impl Header {
    pub fn row<'a>(&'a self, cells: &'a [Name]) -> Result<Row<'a>, Fault> {
        let width = self.names.len();
        if cells.iter().skip(width).any(|cell| !cell.is_empty()) || self.is_aligned && cells.len() < width {
            return Err(Reason::RowWidth(cells.len(), width).into());
        }
        let cells = cells.iter().map(Name::as_str).chain(std::iter::repeat(""));
        Ok(Row::of_cells(self.names.iter().map(Name::as_str).zip(cells)))
    }
}

impl<'a> Row<'a> {
    pub fn of_cells(cells: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        Self { fields: cells.map(|(name, cell)| (name.into(), cell)).collect(), is_json: false }
    }

    /// The field that has this name, or in which this pointer begins.
    pub fn position(&self, field: &str) -> Option<usize> {
        match field.strip_prefix('/').filter(|_| self.is_json) {
            Some(pointer) => {
                self.named(&unescaped(&pointer[..pointer.bytes().position(|it| it == b'/').unwrap_or(pointer.len())]))
            }
            None => self.named(field),
        }
    }

    fn named(&self, name: &str) -> Option<usize> {
        let names = || self.fields.iter().map(|(name, _)| name);
        names().position(|it| it == name).or_else(|| names().position(|it| is_same_name(it, name)))
    }

    /// Whether the fields of a source are there, even if they are empty.
    pub fn has(&self, source: &Source) -> bool {
        match source {
            Source::Field(field) => self.position(field).is_some(),
            Source::Const(_) => true,
            Source::Any(sources) => sources.iter().any(|source| self.has(source)),
            Source::Joined(sources) => sources.iter().all(|source| self.has(source)),
        }
    }

    pub fn get(&self, source: &'a Source) -> Result<Cell<'a>, Fault> {
        match source {
            Source::Field(field) => self.field(field),
            Source::Const(text) => Ok(Some(text.as_str().into())),
            Source::Any(sources) => sources.iter().find_map(|source| self.get(source).transpose()).transpose(),
            Source::Joined(sources) => {
                let parts = sources.iter().map(|source| self.get(source)).collect::<Result<Vec<_>, _>>()?;
                let texts = Vec::from_iter(parts.iter().map(|part| part.as_deref().unwrap_or(PLACEHOLDER)));
                Ok(parts.iter().any(Option::is_some).then(|| texts.join(" ").into()))
            }
        }
    }

    pub fn field(&self, field: &str) -> Result<Cell<'a>, Fault> {
        self.raw(field).map_or(Ok(None), |raw| self.cell(field, raw))
    }

    /// What a field holds, as it was written.
    pub fn raw(&self, field: &str) -> Option<&'a str> {
        let mut steps =
            field.strip_prefix('/').filter(|_| self.is_json).into_iter().flat_map(|it| it.split('/').skip(1));
        steps.try_fold(self.fields[self.position(field)?].1, |raw, step| {
            let inner = Row { fields: members(raw), is_json: true };
            inner.named(&unescaped(step)).map(|at| inner.fields[at].1)
        })
    }

    /// The value that a field has, given as it was written.
    pub fn cell(&self, field: &str, raw: &'a str) -> Result<Cell<'a>, Fault> {
        let text: Cow<str> = match raw.as_bytes() {
            _ if !self.is_json => raw.into(),
            b"null" => return Ok(None),
            [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => raw[1..raw.len() - 1].into(),
            [b'"', ..] => serde_json::from_str::<String>(raw).map_err(|it| reported(it).in_field(field))?.into(),
            [b'{' | b'[', ..] => return Err(Reason::SeveralValues.in_field(field)),
            _ => raw.into(),
        };
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    /// Whether it is JSON with content in Portent's own form. A lamp's `"on": true` is not that.
    pub fn has_own_content(&self) -> bool {
        let has_sensors = self.raw("on").is_some_and(|raw| self.is_nested(raw));
        has_sensors || self.is_json && ["predicate", "values", "bits"].iter().any(|it| self.position(it).is_some())
    }

    pub fn is_nested(&self, raw: &str) -> bool {
        self.is_json && raw.starts_with(['{', '['])
    }

    /// Adds each value within a nested one, named by its path, unless `skips` that path.
    pub fn flatten(
        &self,
        (path, raw): (Name, &'a str),
        skips: &impl Fn(&str) -> bool,
        leaves: &mut Vec<(Name, Cell<'a>)>,
    ) -> Result<(), Fault> {
        if path.len() > MAX_PATH_BYTES {
            return Err(Reason::PathTooLong(MAX_PATH_BYTES).in_field(&path));
        }
        if !self.is_nested(raw) {
            return self.cell(&path, raw).map(|cell| leaves.push((path, cell)));
        }
        let members = members(raw).into_iter().map(|(name, raw)| (path.clone() + "." + &name, raw));
        for member in members.filter(|(path, _)| !skips(path)) {
            if leaves.len() <= MAX_SENSORS {
                self.flatten(member, skips, leaves)?;
            }
        }
        Ok(())
    }
}

/// Whether names are the same but for letter case and the marks between words, as `Case ID` and `case_id` are.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let is_mark = |it: char| matches!(it, ' ' | '_' | '-' | '.' | '/' | '\u{a0}');
    let (mut one, mut other) = (one.chars().filter(|&it| !is_mark(it)), other.chars().filter(|&it| !is_mark(it)));
    loop {
        match (one.next(), other.next()) {
            (Some(one), Some(other)) if one.eq_ignore_ascii_case(&other) => {}
            (Some(one), Some(other)) if !one.is_ascii() && one.to_lowercase().eq(other.to_lowercase()) => {}
            (one, other) => return one == other,
        }
    }
}

fn unescaped(step: &str) -> Cow<'_, str> {
    if step.bytes().any(|byte| byte == b'~') { step.replace("~1", "/").replace("~0", "~").into() } else { step.into() }
}

/// Those of an object, or the items of an array, named by their places.
fn members(json: &str) -> Vec<(Cow<'_, str>, &str)> {
    if json.starts_with('[') {
        let items = serde_json::from_str::<Vec<&RawValue>>(json).unwrap_or_default();
        return items.into_iter().enumerate().map(|(at, item)| (at.to_string().into(), item.get())).collect();
    }
    serde_json::from_str(json).map(|object: Row| object.fields).unwrap_or_default()
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Row<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Row { fields: Vec::new(), is_json: true })
    }
}

impl<'de> Visitor<'de> for Row<'de> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some((Key(name), value)) = object.next_entry::<_, &RawValue>()? {
            self.fields.push((name, value.get()));
        }
        Ok(self)
    }
}
