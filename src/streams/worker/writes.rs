//! The path of a write: check its key, store it with its neighbours in the queue, learn it, then answer and push.

use super::catch_up::recover;
use super::replica::Replica;
use crate::streams::blocking::blocking;
use crate::streams::error::StreamError;
use crate::streams::keys::FirstUse;
use crate::streams::schema::Schema;
use crate::streams::state::State;
use crate::streams::task::Reply;
use crate::streams::terms::Terms;
use crate::streams::write::{Receipt, Write, effort};
use std::time::SystemTime;

/// Learning more observations than this would hold up the other tasks of an async thread.
const INLINE_OBSERVATIONS: usize = 128;
/// A larger observation, such as a vector of many sensors, costs as much as several.
const OBSERVATION_BYTES: usize = 64;
/// Ranking for a reply or a push may cost as much as learning so many.
const RANKING_COST: usize = 8;

/// Writes that wait to be stored together.
#[derive(Default)]
pub struct Writes(Vec<Pending>);

struct Pending {
    write: Write,
    reply: Reply<Receipt>,
}

impl Writes {
    pub fn push(&mut self, write: Write, reply: Reply<Receipt>) {
        self.0.push(Pending { write, reply });
    }

    /// Answers them all.
    pub async fn flush(&mut self, replica: &mut Replica) {
        let mut attempts = 1;
        while !self.0.is_empty() {
            let (group, schemas) = self.admit(replica);
            if group.is_empty() {
                continue;
            }
            let Err(error) = store(replica, &group).await else {
                learn(replica, group, schemas);
                continue;
            };
            match Box::pin(recover(replica, error, &mut attempts)).await {
                Ok(()) => drop(self.0.splice(..0, group)),
                Err(error) => group.into_iter().for_each(|pending| drop(pending.reply.send(Err(error.clone())))),
            }
        }
    }

    /// Takes the writes that can be stored together, each with the schema after it, and answers repeats and misfits. A key
    /// that is met twice ends the group, so that the second is judged by what became of the first.
    fn admit(&mut self, replica: &Replica) -> (Vec<Pending>, Vec<Schema>) {
        let key_name = |at: usize| self.0[at].write.batch.key.as_ref().map(|key| &key.name);
        let is_second =
            |&at: &usize| key_name(at).is_some() && (0..at).any(|earlier| key_name(earlier) == key_name(at));
        let rest = self.0.split_off((0..self.0.len()).find(is_second).unwrap_or(self.0.len()));
        let Terms { mut schema, settings, .. } = replica.terms();
        let fresh = std::mem::replace(&mut self.0, rest).into_iter().filter_map(|Pending { mut write, reply }| {
            let repeat = replica.state().ok().and_then(|state| answer_repeat(state, &write));
            if let Some(answer) = repeat.or_else(|| {
                schema.after(&write.batch.observations, &settings).map(|after| schema = after).err().map(Err)
            }) {
                let _ = reply.send(answer);
                return None;
            }
            if settings.time.stamp {
                write.stamp(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as f64 / 1e6);
            }
            Some((Pending { write, reply }, schema.clone()))
        });
        fresh.collect()
    }
}

async fn store(replica: &mut Replica, group: &[Pending]) -> Result<(), StreamError> {
    let payloads = group.iter().map(|pending| pending.write.payload.clone()).collect();
    if replica.is_vacant() {
        return Box::pin(replica.create(replica.first_settings(), payloads)).await;
    }
    replica.state()?.model()?;
    replica.append(payloads).await
}

fn learn(replica: &mut Replica, group: Vec<Pending>, schemas: Vec<Schema>) {
    let (Ok(state), subscribers) = (replica.state(), &replica.subscribers) else { return };
    let cost = |Pending { write, .. }: &Pending| {
        effort(&write.batch.observations).max(write.payload.len() / OBSERVATION_BYTES)
            * if write.each || subscribers.len() > 0 { RANKING_COST } else { 1 }
    };
    let is_long = group.iter().map(cost).sum::<usize>() > INLINE_OBSERVATIONS
        || subscribers.want_projections()
        || state.model().is_ok_and(|model| model.watches_chances() || model.predictor().searches());
    let learn = |(pending, schema): (&Pending, _)| replica.learn(&pending.write, schema);
    let receipts: Vec<_> = blocking(is_long, || group.iter().zip(schemas).map(learn).collect());
    replica.context.metrics.observations.inc_by(receipts.iter().map(|receipt| receipt.accepted as u64).sum());
    if let Err(fault) = replica.state().and_then(State::model) {
        tracing::error!(stream = %replica.name, %fault);
    }
    replica.publish();
    for (pending, receipt) in group.into_iter().zip(receipts) {
        let _ = pending.reply.send(Ok(receipt));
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
