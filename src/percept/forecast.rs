//! What comes next on a track, in names.

use super::auto::SimulatedProfiles;
use super::explanation::{Explainer, Explanation};
use super::forecaster::{Forecaster, Prediction};
use super::method::Method;
use super::settings::Predictor;
use super::symbol::{Atom, Sign, Symbol};
use super::track::Track;
use crate::observation::{Name, Percept};

/// Sequences are grown from at least this many beginnings, so that the likeliest is seldom missed.
const MIN_BEAM: usize = 4;

/// A percept that may come next and would name a constant never seen.
#[derive(Clone, Debug, PartialEq)]
pub struct NovelPrediction {
    /// The relation, with its sign if it has one.
    pub predicate: Name,
    /// The constants, with none for each new one.
    pub args: Vec<Option<Name>>,
    /// The probability that a percept of this form is next.
    pub probability: f32,
    /// The usual seconds until it comes, if that is known.
    pub eta: Option<f32>,
}

/// Several percepts that may come one after another.
#[derive(Clone, Debug, PartialEq)]
pub struct Sequence {
    /// Each with its probability given those before it, and its seconds from now.
    pub steps: Vec<Prediction>,
    /// The probability of the whole.
    pub probability: f32,
    /// Whether the track ends after these, which are then fewer than were asked for.
    pub ends: bool,
}

/// A track's future as the learner sees it. Asking changes nothing.
pub struct Outlook<'a> {
    forecaster: Forecaster<'a>,
    track: &'a Track,
    sensors: Option<SensorStates<'a>>,
}

type SensorStates<'a> = Box<dyn Fn(&str) -> Option<Option<bool>> + 'a>;

/// A sequence while it grows.
#[derive(Clone)]
struct BeamEntry {
    track: Track,
    simulated: SimulatedProfiles,
    sequence: Sequence,
}

/// A way to make a sequence one step longer.
struct Extension<'a> {
    entry: &'a BeamEntry,
    /// The atom and its probability; none if the sequence has ended.
    step: Option<(Atom, f32)>,
    /// That of the whole.
    probability: f32,
}

impl<'a> Outlook<'a> {
    pub(super) fn new(forecaster: Forecaster<'a>, track: &'a Track) -> Self {
        Self { forecaster, track, sensors: None }
    }

    /// Offers only the changes that sensors in these states can make: none for a name that is no sensor's, else its
    /// state, which is none if it is unknown.
    pub fn among_sensors(self, states: impl Fn(&str) -> Option<Option<bool>> + 'a) -> Self {
        Self { sensors: Some(Box::new(states)), ..self }
    }

    /// The method that it comes from.
    pub fn predictor(&self) -> Predictor {
        self.forecaster.settings.predictor
    }

    /// The `top` likeliest percepts, or those among them all that name the constant `about`.
    pub fn predictions(&self, top: usize, about: Option<&str>) -> Vec<Prediction> {
        self.likeliest(top, about, |_, _| {})
    }

    /// [`Outlook::predictions`], and the percepts that need a constant never seen and are as likely as the last of
    /// them.
    pub fn known_and_novel(&self, top: usize, about: Option<&str>) -> (Vec<Prediction>, Vec<NovelPrediction>) {
        let Forecaster { vocabulary, timing, .. } = self.forecaster;
        let name = |&arg: &Symbol| arg.is_name().then(|| vocabulary.constants.name(arg).clone());
        let mut novel = Vec::new();
        let known = self.likeliest(top, about, |atom, probability| {
            if novel.len() < top && atom.args.contains(&Symbol::NEW) {
                let (predicate, args) =
                    (vocabulary.predicate_name(atom.predicate), atom.args.iter().map(name).collect());
                let eta = timing.eta(self.track.history.last_predicate(), atom.predicate);
                novel.push(NovelPrediction { predicate, args, probability, eta });
            }
        });
        (known, novel)
    }

    /// The probability that the track ends here.
    pub fn ends(&self) -> f32 {
        let simulated = SimulatedProfiles::default();
        match self.forecaster.method {
            Method::Auto(auto) => auto.ends(self.track.view(self.forecaster.vocabulary, &simulated)),
            Method::Paper(_) => self.forecaster.rank(self.track, &simulated, 0.0, |atoms| {
                atoms.filter(|(atom, _)| atom.predicate == Symbol::END).fold(0.0, |_, (_, probability)| probability)
            }),
        }
    }

    /// The `top` likeliest runs of `steps` percepts, by beam search.
    pub fn sequences(&self, top: usize, steps: usize) -> Vec<Sequence> {
        let sequence = Sequence { steps: Vec::new(), probability: 1.0, ends: false };
        let mut beam = vec![BeamEntry { track: self.track.clone(), simulated: SimulatedProfiles::default(), sequence }];
        for _ in 0..steps {
            beam = self.grow(&beam, top.max(MIN_BEAM));
        }
        beam.into_iter()
            .map(|entry| entry.sequence)
            .filter(|sequence| sequence.ends || !sequence.steps.is_empty())
            .take(top)
            .collect()
    }

    /// Explains each of these predictions when it is asked for.
    pub fn explanations<'p>(&self, percepts: impl Iterator<Item = &'p Percept>) -> impl Iterator<Item = Explanation> {
        let explainer = Explainer::new(self.forecaster, self.track);
        percepts.map(move |percept| explainer.explain(percept))
    }

    /// Tells `pass` of the atoms met on the way that cannot be named.
    fn likeliest(&self, top: usize, about: Option<&str>, mut pass: impl FnMut(&Atom, f32)) -> Vec<Prediction> {
        let about = match about.map(|name| self.forecaster.vocabulary.constants.find(name, 0)) {
            Some(None) => return Vec::new(),
            known => known.flatten(),
        };
        let name = |(atom, probability): (Atom, f32)| {
            if atom.is_named() {
                return Some(self.forecaster.prediction(self.track, &atom, probability));
            }
            pass(&atom, probability);
            None
        };
        self.forecaster.rank(self.track, &SimulatedProfiles::default(), 0.0, |atoms| {
            atoms
                .filter(|(atom, _)| about.is_none_or(|about| atom.args.contains(&about)) && self.can_happen(atom, true))
                .filter_map(name)
                .take(top)
                .collect()
        })
    }

    /// An unknown sensor cannot be seen to change. After the very next step, the simulated track knows the states best.
    fn can_happen(&self, atom: &Atom, is_next: bool) -> bool {
        let sign = atom.predicate.sign();
        let Some(states) = self.sensors.as_ref().filter(|_| sign != Sign::Point && atom.args.is_empty()) else {
            return true;
        };
        let state = states(self.forecaster.vocabulary.predicates.name(atom.predicate));
        state.is_none_or(|state| state.is_some_and(|is_on| !is_next || is_on == (sign == Sign::Close)))
    }

    /// The `width` likeliest ways to make the sequences one step longer.
    fn grow(&self, beam: &[BeamEntry], width: usize) -> Vec<BeamEntry> {
        let mut options = Vec::new();
        for entry in beam {
            if entry.sequence.ends {
                options.push(Extension { entry, step: None, probability: entry.sequence.probability });
                continue;
            }
            let can_follow = |(atom, _): &(Atom, f32)| {
                atom.predicate == Symbol::END
                    || atom.is_named() && self.can_happen(atom, entry.sequence.steps.is_empty())
            };
            self.forecaster.rank(&entry.track, &entry.simulated, 0.0, |atoms| {
                let extend = |(atom, chance)| Extension {
                    entry,
                    step: Some((atom, chance)),
                    probability: entry.sequence.probability * chance,
                };
                options.extend(atoms.filter(can_follow).take(width).map(extend));
            });
        }
        options.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        let apply = |Extension { entry, step, probability }| {
            let mut entry = entry.clone();
            entry.sequence.probability = probability;
            if let Some((atom, chance)) = step {
                self.extend(&mut entry, &atom, chance);
            }
            entry
        };
        options.into_iter().take(width).map(apply).collect()
    }

    fn extend(&self, BeamEntry { track, simulated, sequence }: &mut BeamEntry, atom: &Atom, probability: f32) {
        if atom.predicate == Symbol::END {
            sequence.ends = true;
            return;
        }
        let mut step = self.forecaster.prediction(track, atom, probability);
        self.forecaster.simulate(track, simulated, atom, step.eta.unwrap_or(0.0));
        step.eta = step.eta.map(|eta| eta + sequence.steps.last().and_then(|last| last.eta).unwrap_or(0.0));
        sequence.steps.push(step);
    }
}
