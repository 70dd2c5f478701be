//! Scoring the next percept, or the next change of a vector.

use super::baselines::{Baseline, Script};
use super::{Column, Plan, Row, Scoreboard, curve};
use crate::model::{Model, Settings};
use crate::observation::{Content, Observation};
use cpu_time::ThreadTime;
use strum::VariantArray;

pub const RANKS: usize = 5;
const COLUMNS: [Column; 6] = [
    Column { key: "top1", title: "Top-1 %", decimals: 1 },
    Column { key: "standard_error", title: "± SE", decimals: 1 },
    Column { key: "top5", title: "Top-5 %", decimals: 1 },
    Column { key: "no_match", title: "No match", decimals: 0 },
    Column { key: "cpu_ms", title: "CPU ms", decimals: 1 },
    Column { key: "cpu_ms_per_100", title: "Per 100", decimals: 2 },
];
/// How many records go by between reports of progress.
const STRIDE: usize = 256;

/// How one observation was predicted.
pub struct Mark {
    /// Its number in its batch, from 1.
    pub seq: usize,
    pub rank: Option<usize>,
    pub is_unmatched: bool,
}

pub fn scoreboard(batches: &[&[Observation]], plan: &Plan, progress: &dyn Fn(usize)) -> Scoreboard {
    let (mut rows, mut scored) = (Vec::new(), 0);
    let mut enter = |name: String, is_baseline, mark_batch: &dyn Fn(usize) -> Vec<Mark>| {
        let started = ThreadTime::now();
        let marks: Vec<_> = (0..batches.len()).map(mark_batch).collect();
        let values = measures(&marks, started.elapsed().as_secs_f64() * 1e3);
        if rows.is_empty() {
            scored = marks.iter().map(Vec::len).sum();
        }
        rows.push(Row {
            name,
            is_baseline,
            values: values.into(),
            curve: curve(marks.iter().flatten().map(|mark| (mark.seq, 100.0 * f64::from(mark.is_hit())))),
        });
    };
    for &predictor in &plan.predictors {
        let mut settings = plan.settings.clone();
        settings.percepts.predictor = predictor;
        enter(predictor.to_string(), false, &|batch| mark(batches[batch], &settings, progress));
    }
    let scripts: Vec<_> = batches.iter().map(|batch| Script::new(batch, &plan.settings)).collect();
    for baseline in Baseline::VARIANTS {
        enter(baseline.to_string(), true, &|batch| baseline.mark(&scripts[batch]));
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

fn mark(batch: &[Observation], settings: &Settings, progress: &dyn Fn(usize)) -> Vec<Mark> {
    let (mut model, mut marks) = (Model::new(settings), Vec::new());
    for stretch in batch.chunks(STRIDE) {
        for observation in stretch {
            if let Some(score) = model.observe(observation, RANKS).score {
                marks.push(Mark { seq: model.seq() as usize, rank: score.rank, is_unmatched: score.is_unmatched });
            }
        }
        progress(stretch.len());
    }
    marks
}

fn measures(batches: &[Vec<Mark>], cpu_ms: f64) -> [Option<f64>; COLUMNS.len()] {
    let count = |is_counted: fn(&Mark) -> bool| batches.iter().flatten().filter(|mark| is_counted(mark)).count() as f64;
    let all = count(|_| true);
    let top1 = count(Mark::is_hit) / all;
    // Of a ratio, so that a short batch counts for less. With equal batches it is the usual standard error of a mean.
    let excess = |batch: &Vec<Mark>| batch.iter().map(|mark| f64::from(mark.is_hit()) - top1).sum::<f64>();
    let samples = batches.iter().filter(|batch| !batch.is_empty()).count() as f64;
    let squares: f64 = batches.iter().map(|batch| excess(batch).powi(2)).sum();
    [
        Some(100.0 * top1),
        (samples > 1.0).then(|| 100.0 * (squares * samples / (samples - 1.0)).sqrt() / all),
        Some(100.0 * count(|mark| mark.rank.is_some()) / all),
        Some(count(|mark| mark.is_unmatched)),
        Some(cpu_ms),
        Some(100.0 * cpu_ms / all),
    ]
}

impl Mark {
    fn is_hit(&self) -> bool {
        self.rank == Some(1)
    }
}
