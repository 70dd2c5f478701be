//! The parts of a frame in JSON.

use super::json::{deserialize_with_visitor, in_field};
use super::{checked_name, vectors};
use crate::observation::{Frame, MAX_FEATURES, MAX_NUMBER, Name, Reading, Readings, UNNAMED_GOAL};
use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use std::fmt;

/// What tools write for a number that is missing.
const BLANKS: [&str; 2] = ["", "nan"];

/// Features, controls or sensors, by name.
#[derive(Default)]
pub struct Values(pub Readings);
/// A value of one of them; none for null.
pub struct Value(pub Option<Reading>);
pub struct Rewards(Readings);

deserialize_with_visitor! {
    Values, r#"an object such as {"x": 1.2, "gear": "low"} or {"touch": true}"#,
    fn visit_map<A: MapAccess<'de>>(self, mut values: A) -> Result<Values, A::Error> {
        let checked = |(name, Value(reading)): (Name, _)| match checked_name(&name) {
            Ok(name) if name.is_empty() => Err(de::Error::custom("a name is empty")),
            name => Ok((name.map_err(de::Error::custom)?, reading)),
        };
        vectors::collect(|| values.next_entry()?.map(checked).transpose()).map(Values)
    }
}

deserialize_with_visitor! {
    Value, "a number, a string, true, false or null",
    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value(None))
    }
    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value(Some(Reading::Flag(flag))))
    }
    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value(Some(Reading::Whole(number))))
    }
    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value(Some(number.try_into().map_or(Reading::Real(number as f64), Reading::Whole))))
    }
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value, E> {
        if number.abs() > MAX_NUMBER {
            return Err(E::custom(format!("{number:e} is out of range; send at most {MAX_NUMBER:e}, or null for missing")));
        }
        Ok(Value(Some(Reading::Real(number))))
    }
    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        Ok(Value(Some(Reading::Text(checked_name(text).map_err(E::custom)?))))
    }
}

deserialize_with_visitor! {
    Rewards, r#"a number, or one for each goal, such as {"deal": 1, "avoid": -2}"#,
    fn visit_map<A: MapAccess<'de>>(self, goals: A) -> Result<Rewards, A::Error> {
        Values::deserialize(de::value::MapAccessDeserializer::new(goals)).map(|Values(goals)| Rewards(goals))
    }
    fn visit_i64<E: de::Error>(self, reward: i64) -> Result<Rewards, E> {
        self.visit_f64(reward as f64)
    }
    fn visit_u64<E: de::Error>(self, reward: u64) -> Result<Rewards, E> {
        self.visit_f64(reward as f64)
    }
    fn visit_f64<E: de::Error>(self, reward: f64) -> Result<Rewards, E> {
        let Value(reward) = Value::deserialize(de::value::F64Deserializer::<E>::new(reward))?;
        Ok(Rewards(vec![(UNNAMED_GOAL.into(), reward)]))
    }
    fn visit_str<E>(self, reward: &str) -> Result<Rewards, E> {
        Ok(Rewards(vec![(UNNAMED_GOAL.into(), Some(Reading::Text(reward.into())))]))
    }
}

pub fn frame<E: de::Error>(
    values: Option<Values>,
    controls: Option<Values>,
    rewards: Option<Rewards>,
) -> Result<Frame, E> {
    let [values, controls, rewards] = [values.map(|set| set.0), controls.map(|set| set.0), rewards.map(|set| set.0)]
        .map(|set| without_blanks(set.unwrap_or_default()));
    if values.len() + controls.len() + rewards.len() > MAX_FEATURES {
        return Err(in_field("values", super::limits::too_many_features(MAX_FEATURES)));
    }
    let amount = |(goal, reading): (Name, Option<Reading>)| {
        let reading = reading?;
        Some(
            reading
                .number()
                .map(|amount| (goal, amount))
                .ok_or_else(|| in_field("reward", format!("{reading} is not a number"))),
        )
    };
    Ok(Frame { values, controls, rewards: rewards.into_iter().filter_map(amount).collect::<Result<_, E>>()? })
}

impl Values {
    /// As those of a frame.
    pub fn into_readings(self) -> Readings {
        without_blanks(self.0)
    }
}

/// Makes missing what only says so.
fn without_blanks(mut readings: Readings) -> Readings {
    for (_, reading) in &mut readings {
        reading.take_if(|reading| matches!(reading, Reading::Text(text) if BLANKS.iter().any(|blank| text.trim().eq_ignore_ascii_case(blank))));
    }
    readings
}
