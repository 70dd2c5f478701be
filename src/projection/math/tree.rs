//! Regression trees, grown best split first on keys that are sorted into bins.

use super::statistics::robust_scale;
use serde::{Deserialize, Serialize};
use std::ops::Range;

const BINS: usize = 32;
/// The edges of the bins come from about so many rows.
const EDGE_SAMPLE: usize = 256;

/// A sample of cases, ready to have trees grown on it.
#[derive(Serialize, Deserialize)]
pub struct Binned {
    /// For each key, the highest value of each bin but the last.
    edges: Vec<Vec<f64>>,
    /// For each key, its centre and spread.
    pub scales: Vec<(f64, f64)>,
    /// Row after row.
    #[serde(with = "serde_bytes")]
    bins: Vec<u8>,
}

/// How far a tree may grow.
#[derive(Clone, Copy)]
pub struct Shape {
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

/// For each key and bin, the sum of the targets and their count.
type Histogram = Vec<[[f32; 2]; BINS]>;

struct Bud {
    node: usize,
    rows: Range<usize>,
    histogram: Histogram,
    best: Cut,
}

#[derive(Clone, Copy, Default)]
struct Cut {
    gain: f32,
    key: usize,
    bin: u8,
}

impl Binned {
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
            scales.push(robust_scale(&sorted));
        }
        let mut bins = vec![0; rows.len() * width];
        for (row, bins) in rows.iter().zip(bins.chunks_exact_mut(width)) {
            for ((value, edges), bin) in row.iter().zip(&edges).zip(bins) {
                *bin = edges.partition_point(|edge| edge < value) as u8;
            }
        }
        Self { edges, scales, bins }
    }

    /// Grows a tree for one target to each row. Rows whose target is NaN are left out.
    pub fn grow(&self, targets: &[f32], shape: Shape) -> Grown {
        let mut rows = Vec::from_iter((0..targets.len() as u32).filter(|&row| !targets[row as usize].is_nan()));
        let targets = standardized(targets);
        let (mut nodes, mut gains) = (vec![Node::Leaf(0)], vec![0.0; self.edges.len()]);
        let mut buds = vec![Bud::new(0, 0..rows.len(), self.histogram(&rows, &targets), shape)];
        while buds.len() < shape.leaves {
            let richest = (0..buds.len()).max_by(|&a, &b| buds[a].best.gain.total_cmp(&buds[b].best.gain));
            let Some(richest) = richest.filter(|&at| buds[at].best.gain > 1e-4) else { break };
            let Bud { node, rows: range, mut histogram, best: Cut { gain, key, bin } } = buds.swap_remove(richest);
            let middle = range.start + self.partition(&mut rows[range.clone()], key, bin);
            let mut children = [(nodes.len(), range.start..middle), (nodes.len() + 1, middle..range.end)];
            children.sort_by_key(|(_, rows)| rows.len());
            let smaller = self.histogram(&rows[children[0].1.clone()], &targets);
            let sums = histogram.as_flattened_mut().as_flattened_mut();
            sums.iter_mut().zip(smaller.as_flattened().as_flattened()).for_each(|(sum, part)| *sum -= part);
            gains[key] += gain;
            nodes[node] =
                Node::Split { key: key as u32, edge: self.edges[key][usize::from(bin)], lower: nodes.len() as u32 };
            nodes.extend([Node::Leaf(0); 2]);
            let children = children.into_iter().zip([smaller, histogram]);
            buds.extend(children.map(|((node, rows), histogram)| Bud::new(node, rows, histogram, shape)));
        }
        buds.iter().zip(0..).for_each(|(bud, leaf)| nodes[bud.node] = Node::Leaf(leaf));
        let total = gains.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        gains.iter_mut().for_each(|gain| *gain /= total);
        Grown { tree: Tree { nodes }, leaves: buds.into_iter().map(|bud| rows[bud.rows].to_vec()).collect(), gains }
    }

    fn row(&self, row: u32) -> &[u8] {
        &self.bins[row as usize * self.edges.len()..][..self.edges.len()]
    }

    fn histogram(&self, rows: &[u32], targets: &[f32]) -> Histogram {
        let mut histogram = vec![[[0.0; 2]; BINS]; self.edges.len()];
        for &row in rows {
            let target = targets[row as usize];
            for (bins, &bin) in histogram.iter_mut().zip(self.row(row)) {
                let cell = &mut bins[usize::from(bin) % BINS];
                *cell = [cell[0] + target, cell[1] + 1.0];
            }
        }
        histogram
    }

    /// Moves the rows up to a bin to the front, and returns how many they are.
    fn partition(&self, rows: &mut [u32], key: usize, bin: u8) -> usize {
        let mut lower = 0;
        for at in 0..rows.len() {
            let is_lower = self.row(rows[at])[key] <= bin;
            rows.swap(lower, at);
            lower += usize::from(is_lower);
        }
        lower
    }
}

impl Bud {
    fn new(node: usize, rows: Range<usize>, histogram: Histogram, shape: Shape) -> Self {
        let (mut best, count, least) = (Cut::default(), rows.len() as f32, shape.least_rows as f32);
        let total: f32 = histogram[0].iter().map(|[sum, _]| sum).sum();
        for (key, bins) in histogram.iter().enumerate().filter(|_| count >= 2.0 * least) {
            let (mut sum, mut lower) = (0.0, 0.0);
            for (bin, cell) in (0..).zip(bins) {
                (sum, lower) = (sum + cell[0], lower + cell[1]);
                let (excess, balance) = (sum * count - total * lower, count * lower * (count - lower));
                if excess * excess > best.gain * balance && lower >= least && count - lower >= least {
                    best = Cut { gain: excess * excess / balance, key, bin };
                }
            }
        }
        Self { node, rows, histogram, best }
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
