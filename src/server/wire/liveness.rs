//! Whether the track that was asked about is live.

use crate::model::Model;
use serde::Serialize;
use utoipa::ToSchema;

/// The state of the track that was asked about.
#[derive(Clone, Copy, Serialize, ToSchema)]
pub struct Liveness {
    /// False if it has ended or never was.
    live: bool,
    /// The seconds from its last observation to the stream's time; null unless it is live.
    #[schema(required)]
    silent_for: Option<f64>,
}

impl Liveness {
    pub fn of(model: &Model, track: &str) -> Self {
        let silent_for = model.silent_for(track);
        Self { live: silent_for.is_some(), silent_for }
    }

    pub fn note(self) -> Option<&'static str> {
        (!self.live).then_some("this track has ended or never was, so the answer is that for a new one")
    }
}
