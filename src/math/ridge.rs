//! Ridge regression by running sums.

use super::cholesky::LinearSystem;
use super::lanes::{Lanes, Matrix, WIDTH};
use serde::{Deserialize, Serialize};

/// Samples are summed so many at a time, which is several times faster than one by one.
const BATCH: usize = 8;

/// The normal equations of some inputs and outputs. The first input must always be 1.
#[derive(Default, Serialize, Deserialize)]
pub struct Ridge {
    sums: LinearSystem,
    /// Panels of the samples that are not in the sums yet, and how many those are.
    pending: Vec<Lanes>,
    count: usize,
}

impl Ridge {
    /// Inputs may be added: they count as 0 until now.
    pub fn widen(&mut self, inputs: usize, outputs: usize) {
        if inputs > self.sums.unknowns() {
            self.flush();
            self.sums = self.sums.widened(inputs, outputs);
            self.pending = vec![[0.0; WIDTH]; (inputs.div_ceil(WIDTH) + outputs.div_ceil(WIDTH)) * BATCH];
        }
    }

    /// A sample is the inputs and then the outputs, each padded with zeros to whole lanes.
    pub fn add(&mut self, inputs: &[Lanes], outputs: &[Lanes], weight: f64) {
        let (root, mut panels) = (weight.sqrt(), self.pending.as_chunks_mut::<BATCH>().0.iter_mut());
        for part in [inputs, outputs] {
            for (&lanes, panel) in part.iter().zip(&mut panels) {
                panel[self.count % BATCH] = lanes.map(|value| value * root);
            }
        }
        self.count += 1;
        if self.count == BATCH {
            self.flush();
        }
    }

    /// Makes the samples so far count for less.
    pub fn decay(&mut self, factor: f64) {
        self.flush();
        self.sums.map(|value| value * factor);
    }

    /// The weighted mean of an input's square, as of the last fit.
    pub fn mean_square(&self, input: usize) -> f64 {
        self.sums.get(input, input) / self.sums.get(0, 0)
    }

    /// A row of coefficients for each input. `penalty` says by how much to hold one back, given its place and variance.
    pub fn fit(&mut self, penalty: impl Fn(usize, f64) -> f64) -> Matrix {
        self.flush();
        let mut system = self.sums.clone();
        for input in 1..system.unknowns() {
            let variance = (self.mean_square(input) - (self.sums.get(0, input) / self.sums.get(0, 0)).powi(2)).max(0.0);
            let square = system.diagonal_mut(input);
            *square += penalty(input, variance) + 1e-11 * *square;
        }
        system.solve();
        Matrix::from_panels(system.unknowns(), system.sides_mut().to_vec())
    }

    fn flush(&mut self) {
        if self.count > 0 {
            self.sums.add_products(&self.pending, BATCH, std::mem::take(&mut self.count));
        }
    }
}
