//! Telling the learners that a track has ended.

use super::{LiveTrack, Model};
use crate::observation::{End, Name};

impl Model {
    pub(super) fn end(&mut self, name: &Name, live: LiveTrack, end: End) {
        if self.frozen {
            return;
        }
        // A track of frames alone has nothing to teach of how percepts end.
        match end {
            End::Finished if live.has_events => self.percepts.finish(&live.track),
            End::Finished => {}
            End::Cut => self.percepts.cut(&live.track),
        }
        if let Some(framing) = live.framing {
            self.frames.finish(framing.track, name, self.seq, end);
        }
    }

    #[inline]
    pub(super) fn end_idle_tracks(&mut self) {
        for (name, live) in self.tracks.pass_time() {
            self.end(&name, live, End::Finished);
        }
    }

    /// Ends a track on a change of its sensors. Its clock stays behind, so that the times of history can be worked out
    /// without following every sensor.
    pub(super) fn begin_anew(&mut self, name: &Name) {
        let place = self.tracks.enter(name);
        let live = std::mem::replace(place, LiveTrack { clock: place.clock, ..LiveTrack::default() });
        self.end(name, live, End::Finished);
    }
}
