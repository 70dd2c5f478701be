//! Trivial rules that a predictor should beat.

use super::ranked::{RANKS, Ranked};
use crate::clock::RecordTime;
use crate::fluent::{self, Findings, VectorInput};
use crate::model::Settings;
use crate::observation::{Content, Name, Observation, Percept};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

#[derive(Clone, Copy, PartialEq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Baseline {
    /// The track's last percept again, or the sensors that last changed changing back.
    RepeatLast,
    MostFrequent,
    /// What most often followed the track's last percept or change.
    FirstOrderMarkov,
}

/// A batch's percepts, and the changes of its vectors.
pub struct NumberedEvents(Vec<Step>);

struct Step {
    seq: usize,
    /// A track that ends and begins again has another number.
    track: usize,
    events: Vec<Event>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Event {
    Percept(usize),
    Change { sensor: usize, goes_on: bool },
}

/// Events by frequency.
#[derive(Default)]
struct Counts {
    counts: HashMap<Event, usize>,
    ranking: BTreeSet<(Reverse<usize>, Event)>,
}

#[derive(Default)]
struct TrackState<'a> {
    last: &'a [Event],
    /// The last change of each sensor, which cannot come again until it is undone.
    in_effect: HashSet<Event>,
}

impl NumberedEvents {
    pub fn new(batch: &[Observation], settings: &Settings) -> Self {
        // Only so that vectors are read as the model reads them.
        let mut reader = fluent::Learner::new(settings.vectors.clone());
        let (mut tracks, mut numbers) = (HashMap::<&Name, (usize, fluent::Track)>::new(), HashMap::new());
        let mut number = |percept: Percept| {
            let next = numbers.len();
            *numbers.entry(percept).or_insert(next)
        };
        let (mut steps, mut seq) = (Vec::new(), 0);
        for Observation { track: name, content, end, .. } in batch {
            seq += usize::from(content.is_some());
            let (track, sensors) = tracks.entry(name).or_insert_with(|| (seq, Default::default()));
            let events: Vec<_> = match content {
                None | Some(Content::Frame(_)) => Vec::new(),
                Some(Content::Percept(percept)) => vec![Event::Percept(number(percept.clone()))],
                Some(Content::Vector(vector)) => {
                    let transitions = reader.read(sensors, vector, 0.0);
                    let input = VectorInput { track: name, time: RecordTime::default(), learns: false };
                    reader.observe(sensors, &transitions, input, &mut Findings::default());
                    let change = |transition: &fluent::Transition| {
                        let sensor = number(Percept::new(reader.sensor_name(transition), &[]));
                        Event::Change { sensor, goes_on: transition.to == Some(true) }
                    };
                    transitions.iter().filter(|transition| transition.is_change()).map(change).collect()
                }
            };
            if !events.is_empty() {
                steps.push(Step { seq, track: *track, events });
            }
            if end.is_some() {
                tracks.remove(name);
            }
        }
        Self(steps)
    }
}

impl Baseline {
    pub fn rank(self, NumberedEvents(steps): &NumberedEvents) -> Vec<Ranked> {
        let (mut contexts, mut states) = (HashMap::<Option<Event>, Counts>::new(), HashMap::<usize, TrackState>::new());
        let mut results = Vec::new();
        for Step { seq, track, events } in steps {
            let state = states.entry(*track).or_default();
            let guesses: Vec<_> = if self == Self::RepeatLast {
                state.last.iter().map(|event| event.opposite().unwrap_or(*event)).take(RANKS).collect()
            } else {
                let context = state.last.last().copied().filter(|_| self == Self::FirstOrderMarkov);
                let counts = contexts.entry(context).or_default();
                let ranking = counts.ranking.iter().map(|&(_, event)| event);
                let guesses = ranking.filter(|event| !state.in_effect.contains(event)).take(RANKS).collect();
                events.iter().for_each(|&event| counts.add(event));
                guesses
            };
            let rank = guesses.iter().position(|guess| events.contains(guess)).map(|place| place + 1);
            results.push(Ranked { seq: *seq, rank, is_unmatched: guesses.is_empty() });
            state.follow(events);
        }
        results
    }
}

impl Event {
    fn opposite(self) -> Option<Self> {
        match self {
            Self::Percept(_) => None,
            Self::Change { sensor, goes_on } => Some(Self::Change { sensor, goes_on: !goes_on }),
        }
    }
}

impl Counts {
    fn add(&mut self, event: Event) {
        let count = self.counts.entry(event).or_default();
        self.ranking.remove(&(Reverse(*count), event));
        *count += 1;
        self.ranking.insert((Reverse(*count), event));
    }
}

impl<'a> TrackState<'a> {
    fn follow(&mut self, events: &'a [Event]) {
        self.last = events;
        for &event in events {
            if let Some(undone) = event.opposite() {
                self.in_effect.remove(&undone);
                self.in_effect.insert(event);
            }
        }
    }
}
