//! Describing a moment by a few small numbers, chosen for one question.

use super::cases::Case;
use super::forest::{LEVELS, Sample};
use super::last_seen::LastSeen;
use super::row::{Context, FEATURES, FLAGS, Measure, Row};
use crate::percept::journal::{PredicateSet, Summary};
use serde::{Deserialize, Serialize};

/// The bits of one predicate set.
const SET_BITS: usize = u64::BITS as usize;
const SLOTS: usize = 2_048;
const FOLDS: usize = 4;
/// A rate starts from the mean, with the weight of so many cases.
const PRIOR_CASES: f32 = 5.0;

#[derive(Serialize, Deserialize)]
pub struct Features {
    /// For each context and slot, the level of how often and how soon a match followed.
    #[serde(with = "serde_bytes")]
    rates: Vec<u8>,
    /// The bits of a summary's sets that tell most.
    flags: [u8; FLAGS],
    /// For each bit of those sets, a level as in `rates`.
    predicate_rates: Vec<u8>,
}

impl Features {
    /// Chooses them for the cases, and fills in the rows of their samples.
    pub fn learn(cases: &[Case], samples: &mut [Sample]) -> Self {
        let total = samples.iter().fold([0.0; 2], |sums, sample| add(sums, sample.weighted_outcome()));
        let [total_weight, total_sum] = total;
        let mean = total_sum / total_weight;
        let prior_weight = PRIOR_CASES * total_weight / samples.len() as f32;
        let level = |[weight, sum]: [f32; 2]| {
            (((sum + prior_weight * mean) / (weight + prior_weight)).sqrt() * (LEVELS - 1) as f32) as u8
        };
        let by_bit = sums_by_bit(cases, samples);
        let (flags, predicate_rates) = (flags(&by_bit, total), by_bit.into_iter().map(level).collect());
        let mut features = Self { rates: Vec::with_capacity(Context::COUNT * SLOTS), flags, predicate_rates };
        for (case, sample) in cases.iter().zip(&mut *samples) {
            sample.row = features.plain_row(&case.entry.summary, case.last_seen, case.waited);
        }
        let slots = Vec::from_iter(cases.iter().map(|case| slots(&case.entry.summary, case.last_seen)));
        let mut sums = vec![[[0.0; 2]; FOLDS]; SLOTS];
        for context in 0..Context::COUNT {
            sums.fill(Default::default());
            for ((case, sample), slots) in cases.iter().zip(&*samples).zip(&slots) {
                // A case is described by the other folds alone, or its rate would give its outcome away. The last
                // predicate has so many cases to a slot that it need not be.
                for (fold, sums) in sums[slots[context]].iter_mut().enumerate() {
                    *sums = add(
                        *sums,
                        if fold == case.stretch as usize % FOLDS && context != usize::from(Context::LastPredicate) {
                            [0.0; 2]
                        } else {
                            sample.weighted_outcome()
                        },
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

    pub fn row(&self, summary: &Summary, seen: LastSeen, waited: f32) -> Row {
        let mut row = self.plain_row(summary, seen, waited);
        for (context, slot) in slots(summary, seen).into_iter().enumerate() {
            row[context] = self.rates[context * SLOTS + slot];
        }
        row
    }

    /// What each feature of a row looks at, in words.
    pub fn labels(&self) -> impl Iterator<Item = &'static str> {
        let flags = self.flags.map(|flag| PredicateSet::MEMBERS[usize::from(flag) / SET_BITS]);
        Context::MEMBERS.into_iter().chain(Measure::MEMBERS).chain(flags).map(|member| member.label)
    }

    /// A row without its contexts.
    fn plain_row(&self, summary: &Summary, seen: LastSeen, waited: f32) -> Row {
        let seen = seen.as_of(summary);
        let measures = Measure::each(
            #[inline(always)]
            |measure| measure.level(summary, &seen, waited, |set| self.highest_rate(summary, set)),
        );
        let flags =
            self.flags.map(usize::from).map(|flag| (summary.sets[flag / SET_BITS] >> (flag % SET_BITS) & 1) as u8);
        let mut row = [0; FEATURES];
        row[Context::COUNT..][..Measure::COUNT].copy_from_slice(&measures);
        row[FEATURES - FLAGS..].copy_from_slice(&flags);
        row
    }

    #[inline]
    fn highest_rate(&self, summary: &Summary, set: PredicateSet) -> u8 {
        let (mut bits, mut highest) = (summary.sets[usize::from(set)], 0);
        while bits != 0 {
            highest = highest.max(self.predicate_rates[usize::from(set) * SET_BITS + bits.trailing_zeros() as usize]);
            bits &= bits - 1;
        }
        highest
    }
}

fn slots(summary: &Summary, seen: LastSeen) -> [usize; Context::COUNT] {
    let seen = seen.as_of(summary);
    Context::each(
        #[inline(always)]
        |context| usize::from(context.hash(summary, &seen)) % SLOTS,
    )
}

/// For each bit of the sets, the summed [`Sample::weighted_outcome`] of the cases that have it.
fn sums_by_bit(cases: &[Case], samples: &[Sample]) -> Vec<[f32; 2]> {
    // Summing by the byte takes the same few steps for each case, however many bits are set.
    let mut by_byte = vec![[[0.0; 2]; 256]; PredicateSet::COUNT * size_of::<u64>()];
    for (case, sample) in cases.iter().zip(samples) {
        let bytes = case.entry.summary.sets.map(u64::to_le_bytes);
        for (sums, &byte) in by_byte.iter_mut().zip(bytes.as_flattened()) {
            sums[usize::from(byte)] = add(sums[usize::from(byte)], sample.weighted_outcome());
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
    gains.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    std::array::from_fn(|at| {
        let (_, bit) = gains[at];
        bit
    })
}

#[inline]
fn add(one: [f32; 2], other: [f32; 2]) -> [f32; 2] {
    [one[0] + other[0], one[1] + other[1]]
}
