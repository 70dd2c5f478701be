//! Tests of a value: which records count, and which states are on.

use super::source::scalar;
use crate::observation::Name;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use utoipa::ToSchema;
use wildmatch::WildMatchPattern;

const ON: [&str; 6] = ["1", "true", "on", "yes", "y", "t"];
const OFF: [&str; 6] = ["0", "false", "off", "no", "n", "f"];
const UNKNOWN: [&str; 12] =
    ["na", "n/a", "nan", "null", "-", "?", "unknown", "unavailable", "#n/a", "#div/0!", "#value!", "#num!"];

/// Values to match in any letter case, in which `*` is any text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Patterns(Vec<WildMatchPattern<'*', '\0'>>);

/// By field, what a record must have.
pub type Rules = BTreeMap<Name, Rule>;

/// What one field of a record must be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Rule(Tests);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tests {
    #[serde(skip_serializing_if = "Option::is_none")]
    is: Option<Patterns>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not: Option<Patterns>,
    #[serde(skip_serializing_if = "Option::is_none")]
    above: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    below: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    or: Option<Rules>,
}

/// Which values mean on, off and unknown. They match in any letter case, and `*` is any text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct States {
    /// Besides 1, true, on, yes, y and t.
    #[schema(value_type = Vec<String>)]
    pub on: Patterns,
    /// Besides 0, false, off, no, n and f.
    #[schema(value_type = Vec<String>)]
    pub off: Patterns,
    /// For features too. If null: NA, N/A, NaN, null, -, ?, unknown, unavailable, and errors such as #N/A.
    #[schema(value_type = Option<Vec<String>>)]
    pub unknown: Option<Patterns>,
}

impl Patterns {
    fn matches(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(text))
    }
}

impl Rule {
    /// Whether a value passes, which is empty if it is missing. Its `number` is asked for only if there is a bound.
    pub fn admits(&self, text: &str, number: impl FnOnce() -> Option<f64>) -> bool {
        let Tests { is, not, above, below, .. } = &self.0;
        let is_within = |number| above.is_none_or(|least| number > least) && below.is_none_or(|most| number < most);
        is.as_ref().is_none_or(|is| is.matches(text))
            && !not.as_ref().is_some_and(|not| not.matches(text))
            && (above.or(*below).is_none() || number().is_some_and(is_within))
    }

    /// The rules that a record may pass in place of this one.
    pub fn alternative(&self) -> Option<&Rules> {
        self.0.or.as_ref()
    }

    pub(super) fn field_count(&self) -> usize {
        1 + self.0.or.iter().flat_map(Rules::values).map(Self::field_count).sum::<usize>()
    }
}

impl States {
    /// Whether a value only says that there is none.
    pub fn is_unknown(&self, text: &str) -> bool {
        self.unknown.as_ref().map_or_else(|| is_among(text, &UNKNOWN), |unknown| unknown.matches(text))
    }

    /// Whether a value means on, if it means on or off.
    pub fn is_on(&self, text: &str) -> Option<bool> {
        let listed = [(&self.on, true), (&self.off, false)].into_iter().find(|(patterns, _)| patterns.matches(text));
        listed.map(|(_, is_on)| is_on).or_else(|| Self::truth(text))
    }

    /// Reads the usual spellings of true and false.
    pub fn truth(text: &str) -> Option<bool> {
        // A column of bits with a gap in it is often saved as 1.0 and 0.0.
        let bit = text.split_once(['.', ',']).filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
        let text = bit.filter(|(_, fraction)| fraction.len() != 3).map_or(text, |(whole, _)| whole);
        if is_among(text, &ON) { Some(true) } else { is_among(text, &OFF).then_some(false) }
    }
}

fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

impl TryFrom<Value> for Patterns {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let values = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let patterns =
            values.iter().map(|value| scalar(value).map(|text| WildMatchPattern::new_case_insensitive(&text)));
        patterns.collect::<Option<_>>().map(Self).ok_or("expected a value or a list of values")
    }
}

impl From<Patterns> for Value {
    fn from(patterns: Patterns) -> Self {
        patterns.0.iter().map(WildMatchPattern::pattern).collect()
    }
}

impl TryFrom<Value> for Rule {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let tests = if value.is_object() { value } else { json!({"is": value}) };
        serde_json::from_value(tests).map(Self).map_err(|error| error.to_string())
    }
}

impl From<Rule> for Value {
    fn from(Rule(tests): Rule) -> Self {
        match tests {
            Tests { is: Some(is), not: None, above: None, below: None, or: None } => is.into(),
            tests => json!(tests),
        }
    }
}
