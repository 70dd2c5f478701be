//! One number of a frame as the learners see it: a numeric feature, or whether a category has one of its values.

use crate::math::Scale;
use serde::{Deserialize, Serialize};

/// A value is a suspect if it lies outside all that has been seen by this many times the range of that.
const SUSPECT_RANGES: f64 = 8.0;
/// A value or change is wild if it is this many times the usual range.
const WILD_RANGES: f64 = 1_000.0;
/// What is usual comes from a sample of so many values out of about the last so many, and is worked out this often.
const SAMPLE: usize = 256;
const MEMORY: usize = 10_000;
const REVIEW: usize = 64;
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
    /// An early value. Taking that off keeps sums of squares precise.
    pub origin: f64,
    /// The lowest and highest of its values, but for wild ones.
    pub seen: [f64; 2],
    /// The mean size of a change from one frame to the next.
    pub usual_change: f64,
    /// The standard deviation of its values.
    pub spread: f64,
    /// The range of all but the outermost few.
    usual_range: f64,
    count: usize,
    /// Values drawn by lot, each with the size of its change.
    sample: Vec<[f64; 2]>,
}

impl Column {
    pub fn new(shape: Shape, is_control: bool, range: Option<[f64; 2]>) -> Self {
        let (range, seen) = (range.unwrap_or([f64::MIN, f64::MAX]), [f64::INFINITY, f64::NEG_INFINITY]);
        let (origin, usual_change, spread, usual_range, count, sample) = Default::default();
        Self {
            shape,
            is_control,
            latitude: None,
            range,
            origin,
            seen,
            usual_change,
            spread,
            usual_range,
            count,
            sample,
        }
    }

    /// Returns whether it has just found that some of its first values were wild, when nothing could tell them so.
    pub fn note(&mut self, value: f64, change: Option<f64>) -> bool {
        if self.is_new() {
            self.origin = value;
        }
        self.seen = [self.seen[0].min(value), self.seen[1].max(value)];
        self.count += 1;
        let drawn = [self.nearest_turn(value, self.origin), change.map_or(self.usual_change, f64::abs)];
        if self.sample.len() < SAMPLE {
            self.sample.push(drawn);
        } else if let Some(place) =
            self.sample.get_mut(fastrand::Rng::with_seed(self.count as u64).usize(..self.count.min(MEMORY)))
        {
            *place = drawn;
        }
        if self.count >= REVIEW && !self.count.is_multiple_of(REVIEW) {
            return false;
        }
        self.review() && self.count == REVIEW
    }

    pub fn is_new(&self) -> bool {
        self.count == 0
    }

    /// Whether a change is so large that what came before it has no bearing on what follows.
    pub fn is_break(&self, change: f64) -> bool {
        self.count >= REVIEW && self.usual_range > 0.0 && change.abs() > WILD_RANGES * self.usual_range
    }

    /// Returns whether there were wild values.
    fn review(&mut self) -> bool {
        let mut values = Vec::from_iter(self.sample.iter().map(|&[value, _]| value));
        values.sort_unstable_by(f64::total_cmp);
        let Scale { centre, spread } = Scale::of_sorted(&values);
        let tail = values.len() / 16;
        (self.spread, self.usual_range) = (spread, values[values.len() - 1 - tail] - values[tail]);
        let changes = self.sample.iter().map(|&[_, change]| change).filter(|&change| !self.is_break(change));
        self.usual_change = changes.sum::<f64>() / self.sample.len() as f64;
        let were_wild =
            self.shape == Shape::Line && !self.is_control && self.seen.iter().any(|end| self.is_break(end - centre));
        if were_wild {
            values.retain(|value| !self.is_break(value - centre));
            (self.origin, self.seen) = (centre, [values[0], values[values.len() - 1]]);
        }
        were_wild
    }

    /// Whether a value is so far out that it should not be believed until the next one bears it out.
    pub fn suspects(&self, value: f64) -> bool {
        let [low, high] = self.seen;
        // A few values say little of the range.
        let margin = (high - low) * SUSPECT_RANGES * (1.0 + 1e3 / (self.count as f64).powi(2));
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

    /// For an angle, the same direction as it is usually written: in its range, or around 0 if it has been negative.
    pub fn wrapped(&self, value: f64) -> f64 {
        let Shape::Angle { period } = self.shape else { return value };
        let is_signed = self.seen[0] < 0.0 || self.latitude.is_some() && self.seen[1] <= 180.0;
        let low = if self.range[0] > f64::MIN {
            self.range[0]
        } else if is_signed {
            -period / 2.0
        } else {
            0.0
        };
        let value =
            if (low..low + period).contains(&value) { value } else { low + (value - low).rem_euclid(period) % period };
        // Between the ends of a range that is no whole turn, it goes to the nearer.
        if value - self.range[1] > low + period - value { low } else { value.min(self.range[1]) }
    }

    /// Half of an interval that takes in everything.
    pub fn widest_margin(&self) -> f64 {
        if let Shape::Angle { period } = self.shape { period / 2.0 } else { f64::MAX }
    }

    /// The nearest to a value that a projection from `now` may be. It is unknown if that is.
    pub fn bounded(&self, value: f64, now: f64) -> f64 {
        let [low, high] = self.reach(now);
        if now.is_nan() { now } else { value.max(low).min(high) }
    }

    /// The lowest and highest that a projection from `now` may be.
    pub fn reach(&self, now: f64) -> [f64; 2] {
        let [low, high] = self.seen;
        // A present that is far out, as a what-if's or a frozen stream's may be, takes the bounds with it.
        let is_far = now < low - (high - low) || now > high + (high - low);
        let [low, high] = if is_far { [low.min(now), high.max(now)] } else { [low, high] };
        match self.shape {
            Shape::Angle { .. } => [f64::MIN, f64::MAX],
            Shape::Indicator => [0.0, 1.0],
            Shape::Line => {
                let margin = REACH_RANGES * (high - low);
                [low - margin, high + margin].map(|end| end.max(self.range[0]).min(self.range[1]))
            }
        }
    }
}
