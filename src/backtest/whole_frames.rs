//! The frames of a batch, put together from their parts and linked along their tracks.

use crate::observation::{Frame, Observation};
use std::collections::HashMap;

/// Each frame is known by the place of its last part in the batch.
pub struct WholeFrames(HashMap<usize, Linked>);

#[derive(Default)]
struct Linked {
    frame: Frame,
    before: Option<usize>,
    after: Option<usize>,
}

impl WholeFrames {
    pub fn new(batch: &[Observation]) -> Self {
        let (mut frames, mut newest) = (HashMap::<usize, Linked>::new(), HashMap::new());
        for (at, observation) in batch.iter().enumerate() {
            if let Some(part) = observation.frame() {
                let last = newest.insert(&observation.track, at);
                let begun = last.filter(|&last| observation.time.is_some() && batch[last].time == observation.time);
                let begun = begun.and_then(|last| frames.remove(&last));
                let mut whole = begun.unwrap_or(Linked { before: last, ..Linked::default() });
                whole.frame.values.extend(part.values.iter().cloned());
                whole.frame.controls.extend(part.controls.iter().cloned());
                if let Some(before) = whole.before.and_then(|before| frames.get_mut(&before)) {
                    before.after = Some(at);
                }
                frames.insert(at, whole);
            }
            if observation.end.is_some() {
                newest.remove(&observation.track);
            }
        }
        Self(frames)
    }

    /// None unless a frame is complete at this place.
    pub fn get(&self, at: usize) -> Option<&Frame> {
        self.0.get(&at).map(|linked| &linked.frame)
    }

    /// The last frame before it on its track.
    pub fn before(&self, at: usize) -> Option<&Frame> {
        self.get(self.0[&at].before?)
    }

    /// The frames after it on its track.
    pub fn after(&self, at: usize) -> impl Iterator<Item = &Frame> {
        std::iter::successors(self.0[&at].after, |next| self.0[next].after).map(|next| &self.0[&next].frame)
    }
}
