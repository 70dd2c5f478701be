//! A quick logarithm that is exact at powers of two and linear between them. It is for numbers of 0 or more.

const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const BIAS: f32 = 127.0;

/// The logarithm to base 2, at most 0.09 too low.
#[inline]
pub fn rough_log2(x: f32) -> f32 {
    biased_log2(x) as i32 as f32 / (1 << FRACTION_BITS) as f32 - BIAS
}

/// How many whole steps `high` is above `low`, on a scale with so many steps for each factor of 4; 0 if it is below.
/// On that scale, 0 is where 2 to the power -127 would be.
#[inline]
pub fn log_steps(low: f32, high: f32, per_fourfold: u32) -> u32 {
    let distance = biased_log2(high).saturating_sub(biased_log2(low));
    ((u64::from(distance) * u64::from(per_fourfold)) >> (FRACTION_BITS + 1)) as u32
}

/// A float's exponent and mantissa, read as one fixed-point number.
#[inline]
fn biased_log2(x: f32) -> u32 {
    x.to_bits()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_a_little_under_the_true_logarithm() {
        let mut random = fastrand::Rng::with_seed(1);
        for x in std::iter::repeat_with(|| (60.0 * random.f32() - 30.0).exp2()).take(1_000) {
            assert!((-1e-4..0.09).contains(&(x.log2() - rough_log2(x))), "{x}");
        }
    }

    #[test]
    fn steps_are_whole_and_never_negative() {
        assert_eq!([0.5, 1.0, 1.4, 1.5, 2.0, 1024.0].map(|high| log_steps(1.0, high, 4)), [0, 0, 0, 1, 2, 20]);
        assert_eq!([2.0, 1.0, 0.5, 0.25, 0.0].map(|low| log_steps(low, 1.0, 16)), [0, 0, 8, 16, 1_016]);
    }
}
