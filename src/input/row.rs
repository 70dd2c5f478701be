//! A user's record, from a table or from JSON, as values by name.

use super::Fault;
use crate::mapping::Source;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::fmt;

/// What stands for a part of a name that is missing.
pub const PLACEHOLDER: &str = "_";

pub struct Row<'a> {
    /// Each name with its cell, or with its JSON as it was written.
    pub fields: Vec<(Cow<'a, str>, &'a str)>,
    pub is_json: bool,
}

/// A value, or none if it is absent, null or empty.
pub type Cell<'a> = Option<Cow<'a, str>>;

impl<'a> Row<'a> {
    pub fn of_cells(cells: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        Self { fields: cells.map(|(name, cell)| (name.into(), cell)).collect(), is_json: false }
    }

    pub fn of_json(object: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(object).map(|Members(fields)| Self { fields, is_json: true })
    }

    /// The field that has this name, or in which this pointer begins.
    pub fn position(&self, field: &str) -> Option<usize> {
        match field.strip_prefix('/').filter(|_| self.is_json) {
            Some(pointer) => self.named(&unescaped(pointer.split('/').next()?)),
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
        let Some(at) = self.position(field) else { return Ok(None) };
        let steps = field.strip_prefix('/').filter(|_| self.is_json).into_iter().flat_map(|it| it.split('/').skip(1));
        let mut raw = Some(self.fields[at].1);
        steps.for_each(|step| raw = raw.and_then(|raw| member(raw, &unescaped(step))));
        raw.map_or(Ok(None), |raw| self.cell(field, raw))
    }

    /// The value that a field has, given as it was written.
    pub fn cell(&self, field: &str, raw: &'a str) -> Result<Cell<'a>, Fault> {
        let text: Cow<str> = match raw.as_bytes() {
            _ if !self.is_json => raw.into(),
            b"null" => return Ok(None),
            [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => raw[1..raw.len() - 1].into(),
            [b'"', ..] => serde_json::from_str::<String>(raw).map_err(|error| Fault::new(field, error))?.into(),
            [b'{' | b'[', ..] => {
                return Err(Fault::new(
                    field,
                    "this holds several values; have the mapping point at one, as in /a/b or /a/0",
                ));
            }
            _ => raw.into(),
        };
        Ok(Some(text).filter(|text| !text.is_empty()))
    }
}

/// Whether names are the same but for letter case and the marks between words, as `Case ID` and `case_id` are.
pub fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|it| !matches!(it, ' ' | '_' | '-' | '.' | '/' | '\u{a0}')).flat_map(char::to_lowercase)
    }
    letters(one).eq(letters(other))
}

fn unescaped(step: &str) -> Cow<'_, str> {
    if step.contains('~') { step.replace("~1", "/").replace("~0", "~").into() } else { step.into() }
}

fn member<'a>(json: &'a str, step: &str) -> Option<&'a str> {
    if json.starts_with('[') {
        return serde_json::from_str::<Vec<&RawValue>>(json).ok()?.get(step.parse::<usize>().ok()?).map(|it| it.get());
    }
    let object = Row::of_json(json).ok()?;
    object.named(step).map(|at| object.fields[at].1)
}

struct Members<'a>(Vec<(Cow<'a, str>, &'a str)>);

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some((Key(name), value)) = object.next_entry::<_, &RawValue>()? {
            self.0.push((name, value.get()));
        }
        Ok(self)
    }
}
