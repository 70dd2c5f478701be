//! Telling a user what was guessed about a file, before the time is spent on learning it.

use super::output::harmless;
use super::settings;
use crate::input::{Entry, Plan, Reader};
use crate::mapping::Dialect;
use crate::observation::{Frame, Name};
use std::collections::BTreeSet;

const SAMPLED_RECORDS: usize = 100;
const NAMES_SHOWN: usize = 8;

/// Says on standard error how a file that has no mapping is taken, going by its start.
pub fn print_notes(start: &[u8], plan: &Plan) {
    if plan.mapping.is_some() {
        return;
    }
    let entries = sample(start, plan);
    if entries.first().is_some_and(|entry| !entry.is_mapped) {
        return;
    }
    if let Some(account) = of_frames(&entries) {
        eprintln!("note: {}", harmless(account));
    }
    for (name, shipped) in settings::shipped() {
        if sample(start, &Plan { mapping: shipped.mapping, ..plan.clone() }).iter().any(|entry| entry.is_mapped) {
            eprintln!("note: the file has the fields that `--settings {name}` reads");
        }
    }
}

fn sample(start: &[u8], plan: &Plan) -> Vec<Entry> {
    let mut entries = Vec::new();
    if let Ok(mut reader) = Reader::of_body(start, plan, Dialect::default()) {
        while entries.len() < SAMPLED_RECORDS && reader.read_into(&mut entries) == Ok(true) {}
    }
    entries
}

/// Any table at all can be read as frames, so that is the guess that may be wrong.
fn of_frames(entries: &[Entry]) -> Option<String> {
    let observations = || entries.iter().map(|entry| &entry.observation);
    observations().find(|it| it.frame().is_some())?;
    let readings = || observations().filter_map(|it| it.frame()).flat_map(Frame::readings);
    let numbers = BTreeSet::from_iter(readings().filter(|it| it.1.number().is_some()).map(|it| it.0));
    let categories = BTreeSet::from_iter(readings().map(|it| it.0).filter(|name| !numbers.contains(name)));
    let parts = [
        listed("numbers", &numbers),
        listed("categories", &categories),
        observations().all(|it| it.time.is_none()).then(|| "no `time` column".into()),
        observations().all(|it| it.track.is_empty()).then(|| "all on one track".into()),
    ];
    Some(format!("the table is read as frames; {}", Vec::from_iter(parts.into_iter().flatten()).join("; ")))
}

fn listed(kind: &str, names: &BTreeSet<&Name>) -> Option<String> {
    let shown = Vec::from_iter(names.iter().take(NAMES_SHOWN).map(|name| name.as_str())).join(", ");
    match names.len() {
        0 => None,
        1..=NAMES_SHOWN => Some(format!("{kind}: {shown}")),
        count => Some(format!("{kind}: {shown} and {} more", count - NAMES_SHOWN)),
    }
}
