//! Choosing controls: generate actions, project each, evaluate where it leads, and look further while there is time.

mod aim;
mod basis;
mod dynamics;
mod endings;
mod experience;
mod foresight;
mod generators;
mod menu;
mod relevance;
mod search;
mod values;

pub use aim::Target;
pub use experience::{Experience, Trail};
pub use menu::Options;

use super::outlook::View;
use super::window::Window;
use super::{Learner, QuestionError, Step, Track};
use crate::observation::{Frame, Name, Readings};
use aim::Aim;
use menu::{Action, Menu};
use search::{Line, ROUNDS, Search};

/// With fewer moves, there is nothing to decide by.
const LEAST_MOVES: usize = 8;
/// If a state alone leaves more than this share of a feature's usual change unexplained, its past is used too.
const UNEXPLAINED: f64 = 0.25;
/// With no budget, there are so many rounds, or one fewer where each step must project many features.
const FIXED_ROUNDS: usize = 3;

/// What to decide.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The state now, unless it is the track's last frame.
    pub values: Readings,
    /// With no targets, rewards are sought.
    pub goal: Vec<Target>,
    /// What controls may be set to, where that is not what they have been set to.
    pub options: Vec<(Name, Options)>,
}

/// The actions that were weighed.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// The features that are projected, in the order of each step's estimates.
    pub features: Vec<Name>,
    /// The choice comes first.
    pub candidates: Vec<Candidate>,
}

/// An action, and where it leads if the best controls follow it.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    /// A value for each control.
    pub controls: Readings,
    /// The discounted rewards to be had, or for a stated goal minus its cost. None if there was no time to project.
    pub value: Option<f64>,
    /// 1 if its projection stays among states that have been seen, and nearer to 0 the further it strays.
    pub confidence: f32,
    /// Its projection.
    pub steps: Vec<Step>,
}

impl Learner {
    /// Chooses the controls for a track. With `is_late` it looks as far ahead as it can until that is true; without, it
    /// makes a fixed effort, and gives the same answer every time.
    pub fn decide(
        &self,
        track: &Track,
        request: &Request,
        is_late: Option<&dyn Fn() -> bool>,
    ) -> Result<Decision, QuestionError> {
        let search = self.search(request, is_late.unwrap_or(&|| false))?;
        let track = self.present(track, &request.values)?;
        let window = self.window(&track, ROUNDS[ROUNDS.len() - 1].steps() + 1);
        let row = Vec::from_iter((0..self.layout.columns.len()).map(|column| window.start(column)));
        let is_unknown = |column: &usize| row[*column].is_nan() && !self.layout.columns[*column].is_control;
        if let Some((target, _)) =
            request.goal.iter().zip(search.aim.iter().flat_map(Aim::columns)).find(|(_, column)| is_unknown(column))
        {
            return Err(QuestionError::new(
                format!("values.{}", target.name),
                "the goal is about it, so its value must be given",
            ));
        }
        let state = &search.experience.basis.columns;
        let known_share =
            1.0 - state.iter().filter(|column| is_unknown(column)).count() as f64 / state.len().max(1) as f64;
        let needs_past = self.needs_past(&search, &window);
        let is_dear = needs_past && self.layout.targets.len() > relevance::MOST_COLUMNS;
        let is_chancy =
            search.aim.is_none() && !needs_past && self.is_unexplained() && self.experience.foresight.is_poor();
        let rounds = if is_chancy { 1 } else { is_late.map_or(FIXED_ROUNDS - usize::from(is_dear), |_| ROUNDS.len()) };
        let start = Line::start(row, needs_past.then(|| window.clone()), known_share);
        let features = self.features_in(&window);
        let view = View { learner: self, features: &features, time: track.time(), reach: f64::MAX, steps: 0 };
        let candidate = |(action, line): (Action, Option<Line>)| Candidate {
            controls: search.menu.readings(&action),
            value: line.as_ref().map(|line| line.rank),
            confidence: line.as_ref().map_or(0.0, |line| line.confidence as f32),
            steps: line.map(|line| self.read_line(&line, &window, view)).unwrap_or_default(),
        };
        let weighed =
            search.weigh(&start, &ROUNDS[..rounds], if is_chancy { self.experience.foresight.doubt() } else { 0.0 });
        Ok(Decision {
            candidates: weighed.into_iter().map(candidate).collect(),
            features: features.iter().map(|feature| feature.name.clone()).collect(),
        })
    }

    fn search<'a>(&'a self, request: &Request, is_late: &'a dyn Fn() -> bool) -> Result<Search<'a>, QuestionError> {
        let experience = &self.experience;
        if experience.moves.len() < LEAST_MOVES {
            let reason = format!(
                "the stream has learned {} steps with controls, and needs {LEAST_MOVES}",
                experience.moves.len()
            );
            return Err(QuestionError::new("controls", reason));
        }
        if request.goal.is_empty() && experience.goals.is_empty() {
            return Err(QuestionError::new(
                "goal",
                "the stream has learned no `reward`; state a goal, or post frames with rewards",
            ));
        }
        let mut menu = Menu::new(&self.layout);
        request.options.iter().try_for_each(|(name, options)| menu.restrict(&self.layout, name, options))?;
        let aim = (!request.goal.is_empty()).then(|| Aim::new(&self.layout, &request.goal)).transpose()?;
        Ok(Search { learner: self, experience, menu, aim, is_late })
    }

    /// The track with the given values as its last frame. They may repeat a frame that awaits its controls.
    fn present(&self, track: &Track, values: &Readings) -> Result<Track, QuestionError> {
        let frame = Frame { values: values.clone(), ..Frame::default() };
        self.layout.check(&frame)?;
        let row = self.layout.row(&frame);
        let (mut track, newest) = (track.clone(), track.trace.newest());
        let is_news = |(column, &value): (usize, &f64)| {
            let last = newest.and_then(|newest| track.trace.value(newest, column));
            !value.is_nan() && last.is_none_or(|last| self.layout.columns[column].nearest_turn(value, last) != last)
        };
        if row.iter().enumerate().any(is_news) || track.was_steered && !values.is_empty() {
            let pace = newest.map_or(0.0, |_| self.pace(&track));
            let time = track.time() + pace;
            self.follow(&mut track, &frame, time, pace, false);
        } else if newest.is_none() {
            return Err(QuestionError::new("values", "the track has no frame, so the state must be given"));
        }
        Ok(track)
    }

    fn needs_past(&self, Search { experience, aim, .. }: &Search, window: &Window) -> bool {
        let columns = &experience.basis.columns;
        let is_left_out = |column| !columns.contains(&column) && !self.layout.columns[column].is_control;
        window.is_settled() && self.is_unexplained() || aim.iter().flat_map(Aim::columns).any(is_left_out)
    }

    /// Whether a state alone does not say what comes next.
    fn is_unexplained(&self) -> bool {
        let mut misses = self.experience.basis.columns.iter().zip(&self.experience.misses);
        misses.any(|(&column, &miss)| miss > UNEXPLAINED * self.layout.columns[column].usual_change)
    }

    fn read_line(&self, line: &Line, window: &Window, view: View) -> Vec<Step> {
        let (mut window, rows) = (window.clone(), line.rows.chunks(self.layout.columns.len()));
        let view = View { steps: rows.len() - 1, ..view };
        for (step, row) in rows.enumerate() {
            row.iter().enumerate().for_each(|(column, &value)| window.ahead_mut(column)[step] = value);
        }
        view.steps(&window, |_, _| None, 0.0)
    }
}
