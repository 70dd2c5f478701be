//! Simulating a track's future with the predictor, which knows what a constant will do from the part that it plays.

use super::pattern::Target;
use crate::percept::auto::SimulatedProfiles;
use crate::percept::forecaster::Forecaster;
use crate::percept::symbol::{Atom, Symbol};
use crate::percept::track::Track;

const USUAL_BUDGET: Budget = Budget { rollouts: 5, steps: 20 };
/// For a predictor that searches at each step.
const SEARCHING_BUDGET: Budget = Budget { rollouts: 2, steps: 8 };
/// A rollout stops once less than this share of its futures is still open.
const NEGLIGIBLE: f32 = 0.03;
/// The likeliest atoms looked at in each step. Finding those under the least probability would be most of the work.
const WIDTH: usize = 8;
const LEAST: f32 = 0.01;

/// How many rollouts are made, of how many steps.
struct Budget {
    rollouts: usize,
    steps: usize,
}

/// Shares of the futures. In the rest, the time or the track ran out first.
#[derive(Default)]
pub struct Futures {
    pub matched: f32,
    /// The seconds until the match, summed by those shares.
    pub seconds: f32,
    /// Those that could not be followed to their end.
    pub open: f32,
}

/// At each step the chance of a match is counted in full, and the rollout goes on with something else. So even a
/// few find a small chance. No more are made once the futures so far are `enough`.
pub fn roll_out(
    forecaster: Forecaster,
    track: &Track,
    target: &Target,
    within: f32,
    enough: impl Fn(Futures) -> bool,
) -> Futures {
    let (mut futures, mut random) = (Futures::default(), fastrand::Rng::with_seed(track.present.steps));
    let Budget { rollouts, steps } =
        if forecaster.settings.predictor.searches() { SEARCHING_BUDGET } else { USUAL_BUDGET };
    for made in 0..rollouts {
        if made > 0 && enough(futures.mean(made)) {
            return futures.mean(made);
        }
        let (mut track, mut simulated) = (track.clone(), SimulatedProfiles::default());
        let (mut share, mut elapsed) = (1.0, 0.0);
        for _ in 0..steps {
            let mut options: Vec<(Atom, f32)> =
                forecaster.rank(&track, &simulated, LEAST, |atoms| atoms.take(WIDTH).collect());
            // The chances of sensors are not exclusive.
            let total = options.iter().map(|(_, probability)| probability).sum::<f32>().max(1.0);
            let (last, pause_draw) = (track.history.last_predicate(), random.f32());
            let pause = |atom: &Atom| forecaster.timing.draw(last, atom.predicate, pause_draw);
            let mut going_on = 1.0;
            options.retain(|(atom, probability)| {
                let time = elapsed + pause(atom);
                let is_over = atom.predicate == Symbol::END || time > within;
                if !is_over && !target.matches(atom) {
                    return atom.is_named();
                }
                let matched = if is_over { 0.0 } else { share * probability / total };
                (futures.matched, futures.seconds) = (futures.matched + matched, futures.seconds + matched * time);
                going_on -= probability / total;
                false
            });
            share *= going_on.max(0.0);
            let mut draw = random.f32() * options.iter().map(|(_, probability)| probability).sum::<f32>();
            let drawn = options.iter().find(|(_, probability)| {
                draw -= probability;
                draw <= 0.0
            });
            let Some((atom, _)) = drawn.filter(|_| share > NEGLIGIBLE) else { break };
            elapsed += pause(atom);
            forecaster.simulate(&mut track, &mut simulated, atom, pause(atom));
        }
        futures.open += share;
    }
    futures.mean(rollouts)
}

impl Futures {
    fn mean(&self, rollouts: usize) -> Self {
        let [matched, seconds, open] = [self.matched, self.seconds, self.open].map(|sum| sum / rollouts as f32);
        Self { matched, seconds, open }
    }
}
