//! Whether a table gives back the history that it was made from.

use crate::input::{self, Entries, Plan};
use crate::observation::Observation;
use serde_json::Value;
use std::io::{BufRead, Read};

const SHOWN_CHARACTERS: usize = 300;

/// The first thing that `portent send` would read otherwise, for a stream with no settings.
pub fn first_loss(history: impl BufRead, table: impl Read + Send) -> anyhow::Result<Option<String>> {
    let (start, table) = input::opening(table, None)?;
    let mut plan = Plan { takes_tables: true, ..Plan::default() };
    plan.kind = input::kind_of(&start, &plan);
    let mut entries = match Entries::open(table, &plan) {
        Ok(entries) => entries,
        Err(error) => return Ok(Some(error.to_string())),
    };
    for line in history.lines() {
        for record in input::records(&line?)? {
            let record = json(record)?;
            let copy = match entries.next() {
                None => return Ok(Some(format!("{} would be lost", shown(&record)))),
                Some(Err(error)) => return Ok(Some(error.to_string())),
                Some(Ok(entry)) => json(entry.observation)?,
            };
            if copy != record {
                return Ok(Some(format!("{} would become {}", shown(&record), shown(&copy))));
            }
        }
    }
    Ok(None)
}

/// In this form the order of the features does not count.
fn json(observation: Observation) -> serde_json::Result<Value> {
    let mut line = Vec::new();
    observation.write_line(&mut line);
    serde_json::from_slice(&line)
}

fn shown(record: &Value) -> String {
    record.to_string().chars().take(SHOWN_CHARACTERS).collect()
}
