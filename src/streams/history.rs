//! Reading a stream's observations back from its log.

use super::log::{Log, Pages};
use super::record::{self, Record};
use super::{StreamError, blocking};
use crate::model::{Clock, Settings, Tracks};
use crate::observation::{Content, Name, Observation, Vector};
use crate::store::Payload;
use std::sync::Arc;

/// About how many bytes of records go into one page.
const PAGE_BYTES: usize = 64 << 10;

/// The observations that a stream had when they were asked for, in pages. It does not hold up the stream.
pub struct History {
    /// The `seq` of the first of them.
    pub first_seq: u64,
    pages: Pages,
    fetched: std::vec::IntoIter<Payload>,
    /// The log holds times as they were given, so those left out are worked out as the model did.
    clocks: Tracks<Clock>,
    bit_names: Vec<Name>,
}

impl History {
    pub(super) async fn new(log: Log, last_settings: Option<Arc<Settings>>) -> Result<Self, StreamError> {
        let start = log.start().await?;
        // The last `tracks` settings apply to all history.
        let clocks = match last_settings {
            Some(settings) => Tracks::new(&settings),
            None => Tracks::new(&log.last_settings(&start).await?),
        };
        let (first_seq, pages) = (start.seq + 1, log.pages(start.head));
        let mut history = Self { first_seq, pages, fetched: Default::default(), clocks, bit_names: Vec::new() };
        history.adopt(start.settings);
        Ok(history)
    }

    /// The next observations, in which each has its time and no bit lacks its name; none after the last.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Observation>>, StreamError> {
        if self.fetched.len() == 0 {
            let Some(page) = self.pages.next().await? else { return Ok(None) };
            self.fetched = page.into_iter();
        }
        blocking(true, || self.decode_some()).map(Some)
    }

    fn decode_some(&mut self) -> Result<Vec<Observation>, StreamError> {
        let (mut page, mut bytes) = (Vec::new(), 0);
        while bytes < PAGE_BYTES
            && let Some(payload) = self.fetched.next()
        {
            bytes += payload.len();
            match record::decode(&payload)? {
                Record::Settings(settings) => self.adopt(*settings),
                Record::Write(_, observations) => {
                    page.extend(observations.into_iter().map(|observation| self.complete(observation)))
                }
            }
        }
        Ok(page)
    }

    fn adopt(&mut self, settings: Settings) {
        self.clocks.set_limit(settings.percepts.limits.tracks);
        self.bit_names = settings.vectors.sensors;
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
