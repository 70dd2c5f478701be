//! The fluents that a stream has found.

use super::Paging;
use crate::fluent;
use crate::model::Model;
use crate::server::App;
use crate::server::extract::{Named, Params};
use crate::server::json::Json;
use crate::server::problem::Problem;
use crate::server::wire::{Fluent, Item, convert, page};
use crate::streams::Effort;
use axum::extract::State;
use serde::Serialize;
use std::sync::Arc;
use utoipa::ToSchema;

const NEAREST: usize = 5;

#[derive(Serialize, ToSchema)]
pub struct FluentPage {
    /// One for each pattern, with the strongest evidence first; at most 100.
    #[schema(value_type = Vec<Fluent>)]
    fluents: Vec<Item<Fluent>>,
    /// Present while more remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    next_cursor: Option<String>,
    /// Present while nothing has been found.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    progress: Option<Progress>,
}

/// How much data there is, and how near the best candidates are.
#[derive(Serialize, ToSchema)]
struct Progress {
    /// The same in words.
    summary: String,
    sensors: usize,
    /// How many times a sensor has opened or closed.
    changes: u64,
    /// The `evidence` at which a candidate is accepted, if its `share` is 0.3 or more.
    evidence_needed: f32,
    /// Nearest first.
    candidates: Vec<Candidate>,
}

#[derive(Serialize, ToSchema)]
struct Candidate {
    expression: String,
    /// How often it has been seen in its trial.
    count: u64,
    /// The share of its rarer part's occurrences that this is.
    share: f32,
    /// The share that chance could explain.
    chance: f32,
    evidence: f32,
}

/// List the fluents
#[utoipa::path(
    get, path = "/v1/streams/{stream}/fluents", tag = "reading", params(Named, Paging),
    responses((status = OK, description = "A page of the fluents.", body = FluentPage)),
)]
pub async fn get_fluents(
    State(app): State<Arc<App>>,
    Named(name): Named,
    Params(Paging { limit, cursor }): Params<Paging>,
) -> Result<Json<FluentPage>, Problem> {
    let read = move |model: &Model| {
        let learner = model.fluents();
        let ranked = learner.fluents().zip(1u64..).skip_while(|&(_, rank)| rank <= cursor);
        let (fluents, next_cursor) =
            page(ranked.map(|(fluent, rank)| (rank.to_string(), Fluent::from(fluent))), limit.0);
        let progress = (fluents.is_empty() && cursor == 0).then(|| progress(learner));
        Json(FluentPage { fluents, next_cursor, progress })
    };
    Ok(app.streams.find(&name)?.read(Effort::Heavy, read).await?)
}

fn progress(learner: &fluent::Learner) -> Progress {
    let (sensors, changes, needed) = (learner.sensor_count(), learner.changes(), learner.evidence_needed());
    let candidates = learner.candidates(NEAREST);
    let outlook = match candidates.first() {
        _ if sensors == 0 => "Fluents are learned from /vectors.".into(),
        None => "No two sensors have yet switched near each other twice.".into(),
        Some(best) => {
            let verdict = match best {
                best if best.chance >= best.share => "Chance explains that, as often as these sensors switch.".into(),
                best if best.evidence >= needed => "Its next sighting may settle it.".into(),
                best => format!("Its evidence is {:.1} of the {needed:.1} needed.", best.evidence),
            };
            let fluent::Candidate { expression, count, share, .. } = best;
            format!(
                "The nearest is {expression}, seen in {count} of its rarer part's occurrences ({:.0}%). {verdict}",
                share * 100.0
            )
        }
    };
    let summary = format!("No fluent yet in {changes} changes of {sensors} sensors. {outlook}");
    Progress { summary, sensors, changes, evidence_needed: needed as f32, candidates: convert(candidates) }
}

impl From<fluent::Candidate> for Candidate {
    fn from(fluent::Candidate { expression, count, share, chance, evidence }: fluent::Candidate) -> Self {
        Self { expression, count, share: share as f32, chance: chance as f32, evidence: evidence as f32 }
    }
}
