//! Short lists kept newest first, and coarse scales of how long ago.

use crate::math::log_steps;

#[inline]
pub fn push_front<T: Copy, const N: usize>(list: &mut [T; N], item: T) {
    list.copy_within(..N - 1, 1);
    list[0] = item;
}

#[inline]
pub fn move_to_front<T: Copy + PartialEq>(list: &mut [T], item: T) {
    let mut carried = item;
    for place in list {
        carried = std::mem::replace(place, carried);
        if carried == item {
            break;
        }
    }
}

/// Sorts a count into eight classes: 0, 1, 2, 3, 4-5, 6-7, 8-15 and more.
#[inline]
pub fn count_class(count: u64) -> usize {
    [0, 1, 2, 3, 4, 4, 5, 5, 6, 6, 6, 6, 6, 6, 6, 6, 7][count.min(16) as usize]
}

/// Sorts a duration into so many classes for each fourfold. No time at all has a class of its own.
#[inline]
pub fn duration_class(seconds: f32, per_fourfold: u32) -> u32 {
    log_steps(0.0, seconds, per_fourfold)
}
