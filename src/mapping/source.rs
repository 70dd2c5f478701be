//! Where in a record a value comes from.

use crate::observation::{MAX_NAME_BYTES, Name};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const SOURCES: &str = r#"expected a name, a JSON pointer, {"const": "text"}, {"any": [...]}, or a list of these"#;
const FIELDS: &str = r#"expected a list of columns, or an object such as {"speed": "/gps/speed"}"#;

/// Where in a record a value comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Source {
    /// A column or field, or a JSON pointer if it begins with `/`.
    Field(Name),
    /// The same text for every record.
    Const(Name),
    /// The first of these that has a value.
    Any(Vec<Source>),
    /// All of these, with spaces between.
    Joined(Vec<Source>),
}

/// Sensors, features or controls, each with its source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Fields(pub Vec<(Name, Source)>);

impl Source {
    /// The fields that it names.
    pub fn fields(&self) -> Vec<&str> {
        match self {
            Self::Field(name) => vec![name],
            Self::Const(_) => Vec::new(),
            Self::Any(sources) | Self::Joined(sources) => sources.iter().flat_map(Self::fields).collect(),
        }
    }
}

impl TryFrom<Value> for Source {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let list = |items: Vec<Value>| match items.is_empty() {
            true => Err(SOURCES),
            false => items.into_iter().map(Self::try_from).collect(),
        };
        match value {
            Value::String(name) if !name.is_empty() => Ok(Self::Field(name.into())),
            Value::Array(items) => list(items).map(Self::Joined),
            Value::Object(object) if object.len() == 1 => match object.into_iter().next() {
                Some((key, text)) if key == "const" => {
                    scalar(&text).map(|text| Self::Const(text.into())).ok_or(SOURCES)
                }
                Some((key, Value::Array(items))) if key == "any" => list(items).map(Self::Any),
                _ => Err(SOURCES),
            },
            _ => Err(SOURCES),
        }
    }
}

impl From<Source> for Value {
    fn from(source: Source) -> Self {
        match source {
            Source::Field(name) => json!(name),
            Source::Const(text) => json!({"const": text}),
            Source::Any(sources) => json!({"any": sources}),
            Source::Joined(sources) => json!(sources),
        }
    }
}

impl TryFrom<Value> for Fields {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let field = |(name, source): (String, Value)| match (1..=MAX_NAME_BYTES).contains(&name.len()) {
            true => Ok((Name::from(name), Source::try_from(source)?)),
            false => Err(FIELDS),
        };
        let column = |item: Value| field((item.as_str().ok_or(FIELDS)?.trim_start_matches('/').into(), item));
        let mut fields: Vec<_> = match value {
            Value::Array(items) => items.into_iter().map(column).collect::<Result<_, _>>()?,
            Value::Object(object) => object.into_iter().map(field).collect::<Result<_, _>>()?,
            _ => return Err(FIELDS),
        };
        // Either spelling gives the same fields, in the same order.
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        fields.dedup_by(|a, b| a.0 == b.0);
        Ok(Self(fields))
    }
}

impl From<Fields> for Value {
    /// As a list where one will do, since a later patch can replace a list but only merge into an object.
    fn from(Fields(fields): Fields) -> Self {
        let is_column = |(name, source): &(Name, Source)| match source {
            Source::Field(field) => field.trim_start_matches('/') == name,
            _ => false,
        };
        if fields.iter().all(is_column) {
            return fields.into_iter().map(|(_, source)| source).collect();
        }
        fields.into_iter().collect()
    }
}

/// A string, number or truth value as text.
pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
