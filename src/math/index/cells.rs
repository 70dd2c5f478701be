//! Points in cells of a few each, laid out so that a whole cell's distances are worked out at once.

use super::ranking::{self, ABSENT, BLOCK, MOST_RANKED, Tagged, TaggedBlock};
use crate::math::simd::simd_dispatch;
use pulp::Simd;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The most points in a cell.
const CELL: usize = BLOCK;
/// The most cells that one search can look at.
const MOST_SEARCHED: usize = 32;
/// The bits of a distance that tell which of the searched points it is to.
const POINT_TAG: u32 = (MOST_SEARCHED * CELL - 1) as u32;

pub type Point = SmallVec<[f32; 32]>;

/// One coordinate for each point of a cell, or for each of so many cells.
type Block = [f32; CELL];

/// Each point is known by the slot of its case. All have the same number of axes, which is their `width`.
#[derive(Default, Serialize, Deserialize)]
pub struct Cells {
    /// The slots in each cell.
    slots: Vec<SmallVec<[u32; CELL]>>,
    /// For each cell, a block for each axis.
    coordinates: Vec<Block>,
    /// For each run of cells, the bounds on each axis.
    bounds: Vec<Bounds>,
    /// For each slot.
    places: Vec<Option<Place>>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Bounds {
    lows: Block,
    highs: Block,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Place {
    cell: u32,
    lane: u8,
}

#[derive(Clone, Copy, Default)]
pub struct Neighbour {
    squared_distance: f32,
    slot: u32,
}

/// The distances to the cells that a search has not looked at yet.
struct Unsearched {
    distances: SmallVec<[TaggedBlock; 4]>,
    /// The bits that tell the cell.
    mask: u32,
}

impl Cells {
    /// Adds an empty cell, and returns its number.
    pub fn add_cell(&mut self, width: usize) -> usize {
        self.slots.push(SmallVec::new());
        self.coordinates.resize(self.slots.len() * width, [0.0; CELL]);
        self.bounds.resize(self.slots.len().div_ceil(CELL) * width, Bounds::default());
        self.slots.len() - 1
    }

    pub fn is_full(&self, cell: usize) -> bool {
        self.slots[cell].len() == CELL
    }

    /// Those of a slot that is in a cell.
    #[inline(always)]
    pub fn coordinates(&self, slot: usize, width: usize) -> impl Iterator<Item = f32> {
        let Place { cell, lane } = self.places[slot].unwrap_or_default();
        self.blocks(cell as usize, width).iter().map(move |block| block[usize::from(lane) % CELL])
    }

    /// How far apart a cell's bounds are on an axis.
    pub fn extent(&self, cell: usize, axis: usize, width: usize) -> f32 {
        let Bounds { lows, highs } = &self.bounds[cell / CELL * width + axis];
        highs[cell % CELL] - lows[cell % CELL]
    }

    pub fn insert(&mut self, cell: usize, slot: u32, point: &[f32]) {
        let (lane, width) = (self.slots[cell].len(), point.len());
        self.slots[cell].push(slot);
        self.places.resize(self.places.len().max(slot as usize + 1), None);
        self.places[slot as usize] = Some(Place { cell: cell as u32, lane: lane as u8 });
        let blocks = self.coordinates[cell * width..].iter_mut().zip(&mut self.bounds[cell / CELL * width..]);
        for ((block, Bounds { lows, highs }), &at) in blocks.zip(point) {
            let (low, high) = (&mut lows[cell % CELL], &mut highs[cell % CELL]);
            (block[lane], *low, *high) = if lane == 0 { (at, at, at) } else { (at, low.min(at), high.max(at)) };
        }
    }

    pub fn remove(&mut self, slot: usize, width: usize) {
        let Some(place) = self.places.get_mut(slot).and_then(Option::take) else { return };
        let (cell, lane) = (place.cell as usize, usize::from(place.lane));
        let slots = &mut self.slots[cell];
        slots.swap_remove(lane);
        if let Some(&moved) = slots.get(lane) {
            self.places[moved as usize] = Some(place);
            self.coordinates[cell * width..][..width].iter_mut().for_each(|block| block[lane] = block[slots.len()]);
        }
    }

    /// Moves the upper half of a full cell, along an axis, to an empty one. Returns the lowest coordinate that moved.
    pub fn halve(&mut self, cell: usize, upper: usize, axis: usize, width: usize) -> f32 {
        let (blocks, slots) = (self.blocks(cell, width).to_vec(), std::mem::take(&mut self.slots[cell]));
        let mut order: [usize; CELL] = std::array::from_fn(|lane| lane);
        order.select_nth_unstable_by(CELL / 2, |&a, &b| blocks[axis][a].total_cmp(&blocks[axis][b]));
        for (rank, lane) in order.into_iter().enumerate() {
            let point: Point = blocks.iter().map(|block| block[lane]).collect();
            self.insert(if rank < CELL / 2 { cell } else { upper }, slots[lane], &point);
        }
        blocks[axis][order[CELL / 2]]
    }

    /// See [`Index::nearest`](super::Index::nearest).
    pub fn nearest(
        &self,
        point: &[f32],
        count: usize,
        most_cells: usize,
        is_eligible: impl Fn(usize) -> bool,
    ) -> Vec<Neighbour> {
        simd_dispatch!(|simd| self.nearest_with(simd, point, count, most_cells.min(MOST_SEARCHED), &is_eligible))
    }

    /// The very nearest, among the points of so many of the nearest cells.
    pub fn closest(&self, point: &[f32], most_cells: usize) -> Option<Neighbour> {
        simd_dispatch!(|simd| {
            let (mut unsearched, mut best, mut best_cell) = (self.cell_distances(simd, point), ABSENT, 0);
            for _ in 0..most_cells {
                let next = ranking::least(simd, &unsearched.distances);
                if next | POINT_TAG >= best {
                    break;
                }
                let cell = unsearched.take(simd, next);
                let least = ranking::least(simd, &[self.point_distances(simd, cell, point, 0)]);
                (best, best_cell) = (best, best_cell).min((least, cell));
            }
            (best != ABSENT).then(|| Neighbour::new(best, self.slots[best_cell][best as usize % CELL]))
        })
    }

    #[inline(always)]
    fn blocks(&self, cell: usize, width: usize) -> &[Block] {
        &self.coordinates[cell * width..][..width]
    }

    #[inline(always)]
    fn nearest_with(
        &self,
        simd: impl Simd,
        point: &[f32],
        count: usize,
        most_cells: usize,
        is_eligible: impl Fn(usize) -> bool,
    ) -> Vec<Neighbour> {
        let (mut unsearched, mut cells) = (self.cell_distances(simd, point), [0; MOST_SEARCHED]);
        let (mut distances, mut passed) = (Vec::with_capacity(most_cells), [ABSENT; MOST_RANKED]);
        loop {
            let mut next = ranking::least(simd, &unsearched.distances);
            while next != ABSENT && distances.len() < most_cells {
                // Counting is not worth its time before there are several times as many as are asked for.
                let is_worth_counting = distances.len() * CELL >= 4 * count;
                if is_worth_counting && ranking::count_up_to(simd, &distances, next | POINT_TAG) >= count {
                    break;
                }
                let cell = unsearched.take(simd, next);
                cells[distances.len()] = cell;
                distances.push(self.point_distances(simd, cell, point, distances.len() * CELL));
                next = ranking::least(simd, &unsearched.distances);
            }
            let (threshold, mut found) = (ranking::threshold(simd, &distances, count, next.min(ABSENT - 1)), 0);
            for (distances, &cell) in distances.iter().zip(&cells) {
                for &distance in &distances[..self.slots[cell].len()] {
                    passed[found % MOST_RANKED] = distance;
                    found += usize::from(distance <= threshold);
                }
            }
            let mut nearest = vec![Neighbour::default(); found];
            for (&distance, rank) in passed[..found].iter().zip(ranking::ranks(simd, &passed, found)) {
                let at = (distance & POINT_TAG) as usize;
                nearest[rank as usize] = Neighbour::new(distance, self.slots[cells[at / CELL]][at % CELL]);
            }
            nearest.retain(|neighbour| is_eligible(neighbour.slot()));
            if nearest.len() >= count.min(found) {
                nearest.truncate(count);
                return nearest;
            }
            for at in passed[..found].iter().map(|distance| (distance & POINT_TAG) as usize) {
                if !is_eligible(self.slots[cells[at / CELL]][at % CELL] as usize) {
                    distances[at / CELL][at % CELL] = ABSENT;
                }
            }
        }
    }

    /// From a point to the bounds of every cell.
    #[inline(always)]
    fn cell_distances<S: Simd>(&self, simd: S, point: &[f32]) -> Unsearched {
        let mask = self.slots.len().next_power_of_two() as u32 - 1;
        let mut distances = SmallVec::with_capacity(self.slots.len().div_ceil(CELL));
        for first in (0..self.slots.len()).step_by(CELL) {
            let mut sums = [0.0; CELL];
            for (Bounds { lows, highs }, &at) in self.bounds[first / CELL * point.len()..].iter().zip(point) {
                let (at, bounds) = (simd.splat_f32s(at), S::as_simd_f32s(lows).0.iter().zip(S::as_simd_f32s(highs).0));
                for (sum, (&low, &high)) in S::as_mut_simd_f32s(&mut sums).0.iter_mut().zip(bounds) {
                    let gap = simd.sub_f32s(simd.min_f32s(simd.max_f32s(at, low), high), at);
                    *sum = simd.add_f32s(*sum, simd.mul_f32s(gap, gap));
                }
            }
            distances.push(ranking::tag(simd, sums, self.slots.len() - first, first, mask));
        }
        Unsearched { distances, mask }
    }

    /// From a point to those of a cell, which are numbered from `first`.
    #[inline(always)]
    fn point_distances<S: Simd>(&self, simd: S, cell: usize, point: &[f32], first: usize) -> TaggedBlock {
        let mut sums = [0.0; CELL];
        for (block, &at) in self.blocks(cell, point.len()).iter().zip(point) {
            for (sum, &place) in S::as_mut_simd_f32s(&mut sums).0.iter_mut().zip(S::as_simd_f32s(block).0) {
                let gap = simd.sub_f32s(place, simd.splat_f32s(at));
                *sum = simd.add_f32s(*sum, simd.mul_f32s(gap, gap));
            }
        }
        ranking::tag(simd, sums, self.slots[cell].len(), first, POINT_TAG)
    }
}

impl Neighbour {
    fn new(distance: Tagged, slot: u32) -> Self {
        Self { squared_distance: f32::from_bits(distance & !POINT_TAG), slot }
    }

    pub fn slot(self) -> usize {
        self.slot as usize
    }

    pub fn squared_distance(self) -> f32 {
        self.squared_distance
    }
}

impl Unsearched {
    /// Removes a distance, and returns the cell that it is to.
    #[inline(always)]
    fn take(&mut self, simd: impl Simd, distance: Tagged) -> usize {
        let cell = (distance & self.mask) as usize;
        ranking::remove(simd, &mut self.distances[cell / CELL], distance);
        cell
    }
}
