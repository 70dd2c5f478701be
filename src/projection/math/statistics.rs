//! Summaries of a few numbers. Each may reorder them, and none may be NaN.

/// 0 for none.
pub fn median(values: &mut [f32]) -> f32 {
    if values.is_empty() {
        return 0.0;
    }
    let is_even = values.len().is_multiple_of(2);
    let (lower, &mut middle, _) = values.select_nth_unstable_by(values.len() / 2, f32::total_cmp);
    if is_even { middle.midpoint(lower.iter().copied().fold(f32::MIN, f32::max)) } else { middle }
}

/// The value that one more sample stays under with the chance `share`, as far as the values reach.
pub fn quantile(values: &mut [f32], share: f32) -> f32 {
    let place = (share * (values.len() + 1) as f32 - 1.0).clamp(0.0, (values.len() - 1) as f32);
    let (_, &mut lower, higher) = values.select_nth_unstable_by(place as usize, f32::total_cmp);
    lower + place.fract() * (higher.iter().copied().reduce(f32::min).unwrap_or(lower) - lower)
}

/// The median and standard deviation of sorted values, with the wildest drawn in.
pub fn robust_scale(sorted: &[f64]) -> (f64, f64) {
    let Some(&centre) = sorted.get(sorted.len() / 2) else { return (0.0, 0.0) };
    let tail = sorted.len() / 32;
    let (low, high) = (sorted[tail], sorted[sorted.len() - 1 - tail]);
    let margin = if high > low { high - low } else { f64::INFINITY };
    let offsets = || sorted.iter().map(|value| value.clamp(low - margin, high + margin) - centre);
    let mean = offsets().sum::<f64>() / sorted.len() as f64;
    (centre, (offsets().map(|offset| (offset - mean).powi(2)).sum::<f64>() / sorted.len() as f64).sqrt())
}
