//! History as a table that a spreadsheet can open safely.

use super::check;
use crate::cli::output::harmless;
use crate::input::{self, is_formula};
use crate::observation::{Content, End, Name, Observation, Reading, UNNAMED_GOAL, Vector};
use anyhow::{Context, ensure};
use hashlink::LinkedHashSet;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

pub const BROKE_OFF: &str = "the history broke off before its end";
const AS_JSON: &str = "one table cannot hold that; export it as JSON Lines";

/// The cells of an observation's content, by column.
type Cells = Vec<(Name, Option<Reading>)>;

/// The columns are known only at the end, so the history is kept in a temporary file meanwhile. The result is the
/// first thing that would be lost if the table were sent again.
pub fn write(history: impl BufRead, mut out: impl Write, is_terminal: bool) -> anyhow::Result<Option<String>> {
    let (mut kept, mut columns, mut kind) = (BufWriter::new(tempfile::tempfile()?), LinkedHashSet::new(), None);
    for line in history.lines() {
        let line = line.context(BROKE_OFF)?;
        writeln!(kept, "{line}")?;
        for content in input::records(&line)?.into_iter().filter_map(|observation| observation.content) {
            let its_kind = std::mem::discriminant(&content);
            ensure!(*kind.get_or_insert(its_kind) == its_kind, "the stream has several kinds of record; {AS_JSON}");
            cells(content).into_iter().for_each(|(column, _)| drop(columns.replace(column)));
        }
    }
    let clash = columns.iter().find(|name| ["time", "track", "end"].iter().any(|own| own.eq_ignore_ascii_case(name)));
    ensure!(clash.is_none(), "a sensor or feature is named `{}`; {AS_JSON}", clash.map_or("", Name::as_str));
    let mut kept = kept.into_inner()?;
    kept.rewind()?;

    let text = |text: &str| {
        let text = if is_formula(text) { format!("'{text}") } else { text.into() };
        if is_terminal { harmless(text) } else { text }
    };
    let cell = |reading: &Reading| if let Reading::Text(name) = reading { text(name) } else { reading.to_string() };
    let mut file = tempfile::tempfile()?;
    let mut table = csv::Writer::from_writer(file.try_clone()?);
    let mut write = |row: Vec<String>| table.write_record(row);
    write(["time", "track"].into_iter().chain(columns.iter().map(Name::as_str)).chain(["end"]).map(text).collect())?;
    // An empty cell makes a sensor unknown, so each row must repeat the states that still hold.
    let mut held = HashMap::<Name, HashMap<Name, Option<Reading>>>::new();
    for line in BufReader::new(&kept).lines() {
        for Observation { time, track, content, end } in input::records(&line?)?.into_iter().filter(|it| !it.is_tick())
        {
            let before = held.remove(&track);
            let mut now = match &content {
                Some(Content::Vector(Vector::On(_))) => columns.iter().map(|it| (it.clone(), bit(false))).collect(),
                Some(Content::Vector(_)) => before.unwrap_or_default(),
                _ => HashMap::new(),
            };
            let lasts = end.is_none() && matches!(content, Some(Content::Vector(_)));
            now.extend(content.into_iter().flat_map(cells));
            let values =
                columns.iter().map(|column| now.get(column).and_then(Option::as_ref).map(cell).unwrap_or_default());
            let start = [time.map(|time| time.to_string()).unwrap_or_default(), text(&track)];
            let end = end.map_or("", |end| if end == End::Cut { "cut" } else { "true" });
            write(start.into_iter().chain(values).chain([end.into()]).collect())?;
            if lasts {
                held.insert(track, now);
            }
        }
    }
    table.flush()?;
    file.rewind()?;
    std::io::copy(&mut file, &mut out)?;
    file.rewind()?;
    kept.rewind()?;
    check::first_loss(BufReader::new(kept), file)
}

fn cells(content: Content) -> Cells {
    match content {
        Content::Percept(percept) => {
            let args = percept.args.into_iter().zip(1..).map(|(arg, number)| (format!("arg{number}").into(), arg));
            let names = [("predicate".into(), percept.predicate)].into_iter().chain(args);
            names.map(|(column, name)| (column, Some(Reading::Text(name)))).collect()
        }
        Content::Vector(vector) => vector.values(&[]).map(|(sensor, state)| (sensor, state.and_then(bit))).collect(),
        Content::Frame(frame) => {
            let column = |goal: Name| if goal == UNNAMED_GOAL { goal } else { format!("reward {goal}").into() };
            let rewards = frame.rewards.into_iter().map(|(goal, amount)| (column(goal), Some(Reading::Real(amount))));
            frame.values.into_iter().chain(frame.controls).chain(rewards).collect()
        }
    }
}

fn bit(is_on: bool) -> Option<Reading> {
    Some(Reading::Whole(is_on.into()))
}
