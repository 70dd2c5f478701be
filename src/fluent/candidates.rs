//! The pairs of fluents whose relations are being tested.

use super::catalog::{Catalog, Id};
use super::contingency::{Margins, Side};
use super::evidence::{NullModel, evidence_needed};
use super::pair_test::PairTest;
use super::settings::Acceptance;
use super::slack::SlackRule;
use super::variant::{Variant, VariantSet};
use crate::hash::key;
use crate::table::{Table, TableSize};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Candidates {
    /// By the serials of the pair, the older first.
    tests: Table<PairTest>,
    /// How many variants have ever been tested. The more there are, the more evidence each needs.
    tested: u64,
    /// Those of all pairs together.
    margins: Margins,
}

/// A relation that has not been accepted.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    /// As it would be listed.
    pub expression: String,
    /// How often it has been seen since its test began.
    pub count: u64,
    /// The share of the rarer part's occurrences that this is.
    pub share: f64,
    /// The share that chance could explain.
    pub chance: f64,
    /// The natural logarithm of the odds that it has built up against chance.
    pub evidence: f64,
}

/// A pair's variant with the most evidence.
struct Ranked<'a> {
    test: &'a PairTest,
    variant: Variant,
    evidence: f64,
}

impl Candidates {
    pub fn new(limit: usize) -> Self {
        Self { tests: Table::new(limit), tested: 0, margins: Margins::default() }
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.tests.set_limit(limit);
    }

    pub fn size(&self) -> TableSize {
        self.tests.size()
    }

    pub fn margins(&self) -> &Margins {
        &self.margins
    }

    pub fn evidence_needed(&self) -> f64 {
        evidence_needed(self.tested)
    }

    /// The test of a pair, whose older fluent comes first.
    pub fn get(&self, catalog: &Catalog, pair: [Id; 2]) -> Option<&PairTest> {
        self.tests.get(pair_key(catalog, pair))
    }

    /// Counts that two occurrences of a pair have `shown` these variants, and returns those that now pass.
    #[inline]
    pub fn test(
        &mut self,
        pair: [Id; 2],
        shown: VariantSet,
        catalog: &mut Catalog,
        null: &NullModel,
        acceptance: Acceptance,
    ) -> VariantSet {
        self.count_edges(pair, shown, catalog);
        let (test, stats) = (self.tests.write(pair_key(catalog, pair)), null.pair(catalog, pair));
        self.tested += Variant::COUNT as u64 * u64::from(test.count(shown, pair, &stats, &self.margins));
        shown.filter(|variant| match acceptance {
            Acceptance::EValue => {
                test.is_common(variant, &stats)
                    && test.evidence(variant, &stats, &self.margins) >= evidence_needed(self.tested)
            }
            Acceptance::ChiSquare => test.is_significant(variant, &stats, &self.margins),
        })
    }

    /// Starts over with each pair whose slack is narrower than it was `before`. Hits that the wider one let through
    /// would pass for evidence against the smaller chance.
    pub fn restart_narrowed(&mut self, catalog: &Catalog, before: SlackRule, null: &NullModel) {
        for test in self.tests.values_mut() {
            let stats = null.pair(catalog, test.pair());
            if stats.slack.is_narrower_than(before.between(catalog, test.pair())) {
                test.restart(stats.baseline());
                self.tested += Variant::COUNT as u64;
            }
        }
    }

    /// The `top` relations that are nearest to acceptance.
    pub fn best(&self, top: usize, catalog: &Catalog, null: &NullModel) -> Vec<Candidate> {
        let is_current =
            |test: &&PairTest| self.get(catalog, test.pair()).is_some_and(|found| std::ptr::eq(found, *test));
        let mut best = Vec::from_iter(self.tests.values().filter(is_current).filter_map(|test| {
            let stats = null.pair(catalog, test.pair());
            let seen = Variant::all().filter(|&variant| test.hits(variant) > 0);
            let ranked =
                seen.map(|variant| Ranked { test, variant, evidence: test.evidence(variant, &stats, &self.margins) });
            ranked.min_by(|a, b| b.evidence.total_cmp(&a.evidence))
        }));
        let age = |ranked: &Ranked| ranked.test.pair().map(|id| catalog[id].serial());
        let order = |a: &Ranked, b: &Ranked| b.evidence.total_cmp(&a.evidence).then_with(|| age(a).cmp(&age(b)));
        if top < best.len() {
            best.select_nth_unstable_by(top, order);
            best.truncate(top);
        }
        best.sort_by(order);
        best.into_iter().map(|ranked| self.describe(ranked, catalog, null)).collect()
    }

    fn describe(&self, Ranked { test, variant, evidence }: Ranked, catalog: &Catalog, null: &NullModel) -> Candidate {
        let stats = null.pair(catalog, test.pair());
        let (_, expression) = catalog.expression_of(variant.relation(), variant.order(test.pair()));
        let (count, rarer) = (u64::from(test.hits(variant)), stats.rarer_count(&test.baseline()));
        let chance = stats.chance(&test.baseline(), test.hypothesis(variant, &stats, &self.margins));
        Candidate {
            expression: expression.into(),
            count,
            share: count as f64 / rarer.max(count) as f64,
            chance,
            evidence,
        }
    }

    fn count_edges(&mut self, pair: [Id; 2], shown: VariantSet, catalog: &mut Catalog) {
        for variant in shown.iter().filter(|variant| variant.is_in_tables()) {
            let parts = variant.order(pair);
            for &(edges, first) in variant.relation().edges() {
                catalog[parts[first]].margins.count(edges, Side::First);
                catalog[parts[1 - first]].margins.count(edges, Side::Second);
                // The whole is counted as its parts are, so that its margins add up.
                self.margins.count(edges, Side::First);
                self.margins.count(edges, Side::Second);
            }
        }
    }
}

#[inline]
fn pair_key(catalog: &Catalog, [older, younger]: [Id; 2]) -> u64 {
    key!(catalog[older].serial(), catalog[younger].serial())
}
