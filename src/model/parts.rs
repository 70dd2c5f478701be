//! The parts of a model that can be rebuilt from history, and what each has learned from.

use crate::observation::Content;
use serde::{Deserialize, Serialize};
use std::ops::{Index, IndexMut};
use strum::{EnumCount, VariantArray};

/// A part of a model. Each is named for the settings that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    /// Which tracks are live. All the others depend on it.
    Tracks,
    /// The percept learner, and the watches on it.
    Percepts,
    /// The fluent learner.
    Vectors,
    /// The frame learner.
    Frames,
}

/// What one part has learned from.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Provenance {
    /// The `seq` of the first observation that it took in.
    since: Option<u64>,
    /// Whether it learned some of them with other settings, or by an older revision.
    is_outdated: bool,
}

#[derive(Default)]
pub struct Provenances([Provenance; Part::COUNT]);

impl Provenance {
    pub fn has_learned_by(&self, seq: u64) -> bool {
        self.since.is_some_and(|since| since <= seq)
    }

    /// For a part that was saved by an older revision, which may not have said when it began to learn.
    pub fn migrated(self, has_learned: bool) -> Self {
        let since = self.since.or(has_learned.then_some(1));
        Self { since, is_outdated: self.is_outdated || since.is_some() }
    }
}

impl Provenances {
    /// Notes which parts take in observation `seq`. The changes of a vector are percepts too.
    #[inline]
    pub fn note(&mut self, seq: u64, content: &Content, is_vector: bool) {
        let is_frame = matches!(content, Content::Frame(_));
        let takes = [(Part::Tracks, true), (Part::Percepts, is_vector || !is_frame)];
        for (part, takes) in takes.into_iter().chain([(Part::Vectors, is_vector), (Part::Frames, is_frame)]) {
            self[part].since = self[part].since.or(takes.then_some(seq));
        }
    }

    /// Marks those of the parts that have learned anything.
    pub fn outdate(&mut self, parts: impl IntoIterator<Item = Part>) {
        parts.into_iter().for_each(|part| self[part].is_outdated |= self[part].since.is_some());
    }

    /// Marks parts that would take in other things from what `source` has had, even if they have had nothing so far.
    pub fn outdate_after(&mut self, source: Part, parts: impl IntoIterator<Item = Part>) {
        parts.into_iter().for_each(|part| self[part].is_outdated |= self[source].since.is_some());
    }

    pub fn outdated(&self) -> impl Iterator<Item = Part> {
        Part::VARIANTS.iter().copied().filter(|&part| self[part].is_outdated)
    }

    /// The `conflicting` parts, and the other outdated ones if none of them would lose anything. They go together since
    /// one may feed another.
    pub fn plan_rebuild(&mut self, conflicting: &[Part], dropped: u64) -> Vec<Part> {
        let would_lose = |part| self[part].has_learned_by(dropped) || part == Part::Tracks && dropped > 0;
        let is_lossless = !self.outdated().any(|part| !conflicting.contains(&part) && would_lose(part));
        for part in Part::VARIANTS {
            self[*part].is_outdated = self[*part].is_outdated && is_lossless || conflicting.contains(part);
        }
        self.outdated().collect()
    }
}

impl Index<Part> for Provenances {
    type Output = Provenance;

    fn index(&self, part: Part) -> &Provenance {
        &self.0[part as usize]
    }
}

impl IndexMut<Part> for Provenances {
    fn index_mut(&mut self, part: Part) -> &mut Provenance {
        &mut self.0[part as usize]
    }
}
