//! `portent export`: a stream's history, as JSON Lines or as a table.

mod check;
mod table;

use super::client::{self, path};
use super::output::{harmless, harmless_json};
use crate::streams::StreamName;
use anyhow::Context;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use table::BROKE_OFF;
use ureq::http::Method;

#[derive(clap::Args)]
pub struct Flags {
    /// The stream
    stream: StreamName,
    /// The file to write, which appears only once it is whole [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write a table, as is done for a file whose name ends in .csv
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    service: client::Flags,
}

pub fn run(Flags { stream, output, csv, service }: Flags) -> anyhow::Result<()> {
    let history = BufReader::new(service.client()?.open(Method::GET, &path(&stream, "/history", &[]), None, &[])?);
    let is_named_csv = output.as_deref().and_then(Path::extension).is_some_and(|it| it.eq_ignore_ascii_case("csv"));
    let write = |out: &mut dyn Write, is_terminal: bool| -> anyhow::Result<()> {
        let mut out = BufWriter::new(out);
        if csv || is_named_csv && !service.json {
            if let Some(loss) = table::write(history, &mut out, is_terminal)? {
                out.flush()?;
                eprintln!(
                    "warning: for a copy, export JSON Lines; this table would not give the same history: {}",
                    harmless(loss)
                );
            }
        } else {
            for line in history.lines() {
                writeln!(out, "{}", harmless_json(&line.context(BROKE_OFF)?))?;
            }
        }
        Ok(out.flush()?)
    };
    let Some(output) = output else { return write(&mut io::stdout().lock(), io::stdout().is_terminal()) };
    let cannot_write = || format!("cannot write {output:?}");
    // A device or a pipe must not be replaced by a file.
    if output.metadata().is_ok_and(|it| !it.is_file()) {
        return write(&mut std::fs::File::create(&output).with_context(cannot_write)?, true);
    }
    let mut file =
        tempfile::NamedTempFile::new_in(output.parent().unwrap_or(Path::new(""))).with_context(cannot_write)?;
    write(&mut file, false)?;
    file.persist(&output).map(drop).with_context(cannot_write)
}
