//! The actions that there are to choose from: a value for each control.

use crate::observation::{Name, Reading, Readings};
use crate::projection::QuestionError;
use crate::projection::layout::{Feature, Layout};
use fastrand::Rng;

/// With no more actions than this, all of them are weighed.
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

pub struct Menu<'a> {
    dials: Vec<(&'a Feature, Options)>,
}

impl<'a> Menu<'a> {
    /// Each control as it has been used.
    pub fn new(layout: &'a Layout) -> Self {
        let options = |feature: &Feature| match (feature.column, feature.usage.choices()) {
            (None, _) => Options::Among(feature.levels.iter().map(|(level, _)| level.clone()).collect()),
            (Some(column), []) => Options::Between(layout.columns[column].seen[0], layout.columns[column].seen[1]),
            (Some(_), choices) => Options::Among(choices.to_vec()),
        };
        let controls =
            layout.features.iter().filter(|feature| feature.is_control && feature.columns().next().is_some());
        Self { dials: controls.map(|feature| (feature, options(feature))).collect() }
    }

    pub fn restrict(&mut self, layout: &Layout, name: &Name, options: &Options) -> Result<(), QuestionError> {
        let refuse = |reason: String| QuestionError::new(format!("options.{name}"), reason);
        let feature = layout.known(name, true).map_err(refuse)?;
        let (given, is_sound) = match *options {
            Options::Among(ref choices) => (choices.clone(), (1..=MOST_CHOICES).contains(&choices.len())),
            Options::Between(low, high) => {
                let has_value = if feature.usage.is_whole() { low.ceil() <= high.floor() } else { low <= high };
                (vec![Reading::Real(low), Reading::Real(high)], has_value && feature.column.is_some())
            }
        };
        if !is_sound {
            return Err(refuse(format!(
                "must be 1 to {MOST_CHOICES} values or, for a number, a range with a value in it"
            )));
        }
        given.iter().try_for_each(|reading| feature.check(reading)).map_err(refuse)?;
        self.dials.iter_mut().filter(|(feature, _)| feature.name == name).for_each(|dial| dial.1 = options.clone());
        Ok(())
    }

    pub fn apply(&self, action: &[f64], row: &mut [f64]) {
        for ((feature, options), &setting) in self.dials.iter().zip(action) {
            match options {
                Options::Among(choices) => feature.write(&choices[setting as usize], row),
                Options::Between(..) => feature.write(&Reading::Real(setting), row),
            }
        }
    }

    /// In the types that the controls were given in.
    pub fn readings(&self, action: &[f64]) -> Readings {
        let reading = |((feature, options), &setting): (&(&Feature, Options), &f64)| match options {
            Options::Among(choices) => (feature.name.clone(), Some(choices[setting as usize].clone())),
            Options::Between(..) => (feature.name.clone(), Some(feature.usage.spell(setting))),
        };
        self.dials.iter().zip(action).map(reading).collect()
    }

    /// The action nearest to the controls of a row.
    pub fn action_of(&self, row: &[f64]) -> Action {
        let value = |column: usize| row.get(column).copied().filter(|value| !value.is_nan()).unwrap_or(0.0);
        let setting = |(at, (feature, options)): (usize, &(&Feature, Options))| match options {
            Options::Between(..) => self.fitted(at, feature.column.map_or(0.0, value)),
            Options::Among(choices) => {
                let distance = |&at: &usize| match feature.column {
                    Some(column) => (choices[at].number().unwrap_or_default() - value(column)).abs(),
                    None => -feature.level(&choices[at]).map_or(0.0, value),
                };
                (0..choices.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or_default() as f64
            }
        };
        self.dials.iter().enumerate().map(setting).collect()
    }

    /// Every action, if they are few.
    pub fn all(&self) -> Option<Vec<Action>> {
        (0..self.dials.len()).try_fold(vec![Action::new()], |actions, dial| {
            let settings = self.settings(dial);
            let longer = actions
                .iter()
                .flat_map(|action| settings.iter().map(move |&setting| [action, &[setting][..]].concat()));
            (actions.len() * settings.len() <= FEW_ACTIONS).then(|| longer.collect())
        })
    }

    /// A few of the actions that differ from one in a single control.
    pub fn variations(&self, action: &[f64], random: &mut Rng) -> Vec<Action> {
        let dials = random.choose_multiple(0..self.dials.len(), FEW_ACTIONS.min(self.dials.len())).into_iter();
        let changes = dials.flat_map(|dial| self.settings(dial).into_iter().map(move |setting| (dial, setting)));
        few_of(action, changes.collect(), random)
    }

    /// The same for continuous controls alone, each moved by a share of its range.
    pub fn refinements(&self, action: &[f64], share: f64, random: &mut Rng) -> Vec<Action> {
        let nudges = |(dial, (_, options)): (usize, &(_, Options))| match *options {
            Options::Between(low, high) => {
                Some([-share, share].map(|share| (dial, self.fitted(dial, action[dial] + share * (high - low)))))
            }
            Options::Among(_) => None,
        };
        few_of(action, self.dials.iter().enumerate().filter_map(nudges).flatten().collect(), random)
    }

    fn settings(&self, dial: usize) -> Vec<f64> {
        let mut settings: Vec<f64> = match self.dials[dial].1 {
            Options::Among(ref choices) => (0..choices.len()).map(|at| at as f64).collect(),
            Options::Between(low, high) => {
                (0..GRID).map(|at| self.fitted(dial, low + (high - low) * at as f64 / (GRID - 1) as f64)).collect()
            }
        };
        settings.dedup();
        settings
    }

    /// The nearest value that a continuous control can have.
    fn fitted(&self, dial: usize, value: f64) -> f64 {
        match self.dials[dial] {
            (feature, Options::Between(low, high)) if feature.usage.is_whole() => {
                value.round().max(low.ceil()).min(high.floor())
            }
            (_, Options::Between(low, high)) => value.max(low).min(high),
            (_, Options::Among(_)) => value,
        }
    }
}

/// An action with each of a few of the changes, which are a control and its setting.
fn few_of(action: &[f64], mut changes: Vec<(usize, f64)>, random: &mut Rng) -> Vec<Action> {
    changes.retain(|&(dial, setting)| action[dial] != setting);
    random.shuffle(&mut changes);
    let changed = |(dial, setting)| {
        let mut other = action.to_vec();
        other[dial] = setting;
        other
    };
    changes.into_iter().take(FEW_ACTIONS).map(changed).collect()
}
