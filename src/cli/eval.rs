//! `portent eval` and `portent paper`: backtests of a file, and of the simulated dungeon.

use super::{chart, scoreboard};
use crate::backtest::{self, Plan};
use crate::input::{self, InputError};
use crate::model::Settings;
use crate::observation::Observation;
use crate::percept::Predictor;
use crate::streams::Schema;
use crate::worlds::Dungeon;
use anyhow::{Context, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{ErrorKind, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use strum::VariantArray;

#[derive(clap::Args)]
pub struct EvalFlags {
    /// Records as they would be posted: JSON, JSON Lines or atoms. A name in .gz is unpacked, and - is standard input
    file: PathBuf,
    /// Read `values` as frames even if they could all be the states of sensors
    #[arg(long)]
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
    /// The predictors to compare, parted by commas
    #[arg(long, short, value_name = "NAMES", value_delimiter = ',', value_parser = predictors())]
    predictor: Vec<Vec<Predictor>>,
    /// A stream's settings, such as '{"percepts": {"window": 60}}'
    #[arg(long, value_name = "JSON", value_parser = settings)]
    settings: Option<Settings>,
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

pub fn eval(EvalFlags { file, frames, clear_every, shared }: EvalFlags) -> anyhow::Result<()> {
    let observations = read(&file, frames).with_context(|| format!("cannot read {file:?}"))?;
    let predictor = shared.settings.clone().unwrap_or_default().percepts.predictor;
    shared.run(observations, clear_every, &[predictor])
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
    fn run(
        self,
        observations: Vec<Observation>,
        clear_every: Option<NonZeroUsize>,
        default_predictors: &[Predictor],
    ) -> anyhow::Result<()> {
        let Self { predictor, settings, swap, seed, json, svg } = self;
        let predictors = if predictor.is_empty() { default_predictors.into() } else { predictor.concat() };
        let plan = Plan { settings: settings.unwrap_or_default(), predictors, clear_every, swap, seed };
        Schema::default()
            .under(&plan.settings)
            .after(&observations, &plan.settings)
            .map_err(|error| anyhow!(harmless(error)))?;
        let bar = ProgressBar::new((observations.len() * plan.predictors.len()) as u64)
            .with_style(ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left")?);
        let board = backtest::run(observations, &plan, |records| bar.inc(records as u64));
        bar.finish_and_clear();
        let board = board?;
        let text = if json { scoreboard::json(&board) } else { scoreboard::table(&board) };
        match writeln!(std::io::stdout(), "{text}") {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => return Err(error.into()),
            _ => {}
        }
        svg.map_or(Ok(()), |path| {
            std::fs::write(&path, chart::svg(&board)?).with_context(|| format!("cannot write {path:?}"))
        })
    }
}

fn read(path: &Path, are_frames: bool) -> anyhow::Result<Vec<Observation>> {
    let mut source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
        source = Box::new(flate2::read::MultiGzDecoder::new(source));
    }
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    let parse = |text: &str| match if are_frames { input::frames(text) } else { input::records(text) } {
        Err(InputError::Invalid { field: Some(field), .. }) if field.starts_with("values.") => input::frames(text),
        outcome => outcome,
    };
    input::text(&bytes).and_then(|text| parse(&text)).map_err(|error| anyhow!(harmless(error)))
}

/// A message may quote the input, whose control characters must not reach a terminal.
fn harmless(message: impl ToString) -> String {
    let escape = |it: char| if it.is_control() { it.escape_default().to_string() } else { it.into() };
    message.to_string().chars().map(escape).collect()
}

fn predictors() -> impl TypedValueParser<Value = Vec<Predictor>> {
    PossibleValuesParser::new(Predictor::VARIANTS.iter().map(<&str>::from).chain(["all"]))
        .map(|name| name.parse().map_or_else(|_| Predictor::VARIANTS.into(), |predictor| vec![predictor]))
}

fn settings(json: &str) -> Result<Settings, String> {
    let patch = serde_json::from_str(json).map_err(|error| format!("expected a JSON object: {}", harmless(error)))?;
    Settings::default().merged(&patch).map_err(harmless)
}

fn probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1.0).contains(number)).ok_or("must be a number from 0 to 1")
}
