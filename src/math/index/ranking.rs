//! Counting and ranking distances a block at a time. Comparing them one by one, with a branch for each, costs several
//! times more than the distances do.

use pulp::Simd;

pub const BLOCK: usize = 32;
/// A threshold may pass so many more than are asked for.
const SLACK: usize = 16;
/// The most that can be ranked.
pub const MOST_RANKED: usize = 96;
/// Stands for no distance, and orders after all of them.
pub const ABSENT: Tagged = u32::MAX;

/// A squared distance with a number, its tag, in place of its last bits. So all differ, and they order as integers.
pub type Tagged = u32;
pub type TaggedBlock = [Tagged; BLOCK];

/// Tags the first `count` distances with numbers from `first`, in the bits of `mask`. The others are absent.
#[inline(always)]
pub fn tag<S: Simd>(simd: S, distances: [f32; BLOCK], count: usize, first: usize, mask: u32) -> TaggedBlock {
    let mut block: TaggedBlock = std::array::from_fn(|place| place as u32);
    for (places, &distances) in S::as_mut_simd_u32s(&mut block).0.iter_mut().zip(S::as_simd_f32s(&distances).0) {
        let bits = simd.and_u32s(simd.transmute_u32s_f32s(distances), simd.splat_u32s(!mask));
        let tagged = simd.or_u32s(bits, simd.add_u32s(*places, simd.splat_u32s(first as u32)));
        let is_present = simd.less_than_u32s(*places, simd.splat_u32s(count as u32));
        *places = simd.select_u32s(is_present, tagged, simd.splat_u32s(ABSENT));
    }
    block
}

/// Makes one distance absent. A store to its place alone would stall the next load of the block.
#[inline(always)]
pub fn remove<S: Simd>(simd: S, block: &mut TaggedBlock, tagged: Tagged) {
    for others in S::as_mut_simd_u32s(block).0 {
        let is_it = simd.equal_u32s(*others, simd.splat_u32s(tagged));
        *others = simd.select_u32s(is_it, simd.splat_u32s(ABSENT), *others);
    }
}

/// A threshold that `count` distances are up to, if there are so many, and few more. The search starts at `guess`.
#[inline(always)]
pub fn threshold(simd: impl Simd, blocks: &[TaggedBlock], count: usize, guess: Tagged) -> Tagged {
    let (mut low, mut high, mut tried) = (0, ABSENT - 1, guess);
    // At first, half of a doubling of the squared distance.
    let mut stride = 1_u32 << 22;
    while low < high {
        match count_up_to(simd, blocks, tried) {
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
pub fn count_up_to<S: Simd>(simd: S, blocks: &[TaggedBlock], threshold: Tagged) -> usize {
    let mut counts = [simd.splat_u32s(0)];
    for &tagged in S::as_simd_u32s(blocks.as_flattened()).0 {
        counts[0] = incremented(simd, counts[0], simd.less_than_or_equal_u32s(tagged, simd.splat_u32s(threshold)));
    }
    pulp::bytemuck::cast_slice(&counts).iter().sum::<u32>() as usize
}

#[inline(always)]
pub fn least<S: Simd>(simd: S, blocks: &[TaggedBlock]) -> Tagged {
    let mut least = [simd.splat_u32s(ABSENT)];
    for &tagged in S::as_simd_u32s(blocks.as_flattened()).0 {
        least[0] = simd.min_u32s(least[0], tagged);
    }
    pulp::bytemuck::cast_slice(&least).iter().fold(ABSENT, |least, &tagged: &Tagged| least.min(tagged))
}

/// For each of the first `count`, how many of those are less.
#[inline(always)]
pub fn ranks<S: Simd>(simd: S, distances: &[Tagged; MOST_RANKED], count: usize) -> [u32; MOST_RANKED] {
    let mut ranks = [0; MOST_RANKED];
    let places = S::as_mut_simd_u32s(&mut ranks).0.iter_mut().zip(S::as_simd_u32s(distances).0);
    for (ranks, &own) in places.take(count.div_ceil(S::U32_LANES)) {
        for &other in &distances[..count] {
            *ranks = incremented(simd, *ranks, simd.less_than_u32s(simd.splat_u32s(other), own));
        }
    }
    ranks
}

#[inline(always)]
fn incremented<S: Simd>(simd: S, counts: S::u32s, is_one_more: S::m32s) -> S::u32s {
    simd.select_u32s(is_one_more, simd.add_u32s(counts, simd.splat_u32s(1)), counts)
}
