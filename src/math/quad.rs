//! Four numbers that are worked on together.

use std::f32::consts::LOG2_E;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Sub};

/// Four floats with arithmetic lane by lane. Every processor has vectors of this width, so the compiler uses them with
/// no dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(16))]
pub struct Quad(pub [f32; 4]);

impl Quad {
    pub const ZERO: Self = Self([0.0; 4]);

    /// The sum of the lanes.
    #[inline(always)]
    pub fn total(self) -> f32 {
        self.0[0] + self.0[1] + self.0[2] + self.0[3]
    }

    /// In each lane the greater of the two, or the other's if either is NaN.
    #[inline(always)]
    pub fn max(self, other: impl Into<Self>) -> Self {
        self.zip_with(other.into(), |own, other| if own > other { own } else { other })
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.map(f32::abs)
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.map(f32::sqrt)
    }

    /// The exponential of lanes from -87 to 87.
    #[inline(always)]
    pub fn exp(self) -> Self {
        // A float of this size has no fraction, so adding it rounds, and leaves the whole number in the last bits.
        const ROUNDER: f32 = (3 << 22) as f32;
        // The logarithm of 2 in two parts, of which the first can be multiplied without rounding.
        const LN_2_HIGH: f32 = 355.0 / 512.0;
        const LN_2_LOW: f32 = -2.121_944_4e-4;
        let rounded = self * LOG2_E + ROUNDER;
        let exponent = rounded - ROUNDER;
        let power_of_two = rounded.map(|lane| f32::from_bits((lane.to_bits() << 23).wrapping_add(1_f32.to_bits())));
        // What is left is small enough for Taylor's series up to the seventh power.
        let rest = self - exponent * LN_2_HIGH - exponent * LN_2_LOW;
        let square = rest * rest;
        let two_terms = |factorial: f32, next: f32| rest * next.recip() + factorial.recip();
        let tail =
            two_terms(24.0, 120.0) * square + (two_terms(720.0, 5_040.0) * (square * square) + two_terms(2.0, 6.0));
        (tail * square + rest + 1.0) * power_of_two
    }

    #[inline(always)]
    fn map(self, apply: impl Fn(f32) -> f32) -> Self {
        self.zip_with(self, |lane, _| apply(lane))
    }

    #[inline(always)]
    fn zip_with(self, Self(other): Self, apply: impl Fn(f32, f32) -> f32) -> Self {
        let Self(own) = self;
        Self([apply(own[0], other[0]), apply(own[1], other[1]), apply(own[2], other[2]), apply(own[3], other[3])])
    }
}

/// The same number in every lane.
impl From<f32> for Quad {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Self([value; 4])
    }
}

macro_rules! lanewise {
    ($($operator:ident::$method:ident),*) => {$(
        impl<T: Into<Quad>> $operator<T> for Quad {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self.zip_with(other.into(), f32::$method)
            }
        }
    )*};
}
lanewise!(Add::add, Sub::sub, Mul::mul, Div::div);

impl AddAssign for Quad {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Quad {
    #[inline(always)]
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Self::add)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_exponential_is_right_to_the_last_bits() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1_000 {
            let powers = [0.0, random.f32(), -87.0 * random.f32(), 87.0 * random.f32()];
            for (power, found) in powers.into_iter().zip(super::Quad(powers).exp().0) {
                assert!((f64::from(found) / f64::from(power).exp() - 1.0).abs() < 2e-7, "{power}");
            }
        }
    }
}
