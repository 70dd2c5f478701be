//! What a stream's owner may choose about learning from percepts.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

/// Settings of the percept learner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PerceptSettings {
    /// The method that ranks what comes next.
    pub predictor: Predictor,
    /// For how many seconds a point stays in the situation.
    pub window: f64,
    /// What a closing percept does to the situation.
    pub closings: Closings,
    /// How situations are compared, by the blending predictors and for explanations.
    pub blending: Blending,
    /// How much the stream remembers.
    pub limits: Limits,
}

/// A method of prediction.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Predictor {
    /// Picks the predicate and then each argument, mixing many small tables with weights learned online.
    #[default]
    Auto,
    /// Statistical look-up: what followed exactly this situation.
    Slt,
    /// Variable matching: what followed the situations that differ from this one only in the names of constants.
    Vm,
    /// A variable-order Markov model on a context tree.
    Vomm,
    /// Multiple simple Bayesian networks.
    Msb,
    /// A mixture of simple Bayesian networks, fitted by EM.
    Sbm,
    /// Single-scope blending, with constants mapped by backtracking.
    SsbBacktrack,
    /// Single-scope blending, with constants mapped by best-first search.
    SsbBestFirst,
    /// Single-scope blending, with constants mapped by A*.
    SsbAstar,
    /// Single-scope blending, with constants mapped by their types.
    SsbStructural,
}

/// How the constants of two situations are mapped to each other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Blending {
    /// Give up a path, or the whole search, once it can lead to no better mapping.
    pub max_len: bool,
    /// Of mappings with as many common atoms, take the one that matches most types.
    pub type_sort: bool,
    /// Bind only constants of the same type.
    pub type_pruning: bool,
    /// How many nodes best-first search and A* keep waiting.
    #[serde(deserialize_with = "up_to_a_million")]
    #[schema(minimum = 1, maximum = 1_000_000)]
    pub fringe: usize,
    /// The most steps of search for one prediction, over all the situations compared.
    #[serde(deserialize_with = "up_to_a_million")]
    #[schema(minimum = 1, maximum = 1_000_000)]
    pub steps: usize,
    /// Pass over a blend that would close an interval that is not open, or open one that is, unless its precedent did.
    pub coherent: bool,
    /// Which to go by, of the situations that have as many atoms in common with the present.
    pub ties: Ties,
}

/// A choice among situations that have as many atoms in common with the present.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ties {
    /// Those whose newest atom matches the present's, and of them the smallest. All that remain vote.
    #[default]
    Closest,
    /// The one that occurred first, as in the paper.
    Earliest,
}

/// What a closing percept does to the situation, besides ending its interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Closings {
    /// It joins the situation as a point.
    #[default]
    Join,
    /// Nothing.
    Remove,
}

/// Bounds on a stream's memory. At each of them, what has gone unused for longest is forgotten.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Distinct predicates.
    pub predicates: usize,
    /// Distinct constants.
    pub constants: usize,
    /// Entries in each of the predictor's tables.
    pub contexts: usize,
    /// Rows of the situation table.
    pub situations: usize,
    /// Past percepts that chances are learned from.
    pub precedents: usize,
    /// Live tracks.
    pub tracks: usize,
    /// Open intervals on one track.
    pub intervals: usize,
}

impl Predictor {
    /// Whether it compares situations, so that one prediction may take the whole of [`Blending::steps`].
    pub fn searches(self) -> bool {
        matches!(self, Self::Vm | Self::SsbBacktrack | Self::SsbBestFirst | Self::SsbAstar | Self::SsbStructural)
    }
}

impl Default for PerceptSettings {
    fn default() -> Self {
        let (predictor, closings, blending, limits) = Default::default();
        Self { predictor, window: 0.1, closings, blending, limits }
    }
}

impl Default for Blending {
    fn default() -> Self {
        Self {
            max_len: true,
            type_sort: true,
            type_pruning: false,
            fringe: 1_000,
            steps: 10_000,
            coherent: true,
            ties: Ties::default(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            predicates: 50_000,
            constants: 100_000,
            contexts: 200_000,
            situations: 25_000,
            precedents: 25_000,
            tracks: 25_000,
            intervals: 1_000,
        }
    }
}

impl Limits {
    /// Each with its name.
    pub fn bounds(&self) -> [(&'static str, usize); 7] {
        let Self { predicates, constants, contexts, situations, precedents, tracks, intervals } = *self;
        [
            ("predicates", predicates),
            ("constants", constants),
            ("contexts", contexts),
            ("situations", situations),
            ("precedents", precedents),
            ("tracks", tracks),
            ("intervals", intervals),
        ]
    }
}

fn up_to_a_million<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let number = usize::deserialize(deserializer).ok().filter(|number| (1..=1_000_000).contains(number));
    number.ok_or_else(|| D::Error::custom("must be a whole number from 1 to 1,000,000"))
}
