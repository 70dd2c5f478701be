//! A smooth surface laid through some precedents, as the share that each has in its height at the present.

use crate::math::{Index, LinearSystem, Neighbour, Padded, WIDTH, padded};

/// From one for exact data to one for mostly noise.
pub const SURFACES: [Surface; 4] = [
    Surface { noise: Noise::Fixed(7e-10), kernel: Kernel { bend: 0.08 } },
    Surface { noise: Noise::Fixed(2e-6), kernel: Kernel { bend: 0.025 } },
    Surface { noise: Noise::Fixed(7e-4), kernel: Kernel { bend: 0.025 } },
    Surface { noise: Noise::Growing(1.0), kernel: Kernel { bend: 0.1 } },
];
/// How many precedents a surface is laid through.
pub const PRECEDENTS: usize = 48;
/// Precedents that lie closer than this, in mean squared distance, are taken to be no noisier for it.
const LEAST_REACH: f64 = 7e-5;
/// Of noise that grows with distance, so much is there at none.
const NEAR_NOISE: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Surface {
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
    /// How freely it curves.
    bend: f64,
}

impl Kernel {
    /// How alike the precedents are to each other, and on the right-hand side to the present. It is a polynomial of
    /// where they lie from the present, mostly linear, so that it carries trends past the last of them.
    pub fn likeness(self, index: &Index, point: &[f32], nearest: &[Neighbour]) -> LinearSystem {
        let (count, height) = (nearest.len(), point.len());
        let mut offsets = vec![[0.0; WIDTH]; count.div_ceil(WIDTH) * height];
        for (panel, nearest) in offsets.chunks_exact_mut(height).zip(nearest.chunks(WIDTH)) {
            for (lane, neighbour) in nearest.iter().enumerate() {
                for ((row, coordinate), &here) in panel.iter_mut().zip(index.coordinates(neighbour.slot())).zip(point) {
                    row[lane % WIDTH] = (coordinate - here).into();
                }
            }
        }
        let (mut likeness, unit) = (LinearSystem::zeros(count, 1), reach(nearest).recip());
        likeness.add_products(&offsets, height, height);
        let bend = self.bend * unit;
        likeness.map(move |product| {
            let square = (1.0 + bend * product) * (1.0 + bend * product);
            unit * product + (square * square) * (square * square)
        });
        likeness
    }
}

impl Surface {
    /// How much each precedent counts. They sum to 1, and some may be negative.
    pub fn shares(self, mut likeness: LinearSystem, nearest: &[Neighbour]) -> Padded {
        let (count, reach) = (nearest.len(), reach(nearest));
        let noise = |neighbour: &Neighbour| match self.noise {
            Noise::Fixed(noise) => noise / reach.max(LEAST_REACH),
            Noise::Growing(noise) => {
                noise * (NEAR_NOISE + (1.0 - NEAR_NOISE) * (f64::from(neighbour.squared_distance()) / reach).powi(2))
            }
        };
        for at in 0..likeness.unknowns() {
            *likeness.diagonal_mut(at) += nearest.get(at).map_or(f64::INFINITY, noise);
        }
        likeness.solve();
        let shares = likeness.sides_mut()[..count].iter().map(|side| side[0]);
        let rest = (1.0 - shares.clone().sum::<f64>()) / count as f64;
        padded(count, shares.map(|share| share + rest))
    }
}

/// The mean squared distance.
fn reach(nearest: &[Neighbour]) -> f64 {
    f64::from(nearest.iter().map(|neighbour| neighbour.squared_distance()).sum::<f32>()) / nearest.len() as f64 + 1e-24
}
