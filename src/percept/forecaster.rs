//! Ranking the next atom of a real or simulated track, whatever the predictor.

use super::auto::SimulatedProfiles;
use super::method::Method;
use super::paper::Query;
use super::settings::PerceptSettings;
use super::situations::Situations;
use super::symbol::Atom;
use super::timing::Timing;
use super::track::Track;
use super::vocabulary::Vocabulary;
use crate::observation::Percept;
use std::time::Duration;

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

/// The parts of a learner that predictions are made from, to read only.
#[derive(Clone, Copy)]
pub struct Forecaster<'a> {
    pub settings: &'a PerceptSettings,
    pub vocabulary: &'a Vocabulary,
    pub method: &'a Method,
    pub timing: &'a Timing,
    pub situations: &'a Situations,
}

impl<'a> Forecaster<'a> {
    /// Moves a track on by an atom that has not come, after so many seconds.
    pub fn simulate(&self, track: &mut Track, simulated: &mut SimulatedProfiles, atom: &Atom, seconds: f32) {
        let pause = Duration::try_from_secs_f32(seconds).unwrap_or(Duration::MAX);
        track.present.advance(std::slice::from_ref(atom), pause, self.settings);
        match self.method {
            Method::Auto(auto) => auto.simulate(&mut track.history, &track.present, simulated, atom, pause),
            Method::Paper(_) => track.history.follow(std::slice::from_ref(atom), pause, &track.present),
        }
    }

    /// Hands `read` the atoms that may come next, likeliest first. Those less likely than `least` may be left out.
    pub fn rank<T>(
        &self,
        track: &Track,
        simulated: &SimulatedProfiles,
        least: f32,
        read: impl FnOnce(&mut dyn Iterator<Item = (Atom, f32)>) -> T,
    ) -> T {
        match self.method {
            Method::Auto(auto) => auto.rank(track.view(self.vocabulary, simulated), least, read),
            Method::Paper(paper) => read(&mut paper.rank(self.query(track)).into_iter()),
        }
    }

    pub fn query(&self, track: &'a Track) -> Query<'a> {
        Query { settings: self.settings, vocabulary: self.vocabulary, situations: self.situations, track }
    }

    pub fn prediction(&self, track: &Track, atom: &Atom, probability: f32) -> Prediction {
        let eta = self.timing.eta(track.history.last_predicate(), atom.predicate);
        Prediction { percept: self.vocabulary.percept(atom), probability, eta }
    }
}
