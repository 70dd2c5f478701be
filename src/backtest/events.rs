//! Scoring the next percept, or the next change of a vector.

use super::baselines::{Baseline, NumberedEvents};
use super::plan::Plan;
use super::ranked::{RANKS, Ranked};
use super::scoreboard::{Column, Row, Scoreboard, learning_curve};
use crate::model::{Model, Settings};
use crate::observation::{Content, Observation};
use cpu_time::ThreadTime;
use strum::VariantArray;

const COLUMNS: [Column; 6] = [
    Column { key: "top1", title: "Top-1 %", decimals: 1 },
    Column { key: "standard_error", title: "± SE", decimals: 1 },
    Column { key: "top5", title: "Top-5 %", decimals: 1 },
    Column { key: "no_match", title: "No match", decimals: 0 },
    Column { key: "cpu_ms", title: "CPU ms", decimals: 1 },
    Column { key: "cpu_ms_per_100", title: "Per 100", decimals: 2 },
];
/// How many records go by between reports of progress.
const PROGRESS_EVERY: usize = 256;

pub fn scoreboard(batches: &[&[Observation]], plan: &Plan, progress: &dyn Fn(usize)) -> Scoreboard {
    let (mut rows, mut scored) = (Vec::new(), 0);
    let mut add_row = |name: String, is_baseline, rank_batch: &dyn Fn(usize) -> Vec<Ranked>| {
        let started = ThreadTime::now();
        let results: Vec<_> = (0..batches.len()).map(rank_batch).collect();
        let values = measures(&results, started.elapsed().as_secs_f64() * 1e3);
        if rows.is_empty() {
            scored = results.iter().map(Vec::len).sum();
        }
        rows.push(Row {
            name,
            is_baseline,
            values: values.into(),
            curve: learning_curve(
                results.iter().flatten().map(|result| (result.seq, 100.0 * f64::from(result.is_hit()))),
            ),
        });
    };
    for &predictor in &plan.predictors {
        let mut settings = plan.settings.clone();
        settings.percepts.predictor = predictor;
        add_row(predictor.to_string(), false, &|batch| rank_by_model(batches[batch], &settings, progress));
    }
    let events: Vec<_> = batches.iter().map(|batch| NumberedEvents::new(batch, &plan.settings)).collect();
    for baseline in Baseline::VARIANTS {
        add_row(baseline.to_string(), true, &|batch| baseline.rank(&events[batch]));
    }
    let contents = || batches.iter().copied().flatten().filter_map(|observation| observation.content.as_ref());
    let is_percept = |content: &Content| matches!(content, Content::Percept(_));
    let kind = match (contents().all(is_percept), contents().any(is_percept)) {
        (true, _) => "percepts",
        (_, true) => "percepts and changing vectors",
        _ => "changing vectors",
    };
    Scoreboard { kind, scored, batches: batches.len(), columns: &COLUMNS, rows }
}

fn rank_by_model(batch: &[Observation], settings: &Settings, progress: &dyn Fn(usize)) -> Vec<Ranked> {
    let (mut model, mut results) = (Model::new(settings), Vec::new());
    for chunk in batch.chunks(PROGRESS_EVERY) {
        for observation in chunk {
            if let Some(score) = model.observe(observation, RANKS).score {
                results.push(Ranked { seq: model.seq() as usize, rank: score.rank, is_unmatched: score.is_unmatched });
            }
        }
        progress(chunk.len());
    }
    results
}

fn measures(batches: &[Vec<Ranked>], cpu_ms: f64) -> [Option<f64>; COLUMNS.len()] {
    let count =
        |is_counted: fn(&Ranked) -> bool| batches.iter().flatten().filter(|result| is_counted(result)).count() as f64;
    let all = count(|_| true);
    let top1 = count(Ranked::is_hit) / all;
    // Of a ratio, so that a short batch counts for less. With equal batches it is the usual standard error of a mean.
    let excess = |batch: &Vec<Ranked>| batch.iter().map(|result| f64::from(result.is_hit()) - top1).sum::<f64>();
    let samples = batches.iter().filter(|batch| !batch.is_empty()).count() as f64;
    let squares: f64 = batches.iter().map(|batch| excess(batch).powi(2)).sum();
    [
        Some(100.0 * top1),
        (samples > 1.0).then(|| 100.0 * (squares * samples / (samples - 1.0)).sqrt() / all),
        Some(100.0 * count(|result| result.rank.is_some()) / all),
        Some(count(|result| result.is_unmatched)),
        Some(cpu_ms),
        Some(100.0 * cpu_ms / all),
    ]
}
