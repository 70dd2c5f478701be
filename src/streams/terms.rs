//! What a stream's next records are read by and checked against.

use super::schema::Schema;
use crate::mapping::Dialect;
use crate::model::Settings;
use std::sync::Arc;

/// A stream's settings, and what its earlier records have settled. A clone shares it all.
#[derive(Clone, Debug)]
pub struct Terms {
    pub settings: Arc<Settings>,
    pub schema: Schema,
    /// It starts afresh when the mapping changes.
    pub dialect: Arc<Dialect>,
}

impl Terms {
    /// Those of a stream that has had no records.
    pub fn new(settings: Settings) -> Self {
        Self { schema: Schema::default().under(&settings), settings: settings.into(), dialect: Arc::default() }
    }
}
