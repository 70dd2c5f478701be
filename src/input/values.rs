//! The values of a JSON record: names, readings, and lists and objects of them.

use super::error::Reason;
use super::limits::checked_name;
use crate::observation::{MAX_NAME_BYTES, MAX_NUMBER, MAX_SENSORS, Name, Reading, Readings};
use compact_str::ToCompactString;
use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;
use std::marker::PhantomData;

/// What tools write for a number that is missing.
const BLANKS: [&str; 2] = ["", "nan"];
/// The longest name of a nested value. Each repeats the path to it, so a small record could come to a great deal.
pub const MAX_PATH_BYTES: usize = 128;

/// A string, or a number or truth value read as it is written.
pub struct Text(pub Name);
/// One reading; none for null.
pub struct Value(pub Option<Reading>);
/// A number of any size, or text.
pub struct Time(pub Reading);
/// Features, controls or sensors, by name. One that is nested is named by its path, as in `air.heat` or `accel.0`.
#[derive(Default)]
pub struct Values(pub Readings);
/// An array. Of one that is too long for any record, only enough is kept to be refused.
pub struct List<T>(pub Vec<T>);

pub enum Node {
    Leaf(Option<Reading>),
    Branch(Readings),
}

/// It has what it expects, and the size of the largest number.
struct NodeVisitor(&'static str, f64);
struct ListVisitor<T>(PhantomData<T>);

impl Values {
    /// As those of a frame, in which what only says that it is missing is so.
    pub fn into_readings(mut self) -> Readings {
        let is_blank = |text: &str| BLANKS.iter().any(|blank| text.trim().eq_ignore_ascii_case(blank));
        for (_, reading) in &mut self.0 {
            reading.take_if(|reading| matches!(reading, Reading::Text(text) if is_blank(text)));
        }
        self.0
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
                Err(_) => return Err(de::Error::custom("the string has half of a surrogate pair")),
            },
            [b'{' | b'[' | b'n', ..] => return Err(de::Error::custom("expected a string or a number")),
            _ => checked_name(raw),
        };
        name.map(Self).map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Node::deserialize(deserializer)? {
            Node::Leaf(reading) => Ok(Self(reading)),
            Node::Branch(_) => Err(de::Error::custom("expected a number, a string, true, false or null")),
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.deserialize_any(NodeVisitor("a time", f64::MAX))? {
            Node::Leaf(Some(time)) => Ok(Self(time)),
            _ => Err(de::Error::custom("expected seconds, or a date and time")),
        }
    }
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let node = deserializer
            .deserialize_map(NodeVisitor(r#"an object such as {"x": 1.2} or {"touch": true}"#, MAX_NUMBER))?;
        Ok(if let Node::Branch(readings) = node { Self(readings) } else { Self::default() })
    }
}

impl<'de> Deserialize<'de> for Node {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor("a value", MAX_NUMBER))
    }
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.0)
    }
    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Leaf(None))
    }
    fn visit_bool<E>(self, flag: bool) -> Result<Node, E> {
        Ok(Node::Leaf(Some(Reading::Flag(flag))))
    }
    fn visit_i64<E>(self, number: i64) -> Result<Node, E> {
        Ok(Node::Leaf(Some(Reading::Whole(number))))
    }
    fn visit_u64<E>(self, number: u64) -> Result<Node, E> {
        Ok(Node::Leaf(Some(number.try_into().map_or(Reading::Real(number as f64), Reading::Whole))))
    }
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Node, E> {
        let leaf = Node::Leaf(Some(Reading::Real(number)));
        if number.abs() > self.1 { Err(E::custom(Reason::OutOfRange)) } else { Ok(leaf) }
    }
    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Leaf(Some(Reading::Text(checked_name(text).map_err(E::custom)?))))
    }
    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Node, A::Error> {
        branch(|| members.next_entry())
    }
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let mut places = (0_usize..).map(|place| place.to_compact_string());
        branch(|| Ok(items.next_element()?.and_then(|item| Some((places.next()?, item)))))
    }
}

#[inline]
fn branch<E: de::Error>(mut next: impl FnMut() -> Result<Option<(Name, Node)>, E>) -> Result<Node, E> {
    let mut readings = Vec::new();
    while let Some((name, node)) = next()? {
        match node {
            _ if name.is_empty() => return Err(E::custom(Reason::EmptyName)),
            _ if readings.len() > MAX_SENSORS => {}
            _ if name.len() > MAX_NAME_BYTES => return Err(E::custom(Reason::NameTooLong(name.len()))),
            Node::Leaf(reading) => readings.push((name, reading)),
            Node::Branch(leaves) if leaves.iter().any(|(path, _)| name.len() + path.len() >= MAX_PATH_BYTES) => {
                return Err(E::custom(Reason::PathTooLong(MAX_PATH_BYTES)));
            }
            Node::Branch(leaves) => readings.extend(leaves.into_iter().map(|it| (name.clone() + "." + &it.0, it.1))),
        }
    }
    Ok(Node::Branch(readings))
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(ListVisitor(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = List<T>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an array")
    }
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<List<T>, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element()? {
            list.push(item);
            if list.len() > MAX_SENSORS {
                return IgnoredAny.visit_seq(items).map(|_| List(list));
            }
        }
        Ok(List(list))
    }
}
