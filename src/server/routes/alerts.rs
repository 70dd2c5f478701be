//! The alerts that a stream's watches have raised.

use super::chances::Ground;
use crate::model::{self, Model};
use crate::observation::Name;
use crate::server::App;
use crate::server::extract::{Limit, Named, Params};
use crate::server::json::Json;
use crate::server::problem::Problem;
use crate::server::wire::{Item, page, track_name};
use crate::streams::Effort;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::{IntoParams, ToSchema};

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Selection {
    /// Keeps the alerts of this watch.
    #[param(value_type = String)]
    watch: Option<Name>,
    /// Left out, all tracks; empty, the default track.
    #[param(value_type = String)]
    track: Option<Name>,
    /// Keeps the alerts whose `seq` is greater.
    after: u64,
    /// The most alerts to return.
    #[param(value_type = u16, default = 100, minimum = 1, maximum = 1000)]
    limit: Limit,
    /// The `next_cursor` of the page before.
    #[param(value_type = String, pattern = "^[0-9]{1,19}$")]
    cursor: u64,
}

#[derive(Serialize, ToSchema)]
pub struct AlertPage {
    /// Oldest first.
    #[schema(value_type = Vec<Alert>)]
    alerts: Vec<Item<Alert>>,
    /// The `seq` before which alerts have been forgotten; null if none has.
    #[schema(required)]
    since: Option<u64>,
    /// Present while more remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    next_cursor: Option<String>,
}

/// An observation that crossed a watch.
#[derive(Serialize, ToSchema)]
pub struct Alert {
    #[schema(value_type = String)]
    watch: Name,
    /// The number of the observation.
    seq: u64,
    /// Null for the default track.
    #[schema(required, value_type = Option<String>)]
    track: Option<Name>,
    /// In seconds.
    time: f64,
    /// The rarity or the chance.
    value: f32,
    /// The percept or up to five changes, as atom text.
    observed: Vec<String>,
    #[serde(flatten)]
    cause: AlertCause,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum AlertCause {
    Rarity {
        /// What was expected instead, likeliest first.
        expected: Vec<Expected>,
    },
    Chance {
        /// The expected seconds until the match.
        #[schema(required)]
        eta: Option<f32>,
        /// What raised the chance most.
        reasons: Vec<Ground>,
        /// Up to five atoms of the track's situation.
        situation: Vec<String>,
    },
}

#[derive(Serialize, ToSchema)]
struct Expected {
    #[schema(example = "(loc- Fox2 road)")]
    atom: String,
    probability: f32,
}

/// List the alerts
///
/// The setting `watches` says what raises one.
#[utoipa::path(
    get, path = "/v1/streams/{stream}/alerts", tag = "reading", params(Named, Selection),
    responses((status = OK, description = "A page of the alerts.", body = AlertPage)),
)]
pub async fn get_alerts(
    State(app): State<Arc<App>>,
    Named(name): Named,
    Params(Selection { watch, track, after, limit, cursor }): Params<Selection>,
) -> Result<Json<AlertPage>, Problem> {
    let read = move |model: &Model| {
        let fits = |wanted: &Option<Name>, name: &Name| wanted.as_ref().is_none_or(|wanted| wanted == name);
        let later = model.alerts().after(after, cursor);
        let selected = later.filter(|alert| fits(&watch, &alert.watch) && fits(&track, &alert.track));
        let (alerts, next_cursor) = page(selected.map(|alert| (alert.cursor().to_string(), alert.into())), limit.0);
        AlertPage { alerts, since: model.alerts().since(), next_cursor }
    };
    Ok(Json(app.streams.find(&name)?.read(Effort::Heavy, read).await?))
}

impl From<&model::Alert> for Alert {
    fn from(alert: &model::Alert) -> Self {
        let model::Alert { watch, seq, track, time, value, observed, cause, .. } = alert.clone();
        let cause = match cause {
            model::Cause::Rarity { expected } => AlertCause::Rarity {
                expected: expected.into_iter().map(|(atom, probability)| Expected { atom, probability }).collect(),
            },
            model::Cause::Chance { eta, reasons, situation } => {
                let reasons = reasons.iter().map(|(evidence, weight)| Ground::new(evidence, *weight)).collect();
                AlertCause::Chance { eta, reasons, situation }
            }
        };
        Self { watch, seq, track: track_name(track), time, value, observed, cause }
    }
}
