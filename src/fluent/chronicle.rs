//! Each sensor's chance of being on later, by what followed the moments of the past that are most like the present.

use super::catalog::Id;
use super::{Learner, Shift, Track};
use crate::hash::key;
use crate::observation::Name;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::collections::{BTreeMap, VecDeque};

/// The most changes of sensors that are kept.
const MOST_CHANGES: usize = 20_000;
/// The newest so many moments are followed for each kind of likeness.
const PRECEDENTS: usize = 64;
/// A closer likeness outweighs all looser ones once it has more precedents than this.
const DOUBT: f32 = 2.0;
/// A precedent is followed for at most so many moments.
const MOST_FOLLOWED: usize = 1_000;

/// The last moments at which something shifted, on all tracks, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Chronicle {
    moments: VecDeque<Moment>,
    /// The number of the first of them.
    first: u64,
    changes: usize,
}

#[derive(Serialize, Deserialize)]
struct Moment {
    likenesses: Likenesses,
    /// Which sensors came to be on, or not on.
    changes: SmallVec<[(Id, bool); 2]>,
    /// The number of the track's next moment, and the seconds until it.
    next: Option<(u64, f32)>,
}

/// Hashes of a moment, loosest first: what shifted; what was then on; both; and both with the shifts before.
type Likenesses = [u32; 4];

/// Where a track stands in the chronicle.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bookmark {
    moment: Option<u64>,
    likenesses: Likenesses,
}

/// What is likely to be on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prospect {
    /// The sensors whose state is known on the track.
    pub sensors: Vec<Name>,
    /// After each wait, each sensor's chance of being on.
    pub chances: Vec<Vec<f32>>,
    /// 0 with no precedents, and nearer to 1 the more there are.
    pub trust: f32,
}

impl Chronicle {
    pub fn note(&mut self, Bookmark { moment, likenesses }: &mut Bookmark, shifts: &[Shift], pause: f64, learns: bool) {
        let changes = SmallVec::from_iter(shifts.iter().map(|shift| (shift.sensor, shift.to == Some(true))));
        let shifted = changes.iter().fold(0, |hash, &(sensor, is_on): &(Id, bool)| key!(hash, sensor, is_on));
        let flips = shifts.iter().filter(|shift| (shift.from == Some(true)) != (shift.to == Some(true)));
        let on = flips.fold(likenesses[1], |hash, shift| hash ^ key!(shift.sensor) as u32);
        *likenesses = [shifted, on.into(), key!(shifted, on), key!(shifted, on, likenesses[0])].map(|hash| hash as u32);
        let number = self.first + self.moments.len() as u64;
        let before =
            std::mem::replace(moment, learns.then_some(number)).and_then(|before| before.checked_sub(self.first));
        if !learns {
            return;
        }
        if let Some(before) = before.and_then(|before| self.moments.get_mut(before as usize)) {
            before.next = Some((number, pause as f32));
        }
        self.changes += changes.len().max(1);
        self.moments.push_back(Moment { likenesses: *likenesses, changes, next: None });
        while self.changes > MOST_CHANGES
            && let Some(oldest) = self.moments.pop_front()
        {
            (self.first, self.changes) = (self.first + 1, self.changes - oldest.changes.len().max(1));
        }
    }

    /// A forgotten sensor's id may be given to another.
    pub fn retain(&mut self, keep: impl Fn(Id) -> bool) {
        self.moments.iter_mut().for_each(|moment| moment.changes.retain(|&mut (sensor, _)| keep(sensor)));
        self.changes = self.moments.iter().map(|moment| moment.changes.len().max(1)).sum();
    }

    /// For each wait that some precedent covers: how many do, and in how many each sensor differs from how it is now.
    fn follow(&self, track: &Track, likeness: usize, waits: &[f64]) -> Vec<(f32, BTreeMap<Id, f32>)> {
        let is_like = |moment: &&Moment| {
            moment.likenesses[likeness] == track.bookmark.likenesses[likeness]
                && moment.next.is_some_and(|(_, pause)| f64::from(pause) > track.quiet)
        };
        let mut tallies = vec![(0.0, BTreeMap::new()); waits.len()];
        for precedent in self.moments.iter().rev().filter(is_like).take(PRECEDENTS) {
            let (mut next, mut reached, mut followed) = (precedent.next, -track.quiet, 0);
            let mut differing = std::collections::BTreeSet::new();
            for (wait, (count, tally)) in waits.iter().zip(&mut tallies) {
                while let Some((number, pause)) =
                    next.filter(|&(_, pause)| reached + f64::from(pause) <= wait * (1.0 + 1e-6))
                {
                    let moment = &self.moments[(number - self.first) as usize];
                    for &(sensor, is_on) in &moment.changes {
                        let differs = is_on != (track.board.state(sensor) == Some(true));
                        if differs {
                            differing.insert(sensor)
                        } else {
                            differing.remove(&sensor)
                        };
                    }
                    (reached, followed) = (reached + f64::from(pause), followed + 1);
                    next = moment.next.filter(|_| followed < MOST_FOLLOWED);
                }
                if next.is_some() {
                    *count += 1.0;
                    differing.iter().for_each(|&sensor| *tally.entry(sensor).or_insert(0.0) += 1.0);
                }
            }
        }
        tallies
    }
}

impl Learner {
    /// What is likely to be on after each of these waits, which must rise.
    pub fn prospect(&self, track: &Track, waits: &[f64]) -> Prospect {
        let sensors = self.catalog.iter().filter(|(_, fluent)| fluent.depth == 0);
        let sensors =
            Vec::from_iter(sensors.filter_map(|(id, sensor)| Some((id, &sensor.name, track.board.state(id)?))));
        let (mut flips, mut most) = (vec![vec![0.0; sensors.len()]; waits.len()], 0.0_f32);
        for likeness in 0..track.bookmark.likenesses.len() {
            for (flips, (count, tally)) in flips.iter_mut().zip(self.chronicle.follow(track, likeness, waits)) {
                most = most.max(count);
                for (flip, (id, ..)) in flips.iter_mut().zip(&sensors) {
                    *flip = (tally.get(id).unwrap_or(&0.0) + DOUBT * *flip) / (count + DOUBT);
                }
            }
        }
        let chances = |flips: Vec<f32>| {
            flips.iter().zip(&sensors).map(|(flip, &(.., is_on))| if is_on { 1.0 - flip } else { *flip }).collect()
        };
        let names = sensors.iter().map(|&(_, name, _)| name.clone()).collect();
        Prospect { chances: flips.into_iter().map(chances).collect(), sensors: names, trust: most / (most + DOUBT) }
    }
}
