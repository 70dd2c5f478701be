//! Opening and locking a data folder, and making it if it is new.

use crate::store::FORMAT;
use rusqlite::{Connection, ErrorCode};
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// "Ptnt", which marks the database as ours.
const APPLICATION_ID: u32 = 0x5074_6e74;

/// The tables, by the format that added them. Otherwise formats differ only in the kinds of record that they may hold.
const SCHEMA: [Tables; 2] = [Tables { since_format: 1, sql: LOGS }, Tables { since_format: 3, sql: CUTS }];

const LOGS: &str = "
    CREATE TABLE streams (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;
    -- The newest records of all streams. With no index, a commit writes the same few pages however many take part.
    CREATE TABLE journal (
        stream INTEGER NOT NULL, number INTEGER NOT NULL, checksum INTEGER NOT NULL, payload BLOB NOT NULL
    ) STRICT;
    -- Older records, in compressed runs that end with record `last`.
    CREATE TABLE segments (
        stream INTEGER NOT NULL, last INTEGER NOT NULL, records BLOB NOT NULL, PRIMARY KEY (stream, last)
    ) STRICT;
";

const CUTS: &str = "
    -- Where the logs begin whose oldest records have been dropped.
    CREATE TABLE cuts (
        stream INTEGER PRIMARY KEY, through INTEGER NOT NULL, checksum INTEGER NOT NULL, preface BLOB NOT NULL
    ) STRICT;
    -- Deleted streams that may still have segments.
    CREATE TABLE erasures (stream INTEGER PRIMARY KEY) STRICT;
";

struct Tables {
    since_format: u32,
    sql: &'static str,
}

/// Why a data folder cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// Another process holds it.
    #[error("another process is using it; stop that one, or choose another folder with --data-dir")]
    InUse,
    /// A newer version wrote it.
    #[error("a newer version of Portent wrote it in format {0}, and this one reads up to format {FORMAT}; upgrade")]
    Newer(u32),
    /// Its database belongs to some other program.
    #[error("its log.sqlite is not a Portent log; choose another folder with --data-dir")]
    Foreign,
    /// Its database cannot be read.
    #[error("its log cannot be read: {0}")]
    Unreadable(String),
    /// The file system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<rusqlite::Error> for OpenError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::InUse,
            _ => Self::Unreadable(error.to_string()),
        }
    }
}

pub fn snapshots_folder(folder: &Path) -> PathBuf {
    folder.join("snapshots")
}

pub fn kept_folder(folder: &Path) -> PathBuf {
    folder.join("kept")
}

/// The connection locks the folder until it is dropped. Nothing is written to a folder that is refused.
pub fn connect(folder: &Path) -> Result<Connection, OpenError> {
    make_private_folder(folder)?;
    let path = folder.join("log.sqlite");
    make_private_file(&path)?;
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::ZERO)?;
    connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;

    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
    let is_new = pragma("schema_version")? == 0;
    if !is_new && pragma("application_id")? != APPLICATION_ID {
        return Err(OpenError::Foreign);
    }
    let format = pragma("user_version")?;
    if format > FORMAT {
        return Err(OpenError::Newer(format));
    }
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
         PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -8192;",
    )?;
    if format < FORMAT {
        let schema =
            String::from_iter(SCHEMA.iter().filter(|tables| format < tables.since_format).map(|tables| tables.sql));
        connection.execute_batch(&format!(
            "BEGIN; {schema} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT;"
        ))?;
    }
    make_private_folder(&snapshots_folder(folder))?;
    make_private_folder(&kept_folder(folder))?;
    Ok(connection)
}

fn make_private_folder(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    // SQLite syncs the folder's entries, but not the entry of the folder itself.
    if cfg!(unix) { File::open(folder.join(".."))?.sync_all() } else { Ok(()) }
}

/// SQLite gives its write-ahead log the mode of this file.
fn make_private_file(path: &Path) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
