//! Changing a stream's settings. A change is stored at once, and answered when the rebuild that it calls for is done.

use super::catch_up::recover;
use super::replica::Replica;
use crate::model::Settings;
use crate::streams::error::StreamError;
use crate::streams::record::{self, Record};
use crate::streams::state::State;
use crate::streams::summary::Summary;
use crate::streams::task::{Change, Reply};
use std::sync::Arc;

/// The changes that wait for a rebuild, oldest first.
#[derive(Default)]
pub struct Changes(Vec<Waiting>);

struct Waiting {
    before: Arc<Settings>,
    reply: Reply<(Summary, bool)>,
}

enum Made {
    Stream,
    Change,
    /// With the settings before it.
    ChangeAndRebuild(Arc<Settings>),
}

impl Changes {
    pub async fn make(&mut self, replica: &mut Replica, change: Change, reply: Reply<(Summary, bool)>) {
        let mut attempts = 1;
        let made = loop {
            match merge(replica, &change).await {
                Err(error) if let Err(error) = recover(replica, error.clone(), &mut attempts).await => {
                    break Err(error);
                }
                Err(_) => {}
                made => break made,
            }
        };
        replica.publish();
        match made {
            Ok(Made::ChangeAndRebuild(before)) => self.0.push(Waiting { before, reply }),
            made => drop(reply.send(made.and_then(|made| Ok((replica.summary()?, matches!(made, Made::Stream)))))),
        }
    }

    pub fn are_waiting(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn answer(&mut self, summary: &Result<Summary, StreamError>) {
        self.0.drain(..).for_each(|waiting| drop(waiting.reply.send(summary.clone().map(|summary| (summary, false)))));
    }

    /// After a rebuild has failed, takes back the changes that called for it, and keeps those that did not.
    pub async fn undo(&mut self, replica: &mut Replica, error: StreamError) {
        let Some(Waiting { before, .. }) = self.0.first() else { return };
        let undone = async { store(replica, replica.state()?.settings.learning_like(before)).await }.await;
        replica.publish();
        // If they cannot be taken back, they stand.
        self.answer(&if undone.is_ok() { Err(error) } else { replica.summary() });
    }
}

async fn merge(replica: &mut Replica, Change { patch, may_forget }: &Change) -> Result<Made, StreamError> {
    if replica.is_vacant() {
        replica.create(replica.first_settings().merged(patch)?, Vec::new()).await?;
        return Ok(Made::Stream);
    }
    if replica.loaded().is_err() {
        replica.load().await?;
    }
    let loaded = replica.loaded_mut()?;
    let (before, dropped) = (loaded.state.settings.clone(), loaded.dropped().await?);
    let settings = before.merged(patch)?;
    let learns_otherwise = !before.learns_like(&settings);
    if !may_forget && let Some(setting) = would_forget(&loaded.state, &settings, dropped) {
        return Err(StreamError::WouldForget { setting, dropped });
    }
    store(replica, settings).await?;

    let loaded = replica.loaded_mut()?;
    let is_rebuilding = match loaded.state.model() {
        Ok(_) => learns_otherwise && loaded.plan_rebuild(true),
        // The kept snapshot still has what was learned, for a release in which the fault is fixed.
        Err(_) if dropped > 0 && !may_forget => false,
        Err(_) => {
            loaded.rebuild_all();
            true
        }
    };
    if is_rebuilding {
        return Ok(Made::ChangeAndRebuild(before));
    }
    if learns_otherwise && dropped > 0 {
        // That the change was made in place is not in the log.
        loaded.replace_kept().await;
    } else if loaded.is_cut_due() {
        loaded.save().await;
    }
    Ok(Made::Change)
}

/// The path of a setting whose change would lose learning.
fn would_forget(state: &State, settings: &Settings, dropped: u64) -> Option<String> {
    let Ok(model) = state.model() else {
        // There is no telling what its kept snapshot has learned.
        let (before, after) = (&state.settings, settings.learning_like(&state.settings));
        let predictor = (settings.percepts.predictor != before.percepts.predictor).then_some("percepts.predictor");
        return predictor
            .or((settings.frames != after.frames).then_some("frames"))
            .filter(|_| dropped > 0)
            .map(Into::into);
    };
    // A part that is being rebuilt has had its consent.
    let consented = model.would_forget(&state.settings, dropped);
    let is_new = |part| consented.iter().all(|(other, _)| *other != part);
    model.would_forget(settings, dropped).into_iter().find_map(|(part, setting)| is_new(part).then_some(setting))
}

async fn store(replica: &mut Replica, settings: Settings) -> Result<(), StreamError> {
    if settings != *replica.state()?.settings {
        replica.append(vec![record::encode_settings(&settings)]).await?;
        replica.loaded_mut()?.state.apply(Record::Settings(settings.into()), None);
    }
    Ok(())
}
