//! Fitting entries to their stream: the names in its settings, and which of its features are numbers.

use crate::input::{Entry, InputError, Omissions, Plan, Reason};
use crate::mapping::States;
use crate::model::Settings;
use crate::observation::{Content, Frame, Name, Reading, Vector};
use crate::streams::{Schema, StreamError};
use compact_str::ToCompactString;
use std::collections::{BTreeMap, HashMap, HashSet};

/// Takes entries in the order in which they are to be written.
pub struct Admission<'a> {
    settings: &'a Settings,
    plan: &'a Plan,
    schema: Schema,
    has_converted: bool,
}

/// The values of a new feature.
#[derive(Default)]
struct Tally<'a> {
    is_control: bool,
    first_word: Option<&'a Reading>,
    begins_with_number: bool,
    /// By how many the numbers outnumber the words.
    lead: isize,
    numbers: HashSet<u64>,
    words: HashSet<&'a str>,
}

impl<'a> Admission<'a> {
    pub fn new(settings: &'a Settings, schema: Schema, plan: &'a Plan) -> Self {
        Self { settings, plan, schema, has_converted: false }
    }

    /// That of the stream once it has had the entries so far.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Whether any value has been changed to suit the kind of its feature.
    pub fn has_converted(&self) -> bool {
        self.has_converted
    }

    /// Fits the next entries, and gives the first that does not fit. If the plan skips those, they are taken out.
    pub fn admit(&mut self, entries: &mut Vec<Entry>, omissions: &mut Omissions) -> Option<InputError> {
        respell(entries, self.settings, self.plan);
        for example in self.examples(entries) {
            self.schema = self.schema.after(&[example.into()], self.settings).unwrap_or_else(|_| self.schema.clone());
        }
        let mut first_misfit = None;
        entries.retain_mut(|Entry { line, observation, .. }| {
            match &mut observation.content {
                Some(Content::Frame(frame)) => self.convert(frame),
                Some(Content::Vector(Vector::Bits(_))) => {}
                _ => return true,
            }
            match self.schema.after(std::slice::from_ref(observation), self.settings) {
                Ok(schema) => self.schema = schema,
                Err(StreamError::Misfit { field, reason, .. }) => {
                    let (field, reason) = (Some(field.into()), Reason::Reported(reason));
                    let misfit = InputError::Invalid { line: *line, field, reason };
                    if self.plan.skips_invalid {
                        omissions.add(misfit);
                        return false;
                    }
                    first_misfit.get_or_insert(misfit);
                }
                Err(_) => {}
            }
            true
        });
        first_misfit
    }

    /// A feature's first value fixes its kind, but may be a fault such as `ERR`, or a padded number. For each new
    /// feature that has text, this gives a frame with a value of the kind that all of its values show.
    fn examples(&self, entries: &[Entry]) -> Vec<Frame> {
        let readings = || entries.iter().filter_map(|entry| entry.observation.frame()).flat_map(Frame::readings);
        let mut tallies = BTreeMap::new();
        for (name, _, is_control) in
            readings().filter(|it| it.1.number().is_none() && self.schema.first(it.0).is_none())
        {
            tallies.entry(name).or_insert_with(|| Tally { is_control, ..Tally::default() });
        }
        if !tallies.is_empty() {
            let known = readings().filter(|it| !self.is_unknown(it.1));
            known.for_each(|(name, reading, _)| tallies.get_mut(name).into_iter().for_each(|it| it.add(reading)));
        }
        let example = |(name, tally): (&Name, Tally)| {
            let is_number = tally.begins_with_number || tally.is_of_numbers();
            let reading = if is_number { Reading::Whole(0) } else { tally.first_word?.clone() };
            let (one, none) = (vec![(name.clone(), Some(reading))], Vec::new());
            let (values, controls) = if tally.is_control { (none, one) } else { (one, none) };
            Some(Frame { values, controls, ..Frame::default() })
        };
        tallies.into_iter().filter_map(example).collect()
    }

    /// Among numbers, `007` is 7 and `unavailable` is missing. Among codes such as `007` or `3c0a91`, 10 is a code.
    fn convert(&mut self, frame: &mut Frame) {
        for (name, slot) in frame.values.iter_mut().chain(&mut frame.controls) {
            let Some(reading @ (Reading::Text(_) | Reading::Whole(_))) = slot else { continue };
            let first = self.schema.first(name);
            let is_category = |first: &Reading| self.settings.frames.of(name).is_category(first);
            // With no first value to go by, it is a category only if its settings say so.
            let is_number = || !is_category(first.unwrap_or(&Reading::Whole(0)));
            *slot = match (&*reading, first) {
                (Reading::Whole(whole), Some(first @ Reading::Text(code))) if is_code(code) && is_category(first) => {
                    Some(Reading::Text(whole.to_compact_string()))
                }
                (Reading::Whole(_), _) => continue,
                _ if self.is_unknown(reading) && is_number() => None,
                _ => match padded(reading) {
                    Some(number) if !is_category(first.unwrap_or(reading)) => Some(number),
                    _ => continue,
                },
            };
            self.has_converted = true;
        }
    }

    /// History has no such values but those that were meant as they are.
    fn is_unknown(&self, reading: &Reading) -> bool {
        let Reading::Text(text) = reading else { return false };
        let is_among = |states: &States| states.is_unknown(text.trim());
        !self.plan.is_history
            && self.plan.mapping.as_ref().map_or_else(|| is_among(&States::default()), |it| is_among(&it.states))
    }
}

impl<'a> Tally<'a> {
    fn add(&mut self, reading: &'a Reading) {
        self.begins_with_number |= self.first_word.is_none() && reading.number().is_some();
        self.first_word = self.first_word.or(Some(reading).filter(|it| it.number().is_none()));
        match (reading, &padded(reading)) {
            // Codes have no decimals.
            (Reading::Real(number), _) | (_, Some(Reading::Real(number))) => self.add_number(*number),
            (Reading::Whole(number), _) => self.add_number(*number as f64),
            (_, Some(_)) => {}
            (Reading::Flag(flag), _) => self.add_word(if *flag { "true" } else { "false" }),
            // A category admits a number in quotes.
            (Reading::Text(word), _) => self.add_word(word),
        }
    }

    fn add_number(&mut self, number: f64) {
        self.lead += 1;
        self.numbers.insert(number.to_bits());
    }

    fn add_word(&mut self, word: &'a str) {
        self.lead -= 1;
        self.words.insert(word);
    }

    /// Whether it has as many numbers as words, or a greater variety of them.
    fn is_of_numbers(&self) -> bool {
        !self.numbers.is_empty() && (self.lead >= 0 || self.numbers.len() > self.words.len())
    }
}

/// Gives the sensors and features of tables and mappings the letter case that they have in the settings.
pub fn respell(entries: &mut [Entry], Settings { vectors, frames, .. }: &Settings, plan: &Plan) {
    // A mapping that lists its values spells them itself.
    if plan.mapping.as_ref().is_some_and(|it| it.values.is_some()) || !entries.iter().any(|entry| entry.is_mapped) {
        return;
    }
    let names = (vectors.sensors.iter().chain(&frames.controls).chain(frames.features.keys()))
        .chain(frames.propositions.values().map(|proposition| &proposition.feature));
    let spellings = HashMap::<_, _>::from_iter(names.map(|name| (name.to_lowercase(), name)));
    let respell = |name: &mut Name| spellings.get(&name.to_lowercase()).into_iter().for_each(|&it| name.clone_from(it));
    for entry in entries.iter_mut().filter(|entry| entry.is_mapped && !spellings.is_empty()) {
        match &mut entry.observation.content {
            Some(Content::Vector(Vector::Values(states))) => states.iter_mut().for_each(|it| respell(&mut it.0)),
            Some(Content::Frame(frame)) => frame.values.iter_mut().for_each(|it| respell(&mut it.0)),
            _ => {}
        }
    }
}

/// The number that text with leading zeros spells.
fn padded(reading: &Reading) -> Option<Reading> {
    let Reading::Text(text) = reading else { return None };
    let is_padded = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]) && text.len() <= 30;
    let digits = Some(text).filter(|text| is_padded && text.bytes().all(|it| it.is_ascii_digit() || it == b'.'))?;
    digits.parse().map(Reading::Whole).or_else(|_| digits.parse().map(Reading::Real)).ok()
}

/// An amount such as `12K` is none.
fn is_code(text: &str) -> bool {
    let is_amount =
        text.strip_suffix(['k', 'K', 'M', 'G', 'B']).is_some_and(|it| it.len() < 4 && it.parse::<u16>().is_ok());
    text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && text.bytes().any(|byte| byte.is_ascii_digit())
        && !is_amount
}
