//! Trivial rules that a predictor should beat.

use super::next::{Mark, RANKS};
use crate::fluent::{self, Findings, Intake};
use crate::model::Settings;
use crate::observation::{Content, Name, Observation, Percept};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Baseline {
    /// The track's last percept again, or the sensors that last changed changing back.
    RepeatLast,
    MostFrequent,
    /// What most often followed the track's last percept or change.
    FirstOrderMarkov,
}

/// A batch as numbered events: its percepts, and the changes of its vectors.
pub struct Script(Vec<Step>);

struct Step {
    seq: usize,
    /// A track that ends and begins again has another number.
    track: usize,
    events: Vec<Event>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Event {
    Percept(usize),
    /// A sensor, and whether it goes on.
    Change(usize, bool),
}

/// Events by frequency.
#[derive(Default)]
struct Counts {
    counts: HashMap<Event, usize>,
    ranking: BTreeSet<(Reverse<usize>, Event)>,
}

#[derive(Default)]
struct Past<'a> {
    last: &'a [Event],
    /// The last change of each sensor, which cannot come again until it is undone.
    standing: HashSet<Event>,
}

impl Script {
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
                    let shifts = reader.read(sensors, vector, 0.0);
                    let intake = Intake { track: name, time: 0.0, pause: Duration::ZERO, learns: false };
                    reader.observe(sensors, &shifts, intake, &mut Findings::default());
                    let change = |shift: &fluent::Shift| {
                        Event::Change(number(Percept::new(reader.sensor_name(shift), &[])), shift.to == Some(true))
                    };
                    shifts.iter().filter(|shift| shift.is_change()).map(change).collect()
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
    pub fn mark(self, Script(steps): &Script) -> Vec<Mark> {
        let (mut contexts, mut pasts) = (HashMap::<Option<Event>, Counts>::new(), HashMap::<usize, Past>::new());
        let mut marks = Vec::new();
        for Step { seq, track, events } in steps {
            let past = pasts.entry(*track).or_default();
            let guesses: Vec<_> = if self == Self::RepeatLast {
                past.last.iter().map(|event| event.undoing().unwrap_or(*event)).take(RANKS).collect()
            } else {
                let context = past.last.last().copied().filter(|_| self == Self::FirstOrderMarkov);
                let counts = contexts.entry(context).or_default();
                let ranking = counts.ranking.iter().map(|&(_, event)| event);
                let guesses = ranking.filter(|event| !past.standing.contains(event)).take(RANKS).collect();
                events.iter().for_each(|&event| counts.add(event));
                guesses
            };
            let rank = guesses.iter().position(|guess| events.contains(guess)).map(|place| place + 1);
            marks.push(Mark { seq: *seq, rank, is_unmatched: guesses.is_empty() });
            past.follow(events);
        }
        marks
    }
}

impl Event {
    fn undoing(self) -> Option<Self> {
        match self {
            Self::Percept(_) => None,
            Self::Change(sensor, goes_on) => Some(Self::Change(sensor, !goes_on)),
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

impl<'a> Past<'a> {
    fn follow(&mut self, events: &'a [Event]) {
        self.last = events;
        for &event in events {
            if let Some(undone) = event.undoing() {
                self.standing.remove(&undone);
                self.standing.insert(event);
            }
        }
    }
}
