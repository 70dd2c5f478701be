//! A track's future by name: values, intervals and confidence at each step.

use crate::observation::{Name, Reading};

/// Where a track is heading.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Projection {
    /// The features that are projected, in the order of each step's estimates.
    pub features: Vec<Name>,
    /// None if the track has no frame.
    pub steps: Vec<Step>,
    /// If the precedents branch: those branches, likeliest first.
    pub alternatives: Vec<Alternative>,
    /// The most similar situations, nearest first.
    pub precedents: Vec<Precedent>,
    /// What is lacking, if there is too little to go by.
    pub note: Option<&'static str>,
}

/// One projected frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// In seconds.
    pub time: f64,
    /// One for each feature.
    pub estimates: Vec<Estimate>,
    /// 0 where it is no better than the features' means, or has not been tested; 1 where it is exact.
    pub confidence: f32,
}

/// One feature at one step.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    /// None for a category that has too many values to tell this one from others.
    pub value: Option<Reading>,
    /// For a number whose error has been measured, what it lies between four times in five.
    pub interval: Option<[f64; 2]>,
}

/// One of the paths that precedents have taken.
#[derive(Clone, Debug, PartialEq)]
pub struct Alternative {
    /// The share of them that took it.
    pub weight: f32,
    /// They have no intervals or confidence, and there are at most 40.
    pub steps: Vec<Step>,
}

/// A frame of the past that resembles the present.
#[derive(Clone, Debug, PartialEq)]
pub struct Precedent {
    /// Its number in the stream.
    pub seq: u64,
    /// Its track.
    pub track: Name,
    /// Its time.
    pub time: f64,
    /// How far it is from the present, in standard deviations of what matters.
    pub distance: f32,
}
