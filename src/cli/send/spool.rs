//! Sorting more entries than fit in memory. SQLite does it, in a temporary file.

use crate::input::{self, Edge, Entry, Overlaps, SortKeys};
use anyhow::Context;
use indicatif::ProgressBar;
use rusqlite::{Connection, params};

const NO_ROOM: &str = "cannot sort in a temporary file; TMPDIR says where that goes";

/// By their numbers in the file. The first goes before all else of its time.
const EDGES: [Option<Edge>; 4] = [Some(Edge::Closes), None, Some(Edge::Opens), Some(Edge::ClosesAtOnce)];

pub struct Spool {
    database: Connection,
    keys: SortKeys,
    /// How many files are done, and how many entries they had.
    done: (u64, u64),
    len: u64,
}

impl Spool {
    pub fn new() -> anyhow::Result<Self> {
        // With no name, the file is gone when the process is.
        let database = Connection::open("").context(NO_ROOM)?;
        database.execute_batch(
            "PRAGMA journal_mode = OFF; BEGIN; CREATE TABLE entries (time, edge, file, number, is_part, is_mapped, line, json)",
        )?;
        Ok(Self { database, keys: SortKeys::default(), done: (0, 0), len: 0 })
    }

    pub fn add(&mut self, entry: Entry) -> anyhow::Result<()> {
        let ((time, number), mut json) = (self.keys.next(&entry), Vec::new());
        let edge = EDGES.iter().position(|edge| *edge == entry.edge);
        entry.observation.write_line(&mut json);
        let mut insert = self.database.prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
        insert
            .execute(params![time, edge, self.done.0, number, entry.is_part, entry.is_mapped, entry.line, json])
            .context(NO_ROOM)?;
        self.len += 1;
        Ok(())
    }

    /// Each file may have its oldest or its newest record first.
    pub fn end_file(&mut self) -> anyhow::Result<()> {
        if self.keys.end_text() {
            self.database
                .execute("UPDATE entries SET number = -number WHERE rowid > ?", [self.done.1])
                .context(NO_ROOM)?;
        }
        self.done = (self.done.0 + 1, self.len);
        Ok(())
    }

    /// Gives all entries in order. The bar starts over, and counts them.
    pub fn drain(self, bar: &ProgressBar, mut take: impl FnMut(Entry) -> anyhow::Result<()>) -> anyhow::Result<()> {
        bar.reset();
        bar.set_length(self.len);
        let order =
            "SELECT edge, is_part, line, json, is_mapped FROM entries ORDER BY time, edge > 0, file, number, rowid";
        let (mut select, mut overlaps) = (self.database.prepare(order)?, Overlaps::default());
        let mut rows = select.query([])?;
        while let Some(row) = rows.next().context(NO_ROOM)? {
            for observation in input::records(str::from_utf8(row.get_ref(3)?.as_blob()?)?)? {
                let (edge, is_part, line) = (EDGES[row.get::<_, usize>(0)?], row.get(1)?, row.get(2)?);
                let entry =
                    Entry { line, observation, is_part, edge, is_mapped: row.get::<_, bool>(4)?, is_local: false };
                if overlaps.keeps(&entry) {
                    take(entry)?;
                }
            }
            bar.inc(1);
        }
        Ok(())
    }
}
