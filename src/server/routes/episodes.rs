//! The episodes of a stream, and their boundaries.

use crate::clock::Zone;
use crate::fluent::Segmentation;
use crate::input;
use crate::model::Model;
use crate::observation::Name;
use crate::server::App;
use crate::server::extract::{Limit, Named, Params};
use crate::server::json::Json;
use crate::server::problem::Problem;
use crate::server::wire::Episode;
use crate::streams::Effort;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::{IntoParams, ToSchema};

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Selection {
    /// Left out, all tracks; empty, the default track.
    #[param(value_type = String)]
    track: Option<Name>,
    /// An expression from `/fluents`: all of its occurrences, and not the outermost of all fluents.
    #[param(value_type = String)]
    fluent: Option<String>,
    /// Keeps the episodes that end at this time or later. Seconds, or a date and time.
    #[param(value_type = String)]
    from: Option<String>,
    /// Keeps the episodes that start at this time or earlier.
    #[param(value_type = String)]
    to: Option<String>,
    /// The most episodes, and the most boundaries, to return. Those that start together stay on one page.
    #[param(value_type = u16, default = 100, minimum = 1, maximum = 1000)]
    limit: Limit,
    /// The `next_cursor` of the page before.
    #[param(value_type = String)]
    cursor: Option<String>,
}

/// The times of a [`Selection`], in seconds.
struct Span {
    from: f64,
    to: f64,
    cursor: f64,
}

#[derive(Serialize, ToSchema)]
pub struct EpisodePage {
    /// In order of start.
    episodes: Vec<Episode>,
    /// The times within this page's span at which something new begins.
    boundaries: Vec<f64>,
    /// The time before which episodes have been forgotten; null if none has.
    #[schema(required)]
    since: Option<f64>,
    /// Present while more remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    next_cursor: Option<String>,
}

/// List the episodes
///
/// They are found with the fluents that are known now, so they go back to before those were accepted.
#[utoipa::path(
    get, path = "/v1/streams/{stream}/episodes", tag = "reading", params(Named, Selection),
    responses((status = OK, description = "A page of the episodes.", body = EpisodePage)),
)]
pub async fn get_episodes(
    State(app): State<Arc<App>>,
    Named(name): Named,
    Params(selection): Params<Selection>,
) -> Result<Json<EpisodePage>, Problem> {
    let stream = app.streams.find(&name)?;
    let span = selection.span(&stream.settings().await?.time.zone)?;
    let read = move |model: &Model| {
        let segmentation = model.segmentation(selection.track.as_deref(), selection.fluent.as_deref());
        let segmentation = segmentation.map_err(|_| {
            Problem::in_field("parameter", "fluent", "there is no such fluent; /fluents lists their expressions")
        })?;
        Ok(Json(select(&segmentation, span, selection.limit.0, model.fluents().remembered_since())))
    };
    stream.read(Effort::Heavy, read).await?
}

fn select(
    segmentation: &Segmentation,
    Span { from, to, cursor }: Span,
    limit: usize,
    since: Option<f64>,
) -> EpisodePage {
    let is_selected =
        |start: f64, end: Option<f64>| (cursor..=to).contains(&start) && end.is_none_or(|end| end >= from);
    let starts = segmentation.spans().enumerate().filter(|&(_, (start, end))| is_selected(start, end));
    let (places, starts): (Vec<_>, Vec<_>) = starts.map(|(place, (start, _))| (place, start)).unzip();
    let boundaries =
        Vec::from_iter(segmentation.boundaries.iter().copied().filter(|&time| is_selected(time, Some(time))));

    let overflow = |times: &[f64]| times.iter().skip(limit).copied().find(|&time| time > times[0]);
    let next = [overflow(&starts), overflow(&boundaries)].into_iter().flatten().reduce(f64::min);
    let shown = |times: &[f64]| times.partition_point(|&time| next.is_none_or(|next| time < next));
    EpisodePage {
        episodes: places[..shown(&starts)].iter().map(|&place| segmentation.episode(place).into()).collect(),
        boundaries: boundaries[..shown(&boundaries)].into(),
        since,
        next_cursor: next.map(|time| format!("{time:e}")),
    }
}

impl Selection {
    fn span(&self, zone: &Zone) -> Result<Span, Problem> {
        let reason = "must be seconds, or a date and time such as 2026-03-04T05:06:07Z; write `+` as `%2B`";
        let read = |field, text: &Option<String>, default| {
            let seconds = text.as_ref().map_or(Some(default), |text| input::seconds(text, zone));
            seconds.ok_or_else(|| Problem::in_field("parameter", field, reason))
        };
        let (from, to) = (read("from", &self.from, f64::MIN)?, read("to", &self.to, f64::MAX)?);
        Ok(Span { from, to, cursor: read("cursor", &self.cursor, f64::MIN)? })
    }
}
