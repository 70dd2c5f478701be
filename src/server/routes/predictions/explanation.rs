//! Why a prediction is made, on the wire. Atoms are atom text, in order of arrival.

use crate::observation::{Name, Percept};
use crate::percept;
use crate::server::wire::convert;
use serde::Serialize;
use utoipa::ToSchema;

/// Why a percept is predicted.
#[derive(Serialize, ToSchema)]
pub struct Explanation {
    /// The closest past situation that led to such a percept; null if there is none.
    #[schema(required)]
    precedent: Option<Precedent>,
    /// The precedent's constants that have a counterpart in the present.
    mapping: Vec<Binding>,
    /// The atoms that the precedent and the present have in common, with variables for constants.
    #[schema(example = json!(["(loc+ ?1 ?2)"]))]
    generic_space: Vec<String>,
    /// The precedent in the constants of the present; null if there is none.
    #[schema(required)]
    blend: Option<Blend>,
    /// Up to five things that weighed most in the prediction's favour, weightiest first.
    reasons: Vec<Reason>,
}

/// A past situation, and what followed it.
#[derive(Serialize, ToSchema)]
struct Precedent {
    #[schema(example = json!(["(loc+ Fox1 road)", "(goE Fox1 east)"]))]
    atoms: Vec<String>,
    #[schema(example = "(loc- Fox1 road)")]
    next: String,
    /// How often `next` followed it.
    count: u64,
    /// How often anything did.
    occasions: u64,
}

/// A constant of the precedent, and the one that plays its part in the present.
#[derive(Serialize, ToSchema)]
struct Binding {
    /// What stands for both in the generic space.
    #[schema(value_type = String, example = "?1")]
    variable: Name,
    #[schema(value_type = String, example = "Fox1")]
    then: Name,
    #[schema(value_type = String, example = "Fox2")]
    now: Name,
}

/// A past situation with its constants replaced by their counterparts.
#[derive(Serialize, ToSchema)]
struct Blend {
    atoms: Vec<String>,
    /// What followed it, likewise. With `auto`, `vomm`, `msb` and `sbm`, its constants may not be the prediction's.
    #[schema(example = "(loc- Fox2 road)")]
    next: String,
}

/// One thing that speaks for a prediction.
#[derive(Serialize, ToSchema)]
struct Reason {
    /// The predicate or constant that it speaks for; null for the whole percept.
    #[schema(value_type = Option<String>, required)]
    part: Option<Name>,
    /// In words, which may change between versions.
    evidence: String,
    /// Log-odds for `auto`, `msb` and `sbm`, and for the others a part of the prediction's probability.
    weight: f32,
}

impl From<percept::Explanation> for Explanation {
    fn from(percept::Explanation { analogy, reasons }: percept::Explanation) -> Self {
        let reasons = convert(reasons);
        let Some(analogy) = analogy else {
            return Self { precedent: None, mapping: Vec::new(), generic_space: Vec::new(), blend: None, reasons };
        };
        let percept::Analogy { precedent, follower, count, occasions, blend, blended_follower, .. } = analogy;
        let texts = |atoms: Vec<Percept>| atoms.iter().map(Percept::to_string).collect();
        Self {
            precedent: Some(Precedent { atoms: texts(precedent), next: follower.to_string(), count, occasions }),
            mapping: convert(analogy.bindings),
            generic_space: texts(analogy.generic_space),
            blend: Some(Blend { atoms: texts(blend), next: blended_follower.to_string() }),
            reasons,
        }
    }
}

impl From<percept::Binding> for Binding {
    fn from(percept::Binding { variable, then, now }: percept::Binding) -> Self {
        Self { variable, then, now }
    }
}

impl From<percept::Reason> for Reason {
    fn from(percept::Reason { part, evidence, weight }: percept::Reason) -> Self {
        Self { part, evidence, weight }
    }
}
