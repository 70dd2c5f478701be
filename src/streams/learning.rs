//! Passing a write to the model, and gathering what its sender and the subscribers are to be told.

use super::recent::Recent;
use super::subscribers::{Notice, ProjectionPush, Push, Report, Subscribers};
use super::write::{Receipt, Write};
use crate::model::Model;
use crate::observation::Name;
use hashlink::LinkedHashMap;
use std::hash::RandomState;
use std::sync::Arc;

/// A percept whose score is reported is looked for among this many predictions.
pub const REPORTED_RANKS: usize = 20;

pub fn learn(
    model: &mut Model,
    recent: &mut Recent,
    write: &Write,
    subscribers: &Subscribers,
) -> (Receipt, Vec<Notice>) {
    let observations = &write.batch.observations;
    let heard = heard_tracks(write, subscribers);
    let last_counted = observations.iter().rposition(|observation| observation.content.is_some());
    let mut receipt = Receipt { results: write.each.then(Vec::new), ..Receipt::default() };
    let (mut heard_scores, mut notices) = (Vec::with_capacity(heard.len()), Vec::new());
    let first_kept = Recent::first_kept(observations);
    let (wants_reports, wants_alerts) = (subscribers.want_reports(), subscribers.want_alerts());

    for (at, observation) in observations.iter().enumerate() {
        let is_heard = heard.get(heard_scores.len()).is_some_and(|&(position, _)| position == at);
        let is_reported = write.each || is_heard || Some(at) == last_counted;
        let outcome = model.observe(observation, if is_reported { REPORTED_RANKS } else { 0 });
        recent.note(model, observation, &outcome, at >= first_kept);
        if is_heard {
            heard_scores.push(outcome.score);
        }
        if observation.content.is_some() {
            receipt.accepted += 1;
            receipt.out_of_order += usize::from(outcome.is_backward);
            receipt.scored = outcome.score;
            if let Some(results) = &mut receipt.results {
                results.push(outcome.score);
            }
        }
        notices.extend(outcome.alerts.into_iter().filter(|_| wants_alerts).map(Notice::Alert));
        if wants_reports {
            let report = |news| Notice::Report(Arc::new(Report { seq: model.seq(), news }));
            notices.extend(model.fluents().news(outcome.findings).into_iter().map(report));
        }
    }

    receipt.seq = model.seq();
    receipt.predictions = model.outlook(write.last_track()).predictions(write.top, None);
    let track_at = |position: usize| observations[position].track.clone();
    for (&(position, top), scored) in heard.iter().zip(heard_scores) {
        notices.push(Notice::Predictions(Push::new(model, track_at(position), top, scored).into()));
    }
    for &(position, _) in &heard {
        for steps in subscribers.projections(&observations[position].track) {
            notices.push(Notice::Projection(ProjectionPush::new(model, track_at(position), steps).into()));
        }
    }
    (receipt, notices)
}

/// For each track of the write that someone listens to, in order: the position of its last observation (or of its end,
/// if it has none), and how many predictions are wanted.
fn heard_tracks(write: &Write, subscribers: &Subscribers) -> Vec<(usize, usize)> {
    if subscribers.len() == 0 {
        return Vec::new();
    }
    let mut positions = LinkedHashMap::<&Name, usize, RandomState>::default();
    for (at, observation) in
        write.batch.observations.iter().enumerate().filter(|(_, observation)| !observation.is_tick())
    {
        if observation.content.is_some() || !positions.contains_key(&observation.track) {
            positions.insert(&observation.track, at);
        }
    }
    positions.into_iter().filter_map(|(track, at)| Some((at, subscribers.top(track)?))).collect()
}
