//! Noticing that records have a proper reading which was probably not meant.

use crate::clock::Zone;
use crate::input::{Edge, Entry, Omissions, Plan, seconds};
use crate::model::Settings;
use crate::observation::{Frame, Name, Reading};
use jiff::Timestamp;
use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use std::collections::{BTreeMap, HashMap, HashSet};

const HOUR: f64 = 3_600.0;
/// The years from 2001 to 2039.
const RECENT_SECONDS: std::ops::Range<f64> = 1e9..2.2e9;
/// The most tracks, and the most moments, that are remembered.
const REMEMBERED: usize = 50_000;
/// The sample has so many frames, and so many features of each are looked at.
const SAMPLED_FRAMES: usize = 200;
const SAMPLED_FEATURES: usize = 20;
/// Fewer rows than this show no pattern.
const TELLING_ROWS: usize = 10;

/// Something about the records that were read, and the setting that would change it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Warning {
    #[error(
        "many rows have the time of an earlier one, and replace its values; if they are several series, name the \
         column that tells them apart in `mapping.track` or `mapping.sensor`"
    )]
    RepeatedTimes,
    #[error(
        "the rows look like one series for each `{0}`; if so, name that column in `mapping.track` or `mapping.sensor`"
    )]
    MixedSeries(Name),
    #[error("the column `track` gives {0} tracks, and looks like a measurement; if so, set `mapping.track` to another")]
    MeasuredTracks(usize),
    #[error(
        "`{0}` looks like times, but is read as a feature; if it is the time, or part of it, name it in `mapping.time`"
    )]
    TimesAsFeature(Name),
    #[error("at line {0} an hour comes twice, as when summer time ends; if the times are local, set `time.zone`")]
    RepeatedHour(usize),
    #[error("{1} values of `{0}`, such as {2}, are outside `frames.features.{0}.range`, and are learned as missing")]
    OutOfRange(Name, usize, f64),
    #[error("`mapping.where` left out rows of these sensors, and maybe of more: {}", .0.join(", "))]
    SensorsLeftOut(Vec<Name>),
}

/// Looks at entries in the order written.
pub struct Survey<'a> {
    plan: &'a Plan,
    settings: &'a Settings,
    /// How many run backward in time on their track, and are not to be sorted.
    pub out_of_order: usize,
    /// By track, its last time and the step to that.
    tracks: HashMap<Name, (f64, f64)>,
    repeated_hour: Option<usize>,
    /// How many were whole rows of sensors or features, their tracks and times, and how often those came again.
    rows: usize,
    moments: HashSet<(Name, u64)>,
    repeats: usize,
    sample: Vec<Entry>,
    outliers: BTreeMap<Name, Outliers>,
}

/// The values of a feature that are outside its range.
struct Outliers {
    count: usize,
    example: f64,
    /// Whether all are one value above the range, as a code for "not available" tends to be.
    are_one_code: bool,
}

impl<'a> Survey<'a> {
    pub fn new(plan: &'a Plan, settings: &'a Settings) -> Self {
        let (out_of_order, tracks, repeated_hour, rows, moments, repeats, sample, outliers) = Default::default();
        Self { plan, settings, out_of_order, tracks, repeated_hour, rows, moments, repeats, sample, outliers }
    }

    pub fn add(&mut self, entry: &Entry) {
        let observation = &entry.observation;
        if observation.content.is_none() || entry.edge.is_some_and(|edge| edge != Edge::Opens) {
            return;
        }
        if let Some(time) = observation.time {
            self.add_time(entry, time);
        }
        if !entry.is_mapped || observation.percept().is_some() {
            return;
        }
        observation.frame().into_iter().for_each(|frame| self.add_outliers(frame));
        if !entry.is_part {
            self.rows += 1;
            if let Some(moment) = observation.time.map(|time| (observation.track.clone(), time.to_bits())) {
                let has_room = self.moments.len() < REMEMBERED;
                self.repeats +=
                    usize::from(if has_room { !self.moments.insert(moment) } else { self.moments.contains(&moment) });
            }
            self.sample.extend((self.sample.len() < SAMPLED_FRAMES).then(|| entry.clone()));
        }
    }

    /// What the entries so far give cause for.
    pub fn warnings(&self, omissions: &Omissions) -> Vec<Warning> {
        let has_repeats = self.repeats > 1 && 3 * self.repeats >= self.rows.min(REMEMBERED);
        let doubtful =
            self.outliers.iter().filter(|(_, it)| !it.are_one_code || 2 * it.count > self.rows.max(TELLING_ROWS));
        let warnings = [
            self.mixed_series().or(has_repeats.then_some(Warning::RepeatedTimes)),
            self.measured_tracks(),
            self.times_as_feature(),
            self.repeated_hour.map(Warning::RepeatedHour),
            (!omissions.sensors.is_empty())
                .then(|| Warning::SensorsLeftOut(omissions.sensors.iter().cloned().collect())),
        ];
        let outliers = doubtful.map(|(name, it)| Warning::OutOfRange(name.clone(), it.count, it.example));
        warnings.into_iter().flatten().chain(outliers).collect()
    }

    fn add_time(&mut self, entry: &Entry, time: f64) {
        let Some((last, step)) = self.tracks.get_mut(&entry.observation.track) else {
            self.tracks
                .extend((self.tracks.len() < REMEMBERED).then(|| (entry.observation.track.clone(), (time, 0.0))));
            return;
        };
        let change = time - *last;
        self.out_of_order += usize::from(change < 0.0 && !self.plan.sorts(entry));
        let turns = change * *step < 0.0 && (60.0..=HOUR).contains(&change.abs());
        let stands = change == 0.0 && step.abs() == HOUR && !entry.is_part && self.repeats == 0;
        if (turns || stands) && entry.is_local && *self.plan.zone.rules() == TimeZone::UTC && may_end_summer(time) {
            self.repeated_hour.get_or_insert(entry.line);
        }
        (*last, *step) = (time, change);
    }

    fn add_outliers(&mut self, frame: &Frame) {
        for (name, reading, _) in frame.readings() {
            if let (Some([low, high]), Some(number)) = (self.settings.frames.of(name).range, reading.number())
                && !(low..=high).contains(&number)
            {
                let first = Outliers { count: 0, example: number, are_one_code: number > high };
                let outliers = self.outliers.entry(name.clone()).or_insert(first);
                if number != outliers.example {
                    (outliers.example, outliers.are_one_code) = (number.min(outliers.example), false);
                }
                outliers.count += 1;
            }
        }
    }

    /// A category within which a number changes far less than it does from row to row.
    fn mixed_series(&self) -> Option<Warning> {
        let track = &self.sample.first().filter(|_| self.sample.len() >= TELLING_ROWS)?.observation.track;
        let on_track = self.sample.iter().filter(|entry| entry.observation.track == *track);
        let frames = Vec::from_iter(on_track.filter_map(|entry| entry.observation.frame()));
        let mean_change = |number: usize, category: Option<usize>| {
            let (mut lasts, mut changes) = (HashMap::new(), Vec::new());
            for frame in &frames {
                let cell = |at: usize| frame.values.get(at).and_then(|(_, reading)| reading.as_ref());
                let Some(value) = cell(number).and_then(Reading::number) else { continue };
                let group = category.and_then(cell).map(|label| match label {
                    Reading::Text(label) => (label.as_str(), 0),
                    id => ("", id.number().unwrap_or_default().to_bits()),
                });
                changes.extend(lasts.insert(group, value).map(|last: f64| (value - last).abs()));
            }
            let total = changes.iter().sum::<f64>();
            (2 * changes.len() > frames.len() && total > 0.0).then(|| total / changes.len() as f64)
        };
        let columns = || frames.first().into_iter().flat_map(|it| it.values.iter().take(SAMPLED_FEATURES).enumerate());
        let explains = |category: usize| {
            let ratio = |number| Some(mean_change(number, Some(category))? / mean_change(number, None)?);
            columns().filter_map(|(number, _)| ratio(number)).any(|ratio| ratio < 0.2)
        };
        let is_id = |name: &str| name.to_lowercase().ends_with("id") || is_among(name, &["device", "sensor", "node"]);
        let mut categories = columns().filter(|(_, (name, it))| is_id(name) || matches!(it, Some(Reading::Text(_))));
        categories.find(|(at, _)| explains(*at)).map(|(_, (name, _))| Warning::MixedSeries(name.clone()))
    }

    /// Tracks that are numbers, and that have decimals, hardly ever come twice, or all lie along one path.
    fn measured_tracks(&self) -> Option<Warning> {
        self.plan.mapping.as_ref().is_none_or(|mapping| mapping.track.is_none()).then_some(())?;
        let tracks = HashSet::<_>::from_iter(self.sample.iter().map(|entry| &entry.observation.track));
        let are_numbers = tracks.iter().all(|track| track.is_empty() || track.parse::<f64>().is_ok());
        let have_decimals = tracks.len() > 1 && tracks.iter().any(|track| track.contains('.'));
        let are_fleeting = self.sample.len() >= TELLING_ROWS && 2 * tracks.len() > self.sample.len();
        // Many tracks that are all reported at each moment are a crowd.
        let times = HashSet::<_>::from_iter(self.sample.iter().map(|entry| entry.observation.time.map(f64::to_bits)));
        let is_one_at_a_time = times.contains(&None) || 2 * times.len() > self.sample.len();
        (are_numbers && (have_decimals || (are_fleeting || self.is_one_path() == Some(true)) && is_one_at_a_time))
            .then(|| Warning::MeasuredTracks(tracks.len().max(self.tracks.len())))
    }

    /// Whether the latitude leaps no further from one track to the next than it moves along them.
    fn is_one_path(&self) -> Option<bool> {
        let latitude = |entry: &Entry| {
            entry.observation.frame()?.readings().find(|it| is_among(it.0, &["lat", "latitude"]))?.1.number()
        };
        let longest = |is_on_track: bool| {
            let pairs =
                self.sample.windows(2).filter(|it| (it[0].observation.track == it[1].observation.track) == is_on_track);
            pairs.filter_map(|pair| Some((latitude(&pair[1])? - latitude(&pair[0])?).abs())).reduce(f64::max)
        };
        Some(longest(false)? < 2.0 * longest(true)?)
    }

    /// Where the records' own times have no date.
    fn times_as_feature(&self) -> Option<Warning> {
        let is_undated = |entry: &&Entry| entry.observation.time.is_none_or(|time| time.abs() < 365.0 * 24.0 * HOUR);
        let frame = self.sample.last().filter(is_undated)?.observation.frame()?;
        let is_time = |name: &str, reading: &Reading| match (reading, reading.number()) {
            (_, Some(number)) if is_among(name, &["year", "month", "week", "day", "ds"]) => number >= 1900.0,
            (_, Some(number)) => [1.0, 1e3].iter().any(|unit| RECENT_SECONDS.contains(&(number / unit))),
            (Reading::Text(text), None) => text.parse::<f64>().is_err() && seconds(text, &Zone::default()).is_some(),
            _ => false,
        };
        let (name, ..) = frame.readings().find(|it| is_time(it.0, it.1) && !self.plan.categories.contains(it.0))?;
        Some(Warning::TimesAsFeature(name.clone()))
    }
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|it| it.eq_ignore_ascii_case(name))
}

/// Whether a time is early on a Sunday, in a month in which summer time ends north or south of the equator.
fn may_end_summer(time: f64) -> bool {
    Timestamp::from_second(time as i64).map(|time| TimeZone::UTC.to_datetime(time)).is_ok_and(|civil| {
        civil.weekday() == Weekday::Sunday && civil.hour() < 5 && matches!(civil.month(), 3 | 4 | 10 | 11)
    })
}
