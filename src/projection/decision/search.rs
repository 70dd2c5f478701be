//! Projecting a first action and the best that could follow it, by beam search.

use super::actions::{Action, distinct};
use super::experience::Experience;
use super::generators::{ActionGenerators, seeded_by};
use super::values::DISCOUNT;
use crate::projection::forecast::Extrapolator;
use crate::projection::layout::Layout;
use crate::projection::window::Window;

/// Each round of a decision searches more thoroughly than the one before.
pub const ROUNDS: [Round; 5] = [
    Round { actions: 1, width: 1 },
    Round { actions: 3, width: 2 },
    Round { actions: 10, width: 3 },
    Round { actions: 16, width: 6 },
    Round { actions: 20, width: 16 },
];
/// How far the last round looks.
pub const MOST_STEPS: usize = 1 + (ROUNDS[ROUNDS.len() - 1].actions - 1) * HOLD;
/// From the third round on, only so many of the best first actions are looked into further.
const SHORTLIST: usize = 5;
/// After the first step, each action is held for so many.
const HOLD: usize = 2;
/// A stated goal's last cost is taken to go on for so many more steps.
const TAIL: f64 = 3.0;
/// Where rewards are sought, a rollout's newest estimate has at least this share in its value.
const NEWEST_SHARE: f64 = 0.15;
/// A rollout branches no further once it is less familiar than this.
const LEAST_CONFIDENCE: f64 = 0.25;

pub struct BeamSearch<'a> {
    pub layout: &'a Layout,
    pub extrapolator: Extrapolator<'a>,
    pub experience: &'a Experience,
    pub generators: ActionGenerators<'a>,
    /// Says when to give up.
    pub is_late: &'a dyn Fn() -> bool,
}

#[derive(Clone, Copy)]
pub struct Round {
    /// In each rollout.
    actions: usize,
    /// How many rollouts the beam holds.
    width: usize,
}

/// A sequence of actions, and where it leads.
#[derive(Clone)]
pub struct Rollout {
    /// The present and each step after it, row after row.
    pub rows: Vec<f64>,
    /// Where the state alone does not say what comes next, the projectors follow the track's past.
    window: Option<Window>,
    last_action: Action,
    actions: usize,
    earned: f64,
    /// The share of later rewards that counts.
    discount: f64,
    /// What it has earned and can expect, as a running mean over the lengths that it has had.
    pub value: f64,
    pub confidence: f64,
}

/// A first action, with the best rollout that begins with it.
pub struct Evaluated {
    pub action: Action,
    pub rollout: Rollout,
}

impl Rollout {
    pub fn start(row: Vec<f64>, window: Option<Window>, confidence: f64) -> Self {
        let last_action = Action::new();
        Self { rows: row, window, last_action, actions: 0, earned: 0.0, discount: 1.0, value: 0.0, confidence }
    }
}

impl BeamSearch<'_> {
    /// The first actions to evaluate. The main generator's suggestion comes first.
    pub fn first_actions(&self, start: &Rollout) -> Vec<Action> {
        distinct(self.generators.suggestions(&start.rows).into_iter().chain(self.generators.proposals(&start.rows)))
    }

    /// The results of the last round that there was time for, best first; none if there was time for none. The first of
    /// the `actions` stays first unless another is better by as much as the `margin`.
    pub fn run(&self, start: &Rollout, actions: &[Action], rounds: &[Round], margin: f64) -> Vec<Evaluated> {
        let (suggested, mut actions) = (&actions[0], actions.to_vec());
        let (mut random, mut finished) = (seeded_by(&start.rows), Vec::new());
        let best_first = |a: &Evaluated, b: &Evaluated| b.rollout.value.total_cmp(&a.rollout.value);
        for (number, &round) in rounds.iter().enumerate() {
            let evaluate = |action: &Action| self.evaluate(start, action, round);
            let Some(mut results) = actions.iter().map(evaluate).collect::<Option<Vec<_>>>() else { break };
            results.sort_by(best_first);
            for halvings in 3..4 + number as i32 {
                let share = 0.5_f64.powi(halvings);
                let refinements = self.generators.space.refinements(&results[0].action, share, &mut random);
                results.extend(refinements.iter().filter_map(evaluate));
                results.sort_by(best_first);
            }
            actions = distinct(results.iter().map(|result| result.action.clone()));
            actions.truncate(if number == 0 { usize::MAX } else { SHORTLIST });
            let best = results[0].rollout.value;
            let is_kept = |result: &Evaluated| result.action == *suggested && best - result.rollout.value < margin;
            if let Some(at) = results.iter().position(is_kept) {
                results[..=at].rotate_right(1);
            }
            finished = results;
        }
        finished
    }

    /// None if time runs out.
    fn evaluate(&self, start: &Rollout, first: &Action, round: Round) -> Option<Evaluated> {
        let mut beam = vec![self.extend(start, first.clone(), 1)];
        for _ in 1..round.actions {
            let mut longer = Vec::new();
            for rollout in &beam {
                if (self.is_late)() {
                    return None;
                }
                let branches = rollout.confidence >= LEAST_CONFIDENCE && rollout.discount > 1e-3;
                let others = if branches { self.generators.proposals(self.last_row(rollout)) } else { Vec::new() };
                let actions = distinct([rollout.last_action.clone()].into_iter().chain(others));
                longer.extend(actions.into_iter().map(|action| self.extend(rollout, action, HOLD)));
            }
            longer.sort_by(|a, b| b.value.total_cmp(&a.value));
            longer.truncate(round.width);
            beam = longer;
        }
        let rollout = beam.into_iter().next().filter(|_| !(self.is_late)())?;
        Some(Evaluated { action: first.clone(), rollout })
    }

    fn last_row<'a>(&self, rollout: &'a Rollout) -> &'a [f64] {
        &rollout.rows[rollout.rows.len() - self.layout.columns().len()..]
    }

    fn extend(&self, rollout: &Rollout, action: Action, steps: usize) -> Rollout {
        let (mut row, mut rollout) =
            (self.last_row(rollout).to_vec(), Rollout { last_action: action, ..rollout.clone() });
        self.generators.space.apply(&rollout.last_action, &mut row);
        let mut last = 0.0;
        for _ in 0..steps {
            last = self.step(&mut rollout, &mut row);
            rollout.rows.extend_from_slice(&row);
        }
        rollout.actions += 1;
        let (later, share) = match self.generators.goal {
            Some(_) => (TAIL * last, 1.0),
            None => (self.experience.value(&row), (1.0 / rollout.actions as f64).max(NEWEST_SHARE)),
        };
        rollout.value += (rollout.earned + rollout.discount * later - rollout.value) * share;
        rollout
    }

    /// Moves a row on, and returns what that earned.
    fn step(&self, rollout: &mut Rollout, row: &mut [f64]) -> f64 {
        let (layout, dynamics) = (self.layout, self.experience.dynamics());
        let Some(predicted) = dynamics.step(row) else { return 0.0 };
        if let Some(window) = &mut rollout.window {
            layout.controls().for_each(|column| window.ahead_mut(column)[0] = row[column]);
            self.extrapolator.simulate(window, 1);
            window.advance(1);
            layout.targets().iter().for_each(|&column| row[column] = window.ahead(column)[0]);
        }
        for &column in dynamics.state_columns() {
            row[column] = layout.columns()[column].bounded(row[column], rollout.rows[column]);
        }
        let (earned, discount) = match self.generators.goal {
            Some(goal) => (-goal.cost(row), 1.0),
            None => (predicted.reward, DISCOUNT * (1.0 - predicted.end_chance)),
        };
        rollout.earned += rollout.discount * earned;
        rollout.discount *= discount;
        rollout.confidence = rollout.confidence.min(predicted.familiarity);
        earned
    }
}
