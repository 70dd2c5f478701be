//! A small random forest that sorts past moments by whether a match followed, and how soon.

use super::features::{FEATURES, Row};
use serde::{Deserialize, Serialize};
use wide::f32x4;

/// A feature has so many levels.
pub const LEVELS: usize = 32;
const TREES: usize = 10;
const SAMPLES_PER_TREE: usize = 800;
const MAX_LEAVES: usize = 80;
const MAX_DEPTH: usize = 12;
/// How many features are tried for each split.
const TRIED: usize = 8;
/// A gap of so many variances is half believed. It is high because each split is the best of many.
const DOUBT: f32 = 10.0;

/// A case as a tree sees it.
#[derive(Clone, Copy)]
pub struct Sample {
    pub row: Row,
    /// 1, its weight, and by that weight whether a match came and how soon, each from 0 to 1.
    sums: f32x4,
    /// If a match was seen to come, its weight, and by that weight the seconds until then.
    waits: [f32; 2],
}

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

struct Grower<'a> {
    samples: &'a [Sample],
    random: &'a mut fastrand::Rng,
    /// The features that vary.
    features: Vec<u8>,
    least_leaf: f32,
    /// The mean weight of a miss and of a match.
    class_weights: [f32; 2],
    nodes: Vec<Node>,
}

impl Sample {
    pub fn new(weight: f32, came: f32, wait: Option<f32>, usual_wait: f32) -> Self {
        let soon = came * wait.map_or(0.5, |wait| usual_wait / (usual_wait + wait).max(f32::MIN_POSITIVE));
        let waits = wait.map_or([0.0; 2], |wait| [weight, weight * wait]);
        Self { row: [0; FEATURES], sums: [1.0, weight, weight * came, weight * soon].into(), waits }
    }

    /// Its weight, and by that weight both outcomes in one, from 0 to 1.
    #[inline]
    pub fn merit(&self) -> [f32; 2] {
        let [_, weight, came, soon] = self.sums.to_array();
        [weight, 0.6 * came + 0.4 * soon]
    }
}

impl Forest {
    pub fn grow(samples: &[Sample], random: &mut fastrand::Rng) -> Self {
        let varies = |&feature: &u8| {
            samples.iter().any(|sample| sample.row[usize::from(feature)] != samples[0].row[usize::from(feature)])
        };
        let features = (0..FEATURES as u8).filter(varies).collect();
        let size = samples.len().min(SAMPLES_PER_TREE);
        let least_leaf = size.div_ceil(MAX_LEAVES) as f32;
        let mean_weight = |is_hit: bool| {
            let class = samples.iter().filter(|sample| (sample.waits[0] > 0.0) == is_hit);
            let [count, weight, ..] = class.fold(f32x4::ZERO, |sums, sample| sums + sample.sums).to_array();
            weight / count.max(1.0)
        };
        let class_weights = [false, true].map(mean_weight);
        let mut grower = Grower { samples, random, features, least_leaf, class_weights, nodes: Vec::new() };
        let mut all = Vec::from_iter(0..samples.len() as u16);
        let mut dealt = all.len();
        let tree = |_| {
            // Dealing the samples out, and not drawing them, lets each count about equally.
            if dealt + size > all.len() {
                grower.random.shuffle(&mut all);
                dealt = 0;
            }
            dealt += size;
            grower.grow(&mut all[dealt - size..dealt], None, 0);
            std::mem::take(&mut grower.nodes)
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

impl Grower<'_> {
    fn grow(&mut self, members: &mut [u16], parent: Option<Node>, depth: usize) {
        let (mut sums, mut seen, mut waits) = (f32x4::ZERO, 0.0, 0.0);
        for sample in members.iter().map(|&member| &self.samples[usize::from(member)]) {
            (sums, seen, waits) = (sums + sample.sums, seen + sample.waits[0], waits + sample.waits[1]);
        }
        let [count, weight, came, _] = sums.to_array();
        let eta = if seen > 0.0 { waits / seen } else { parent.map_or(0.0, |parent| parent.eta) };
        let chance = parent.map_or(came / weight, |parent| self.shrink(came / weight, weight, parent.chance));
        let (at, node) = (self.nodes.len(), Node { chance, eta, ..Node::default() });
        self.nodes.push(node);
        if depth == MAX_DEPTH || count < 2.0 * self.least_leaf || came == 0.0 {
            return;
        }
        let Some((feature, level)) = self.best_split(members, sums) else { return };
        let mut lower = 0;
        for place in 0..members.len() {
            let is_lower = self.samples[usize::from(members[place])].row[usize::from(feature)] <= level;
            members.swap(lower, place);
            lower += usize::from(is_lower);
        }
        let (lower, higher) = members.split_at_mut(lower);
        self.grow(lower, Some(node), depth + 1);
        self.nodes[at] = Node { feature, level, higher: self.nodes.len() as u16, ..node };
        self.grow(higher, Some(node), depth + 1);
    }

    /// Moves from the chance of a wider kind of case toward the `rate` of a narrower, as far as luck cannot explain it.
    fn shrink(&self, rate: f32, weight: f32, wider: f32) -> f32 {
        let (gap, [miss, hit]) = (rate - wider, self.class_weights);
        let variance = wider * (1.0 - wider) * ((1.0 - wider) * hit + wider * miss) / weight;
        wider + gap.powi(3) / (gap.powi(2) + DOUBT * variance).max(f32::MIN_POSITIVE)
    }

    /// Among some features drawn by lot, the cut that lessens the squared error most.
    fn best_split(&mut self, members: &[u16], total: f32x4) -> Option<(u8, u8)> {
        self.random.shuffle(&mut self.features);
        let tried = &self.features[..self.features.len().min(TRIED)];
        let mut histograms = [[f32x4::ZERO; LEVELS]; TRIED];
        for sample in members.iter().map(|&member| &self.samples[usize::from(member)]) {
            for (histogram, &feature) in histograms.iter_mut().zip(tried) {
                histogram[usize::from(sample.row[usize::from(feature) % FEATURES]) % LEVELS] += sample.sums;
            }
        }
        let [count, weight, came, soon] = total.to_array();
        let (rate, soonness) = (came / weight, soon / weight);
        let (mut best, mut best_gain) = (None, 1e-6);
        for (histogram, &feature) in histograms.iter().zip(tried) {
            let mut lower = f32x4::ZERO;
            for (level, &sums) in histogram.iter().enumerate() {
                lower += sums;
                let [part_count, part, came, soon] = lower.to_array();
                if count - part_count < self.least_leaf {
                    break;
                }
                let gap = (came - part * rate).powi(2) + (soon - part * soonness).powi(2);
                let spread = part * (weight - part);
                if part_count >= self.least_leaf && gap > best_gain * spread {
                    (best, best_gain) = (Some((feature, level as u8)), gap / spread);
                }
            }
        }
        best
    }
}
