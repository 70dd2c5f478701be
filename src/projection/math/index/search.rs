//! Searching an index. Candidates are counted and ranked a block at a time, since comparing them one by one, with a
//! branch for each, costs several times more than their distances do.

use super::{Block, CELL, Index, Neighbour};
use crate::projection::math::widely;
use pulp::Simd;
use smallvec::SmallVec;

/// The most cells that a search can look at.
const MOST_EFFORT: usize = 32;
/// The bits of a ticket that tell which candidate it is for.
const CANDIDATE: u32 = (MOST_EFFORT * CELL - 1) as u32;
/// So many more than are asked for may be left to the final ranking.
const SLACK: usize = 16;
/// Room for those.
const MOST_PASSED: usize = 96;
const VOID: u32 = u32::MAX;

/// Squared distances, each with a number in place of its last bits. They are all different, and order as integers.
type Tickets = [u32; CELL];

/// The cells that have not been looked at yet.
struct Queue {
    tickets: SmallVec<[Tickets; 4]>,
    /// The bits that tell the cell.
    mask: u32,
}

impl Index {
    /// The `count` nearest that it `may_be`, among the points of the `effort` nearest cells, nearest first. They must
    /// be fewer than 80.
    pub fn nearest(
        &self,
        point: &[f32],
        count: usize,
        effort: usize,
        may_be: impl Fn(usize) -> bool,
    ) -> Vec<Neighbour> {
        widely!(|simd| self.nearest_with(simd, point, count, effort.min(MOST_EFFORT), &may_be))
    }

    /// The very nearest, among the points of the `effort` nearest cells.
    pub fn closest(&self, point: &[f32], effort: usize) -> Option<Neighbour> {
        widely!(|simd| {
            let (mut queue, mut best) = (self.queue(simd, point), (VOID, 0));
            for _ in 0..effort {
                let next = least(simd, &queue.tickets);
                if next | CANDIDATE >= best.0 {
                    break;
                }
                let cell = queue.take(simd, next);
                best = best.min((least(simd, &[self.tickets(simd, cell, point, 0)]), cell));
            }
            (best.0 != VOID).then(|| Neighbour::new(best.0, self.cells[best.1][best.0 as usize % CELL]))
        })
    }

    #[inline(always)]
    fn nearest_with(
        &self,
        simd: impl Simd,
        point: &[f32],
        count: usize,
        effort: usize,
        may_be: impl Fn(usize) -> bool,
    ) -> Vec<Neighbour> {
        let (mut queue, mut cells) = (self.queue(simd, point), [0; MOST_EFFORT]);
        let (mut tickets, mut passed) = (Vec::with_capacity(effort), [VOID; MOST_PASSED]);
        loop {
            let mut next = least(simd, &queue.tickets);
            while next != VOID && tickets.len() < effort {
                // Counting is not worth its time before there are several times as many as are asked for.
                if tickets.len() * CELL >= 4 * count && count_up_to(simd, &tickets, next | CANDIDATE) >= count {
                    break;
                }
                let cell = queue.take(simd, next);
                cells[tickets.len()] = cell;
                tickets.push(self.tickets(simd, cell, point, tickets.len() * CELL));
                next = least(simd, &queue.tickets);
            }
            let (bar, mut tried) = (bar(simd, &tickets, count, next.min(VOID - 1)), 0);
            for (tickets, &cell) in tickets.iter().zip(&cells) {
                for &ticket in &tickets[..self.cells[cell].len()] {
                    passed[tried % MOST_PASSED] = ticket;
                    tried += usize::from(ticket <= bar);
                }
            }
            let mut nearest = vec![Neighbour::default(); tried];
            for (&ticket, rank) in passed[..tried].iter().zip(ranks(simd, &passed, tried)) {
                let at = (ticket & CANDIDATE) as usize;
                nearest[rank as usize] = Neighbour::new(ticket, self.cells[cells[at / CELL]][at % CELL]);
            }
            nearest.retain(|neighbour| may_be(neighbour.slot()));
            if nearest.len() >= count.min(tried) {
                nearest.truncate(count);
                return nearest;
            }
            for at in passed[..tried].iter().map(|ticket| (ticket & CANDIDATE) as usize) {
                if !may_be(self.cells[cells[at / CELL]][at % CELL] as usize) {
                    tickets[at / CELL][at % CELL] = VOID;
                }
            }
        }
    }

    #[inline(always)]
    fn queue<S: Simd>(&self, simd: S, point: &[f32]) -> Queue {
        let mask = self.cells.len().next_power_of_two() as u32 - 1;
        let mut tickets = SmallVec::with_capacity(self.cells.len().div_ceil(CELL));
        for first in (0..self.cells.len()).step_by(CELL) {
            let mut distances = [0.0; CELL];
            for ([lows, highs], &at) in self.bounds[first / CELL * self.axes.len()..].iter().zip(point) {
                let (at, bounds) = (simd.splat_f32s(at), S::as_simd_f32s(lows).0.iter().zip(S::as_simd_f32s(highs).0));
                for (sum, (&low, &high)) in S::as_mut_simd_f32s(&mut distances).0.iter_mut().zip(bounds) {
                    let gap = simd.sub_f32s(simd.min_f32s(simd.max_f32s(at, low), high), at);
                    *sum = simd.add_f32s(*sum, simd.mul_f32s(gap, gap));
                }
            }
            tickets.push(numbered(simd, distances, self.cells.len() - first, first, mask));
        }
        Queue { tickets, mask }
    }

    /// Those of a cell's points, numbered from `first`.
    #[inline(always)]
    fn tickets<S: Simd>(&self, simd: S, cell: usize, point: &[f32], first: usize) -> Tickets {
        let mut distances = [0.0; CELL];
        for (block, &at) in self.blocks(cell).iter().zip(point) {
            for (sum, &place) in S::as_mut_simd_f32s(&mut distances).0.iter_mut().zip(S::as_simd_f32s(block).0) {
                let gap = simd.sub_f32s(place, simd.splat_f32s(at));
                *sum = simd.add_f32s(*sum, simd.mul_f32s(gap, gap));
            }
        }
        numbered(simd, distances, self.cells[cell].len(), first, CANDIDATE)
    }
}

impl Neighbour {
    fn new(ticket: u32, slot: u32) -> Self {
        Self { squared_distance: f32::from_bits(ticket & !CANDIDATE), slot }
    }
}

impl Queue {
    /// Returns the cell of the ticket.
    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, ticket: u32) -> usize {
        let cell = (ticket & self.mask) as usize;
        // A store to one place would stall the next load of its block.
        for others in S::as_mut_simd_u32s(&mut self.tickets[cell / CELL]).0 {
            let is_it = simd.equal_u32s(*others, simd.splat_u32s(ticket));
            *others = simd.select_u32s(is_it, simd.splat_u32s(VOID), *others);
        }
        cell
    }
}

/// Those after the first `count` are void.
#[inline(always)]
fn numbered<S: Simd>(simd: S, distances: Block, count: usize, first: usize, mask: u32) -> Tickets {
    let mut tickets: Tickets = std::array::from_fn(|place| place as u32);
    for (places, &distances) in S::as_mut_simd_u32s(&mut tickets).0.iter_mut().zip(S::as_simd_f32s(&distances).0) {
        let bits = simd.and_u32s(simd.transmute_u32s_f32s(distances), simd.splat_u32s(!mask));
        let numbered = simd.or_u32s(bits, simd.add_u32s(*places, simd.splat_u32s(first as u32)));
        let is_there = simd.less_than_u32s(*places, simd.splat_u32s(count as u32));
        *places = simd.select_u32s(is_there, numbered, simd.splat_u32s(VOID));
    }
    tickets
}

/// A ticket that `count` are up to, if there are so many, and few more. It is likely to be near the `guess`.
#[inline(always)]
fn bar(simd: impl Simd, tickets: &[Tickets], count: usize, guess: u32) -> u32 {
    let (mut low, mut high, mut tried) = (0, VOID - 1, guess);
    // At first, half of a doubling of the squared distance.
    let mut stride = 1_u32 << 22;
    while low < high {
        match count_up_to(simd, tickets, tried) {
            passed if passed < count => {
                low = tried + 1;
                tried = tried.saturating_add(stride).min(low.midpoint(high));
            }
            passed if passed > count + SLACK => {
                high = tried;
                tried = tried.saturating_sub(stride).max(low.midpoint(high));
            }
            _ => return tried,
        }
        stride = stride.saturating_mul(2);
    }
    high
}

#[inline(always)]
fn count_up_to<S: Simd>(simd: S, tickets: &[Tickets], bar: u32) -> usize {
    let mut counts = [simd.splat_u32s(0)];
    for &tickets in S::as_simd_u32s(tickets.as_flattened()).0 {
        counts[0] = tallied(simd, counts[0], simd.less_than_or_equal_u32s(tickets, simd.splat_u32s(bar)));
    }
    pulp::bytemuck::cast_slice(&counts).iter().sum::<u32>() as usize
}

#[inline(always)]
fn least<S: Simd>(simd: S, tickets: &[Tickets]) -> u32 {
    let mut least = [simd.splat_u32s(VOID)];
    for &tickets in S::as_simd_u32s(tickets.as_flattened()).0 {
        least[0] = simd.min_u32s(least[0], tickets);
    }
    pulp::bytemuck::cast_slice(&least).iter().fold(VOID, |least, &ticket: &u32| least.min(ticket))
}

/// For each of the first `count`, how many of those are less.
#[inline(always)]
fn ranks<S: Simd>(simd: S, tickets: &[u32; MOST_PASSED], count: usize) -> [u32; MOST_PASSED] {
    let mut ranks = [0; MOST_PASSED];
    let places = S::as_mut_simd_u32s(&mut ranks).0.iter_mut().zip(S::as_simd_u32s(tickets).0);
    for (ranks, &own) in places.take(count.div_ceil(S::U32_LANES)) {
        for &other in &tickets[..count] {
            *ranks = tallied(simd, *ranks, simd.less_than_u32s(simd.splat_u32s(other), own));
        }
    }
    ranks
}

#[inline(always)]
fn tallied<S: Simd>(simd: S, counts: S::u32s, is_one_more: S::m32s) -> S::u32s {
    simd.select_u32s(is_one_more, simd.add_u32s(counts, simd.splat_u32s(1)), counts)
}

#[cfg(test)]
mod tests {
    use crate::projection::math::{Axis, Index};

    #[test]
    fn it_finds_what_a_scan_finds_among_scattered_points_and_among_twins() {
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
