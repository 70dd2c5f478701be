//! Finding the cases nearest to a situation, in a time that hardly grows with their number.

mod search;

use crate::hash::mix;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The most points in a cell. A full one is split in two.
const CELL: usize = 32;
/// No coordinate is further than this from the centre, so that one wild key cannot overflow a distance.
const FURTHEST: f64 = 1e4;

/// One coordinate for each point of a cell, or for each of so many cells.
type Block = [f32; CELL];

/// How one of a case's keys becomes a coordinate.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Axis {
    pub key: usize,
    pub centre: f64,
    pub factor: f64,
}

/// Points, each known by the slot of its case, in the cells of a k-d tree.
#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    axes: Vec<Axis>,
    nodes: Vec<Node>,
    /// The slots in each cell.
    cells: Vec<SmallVec<[u32; CELL]>>,
    /// For each cell, a block for each axis.
    coordinates: Vec<Block>,
    /// For each run of cells and each axis, their lowest and highest coordinates.
    bounds: Vec<[Block; 2]>,
    /// For each slot, its cell and its place there.
    places: Vec<Option<(u32, u8)>>,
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

#[derive(Clone, Copy, Default)]
pub struct Neighbour {
    squared_distance: f32,
    slot: u32,
}

impl Neighbour {
    pub fn slot(self) -> usize {
        self.slot as usize
    }

    pub fn squared_distance(self) -> f32 {
        self.squared_distance
    }
}

impl Index {
    /// An index of `count` slots, whose keys `keys` gives.
    pub fn new<'a>(axes: Vec<Axis>, count: usize, keys: impl Fn(usize) -> &'a [f64]) -> Self {
        // With nothing to tell cases apart by, they are all at one point.
        let axes = if axes.is_empty() { vec![Axis { key: 0, centre: 0.0, factor: 0.0 }] } else { axes };
        let mut index = Self { axes, nodes: vec![Node::Cell(0)], ..Self::default() };
        index.add_cell();
        // In the order of time, the first splits would all fall within the first stretch of one track.
        let mut slots = Vec::from_iter(0..count);
        fastrand::Rng::with_seed(count as u64).shuffle(&mut slots);
        slots.into_iter().for_each(|slot| index.put(slot, keys(slot)));
        index
    }

    /// The point of a situation. A key that it lacks is taken as typical.
    pub fn point(&self, key: impl Fn(usize) -> f64) -> Point {
        let coordinate = |axis: &Axis| ((key(axis.key) - axis.centre) * axis.factor).clamp(-FURTHEST, FURTHEST) as f32;
        self.axes.iter().map(coordinate).map(|coordinate| if coordinate.is_nan() { 0.0 } else { coordinate }).collect()
    }

    pub fn point_of(&self, keys: &[f64]) -> Point {
        self.point(|key| keys.get(key).copied().unwrap_or(f64::NAN))
    }

    /// The coordinates of a slot that is in the index.
    #[inline(always)]
    pub fn coordinates(&self, slot: usize) -> impl Iterator<Item = f32> {
        let (cell, place) = self.places[slot].unwrap_or_default();
        self.blocks(cell as usize).iter().map(move |block| block[usize::from(place) % CELL])
    }

    /// Adds a slot, or moves it to these keys.
    pub fn put(&mut self, slot: usize, keys: &[f64]) {
        if self.nodes.is_empty() {
            return;
        }
        self.remove(slot);
        let point = self.point_of(keys);
        let (node, cell) = self.locate(&point, slot);
        self.place(cell, slot as u32, &point);
        if self.cells[cell].len() == CELL {
            self.split(node, cell);
        }
    }

    /// 1, unless a point is much further from its `nearest` than they are from each other; then nearer to 0.
    pub fn familiarity(&self, mut nearest: impl ExactSizeIterator<Item = Neighbour>) -> f64 {
        let (count, Some(first)) = (nearest.len() as f32, nearest.next()) else { return 0.0 };
        let apart = |other: Neighbour| {
            self.coordinates(first.slot())
                .zip(self.coordinates(other.slot()))
                .map(|(a, b)| (a - b) * (a - b))
                .sum::<f32>()
        };
        let usual = nearest.map(apart).sum::<f32>() / count;
        ((4.0 * usual + 0.01) / first.squared_distance()).sqrt().min(1.0).into()
    }

    /// The slot to give up for new keys, when all `count` are taken. It is one drawn by lot, unless the keys have a
    /// twin far closer than that one has: so a long idle spell replaces itself, and not what is rare.
    pub fn spare_slot<'a>(&self, keys: &[f64], count: usize, seed: u64, of: impl Fn(usize) -> &'a [f64]) -> usize {
        let drawn = fastrand::Rng::with_seed(seed).usize(..count);
        let twin = |keys, other| self.nearest(&self.point_of(keys), 1, 1, |slot| Some(slot) != other).pop();
        let gap = twin(of(drawn), Some(drawn)).map_or(0.0, Neighbour::squared_distance);
        twin(keys, None).filter(|twin| 4.0 * twin.squared_distance() < gap).map_or(drawn, Neighbour::slot)
    }

    #[inline(always)]
    fn blocks(&self, cell: usize) -> &[Block] {
        &self.coordinates[cell * self.axes.len()..][..self.axes.len()]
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

    fn place(&mut self, cell: usize, slot: u32, point: &[f32]) {
        let (place, width) = (self.cells[cell].len(), self.axes.len());
        self.cells[cell].push(slot);
        self.places.resize(self.places.len().max(slot as usize + 1), None);
        self.places[slot as usize] = Some((cell as u32, place as u8));
        let blocks = self.coordinates[cell * width..].iter_mut().zip(&mut self.bounds[cell / CELL * width..]);
        for ((block, [lows, highs]), &at) in blocks.zip(point) {
            let (low, high) = (&mut lows[cell % CELL], &mut highs[cell % CELL]);
            (block[place], *low, *high) = if place == 0 { (at, at, at) } else { (at, low.min(at), high.max(at)) };
        }
    }

    fn remove(&mut self, slot: usize) {
        let Some((cell, place)) = self.places.get_mut(slot).and_then(Option::take) else { return };
        let (slots, width, at) = (&mut self.cells[cell as usize], self.axes.len(), usize::from(place));
        slots.swap_remove(at);
        if let Some(&moved) = slots.get(at) {
            self.places[moved as usize] = Some((cell, place));
            self.coordinates[cell as usize * width..][..width]
                .iter_mut()
                .for_each(|block| block[at] = block[slots.len()]);
        }
    }

    fn split(&mut self, node: usize, cell: usize) {
        let extent = |axis: usize| {
            let [lows, highs] = &self.bounds[cell / CELL * self.axes.len() + axis];
            highs[cell % CELL] - lows[cell % CELL]
        };
        let axis = (0..self.axes.len()).max_by(|&a, &b| extent(a).total_cmp(&extent(b))).unwrap_or_default();
        let (blocks, slots) = (self.blocks(cell).to_vec(), std::mem::take(&mut self.cells[cell]));
        let mut order: [usize; CELL] = std::array::from_fn(|place| place);
        order.select_nth_unstable_by(CELL / 2, |&a, &b| blocks[axis][a].total_cmp(&blocks[axis][b]));
        let (threshold, other) = (blocks[axis][order[CELL / 2]], self.add_cell());
        self.nodes[node] = Node::Split { axis: axis as u32, threshold, lower: self.nodes.len() as u32 };
        self.nodes.extend([Node::Cell(cell as u32), Node::Cell(other as u32)]);
        for (rank, place) in order.into_iter().enumerate() {
            let point: Point = blocks.iter().map(|block| block[place]).collect();
            self.place(if rank < CELL / 2 { cell } else { other }, slots[place], &point);
        }
    }

    fn add_cell(&mut self) -> usize {
        self.cells.push(SmallVec::new());
        self.coordinates.resize(self.cells.len() * self.axes.len(), [0.0; CELL]);
        self.bounds.resize(self.cells.len().div_ceil(CELL) * self.axes.len(), [[0.0; CELL]; 2]);
        self.cells.len() - 1
    }
}

pub type Point = SmallVec<[f32; 32]>;
