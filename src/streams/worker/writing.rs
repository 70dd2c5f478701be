//! The path of a write: check its key, store it with its neighbours in the queue, learn it, then answer and push.

use super::life::Life;
use super::{Reply, Worker};
use crate::store::Payload;
use crate::streams::keys::FirstUse;
use crate::streams::schema::Schema;
use crate::streams::state::State;
use crate::streams::write::{Receipt, Write, effort};
use crate::streams::{StreamError, Terms, blocking, lesson};

/// Learning more observations than this would hold up the other tasks of an async thread.
const INLINE_OBSERVATIONS: usize = 128;
/// A larger observation, such as a vector of many sensors, costs as much as several.
const OBSERVATION_BYTES: usize = 64;
/// Ranking for a reply or a push may cost as much as learning so many.
const RANKING_COST: usize = 8;

type Pending = (Write, Reply<Receipt>);

impl Worker {
    pub(super) async fn write_all(&mut self, mut waiting: Vec<Pending>) {
        let mut attempts = 1;
        while !waiting.is_empty() {
            let (group, schemas) = self.admit(&mut waiting);
            if group.is_empty() {
                continue;
            }
            let Err(error) = self.store(&group).await else {
                self.learn(group, schemas);
                continue;
            };
            match Box::pin(self.recover(error, &mut attempts)).await {
                Ok(()) => drop(waiting.splice(..0, group)),
                Err(error) => group.into_iter().for_each(|(_, reply)| drop(reply.send(Err(error.clone())))),
            }
        }
    }

    /// Takes the writes that can be stored together, each with the schema after it, and answers repeats and misfits. A key
    /// that is met twice ends the group, so that the second is judged by what became of the first.
    fn admit(&self, waiting: &mut Vec<Pending>) -> (Vec<Pending>, Vec<Schema>) {
        let key_name = |at: usize| waiting[at].0.batch.key.as_ref().map(|key| &key.name);
        let is_second =
            |&at: &usize| key_name(at).is_some() && (0..at).any(|earlier| key_name(earlier) == key_name(at));
        let rest = waiting.split_off((0..waiting.len()).find(is_second).unwrap_or(waiting.len()));
        let Terms { mut schema, settings, .. } = self.terms();
        let fresh = std::mem::replace(waiting, rest).into_iter().filter_map(|(write, reply)| {
            let repeat = self.state().ok().and_then(|state| answer_repeat(state, &write));
            let Some(answer) = repeat.or_else(|| {
                schema.after(&write.batch.observations, &settings).map(|after| schema = after).err().map(Err)
            }) else {
                return Some(((write, reply), schema.clone()));
            };
            let _ = reply.send(answer);
            None
        });
        fresh.collect()
    }

    /// What a write is checked against, also before the stream exists.
    pub(super) fn terms(&self) -> Terms {
        self.state().map_or_else(|_| Terms::new(self.shared.options.settings_for(&self.name)), State::terms)
    }

    async fn store(&mut self, group: &[Pending]) -> Result<(), StreamError> {
        let payloads = group.iter().map(|(write, _)| write.payload.clone()).collect();
        if matches!(self.life, Life::Vacant) {
            return Box::pin(self.create(self.shared.options.settings_for(&self.name), payloads)).await;
        }
        self.state()?.model()?;
        self.append(payloads).await
    }

    /// Stores `payloads`, which the state has yet to apply.
    pub(super) async fn append(&mut self, payloads: Vec<Payload>) -> Result<(), StreamError> {
        let (id, head) = self.live().map(|live| (live.id, live.state.head))?;
        Ok(self.shared.store.append(id, head, payloads).await?)
    }

    fn learn(&mut self, group: Vec<Pending>, schemas: Vec<Schema>) {
        let Self { life: Life::Live(live), subscribers, .. } = &*self else { return };
        let cost = |write: &Write| {
            effort(&write.batch.observations).max(write.payload.len() / OBSERVATION_BYTES)
                * if write.each || subscribers.len() > 0 { RANKING_COST } else { 1 }
        };
        let observations: usize = group.iter().map(|(write, _)| cost(write)).sum();
        let is_long = observations > INLINE_OBSERVATIONS
            || subscribers.want_projections()
            || live.state.model().is_ok_and(|model| model.watches_chances())
            || live.state.settings.percepts.predictor.searches();
        let teach = |((write, _), schema): (&Pending, _)| self.teach(write, schema);
        let receipts: Vec<_> = blocking(is_long, || group.iter().zip(schemas).map(teach).collect());
        self.shared.metrics.observations.inc_by(receipts.iter().map(|receipt| receipt.accepted as u64).sum());
        if let Err(fault) = self.state().and_then(State::model) {
            tracing::error!(stream = %self.name, %fault);
        }
        self.publish();
        for ((_, reply), receipt) in group.into_iter().zip(receipts) {
            let _ = reply.send(Ok(receipt));
        }
    }

    /// Learns a write that is on disk, and tells the subscribers.
    pub(super) fn teach(&mut self, write: &Write, schema_after: Schema) -> Receipt {
        let Self { life: Life::Live(live), subscribers, shared, .. } = self else { return Receipt::default() };
        let (seq, state) = (live.state.seq, &mut live.state);
        let teach = |model: &mut _, recent: &mut _| lesson::teach(model, recent, write, subscribers);
        match state.apply_write(&write.batch, schema_after, teach) {
            Some((receipt, notices)) => {
                subscribers.notify(&notices, shared);
                receipt
            }
            // The learner has failed, but the write is on disk all the same, and its sender must hear so.
            None => Receipt { seq: state.seq, accepted: (state.seq - seq) as usize, ..Receipt::default() },
        }
    }
}

/// The answer to a write whose key is remembered. It has predictions only if nothing has come since.
fn answer_repeat(state: &State, write: &Write) -> Option<Result<Receipt, StreamError>> {
    let key = write.batch.key.as_ref()?;
    let FirstUse { digest, seq } = state.keys.recall(key)?;
    if digest != key.digest {
        return Some(Err(StreamError::KeyReused));
    }
    let model = state.model().ok().filter(|_| seq == state.seq);
    let predictions = model.map(|model| model.outlook(write.last_track()).predictions(write.top, None));
    Some(Ok(Receipt { seq, replayed: true, predictions: predictions.unwrap_or_default(), ..Receipt::default() }))
}
