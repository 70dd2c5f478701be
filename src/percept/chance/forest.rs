//! A small random forest that sorts past moments by whether a match followed, and how soon.

use super::row::{FEATURES, Row};
use crate::math::Quad;
use crate::math::tree::{BINS, Grower, Rows, Split, Sums};
use serde::{Deserialize, Serialize};
use std::ops::AddAssign;

/// A feature has so many levels.
pub const LEVELS: usize = BINS;
const TREES: usize = 10;
const SAMPLES_PER_TREE: usize = 800;
const MAX_LEAVES: usize = 80;
const MAX_DEPTH: usize = 12;
/// How many features are tried for each split.
const TRIED: usize = 8;
const LEAST_GAIN: f32 = 1e-6;
/// A node's chance moves halfway from its parent's to its own rate, if their squared gap is so many variances. It is
/// high because each split is the best of many.
const SHRINKAGE: f32 = 10.0;

/// A case as a tree sees it.
#[derive(Clone, Copy)]
pub struct Sample {
    pub row: Row,
    outcomes: Outcomes,
    /// Its weight if a match was seen to come, and else 0.
    timed_weight: f32,
    /// The seconds until that match, times the weight.
    weighted_wait: f32,
}

/// Summed over some samples: 1, the weight, and by that weight whether a match came and how soon, each from 0 to 1.
#[derive(Clone, Copy, Default)]
pub struct Outcomes(Quad);

#[derive(Default, Serialize, Deserialize)]
pub struct Forest {
    trees: Vec<Vec<Node>>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Node {
    chance: f32,
    eta: f32,
    /// Rows whose `feature` is at most `level` go to the next node, and others to `higher`, which is 0 in a leaf.
    feature: u8,
    level: u8,
    higher: u16,
}

/// What the trees say of one row.
pub struct Vote {
    pub chance: f32,
    pub eta: f32,
    /// How much each feature added to the chance.
    pub credits: [f32; FEATURES],
}

/// Grows trees depth first, each split on the best of some random features.
struct TreeBuilder<'a> {
    grower: Grower<&'a [Sample]>,
    random: &'a mut fastrand::Rng,
    /// The features that vary.
    features: Vec<u8>,
    /// The mean weights of samples with a match and without.
    match_weight: f32,
    miss_weight: f32,
    nodes: Vec<Node>,
}

impl Sample {
    pub fn new(weight: f32, came: f32, wait: Option<f32>, usual_wait: f32) -> Self {
        let soon = came * wait.map_or(0.5, |wait| usual_wait / (usual_wait + wait).max(f32::MIN_POSITIVE));
        let (timed_weight, weighted_wait) = wait.map_or((0.0, 0.0), |wait| (weight, weight * wait));
        let outcomes = Outcomes(Quad([1.0, weight, weight * came, weight * soon]));
        Self { row: [0; FEATURES], outcomes, timed_weight, weighted_wait }
    }

    /// Its weight, and by that weight both outcomes in one, from 0 to 1.
    #[inline]
    pub fn weighted_outcome(&self) -> [f32; 2] {
        let Outcomes(Quad([_, weight, came, soon])) = self.outcomes;
        [weight, 0.6 * came + 0.4 * soon]
    }
}

impl Rows for &[Sample] {
    type Sums = Outcomes;

    #[inline]
    fn bins(&self, row: u32) -> &[u8] {
        &self[row as usize].row
    }

    #[inline]
    fn sums(&self, row: u32) -> Outcomes {
        self[row as usize].outcomes
    }
}

impl Sums for Outcomes {
    #[inline]
    fn count(self) -> f32 {
        let Self(Quad([count, ..])) = self;
        count
    }

    /// The fall in the squared error of both outcomes.
    #[inline]
    fn gain(self, Self(Quad([_, all_weight, all_came, all_soon])): Self) -> (f32, f32) {
        let Self(Quad([_, weight, came, soon])) = self;
        let gap = (came - weight * (all_came / all_weight)).powi(2) + (soon - weight * (all_soon / all_weight)).powi(2);
        (gap, weight * (all_weight - weight))
    }
}

impl AddAssign for Outcomes {
    #[inline]
    fn add_assign(&mut self, Self(other): Self) {
        self.0 += other;
    }
}

impl Forest {
    pub fn grow(samples: &[Sample], random: &mut fastrand::Rng) -> Self {
        let varies = |&feature: &u8| {
            samples.iter().any(|sample| sample.row[usize::from(feature)] != samples[0].row[usize::from(feature)])
        };
        let mean_weight = |has_match: bool| {
            let class = samples.iter().filter(|sample| (sample.timed_weight > 0.0) == has_match);
            let Quad([count, weight, ..]) = class.map(|&Sample { outcomes: Outcomes(sums), .. }| sums).sum();
            weight / count.max(1.0)
        };
        let size = samples.len().min(SAMPLES_PER_TREE);
        let mut builder = TreeBuilder {
            grower: Grower { rows: samples, least_rows: size.div_ceil(MAX_LEAVES) as f32, least_gain: LEAST_GAIN },
            random,
            features: (0..FEATURES as u8).filter(varies).collect(),
            match_weight: mean_weight(true),
            miss_weight: mean_weight(false),
            nodes: Vec::new(),
        };
        let mut all = Vec::from_iter(0..samples.len() as u32);
        let mut used = all.len();
        let tree = |_| {
            // Sampling without replacement lets each sample count about equally.
            if used + size > all.len() {
                builder.random.shuffle(&mut all);
                used = 0;
            }
            used += size;
            builder.add_subtree(&mut all[used - size..used], None, 0);
            std::mem::take(&mut builder.nodes)
        };
        Self { trees: (0..TREES).map(tree).collect() }
    }

    pub fn vote(&self, row: &Row) -> Vote {
        let (mut vote, share) =
            (Vote { chance: 0.0, eta: 0.0, credits: [0.0; FEATURES] }, 1.0 / self.trees.len() as f32);
        for tree in &self.trees {
            let mut at = 0;
            while let Node { chance, feature, level, higher: higher @ 1.., .. } = tree[at] {
                at = if row[usize::from(feature)] <= level { at + 1 } else { higher.into() };
                vote.credits[usize::from(feature)] += share * (tree[at].chance - chance);
            }
            vote.chance += share * tree[at].chance;
            vote.eta += share * tree[at].chance * tree[at].eta;
        }
        Vote { chance: vote.chance.min(1.0), eta: vote.eta / vote.chance.max(f32::MIN_POSITIVE), ..vote }
    }
}

impl TreeBuilder<'_> {
    fn add_subtree(&mut self, members: &mut [u32], parent: Option<Node>, depth: usize) {
        let (mut total, mut timed_weight, mut waits) = (Outcomes::default(), 0.0, 0.0);
        for sample in members.iter().map(|&member| &self.grower.rows[member as usize]) {
            total += sample.outcomes;
            (timed_weight, waits) = (timed_weight + sample.timed_weight, waits + sample.weighted_wait);
        }
        let Outcomes(Quad([_, weight, came, _])) = total;
        let eta = if timed_weight > 0.0 { waits / timed_weight } else { parent.map_or(0.0, |parent| parent.eta) };
        let chance = parent.map_or(came / weight, |parent| self.shrink(came / weight, weight, parent.chance));
        let (at, node) = (self.nodes.len(), Node { chance, eta, ..Node::default() });
        self.nodes.push(node);
        if depth == MAX_DEPTH || !self.grower.can_split(total) || came == 0.0 {
            return;
        }
        let Some(split) = self.choose_split(members, total) else { return };
        let middle = self.grower.partition(members, split);
        let (lower, higher) = members.split_at_mut(middle);
        self.add_subtree(lower, Some(node), depth + 1);
        self.nodes[at] = Node { feature: split.key as u8, level: split.bin, higher: self.nodes.len() as u16, ..node };
        self.add_subtree(higher, Some(node), depth + 1);
    }

    fn choose_split(&mut self, members: &[u32], total: Outcomes) -> Option<Split> {
        self.random.shuffle(&mut self.features);
        let tried =
            self.features[..self.features.len().min(TRIED)].iter().map(|&feature| usize::from(feature) % FEATURES);
        let mut histograms = [[Outcomes::default(); BINS]; TRIED];
        self.grower.accumulate(members, tried.clone(), &mut histograms);
        self.grower.best_split(total, tried, &histograms)
    }

    /// Moves from a parent's chance toward the `rate` of its child, as far as sampling noise cannot explain the gap.
    fn shrink(&self, rate: f32, weight: f32, parent: f32) -> f32 {
        let mean_weight = (1.0 - parent) * self.match_weight + parent * self.miss_weight;
        let (gap, variance) = (rate - parent, parent * (1.0 - parent) * mean_weight / weight);
        parent + gap.powi(3) / (gap.powi(2) + SHRINKAGE * variance).max(f32::MIN_POSITIVE)
    }
}
