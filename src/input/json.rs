//! Records as JSON: any run of objects and arrays of objects.

use super::frames::{self, Rewards, Values};
use super::vectors::{self, Bits, On};
use super::{InputError, MAX_RECORDS, brief, checked_name, checked_predicate, line_at, push_argument, time};
use crate::observation::{Content, End, Name, Observation, Percept, Vector};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Unexpected, Visitor};
use serde_json::value::RawValue;
use serde_path_to_error::Segment;
use std::fmt;

const NO_PREDICATE: &str = "missing; a percept needs it, a vector needs `on`, `values` or `bits`, and a frame `values`";
/// Parts the field at fault from the reason, in an error that is found once the whole record has been read.
const FIELD_END: char = '\0';
const UNKNOWN_FIELD: &str = "unknown field; a record has `time`, `track` and `end`, with `predicate` and `args` \
                             for a percept; `on`, `values` or `bits` for a vector; or `values`, `controls` and \
                             `reward` for a frame; for another layout, give the stream a `mapping`";
const TWO_KINDS: &str = "a record may have only one of `predicate` with its `args`, `on`, `bits`, and \
                         `values` with its `controls` and `reward`";

/// With `FRAMES`, a record of `values` alone is a frame and not a vector.
pub fn read<const FRAMES: bool>(text: &str) -> Result<Vec<Observation>, InputError> {
    let mut observations = Vec::new();
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    while let Some(value) = values.next() {
        match value.map_err(|_| diagnose::<Records<FRAMES>>(text, values.byte_offset()))? {
            Records::<FRAMES>::One(observation) => observations.push(observation),
            Records::Many(many) => observations.extend(many),
            Records::TooMany => return Err(InputError::TooMany),
        }
        if observations.len() > MAX_RECORDS {
            return Err(InputError::TooMany);
        }
    }
    Ok(observations)
}

/// Reads one JSON value of any type, with errors like those of records.
pub fn document<T: DeserializeOwned>(text: &str) -> Result<T, InputError> {
    serde_json::from_str(text).map_err(|_| diagnose::<T>(text, 0))
}

/// Why a text is not JSON at all.
pub fn not_json(text: &str) -> InputError {
    diagnose::<de::IgnoredAny>(text, 0)
}

/// Reads the value at `offset` again, slowly, to learn which field is at fault.
fn diagnose<T: DeserializeOwned>(text: &str, offset: usize) -> InputError {
    let mut deserializer = serde_json::Deserializer::from_str(&text[offset..]);
    let Err(error) = serde_path_to_error::deserialize::<_, T>(&mut deserializer) else {
        return InputError::at(text, offset, None, "this is not valid JSON");
    };
    let cause = error.inner();
    let place = format!(" at line {} column {}", cause.line(), cause.column());
    let message = cause.to_string();
    let message = message.strip_suffix(&place).unwrap_or(&message);
    // The place in an array of records is given by the line.
    let path =
        error.path().iter().skip_while(|segment| !matches!(segment, Segment::Map { .. })).map(
            |segment| match segment {
                Segment::Map { key } => format!(".{key}"),
                Segment::Seq { index } => format!("[{index}]"),
                _ => String::new(),
            },
        );
    let (named, message) =
        message.rsplit_once(FIELD_END).map_or((None, message), |(field, reason)| (Some(field), reason));
    let path = path.chain(named.map(|named| format!(".{named}"))).collect::<String>();
    let field = path.strip_prefix('.').map(brief);
    // Its own list of the fields would have each in three spellings.
    let message =
        if message.starts_with("unknown field") && message.contains("`TIME`") { UNKNOWN_FIELD } else { message };
    let at_fault = text[offset..].lines().nth(cause.line().saturating_sub(1));
    let at_fault = at_fault.and_then(|line| line.get(cause.column().saturating_sub(1)..)).unwrap_or_default();
    let reason = match ["NaN", "Infinity"].iter().find(|word| at_fault.starts_with(**word)) {
        _ if cause.is_data() => brief(message),
        Some(word) => format!("this is not valid JSON, which has no {word}; write null for a missing number"),
        None => format!("this is not valid JSON: {message}"),
    };
    // What is cut short is found wanting only after the last line break.
    let line = (line_at(text, offset) + cause.line().saturating_sub(1)).min(line_at(text, text.trim_end().len()));
    InputError::Invalid { line, field, reason }
}

pub fn in_field<E: de::Error>(field: &str, reason: impl fmt::Display) -> E {
    E::custom(format!("{field}{FIELD_END}{reason}"))
}

enum Records<const FRAMES: bool> {
    One(Observation),
    Many(Vec<Observation>),
    TooMany,
}

pub struct Record<const FRAMES: bool>(pub Observation);
pub type FrameRecord = Record<true>;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    #[serde(alias = "Time", alias = "TIME")]
    time: Option<Time>,
    #[serde(alias = "Track", alias = "TRACK")]
    track: Option<Text>,
    #[serde(alias = "Predicate", alias = "PREDICATE")]
    predicate: Option<Predicate>,
    #[serde(alias = "Args", alias = "ARGS")]
    args: Option<Args>,
    #[serde(alias = "End", alias = "END")]
    end: Option<Ending>,
    #[serde(alias = "On", alias = "ON")]
    on: Option<On>,
    #[serde(alias = "Values", alias = "VALUES")]
    values: Option<Values>,
    #[serde(alias = "Bits", alias = "BITS")]
    bits: Option<Bits>,
    #[serde(alias = "Controls", alias = "CONTROLS")]
    controls: Option<Values>,
    #[serde(alias = "Reward", alias = "REWARD")]
    reward: Option<Rewards>,
}

/// A string, or a number or truth value read as it is written.
pub struct Text(pub Name);
struct Predicate(Name);
struct Args(Vec<Name>);
struct Time(f64);
struct Ending(Option<End>);

/// Implements `Deserialize` through a visitor with these methods, which expects what the text says.
macro_rules! deserialize_with_visitor {
    ($type:ident $(<$flag:ident>)?, $expecting:literal, $($method:item)*) => {
        impl<'de $(, const $flag: bool)?> Deserialize<'de> for $type $(<$flag>)? {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Reader $(<const $flag: bool>)?;
                impl<'de $(, const $flag: bool)?> Visitor<'de> for Reader $(<$flag>)? {
                    type Value = $type $(<$flag>)?;
                    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                        out.write_str($expecting)
                    }
                    $($method)*
                }
                deserializer.deserialize_any(Reader)
            }
        }
    };
}
pub(super) use deserialize_with_visitor;

deserialize_with_visitor! {
    Records<FRAMES>, "an object or an array of objects",
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        observation(map, FRAMES).map(Records::One)
    }
    fn visit_seq<A: SeqAccess<'de>>(self, mut records: A) -> Result<Self::Value, A::Error> {
        let mut many = Vec::new();
        while let Some(Record::<FRAMES>(observation)) = records.next_element()? {
            if many.len() == MAX_RECORDS {
                return de::IgnoredAny.visit_seq(records).map(|_| Records::TooMany);
            }
            many.push(observation);
        }
        Ok(Records::Many(many))
    }
}

deserialize_with_visitor! {
    Record<FRAMES>, r#"an object such as {"predicate": "loc+", "args": ["Ed", "road"]} or {"bits": [0, 1]}"#,
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        observation(map, FRAMES).map(Record)
    }
}

deserialize_with_visitor! {
    Args, r#"an array such as ["Ed", "road"]"#,
    fn visit_seq<A: SeqAccess<'de>>(self, mut names: A) -> Result<Args, A::Error> {
        let mut args = Vec::new();
        while let Some(Text(name)) = names.next_element()? {
            push_argument(&mut args, name).map_err(de::Error::custom)?;
        }
        Ok(Args(args))
    }
}

deserialize_with_visitor! {
    Time, "a number of seconds, or a date and time such as 2026-03-04T05:06:07Z",
    fn visit_f64<E>(self, seconds: f64) -> Result<Time, E> {
        Ok(Time(seconds))
    }
    fn visit_u64<E>(self, seconds: u64) -> Result<Time, E> {
        Ok(Time(seconds as f64))
    }
    fn visit_i64<E>(self, seconds: i64) -> Result<Time, E> {
        Ok(Time(seconds as f64))
    }
    fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
        time::seconds(text).map(Time).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }
}

deserialize_with_visitor! {
    Ending, r#"true, false or "cut""#,
    fn visit_bool<E>(self, ends: bool) -> Result<Ending, E> {
        Ok(Ending(ends.then_some(End::Finished)))
    }
    fn visit_str<E: de::Error>(self, text: &str) -> Result<Ending, E> {
        let is_cut = text.eq_ignore_ascii_case("cut");
        is_cut.then_some(Ending(Some(End::Cut))).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The raw text keeps every digit of a long id, which a float would not.
        let raw = <&RawValue>::deserialize(deserializer)?.get();
        let name = match raw.as_bytes() {
            [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => checked_name(&raw[1..raw.len() - 1]),
            [b'"', ..] => match serde_json::from_str::<Name>(raw) {
                Ok(name) => checked_name(&name),
                Err(_) => Err("the string has half of a surrogate pair".into()),
            },
            [b'{' | b'[' | b'n', ..] => Err("expected a string or a number".into()),
            _ => checked_name(raw),
        };
        name.map(Self).map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Predicate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        checked_predicate(Text::deserialize(deserializer)?.0).map(Self).map_err(de::Error::custom)
    }
}

fn observation<'de, A: MapAccess<'de>>(map: A, expects_frames: bool) -> Result<Observation, A::Error> {
    let Fields { time, track, predicate, args, end, on, values, bits, controls, reward } =
        Fields::deserialize(MapAccessDeserializer::new(map))?;
    let (args, end) = (args.map(|args| args.0).unwrap_or_default(), end.and_then(|end| end.0));
    let is_steered = controls.is_some() || reward.is_some();
    let is_frame = is_steered || expects_frames && (values.is_some() || time.is_some() && end.is_none());
    let content = match (predicate, on, values, bits) {
        (None, None, values, None) if is_frame && args.is_empty() => {
            Some(Content::Frame(frames::frame(values, controls, reward)?.into()))
        }
        _ if is_steered => return Err(de::Error::custom(TWO_KINDS)),
        (Some(Predicate(predicate)), None, None, None) => Some(Content::Percept(Percept { predicate, args })),
        (None, None, None, None) if end.is_none() || !args.is_empty() => {
            return Err(in_field(if expects_frames { "values" } else { "predicate" }, NO_PREDICATE));
        }
        (None, None, None, None) => None,
        (None, Some(On(names)), None, None) if args.is_empty() => Some(Content::Vector(Vector::On(names))),
        (None, None, Some(Values(values)), None) if args.is_empty() => {
            Some(Content::Vector(Vector::Values(vectors::states(values)?)))
        }
        (None, None, None, Some(Bits(bits))) if args.is_empty() => Some(Content::Vector(Vector::Bits(bits))),
        _ => return Err(de::Error::custom(TWO_KINDS)),
    };
    Ok(Observation {
        time: time.map(|time| time.0),
        track: track.map(|track| track.0).unwrap_or_default(),
        content,
        end,
    })
}
