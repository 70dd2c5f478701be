//! The shapes of fluents and episodes, in replies and in messages.

use super::track_name;
use crate::fluent;
use crate::observation::Name;
use serde::Serialize;
use utoipa::ToSchema;

/// A relation that holds between two sensors or fluents more often than chance would have it.
#[derive(Serialize, ToSchema)]
pub struct Fluent {
    #[schema(value_type = String, example = "(SWEB touch stop)")]
    expression: Name,
    #[schema(example = "touch starts with stop and outlasts it")]
    sentence: String,
    #[schema(value_type = Vec<String>)]
    sensors: Vec<Name>,
    /// 1 for a pair of sensors, and up to 4.
    depth: u8,
    /// How often it has occurred.
    count: u64,
    /// The natural logarithm of the odds that it has built up against chance.
    evidence: f32,
    /// The median seconds of its recent occurrences.
    duration: f32,
    /// One for its openings and one for its closings; an SE has one.
    tables: Vec<Table>,
}

/// Cohen's contingency table of the pairs of one kind of edges.
#[derive(Serialize, ToSchema)]
struct Table {
    /// How the second's edge stands to the first's: `opens-with`, `opens-after`, `closes-with`, `closes-after`, or
    /// `follows` for an opening after a closing.
    edges: &'static str,
    first: String,
    second: String,
    /// The rows are `first` and all else; the columns, `second` and all else.
    #[schema(value_type = Vec<Vec<u64>>, example = json!([[46, 3], [5, 410]]))]
    counts: [[u64; 2]; 2],
    chi_square: f32,
}

/// One occurrence of a fluent.
#[derive(Serialize, ToSchema)]
pub struct Episode {
    #[schema(value_type = String)]
    fluent: Name,
    /// Null for the default track.
    #[schema(value_type = Option<String>, required)]
    track: Option<Name>,
    start: f64,
    /// Null while it is under way.
    #[schema(required)]
    end: Option<f64>,
    /// The two occurrences that it is made of; empty while it is under way.
    parts: Vec<Part>,
}

#[derive(Serialize, ToSchema)]
struct Part {
    /// A sensor, or an expression.
    fluent: String,
    start: f64,
    end: f64,
}

/// A fluent that has begun. Until a closing settles it, one opening may begin several.
#[derive(Serialize, ToSchema)]
pub struct UnderWay {
    #[schema(value_type = String)]
    fluent: Name,
    start: f64,
    /// The changes that would complete it, in order.
    #[schema(value_type = Vec<String>, example = json!(["stop-", "touch-"]))]
    awaits: Vec<Name>,
}

impl From<fluent::Description> for Fluent {
    fn from(description: fluent::Description) -> Self {
        let fluent::Description { expression, sentence, sensors, depth, count, evidence, duration, parts, tables } =
            description;
        let table = |table: fluent::Contingency| Table {
            edges: table.edges.into(),
            first: parts[table.first].clone(),
            second: parts[1 - table.first].clone(),
            counts: table.counts,
            chi_square: table.chi_square() as f32,
        };
        let (evidence, duration, tables) = (evidence as f32, duration as f32, tables.into_iter().map(table).collect());
        Self { expression, sentence, sensors, depth, count, evidence, duration, tables }
    }
}

impl From<fluent::Episode> for Episode {
    fn from(fluent::Episode { fluent, track, start, end, parts }: fluent::Episode) -> Self {
        let parts = parts.into_iter().map(|(fluent, start, end)| Part { fluent, start, end }).collect();
        Self { fluent, track: track_name(track), start, end, parts }
    }
}

impl From<fluent::UnderWay> for UnderWay {
    fn from(fluent::UnderWay { fluent, start, awaits }: fluent::UnderWay) -> Self {
        Self { fluent, start, awaits }
    }
}
