//! The k-d tree that turns a case's keys into a point, and chooses its cell.

use super::cells::{Cells, Neighbour, Point};
use crate::hash::mix;
use serde::{Deserialize, Serialize};

/// No coordinate is further than this from the centre, so that one outlier cannot overflow a distance.
const FURTHEST: f64 = 1e4;

/// How one of a case's keys becomes a coordinate.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Axis {
    pub key: usize,
    pub centre: f64,
    pub factor: f64,
}

/// Points, each known by the slot of its case. The default has no axes, and stays empty.
#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    axes: Vec<Axis>,
    nodes: Vec<Node>,
    cells: Cells,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Node {
    /// Its children are at `lower` and the place after that.
    Split {
        axis: u32,
        threshold: f32,
        lower: u32,
    },
    Cell(u32),
}

impl Index {
    /// An index of `count` slots, whose keys `keys` gives.
    pub fn new<'a>(axes: Vec<Axis>, count: usize, keys: impl Fn(usize) -> &'a [f64]) -> Self {
        // With nothing to tell cases apart by, they are all at one point.
        let axes = if axes.is_empty() { vec![Axis { key: 0, centre: 0.0, factor: 0.0 }] } else { axes };
        let mut index = Self { axes, nodes: vec![Node::Cell(0)], cells: Cells::default() };
        index.cells.add_cell(index.axes.len());
        // In the order of time, the first splits would all fall within the first stretch of one track.
        let mut slots = Vec::from_iter(0..count);
        fastrand::Rng::with_seed(count as u64).shuffle(&mut slots);
        slots.into_iter().for_each(|slot| index.put(slot, keys(slot)));
        index
    }

    /// Replaces all its points, and keeps its axes.
    pub fn refill<'a>(&mut self, count: usize, keys: impl Fn(usize) -> &'a [f64]) {
        if !self.axes.is_empty() {
            *self = Self::new(std::mem::take(&mut self.axes), count, keys);
        }
    }

    /// The point of a situation. A key that it lacks is taken as typical.
    pub fn point(&self, key: impl Fn(usize) -> f64) -> Point {
        let coordinate = |axis: &Axis| ((key(axis.key) - axis.centre) * axis.factor).clamp(-FURTHEST, FURTHEST) as f32;
        self.axes.iter().map(coordinate).map(|coordinate| if coordinate.is_nan() { 0.0 } else { coordinate }).collect()
    }

    /// The coordinates of a slot that is in the index.
    #[inline(always)]
    pub fn coordinates(&self, slot: usize) -> impl Iterator<Item = f32> {
        self.cells.coordinates(slot, self.axes.len())
    }

    /// Adds a slot, or moves it to these keys.
    pub fn put(&mut self, slot: usize, keys: &[f64]) {
        if self.axes.is_empty() {
            return;
        }
        self.cells.remove(slot, self.axes.len());
        let point = self.point_of(keys);
        let (node, cell) = self.locate(&point, slot);
        self.cells.insert(cell, slot as u32, &point);
        if self.cells.is_full(cell) {
            self.split(node, cell);
        }
    }

    /// The `count` nearest eligible slots, among those in so many of the nearest cells, nearest first. `count` must be
    /// under 80.
    pub fn nearest(
        &self,
        point: &[f32],
        count: usize,
        most_cells: usize,
        is_eligible: impl Fn(usize) -> bool,
    ) -> Vec<Neighbour> {
        self.cells.nearest(point, count, most_cells, is_eligible)
    }

    /// The very nearest slot, among those in so many of the nearest cells.
    pub fn closest(&self, point: &[f32], most_cells: usize) -> Option<Neighbour> {
        self.cells.closest(point, most_cells)
    }

    /// 1, unless a point is much further from its `nearest` than they are from each other; then nearer to 0.
    pub fn familiarity(&self, mut nearest: impl ExactSizeIterator<Item = Neighbour>) -> f64 {
        let (count, Some(first)) = (nearest.len() as f32, nearest.next()) else { return 0.0 };
        let apart = |other: Neighbour| {
            let pairs = self.coordinates(first.slot()).zip(self.coordinates(other.slot()));
            pairs.map(|(a, b)| (a - b) * (a - b)).sum::<f32>()
        };
        let usual = nearest.map(apart).sum::<f32>() / count;
        ((4.0 * usual + 0.01) / first.squared_distance()).sqrt().min(1.0).into()
    }

    /// The slot to give up for new keys, when all `count` are taken. It is a random one, unless the keys have a
    /// neighbour far closer than that one has: so a long idle period replaces itself, and not what is rare.
    pub fn slot_to_evict<'a>(&self, keys: &[f64], count: usize, seed: u64, of: impl Fn(usize) -> &'a [f64]) -> usize {
        let drawn = fastrand::Rng::with_seed(seed).usize(..count);
        let neighbour = |keys, except| self.nearest(&self.point_of(keys), 1, 1, |slot| Some(slot) != except).pop();
        let gap = neighbour(of(drawn), Some(drawn)).map_or(0.0, Neighbour::squared_distance);
        neighbour(keys, None).filter(|near| 4.0 * near.squared_distance() < gap).map_or(drawn, Neighbour::slot)
    }

    fn point_of(&self, keys: &[f64]) -> Point {
        self.point(|key| keys.get(key).copied().unwrap_or(f64::NAN))
    }

    /// The node and cell that a point belongs to. Ties go either way, so that equal points make no long chain.
    fn locate(&self, point: &[f32], slot: usize) -> (usize, usize) {
        let mut node = 0;
        loop {
            match self.nodes[node] {
                Node::Cell(cell) => return (node, cell as usize),
                Node::Split { axis, threshold, lower } => {
                    let at = point[axis as usize];
                    let is_upper =
                        if at == threshold { mix(slot as u64, node as u64) & 1 == 1 } else { at > threshold };
                    node = lower as usize + usize::from(is_upper);
                }
            }
        }
    }

    /// Splits a full cell across its longest side.
    fn split(&mut self, node: usize, cell: usize) {
        let width = self.axes.len();
        let extent = |axis| self.cells.extent(cell, axis, width);
        let axis = (0..width).max_by(|&a, &b| extent(a).total_cmp(&extent(b))).unwrap_or_default();
        let upper = self.cells.add_cell(width);
        let threshold = self.cells.halve(cell, upper, axis, width);
        self.nodes[node] = Node::Split { axis: axis as u32, threshold, lower: self.nodes.len() as u32 };
        self.nodes.extend([Node::Cell(cell as u32), Node::Cell(upper as u32)]);
    }
}

#[cfg(test)]
mod tests {
    use super::{Axis, Index};

    #[test]
    fn it_finds_what_a_scan_finds_among_scattered_points_and_among_duplicates() {
        for (seed, count, grain) in [(1, 0, 1e3), (2, 20, 1e3), (3, 400, 1e3), (4, 400, 2.0), (5, 400, 0.0_f64)] {
            let mut random = fastrand::Rng::with_seed(seed);
            let keys = Vec::from_iter((0..count).map(|_| [(); 3].map(|()| (random.f64() * grain).round())));
            let axes = Vec::from_iter((0..3).map(|key| Axis { key, centre: 0.0, factor: 1.0 }));
            let (index, point) = (Index::new(axes, count, |slot| &keys[slot][..]), [0.3 * grain as f32; 3]);
            let square = |slot: usize| (0..3).map(|axis| (keys[slot][axis] as f32 - point[axis]).powi(2)).sum::<f32>();
            for (wanted, every) in [(1, 1), (48, 1), (48, 2), (48, 30)] {
                let mut expected = Vec::from_iter((0..count).step_by(every).map(square));
                expected.sort_by(f32::total_cmp);
                expected.truncate(wanted);
                let mut found = index.nearest(&point, wanted, 32, |slot| slot % every == 0);
                assert_eq!(found.len(), expected.len());
                if wanted == 1 {
                    found.extend(index.closest(&point, 32));
                    expected.extend(expected.first().copied());
                }
                for (found, expected) in found.iter().zip(expected) {
                    assert!(found.slot() % every == 0 && (square(found.slot()) - expected).abs() <= 1e-3 * expected);
                }
            }
        }
    }
}
