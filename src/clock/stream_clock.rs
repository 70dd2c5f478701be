//! The time of a whole stream: the median of its most recently active tracks, so that no one of them can move it.

use super::gaps::Gaps;
use super::record_time::{LONGEST_GAP, Order, RecordTime};
use crate::observation::Name;
use serde::{Deserialize, Serialize};

/// More would outvote more wrong clocks, but lag further behind a stream whose records are far apart.
const VOTERS: usize = 7;
/// Without `tracks.idle`, a track has a vote until it has been silent, or is behind, for so many seconds.
const USUAL_IDLE: f64 = 3_600.0;
/// Clocks agree if they differ by at most this share of the idle time.
const TOLERANCE: f64 = 0.125;
/// After so many records in a row that leave the median behind the latest time, the clocks have been set back. A jump
/// ahead is believed after at most as many.
const SET_BACK_AFTER: u32 = 64;
/// A gap that is not like a track's last moves the others on by at most this share of the idle time.
const UNUSUAL_PROGRESS: f64 = 0.25;

/// The time of a stream, in seconds.
#[derive(Default, Serialize, Deserialize)]
pub struct StreamClock {
    /// Longest silent first.
    voters: Vec<Voter>,
    /// The last median of several voters, and how it has moved.
    median: Option<f64>,
    steps: Gaps,
    time: Option<f64>,
    /// The time of the last tick, which the stream's does not fall below until the clocks are set back.
    ticked: Option<f64>,
    /// The time up to which `elapsed` has counted.
    latest: Option<f64>,
    behind: u32,
    /// For how many records a jump of the median has waited to be believed.
    ahead: u32,
    elapsed: f64,
}

/// What one track's clock says.
#[derive(Serialize, Deserialize)]
struct Voter {
    /// None for a tick.
    track: Option<Name>,
    /// As of its last record.
    present: f64,
    /// The same, run on by as much as the others have moved since.
    estimate: f64,
    /// For how long the others have gone on without it.
    silence: f64,
    last_gap: f64,
    longest_gap: f64,
    /// It moves the others on by no more than this, so one step of its clock moves nothing.
    second_longest_gap: f64,
}

impl StreamClock {
    /// None before the first record.
    pub fn time(&self) -> Option<f64> {
        self.time
    }

    /// How long the stream has run. It never runs backward, and a jump of over ten years does not count.
    pub fn age(&self) -> f64 {
        self.elapsed
    }

    /// Takes in a track's record. `idle` is the setting `tracks.idle`, and `live` the number of live tracks.
    #[inline]
    pub fn observe(&mut self, track: &Name, time: &RecordTime, idle: Option<f64>, live: usize) {
        match self.voters.iter().rposition(|voter| voter.track.as_ref() == Some(track)) {
            Some(at) => {
                self.voters[at..].rotate_left(1);
                let (own, others) = self.voters.split_last_mut().expect("it was just found");
                let progress = own.advance(time.present, idle.unwrap_or(USUAL_IDLE));
                if progress > 0.0 && !others.is_empty() {
                    self.run_on(time.present, progress, idle);
                }
            }
            None => self.add_voter(track, time.present),
        }
        match &self.voters[..] {
            [_] if time.order == Order::Wild => {}
            [only] => self.move_to(only.estimate),
            _ => {
                let time = self.vote(idle.unwrap_or(USUAL_IDLE));
                // The few tracks of one source may take all the votes for a moment. That must not end a larger fleet.
                let is_jump = idle
                    .zip(self.time)
                    .is_some_and(|(idle, now)| time - now > TOLERANCE * idle && !self.steps.confirm(time - now));
                self.ahead = if is_jump { self.ahead + 1 } else { 0 };
                if !is_jump || self.ahead as usize > live.saturating_sub(VOTERS).min(SET_BACK_AFTER as usize) {
                    self.move_to(time);
                }
            }
        }
    }

    /// Gives a track a vote, in place of the one longest silent.
    pub fn add_voter(&mut self, track: &Name, present: f64) {
        if self.voters.len() == VOTERS {
            self.voters.remove(0);
        }
        self.voters.push(Voter::new(Some(track.clone()), present));
    }

    /// Whether any track or tick has a vote.
    pub fn has_voters(&self) -> bool {
        !self.voters.is_empty()
    }

    /// Takes a tick's word that the time has reached this. One that is late changes nothing.
    pub fn tick(&mut self, time: f64, idle: Option<f64>) {
        if self.time.is_some_and(|now| time <= now) {
            return;
        }
        self.run_on(time, f64::INFINITY, idle);
        if self.voters.is_empty() {
            self.voters.push(Voter::new(None, time));
        }
        self.ticked = Some(time);
        self.move_to(time);
    }

    /// The latest estimate that is within a usual step of the median, as the stream would soon reach it anyway. Without
    /// that, tracks that come one after another would each end a track late.
    fn vote(&mut self, idle: f64) -> f64 {
        let (mut estimates, count) = ([0.0; VOTERS], self.voters.len());
        estimates.iter_mut().zip(&self.voters).for_each(|(estimate, voter)| *estimate = voter.estimate);
        let (_, &mut median, later) = estimates[..count].select_nth_unstable_by((count - 1) / 2, f64::total_cmp);
        self.voters.drain(..self.voters.iter().take_while(|voter| median - voter.estimate > idle).count());
        // A step that is taken back was a wrong clock's, and must not make the next one look usual.
        match self.median.replace(median).map_or(0.0, |before| median - before) {
            step if step < -TOLERANCE * idle => self.steps = Gaps::default(),
            step => self.steps.add(step),
        }
        later.iter().copied().filter(|later| self.steps.confirm(later - median)).fold(median, f64::max)
    }

    /// Moves the voters that are behind `time` toward it, and drops those that have been silent for too long. So the
    /// last track that is left keeps the time, while one that only sends old records moves nothing.
    fn run_on(&mut self, time: f64, progress: f64, idle: Option<f64>) {
        let idle = idle.unwrap_or(USUAL_IDLE);
        self.voters.retain_mut(|voter| {
            let step = (time - voter.estimate).clamp(0.0, progress);
            (voter.estimate, voter.silence) = (voter.estimate + step, voter.silence + step);
            if (0.0..=voter.silence.min(TOLERANCE * idle)).contains(&(time - voter.estimate)) {
                voter.estimate = time;
            }
            voter.silence <= idle
        });
    }

    #[inline]
    fn move_to(&mut self, time: f64) {
        let latest = self.latest.get_or_insert(time);
        let advance = time - *latest;
        self.behind = if advance < 0.0 { self.behind + 1 } else { 0 };
        if self.behind >= SET_BACK_AFTER {
            (*latest, self.behind, self.ticked) = (time, 0, None);
        }
        *latest = latest.max(time);
        if (0.0..=LONGEST_GAP.as_secs_f64()).contains(&advance) {
            self.elapsed += advance;
        }
        self.time = Some(self.ticked.map_or(time, |ticked| ticked.max(time)));
    }
}

impl Voter {
    fn new(track: Option<Name>, present: f64) -> Self {
        Self {
            track,
            present,
            estimate: present,
            silence: 0.0,
            last_gap: 0.0,
            longest_gap: 0.0,
            second_longest_gap: 0.0,
        }
    }

    /// Says how much time has surely passed that the others have not counted yet.
    #[inline]
    fn advance(&mut self, present: f64, idle: f64) -> f64 {
        let gap = present - self.present;
        (self.longest_gap, self.second_longest_gap) = match gap {
            ..0.0 => (0.0, 0.0),
            _ => (self.longest_gap.max(gap), self.second_longest_gap.max(gap.min(self.longest_gap))),
        };
        let most = self.second_longest_gap.min(self.last_gap.max(UNUSUAL_PROGRESS * idle));
        let progress = (present - self.estimate).min(most);
        (self.present, self.estimate, self.silence) = (present, present, 0.0);
        self.last_gap = if gap == 0.0 { self.last_gap } else { gap };
        progress
    }
}

#[cfg(test)]
mod tests {
    use super::super::track_clock::TrackClock;
    use super::*;
    use std::collections::BTreeMap;

    /// A track of none is a tick.
    fn clock_after(records: impl IntoIterator<Item = (Option<u32>, f64)>) -> StreamClock {
        let (mut stream, mut tracks) = (StreamClock::default(), BTreeMap::<_, TrackClock>::new());
        for (track, seconds) in records {
            let Some(track) = track else {
                stream.tick(seconds, Some(1_800.0));
                continue;
            };
            let time = tracks.entry(track).or_default().read(Some(seconds));
            stream.observe(&track.to_string().into(), &time, Some(1_800.0), tracks.len());
        }
        stream
    }

    #[test]
    fn a_wild_time_moves_it_no_further_than_the_others() {
        for wild in [-1e300, 0.0, 5e6, 1e300] {
            let clock = clock_after([100.0, 101.0, wild, 103.0, 104.0, 105.0].map(|time| (Some(0), time)));
            assert_eq!((clock.time(), clock.age()), (Some(105.0), 5.0));
        }
    }

    #[test]
    fn one_clock_that_is_ahead_moves_it_no_further_however_much_it_sends() {
        for (hosts, ahead, burst, from_round) in [(100, 3_600.0, 2, 0), (1, 3_600.0, 500, 0), (2, 1e7, 100, 20)] {
            let round = |round: u32| {
                let (time, ahead) = (f64::from(round) * 10.0, if round < from_round { 0.0 } else { ahead });
                let fast = (0..burst).map(move |at| (Some(hosts), time + ahead + f64::from(at) / 100.0));
                (0..hosts).map(move |host| (Some(host), time)).chain(fast)
            };
            let clock = clock_after((0..40).flat_map(round));
            assert!((390.0..=401.0).contains(&clock.time().unwrap()) && clock.age() < 410.0, "{}", clock.age());
        }
    }

    #[test]
    fn nor_does_a_source_with_several_tracks_among_many() {
        let round = |round: u32| {
            (0..40).map(move |host| (Some(host), f64::from(round * 10 + if host < 30 { 0 } else { 3_600 })))
        };
        assert_eq!(clock_after((0..20).flat_map(round)).age(), 190.0);
    }

    #[test]
    fn nor_does_a_step_of_one_clock_that_has_had_long_gaps() {
        let day = |day: u32| (0..90).map(move |at| (Some(at % 3), f64::from(day * 86_400 + at / 3 * 10)));
        let step = (0..3).map(|at| (Some(0), f64::from(2 * 86_400 + 3_900 + at)));
        assert!(clock_after((0..3).flat_map(day).chain(step)).time() < Some(2.0 * 86_400.0 + 900.0));
    }

    #[test]
    fn the_last_track_that_goes_on_keeps_the_time_but_not_by_sending_old_records() {
        let fleet = || (0..20).map(|host| (Some(host), 9_000.0));
        let from = |start: f64| fleet().chain((0..60).map(move |at| (Some(20), start + f64::from(at) * 10.0)));
        assert_eq!([9_000.0, 0.0].map(|start| clock_after(from(start)).time()), [Some(9_590.0), Some(9_000.0)]);
    }

    #[test]
    fn a_tick_moves_it_at_once_and_a_wrong_one_is_outlived() {
        let ticked = [(Some(0), 10.0), (None, 5_000.0), (None, 20.0), (Some(1), 9e6)];
        assert_eq!((clock_after(ticked).time(), clock_after(ticked).age()), (Some(5_000.0), 4_990.0));
        let wrong = [(Some(0), 0.0), (None, 1e300)].into_iter().chain((1..=99).map(|time| (Some(0), time.into())));
        assert_eq!(clock_after(wrong).time(), Some(99.0));
    }

    #[test]
    fn it_runs_on_after_a_clock_is_set_back() {
        let times = |len: u32| [5e6, 5e6].into_iter().chain((0..len).map(f64::from));
        let age = |len| clock_after(times(len).map(|time| (Some(0), time))).age();
        assert_eq!(age(300) - age(200), 100.0);
    }
}
