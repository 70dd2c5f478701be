//! Reading a body or file for one stream: by its settings, and against what it has had.

use crate::input::{self, InputError, Omissions, Plan};
use crate::mapping::Kind;
use crate::model::Settings;
use crate::observation::Observation;
use crate::streams::{Schema, StreamError};

/// How many records a dry run shows.
pub const PREVIEWED: usize = 10;

/// The plan for a stream's records. If `mapping` is given, it says whether the stream's applies to all or to none.
pub fn plan(settings: &Settings, kind: Kind, mapping: Option<bool>) -> Plan {
    let Settings { vectors, frames, .. } = settings;
    let names = (vectors.sensors.iter().chain(&frames.controls).chain(frames.features.keys()))
        .chain(frames.propositions.values().map(|proposition| &proposition.feature));
    Plan {
        kind,
        mapping: settings.mapping.clone().filter(|_| mapping != Some(false)),
        maps_all: mapping == Some(true),
        spellings: names.map(|name| (name.to_lowercase(), name.clone())).collect(),
        ..Plan::default()
    }
}

/// The observations of a whole body, all of which agree with the schema.
pub fn read(
    body: &[u8],
    plan: &Plan,
    mut schema: Schema,
    settings: &Settings,
) -> Result<(Vec<Observation>, Omissions), InputError> {
    let (entries, mut omissions) = input::read_all(body, plan)?;
    let mut fitting = Vec::with_capacity(entries.len());
    for entry in entries {
        match schema.after(std::slice::from_ref(&entry.observation), settings) {
            Err(StreamError::Misfit { field, reason, .. }) => {
                let error = InputError::Invalid { line: entry.line, field: Some(field), reason };
                if !plan.skips_invalid {
                    return Err(error);
                }
                omissions.add(error);
            }
            after => {
                schema = after.unwrap_or(schema);
                fitting.push(entry);
            }
        }
    }
    Ok((input::gathered(fitting).into_iter().map(|entry| entry.observation).collect(), omissions))
}

/// How many of the records count as observations, and the first few records.
pub fn preview(mut records: Vec<Observation>) -> (usize, Vec<Observation>) {
    let count = records.iter().filter(|record| record.content.is_some()).count();
    records.truncate(PREVIEWED);
    (count, records)
}
