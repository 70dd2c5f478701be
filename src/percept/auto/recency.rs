//! Short lists kept newest first, and coarse scales of how long ago.

use super::weight::rough_log2;
use std::time::Duration;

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

/// Sorts a duration into so many classes per doubling. No time at all has a class of its own.
#[inline]
pub fn duration_class(duration: Duration, per_doubling: f32) -> u32 {
    ((rough_log2(duration.as_secs_f32()) + 127.0) * per_doubling) as u32
}
