//! The logs of all streams in one SQLite database, as plain blocking calls.

use super::segment::{self, StoredRecord};
use crate::store::{Cut, Listing, Payload, StoreError, StreamId};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row};
use std::collections::{BTreeMap, HashMap};

/// The journal is compacted once it is about this large. More would make each pause longer, and each scan of it.
const JOURNAL_BYTES: usize = 4 << 20;
/// What a record is taken to cost beyond its payload.
const RECORD_OVERHEAD_BYTES: usize = 256;
/// Erasing overwrites, and so passes through the write-ahead log. It goes in steps of about this size, so that it needs
/// little free disk and holds up no other stream.
const ERASE_STEP_BYTES: usize = 4 << 20;
/// Past any record.
pub const ALL_RECORDS: u64 = i64::MAX as u64;

/// Records to add to a stream.
pub struct Append {
    pub id: StreamId,
    /// Set if the stream is to be made.
    pub new_name: Option<String>,
    pub head: u64,
    pub payloads: Vec<Payload>,
}

/// In bytes, without the write-ahead log.
pub struct DatabaseSize {
    pub total: i64,
    /// The part that is free for new records.
    pub reusable: i64,
}

pub struct Log {
    connection: Connection,
    heads: HashMap<StreamId, u64>,
    /// The bytes added to the journal since the last attempt to compact it.
    journal_bytes: usize,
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
        Ok(Self { connection, heads, journal_bytes: JOURNAL_BYTES })
    }

    pub fn list(&self) -> Result<Vec<Listing>, StoreError> {
        let mut select = self.connection.prepare("SELECT id, name FROM streams ORDER BY name")?;
        Ok(select.query_map([], |row| self.listing(row))?.collect::<Result<_, _>>()?)
    }

    pub fn find(&self, name: &str) -> Result<Option<Listing>, StoreError> {
        let mut select = self.connection.prepare_cached("SELECT id, name FROM streams WHERE name = ?")?;
        Ok(select.query_row([name], |row| self.listing(row)).optional()?)
    }

    fn head(&self, id: StreamId) -> Result<u64, StoreError> {
        self.heads.get(&id).copied().ok_or(StoreError::Gone)
    }

    /// Makes all the appends that follow their stream's head, in one transaction, and returns the result of each.
    pub fn commit(&mut self, appends: &[Append]) -> Vec<Result<(), StoreError>> {
        let mut moved = HashMap::with_capacity(appends.len());
        let outcomes = self.transact(|log| appends.iter().map(|append| log.insert(append, &mut moved)).collect());
        match outcomes {
            Ok(outcomes) => {
                self.heads.extend(moved);
                self.journal_bytes += estimated_bytes(appends);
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
        let unpack = |row: &Row| Ok(segment::unpack(row.get_ref(0)?.as_blob()?));
        let records = match self.connection.prepare_cached(next_segment)?.query_row((id.0, after), unpack).optional()? {
            Some(records) => records,
            None => {
                let newest =
                    "SELECT number, checksum, payload FROM journal WHERE stream = ? AND number > ? ORDER BY rowid";
                self.connection
                    .prepare_cached(newest)?
                    .query_map((id.0, after), stored_record)?
                    .collect::<Result<_, _>>()?
            }
        };
        segment::verified_payloads(id, after, records)
    }

    /// From here on the stream is gone, but its segments have yet to be erased.
    pub fn delete(&mut self, id: StreamId) -> Result<(), StoreError> {
        self.transact(|log| {
            for rows in ["journal WHERE stream", "cuts WHERE stream", "streams WHERE id"] {
                log.connection.execute(&format!("DELETE FROM {rows} = ?"), [id.0])?;
            }
            Ok(log.connection.execute("INSERT OR IGNORE INTO erasures VALUES (?)", [id.0])?)
        })?;
        self.heads.remove(&id);
        Ok(())
    }

    /// Erases some of the segments that end at or before a record, and says whether there were any.
    pub fn erase_some(&mut self, id: StreamId, through: u64) -> Result<bool, StoreError> {
        let oldest = "SELECT last, length(records) FROM segments WHERE stream = ? AND last <= ? ORDER BY last";
        let (mut last, mut bytes) = (None, 0);
        let mut select = self.connection.prepare_cached(oldest)?;
        let mut rows = select.query((id.0, through))?;
        while bytes < ERASE_STEP_BYTES
            && let Some(row) = rows.next()?
        {
            (last, bytes) = (Some(row.get::<_, i64>(0)?), bytes + row.get::<_, usize>(1)?);
        }
        drop(rows);
        let Some(last) = last else { return Ok(false) };
        self.connection.execute("DELETE FROM segments WHERE stream = ? AND last <= ?", (id.0, last))?;
        Ok(true)
    }

    /// Erases what is left of a deleted stream.
    pub fn finish_deletion(&mut self, id: StreamId) -> Result<(), StoreError> {
        while self.erase_some(id, ALL_RECORDS)? {}
        self.connection.execute("DELETE FROM erasures WHERE stream = ?", [id.0])?;
        // The write-ahead log still holds the pages as they were.
        if let Err(error) = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)") {
            tracing::warn!(%error, "deleted records stay in the write-ahead log until its next checkpoint");
        }
        Ok(())
    }

    /// The streams whose deletion was interrupted.
    pub fn unfinished_deletions(&self) -> Result<Vec<StreamId>, StoreError> {
        let mut select = self.connection.prepare("SELECT stream FROM erasures")?;
        Ok(select.query_map([], |row| row.get(0).map(StreamId))?.collect::<Result<_, _>>()?)
    }

    /// From here on the records up to the cut cannot be read, but their segments have yet to be erased.
    pub fn cut(&mut self, id: StreamId, Cut { through, preface }: &Cut) -> Result<(), StoreError> {
        let row = (id.0, through, segment::checksum(id, *through, preface), &preface[..]);
        self.connection.execute("INSERT OR REPLACE INTO cuts VALUES (?, ?, ?, ?)", row)?;
        Ok(())
    }

    pub fn last_cut(&self, id: StreamId) -> Result<Option<Cut>, StoreError> {
        self.head(id)?;
        let mut select =
            self.connection.prepare_cached("SELECT through, preface, checksum FROM cuts WHERE stream = ?")?;
        let verified_cut = |row: &Row| {
            let cut = Cut { through: row.get(0)?, preface: row.get_ref(1)?.as_blob()?.into() };
            Ok((row.get::<_, u32>(2)? == segment::checksum(id, cut.through, &cut.preface)).then_some(cut))
        };
        let damaged = || StoreError::Damaged("the record of where its history starts fails its checksum".into());
        select.query_row([id.0], verified_cut).optional()?.map(|cut| cut.ok_or_else(damaged)).transpose()
    }

    pub fn is_compaction_due(&self) -> bool {
        self.journal_bytes >= JOURNAL_BYTES
    }

    /// Moves the journal into a segment for each stream.
    pub fn compact(&mut self) -> Result<(), StoreError> {
        self.journal_bytes = 0;
        self.transact(|Self { connection, .. }| {
            let mut streams = BTreeMap::<i64, Vec<StoredRecord>>::new();
            let mut select =
                connection.prepare_cached("SELECT number, checksum, payload, stream FROM journal ORDER BY rowid")?;
            for row in select.query_map([], |row| Ok((row.get(3)?, stored_record(row)?)))? {
                let (stream, record) = row?;
                streams.entry(stream).or_default().push(record);
            }
            if streams.is_empty() {
                return Ok(());
            }
            let mut insert = connection.prepare_cached("INSERT INTO segments VALUES (?, ?, ?)")?;
            for (stream, records) in streams {
                insert.execute((stream, records.last().map(|record| record.number), segment::pack(&records)?))?;
            }
            Ok(connection.execute_batch("DELETE FROM journal")?)
        })
    }

    pub fn size(&self) -> Result<DatabaseSize, StoreError> {
        let sizes = "SELECT page_count * page_size, freelist_count * page_size
                     FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        let size = |row: &Row| Ok(DatabaseSize { total: row.get(0)?, reusable: row.get(1)? });
        Ok(self.connection.prepare_cached(sizes)?.query_row([], size)?)
    }

    #[cfg(test)]
    pub fn execute(&self, sql: &str) -> Result<(), StoreError> {
        Ok(self.connection.execute_batch(sql)?)
    }

    fn listing(&self, row: &Row) -> rusqlite::Result<Listing> {
        let id = StreamId(row.get(0)?);
        Ok(Listing { id, name: row.get(1)?, head: self.head(id).unwrap_or_default() })
    }

    /// The inner result is that of this append alone; an outer error aborts the whole transaction.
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
            insert.execute((id.0, number, segment::checksum(id, number, payload), &payload[..]))?;
        }
        moved.insert(id, head + payloads.len() as u64);
        Ok(Ok(()))
    }

    /// Like rusqlite's transactions, but on cached statements, as most commits are tiny.
    fn transact<T>(&self, work: impl FnOnce(&Self) -> Result<T, StoreError>) -> Result<T, StoreError> {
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
pub fn estimated_bytes(appends: &[Append]) -> usize {
    appends.iter().flat_map(|append| &append.payloads).map(|payload| payload.len() + RECORD_OVERHEAD_BYTES).sum()
}

fn stored_record(row: &Row) -> rusqlite::Result<StoredRecord> {
    Ok(StoredRecord { number: row.get(0)?, checksum: row.get(1)?, payload: row.get(2)? })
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
