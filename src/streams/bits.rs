//! How many `bits` a stream's vectors must have.

use crate::model::Settings;
use crate::observation::Vector;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BitCount {
    /// One for each name in the `sensors` setting.
    Named(usize),
    /// With no names, sensors may be added at the end but not dropped: a short row has more likely lost one.
    AtLeast(usize),
}

impl BitCount {
    /// What is needed from the time that these settings are taken on.
    pub fn under(settings: &Settings, before: Self) -> Self {
        match (settings.vectors.sensors.len(), before) {
            (0, Self::AtLeast(_)) => before,
            (0, Self::Named(_)) => Self::AtLeast(0),
            (named, _) => Self::Named(named),
        }
    }

    /// Takes in a vector, or says why it has the wrong number of bits.
    pub fn admit(&mut self, vector: &Vector) -> Result<(), String> {
        match (vector, *self) {
            (Vector::Bits(bits), Self::AtLeast(least)) if bits.len() >= least => *self = Self::AtLeast(bits.len()),
            (Vector::Bits(bits), needed) if needed != Self::Named(bits.len()) => {
                return Err(format!("it has {}, but {needed}", bits.len()));
            }
            _ => {}
        }
        Ok(())
    }
}

impl std::fmt::Display for BitCount {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Named(count) => {
                write!(out, "the setting `vectors.sensors` names {count}; send one for each, with null for unknown")
            }
            Self::AtLeast(count) => write!(
                out,
                "an earlier vector had {count}; send null for unknown, or name the bits in the setting `vectors.sensors`"
            ),
        }
    }
}
