//! Opening a user's file, and the flags that say how to read it.

use super::output::harmless;
use crate::ingest::{self, Warning};
use crate::input::{Omissions, Plan};
use crate::mapping::Kind;
use crate::model::Settings;
use encoding_rs::Encoding;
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
    /// The encoding of the text, such as windows-1250 [default: UTF-8, or for a table what its start shows]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

impl ReadFlags {
    pub fn plan(self, settings: &Settings) -> Plan {
        let plan = ingest::plan(settings, self.kind.unwrap_or_default(), self.mapping);
        Plan { takes_tables: true, skips_invalid: self.skip_invalid, sort: self.sort, encoding: self.encoding, ..plan }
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

/// The plan for what [`opening`](crate::input::opening) gives, in which a stated encoding has been undone.
pub fn decoded(plan: &Plan) -> Plan {
    Plan { encoding: plan.encoding.and(Some(encoding_rs::UTF_8)), ..plan.clone() }
}

/// Says on standard error what was left out.
pub fn print_omissions(Omissions { skipped, invalid, reasons, .. }: &Omissions) {
    if skipped > invalid {
        eprintln!("note: the mapping's `where` left out {} records", skipped - invalid);
    }
    if *invalid > 0 {
        eprintln!("warning: {invalid} invalid records were skipped, beginning with:");
        reasons.iter().for_each(|reason| eprintln!("  {}", harmless(reason)));
    }
}

pub fn warn(warning: &Warning) {
    eprintln!("warning: {}", harmless(warning));
}

pub fn warn_out_of_order(count: u64) {
    if count > 0 {
        eprintln!("warning: {count} observations run backward in time; --sort puts a file in order");
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("expected a name such as utf-8, windows-1250 or shift_jis")
}
