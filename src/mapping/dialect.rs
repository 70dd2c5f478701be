//! What reading a stream's records has shown of how they are written.

use crate::observation::Name;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use utoipa::ToSchema;

/// What reading has settled, so that later requests are read as earlier ones were. The log holds it as JSON, so it may
/// only be added to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dialect {
    /// How dates such as 03/04/2026 are meant.
    pub date_order: Option<DateOrder>,
    /// Whether times are a clock of the stream's own, so that one such as 202603 is no date.
    pub counts_seconds: bool,
    /// The delimiter of the last table that showed its decimal mark, and that mark.
    pub decimal: Option<(char, char)>,
    /// The unit of each of the first 1,000 features of tables and mappings. It is empty for bare numbers.
    pub units: Arc<BTreeMap<Name, Name>>,
    /// The last time that had no offset, from which times of day and the like go on.
    pub last: Option<LastTime>,
}

/// The time of a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastTime {
    /// Seconds.
    pub time: f64,
    /// The record's track, and its sensor if it gave only one.
    pub series: Name,
    /// The seconds since the time before it in that series.
    pub step: f64,
}

/// Which comes first in a date that ends with its year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// 03/04/2026 is in April.
    DayFirst,
    /// 03/04/2026 is in March.
    MonthFirst,
}
