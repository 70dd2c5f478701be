//! One number of a frame as the learners see it: a numeric feature, or whether a category has one of its values.

use serde::{Deserialize, Serialize};

/// A value is a suspect if it lies outside all that has been seen by this many times the range of that.
const SUSPECT_RANGES: f64 = 8.0;
/// A projection may leave the range seen by this many times that range.
const REACH_RANGES: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Line,
    Angle {
        period: f64,
    },
    /// 1 or 0.
    Indicator,
}

#[derive(Serialize, Deserialize)]
pub struct Column {
    pub shape: Shape,
    pub is_control: bool,
    /// For a longitude, the column of its latitude.
    pub latitude: Option<usize>,
    /// The values that it can really have.
    pub range: [f64; 2],
    /// Its first value. Taking that off keeps sums of squares precise.
    pub origin: f64,
    pub seen: [f64; 2],
    /// The mean size of a change from one frame to the next.
    pub usual_change: f64,
    count: f64,
    mean: f64,
    squares: f64,
}

impl Column {
    pub fn new(shape: Shape, is_control: bool, range: Option<[f64; 2]>) -> Self {
        let (range, seen) = (range.unwrap_or([f64::MIN, f64::MAX]), [f64::INFINITY, f64::NEG_INFINITY]);
        Self {
            shape,
            is_control,
            latitude: None,
            range,
            origin: 0.0,
            seen,
            usual_change: 0.0,
            count: 0.0,
            mean: 0.0,
            squares: 0.0,
        }
    }

    pub fn note(&mut self, value: f64, change: Option<f64>) {
        if self.is_new() {
            self.origin = value;
        }
        self.seen = [self.seen[0].min(value), self.seen[1].max(value)];
        let offset = self.nearest_turn(value, self.origin) - self.origin;
        let surprise = offset - self.mean;
        self.count += 1.0;
        self.usual_change += change.map_or(0.0, |change| change.abs() - self.usual_change) / self.count.min(5e3);
        self.mean += surprise / self.count;
        self.squares += surprise * (offset - self.mean);
    }

    pub fn is_new(&self) -> bool {
        self.count == 0.0
    }

    /// The standard deviation of its values.
    pub fn spread(&self) -> f64 {
        (self.squares / self.count.max(1.0)).sqrt()
    }

    /// Whether a value is so far out that it should not be believed until the next one bears it out.
    pub fn suspects(&self, value: f64) -> bool {
        let [low, high] = self.seen;
        // A few values say little of the range.
        let margin = (high - low) * SUSPECT_RANGES * (1.0 + 1e3 / (self.count * self.count));
        let margin = if margin > 0.0 { margin } else { 1e3 * high.abs().max(1.0) };
        self.shape == Shape::Line && !self.is_new() && (value < low - margin || value > high + margin)
    }

    /// For an angle, the same direction as `value` that is nearest to `other`.
    pub fn nearest_turn(&self, value: f64, other: f64) -> f64 {
        match self.shape {
            Shape::Angle { period } if !other.is_nan() => value - ((value - other) / period).round() * period,
            _ => value,
        }
    }

    /// For an angle, the same direction as it is usually written: around 0 if negative ones have been seen.
    pub fn wrapped(&self, value: f64) -> f64 {
        let Shape::Angle { period } = self.shape else { return value };
        let is_signed = self.seen[0] < 0.0 || self.latitude.is_some() && self.seen[1] <= 180.0;
        let low = if is_signed { -period / 2.0 } else { 0.0 };
        if (low..low + period).contains(&value) { value } else { low + (value - low).rem_euclid(period) % period }
    }

    /// Half of an interval that takes in everything.
    pub fn widest_margin(&self) -> f64 {
        if let Shape::Angle { period } = self.shape { period / 2.0 } else { f64::MAX }
    }

    /// The lowest and highest that a projection from `now` may be.
    pub fn reach(&self, now: f64) -> [f64; 2] {
        let [low, high] = [self.seen[0].min(now), self.seen[1].max(now)];
        match self.shape {
            Shape::Angle { .. } => [f64::MIN, f64::MAX],
            Shape::Indicator => [0.0, 1.0],
            Shape::Line => {
                let margin = REACH_RANGES * (high - low);
                [(low - margin).max(self.range[0]), (high + margin).min(self.range[1])]
            }
        }
    }
}
