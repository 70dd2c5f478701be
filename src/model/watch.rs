//! A watch as its owner writes it, and the rule that it comes to.

use super::rarity::SPAN;
use crate::observation::Name;
use crate::percept::Pattern;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use utoipa::ToSchema;

pub const MAX_WATCHES: usize = 32;
const MAX_NAME_BYTES: usize = 64;

/// Either `rarity_below` alone, or `atom` and `above` with `within` if need be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    /// Alerts when a smaller share of recent observations than this were at least as surprising.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rarity_below: Option<f64>,
    /// The pattern whose chance is watched.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, example = "(near+ a ?)")]
    pub atom: Option<Pattern>,
    /// Within how many seconds it is to come. Left out, before the track ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<f64>,
    /// Alerts when the chance rises above this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub above: Option<f64>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub enum Rule {
    Rarity { below: f64 },
    Chance { pattern: Pattern, within: Option<f64>, above: f64 },
}

impl Watch {
    /// An error has the field at fault and what is wrong with it.
    pub(super) fn rule(&self) -> Result<Rule, (&'static str, String)> {
        match *self {
            Self { rarity_below: Some(below), atom: None, within: None, above: None } => {
                let least = 1.0 / SPAN as f64;
                let rule = (least..1.0).contains(&below).then_some(Rule::Rarity { below });
                rule.ok_or_else(|| (".rarity_below", format!("must be at least {least} and less than 1")))
            }
            Self { rarity_below: None, atom: Some(ref pattern), within, above } => {
                let within = checked_within(within).map_err(|reason| (".within", reason.into()))?;
                let above = above.filter(|&above| above > 0.0 && above < 1.0);
                let above = above.ok_or_else(|| (".above", "must be given, more than 0 and less than 1".into()))?;
                Ok(Rule::Chance { pattern: pattern.clone(), within, above })
            }
            _ => Err(("", "must have either `rarity_below` alone, or `atom` and `above`; null removes a field".into())),
        }
    }
}

/// Checks the seconds that a chance looks ahead.
pub fn checked_within(within: Option<f64>) -> Result<Option<f64>, &'static str> {
    let is_valid = within.is_none_or(|within| (0.0..=1e9).contains(&within));
    is_valid.then_some(within).ok_or("must be from 0 to 1,000,000,000 seconds")
}

/// The path of the first setting that cannot be used, and what is wrong with it.
pub fn fault(watches: &BTreeMap<Name, Watch>) -> Option<(String, String)> {
    let is_name = |name: &Name| (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control);
    if watches.len() > MAX_WATCHES || !watches.keys().all(is_name) {
        let reason =
            format!("must be at most {MAX_WATCHES}, named by 1 to {MAX_NAME_BYTES} bytes with no control characters");
        return Some(("watches".into(), reason));
    }
    watches.iter().find_map(|(name, watch)| {
        let (field, reason) = watch.rule().err()?;
        Some((format!("watches.{name}{field}"), reason))
    })
}
