//! Fluents as a user reads them.

use super::candidates::Candidates;
use super::catalog::{Catalog, Id};
use super::contingency::Contingency;
use super::evidence::NullModel;
use super::rates::{MEDIAN, quantile};
use crate::observation::Name;

/// A fluent's duration is the median of so many of its last occurrences.
const DURATION_SAMPLES: usize = 63;

/// A composite fluent.
#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    /// Such as `(SE (SWEW forward push) stall)`.
    pub expression: Name,
    /// The same in words.
    pub sentence: String,
    /// The sensors in it, sorted.
    pub sensors: Vec<Name>,
    /// 1 for a pair of sensors.
    pub depth: u8,
    /// How often it has occurred.
    pub count: u64,
    /// The natural logarithm of the odds that it has built up against chance.
    pub evidence: f64,
    /// The median seconds of its recent occurrences.
    pub duration: f64,
    /// Its two parts, as expressions.
    pub parts: [String; 2],
    /// Cohen's tables.
    pub tables: Vec<Contingency>,
}

impl Description {
    /// None unless it is a composite.
    pub(super) fn new(id: Id, catalog: &Catalog, candidates: &Candidates, null: &NullModel) -> Option<Self> {
        let fluent = &catalog[id];
        let composite = fluent.composite.as_ref()?;
        let (pair, x) = catalog.parts_by_age(composite);
        let tables = (candidates.get(catalog, pair).into_iter())
            .flat_map(|test| test.tables(composite.relation, x, pair.map(|id| &catalog[id]), candidates.margins()));
        let mut sensors: Vec<_> = fluent.sensors().iter().map(|&sensor| catalog[sensor].name.clone()).collect();
        sensors.sort();
        let recent = fluent.occurrences.iter().rev().take(DURATION_SAMPLES);
        Some(Self {
            expression: fluent.name.clone(),
            sentence: sentence(catalog, id),
            sensors,
            depth: fluent.depth,
            count: fluent.occurrences.count(),
            evidence: null.evidence(catalog, id, composite),
            duration: quantile(recent.map(|occurrence| (occurrence.span.end - occurrence.span.start) as f32), MEDIAN),
            parts: composite.parts.map(|part| catalog[part].expression()),
            tables: tables.collect(),
        })
    }
}

fn sentence(catalog: &Catalog, id: Id) -> String {
    let Some(composite) = &catalog[id].composite else { return catalog[id].name.to_string() };
    let [x, y] = composite.parts.map(|part| match catalog[part].is_sensor() {
        true => sentence(catalog, part),
        false => format!("[{}]", sentence(catalog, part)),
    });
    composite.relation.sentence(&x, &y)
}
