//! The three forms of a vector in JSON.

use super::json::{Text, deserialize_with_visitor, in_field};
use crate::observation::{MAX_SENSORS, Name, Reading, Readings};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, SeqAccess, Unexpected, Visitor};
use std::fmt;

pub struct On(pub Vec<Name>);
pub struct Bits(pub Vec<Option<bool>>);
struct State(Option<bool>);

deserialize_with_visitor! {
    On, r#"an array of the sensors that are on, such as ["touch", "push"]"#,
    fn visit_seq<A: SeqAccess<'de>>(self, mut names: A) -> Result<On, A::Error> {
        let names = collect(|| names.next_element()?.map(|Text(name)| sensor(name)).transpose())?;
        let are_all = |states: [&str; 2]| !names.is_empty() && names.iter().all(|name| states.contains(&name.as_str()));
        if are_all(["true", "false"]) || are_all(["0", "1"]) && (names.len() > 2 || names.first() == names.get(1)) {
            return Err(de::Error::custom("these look like states; `on` takes names, and `bits` takes states"));
        }
        Ok(On(names))
    }
}

deserialize_with_visitor! {
    Bits, "an array such as [0, 1, 1]",
    fn visit_seq<A: SeqAccess<'de>>(self, mut bits: A) -> Result<Bits, A::Error> {
        collect(|| Ok(bits.next_element()?.map(|State(state)| state))).map(Bits)
    }
}

deserialize_with_visitor! {
    State, r#"on or off: true or false, 1 or 0, "on" or "off"; or null for unknown"#,
    fn visit_unit<E>(self) -> Result<State, E> {
        Ok(State(None))
    }
    fn visit_bool<E>(self, is_on: bool) -> Result<State, E> {
        Ok(State(Some(is_on)))
    }
    fn visit_u64<E: de::Error>(self, bit: u64) -> Result<State, E> {
        if bit <= 1 { self.visit_bool(bit == 1) } else { Err(E::invalid_value(Unexpected::Unsigned(bit), &self)) }
    }
    fn visit_f64<E: de::Error>(self, bit: f64) -> Result<State, E> {
        match bit {
            0.0 | 1.0 => self.visit_bool(bit == 1.0),
            _ => Err(E::invalid_value(Unexpected::Float(bit), &self)),
        }
    }
    fn visit_str<E: de::Error>(self, text: &str) -> Result<State, E> {
        match text.trim().to_ascii_lowercase().as_str() {
            "on" | "true" | "1" => self.visit_bool(true),
            "off" | "false" | "0" => self.visit_bool(false),
            _ => Err(E::invalid_value(Unexpected::Str(text), &self)),
        }
    }
}

/// Reads values as the states of sensors.
pub fn states<E: de::Error>(values: Readings) -> Result<Vec<(Name, Option<bool>)>, E> {
    let state = |(name, reading): (Name, Option<Reading>)| {
        let state: Result<State, de::value::Error> = match &reading {
            None => Ok(State(None)),
            Some(Reading::Flag(is_on)) => Ok(State(Some(*is_on))),
            Some(Reading::Whole(bit @ 0..)) => State::deserialize(bit.unsigned_abs().into_deserializer()),
            Some(Reading::Whole(bit)) => State::deserialize(bit.into_deserializer()),
            Some(Reading::Real(bit)) => State::deserialize(bit.into_deserializer()),
            Some(Reading::Text(text)) => State::deserialize(text.as_str().into_deserializer()),
        };
        let state = state.map_err(|error| {
            in_field(&format!("values.{name}"), format!("{error}; numbers and categories go to /frames"))
        })?;
        Ok((name, state.0))
    };
    values.into_iter().map(state).collect()
}

pub fn collect<T, E: de::Error>(mut next: impl FnMut() -> Result<Option<T>, E>) -> Result<Vec<T>, E> {
    let mut items = Vec::new();
    while let Some(item) = next()? {
        if items.len() == MAX_SENSORS {
            return Err(E::custom(super::limits::too_many_sensors(MAX_SENSORS)));
        }
        items.push(item);
    }
    Ok(items)
}

fn sensor<E: de::Error>(name: Name) -> Result<Name, E> {
    if name.is_empty() { Err(E::custom("a sensor's name is empty")) } else { Ok(name) }
}
