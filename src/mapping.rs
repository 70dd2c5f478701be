//! How a user's own records are read.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How a user's own records become observations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {}

impl Mapping {
    /// The path of the first setting that cannot be used, and what it must be.
    pub fn fault(&self) -> Option<(String, String)> {
        None
    }
}
