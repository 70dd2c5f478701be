//! Whether a table gives back the history that it was made from.

use crate::input::{self, Plan, Reader};
use crate::mapping::Dialect;
use crate::observation::Observation;
use serde_json::Value;
use std::io::{BufRead, Read};

const SHOWN_CHARACTERS: usize = 300;

/// The first thing that `portent send` would read otherwise, for a stream with no settings.
pub fn first_loss(history: impl BufRead, table: impl Read + Send) -> anyhow::Result<Option<String>> {
    let (start, table) = input::opening(table, None)?;
    let mut plan = Plan { takes_tables: true, ..Plan::default() };
    plan.kind = input::kind_of(&start, &plan);
    let mut reader = match Reader::open(table, &plan, Dialect::default()) {
        Ok(reader) => reader,
        Err(error) => return Ok(Some(error.to_string())),
    };
    for line in history.lines() {
        for record in input::records(&line?)? {
            let (is_tick, record, mut entries) = (record.is_tick(), json(record)?, Vec::new());
            if let (false, Err(error)) = (is_tick, reader.read_into(&mut entries)) {
                return Ok(Some(error.to_string()));
            }
            let Some(entry) = entries.pop().filter(|_| !is_tick) else {
                return Ok(Some(format!("{} would be lost", shown(&record))));
            };
            let copy = json(entry.observation)?;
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
