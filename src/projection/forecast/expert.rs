//! The ways of guessing a feature's changes.

use serde::{Deserialize, Serialize};
use std::ops::{Index, IndexMut};
use strum::{EnumCount, VariantArray};

/// Saved weights and losses are in the order of the variants.
#[derive(Clone, Copy, PartialEq, EnumCount, VariantArray)]
pub enum Expert {
    NoChange,
    ConstantVelocity,
    RecentMean,
    TreeLeaf,
    LinearInRecentChanges,
    LinearInBlockMeans,
    LinearInOwnLags,
    MedianOfFew,
    MedianOfMany,
    SurfaceForNoNoise,
    SurfaceForLittleNoise,
    SurfaceForSomeNoise,
    SurfaceForMuchNoise,
    Simulation,
}

/// Experts that work alike, and cost about the same.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// From the track alone, with nothing learned.
    Naive,
    Tree,
    Linear,
    /// The median of the nearest precedents.
    Median,
    /// A kernel regression through the nearest precedents.
    Surface,
    /// The first band's blend, one step after another. It is no projector's own.
    Simulation,
}

/// A value for each expert.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct PerExpert<T>([T; Expert::COUNT]);

/// An expert with no weight is not asked.
pub type Weights = PerExpert<f32>;

impl Expert {
    #[inline]
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::VARIANTS.iter().copied()
    }

    #[inline]
    pub fn family(self) -> Family {
        match self {
            Self::NoChange | Self::ConstantVelocity | Self::RecentMean => Family::Naive,
            Self::TreeLeaf => Family::Tree,
            Self::LinearInRecentChanges | Self::LinearInBlockMeans | Self::LinearInOwnLags => Family::Linear,
            Self::MedianOfFew | Self::MedianOfMany => Family::Median,
            Self::SurfaceForNoNoise
            | Self::SurfaceForLittleNoise
            | Self::SurfaceForSomeNoise
            | Self::SurfaceForMuchNoise => Family::Surface,
            Self::Simulation => Family::Simulation,
        }
    }

    /// Whether it guesses a later step straight from the present.
    #[inline]
    pub fn is_direct(self) -> bool {
        self != Self::Simulation
    }

    /// Whether it searches for precedents.
    #[inline]
    pub fn searches(self) -> bool {
        matches!(self.family(), Family::Median | Family::Surface)
    }

    #[inline]
    pub fn is_surface(self) -> bool {
        self.family() == Family::Surface
    }

    /// Whether it costs so little that it is asked in every test, however badly it has done.
    #[inline]
    pub fn is_always_tested(self) -> bool {
        matches!(self.family(), Family::Naive | Family::Tree)
    }

    /// The share of a blend's weight below which it is not worth its time.
    #[inline]
    pub fn least_weight(self) -> f32 {
        if matches!(self.family(), Family::Surface | Family::Simulation) { 0.14 } else { 0.04 }
    }
}

impl<T> PerExpert<T> {
    #[inline]
    pub fn from_fn(value: impl Fn(Expert) -> T) -> Self {
        Self(std::array::from_fn(|at| value(Expert::VARIANTS[at])))
    }

    #[inline]
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }
}

impl Weights {
    pub fn only(chosen: Expert) -> Self {
        Self::from_fn(|expert| f32::from(expert == chosen))
    }

    #[inline]
    pub fn asks(&self, expert: Expert) -> bool {
        self[expert] > 0.0
    }
}

impl<T> Index<Expert> for PerExpert<T> {
    type Output = T;

    #[inline]
    fn index(&self, expert: Expert) -> &T {
        &self.0[expert as usize]
    }
}

impl<T> IndexMut<Expert> for PerExpert<T> {
    #[inline]
    fn index_mut(&mut self, expert: Expert) -> &mut T {
        &mut self.0[expert as usize]
    }
}
