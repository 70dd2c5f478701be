//! What the percept learner remembers of one track.

use super::auto::{History, SimulatedProfiles, TrackView};
use super::journal::{JournalCursor, Summary};
use super::present::Present;
use super::vocabulary::Vocabulary;
use serde::{Deserialize, Serialize};

/// The present of one ongoing sequence.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Track {
    pub(super) present: Present,
    pub(super) history: History,
    pub(super) cursor: JournalCursor,
}

impl Track {
    pub(super) fn view<'a>(&'a self, vocabulary: &'a Vocabulary, simulated: &'a SimulatedProfiles) -> TrackView<'a> {
        TrackView { vocabulary, present: &self.present, history: &self.history, simulated }
    }

    #[inline]
    pub(super) fn summary(&self) -> Summary {
        Summary::new(&self.present, &self.history, &self.cursor)
    }
}
