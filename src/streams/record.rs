//! What a record of the log holds. Users' data is kept in this form, so it may only be added to: a new kind of
//! record or of content is a new variant at the end of its enum.

use super::keys::Key;
use crate::mapping::Dialect;
use crate::model::Settings;
use crate::observation::{Content, End, Frame, Name, Observation, Percept, Reading, Vector};
use crate::store::{Payload, StoreError};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// The first byte of every record.
const VERSION: u8 = 1;

pub enum Record {
    /// All of the stream's settings from here on. Every log begins with one.
    Settings(Box<Settings>),
    Write(Batch),
}

/// Observations that apply whole or not at all.
pub struct Batch {
    pub observations: Vec<Observation>,
    pub key: Option<Key>,
    /// The stream's dialect from here on, if reading the observations added to it.
    pub dialect: Option<Dialect>,
}

#[derive(Serialize, Deserialize)]
enum Header<'a> {
    /// As JSON, so that a setting added later takes its default.
    Settings(&'a str),
    /// The idempotency key and the digest of the observations, which follow the header.
    Write(Option<(&'a str, [u8; 16])>),
    /// The same, and a dialect as JSON.
    WriteInDialect(Option<(&'a str, [u8; 16])>, &'a str),
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    time: Option<f64>,
    track: &'a str,
    content: StoredContent<'a>,
    end: StoredEnd,
}

#[derive(Serialize, Deserialize)]
enum StoredContent<'a> {
    Nothing,
    Percept(&'a str, Cow<'a, [Name]>),
    On(Cow<'a, [Name]>),
    Values(Cow<'a, [(Name, Option<bool>)]>),
    Bits(Cow<'a, [Option<bool>]>),
    /// Values, controls and rewards.
    Frame(StoredReadings<'a>, StoredReadings<'a>, Cow<'a, [(Name, f64)]>),
}

type StoredReadings<'a> = Cow<'a, [(Name, Option<Reading>)]>;

#[derive(Serialize, Deserialize)]
enum StoredEnd {
    GoesOn,
    Finished,
    Cut,
}

pub fn encode_settings(settings: &Settings) -> Payload {
    encode(&Header::Settings(&serde_json::json!(settings).to_string()), &[])
}

pub fn encode_write(Batch { observations, key, dialect }: &Batch) -> Payload {
    let (key, body) = (key.as_ref().map(|key| (key.name.as_str(), key.digest)), encode_observations(observations));
    match dialect {
        None => encode(&Header::Write(key), &body),
        Some(dialect) => encode(&Header::WriteInDialect(key, &serde_json::json!(dialect).to_string()), &body),
    }
}

pub fn encode_observations(observations: &[Observation]) -> Vec<u8> {
    append_postcard(Vec::with_capacity(32 * observations.len()), &Vec::from_iter(observations.iter().map(Stored::from)))
}

pub fn decode(payload: &[u8]) -> Result<Record, StoreError> {
    let (header, body) = split(payload)?;
    let (key, dialect) = match header {
        Header::Settings(json) => return serde_json::from_str(json).map(Record::Settings).map_err(unreadable),
        Header::Write(key) => (key, None),
        Header::WriteInDialect(key, json) => (key, Some(serde_json::from_str(json).map_err(unreadable)?)),
    };
    let stored: Vec<Stored> = postcard::from_bytes(body).map_err(unreadable)?;
    let key = key.map(|(name, digest)| Key { name: name.into(), digest });
    Ok(Record::Write(Batch { observations: stored.into_iter().map(Observation::from).collect(), key, dialect }))
}

/// Tells without decoding any observations.
pub fn holds_settings(payload: &[u8]) -> bool {
    matches!(split(payload), Ok((Header::Settings(_), _)))
}

fn encode(header: &Header, body: &[u8]) -> Payload {
    let mut payload = Vec::with_capacity(body.len() + 64);
    payload.push(VERSION);
    let mut payload = append_postcard(payload, header);
    payload.extend_from_slice(body);
    payload.into()
}

pub fn append_postcard(bytes: Vec<u8>, value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, bytes).expect("plain data goes into a vector")
}

fn split(payload: &[u8]) -> Result<(Header<'_>, &[u8]), StoreError> {
    match payload {
        [VERSION, rest @ ..] => postcard::take_from_bytes(rest).map_err(unreadable),
        _ => Err(unreadable("its version is unknown")),
    }
}

pub fn unreadable(reason: impl std::fmt::Display) -> StoreError {
    StoreError::Damaged(format!(
        "a record cannot be read, though its checksum holds ({reason}); a newer version may have written it"
    ))
}

impl<'a> From<&'a Observation> for Stored<'a> {
    fn from(Observation { time, track, content, end }: &'a Observation) -> Self {
        let content = match content {
            None => StoredContent::Nothing,
            Some(Content::Percept(Percept { predicate, args })) => StoredContent::Percept(predicate, args.into()),
            Some(Content::Vector(Vector::On(names))) => StoredContent::On(names.into()),
            Some(Content::Vector(Vector::Values(values))) => StoredContent::Values(values.into()),
            Some(Content::Vector(Vector::Bits(bits))) => StoredContent::Bits(bits.into()),
            Some(Content::Frame(frame)) => {
                StoredContent::Frame((&frame.values).into(), (&frame.controls).into(), (&frame.rewards).into())
            }
        };
        let end = match end {
            None => StoredEnd::GoesOn,
            Some(End::Finished) => StoredEnd::Finished,
            Some(End::Cut) => StoredEnd::Cut,
        };
        Self { time: *time, track, content, end }
    }
}

impl From<Stored<'_>> for Observation {
    fn from(Stored { time, track, content, end }: Stored) -> Self {
        let content = match content {
            StoredContent::Nothing => None,
            StoredContent::Percept(predicate, args) => {
                Some(Content::Percept(Percept { predicate: predicate.into(), args: args.into_owned() }))
            }
            StoredContent::On(names) => Some(Content::Vector(Vector::On(names.into_owned()))),
            StoredContent::Values(values) => Some(Content::Vector(Vector::Values(values.into_owned()))),
            StoredContent::Bits(bits) => Some(Content::Vector(Vector::Bits(bits.into_owned()))),
            StoredContent::Frame(values, controls, rewards) => {
                let (values, controls, rewards) = (values.into_owned(), controls.into_owned(), rewards.into_owned());
                Some(Content::Frame(Frame { values, controls, rewards }.into()))
            }
        };
        let end = match end {
            StoredEnd::GoesOn => None,
            StoredEnd::Finished => Some(End::Finished),
            StoredEnd::Cut => Some(End::Cut),
        };
        Self { time, track: track.into(), content, end }
    }
}
