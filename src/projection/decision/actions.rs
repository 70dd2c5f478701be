//! The actions that there are to choose from: a value for each control.

use crate::observation::{Name, Reading, Readings};
use crate::projection::column::Bounds;
use crate::projection::feature::Feature;
use crate::projection::layout::Layout;
use crate::projection::question::QuestionError;
use fastrand::Rng;

/// With no more actions than this, all of them are compared.
pub const FEW_ACTIONS: usize = 12;
/// A continuous control is first tried at so many values.
const GRID: usize = 5;
/// The most values that a request may list for a control.
const MOST_CHOICES: usize = 256;

/// For each control, a value or the place of a choice.
pub type Action = Vec<f64>;

/// What a control may be set to.
#[derive(Clone, Debug, PartialEq)]
pub enum Options {
    /// One of these.
    Among(Vec<Reading>),
    /// Anything from the first to the second.
    Between(f64, f64),
}

pub struct ActionSpace<'a> {
    controls: Vec<Control<'a>>,
}

struct Control<'a> {
    feature: &'a Feature,
    options: Options,
}

impl<'a> ActionSpace<'a> {
    /// Each control as it has been used.
    pub fn new(layout: &'a Layout) -> Self {
        let options = |feature: &Feature| match (feature.column, feature.given.choices()) {
            (None, _) => Options::Among(feature.levels().cloned().collect()),
            (Some(column), []) => {
                let Bounds { low, high } = layout.columns()[column].seen;
                Options::Between(low, high)
            }
            (Some(_), choices) => Options::Among(choices.to_vec()),
        };
        let controls =
            layout.features().iter().filter(|feature| feature.is_control && feature.columns().next().is_some());
        Self { controls: controls.map(|feature| Control { feature, options: options(feature) }).collect() }
    }

    pub fn restrict(&mut self, layout: &Layout, name: &Name, options: &Options) -> Result<(), QuestionError> {
        let refuse = |reason: String| QuestionError::new(format!("options.{name}"), reason);
        let feature = layout.known(name, true).map_err(refuse)?;
        let (given, is_valid) = match *options {
            Options::Among(ref choices) => (choices.clone(), (1..=MOST_CHOICES).contains(&choices.len())),
            Options::Between(low, high) => {
                let has_value = if feature.given.is_whole() { low.ceil() <= high.floor() } else { low <= high };
                (vec![Reading::Real(low), Reading::Real(high)], has_value && feature.column.is_some())
            }
        };
        if !is_valid {
            return Err(refuse(format!(
                "must be 1 to {MOST_CHOICES} values or, for a number, a range with a value in it"
            )));
        }
        given.iter().try_for_each(|reading| feature.check(reading)).map_err(refuse)?;
        if let Some(control) = self.controls.iter_mut().find(|control| control.feature.name == name) {
            control.options = options.clone();
        }
        Ok(())
    }

    pub fn apply(&self, action: &[f64], row: &mut [f64]) {
        for (Control { feature, options }, &setting) in self.controls.iter().zip(action) {
            match options {
                Options::Among(choices) => feature.write(&choices[setting as usize], row),
                Options::Between(..) => feature.write(&Reading::Real(setting), row),
            }
        }
    }

    /// In the types that the controls were given in.
    pub fn readings(&self, action: &[f64]) -> Readings {
        let reading = |(Control { feature, options }, &setting): (&Control, &f64)| match options {
            Options::Among(choices) => (feature.name.clone(), Some(choices[setting as usize].clone())),
            Options::Between(..) => (feature.name.clone(), Some(feature.given.reading_of(setting))),
        };
        self.controls.iter().zip(action).map(reading).collect()
    }

    /// The action nearest to the controls of a row.
    pub fn action_of(&self, row: &[f64]) -> Action {
        let value = |column: usize| row.get(column).copied().filter(|value| !value.is_nan()).unwrap_or(0.0);
        let setting = |control @ Control { feature, options }: &Control| match options {
            Options::Between(..) => control.nearest_allowed(feature.column.map_or(0.0, value)),
            Options::Among(choices) => {
                let distance = |&at: &usize| match feature.column {
                    Some(column) => (choices[at].number().unwrap_or_default() - value(column)).abs(),
                    None => -feature.level(&choices[at]).map_or(0.0, value),
                };
                (0..choices.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or_default() as f64
            }
        };
        self.controls.iter().map(setting).collect()
    }

    /// Every action, if they are few.
    pub fn all(&self) -> Option<Vec<Action>> {
        self.controls.iter().try_fold(vec![Action::new()], |actions, control| {
            let settings = control.settings();
            let longer = actions
                .iter()
                .flat_map(|action| settings.iter().map(move |&setting| [action, &[setting][..]].concat()));
            (actions.len() * settings.len() <= FEW_ACTIONS).then(|| longer.collect())
        })
    }

    /// A few of the actions that differ from one in a single control.
    pub fn variations(&self, action: &[f64], random: &mut Rng) -> Vec<Action> {
        let controls = random.choose_multiple(0..self.controls.len(), FEW_ACTIONS.min(self.controls.len())).into_iter();
        let changes =
            controls.flat_map(|at| self.controls[at].settings().into_iter().map(move |setting| (at, setting)));
        few_of(action, changes.collect(), random)
    }

    /// The same for continuous controls alone, each moved by a share of its range.
    pub fn refinements(&self, action: &[f64], share: f64, random: &mut Rng) -> Vec<Action> {
        let neighbours = |(at, control): (usize, &Control)| match control.options {
            Options::Between(low, high) => {
                Some([-share, share].map(|share| (at, control.nearest_allowed(action[at] + share * (high - low)))))
            }
            Options::Among(_) => None,
        };
        few_of(action, self.controls.iter().enumerate().filter_map(neighbours).flatten().collect(), random)
    }
}

impl Control<'_> {
    /// Its choices, or some values across its range.
    fn settings(&self) -> Vec<f64> {
        let mut settings: Vec<f64> = match self.options {
            Options::Among(ref choices) => (0..choices.len()).map(|at| at as f64).collect(),
            Options::Between(low, high) => {
                (0..GRID).map(|at| self.nearest_allowed(low + (high - low) * at as f64 / (GRID - 1) as f64)).collect()
            }
        };
        settings.dedup();
        settings
    }

    /// The nearest value that a continuous control can have.
    fn nearest_allowed(&self, value: f64) -> f64 {
        match self.options {
            Options::Between(low, high) if self.feature.given.is_whole() => {
                value.round().max(low.ceil()).min(high.floor())
            }
            Options::Between(low, high) => value.max(low).min(high),
            Options::Among(_) => value,
        }
    }
}

/// The first of each.
pub fn distinct(actions: impl IntoIterator<Item = Action>) -> Vec<Action> {
    actions.into_iter().fold(Vec::new(), |mut kept, action| {
        if !kept.contains(&action) {
            kept.push(action);
        }
        kept
    })
}

/// An action with each of a few of the changes, which are a control and its setting.
fn few_of(action: &[f64], mut changes: Vec<(usize, f64)>, random: &mut Rng) -> Vec<Action> {
    changes.retain(|&(control, setting)| action[control] != setting);
    random.shuffle(&mut changes);
    let changed = |(control, setting)| {
        let mut other = action.to_vec();
        other[control] = setting;
        other
    };
    changes.into_iter().take(FEW_ACTIONS).map(changed).collect()
}
