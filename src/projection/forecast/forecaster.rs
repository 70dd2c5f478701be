//! The projectors and their blends, which learn together.

use super::band::BANDS;
use super::blend::{Blend, FAR_BEHIND_ONE_IN, StepUnit};
use super::blend_table::BlendTable;
use super::branches::BranchFinder;
use super::evaluation::Evaluation;
use super::extrapolator::Extrapolator;
use super::margins::Margins;
use super::projector::{Cases, Found, GROUP, Projector, Source};
use crate::observation::Name;
use crate::projection::answer::{Alternative, Precedent, Projection};
use crate::projection::layout::Layout;
use crate::projection::question::{Extent, Method};
use crate::projection::recent_frames::RecentFrames;
use crate::projection::settings::ProjectorKind;
use crate::projection::step_reader::StepReader;
use crate::projection::window::Window;
use serde::{Deserialize, Serialize};

/// Neighbouring cases of a far band overlap, so it takes a smaller share of them with each so many that it has.
const THINNING: f64 = 128.0;
/// So many precedents are looked at for branches,
const COMPARED_PRECEDENTS: usize = 32;
/// and so many are shown.
const SHOWN_PRECEDENTS: usize = 8;
/// With fewer cases, a projection says that it rests on little.
const FEW_CASES: usize = 30;

#[derive(Serialize, Deserialize)]
pub struct Forecaster {
    /// One for each band.
    projectors: Vec<Projector>,
    blends: BlendTable,
}

/// For each band, the first of a track's frames whose outcome has yet to be learned.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PendingFrames([u64; BANDS.len()]);

/// How far to project.
#[derive(Clone, Copy)]
pub struct Horizon {
    /// In steps. It may end within the last.
    reach: f64,
    unit: StepUnit,
}

impl Forecaster {
    pub fn new(kind: ProjectorKind, limit: usize) -> Self {
        Self { projectors: BANDS.map(|band| Projector::new(band, kind, limit)).into(), blends: BlendTable::default() }
    }

    /// Those of the first band, which takes every frame.
    pub fn cases(&self) -> &Cases {
        self.projectors[0].cases()
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.projectors.iter_mut().for_each(|projector| projector.set_limit(limit));
    }

    /// Drops what outliers distort: the linear models, and the blends. It must then be [widened](Self::widen).
    pub fn forget_fits(&mut self) {
        self.projectors.iter_mut().for_each(Projector::forget_linear_models);
        self.blends = BlendTable::default();
    }

    /// Takes in the columns that are new.
    pub fn widen(&mut self, layout: &Layout) {
        self.projectors.iter_mut().for_each(|projector| projector.widen(layout));
        self.blends.widen(layout.targets().len());
    }

    /// Makes cases of a track's frames whose outcome is in or, if it has stopped, of those that have any outcome.
    pub fn learn(
        &mut self,
        layout: &Layout,
        frames: &RecentFrames,
        PendingFrames(pending): &mut PendingFrames,
        track: &Name,
        seq: u64,
        has_stopped: bool,
    ) {
        for (at, (band, next)) in BANDS.into_iter().zip(pending).enumerate() {
            *next = frames.first().max(*next);
            let needed = if has_stopped { band.first } else { band.last };
            while *next < frames.end() && frames.has_reached(*next, needed, has_stopped) {
                let frame = *next;
                *next += 1;
                if !has_stopped {
                    self.evaluate(layout, frames, frame, at);
                }
                let (projector, stamp) = (&mut self.projectors[at], frames.stamp(frame));
                let stride = (1.0 + projector.cases().added() as f64 / THINNING).min((band.last as f64).sqrt());
                let mut random = fastrand::Rng::with_seed(!stamp.seq << 3 | at as u64);
                if random.f64() * stride < 1.0 {
                    let (trains_all, blends) = (random.u8(..FAR_BEHIND_ONE_IN) == 0, self.blends.settled(at));
                    let is_trained = |target: usize, expert| trains_all || blends[target].needs(expert);
                    let window = frames.window(layout.columns(), frame, band.last);
                    projector.learn(&window, Source { track: track.clone(), stamp }, seq, is_trained);
                }
            }
        }
    }

    pub fn extrapolator<'a>(&'a self, layout: &'a Layout) -> Extrapolator<'a> {
        Extrapolator { layout, projectors: &self.projectors, blends: &self.blends }
    }

    /// Projects a window whose present is at `time`.
    pub fn project(
        &self,
        layout: &Layout,
        mut window: Window,
        time: f64,
        horizon: Horizon,
        method: Method,
    ) -> Projection {
        let steps = horizon.steps();
        self.extrapolator(layout).run(&mut window, steps, method);

        let is_of_use = |projector: &&Projector| projector.band().first <= steps && projector.cases().added() > 0;
        let furthest = self.projectors.iter().rfind(is_of_use).unwrap_or(&self.projectors[0]);
        let (band, precedents) = (furthest.band(), furthest.precedents(&window, COMPARED_PRECEDENTS));
        let (familiarity, branches) = furthest.index().map_or_else(Default::default, |index| {
            let familiarity = index.familiarity(precedents.iter().map(|found| found.neighbour));
            (familiarity, BranchFinder { layout, index, band, projected: &window }.find(&precedents))
        });
        let reader = StepReader::new(layout, &window, time, horizon.reach);
        let alternatives = branches.into_iter().map(|branch| Alternative {
            weight: branch.share,
            steps: reader.values_only(&branch.window, steps.min(band.last)),
        });
        let margins = self.margins(layout, &window, horizon.unit, method);
        Projection {
            features: reader.names(),
            steps: reader.read(&window, steps, |column, step| margins[column].at(step), familiarity),
            alternatives: alternatives.collect(),
            precedents: precedents.iter().take(SHOWN_PRECEDENTS).map(precedent).collect(),
            note: (self.cases().len() < FEW_CASES).then_some("too few frames have been learned for this to be trusted"),
        }
    }

    /// For the last step of each band, the running mean error of `auto`, in standard deviations of the features.
    pub fn errors(&self, layout: &Layout) -> impl Iterator<Item = (usize, f64)> {
        BANDS.iter().enumerate().filter_map(|(at, band)| {
            let spreads = layout.targets().iter().map(|&column| layout.columns()[column].spread);
            let varying = self.blends.settled(at).iter().zip(spreads).filter(|&(_, spread)| spread > 0.0);
            let errors = varying.filter_map(|(blend, spread)| Some(blend.mean_error()? / spread));
            let (sum, count) = errors.fold((0.0, 0.0), |(sum, count), error| (sum + error, count + 1.0));
            (count > 0.0).then_some((band.last, sum / count))
        })
    }

    /// May test the experts from a frame that has just reached the end of a band.
    fn evaluate(&mut self, layout: &Layout, frames: &RecentFrames, frame: u64, last_band: usize) {
        let Some(mut evaluation) = Evaluation::draw(self.extrapolator(layout), frames, frame, last_band) else {
            return;
        };
        let is_settled = frames.is_settled(frame);
        for band in 0..=last_band {
            let (scores, scope) = (evaluation.scores(self.extrapolator(layout), band), self.projectors[band].scope());
            let blends = self.blends.get_mut(band, is_settled);
            for ((blend, &column), scores) in blends.iter_mut().zip(layout.targets()).zip(&scores) {
                if let Some(trial) = evaluation.trial(layout, band, column, scores) {
                    blend.add(&trial, scope);
                }
            }
        }
        if self.projectors[0].scope().kind == ProjectorKind::Blend {
            self.blends.get_mut(0, is_settled).chunks_mut(GROUP).for_each(Blend::update_later_weights);
        }
    }

    /// For each column.
    fn margins(&self, layout: &Layout, window: &Window, unit: StepUnit, method: Method) -> Vec<Margins> {
        let mut margins = Vec::from_iter(layout.columns().iter().map(|_| Margins::default()));
        for (target, &column) in layout.targets().iter().enumerate() {
            let volatility = window.in_own_unit(column, window.volatility(column, &layout.columns()[column]));
            for (band, projector) in self.projectors.iter().enumerate() {
                let blend = &self.blends.get(band, window.is_settled())[target];
                if let Some(margin) = blend.margin(unit, method, projector.scope()) {
                    margins[column].push(projector.band().last, margin * volatility);
                }
            }
        }
        margins
    }
}

impl PendingFrames {
    pub fn starting_at(frame: u64) -> Self {
        Self([frame; BANDS.len()])
    }
}

impl Horizon {
    /// On a track with `pace` seconds between frames.
    pub fn new(extent: Extent, pace: f64) -> Self {
        match extent {
            Extent::Steps(steps) => Self { reach: steps as f64, unit: StepUnit::Frames },
            Extent::Seconds(seconds) => Self { reach: seconds / pace, unit: StepUnit::Seconds },
        }
    }

    pub fn steps(self) -> usize {
        (self.reach - 1e-6).ceil().max(1.0) as usize
    }
}

fn precedent(Found { neighbour, case }: &Found) -> Precedent {
    let Source { track, stamp } = &case.source;
    Precedent { seq: stamp.seq, track: track.clone(), time: stamp.time, distance: neighbour.squared_distance().sqrt() }
}
