//! Regression trees, grown best split first on keys that are sorted into bins.

use super::grower::{BINS, Grower, Histogram, Rows, Split, Sums};
use crate::math::statistics::Scale;
use serde::{Deserialize, Serialize};
use std::ops::{AddAssign, Range};

/// The edges of the bins come from about so many rows.
const EDGE_SAMPLE: usize = 256;
/// A leaf is split only if that lessens the squared error by more than this, in variances of the target.
const LEAST_GAIN: f32 = 1e-4;

/// A sample of rows, ready to have trees grown on it.
#[derive(Serialize, Deserialize)]
pub struct BinnedRows {
    /// For each key, the highest value of each bin but the last.
    edges: Vec<Vec<f64>>,
    scales: Vec<Scale>,
    /// Row after row.
    #[serde(with = "serde_bytes")]
    bins: Vec<u8>,
}

/// How far a tree may grow.
#[derive(Clone, Copy)]
pub struct TreeLimits {
    pub leaves: usize,
    pub least_rows: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tree {
    nodes: Vec<Node>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Node {
    /// Its children are at `lower` and the place after that.
    Split {
        key: u32,
        edge: f64,
        lower: u32,
    },
    Leaf(u32),
}

/// A tree, and how it came about.
pub struct Grown {
    pub tree: Tree,
    /// The rows of each leaf.
    pub leaves: Vec<Vec<u32>>,
    /// Each key's share of what the splits explained.
    pub gains: Vec<f32>,
}

/// Binned rows with a target for each.
struct Labelled<'a> {
    binned: &'a BinnedRows,
    targets: Vec<f32>,
}

#[derive(Clone, Copy, Default)]
struct TargetSum {
    sum: f32,
    count: f32,
}

/// A leaf that may yet be split.
struct OpenLeaf {
    node: usize,
    rows: Range<usize>,
    histograms: Vec<Histogram<TargetSum>>,
    best: Option<Split>,
}

impl BinnedRows {
    /// A key that a row lacks, or that is NaN, goes into the lowest bin.
    pub fn new(rows: &[&[f64]], width: usize) -> Self {
        let (mut edges, mut scales) = (Vec::new(), Vec::new());
        for key in 0..width {
            let known = rows.iter().filter_map(|row| row.get(key).copied().filter(|value| !value.is_nan()));
            let mut sorted = Vec::from_iter(known.clone().step_by(rows.len().div_ceil(EDGE_SAMPLE).max(1)));
            // A key that seldom leaves one value must still be seen to.
            let extremes = known.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]);
            sorted.extend(extremes.into_iter().filter(|_| extremes[0] < extremes[1]));
            sorted.sort_unstable_by(f64::total_cmp);
            edges.push(bin_edges(&sorted));
            scales.push(Scale::of_sorted(&sorted));
        }
        let mut bins = vec![0; rows.len() * width];
        for (row, bins) in rows.iter().zip(bins.chunks_exact_mut(width)) {
            for ((value, edges), bin) in row.iter().zip(&edges).zip(bins) {
                *bin = edges.partition_point(|edge| edge < value) as u8;
            }
        }
        Self { edges, scales, bins }
    }

    /// Of each key.
    pub fn scales(&self) -> &[Scale] {
        &self.scales
    }

    /// Grows a tree for one target to each row. Rows whose target is NaN are left out.
    pub fn grow(&self, targets: &[f32], limits: TreeLimits) -> Grown {
        let mut rows = Vec::from_iter((0..targets.len() as u32).filter(|&row| !targets[row as usize].is_nan()));
        let labelled = Labelled { binned: self, targets: standardized(targets) };
        let grower = Grower { rows: labelled, least_rows: limits.least_rows as f32, least_gain: 0.0 };
        let histograms_of = |rows: &[u32]| {
            let mut histograms = vec![[TargetSum::default(); BINS]; self.edges.len()];
            grower.accumulate(rows, 0..self.edges.len(), &mut histograms);
            histograms
        };
        let (mut nodes, mut gains) = (vec![Node::Leaf(0)], vec![0.0; self.edges.len()]);
        let mut open = vec![OpenLeaf::new(&grower, 0, 0..rows.len(), histograms_of(&rows))];
        while open.len() < limits.leaves {
            let splits = open.iter().enumerate().filter_map(|(at, leaf)| Some((at, leaf.best?)));
            let best = splits.max_by(|(_, a), (_, b)| a.gain.total_cmp(&b.gain));
            let Some((at, split)) = best.filter(|(_, split)| split.gain > LEAST_GAIN) else { break };
            let OpenLeaf { node, rows: range, mut histograms, .. } = open.swap_remove(at);
            let middle = range.start + grower.partition(&mut rows[range.clone()], split);
            let mut children = [(nodes.len(), range.start..middle), (nodes.len() + 1, middle..range.end)];
            children.sort_by_key(|(_, rows)| rows.len());
            // The larger child's histograms are its parent's less the smaller's.
            let [(_, fewer_rows), _] = &children;
            let smaller = histograms_of(&rows[fewer_rows.clone()]);
            for (whole, part) in histograms.as_flattened_mut().iter_mut().zip(smaller.as_flattened()) {
                *whole = TargetSum { sum: whole.sum - part.sum, count: whole.count - part.count };
            }
            gains[split.key] += split.gain;
            let edge = self.edges[split.key][usize::from(split.bin)];
            nodes[node] = Node::Split { key: split.key as u32, edge, lower: nodes.len() as u32 };
            nodes.extend([Node::Leaf(0); 2]);
            let children = children.into_iter().zip([smaller, histograms]);
            open.extend(children.map(|((node, rows), histograms)| OpenLeaf::new(&grower, node, rows, histograms)));
        }
        open.iter().zip(0..).for_each(|(leaf, number)| nodes[leaf.node] = Node::Leaf(number));
        let total = gains.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        gains.iter_mut().for_each(|gain| *gain /= total);
        Grown { tree: Tree { nodes }, leaves: open.into_iter().map(|leaf| rows[leaf.rows].to_vec()).collect(), gains }
    }
}

impl Rows for Labelled<'_> {
    type Sums = TargetSum;

    #[inline]
    fn bins(&self, row: u32) -> &[u8] {
        let width = self.binned.edges.len();
        &self.binned.bins[row as usize * width..][..width]
    }

    #[inline]
    fn sums(&self, row: u32) -> TargetSum {
        TargetSum { sum: self.targets[row as usize], count: 1.0 }
    }
}

impl Sums for TargetSum {
    #[inline]
    fn count(self) -> f32 {
        self.count
    }

    #[inline]
    fn gain(self, total: Self) -> (f32, f32) {
        let excess = self.sum * total.count - total.sum * self.count;
        (excess * excess, total.count * self.count * (total.count - self.count))
    }
}

impl AddAssign for TargetSum {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = Self { sum: self.sum + other.sum, count: self.count + other.count };
    }
}

impl OpenLeaf {
    fn new(grower: &Grower<Labelled>, node: usize, rows: Range<usize>, histograms: Vec<Histogram<TargetSum>>) -> Self {
        let total = TargetSum { sum: histograms[0].iter().map(|bin| bin.sum).sum(), count: rows.len() as f32 };
        let best = if grower.can_split(total) { grower.best_split(total, 0.., &histograms) } else { None };
        Self { node, rows, histograms, best }
    }
}

impl Tree {
    /// The leaf of a situation; none if the tree has not been grown.
    pub fn leaf(&self, keys: impl Fn(usize) -> f64) -> Option<usize> {
        let mut node = 0;
        loop {
            match *self.nodes.get(node)? {
                Node::Leaf(leaf) => return Some(leaf as usize),
                Node::Split { key, edge, lower } => node = lower as usize + usize::from(keys(key as usize) > edge),
            }
        }
    }
}

/// Midway between distinct values, at about equal shares of them.
fn bin_edges(sorted: &[f64]) -> Vec<f64> {
    let edge = |bin: usize| {
        let value = *sorted.get(bin * sorted.len() / BINS)?;
        let next = sorted.partition_point(|&other| other <= value);
        let other = sorted.get(next).or_else(|| sorted.iter().rfind(|&&other| other < value))?;
        Some(value.midpoint(*other))
    };
    let mut edges = Vec::from_iter((1..BINS).filter_map(edge));
    edges.dedup();
    edges
}

/// Centred, and scaled so that no sum overflows.
fn standardized(targets: &[f32]) -> Vec<f32> {
    let known = || targets.iter().filter(|target| !target.is_nan()).map(|&target| f64::from(target));
    let count = known().count().max(1) as f64;
    let mean = known().sum::<f64>() / count;
    let spread = (known().map(|target| (target - mean).powi(2)).sum::<f64>() / count).sqrt().max(1e-300);
    targets.iter().map(|&target| ((f64::from(target) - mean) / spread) as f32).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_finds_the_key_and_the_edge_that_decide() {
        let mut random = fastrand::Rng::with_seed(1);
        let rows = Vec::from_iter((0..200).map(|_| [random.f64(), f64::from(random.u8(..10))]));
        let targets = Vec::from_iter(rows.iter().map(|&[_, level]| f32::from(level > 6.0)));
        let binned = BinnedRows::new(&Vec::from_iter(rows.iter().map(|row| &row[..])), 2);
        let Grown { tree, leaves, gains } = binned.grow(&targets, TreeLimits { leaves: 8, least_rows: 3 });
        assert_eq!((leaves.len(), gains), (2, vec![0.0, 1.0]));
        for (leaf, members) in leaves.iter().enumerate() {
            assert!(members.iter().all(|&row| tree.leaf(|key| rows[row as usize][key]) == Some(leaf)));
            assert!(members.iter().all(|&row| targets[row as usize] == targets[members[0] as usize]));
        }
    }
}
