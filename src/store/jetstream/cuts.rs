//! Dropping a stream's oldest records. Each cut is a message on a subject of the stream's life. The one that reaches
//! furthest stands, and of equals the last, so nodes that cut at once need not agree on anything.

use super::chain::{self, Parcel};
use super::connection::Patience;
use super::objects::Label;
use super::shelf::Sent;
use super::{Log, layout, unique};
use crate::store::{Cut, StoreError, StreamId};
use serde::{Deserialize, Serialize};

/// This layout is part of the data format.
#[derive(Serialize, Deserialize)]
struct Notice {
    id: u64,
    through: u64,
    preface: Parcel,
    snapshot: Parcel,
}

impl Log {
    pub async fn cut(&self, id: StreamId, cut: Cut, snapshot: Vec<u8>) -> Result<(), StoreError> {
        let (name, through) = (self.places.name(id)?, cut.through);
        if through >= self.tip_of(&name, id).await?.head {
            return Err(StoreError::Failed("a cut must come before the head".into()));
        }
        if through < self.cut_through(&name, id).await? {
            return Ok(());
        }
        let label = Label { name: name.to_string(), id, until: through + 1 };
        let snapshot = self.objects.wrap_apart(&label, snapshot).await?;
        let preface = self.objects.wrap(&label, cut.preface.to_vec()).await?;
        let subject = self.cut_subject(&name, id);
        let mut notices = self.announce(&subject, &Notice { id: unique(), through, preface, snapshot }).await?;
        self.places.forget_bookmarks(&name);
        if self.tip(&name).await?.stream() != Some(id) {
            // Whoever deleted the stream meanwhile did not see these.
            return self.erase_belongings(&name, id).await.and(Err(StoreError::Gone));
        }

        let Some((sequence, standing)) = notices.pop() else { return Ok(()) };
        for (_, fallen) in notices.iter().filter(|(_, notice)| notice.id != standing.id) {
            self.objects.discard(&fallen.preface).await;
            self.objects.discard(&fallen.snapshot).await;
        }
        self.records.purge(&subject, Some(sequence)).await?;
        match self.drop_records(&name, id, standing.through).await {
            // Another node has cut further meanwhile.
            Err(StoreError::Damaged(_)) if self.cut_through(&name, id).await? > standing.through => Ok(()),
            outcome => outcome,
        }
    }

    pub async fn last_cut(&self, id: StreamId) -> Result<Option<Cut>, StoreError> {
        let preface = self.part_of_cut(id, |notice| notice.preface).await?;
        Ok(preface.map(|(through, preface)| Cut { through, preface: preface.into() }))
    }

    pub async fn kept_snapshot(&self, id: StreamId) -> Result<Option<Vec<u8>>, StoreError> {
        match self.part_of_cut(id, |notice| notice.snapshot).await {
            Err(error @ StoreError::Damaged(_)) => {
                tracing::error!(%error, "the snapshot that was kept with a cut is damaged");
                Ok(None)
            }
            outcome => Ok(outcome?.map(|(_, snapshot)| snapshot)),
        }
    }

    /// The number of the last record dropped, or 0.
    pub async fn cut_through(&self, name: &str, id: StreamId) -> Result<u64, StoreError> {
        Ok(self.notices(&self.cut_subject(name, id)).await?.pop().map_or(0, |(_, notice)| notice.through))
    }

    pub fn cut_subject(&self, name: &str, id: StreamId) -> String {
        self.layout.cuts(&layout::owner(name, id))
    }

    /// A part of the cut that stands. One that fails to read may have been replaced meanwhile.
    async fn part_of_cut(
        &self,
        id: StreamId,
        part: fn(Notice) -> Parcel,
    ) -> Result<Option<(u64, Vec<u8>)>, StoreError> {
        let subject = self.cut_subject(&self.places.name(id)?, id);
        let mut failed = None;
        while let Some((sequence, notice)) = self.notices(&subject).await?.pop() {
            let through = notice.through;
            match self.objects.unwrap(part(notice)).await {
                Err(StoreError::Damaged(_)) if failed != Some(sequence) => failed = Some(sequence),
                content => return Ok(Some((through, content?))),
            }
        }
        Ok(None)
    }

    /// With their sequence numbers, and the one that stands last.
    async fn notices(&self, subject: &str) -> Result<Vec<(u64, Notice)>, StoreError> {
        let mut notices = Vec::<(u64, Notice)>::new();
        for message in self.records.all(subject).await? {
            notices.push((message.sequence, chain::unseal(subject, message.sequence, &message.payload)?));
        }
        notices.sort_by_key(|(_, notice)| notice.through);
        Ok(notices)
    }

    /// Sends a notice until it is read back, or one that reaches further is.
    async fn announce(&self, subject: &str, notice: &Notice) -> Result<Vec<(u64, Notice)>, StoreError> {
        let mut patience = Patience::new(self.records.connection.patience);
        loop {
            // It expects the last one seen, so that a late copy cannot stand again after its objects are gone.
            let notices = self.notices(subject).await?;
            if notices.iter().any(|(_, other)| other.id == notice.id || other.through > notice.through) {
                return Ok(notices);
            }
            let last = notices.iter().map(|(sequence, _)| *sequence).max().unwrap_or(0);
            if let Sent::Refused(error) = self.records.send(subject, last, chain::seal(subject, notice)).await {
                self.objects.discard(&notice.preface).await;
                self.objects.discard(&notice.snapshot).await;
                return Err(error);
            }
            patience.pause("the log takes no writes").await?;
        }
    }

    /// The message that holds the first record to keep stays whole.
    async fn drop_records(&self, name: &str, id: StreamId, through: u64) -> Result<(), StoreError> {
        let mut walk = self.walk(name, self.place_before(name, id, through).await?);
        while walk.place.head <= through {
            if self.step(&mut walk).await?.is_none_or(|link| link.life != Some(id.0)) {
                return Err(StoreError::Gone);
            }
        }
        self.purge_before(name, walk.place).await?;
        self.objects.erase_through(id, through).await
    }
}
