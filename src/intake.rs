//! Reading a body or file for one stream: by its settings, and against what it has had.

use crate::input::{self, Entry, InputError, Omissions, Plan};
use crate::mapping::Kind;
use crate::model::Settings;
use crate::observation::{self, Frame, Name, Observation, Reading};
use crate::streams::{Schema, StreamError};
use std::collections::{BTreeMap, HashSet};

/// How many records a dry run shows.
pub const PREVIEWED: usize = 10;

/// The plan for a stream's records. If `mapping` is given, it says whether the stream's applies to all or to none.
pub fn plan(settings: &Settings, kind: Kind, mapping: Option<bool>) -> Plan {
    let Settings { vectors, frames, .. } = settings;
    let names = (vectors.sensors.iter().chain(&frames.controls).chain(frames.features.keys()))
        .chain(frames.propositions.values().map(|proposition| &proposition.feature));
    let categories = frames.features.iter().filter(|(_, set)| set.is_category(&Reading::Whole(0)));
    Plan {
        kind,
        mapping: settings.mapping.clone().filter(|_| mapping != Some(false)),
        maps_all: mapping == Some(true),
        spellings: names.map(|name| (name.to_lowercase(), name.clone())).collect(),
        categories: categories.map(|(name, _)| name.clone()).collect(),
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
    for example in numbers_after_words(&entries) {
        // What the stream has had, or its settings say, still comes first.
        schema = schema.after(&[example.into()], settings).unwrap_or(schema);
    }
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
    let count = observation::counted(&records) as usize;
    records.truncate(PREVIEWED);
    (count, records)
}

/// A feature's first value fixes its kind, but may be a fault such as `ERR`. This gives a frame of one number for each
/// feature that begins with a word, and has as many numbers as words or a greater variety of them.
fn numbers_after_words(entries: &[Entry]) -> Vec<Frame> {
    let mut tallies = BTreeMap::<&Name, Option<Tally>>::new();
    for (name, reading, is_control) in entries.iter().filter_map(|it| it.observation.frame()).flat_map(Frame::readings)
    {
        let begin = || reading.number().is_none().then(|| Tally { is_control, ..Tally::default() });
        tallies.entry(name).or_insert_with(begin).iter_mut().for_each(|tally| tally.add(reading));
    }
    let example = |(name, tally): (&Name, Option<Tally>)| {
        let tally = tally.filter(|it| it.lead >= 0 || it.numbers.len() > it.words.len())?;
        let (one, none) = (vec![(name.clone(), Some(Reading::Whole(0)))], Vec::new());
        let (values, controls) = if tally.is_control { (none, one) } else { (one, none) };
        Some(Frame { values, controls, ..Frame::default() })
    };
    tallies.into_iter().filter_map(example).collect()
}

/// The values of one feature.
#[derive(Default)]
struct Tally<'a> {
    is_control: bool,
    /// By how many the numbers outnumber the words.
    lead: isize,
    numbers: HashSet<u64>,
    words: HashSet<&'a str>,
}

impl<'a> Tally<'a> {
    fn add(&mut self, reading: &'a Reading) {
        self.lead += if matches!(reading, Reading::Real(_) | Reading::Whole(_)) { 1 } else { -1 };
        match reading {
            Reading::Real(number) => self.numbers.insert(number.to_bits()),
            Reading::Whole(number) => self.numbers.insert((*number as f64).to_bits()),
            Reading::Flag(flag) => self.words.insert(if *flag { "true" } else { "false" }),
            // A category admits a number in quotes.
            Reading::Text(word) => self.words.insert(word),
        };
    }
}
