//! Opening a user's file, and the flags that say how to read it.

use super::output::harmless;
use crate::input::{Omissions, Plan};
use crate::intake;
use crate::mapping::Kind;
use crate::model::Settings;
use indicatif::ProgressBar;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

const GZIP_START: u8 = 0x1f;

#[derive(Clone, Copy, clap::Args)]
pub struct ReadFlags {
    /// What the records are [default: percepts with a predicate, vectors if all values are on or off, else frames]
    #[arg(long)]
    pub kind: Option<Kind>,
    /// Sort all records by time first
    #[arg(long)]
    sort: bool,
    /// Count bad records and go on
    #[arg(long)]
    pub skip_invalid: bool,
    /// Use the stream's mapping for no record, or even for those that look like history
    #[arg(long, value_name = "BOOL")]
    mapping: Option<bool>,
}

impl ReadFlags {
    pub fn plan(self, settings: &Settings) -> Plan {
        let plan = intake::plan(settings, self.kind.unwrap_or_default(), self.mapping);
        Plan { takes_tables: true, skips_invalid: self.skip_invalid, sort: self.sort, ..plan }
    }
}

/// The content of a file, or for `-` of standard input, unpacked if it is gzip. The bar counts its bytes as stored.
pub fn open(path: &Path, bar: &ProgressBar) -> io::Result<Box<dyn Read + Send>> {
    let stored: Box<dyn Read + Send> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    let mut stored = BufReader::with_capacity(64 << 10, bar.wrap_read(stored));
    let is_gzip = stored.fill_buf()?.first() == Some(&GZIP_START);
    Ok(if is_gzip { Box::new(flate2::bufread::MultiGzDecoder::new(stored)) } else { Box::new(stored) })
}

/// Says on standard error what was left out.
pub fn tell(Omissions { skipped, invalid, reasons }: &Omissions) {
    if skipped > invalid {
        eprintln!("note: the mapping's `where` left out {} records", skipped - invalid);
    }
    if *invalid > 0 {
        eprintln!("warning: {invalid} invalid records were skipped, beginning with:");
        reasons.iter().for_each(|reason| eprintln!("  {}", harmless(reason)));
    }
}
