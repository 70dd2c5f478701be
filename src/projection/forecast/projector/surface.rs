//! A smooth surface fitted through some precedents, as the share that each has in its height at the present.

use crate::math::{Index, LinearSystem, Neighbour, Padded, WIDTH, padded};
use crate::projection::forecast::expert::Expert;

pub const SURFACES: [Surface; 4] = [
    Surface { expert: Expert::SurfaceForNoNoise, noise: Noise::Fixed(7e-10), kernel: Kernel { curvature: 0.08 } },
    Surface { expert: Expert::SurfaceForLittleNoise, noise: Noise::Fixed(2e-6), kernel: Kernel { curvature: 0.025 } },
    Surface { expert: Expert::SurfaceForSomeNoise, noise: Noise::Fixed(7e-4), kernel: Kernel { curvature: 0.025 } },
    Surface { expert: Expert::SurfaceForMuchNoise, noise: Noise::Growing(1.0), kernel: Kernel { curvature: 0.1 } },
];
/// How many precedents a surface is fitted through.
pub const SURFACE_PRECEDENTS: usize = 48;
/// Precedents that lie closer than this, in mean squared distance, are taken to be no noisier for it.
const LEAST_MEAN_SQUARE: f64 = 7e-5;
/// Of noise that grows with distance, so much is there at none.
const NEAR_NOISE: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Surface {
    pub expert: Expert,
    noise: Noise,
    pub kernel: Kernel,
}

/// How far off the surface a precedent is taken to be, as a variance.
#[derive(Clone, Copy)]
enum Noise {
    /// The same everywhere, and so it matters more where precedents lie close together.
    Fixed(f64),
    /// In units of the precedents' own scatter, and more for those further away.
    Growing(f64),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Kernel {
    curvature: f64,
}

impl Kernel {
    /// The kernel of each two precedents, and on the right-hand side that of each with the present. It is a polynomial
    /// of where they lie from the present, mostly linear, so that it carries trends past the last of them.
    pub fn gram(self, index: &Index, point: &[f32], nearest: &[Neighbour]) -> LinearSystem {
        let (count, height) = (nearest.len(), point.len());
        let mut offsets = vec![[0.0; WIDTH]; count.div_ceil(WIDTH) * height];
        for (panel, nearest) in offsets.chunks_exact_mut(height).zip(nearest.chunks(WIDTH)) {
            for (lane, neighbour) in nearest.iter().enumerate() {
                for ((row, coordinate), &here) in panel.iter_mut().zip(index.coordinates(neighbour.slot())).zip(point) {
                    row[lane % WIDTH] = (coordinate - here).into();
                }
            }
        }
        let (mut gram, unit) = (LinearSystem::zeros(count, 1), mean_square(nearest).recip());
        gram.add_products(&offsets, height, height);
        let curvature = self.curvature * unit;
        gram.map(move |product| {
            let square = (1.0 + curvature * product) * (1.0 + curvature * product);
            unit * product + (square * square) * (square * square)
        });
        gram
    }
}

impl Surface {
    /// How much each precedent counts. They sum to 1, and some may be negative.
    pub fn shares(self, mut gram: LinearSystem, nearest: &[Neighbour]) -> Padded {
        let (count, mean_square) = (nearest.len(), mean_square(nearest));
        let noise = |neighbour: &Neighbour| match self.noise {
            Noise::Fixed(noise) => noise / mean_square.max(LEAST_MEAN_SQUARE),
            Noise::Growing(noise) => {
                noise
                    * (NEAR_NOISE
                        + (1.0 - NEAR_NOISE) * (f64::from(neighbour.squared_distance()) / mean_square).powi(2))
            }
        };
        for at in 0..gram.unknowns() {
            *gram.diagonal_mut(at) += nearest.get(at).map_or(f64::INFINITY, noise);
        }
        gram.solve();
        let shares = gram.sides_mut()[..count].iter().map(|side| side[0]);
        let rest = (1.0 - shares.clone().sum::<f64>()) / count as f64;
        padded(count, shares.map(|share| share + rest))
    }
}

/// The mean squared distance.
fn mean_square(nearest: &[Neighbour]) -> f64 {
    f64::from(nearest.iter().map(|neighbour| neighbour.squared_distance()).sum::<f32>()) / nearest.len() as f64 + 1e-24
}
