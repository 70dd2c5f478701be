//! What a stream's owner may choose about time.

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How a stream tells the time. These apply from the time that they are set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TimeSettings {
    /// An IANA zone. It reads times that have no offset, and is the stream's calendar.
    #[schema(value_type = String, default = "UTC", example = "Europe/Berlin")]
    pub zone: Zone,
    /// Whether a record with no time gets its time of arrival.
    pub stamp: bool,
}

/// A zone of the IANA database, which is built in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zone(TimeZone);

impl Zone {
    /// Its offsets from UTC through the years.
    pub fn rules(&self) -> &TimeZone {
        &self.0
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl TryFrom<String> for Zone {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let known = TimeZone::get(&name).ok().filter(|zone| zone.iana_name().is_some());
        known.map(Self).ok_or(r#"must be the name of an IANA time zone, such as "Europe/Berlin" or "UTC""#)
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.0.iana_name().unwrap_or("UTC").into()
    }
}
