//! Reading one stream's log, which may have lost its oldest records to a limit on history.

use super::blocking::blocking;
use super::record::{self, Batch, Record};
use super::timeline::Timeline;
use crate::model::Settings;
use crate::observation::{Name, counted};
use crate::store::{Cut, Payload, Store, StoreError, StreamId};
use std::sync::Arc;

/// A stream's log, up to some record.
#[derive(Clone)]
pub struct Log {
    pub store: Arc<dyn Store>,
    pub id: StreamId,
    pub head: u64,
    /// While anyone but the stream's worker has a copy of this, the worker drops no records.
    pub pin: Arc<()>,
}

/// What came before the first record that a log still has.
#[derive(Default)]
pub struct Start {
    /// How many records.
    pub head: u64,
    /// How many observations.
    pub seq: u64,
    /// The last time of each track that they left live.
    pub times: Vec<(Name, f64)>,
    /// The last settings among them.
    pub settings: Settings,
}

/// Records in order, some at a time.
pub struct Pages {
    log: Log,
    after: u64,
}

impl Log {
    pub async fn start(&self) -> Result<Start, StoreError> {
        self.store.last_cut(self.id).await?.map_or(Ok(Start::default()), |cut| Start::of(&cut))
    }

    pub fn pages(&self, after: u64) -> Pages {
        Pages { log: self.clone(), after }
    }

    /// Of a damaged log, the last that can be reached, so that what comes before the damage can still be saved.
    pub async fn last_settings(&self, start: &Start) -> Result<Settings, StoreError> {
        let (mut settings, mut pages) = (start.settings.clone(), self.pages(start.head));
        loop {
            let page = match pages.next().await {
                Ok(Some(page)) => page,
                Ok(None) | Err(StoreError::Damaged(_)) => return Ok(settings),
                Err(error) => return Err(error),
            };
            let last = page.iter().rfind(|payload| record::holds_settings(payload));
            if let Some(Ok(Record::Settings(last))) = last.map(|payload| record::decode(payload)) {
                settings = *last;
            }
        }
    }

    /// Moves a start on as far as it goes without dropping an observation after `seq`.
    pub async fn advance(&self, mut start: Start, seq: u64, last_settings: &Settings) -> Result<Start, StoreError> {
        let (mut pages, mut timeline) = (self.pages(start.head), start.timeline(last_settings));
        while let Some(page) = pages.next().await?
            && blocking(true, || start.pass(&page, seq, &mut timeline))?
        {}
        Ok(Start { times: timeline.times(), ..start })
    }
}

impl Start {
    /// What stands for the dropped records in the store. Users' data is kept in this form.
    pub fn to_cut(&self) -> Cut {
        let counts = record::append_postcard(Vec::new(), &(self.seq, &self.times));
        Cut { through: self.head, preface: [&counts[..], &record::encode_settings(&self.settings)].concat().into() }
    }

    pub fn of(Cut { through, preface }: &Cut) -> Result<Self, StoreError> {
        let ((seq, times), settings) = postcard::take_from_bytes(preface).map_err(record::unreadable)?;
        match record::decode(settings)? {
            Record::Settings(settings) => Ok(Self { head: *through, seq, times, settings: *settings }),
            Record::Write(..) => Err(record::unreadable("it should hold settings")),
        }
    }

    pub fn timeline(&self, last_settings: &Settings) -> Timeline {
        Timeline::new(last_settings, &self.settings, &self.times)
    }

    /// Moves past the records that end by `seq`, and says whether all did.
    fn pass(&mut self, page: &[Payload], seq: u64, timeline: &mut Timeline) -> Result<bool, StoreError> {
        for payload in page {
            match record::decode(payload)? {
                Record::Settings(settings) => {
                    timeline.adopt(&settings);
                    self.settings = *settings;
                }
                Record::Write(Batch { observations, .. }) if self.seq + counted(&observations) > seq => {
                    return Ok(false);
                }
                Record::Write(Batch { observations, .. }) => {
                    self.seq += counted(&observations);
                    observations.iter().for_each(|observation| _ = timeline.pass(observation));
                }
            }
            self.head += 1;
        }
        Ok(true)
    }
}

impl Pages {
    pub async fn next(&mut self) -> Result<Option<Vec<Payload>>, StoreError> {
        let Log { store, id, head, .. } = &self.log;
        if self.after >= *head {
            return Ok(None);
        }
        let mut page = store.read(*id, self.after).await?;
        if page.is_empty() {
            return Err(StoreError::Damaged(format!("it ends at record {}, but has had {head}", self.after)));
        }
        page.truncate((head - self.after) as usize);
        self.after += page.len() as u64;
        Ok(Some(page))
    }
}
