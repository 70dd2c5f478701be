//! The test of one pair of fluents: how often each relation has been seen. The first time only starts the test.

use super::baseline::Baseline;
use super::catalog::{Fluent, Id, shorter_off_time};
use super::contingency::{Contingency, Edges, Margins};
use super::evidence::{Hypothesis, PairStats};
use super::relation::Relation;
use super::variant::{Variant, VariantSet};
use serde::{Deserialize, Serialize};

/// A relation must take in this share of the rarer part's occurrences.
pub const MIN_SHARE: f64 = 0.3;
const MIN_HITS: u32 = 3;
/// After so many occurrences of each part, a test with no evidence starts over, so that a new pattern is soon found.
const RESTART_AFTER: u64 = 128;

/// A shared clock is never taken to explain more than this, or sensors that truly act as one could not be found.
const MAX_BY_CLOCK: f64 = 0.7;

#[derive(Default, Serialize, Deserialize)]
pub struct PairTest {
    /// The older fluent and the younger, and the serial of the younger, which tells whether they are still those.
    pair: [Id; 2],
    serial: u64,
    baseline: Baseline,
    /// How often each variant has been seen since the baseline, and ever.
    hits: [u32; Variant::COUNT],
    total_hits: [u32; Variant::COUNT],
}

impl PairTest {
    /// Counts the variants that two occurrences have shown, and returns whether the test starts anew.
    pub fn count(&mut self, shown: VariantSet, ids: [Id; 2], stats: &PairStats, all: &Margins) -> bool {
        let is_new = (self.pair, self.serial) != (ids, stats.pair[1].serial());
        if is_new {
            *self = Self { pair: ids, serial: stats.pair[1].serial(), ..Self::default() };
        }
        for variant in shown.iter().map(Variant::index) {
            self.total_hits[variant] = self.total_hits[variant].saturating_add(1);
            self.hits[variant] = self.hits[variant].saturating_add(1);
        }
        let has_failed = || {
            stats.rarer_count(&self.baseline) >= RESTART_AFTER
                && !Variant::all().any(|variant| self.has_evidence(variant, stats, all))
        };
        let starts = is_new || has_failed();
        if starts {
            self.restart(stats.baseline());
        }
        starts
    }

    pub fn restart(&mut self, baseline: Baseline) {
        (self.baseline, self.hits) = (baseline, [0; Variant::COUNT]);
    }

    pub fn pair(&self) -> [Id; 2] {
        self.pair
    }

    pub fn baseline(&self) -> Baseline {
        self.baseline
    }

    pub fn hits(&self, variant: Variant) -> u32 {
        self.hits[variant.index()]
    }

    /// Whether the variant is common enough to matter. A longer pause must add much to the one before it.
    #[inline]
    pub fn is_common(&self, variant: Variant, stats: &PairStats) -> bool {
        let hits = self.hits(variant);
        hits >= MIN_HITS
            && f64::from(hits) >= MIN_SHARE * stats.rarer_count(&self.baseline) as f64
            && variant
                .with_shorter_pause()
                .is_none_or(|shorter| u64::from(hits) * 2 >= u64::from(self.hits(shorter)) * 3)
    }

    pub fn hypothesis(&self, variant: Variant, stats: &PairStats, all: &Margins) -> Hypothesis {
        let (relation, x) = (variant.relation(), variant.x());
        // Sensors that are polled or strobed together meet often, but each meets all the others just as often.
        let are_sensors = stats.pair.iter().all(|part| part.depth == 0);
        let tables =
            self.tables(relation, x, stats.pair, all).filter(|table| are_sensors && table.edges.has_no_order());
        let expected = tables.map(|table| table.expected_from_others()).reduce(f64::min).unwrap_or(0.0);
        let by_clock =
            (2.0 * expected / stats.pair[0].learned.min(stats.pair[1].learned).max(1) as f64).min(MAX_BY_CLOCK);
        Hypothesis { relation, x, pause: variant.pause(stats.slack, shorter_off_time(stats.pair)), by_clock }
    }

    pub fn evidence(&self, variant: Variant, stats: &PairStats, all: &Margins) -> f64 {
        stats.evidence(&self.baseline, self.hypothesis(variant, stats, all), self.hits(variant).into())
    }

    /// Cohen's tables for a relation whose X is this one of the pair.
    pub fn tables(
        &self,
        relation: Relation,
        x: usize,
        pair: [&Fluent; 2],
        all: &Margins,
    ) -> impl Iterator<Item = Contingency> {
        relation.edges().iter().map(move |&(edges, first)| {
            let has_them = |variant: &Variant| {
                let fits = |&(other, place): &(Edges, usize)| {
                    other == edges && (edges.has_no_order() || variant.order([0, 1])[place] == x ^ first)
                };
                variant.is_in_tables() && variant.relation().edges().iter().any(fits)
            };
            let both = Variant::all().filter(has_them).map(|variant| u64::from(self.total_hits[variant.index()])).sum();
            Contingency::new(edges, first, both, [&pair[x].margins, &pair[1 - x].margins], all)
        })
    }

    /// Cohen's rule.
    pub fn is_significant(&self, variant: Variant, stats: &PairStats, all: &Margins) -> bool {
        let mut tables = self.tables(variant.relation(), variant.x(), stats.pair, all);
        variant.with_shorter_pause().is_none()
            && self.total_hits[variant.index()] >= MIN_HITS
            && tables.all(|table| table.is_significant())
    }

    fn has_evidence(&self, variant: Variant, stats: &PairStats, all: &Margins) -> bool {
        self.is_common(variant, stats) && self.evidence(variant, stats, all) > 0.0
    }
}
