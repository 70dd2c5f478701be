//! Changing a stream's settings, and relearning if they call for it.

use super::life::Life;
use super::{Patch, Worker};
use crate::model::Settings;
use crate::streams::record::{self, Record};
use crate::streams::replay::Replay;
use crate::streams::{StreamError, Summary};

impl Worker {
    /// Also says whether this made the stream.
    pub(super) async fn configure(&mut self, patch: &Patch) -> Result<(Summary, bool), StreamError> {
        let mut attempts = 1;
        let is_new = loop {
            let is_new = matches!(self.life, Life::Vacant);
            let Err(error) = self.merge(patch).await else { break is_new };
            self.recover(error, &mut attempts).await?;
        };
        self.publish();
        Ok((self.summary()?, is_new))
    }

    async fn merge(&mut self, patch: &Patch) -> Result<(), StreamError> {
        match self.life {
            Life::Vacant => {
                return self.create(self.shared.options.settings_for(&self.name).merged(patch)?, Vec::new()).await;
            }
            Life::Broken { .. } => self.load().await?,
            Life::Live(_) | Life::Asleep(_) => {}
        }
        self.change_settings(self.state()?.settings.merged(patch)?).await
    }

    /// Any relearning comes first, so that if it fails nothing has changed.
    async fn change_settings(&mut self, settings: Settings) -> Result<(), StreamError> {
        let state = self.state()?;
        let is_changed = settings != *state.settings;
        let relearned = match state.suits(&settings) {
            true => None,
            false => Some(Replay::new(self.log()?, &self.shared.closing).await?.relearn(settings.clone()).await?),
        };
        if is_changed {
            self.append(vec![record::encode_settings(&settings)]).await?;
        }
        let (has_relearned, live) = (relearned.is_some(), self.live()?);
        if let Some(relearned) = relearned {
            live.state.give_way_to(relearned);
            live.is_kept_stale = true;
        }
        if is_changed {
            live.state.apply(Record::Settings(settings.into()));
        }
        if has_relearned || live.needless_through().is_some() {
            self.save().await;
        }
        Ok(())
    }
}
