//! Past moments, each with what came of it. Those whose outcome is still open are neither dropped nor taken for misses.

use super::last_seen::LastSeen;
use super::pattern::Target;
use crate::percept::journal::{Continuation, Entry, Journal, MICROS, time_level};

/// About how many cases a question is learned from.
const CASES: f32 = 2_400.0;
/// A moment so many entries ago counts half as much as the newest.
const HALF_WEIGHT_AGE: f32 = 8_000.0;
const STRETCH_STEPS: u32 = 64;

/// A moment, and whether a match followed in time.
pub struct Case<'a> {
    pub entry: &'a Entry,
    pub last_seen: LastSeen<'a>,
    /// The seconds from the entry to the moment.
    pub waited: f32,
    /// 1 or 0, or the chance of it if that is still open.
    pub came: f32,
    /// The seconds until the match, if it came.
    pub wait: Option<f32>,
    /// For how many moments it stands.
    pub weight: f32,
    /// Moments of one stretch share their outcomes, so they are no independent evidence.
    pub stretch: u32,
}

/// What an entry's track went on to do.
#[derive(Clone, Copy)]
struct Future {
    /// Seconds until the next match, and the next step; infinite for none.
    matched: f32,
    stepped: f32,
    /// For how many seconds it is known; infinite if the track has come to its end.
    known: f32,
    /// The place of the track's last entry.
    last: u32,
}

#[derive(Clone, Copy)]
struct Moment {
    place: u32,
    waited: f32,
    outcome: Outcome,
}

/// Each with its seconds.
#[derive(Clone, Copy)]
enum Outcome {
    Came(f32),
    Missed(f32),
    Open(f32),
}

#[derive(Clone, Copy, Default)]
struct OutcomeCounts {
    came: f32,
    missed: f32,
    open: f32,
}

/// A sample of the journal's moments, in which rare outcomes and recent moments have more than their share.
pub fn gather<'a>(journal: &'a Journal, target: &Target, within: f32, random: &mut fastrand::Rng) -> Vec<Case<'a>> {
    let (entries, futures) = (journal.entries(), futures(journal, target));
    let moments = moments(journal, &futures, within, random);
    let remaining_chances = remaining_chances(&moments);
    let last_seen_by_entry = last_seen_by_entry(journal, target);

    let freshness =
        |moment: &Moment| HALF_WEIGHT_AGE / (HALF_WEIGHT_AGE + (entries.len() - moment.place as usize) as f32);
    let class = |moment: &Moment| usize::from(matches!(moment.outcome, Outcome::Came(_)));
    let mut totals = [0.0; 2];
    moments.iter().for_each(|moment| totals[class(moment)] += freshness(moment));
    // How much freshness one case stands for. The rarer outcome gets a quarter of the cases, if it has so many.
    let strides = totals.map(|total| ((total + totals[0] + totals[1]) / 1.5).min(4.0 * total) / CASES);

    let mut cases = Vec::with_capacity(moments.len().min(CASES as usize));
    for moment in &moments {
        let (fresh, stride) = (freshness(moment), strides[class(moment)]);
        if random.f32() * stride < fresh {
            let (place, future) = (moment.place as usize, futures[moment.place as usize]);
            let (came, wait) = match moment.outcome {
                Outcome::Came(wait) => (1.0, Some(wait)),
                Outcome::Missed(_) => (0.0, None),
                Outcome::Open(known) => (remaining_chances[usize::from(time_level(known))], None),
            };
            let (entry, weight) = (&entries[place], fresh.max(stride));
            let stretch = future.last + entry.summary.step / STRETCH_STEPS;
            cases.push(Case {
                entry,
                last_seen: last_seen_by_entry[place],
                waited: moment.waited,
                came,
                wait,
                weight,
                stretch,
            });
        }
    }
    cases
}

fn futures(journal: &Journal, target: &Target) -> Vec<Future> {
    let entries = journal.entries();
    let unknown = Future { matched: f32::INFINITY, stepped: f32::INFINITY, known: 0.0, last: 0 };
    let mut futures = vec![unknown; entries.len()];
    let stream_time = |place: usize| entries[place.min(entries.len() - 1)].stream_time;
    for (place, entry) in entries.iter().enumerate().rev() {
        let known = match entry.continuation {
            // The stream's time takes in an observation's own only when the next has confirmed it.
            Continuation::Awaited => Some((stream_time(usize::MAX) - stream_time(place + 2)) as f32),
            Continuation::End => Some(f32::INFINITY),
            Continuation::Lost => Some(0.0),
            Continuation::SameStep | Continuation::NextStep => None,
        };
        if let Some(known) = known {
            futures[place] = Future { known, last: place as u32, ..unknown };
        }
        if let Some(before) = entry.before(place) {
            let Future { matched, known, last, .. } = futures[place];
            let pause = (entry.summary.clock - entries[before].summary.clock) as f32 / MICROS;
            let matched = if target.matches(&entry.atom) { pause } else { pause + matched };
            futures[before] = Future { matched, stepped: pause, known: known + pause, last };
        }
    }
    futures
}

fn moments(journal: &Journal, futures: &[Future], within: f32, random: &mut fastrand::Rng) -> Vec<Moment> {
    let is_complete = |future: &Future, waited: f32| future.known - waited >= within;
    // Among censored moments only the matches show early. With enough complete ones, those can be left out.
    let needs_complete =
        within.is_finite() && futures.iter().filter(|future| is_complete(future, 0.0)).count() * 2 > futures.len();
    let mut moments = Vec::with_capacity(futures.len());
    for (place, (entry, future)) in journal.entries().iter().zip(futures).enumerate() {
        if entry.continuation == Continuation::SameStep {
            continue;
        }
        // Sensors are also asked about between changes. The wait is drawn from another pause, or short pauses would
        // have too many of the short waits.
        let later = entry.summary.has_switches.then(|| futures[random.usize(..futures.len())].stepped * random.f32());
        let later = later.filter(|&waited| waited > 0.0 && waited < future.stepped.min(future.known));
        let mut add = |waited: f32| {
            let (matched, known) = (future.matched - waited, future.known - waited);
            let outcome = match is_complete(future, waited) {
                false if needs_complete => return,
                // Pauses such as 0.1 do not add up exactly.
                _ if matched.is_finite() && matched <= within * 1.000_01 => Outcome::Came(matched),
                true => Outcome::Missed(within.min(lifetime(journal, entry, future))),
                false => Outcome::Open(known),
            };
            moments.push(Moment { place: place as u32, waited, outcome });
        };
        add(0.0);
        later.into_iter().for_each(add);
    }
    moments
}

/// For how long a miss might still have been a match.
fn lifetime(journal: &Journal, entry: &Entry, future: &Future) -> f32 {
    match future.known.is_finite() {
        true => future.known,
        false => (journal.entries()[future.last as usize].summary.clock - entry.summary.clock) as f32 / MICROS,
    }
}

/// By level of time, the chance that a match still comes once so long has passed without one: the estimate of Aalen
/// and Johansen, worked backward.
fn remaining_chances(moments: &[Moment]) -> [f32; 32] {
    let mut counts = [OutcomeCounts::default(); 32];
    let level = |seconds| usize::from(time_level(seconds));
    for moment in moments {
        match moment.outcome {
            Outcome::Came(seconds) => counts[level(seconds)].came += 1.0,
            Outcome::Missed(seconds) => counts[level(seconds)].missed += 1.0,
            Outcome::Open(seconds) => counts[level(seconds)].open += 1.0,
        }
    }
    let (mut remaining_chances, mut later, mut at_risk) = ([0.0; 32], 0.0, 0.0);
    for (chance, OutcomeCounts { came, missed, open }) in remaining_chances.iter_mut().zip(counts).rev() {
        later = (came + at_risk * later) / (came + missed + at_risk).max(1.0);
        (*chance, at_risk) = (later, at_risk + came + missed + open);
    }
    remaining_chances
}

fn last_seen_by_entry<'a>(journal: &'a Journal, target: &Target) -> Vec<LastSeen<'a>> {
    let mut last_seen_by_entry = Vec::<LastSeen>::with_capacity(journal.entries().len());
    for (place, entry) in journal.entries().iter().enumerate() {
        last_seen_by_entry.push(
            entry.before(place).map(|before| last_seen_by_entry[before]).unwrap_or_default().after(entry, target),
        );
    }
    last_seen_by_entry
}
