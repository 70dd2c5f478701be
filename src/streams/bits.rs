//! How many `bits` a stream's vectors must have.

use super::StreamError;
use crate::model::Settings;
use crate::observation::{Content, Observation, Vector};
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

    /// What is needed after the observations, if they have what is needed now.
    pub fn after(self, observations: &[Observation]) -> Result<Self, StreamError> {
        observations.iter().zip(1..).try_fold(self, |needed, (observation, record)| {
            match (&observation.content, needed) {
                (Some(Content::Vector(Vector::Bits(bits))), Self::AtLeast(least)) if bits.len() >= least => {
                    Ok(Self::AtLeast(bits.len()))
                }
                (Some(Content::Vector(Vector::Bits(bits))), _) if needed != Self::Named(bits.len()) => {
                    Err(StreamError::Bits { record, given: bits.len(), needed })
                }
                _ => Ok(needed),
            }
        })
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
