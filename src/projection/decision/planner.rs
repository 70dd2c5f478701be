//! One decision: checking its request, choosing how deep to search, and putting the result into names.

use super::actions::{ActionSpace, Options};
use super::experience::Experience;
use super::goal::{StatedGoal, Target};
use super::relevance::MOST_COLUMNS;
use super::search::{BeamSearch, Evaluated, ROUNDS, Rollout};
use crate::observation::{Name, Readings};
use crate::projection::answer::Step;
use crate::projection::forecast::Forecaster;
use crate::projection::layout::Layout;
use crate::projection::question::QuestionError;
use crate::projection::step_reader::StepReader;
use crate::projection::window::Window;

/// With fewer transitions, there is nothing to decide by.
const LEAST_TRANSITIONS: usize = 8;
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

/// The actions that were compared.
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

/// A request that has been checked against what was learned.
pub struct Planner<'a> {
    layout: &'a Layout,
    forecaster: &'a Forecaster,
    experience: &'a Experience,
    space: ActionSpace<'a>,
    /// None to seek rewards.
    goal: Option<StatedGoal<'a>>,
}

impl<'a> Planner<'a> {
    pub fn new(
        layout: &'a Layout,
        forecaster: &'a Forecaster,
        experience: &'a Experience,
        request: &'a Request,
    ) -> Result<Self, QuestionError> {
        let learned = experience.dynamics().transitions().len();
        if learned < LEAST_TRANSITIONS {
            let reason = format!("the stream has learned {learned} steps with controls, and needs {LEAST_TRANSITIONS}");
            return Err(QuestionError::new("controls", reason));
        }
        if request.goal.is_empty() && !experience.has_rewards() {
            let reason = "the stream has learned no `reward`; state a goal, or post frames with rewards";
            return Err(QuestionError::new("goal", reason));
        }
        let mut space = ActionSpace::new(layout);
        request.options.iter().try_for_each(|(name, options)| space.restrict(layout, name, options))?;
        let goal = (!request.goal.is_empty()).then(|| StatedGoal::new(layout, &request.goal)).transpose()?;
        Ok(Self { layout, forecaster, experience, space, goal })
    }

    /// Decides from the present of a window, which is at `time`.
    pub fn decide(
        &self,
        window: &Window,
        time: f64,
        is_late: Option<&dyn Fn() -> bool>,
    ) -> Result<Decision, QuestionError> {
        let Self { layout, experience, .. } = *self;
        let row = window.start_row();
        let is_unknown = |column: usize| row[column].is_nan() && !layout.columns()[column].is_control;
        self.goal.iter().try_for_each(|goal| goal.check_known(is_unknown))?;
        let state = experience.dynamics().state_columns();
        let unknown = state.iter().filter(|&&column| is_unknown(column)).count();
        let known_share = 1.0 - unknown as f64 / state.len().max(1) as f64;

        let (needs_past, predictability) = (self.needs_past(window), experience.predictability());
        let is_noisy =
            self.goal.is_none() && !needs_past && experience.has_hidden_state(layout) && predictability.is_poor();
        let is_costly = needs_past && layout.targets().len() > MOST_COLUMNS;
        let (rounds, margin) = match is_late {
            _ if is_noisy => (1, predictability.noise_margin()),
            Some(_) => (ROUNDS.len(), 0.0),
            None => (FIXED_ROUNDS - usize::from(is_costly), 0.0),
        };
        let search = BeamSearch {
            layout,
            extrapolator: self.forecaster.extrapolator(layout),
            experience,
            generators: experience.generators(&self.space, self.goal.as_ref()),
            is_late: is_late.unwrap_or(&|| false),
        };
        let start = Rollout::start(row, needs_past.then(|| window.clone()), known_share);
        let actions = search.first_actions(&start);
        let results = search.run(&start, &actions, &ROUNDS[..rounds], margin);

        let reader = StepReader::new(layout, window, time, f64::MAX);
        let candidates = if results.is_empty() {
            // With no time to project, the generator's suggestion stands.
            vec![Candidate {
                controls: self.space.readings(&actions[0]),
                value: None,
                confidence: 0.0,
                steps: Vec::new(),
            }]
        } else {
            results.iter().map(|result| self.candidate(result, window, &reader)).collect()
        };
        Ok(Decision { features: reader.names(), candidates })
    }

    /// Whether steps must be projected from the track's past, and not from a state alone.
    fn needs_past(&self, window: &Window) -> bool {
        let state = self.experience.dynamics().state_columns();
        let is_left_out = |column| !state.contains(&column) && !self.layout.columns()[column].is_control;
        window.is_settled() && self.experience.has_hidden_state(self.layout)
            || self.goal.iter().flat_map(StatedGoal::columns).any(is_left_out)
    }

    fn candidate(&self, Evaluated { action, rollout }: &Evaluated, window: &Window, reader: &StepReader) -> Candidate {
        let (mut window, rows) = (window.clone(), rollout.rows.chunks(self.layout.columns().len()));
        let steps = rows.len() - 1;
        for (step, row) in rows.enumerate() {
            row.iter().enumerate().for_each(|(column, &value)| window.ahead_mut(column)[step] = value);
        }
        Candidate {
            controls: self.space.readings(action),
            value: Some(rollout.value),
            confidence: rollout.confidence as f32,
            steps: reader.values_only(&window, steps),
        }
    }
}
