//! Finding places in a subject: the next, the last, and any other.

use super::Log;
use super::chain::{self, Link, Place};
use super::connection::Patience;
use super::layout;
use crate::store::{Listing, StoreError, StreamId};
use futures_util::{StreamExt, stream};
use std::cmp::Ordering;
use std::collections::HashMap;

/// How many streams' heads a listing asks for at once.
const LISTING_REQUESTS: usize = 64;

/// Goes along the messages of a subject that count.
pub struct Walk {
    pub subject: String,
    pub place: Place,
    /// The sequence number of the last message met, which may be void.
    pub seen: u64,
}

impl Walk {
    /// Takes the subject's next message, and returns it if it counts.
    pub fn meet(&mut self, sequence: u64, message: &[u8]) -> Result<Option<Link>, StoreError> {
        let link: Link = chain::unseal(&self.subject, sequence, message)?;
        self.seen = sequence;
        Ok(Some(link).filter(|link| link.counts_after(&self.place)).inspect(|link| self.place = link.place(sequence)))
    }
}

impl Log {
    pub fn subject(&self, name: &str) -> String {
        self.layout.records(&layout::token(name))
    }

    pub fn walk(&self, name: &str, place: Place) -> Walk {
        Walk { subject: self.subject(name), place, seen: place.sequence }
    }

    /// The next message that counts, if the leader has one.
    pub async fn step(&self, walk: &mut Walk) -> Result<Option<Link>, StoreError> {
        while let Some(message) = self.records.next(&walk.subject, walk.seen).await? {
            if let Some(link) = walk.meet(message.sequence, &message.payload)? {
                return Ok(Some(link));
            }
        }
        Ok(None)
    }

    /// The last place of a subject, by its leader.
    pub async fn tip(&self, name: &str) -> Result<Place, StoreError> {
        let known = self.places.tip(name);
        let mut patience = Patience::new(self.records.connection.patience);
        loop {
            if let Some(tip) = self.tip_since(name, known).await? {
                self.advance(name, tip).await;
                return Ok(tip);
            }
            // A new leader may answer before it has applied all that was agreed.
            if patience.pause("").await.is_err() {
                return Err(StoreError::Damaged(format!(
                    "{} no longer has message {}; if the log was restored or purged on purpose, restart the nodes",
                    self.subject(name),
                    known.sequence
                )));
            }
        }
    }

    /// The last place of a life.
    pub async fn tip_of(&self, name: &str, id: StreamId) -> Result<Place, StoreError> {
        Some(self.tip(name).await?).filter(|tip| tip.stream() == Some(id)).ok_or(StoreError::Gone)
    }

    /// None if the leader is behind what is known.
    async fn tip_since(&self, name: &str, known: Place) -> Result<Option<Place>, StoreError> {
        let subject = self.subject(name);
        let Some(last) = self.records.last(&subject).await? else {
            return Ok(Some(known).filter(|known| known.sequence == 0));
        };
        let Link { before, id, .. } = chain::unseal(&subject, last.sequence, &last.payload)?;
        if last.sequence <= known.sequence {
            return Ok(Some(known).filter(|known| (known.sequence, known.id) == (last.sequence, id)));
        }
        // Whether the last message counts depends on what lies between it and the place that it follows.
        let mut walk = self.walk(name, if before.sequence > known.sequence { before } else { known });
        while walk.seen < last.sequence && self.step(&mut walk).await?.is_some() {}
        Ok((walk.seen >= last.sequence).then_some(walk.place))
    }

    pub async fn list(&self) -> Result<Vec<Listing>, StoreError> {
        let subjects = self.records.subjects(&self.layout.records("")).await?;
        // Among many streams, only those that have moved are worth a request of their own.
        let lasts = &match subjects.len() > LISTING_REQUESTS {
            true => self.records.last_sequences(&self.layout.records("*"), subjects.len()).await,
            false => HashMap::new(),
        };
        let find = |(token, _): (String, usize)| async move {
            let name = layout::name_of(&token);
            match self.places.tip(&name) {
                known if lasts.get(&self.subject(&name)) == Some(&known.sequence) => Ok(known.listing(&name)),
                _ => self.find(&name).await,
            }
        };
        let mut found = stream::iter(subjects).map(find).buffer_unordered(LISTING_REQUESTS);
        let mut listings = Vec::new();
        while let Some(listing) = found.next().await {
            match listing {
                Err(error @ StoreError::Damaged(_)) => tracing::error!(%error, "a stream cannot be listed"),
                listing => listings.extend(listing?),
            }
        }
        listings.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(listings)
    }

    pub async fn find(&self, name: &str) -> Result<Option<Listing>, StoreError> {
        Ok(self.tip(name).await?.listing(name))
    }

    /// Bisects the subject, up to `end`, for a message that `compare` finds equal to what is sought, or else the last
    /// that it finds less. That message may be void, but the place that it follows always counts.
    pub async fn search(
        &self,
        name: &str,
        end: u64,
        compare: impl Fn(&Link) -> Ordering,
    ) -> Result<Option<Link>, StoreError> {
        let subject = self.subject(name);
        // What is sought lies after `low`, and not after `high`. It is most often the very first message.
        let (mut low, mut high, mut probe, mut best) = (0, end, 0, None::<Link>);
        while low < high {
            let message = self.records.next(&subject, probe).await?;
            // A damaged message is for the reader who comes to it to report.
            let met = message.and_then(|message| {
                let link = chain::unseal(&subject, message.sequence, &message.payload).ok()?;
                Some((compare(&link), message.sequence, link))
            });
            match met {
                Some((Ordering::Equal, _, link)) => return Ok(Some(link)),
                Some((Ordering::Less, sequence, link)) => {
                    low = sequence;
                    best = best.into_iter().chain([link]).max_by_key(|link| link.before.sequence);
                }
                _ => high = probe,
            }
            probe = low.midpoint(high);
        }
        Ok(best)
    }

    /// Takes note of a place that counts. If it ends a life, this node's snapshot of that life goes too.
    pub async fn advance(&self, name: &str, place: Place) {
        if let Some(ended) = self.places.advance(name, place) {
            self.discard_snapshot(ended).await;
        }
    }
}
