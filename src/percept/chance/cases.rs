//! Past moments, each with what came of it. Those whose outcome is still open are neither dropped nor taken for misses.

use super::features::Recall;
use super::journal::{Entry, Journal, MICROS, Sequel, time_level};
use super::pattern::Target;

/// About how many cases a question is learned from.
const CASES: f32 = 2_400.0;
/// A moment so many entries ago counts half as much as the newest.
const FADING: f32 = 8_000.0;
const STRETCH_STEPS: u32 = 64;

/// A moment, and whether a match followed in time.
pub struct Case<'a> {
    pub entry: &'a Entry,
    pub recall: Recall<'a>,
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
    /// For how many seconds it is known; infinite if the track has run its course.
    known: f32,
    /// The place of the track's last entry.
    last: u32,
}

#[derive(Clone, Copy)]
struct Moment {
    place: u32,
    waited: f32,
    fate: Fate,
}

/// Each with its seconds.
#[derive(Clone, Copy)]
enum Fate {
    Came(f32),
    Missed(f32),
    Open(f32),
}

/// A sample of the journal's moments, in which rare outcomes and recent moments have more than their share.
pub fn gather<'a>(journal: &'a Journal, target: &Target, within: f32, random: &mut fastrand::Rng) -> Vec<Case<'a>> {
    let (entries, futures) = (journal.entries(), futures(journal, target));
    let moments = moments(journal, &futures, within, random);
    let prospects = prospects(&moments);
    let recalls = recalls(journal, target);

    let freshness = |moment: &Moment| FADING / (FADING + (entries.len() - moment.place as usize) as f32);
    let class = |moment: &Moment| usize::from(matches!(moment.fate, Fate::Came(_)));
    let mut totals = [0.0; 2];
    moments.iter().for_each(|moment| totals[class(moment)] += freshness(moment));
    // How much freshness one case stands for. The rarer outcome gets a quarter of the cases, if it has so many.
    let strides = totals.map(|total| ((total + totals[0] + totals[1]) / 1.5).min(4.0 * total) / CASES);

    let mut cases = Vec::with_capacity(moments.len().min(CASES as usize));
    for moment in &moments {
        let (fresh, stride) = (freshness(moment), strides[class(moment)]);
        if random.f32() * stride < fresh {
            let (place, future) = (moment.place as usize, futures[moment.place as usize]);
            let (came, wait) = match moment.fate {
                Fate::Came(wait) => (1.0, Some(wait)),
                Fate::Missed(_) => (0.0, None),
                Fate::Open(known) => (prospects[usize::from(time_level(known))], None),
            };
            let (entry, weight) = (&entries[place], fresh.max(stride));
            let stretch = future.last + entry.sketch.step / STRETCH_STEPS;
            cases.push(Case { entry, recall: recalls[place], waited: moment.waited, came, wait, weight, stretch });
        }
    }
    cases
}

fn futures(journal: &Journal, target: &Target) -> Vec<Future> {
    let entries = journal.entries();
    let unknown = Future { matched: f32::INFINITY, stepped: f32::INFINITY, known: 0.0, last: 0 };
    let mut futures = vec![unknown; entries.len()];
    let stamp = |place: usize| entries[place.min(entries.len() - 1)].stamp;
    for (place, entry) in entries.iter().enumerate().rev() {
        let known = match entry.sequel {
            // The stream's time takes in an observation's own only when the next has confirmed it.
            Sequel::Awaited => Some((stamp(usize::MAX) - stamp(place + 2)) as f32),
            Sequel::End => Some(f32::INFINITY),
            Sequel::Lost => Some(0.0),
            Sequel::SameStep | Sequel::NextStep => None,
        };
        if let Some(known) = known {
            futures[place] = Future { known, last: place as u32, ..unknown };
        }
        if let Some(before) = entry.before(place) {
            let Future { matched, known, last, .. } = futures[place];
            let pause = (entry.sketch.clock - entries[before].sketch.clock) as f32 / MICROS;
            let matched = if target.matches(&entry.atom) { pause } else { pause + matched };
            futures[before] = Future { matched, stepped: pause, known: known + pause, last };
        }
    }
    futures
}

fn moments(journal: &Journal, futures: &[Future], within: f32, random: &mut fastrand::Rng) -> Vec<Moment> {
    let is_ripe = |future: &Future, waited: f32| future.known - waited >= within;
    // Among unripe moments only the matches show early. With enough ripe ones, none of them need be guessed at.
    let needs_ripe =
        within.is_finite() && futures.iter().filter(|future| is_ripe(future, 0.0)).count() * 2 > futures.len();
    let mut moments = Vec::with_capacity(futures.len());
    for (place, (entry, future)) in journal.entries().iter().zip(futures).enumerate() {
        if entry.sequel == Sequel::SameStep {
            continue;
        }
        // Sensors are also asked about between changes. The wait is drawn from another pause, or short pauses would
        // have too many of the short waits.
        let later = entry.sketch.has_switches.then(|| futures[random.usize(..futures.len())].stepped * random.f32());
        let later = later.filter(|&waited| waited > 0.0 && waited < future.stepped.min(future.known));
        let mut add = |waited: f32| {
            let (matched, known) = (future.matched - waited, future.known - waited);
            let fate = match is_ripe(future, waited) {
                false if needs_ripe => return,
                // Pauses such as 0.1 do not add up exactly.
                _ if matched.is_finite() && matched <= within * 1.000_01 => Fate::Came(matched),
                true => Fate::Missed(within.min(lifetime(journal, entry, future))),
                false => Fate::Open(known),
            };
            moments.push(Moment { place: place as u32, waited, fate });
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
        false => (journal.entries()[future.last as usize].sketch.clock - entry.sketch.clock) as f32 / MICROS,
    }
}

/// By level of time, the chance that a match still comes once so long has passed without one: the estimate of Aalen
/// and Johansen, worked backward.
fn prospects(moments: &[Moment]) -> [f32; 32] {
    let mut fates = [[0.0_f32; 3]; 32];
    for moment in moments {
        let (kind, seconds) = match moment.fate {
            Fate::Came(seconds) => (0, seconds),
            Fate::Missed(seconds) => (1, seconds),
            Fate::Open(seconds) => (2, seconds),
        };
        fates[usize::from(time_level(seconds))][kind] += 1.0;
    }
    let (mut prospects, mut later, mut outlasting) = ([0.0; 32], 0.0, 0.0);
    for (prospect, [came, missed, open]) in prospects.iter_mut().zip(fates).rev() {
        later = (came + outlasting * later) / (came + missed + outlasting).max(1.0);
        (*prospect, outlasting) = (later, outlasting + came + missed + open);
    }
    prospects
}

fn recalls<'a>(journal: &'a Journal, target: &Target) -> Vec<Recall<'a>> {
    let mut recalls = Vec::<Recall>::with_capacity(journal.entries().len());
    for (place, entry) in journal.entries().iter().enumerate() {
        recalls.push(entry.before(place).map(|before| recalls[before]).unwrap_or_default().after(entry, target));
    }
    recalls
}
