//! Ridge regression by running sums.

use super::matrix::{Matrix, WIDTH};
use serde::{Deserialize, Serialize};

/// Samples are summed so many at a time, which is several times faster than one by one.
const BATCH: usize = 16;

/// The normal equations of some inputs and outputs. The first input must always be 1.
#[derive(Default, Serialize, Deserialize)]
pub struct Ridge {
    /// A row for each input: its products with the inputs from itself on, and then with the outputs.
    sums: Matrix,
    /// The samples that are not in the sums yet.
    pending: Matrix,
}

impl Ridge {
    /// Inputs may be added: they count as 0 until now.
    pub fn widen(&mut self, inputs: usize, outputs: usize) {
        let (before, size) = (self.size(), inputs.next_multiple_of(WIDTH));
        if size == before {
            return;
        }
        self.settle();
        let old = std::mem::replace(&mut self.sums, Matrix::zeros(size, size + outputs));
        for input in 0..before {
            let (products, moments) = old.row(input).split_at(before);
            self.sums.row_mut(input)[..before].copy_from_slice(products);
            self.sums.row_mut(input)[size..].copy_from_slice(moments);
        }
        self.pending = Matrix::zeros(0, size + outputs);
    }

    #[inline(always)]
    pub fn add(&mut self, inputs: &[f64], outputs: impl Iterator<Item = f64>, weight: f64) {
        let (size, root) = (self.size(), weight.sqrt());
        let (left, right) = self.pending.push_row().split_at_mut(size);
        for (place, input) in left.iter_mut().zip(inputs) {
            *place = root * input;
        }
        right.iter_mut().zip(outputs).for_each(|(place, output)| *place = root * output);
        if self.pending.rows().len() == BATCH {
            self.settle();
        }
    }

    /// Makes the samples so far count for less.
    #[inline(always)]
    pub fn fade(&mut self, factor: f64) {
        self.settle();
        self.sums.scale(factor);
    }

    /// The weighted mean of an input's square, as of the last fit.
    pub fn mean_square(&self, input: usize) -> f64 {
        self.sums.row(input)[input] / self.sums.row(0)[0]
    }

    /// A row of coefficients for each input. `penalty` says by how much to hold one back, given its place and variance.
    #[inline(always)]
    pub fn fit(&mut self, penalty: impl Fn(usize, f64) -> f64) -> Matrix {
        self.settle();
        let (size, totals, mut system) = (self.size(), self.sums.row(0), self.sums.clone());
        for input in 1..size {
            let variance = (self.mean_square(input) - (totals[input] / totals[0]).powi(2)).max(0.0);
            let square = &mut system.row_mut(input)[input];
            *square += penalty(input, variance) + 1e-11 * *square;
        }
        system.solve();
        let mut fit = Matrix::zeros(size, totals.len() - size);
        (0..size).for_each(|input| fit.row_mut(input).copy_from_slice(&system.row(input)[size..]));
        fit
    }

    fn size(&self) -> usize {
        self.sums.rows().len()
    }

    #[inline(always)]
    fn settle(&mut self) {
        if self.pending.rows().len() > 0 {
            self.sums.add_products(&self.pending);
            self.pending.clear();
        }
    }
}
