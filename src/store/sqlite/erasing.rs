//! Deleting streams and dropping old records. Erasing overwrites, and so passes through the write-ahead log: it goes in
//! steps, so that it needs little free disk and holds up no other stream.

use super::log::Log;
use super::sealed;
use crate::store::{Cut, StoreError, StreamId};
use rusqlite::{OptionalExtension, Row};

/// About how much one step erases.
const STEP_BYTES: usize = 4 << 20;
/// Past any record.
pub const ALL: u64 = i64::MAX as u64;

impl Log {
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
        while bytes < STEP_BYTES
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
        while self.erase_some(id, ALL)? {}
        self.connection.execute("DELETE FROM erasures WHERE stream = ?", [id.0])?;
        // The write-ahead log still holds the pages as they were.
        if let Err(error) = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)") {
            tracing::warn!(%error, "deleted records stay in the write-ahead log until its next checkpoint");
        }
        Ok(())
    }

    /// The streams whose deletion was broken off.
    pub fn unfinished_deletions(&self) -> Result<Vec<StreamId>, StoreError> {
        let mut select = self.connection.prepare("SELECT stream FROM erasures")?;
        Ok(select.query_map([], |row| row.get(0).map(StreamId))?.collect::<Result<_, _>>()?)
    }

    /// From here on the records up to the cut cannot be read, but their segments have yet to be erased.
    pub fn cut(&mut self, id: StreamId, Cut { through, preface }: &Cut) -> Result<(), StoreError> {
        let row = (id.0, through, sealed::checksum(id, *through, preface), &preface[..]);
        self.connection.execute("INSERT OR REPLACE INTO cuts VALUES (?, ?, ?, ?)", row)?;
        Ok(())
    }

    pub fn last_cut(&self, id: StreamId) -> Result<Option<Cut>, StoreError> {
        self.head(id)?;
        let mut select =
            self.connection.prepare_cached("SELECT through, preface, checksum FROM cuts WHERE stream = ?")?;
        let sealed_cut = |row: &Row| {
            let cut = Cut { through: row.get(0)?, preface: row.get_ref(1)?.as_blob()?.into() };
            Ok((row.get::<_, u32>(2)? == sealed::checksum(id, cut.through, &cut.preface)).then_some(cut))
        };
        let damaged = || StoreError::Damaged("the note of where its history starts fails its checksum".into());
        select.query_row([id.0], sealed_cut).optional()?.map(|cut| cut.ok_or_else(damaged)).transpose()
    }
}
