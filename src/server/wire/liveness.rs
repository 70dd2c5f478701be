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
    #[serde(skip)]
    is_running_late: bool,
}

impl Liveness {
    pub fn of(model: &Model, track: &str) -> Self {
        let silent_for = model.silent_for(track);
        Self { live: silent_for.is_some(), silent_for, is_running_late: model.is_running_late(track) }
    }

    pub fn note(self) -> Option<&'static str> {
        if !self.live {
            return Some("this track has ended or never was, so the answer is that for a new one");
        }
        self.is_running_late
            .then_some("this track's last records were late; if its clock was set back, it will soon be followed")
    }
}
