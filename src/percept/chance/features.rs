//! Describing a moment by a few small numbers, chosen for one question.

use super::cases::Case;
use super::forest::{LEVELS, Sample};
use super::journal::{Entry, MICROS, Sketch, time_level};
use super::pattern::Target;
use crate::hash::key;
use crate::math::log_steps;
use crate::percept::symbol::Sign;
use serde::{Deserialize, Serialize};

/// A track recalls no further back than this many steps.
pub const RECALLED_STEPS: usize = 1_024;
const CONTEXTS: usize = 7;
const MEASURES: usize = 17;
const FLAGS: usize = 8;
pub const FEATURES: usize = CONTEXTS + MEASURES + FLAGS;
const SLOTS: usize = 2_048;
const FOLDS: usize = 4;
/// A rate starts from the mean, with the weight of so many cases.
const PRIOR_CASES: f32 = 5.0;

/// A level for each context, measure and flag.
pub type Row = [u8; FEATURES];

/// A track's last match, the match before it, the last atom to undo one, and the last to name the pattern's constants.
#[derive(Clone, Copy, Default)]
pub struct Recall<'a>([Option<&'a Entry>; 4]);

#[derive(Serialize, Deserialize)]
pub struct Features {
    /// For each context and slot, the level of how often and how soon a match followed.
    #[serde(with = "serde_bytes")]
    rates: Vec<u8>,
    /// The bits of a sketch's sets that tell most.
    flags: [u8; FLAGS],
    /// For each of those bits, a level as in `rates`.
    omens: Vec<u8>,
}

impl<'a> Recall<'a> {
    /// Looks back over a track's entries, newest first, for no longer than there is something to find.
    pub fn of(past: impl Iterator<Item = &'a Entry>, target: &Target) -> Self {
        let [mut last, mut previous, mut undone, mut mention] = [None; 4];
        for entry in past {
            let Self([matched, _, undoing, mentioning]) = Self::default().after(entry, target);
            (last, previous) = (last.or(matched), previous.or(last.and(matched)));
            (undone, mention) = (undone.or(undoing), mention.or(mentioning));
            if previous
                .is_some_and(|previous: &Entry| undone.is_some() || previous.atom.predicate.sign() == Sign::Point)
            {
                break;
            }
        }
        Self([last, previous, undone, mention])
    }

    #[inline]
    pub fn after(self, entry: &'a Entry, target: &Target) -> Self {
        let [mut last, mut previous, mut undone, mut mention] = self.0;
        if target.matches(&entry.atom) {
            (last, previous) = (Some(entry), last);
        } else if target.is_undone_by(&entry.atom) {
            undone = Some(entry);
        }
        if target.is_mentioned_in(&entry.atom) {
            mention = Some(entry);
        }
        Self([last, previous, undone, mention])
    }

    fn as_of(self, sketch: &Sketch) -> [Option<&'a Entry>; 4] {
        self.0.map(|entry| entry.filter(|entry| sketch.step.wrapping_sub(entry.sketch.step) < RECALLED_STEPS as u32))
    }
}

impl Features {
    /// Chooses them for the cases, and fills in the rows of their samples.
    pub fn learn(cases: &[Case], samples: &mut [Sample]) -> Self {
        let total = samples.iter().fold([0.0; 2], |sums, sample| add(sums, sample.merit()));
        let mean = total[1] / total[0];
        let doubt = PRIOR_CASES * total[0] / samples.len() as f32;
        let level =
            |[weight, sum]: [f32; 2]| (((sum + doubt * mean) / (weight + doubt)).sqrt() * (LEVELS - 1) as f32) as u8;
        let by_bit = sums_by_bit(cases, samples);
        let (flags, omens) = (flags(&by_bit, total), by_bit.into_iter().map(level).collect());
        let mut features = Self { rates: Vec::with_capacity(CONTEXTS * SLOTS), flags, omens };
        for (case, sample) in cases.iter().zip(&mut *samples) {
            sample.row = features.plain_row(&case.entry.sketch, case.recall, case.waited);
        }
        let slots = Vec::from_iter(cases.iter().map(|case| slots(&case.entry.sketch, case.recall)));
        let mut sums = vec![[[0.0; 2]; FOLDS]; SLOTS];
        for context in 0..CONTEXTS {
            sums.fill(Default::default());
            for ((case, sample), slots) in cases.iter().zip(&*samples).zip(&slots) {
                // A case is described by the other folds alone, or its rate would give its outcome away. The first
                // context has so many cases to a slot that it need not be.
                for (fold, sums) in sums[slots[context]].iter_mut().enumerate() {
                    *sums = add(
                        *sums,
                        if fold == case.stretch as usize % FOLDS && context > 0 { [0.0; 2] } else { sample.merit() },
                    );
                }
            }
            for ((case, sample), slots) in cases.iter().zip(&mut *samples).zip(&slots) {
                sample.row[context] = level(sums[slots[context]][case.stretch as usize % FOLDS]);
            }
            let whole =
                |folds: &[[f32; 2]; FOLDS]| folds.iter().copied().fold([0.0; 2], add).map(|sum| sum / FOLDS as f32);
            features.rates.extend(sums.iter().map(|folds| level(whole(folds))));
        }
        features
    }

    pub fn row(&self, sketch: &Sketch, recall: Recall, waited: f32) -> Row {
        let mut row = self.plain_row(sketch, recall, waited);
        for (context, slot) in slots(sketch, recall).into_iter().enumerate() {
            row[context] = self.rates[context * SLOTS + slot];
        }
        row
    }

    /// What a feature looks at, in words.
    pub fn evidence(&self, feature: usize) -> &'static str {
        match feature {
            0 | 3 => "the last percept",
            1 | 2 | 23 => "the last few percepts",
            4 | 21 => "the predicates that the track has had",
            5 | 9 | 22 => "the open intervals",
            6 | 19 => "the last mention of the pattern's constants",
            7 | 8 => "the pace of the track",
            10 | 11 => "the age of the track",
            12 => "the time since the last change",
            13..=16 | 20 => "the time since the last matches",
            17 | 18 => "the time since the interval last opened or closed",
            _ => self.evidence([4, 5, 1][usize::from(self.flags[feature - CONTEXTS - MEASURES]) / 64]),
        }
    }

    /// A row without its contexts.
    fn plain_row(&self, sketch: &Sketch, recall: Recall, waited: f32) -> Row {
        let [last, previous, undone, mention] = recall.as_of(sketch);
        let never = LEVELS as u8 - 1;
        let seconds = |since: u64| sketch.clock.saturating_sub(since) as f32 / MICROS + waited;
        let time = |entry: Option<&Entry>| entry.map_or(never, |entry| time_level(seconds(entry.sketch.clock)));
        let steps = |entry: Option<&Entry>| {
            entry.map_or(never, |entry| count_level(sketch.step.wrapping_sub(entry.sketch.step)))
        };
        let [pause, pace, intervals] = sketch.levels;
        let lateness = last.zip(previous).map_or(never, |(last, previous)| {
            let period = last.sketch.clock.saturating_sub(previous.sketch.clock) as f32 / MICROS;
            (seconds(last.sketch.clock) / period * 12.0).min(30.0) as u8
        });
        // Any of several predicates may mean the same, which a tree would have to learn for each.
        let omen = |set: usize| {
            let (mut bits, mut most) = (sketch.sets[set], 0);
            while bits != 0 {
                most = most.max(self.omens[set * 64 + bits.trailing_zeros() as usize]);
                bits &= bits - 1;
            }
            most
        };
        let measures: [u8; MEASURES] = [
            pause,
            pace,
            intervals,
            count_level(sketch.step),
            time_level(seconds(0)),
            time_level(waited),
            time(last),
            steps(last),
            time(previous),
            steps(previous),
            time(undone),
            u8::from(steps(undone) < steps(last)),
            steps(mention),
            lateness,
            omen(0),
            omen(1),
            omen(2),
        ];
        let mut row = [0; FEATURES];
        row[CONTEXTS..][..MEASURES].copy_from_slice(&measures);
        let flags = self.flags.map(|flag| (sketch.sets[usize::from(flag) / 64] >> (flag % 64) & 1) as u8);
        row[CONTEXTS + MEASURES..].copy_from_slice(&flags);
        row
    }
}

fn slots(sketch: &Sketch, recall: Recall) -> [usize; CONTEXTS] {
    let [.., mention] = recall.as_of(sketch);
    let mention = mention.map_or(0, |entry| key!(entry.atom.predicate) as u16);
    std::array::from_fn(|context| usize::from(*sketch.contexts.get(context).unwrap_or(&mention)) % SLOTS)
}

/// For each bit of the sets, the summed [`Sample::merit`] of the cases that have it.
fn sums_by_bit(cases: &[Case], samples: &[Sample]) -> Vec<[f32; 2]> {
    // Summing by the byte takes a fixed 24 steps a case, however many bits are set.
    let mut by_byte = vec![[[0.0; 2]; 256]; 24];
    for (case, sample) in cases.iter().zip(samples) {
        let bytes = case.entry.sketch.sets.map(u64::to_le_bytes);
        for (sums, &byte) in by_byte.iter_mut().zip(bytes.as_flattened()) {
            sums[usize::from(byte)] = add(sums[usize::from(byte)], sample.merit());
        }
    }
    let sum = |bit: usize| {
        let with_bit = by_byte[bit / 8].iter().enumerate().filter(|(byte, _)| byte >> (bit % 8) & 1 == 1);
        with_bit.fold([0.0; 2], |total, (_, &sums)| add(total, sums))
    };
    (0..by_byte.len() * 8).map(sum).collect()
}

/// The bits that alone explain most of the outcomes.
fn flags(by_bit: &[[f32; 2]], [weight, sum]: [f32; 2]) -> [u8; FLAGS] {
    let gain = |&[part, part_sum]: &[f32; 2]| {
        (part_sum - part * sum / weight).powi(2) / (part * (weight - part).max(0.0) + weight)
    };
    let mut gains = Vec::from_iter(by_bit.iter().map(gain).zip(0..));
    gains.sort_by(|a, b| b.0.total_cmp(&a.0));
    std::array::from_fn(|at| gains[at].1)
}

#[inline]
fn add(one: [f32; 2], other: [f32; 2]) -> [f32; 2] {
    [one[0] + other[0], one[1] + other[1]]
}

/// Two levels for each doubling.
fn count_level(count: u32) -> u8 {
    log_steps(1.0, count as f32 + 1.0, 4).min(30) as u8
}
