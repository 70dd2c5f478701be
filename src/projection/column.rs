//! One number of a frame as the learners see it: a numeric feature, or whether a category has one of its values.

use crate::math::Scale;
use serde::{Deserialize, Serialize};

/// A value is an outlier if it lies outside all that has been seen by this many times the range of that.
const OUTLIER_RANGES: f64 = 8.0;
/// A change is a break if it is this many times the usual range.
const BREAK_RANGES: f64 = 1_000.0;
/// What is usual comes from a sample of so many values,
const SAMPLE: usize = 256;
/// out of about the last so many,
const MEMORY: usize = 10_000;
/// and is worked out this often.
const UPDATE_EVERY: usize = 64;
/// A projection may leave the range seen by this many times that range.
const PROJECTED_RANGES: f64 = 2.0;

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
    range: Bounds,
    /// An early value. Taking that off keeps sums of squares precise.
    pub origin: f64,
    /// Of its values, but for extreme outliers.
    pub seen: Bounds,
    /// The mean size of a change from one frame to the next.
    pub usual_change: f64,
    /// The standard deviation of its values.
    pub spread: f64,
    /// The range of all but the outermost few.
    usual_range: f64,
    count: usize,
    sample: Vec<Sampled>,
}

/// A lowest and a highest value.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Bounds {
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sampled {
    value: f64,
    change_size: f64,
}

impl Bounds {
    const ALL: Self = Self { low: f64::MIN, high: f64::MAX };

    /// Widened to take in a value.
    pub fn including(self, value: f64) -> Self {
        Self { low: self.low.min(value), high: self.high.max(value) }
    }

    /// The nearest value within them; the lowest for NaN.
    #[inline]
    pub fn clamp(self, value: f64) -> f64 {
        value.max(self.low).min(self.high)
    }
}

impl Column {
    pub fn new(shape: Shape, is_control: bool, range: Option<[f64; 2]>) -> Self {
        Self {
            shape,
            is_control,
            latitude: None,
            range: range.map_or(Bounds::ALL, |[low, high]| Bounds { low, high }),
            origin: 0.0,
            seen: Bounds { low: f64::INFINITY, high: f64::NEG_INFINITY },
            usual_change: 0.0,
            spread: 0.0,
            usual_range: 0.0,
            count: 0,
            sample: Vec::new(),
        }
    }

    pub fn make_latitude(&mut self) {
        self.range = Bounds { low: self.range.low.max(-90.0), high: self.range.high.min(90.0) };
    }

    /// `latitude` is the column that it goes with.
    pub fn make_longitude(&mut self, latitude: usize) {
        (self.shape, self.latitude) = (Shape::Angle { period: 360.0 }, Some(latitude));
    }

    /// Returns whether it has just found extreme outliers among its first values, which came too early to be rejected.
    pub fn note(&mut self, value: f64, change: Option<f64>) -> bool {
        if self.is_new() {
            self.origin = value;
        }
        self.seen = self.seen.including(value);
        self.count += 1;
        let change_size = change.map_or(self.usual_change, f64::abs);
        let sampled = Sampled { value: self.nearest_turn(value, self.origin), change_size };
        if self.sample.len() < SAMPLE {
            self.sample.push(sampled);
        } else if let Some(place) =
            self.sample.get_mut(fastrand::Rng::with_seed(self.count as u64).usize(..self.count.min(MEMORY)))
        {
            *place = sampled;
        }
        if self.count >= UPDATE_EVERY && !self.count.is_multiple_of(UPDATE_EVERY) {
            return false;
        }
        self.update_statistics() && self.count == UPDATE_EVERY
    }

    pub fn is_new(&self) -> bool {
        self.count == 0
    }

    /// Whether it keeps its value until the next frame, and does not move toward that frame's.
    pub fn is_stepwise(&self) -> bool {
        self.is_control || self.shape == Shape::Indicator
    }

    /// Whether a change is so large that what came before it has no bearing on what follows.
    pub fn is_break(&self, change: f64) -> bool {
        self.count >= UPDATE_EVERY && self.usual_range > 0.0 && change.abs() > BREAK_RANGES * self.usual_range
    }

    /// Whether a value is so far out that it should be ignored until the next one confirms it.
    pub fn is_outlier(&self, value: f64) -> bool {
        let Bounds { low, high } = self.seen;
        // A few values say little of the range.
        let margin = (high - low) * OUTLIER_RANGES * (1.0 + 1e3 / (self.count as f64).powi(2));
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
        let is_signed = self.seen.low < 0.0 || self.latitude.is_some() && self.seen.high <= 180.0;
        let low = if self.range.low > f64::MIN {
            self.range.low
        } else if is_signed {
            -period / 2.0
        } else {
            0.0
        };
        let value =
            if (low..low + period).contains(&value) { value } else { low + (value - low).rem_euclid(period) % period };
        // Between the ends of a range that is no whole turn, it goes to the nearer.
        if value - self.range.high > low + period - value { low } else { value.min(self.range.high) }
    }

    /// Half of an interval that takes in everything.
    pub fn widest_margin(&self) -> f64 {
        if let Shape::Angle { period } = self.shape { period / 2.0 } else { f64::MAX }
    }

    /// The nearest to a value that a projection from `now` may be. It is unknown if that is.
    pub fn bounded(&self, value: f64, now: f64) -> f64 {
        if now.is_nan() { now } else { self.projection_bounds(now).clamp(value) }
    }

    /// Those of a projection from `now`.
    pub fn projection_bounds(&self, now: f64) -> Bounds {
        let Bounds { low, high } = self.seen;
        // A present that is far out, as a what-if's or a frozen stream's may be, takes the bounds with it.
        let is_far = now < low - (high - low) || now > high + (high - low);
        let Bounds { low, high } = if is_far { self.seen.including(now) } else { self.seen };
        match self.shape {
            Shape::Angle { .. } => Bounds::ALL,
            Shape::Indicator => Bounds { low: 0.0, high: 1.0 },
            Shape::Line => {
                let margin = PROJECTED_RANGES * (high - low);
                Bounds { low: self.range.clamp(low - margin), high: self.range.clamp(high + margin) }
            }
        }
    }

    /// Returns whether there were extreme outliers.
    fn update_statistics(&mut self) -> bool {
        let mut values = Vec::from_iter(self.sample.iter().map(|sampled| sampled.value));
        values.sort_unstable_by(f64::total_cmp);
        let Scale { centre, spread } = Scale::of_sorted(&values);
        let tail = values.len() / 16;
        (self.spread, self.usual_range) = (spread, values[values.len() - 1 - tail] - values[tail]);
        let changes = self.sample.iter().map(|sampled| sampled.change_size).filter(|&change| !self.is_break(change));
        self.usual_change = changes.sum::<f64>() / self.sample.len() as f64;
        let has_outliers = self.shape == Shape::Line
            && !self.is_control
            && (self.is_break(self.seen.low - centre) || self.is_break(self.seen.high - centre));
        if has_outliers {
            values.retain(|value| !self.is_break(value - centre));
            (self.origin, self.seen) = (centre, Bounds { low: values[0], high: values[values.len() - 1] });
        }
        has_outliers
    }
}
