//! Sorting more entries than fit in memory. SQLite does it, in a temporary file.

use crate::input::{self, Entry, SortTimes};
use anyhow::Context;
use indicatif::ProgressBar;
use rusqlite::{Connection, params};

const NO_ROOM: &str = "cannot sort in a temporary file; TMPDIR says where that goes";

pub struct Spool {
    database: Connection,
    times: SortTimes,
    len: u64,
}

impl Spool {
    pub fn new() -> anyhow::Result<Self> {
        // With no name, the file is gone when the process is.
        let database = Connection::open("").context(NO_ROOM)?;
        database.execute_batch(
            "PRAGMA journal_mode = OFF; BEGIN; CREATE TABLE entries (time, is_closing, is_part, line, json)",
        )?;
        Ok(Self { database, times: SortTimes::default(), len: 0 })
    }

    pub fn add(&mut self, entry: Entry) -> anyhow::Result<()> {
        let (time, mut json) = (self.times.next(&entry), Vec::new());
        entry.observation.write_line(&mut json);
        let mut insert = self.database.prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?, ?)")?;
        insert.execute(params![time, entry.is_closing, entry.is_part, entry.line, json]).context(NO_ROOM)?;
        self.len += 1;
        Ok(())
    }

    /// Gives all entries in order. The bar starts over, and counts them.
    pub fn drain(self, bar: &ProgressBar, mut take: impl FnMut(Entry) -> anyhow::Result<()>) -> anyhow::Result<()> {
        bar.reset();
        bar.set_length(self.len);
        let order = "SELECT is_closing, is_part, line, json FROM entries ORDER BY time, is_closing DESC, rowid";
        let mut select = self.database.prepare(order)?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next().context(NO_ROOM)? {
            for observation in input::records(str::from_utf8(row.get_ref(3)?.as_blob()?)?)? {
                let (is_closing, is_part, line) = (row.get(0)?, row.get(1)?, row.get(2)?);
                take(Entry { line, observation, is_part, is_closing, is_mapped: true })?;
            }
            bar.inc(1);
        }
        Ok(())
    }
}
