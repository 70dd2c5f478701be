//! Half the width of one column's intervals, at any step.

use super::band::BANDS;
use smallvec::SmallVec;

/// At the steps where it has been measured, nearest first.
#[derive(Default)]
pub struct Margins(SmallVec<[Measured; BANDS.len()]>);

#[derive(Clone, Copy)]
struct Measured {
    step: f64,
    margin: f64,
}

impl Margins {
    /// The step must be later than those before it.
    pub fn push(&mut self, step: usize, margin: f64) {
        self.0.push(Measured { step: step as f64, margin });
    }

    /// Past the last step that is measured, error is taken to grow in proportion to time.
    pub fn at(&self, step: f64) -> Option<f64> {
        let next = self.0.partition_point(|measured| measured.step < step);
        match (self.0[..next].last(), self.0.get(next)) {
            (Some(from), Some(to)) => {
                Some(from.margin + (to.margin - from.margin) * (step - from.step) / (to.step - from.step))
            }
            (Some(last), None) => Some(last.margin * step / last.step),
            (None, first) => first.map(|first| first.margin),
        }
    }
}
