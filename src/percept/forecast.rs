//! What comes next on a track, in names.

use super::auto::{Imagined, Viewpoint};
use super::paper::Standpoint;
use super::symbol::{Atom, Sign, Symbol};
use super::{Learner, Method, Predictor, Track};
use crate::observation::{Name, Percept};
use std::time::Duration;

/// Sequences are grown from at least this many rivals, so that the likeliest is seldom missed.
const MIN_BEAM: usize = 4;

/// A percept that may come next.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// What would be perceived.
    pub percept: Percept,
    /// The probability that exactly this is next.
    pub probability: f32,
    /// The usual seconds until it comes, if that is known.
    pub eta: Option<f32>,
}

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
    pub(super) learner: &'a Learner,
    pub(super) track: &'a Track,
    pub(super) sensors: Option<SensorStates<'a>>,
}

type SensorStates<'a> = Box<dyn Fn(&str) -> Option<Option<bool>> + 'a>;

/// A sequence while it grows.
#[derive(Clone)]
struct Daydream {
    track: Track,
    imagined: Imagined,
    sequence: Sequence,
}

impl<'a> Outlook<'a> {
    /// Offers only the changes that sensors in these states can make: none for a name that is no sensor's, else its
    /// state, which is none if it is unknown.
    pub fn among_sensors(self, states: impl Fn(&str) -> Option<Option<bool>> + 'a) -> Self {
        Self { sensors: Some(Box::new(states)), ..self }
    }

    /// The method that it comes from.
    pub fn predictor(&self) -> Predictor {
        self.learner.settings.predictor
    }

    /// The `top` likeliest percepts, or those among them all that name the constant `about`.
    pub fn predictions(&self, top: usize, about: Option<&str>) -> Vec<Prediction> {
        self.likeliest(top, about, |_, _| {})
    }

    /// [`Outlook::predictions`], and the percepts that need a constant never seen and are as likely as the last of
    /// them.
    pub fn known_and_novel(&self, top: usize, about: Option<&str>) -> (Vec<Prediction>, Vec<NovelPrediction>) {
        let Learner { vocabulary, timing, .. } = self.learner;
        let name = |&arg: &Symbol| arg.is_name().then(|| vocabulary.constants.name(arg).clone());
        let mut novel = Vec::new();
        let known = self.likeliest(top, about, |atom, probability| {
            if novel.len() < top && atom.args.contains(&Symbol::NEW) {
                let (predicate, args) =
                    (vocabulary.predicate_name(atom.predicate), atom.args.iter().map(name).collect());
                let eta = timing.eta(self.track.trail.last_predicate(), atom.predicate);
                novel.push(NovelPrediction { predicate, args, probability, eta });
            }
        });
        (known, novel)
    }

    /// The probability that the track ends here.
    pub fn ends(&self) -> f32 {
        let imagined = Imagined::default();
        match &self.learner.method {
            Method::Auto(auto) => auto.ends(self.learner.viewpoint(self.track, &imagined)),
            Method::Paper(_) => self.learner.rank(self.track, &imagined, 0.0, |atoms| {
                atoms.filter(|(atom, _)| atom.predicate == Symbol::END).fold(0.0, |_, (_, probability)| probability)
            }),
        }
    }

    /// The `top` likeliest runs of `steps` percepts, by beam search.
    pub fn sequences(&self, top: usize, steps: usize) -> Vec<Sequence> {
        let sequence = Sequence { steps: Vec::new(), probability: 1.0, ends: false };
        let mut beam = vec![Daydream { track: self.track.clone(), imagined: Imagined::default(), sequence }];
        for _ in 0..steps {
            beam = self.grow(&beam, top.max(MIN_BEAM));
        }
        beam.into_iter()
            .map(|dream| dream.sequence)
            .filter(|sequence| sequence.ends || !sequence.steps.is_empty())
            .take(top)
            .collect()
    }

    /// Tells `pass` of the atoms met on the way that cannot be named.
    fn likeliest(&self, top: usize, about: Option<&str>, mut pass: impl FnMut(&Atom, f32)) -> Vec<Prediction> {
        let about = match about.map(|name| self.learner.vocabulary.constants.find(name, 0)) {
            Some(None) => return Vec::new(),
            known => known.flatten(),
        };
        let name = |(atom, probability): (Atom, f32)| {
            if atom.is_named() {
                return Some(self.learner.prediction(self.track, &atom, probability));
            }
            pass(&atom, probability);
            None
        };
        self.learner.rank(self.track, &Imagined::default(), 0.0, |atoms| {
            atoms
                .filter(|(atom, _)| about.is_none_or(|about| atom.args.contains(&about)) && self.can_happen(atom, true))
                .filter_map(name)
                .take(top)
                .collect()
        })
    }

    /// An unknown sensor cannot be seen to change. After the very next step, the imagined track knows the states best.
    fn can_happen(&self, atom: &Atom, is_next: bool) -> bool {
        let sign = atom.predicate.sign();
        let Some(states) = self.sensors.as_ref().filter(|_| sign != Sign::Point && atom.args.is_empty()) else {
            return true;
        };
        let state = states(self.learner.vocabulary.predicates.name(atom.predicate));
        state.is_none_or(|state| state.is_some_and(|is_on| !is_next || is_on == (sign == Sign::Close)))
    }

    /// The `width` likeliest ways to make the sequences one step longer.
    fn grow(&self, beam: &[Daydream], width: usize) -> Vec<Daydream> {
        let mut options = Vec::new();
        for dream in beam {
            if dream.sequence.ends {
                options.push((dream, None, dream.sequence.probability));
                continue;
            }
            let can_follow = |(atom, _): &(Atom, f32)| {
                atom.predicate == Symbol::END
                    || atom.is_named() && self.can_happen(atom, dream.sequence.steps.is_empty())
            };
            self.learner.rank(&dream.track, &dream.imagined, 0.0, |atoms| {
                let extend = |step: (Atom, f32)| (dream, Some(step.clone()), dream.sequence.probability * step.1);
                options.extend(atoms.filter(can_follow).take(width).map(extend));
            });
        }
        options.sort_by(|a, b| b.2.total_cmp(&a.2));
        let realise = |(dream, step, probability): (&Daydream, Option<(Atom, f32)>, f32)| {
            let mut dream = dream.clone();
            dream.sequence.probability = probability;
            if let Some((atom, chance)) = step {
                self.extend(&mut dream, &atom, chance);
            }
            dream
        };
        options.into_iter().take(width).map(realise).collect()
    }

    fn extend(&self, Daydream { track, imagined, sequence }: &mut Daydream, atom: &Atom, probability: f32) {
        if atom.predicate == Symbol::END {
            sequence.ends = true;
            return;
        }
        let mut step = self.learner.prediction(track, atom, probability);
        self.learner.imagine(track, imagined, atom, step.eta.unwrap_or(0.0));
        step.eta = step.eta.map(|eta| eta + sequence.steps.last().and_then(|last| last.eta).unwrap_or(0.0));
        sequence.steps.push(step);
    }
}

impl Learner {
    /// Moves a track on by an atom that has not come, after so many seconds.
    pub(super) fn imagine(&self, track: &mut Track, imagined: &mut Imagined, atom: &Atom, seconds: f32) {
        let pause = Duration::try_from_secs_f32(seconds).unwrap_or(Duration::MAX);
        track.present.advance(std::slice::from_ref(atom), pause, &self.settings);
        match &self.method {
            Method::Auto(auto) => auto.imagine(&mut track.trail, &track.present, imagined, atom, pause),
            Method::Paper(_) => track.trail.follow(std::slice::from_ref(atom), pause, &track.present),
        }
    }

    /// Hands `read` the atoms that may come next, likeliest first. Those less likely than `least` may be left out.
    pub(super) fn rank<T>(
        &self,
        track: &Track,
        imagined: &Imagined,
        least: f32,
        read: impl FnOnce(&mut dyn Iterator<Item = (Atom, f32)>) -> T,
    ) -> T {
        match &self.method {
            Method::Auto(auto) => auto.rank(self.viewpoint(track, imagined), least, read),
            Method::Paper(paper) => read(&mut paper.rank(self.standpoint(track)).into_iter()),
        }
    }

    pub(super) fn standpoint<'a>(&'a self, track: &'a Track) -> Standpoint<'a> {
        Standpoint { settings: &self.settings, vocabulary: &self.vocabulary, situations: &self.situations, track }
    }

    pub(super) fn viewpoint<'a>(&'a self, track: &'a Track, imagined: &'a Imagined) -> Viewpoint<'a> {
        track.viewpoint(&self.vocabulary, imagined)
    }

    pub(super) fn prediction(&self, track: &Track, atom: &Atom, probability: f32) -> Prediction {
        let eta = self.timing.eta(track.trail.last_predicate(), atom.predicate);
        Prediction { percept: self.vocabulary.percept(atom), probability, eta }
    }
}
