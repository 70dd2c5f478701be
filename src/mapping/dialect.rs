//! What reading a stream's records has shown of how they are written.

use serde::{Deserialize, Serialize};

/// What reading has settled, so that later requests are read as earlier ones were. The log holds it as JSON, so it may
/// only be added to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dialect {}
