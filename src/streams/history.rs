//! Reading a stream's observations back from its log.

use super::record::{self, Record};
use super::replay::last_settings;
use super::{StreamError, blocking};
use crate::model::{Clock, Settings, Tracks};
use crate::observation::{Content, Name, Observation, Vector};
use crate::store::{Payload, Store, StreamId};
use std::sync::Arc;

/// About how many bytes of records go into one page.
const PAGE_BYTES: usize = 64 << 10;

/// The observations that a stream had when they were asked for, in pages. It does not hold up the stream.
pub struct History {
    store: Arc<dyn Store>,
    id: StreamId,
    head: u64,
    decoded: u64,
    fetched: std::vec::IntoIter<Payload>,
    /// The log holds times as they were given, so those left out are worked out as the model did.
    clocks: Tracks<Clock>,
    bit_names: Vec<Name>,
}

impl History {
    pub(super) fn new(store: Arc<dyn Store>, id: StreamId, head: u64) -> Self {
        let clocks = Tracks::new(&Settings::default());
        Self { store, id, head, decoded: 0, fetched: Default::default(), clocks, bit_names: Vec::new() }
    }

    /// The next observations, in which each has its time and no bit lacks its name; none after the last.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Observation>>, StreamError> {
        if self.decoded >= self.head {
            return Ok(None);
        }
        if self.decoded == 0 {
            // The last `tracks` settings apply to all history.
            self.clocks = Tracks::new(&last_settings(&*self.store, self.id, self.head).await);
        }
        if self.fetched.len() == 0 {
            self.fetched = self.store.read(self.id, self.decoded).await?.into_iter();
        }
        blocking(true, || self.decode_some()).map(Some)
    }

    fn decode_some(&mut self) -> Result<Vec<Observation>, StreamError> {
        let (mut page, mut bytes) = (Vec::new(), 0);
        while bytes < PAGE_BYTES
            && self.decoded < self.head
            && let Some(payload) = self.fetched.next()
        {
            self.decoded += 1;
            bytes += payload.len();
            match record::decode(&payload)? {
                Record::Settings(settings) => {
                    self.clocks.set_limit(settings.percepts.limits.tracks);
                    self.bit_names = settings.vectors.sensors;
                }
                Record::Write(_, observations) => {
                    page.extend(observations.into_iter().map(|observation| self.complete(observation)))
                }
            }
        }
        Ok(page)
    }

    fn complete(&mut self, mut observation: Observation) -> Observation {
        if let Some(Content::Vector(bits @ Vector::Bits(_))) = &mut observation.content {
            *bits = Vector::Values(bits.values(&self.bit_names).collect());
        }
        if observation.content.is_some() {
            let (time, _) = self.clocks.lapse(&observation.track, observation.time);
            observation.time = Some(self.clocks.enter(&observation.track).tick(time).time);
            self.clocks.pass_time();
        }
        if self.clocks.end_of(&observation).is_some() {
            self.clocks.remove(&observation.track);
        }
        observation
    }
}
