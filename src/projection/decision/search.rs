//! Projecting a first action and the best that could follow it, by beam search.

use super::aim::Aim;
use super::experience::Experience;
use super::generators::{distinct, lot};
use super::menu::{Action, Menu};
use super::values::DISCOUNT;
use crate::projection::Learner;
use crate::projection::window::Window;

/// From the second round on, only so many of the best actions are looked into further.
const CONTENDERS: usize = 5;
/// After the first step, each action is held for so many.
const HOLD: usize = 2;
/// A stated goal's last cost is taken to go on for so many more steps.
const TAIL: f64 = 3.0;
/// Where rewards are sought, a line's newest value has at least this share in its rank.
const NEWEST_SHARE: f64 = 0.15;
/// A line branches no further once it is less familiar than this.
const LEAST_CONFIDENCE: f64 = 0.25;

pub struct Search<'a> {
    pub learner: &'a Learner,
    pub experience: &'a Experience,
    pub menu: Menu<'a>,
    /// None to seek reward.
    pub aim: Option<Aim<'a>>,
    /// Says when to give up.
    pub is_late: &'a dyn Fn() -> bool,
}

/// Each round of a decision searches more thoroughly than the one before.
pub const ROUNDS: [Effort; 5] = [
    Effort { actions: 1, width: 1 },
    Effort { actions: 3, width: 2 },
    Effort { actions: 10, width: 3 },
    Effort { actions: 16, width: 6 },
    Effort { actions: 20, width: 16 },
];

/// How thoroughly to search.
#[derive(Clone, Copy)]
pub struct Effort {
    /// Each is held for a few steps.
    pub actions: usize,
    pub width: usize,
}

/// A run of actions, and where it leads.
#[derive(Clone)]
pub struct Line {
    /// The present and each step after it, row after row.
    pub rows: Vec<f64>,
    /// Where the state alone does not say what comes next, the projectors follow the track's past.
    window: Option<Window>,
    action: Action,
    earned: f64,
    /// The share of later rewards that counts.
    carried: f64,
    /// What it has earned and can expect, as a running mean over the lengths that it has had.
    pub rank: f64,
    actions: usize,
    pub confidence: f64,
}

impl Line {
    pub fn start(row: Vec<f64>, window: Option<Window>, confidence: f64) -> Self {
        Self { rows: row, window, action: Action::new(), earned: 0.0, carried: 1.0, rank: 0.0, actions: 0, confidence }
    }
}

impl Effort {
    pub fn steps(self) -> usize {
        1 + (self.actions - 1) * HOLD
    }
}

impl Search<'_> {
    /// The actions of the last round that there was time for, best first, with their lines. With time for none, it is
    /// the generator's action alone. That also comes first if no other is better by as much as the `doubt`.
    pub fn weigh(&self, start: &Line, rounds: &[Effort], doubt: f64) -> Vec<(Action, Option<Line>)> {
        let (menu, row, aim) = (&self.menu, &start.rows, self.aim.as_ref());
        let mut actions = distinct(
            self.experience.suggestions(menu, row, aim).into_iter().chain(self.experience.proposals(menu, row, aim)),
        );
        let mut random = lot(row);
        let suggested = actions[0].clone();
        let mut weighed = vec![(suggested.clone(), None)];
        for (round, &effort) in rounds.iter().enumerate() {
            let follow = |action: &Action| Some((action.clone(), self.follow(start, action, effort)?));
            let Some(mut lines) = actions.iter().map(follow).collect::<Option<Vec<_>>>() else { break };
            lines.sort_by(|a, b| b.1.rank.total_cmp(&a.1.rank));
            for halvings in 3..4 + round as i32 {
                let refinements = menu.refinements(&lines[0].0, 0.5_f64.powi(halvings), &mut random);
                lines.extend(refinements.iter().filter_map(follow));
                lines.sort_by(|a, b| b.1.rank.total_cmp(&a.1.rank));
            }
            actions = distinct(lines.iter().map(|(action, _)| action.clone()));
            actions.truncate(if round == 0 { usize::MAX } else { CONTENDERS });
            let is_kept = |(action, line): &(Action, Line)| *action == suggested && lines[0].1.rank - line.rank < doubt;
            if let Some(at) = lines.iter().position(is_kept) {
                lines[..=at].rotate_right(1);
            }
            weighed = lines.into_iter().map(|(action, line)| (action, Some(line))).collect();
        }
        weighed
    }

    /// The best line that begins with an action; none if time runs out.
    fn follow(&self, start: &Line, first: &Action, effort: Effort) -> Option<Line> {
        let mut beam = vec![self.extend(start, first.clone(), 1)];
        for _ in 1..effort.actions {
            let mut longer = Vec::new();
            for line in &beam {
                if (self.is_late)() {
                    return None;
                }
                let is_open = line.confidence >= LEAST_CONFIDENCE && line.carried > 1e-3;
                let others = if is_open {
                    self.experience.proposals(&self.menu, self.row(line), self.aim.as_ref())
                } else {
                    Vec::new()
                };
                let actions = distinct([line.action.clone()].into_iter().chain(others));
                longer.extend(actions.into_iter().map(|action| self.extend(line, action, HOLD)));
            }
            longer.sort_by(|a, b| b.rank.total_cmp(&a.rank));
            longer.truncate(effort.width);
            beam = longer;
        }
        beam.into_iter().next().filter(|_| !(self.is_late)())
    }

    fn row<'a>(&self, line: &'a Line) -> &'a [f64] {
        &line.rows[line.rows.len() - self.learner.layout.columns.len()..]
    }

    fn extend(&self, line: &Line, action: Action, steps: usize) -> Line {
        let (mut row, mut line) = (self.row(line).to_vec(), Line { action, ..line.clone() });
        self.menu.apply(&line.action, &mut row);
        let mut last = 0.0;
        for _ in 0..steps {
            last = self.step(&mut line, &mut row);
            line.rows.extend_from_slice(&row);
        }
        let later = if self.aim.is_some() { TAIL * last } else { self.experience.worth(&row) };
        line.actions += 1;
        let share = if self.aim.is_some() { 1.0 } else { (1.0 / line.actions as f64).max(NEWEST_SHARE) };
        line.rank += (line.earned + line.carried * later - line.rank) * share;
        line
    }

    /// Moves a row on, and returns what that earned.
    fn step(&self, line: &mut Line, row: &mut [f64]) -> f64 {
        let layout = &self.learner.layout;
        let Some(imagined) = self.experience.imagine(row) else { return 0.0 };
        if let Some(window) = &mut line.window {
            layout.controls().for_each(|column| window.ahead_mut(column)[0] = row[column]);
            self.learner.simulate(window, 1);
            window.advance(1);
            layout.targets.iter().for_each(|&column| row[column] = window.ahead(column)[0]);
        }
        for &column in &self.experience.basis.columns {
            row[column] = layout.columns[column].bounded(row[column], line.rows[column]);
        }
        let (earned, goes_on) = match &self.aim {
            Some(aim) => (-aim.cost(row), 1.0),
            None => (imagined.reward, DISCOUNT * (1.0 - imagined.ends)),
        };
        (line.earned, line.carried) = (line.earned + line.carried * earned, line.carried * goes_on);
        line.confidence = line.confidence.min(imagined.familiarity);
        earned
    }
}
