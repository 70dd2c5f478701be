//! `portent eval` and `portent paper`: backtests of a file, and of the simulated dungeon.

use super::files::{self, ReadFlags};
use super::settings::{self, Patch};
use super::{advice, chart, output, scoreboard};
use crate::backtest::{self, Plan};
use crate::ingest::{self, Ingested, Purpose};
use crate::input;
use crate::mapping::Kind;
use crate::model::Settings;
use crate::observation::Observation;
use crate::percept::Predictor;
use crate::streams::Terms;
use crate::worlds::Dungeon;
use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use strum::VariantArray;

#[derive(clap::Args)]
pub struct EvalFlags {
    /// JSON, JSON Lines, atoms or a table, gzipped or not; - is standard input
    file: PathBuf,
    #[command(flatten)]
    reading: ReadFlags,
    /// Short for --kind frames
    #[arg(long, conflicts_with = "kind")]
    frames: bool,
    /// Forget everything after each N observations, and give the standard error over those batches
    #[arg(long, value_name = "N")]
    clear_every: Option<NonZeroUsize>,
    #[command(flatten)]
    shared: SharedFlags,
}

#[derive(clap::Args)]
pub struct PaperFlags {
    /// How many times to begin with an empty memory
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = clap::value_parser!(u16).range(1..=1_000))]
    batches: u16,
    /// How many percepts each batch has
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    percepts: u32,
    #[command(flatten)]
    shared: SharedFlags,
}

#[derive(clap::Args)]
struct SharedFlags {
    /// The predictors to compare, separated by commas
    #[arg(long, short, value_name = "NAMES", value_delimiter = ',', value_parser = predictors())]
    predictor: Vec<Vec<Predictor>>,
    #[arg(long, value_name = "SETTINGS", value_parser = settings::patch, help = settings::HELP)]
    settings: Vec<Patch>,
    /// Add noise: each observation trades places with the next on its track with this probability
    #[arg(long, value_name = "P", default_value_t = 0.0, value_parser = probability)]
    swap: f64,
    /// Fixes all that is random
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print JSON in place of a table
    #[arg(long)]
    json: bool,
    /// Draw the learning curves in this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

pub fn eval(EvalFlags { file, mut reading, frames, clear_every, shared }: EvalFlags) -> anyhow::Result<()> {
    reading.kind = reading.kind.or(frames.then_some(Kind::Frames));
    let settings = shared.settings()?;
    let observations = read(&file, reading, &settings).with_context(|| format!("cannot read {file:?}"))?;
    shared.run(observations, clear_every, &[settings.percepts.predictor])
}

pub fn paper(PaperFlags { batches, percepts, shared }: PaperFlags) -> anyhow::Result<()> {
    let len = usize::from(batches) * percepts as usize;
    anyhow::ensure!(
        len <= input::MAX_RECORDS,
        "{len} percepts in all are too many; the limit is {}",
        input::MAX_RECORDS
    );
    let observations = Dungeon::new(shared.seed).take(len).collect();
    shared.run(observations, NonZeroUsize::new(percepts as usize), Predictor::VARIANTS)
}

impl SharedFlags {
    /// Settings that cannot be used are a mistake in the command.
    fn settings(&self) -> Result<Settings, clap::Error> {
        let mistake = |error| clap::Error::raw(ErrorKind::InvalidValue, format!("{}\n", output::harmless(error)));
        settings::merged(Settings::default(), &self.settings).map_err(mistake)
    }

    fn run(
        self,
        observations: Vec<Observation>,
        clear_every: Option<NonZeroUsize>,
        default_predictors: &[Predictor],
    ) -> anyhow::Result<()> {
        let settings = self.settings()?;
        let Self { predictor, swap, seed, json, svg, .. } = self;
        let predictors = if predictor.is_empty() { default_predictors.into() } else { predictor.concat() };
        let plan = Plan { settings, predictors, clear_every, swap, seed };
        let bar = ProgressBar::new((observations.len() * plan.predictors.len()) as u64)
            .with_style(ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left")?);
        let board = backtest::run(observations, &plan, |records| bar.inc(records as u64));
        bar.finish_and_clear();
        let board = board?;
        let text = if json { scoreboard::json(&board) } else { scoreboard::table(&board) };
        // The chart is drawn even if nobody reads the table to its end.
        let printed = output::print(text);
        if let Some(path) = svg {
            std::fs::write(&path, chart::svg(&board)?).with_context(|| format!("cannot write {path:?}"))?;
        }
        Ok(printed?)
    }
}

fn read(path: &Path, flags: ReadFlags, settings: &Settings) -> anyhow::Result<Vec<Observation>> {
    let mut bytes = Vec::new();
    files::open(path, &ProgressBar::hidden())?.read_to_end(&mut bytes)?;
    let mut plan = flags.plan(settings);
    let start = input::opening(&bytes[..], plan.encoding)?.0;
    plan.kind = flags.kind.unwrap_or_else(|| input::kind_of(&bytes, &plan));
    advice::print_notes(&start, &files::decoded(&plan));
    let Ingested { observations, report, .. } =
        ingest::ingest(&bytes, &plan, &Terms::new(settings.clone()), Purpose::Trial)?;
    files::print_omissions(&report.omissions);
    report.warnings.iter().for_each(files::warn);
    files::warn_out_of_order(report.out_of_order as u64);
    Ok(observations)
}

fn predictors() -> impl TypedValueParser<Value = Vec<Predictor>> {
    PossibleValuesParser::new(Predictor::VARIANTS.iter().map(<&str>::from).chain(["all"]))
        .map(|name| name.parse().map_or_else(|_| Predictor::VARIANTS.into(), |predictor| vec![predictor]))
}

fn probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1.0).contains(number)).ok_or("must be a number from 0 to 1")
}
