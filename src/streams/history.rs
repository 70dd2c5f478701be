//! Reading a stream's observations back from its log.

use super::log::{Log, Pages};
use super::record::{self, Record};
use super::timeline::Timeline;
use super::{blocking::blocking, error::StreamError};
use crate::model::Settings;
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
    timeline: Timeline,
    bit_names: Vec<Name>,
}

impl History {
    pub(super) async fn new(log: Log, last_settings: Option<Arc<Settings>>) -> Result<Self, StreamError> {
        let start = log.start().await?;
        let timeline = match last_settings {
            Some(settings) => start.timeline(&settings),
            None => start.timeline(&log.last_settings(&start).await?),
        };
        let (first_seq, pages, bit_names) = (start.seq + 1, log.pages(start.head), start.settings.vectors.sensors);
        Ok(Self { first_seq, pages, fetched: Default::default(), timeline, bit_names })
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
                Record::Settings(settings) => {
                    self.timeline.adopt(&settings);
                    self.bit_names = settings.vectors.sensors;
                }
                Record::Write(batch) => {
                    page.extend(batch.observations.into_iter().map(|observation| self.complete(observation)))
                }
            }
        }
        Ok(page)
    }

    fn complete(&mut self, mut observation: Observation) -> Observation {
        if let Some(Content::Vector(bits @ Vector::Bits(_))) = &mut observation.content {
            *bits = Vector::Values(bits.values(&self.bit_names).collect());
        }
        Observation { time: self.timeline.pass(&observation), ..observation }
    }
}
