//! The logs of all streams in one SQLite database, as plain blocking calls.

use super::sealed::{self, Sealed};
use crate::store::{Listing, Payload, StoreError, StreamId};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row};
use std::collections::{BTreeMap, HashMap};

/// The journal is compacted once it weighs this much. More would make each pause longer, and each scan of it.
const JOURNAL_WEIGHT: usize = 4 << 20;
/// What a record weighs beyond its bytes.
const RECORD_WEIGHT: usize = 256;

/// Records to add to a stream.
pub struct Append {
    pub id: StreamId,
    /// Set if the stream is to be made.
    pub new_name: Option<String>,
    pub head: u64,
    pub payloads: Vec<Payload>,
}

pub struct Log {
    pub connection: Connection,
    pub heads: HashMap<StreamId, u64>,
    /// The weight added to the journal since the last attempt to compact it.
    journal_weight: usize,
}

impl Log {
    pub fn new(connection: Connection) -> Result<Self, StoreError> {
        let pairs = |sql| -> rusqlite::Result<Vec<(StreamId, u64)>> {
            connection.prepare(sql)?.query_map([], |row| Ok((StreamId(row.get(0)?), row.get(1)?)))?.collect()
        };
        let compacted = "SELECT id, (SELECT coalesce(max(last), 0) FROM segments WHERE stream = id) FROM streams";
        let mut heads: HashMap<_, _> = pairs(compacted)?.into_iter().collect();
        for (id, last) in pairs("SELECT stream, max(number) FROM journal GROUP BY stream")? {
            let head = heads.get_mut(&id).ok_or(StoreError::Damaged("a record belongs to no stream".into()))?;
            // Even with its number damaged, a record in the journal must be looked for.
            *head = last.max(*head + 1);
        }
        // Compacting at once spares the streams that are about to load a scan of the journal each.
        Ok(Self { connection, heads, journal_weight: JOURNAL_WEIGHT })
    }

    pub fn list(&self) -> Result<Vec<Listing>, StoreError> {
        let mut select = self.connection.prepare("SELECT id, name FROM streams ORDER BY name")?;
        Ok(select.query_map([], |row| self.listing(row))?.collect::<Result<_, _>>()?)
    }

    pub fn find(&self, name: &str) -> Result<Option<Listing>, StoreError> {
        let mut select = self.connection.prepare_cached("SELECT id, name FROM streams WHERE name = ?")?;
        Ok(select.query_row([name], |row| self.listing(row)).optional()?)
    }

    pub fn head(&self, id: StreamId) -> Result<u64, StoreError> {
        self.heads.get(&id).copied().ok_or(StoreError::Gone)
    }

    /// Makes all the appends that follow their stream's head, in one transaction, and says how each fared.
    pub fn commit(&mut self, appends: &[Append]) -> Vec<Result<(), StoreError>> {
        let mut moved = HashMap::with_capacity(appends.len());
        let outcomes = self.transact(|log| appends.iter().map(|append| log.insert(append, &mut moved)).collect());
        match outcomes {
            Ok(outcomes) => {
                self.heads.extend(moved);
                self.journal_weight += weight(appends);
                outcomes
            }
            Err(error) => vec![Err(error); appends.len()],
        }
    }

    pub fn read(&self, id: StreamId, after: u64) -> Result<Vec<Payload>, StoreError> {
        if after >= self.head(id)? {
            return Ok(Vec::new());
        }
        if self.last_cut(id)?.is_some_and(|cut| after < cut.through) {
            return Err(StoreError::Dropped);
        }
        let next_segment = "SELECT records FROM segments WHERE stream = ? AND last > ? ORDER BY last LIMIT 1";
        let unpack = |row: &Row| Ok(sealed::unpack(row.get_ref(0)?.as_blob()?));
        let records = match self.connection.prepare_cached(next_segment)?.query_row((id.0, after), unpack).optional()? {
            Some(records) => records,
            None => {
                let newest =
                    "SELECT number, checksum, payload FROM journal WHERE stream = ? AND number > ? ORDER BY rowid";
                self.connection
                    .prepare_cached(newest)?
                    .query_map((id.0, after), sealed_row)?
                    .collect::<Result<_, _>>()?
            }
        };
        sealed::unseal(id, after, records)
    }

    pub fn is_compaction_due(&self) -> bool {
        self.journal_weight >= JOURNAL_WEIGHT
    }

    /// Moves the journal into a segment for each stream.
    pub fn compact(&mut self) -> Result<(), StoreError> {
        self.journal_weight = 0;
        self.transact(|Self { connection, .. }| {
            let mut streams = BTreeMap::<i64, Vec<Sealed>>::new();
            let mut select =
                connection.prepare_cached("SELECT number, checksum, payload, stream FROM journal ORDER BY rowid")?;
            for row in select.query_map([], |row| Ok((row.get(3)?, sealed_row(row)?)))? {
                let (stream, record) = row?;
                streams.entry(stream).or_default().push(record);
            }
            if streams.is_empty() {
                return Ok(());
            }
            let mut insert = connection.prepare_cached("INSERT INTO segments VALUES (?, ?, ?)")?;
            for (stream, records) in streams {
                insert.execute((stream, records.last().map(|record| record.number), sealed::pack(&records)?))?;
            }
            Ok(connection.execute_batch("DELETE FROM journal")?)
        })
    }

    /// The size of the database without its write-ahead log, and how much of that is free for new records.
    pub fn bytes(&self) -> Result<(i64, i64), StoreError> {
        let sizes = "SELECT page_count * page_size, freelist_count * page_size
                     FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(self.connection.prepare_cached(sizes)?.query_row([], |row| row.try_into())?)
    }

    fn listing(&self, row: &Row) -> rusqlite::Result<Listing> {
        let id = StreamId(row.get(0)?);
        Ok(Listing { id, name: row.get(1)?, head: self.head(id).unwrap_or_default() })
    }

    /// The inner result is that of this append alone; an outer error spoils the whole transaction.
    fn insert(
        &self,
        append: &Append,
        moved: &mut HashMap<StreamId, u64>,
    ) -> Result<Result<(), StoreError>, StoreError> {
        let Append { id, ref new_name, head, ref payloads } = *append;
        let follows = match (new_name, moved.get(&id).or(self.heads.get(&id))) {
            (Some(name), _) => {
                self.connection.prepare_cached("INSERT OR IGNORE INTO streams VALUES (?, ?)")?.execute((id.0, name))?
                    == 1
            }
            (None, Some(&actual)) => actual == head,
            (None, None) => return Ok(Err(StoreError::Gone)),
        };
        if !follows {
            return Ok(Err(StoreError::Conflict));
        }
        let mut insert = self.connection.prepare_cached("INSERT INTO journal VALUES (?, ?, ?, ?)")?;
        for (payload, number) in payloads.iter().zip(head + 1..) {
            insert.execute((id.0, number, sealed::checksum(id, number, payload), &payload[..]))?;
        }
        moved.insert(id, head + payloads.len() as u64);
        Ok(Ok(()))
    }

    /// Like rusqlite's transactions, but on cached statements, as most commits are tiny.
    pub fn transact<T>(&self, work: impl FnOnce(&Self) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let run = |sql| self.connection.prepare_cached(sql)?.execute([]);
        run("BEGIN")?;
        let outcome = work(self).and_then(|value| match run("COMMIT").map_err(StoreError::from) {
            Ok(_) => Ok(value),
            Err(StoreError::Failed(reason)) => Err(StoreError::OutcomeUnknown(reason)),
            Err(error) => Err(error),
        });
        if !self.connection.is_autocommit() {
            run("ROLLBACK")?;
        }
        outcome
    }
}

/// About how many bytes the appends take in the journal, at most.
pub fn weight(appends: &[Append]) -> usize {
    appends.iter().flat_map(|append| &append.payloads).map(|payload| payload.len() + RECORD_WEIGHT).sum()
}

fn sealed_row(row: &Row) -> rusqlite::Result<Sealed> {
    Ok(Sealed { number: row.get(0)?, checksum: row.get(1)?, payload: row.get(2)? })
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            // An error with no code is a column that does not hold what was put there.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => Self::Damaged(error.to_string()),
            Some(_) => Self::Failed(error.to_string()),
        }
    }
}
