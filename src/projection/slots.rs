//! Shrinking a list whose items are known by their places.

/// Keeps the items at these places, which must all differ. Each then has the place that it has in `slots`.
pub fn keep_slots<T>(items: &mut Vec<T>, slots: &[usize]) {
    let mut old = Vec::from_iter(items.drain(..).map(Some));
    *items = slots.iter().filter_map(|&slot| old[slot].take()).collect();
}
