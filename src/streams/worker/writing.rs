//! The path of a write: check its key, store it with its neighbours in the queue, learn it, then answer and push.

use super::{Life, Reply, Worker};
use crate::model::Settings;
use crate::store::StoreError;
use crate::streams::keys::FirstUse;
use crate::streams::schema::Schema;
use crate::streams::state::State;
use crate::streams::write::{Receipt, Write, effort};
use crate::streams::{StreamError, blocking, lesson};
use std::sync::Arc;

/// Learning more observations than this would hold up the other tasks of an async thread.
const INLINE_OBSERVATIONS: usize = 128;
/// A larger observation, such as a vector of many sensors, costs as much as several.
const OBSERVATION_BYTES: usize = 64;
/// Ranking for a reply or a push may cost as much as learning so many.
const RANKING_COST: usize = 8;
/// How often a write is tried against a log that others keep moving.
const ATTEMPTS: usize = 3;

type Pending = (Write, Reply<Receipt>);

impl Worker {
    pub(super) async fn write_all(&mut self, mut waiting: Vec<Pending>) {
        let mut conflicts = 0;
        while !waiting.is_empty() {
            let group = self.admit(&mut waiting);
            if group.is_empty() {
                continue;
            }
            match self.store(&group).await {
                Ok(()) => self.learn(group),
                Err(StreamError::Store(StoreError::Conflict)) if conflicts + 1 < ATTEMPTS => {
                    conflicts += 1;
                    waiting.splice(..0, group);
                }
                Err(error) => group.into_iter().for_each(|(_, reply)| drop(reply.send(Err(error.clone())))),
            }
        }
    }

    /// Takes the writes that can be stored together, and answers repeats and misfits. A key that is met twice ends the
    /// group, so that the second is judged by what became of the first.
    fn admit(&self, waiting: &mut Vec<Pending>) -> Vec<Pending> {
        let key_name = |at: usize| waiting[at].0.key.as_ref().map(|key| &key.name);
        let is_second =
            |&at: &usize| key_name(at).is_some() && (0..at).any(|earlier| key_name(earlier) == key_name(at));
        let rest = waiting.split_off((0..waiting.len()).find(is_second).unwrap_or(waiting.len()));
        let (mut schema, settings) = self.terms();
        let fresh = std::mem::replace(waiting, rest).into_iter().filter_map(|(write, reply)| {
            let repeat = self.state().ok().and_then(|state| answer_repeat(state, &write));
            let Some(answer) = repeat
                .or_else(|| schema.after(&write.observations, &settings).map(|after| schema = after).err().map(Err))
            else {
                return Some((write, reply));
            };
            let _ = reply.send(answer);
            None
        });
        fresh.collect()
    }

    /// What a write is checked against, also before the stream exists.
    pub(super) fn terms(&self) -> (Schema, Arc<Settings>) {
        match self.state() {
            Ok(state) => (state.schema.clone(), state.settings.clone()),
            Err(_) => {
                let settings = self.shared.options.settings_for(&self.name);
                (Schema::default().under(&settings), settings.into())
            }
        }
    }

    async fn store(&mut self, group: &[Pending]) -> Result<(), StreamError> {
        let payloads = group.iter().map(|(write, _)| write.payload.clone()).collect();
        if matches!(self.life, Life::Vacant) {
            self.create(self.shared.options.settings_for(&self.name), payloads).await?;
        } else {
            self.state()?.model()?;
            self.append(payloads).await?;
        }
        Ok(())
    }

    fn learn(&mut self, group: Vec<Pending>) {
        let Self { life: Life::Live(live), subscribers, shared, .. } = self else { return };
        let cost = |write: &Write| {
            effort(&write.observations).max(write.payload.len() / OBSERVATION_BYTES)
                * if write.each || subscribers.len() > 0 { RANKING_COST } else { 1 }
        };
        let observations: usize = group.iter().map(|(write, _)| cost(write)).sum();
        let is_long = observations > INLINE_OBSERVATIONS
            || subscribers.want_projections()
            || live.state.model().is_ok_and(|model| model.watches_chances())
            || live.state.settings.percepts.predictor.searches();
        let seq_before = live.state.seq;
        let mut learn = |write: &Write| {
            let (seq, state) = (live.state.seq, &mut live.state);
            let teach = |model: &mut _, recent: &mut _| lesson::teach(model, recent, write, subscribers);
            // If the learner has failed, the write is on disk all the same, and its sender must hear so.
            let (receipt, notices) =
                state.apply_write(write.key.as_ref(), &write.observations, teach).unwrap_or_else(|| {
                    (Receipt { seq: state.seq, accepted: (state.seq - seq) as usize, ..Receipt::default() }, Vec::new())
                });
            subscribers.notify(&notices, shared);
            receipt
        };
        let receipts: Vec<_> = blocking(is_long, || group.iter().map(|(write, _)| learn(write)).collect());
        shared.metrics.observations.inc_by(live.state.seq - seq_before);
        if let Err(fault) = live.state.model() {
            tracing::error!(stream = %self.name, %fault);
        }
        self.publish();
        for ((_, reply), receipt) in group.into_iter().zip(receipts) {
            let _ = reply.send(Ok(receipt));
        }
    }
}

/// The answer to a write whose key is remembered. It has predictions only if nothing has come since.
fn answer_repeat(state: &State, write: &Write) -> Option<Result<Receipt, StreamError>> {
    let key = write.key.as_ref()?;
    let FirstUse { digest, record, seq } = state.keys.recall(key)?;
    if digest != key.digest {
        return Some(Err(StreamError::KeyReused));
    }
    let model = state.model().ok().filter(|_| record == state.head);
    let predictions = model.map(|model| model.outlook(write.last_track()).predictions(write.top, None));
    Some(Ok(Receipt { seq, replayed: true, predictions: predictions.unwrap_or_default(), ..Receipt::default() }))
}
