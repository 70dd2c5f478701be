//! How strongly the hits of a relation count against chance.
//!
//! The measure is an e-value: the winnings of bets against chance, which stays honest however often it is looked at.
//! The more pairs have been tested, the more each must win.

use super::baseline::Baseline;
use super::catalog::{Catalog, Composite, Fluent, Id};
use super::rates::{Exposure, TypicalGaps};
use super::relation::{Relation, Slack};
use super::settings::VectorSettings;
use super::slack::SlackRule;

/// The accepted risk of a false fluent.
const RISK: f64 = 0.05;
/// The bets are that a relation holds this share of the times that chance would miss.
const BETS: [f64; 5] = [0.1, 0.3, 0.6, 0.85, 0.97];
/// Nothing is taken to be rarer by chance, so that a few coincidences prove little.
const MIN_CHANCE: f64 = 0.005;

/// What is needed to say how often chance alone would relate any two fluents.
#[derive(Clone, Copy)]
pub struct NullModel {
    pub slack: SlackRule,
    exposure: Exposure,
    /// How finely time is told.
    resolution: f64,
}

/// What is claimed of a pair.
#[derive(Clone, Copy)]
pub struct Hypothesis {
    pub relation: Relation,
    /// Whether X is the older (0) or the younger.
    pub x: usize,
    /// The longest pause of an SE.
    pub pause: f64,
    /// The share of occurrences that a shared clock would give the relation.
    pub by_clock: f64,
}

/// A pair as it stands now.
pub struct PairStats<'a> {
    /// The older and the younger.
    pub pair: [&'a Fluent; 2],
    exposure: &'a Exposure,
    pub slack: Slack,
    resolution: f64,
}

impl NullModel {
    #[inline]
    pub fn new(settings: &VectorSettings, exposure: Exposure, gaps: TypicalGaps) -> Self {
        Self { slack: SlackRule::new(settings, gaps.usual), exposure, resolution: gaps.short }
    }

    /// For a pair whose older fluent comes first.
    #[inline]
    pub fn pair<'a>(&'a self, catalog: &'a Catalog, pair: [Id; 2]) -> PairStats<'a> {
        let slack = self.slack.between(catalog, pair);
        PairStats { pair: pair.map(|id| &catalog[id]), exposure: &self.exposure, slack, resolution: self.resolution }
    }

    /// The evidence for a composite that has been accepted.
    pub fn evidence(&self, catalog: &Catalog, id: Id, composite: &Composite) -> f64 {
        let ((pair, x), pause) = (catalog.parts_by_age(composite), self.slack.within(catalog, composite).pause);
        let hypothesis = Hypothesis { relation: composite.relation, x, pause, by_clock: composite.by_clock };
        self.pair(catalog, pair).evidence(&composite.baseline, hypothesis, catalog[id].learned - composite.earlier)
    }

    /// The composites among these, by their evidence.
    pub fn strongest_first(&self, catalog: &Catalog, ids: impl Iterator<Item = Id>) -> Vec<Id> {
        let weigh = |(id, composite)| (self.evidence(catalog, id, composite), id);
        let mut ranked = Vec::from_iter(catalog.composites_among(ids).map(weigh));
        ranked.sort_by(|(x, a), (y, b)| y.total_cmp(x).then(catalog[*a].serial().cmp(&catalog[*b].serial())));
        ranked.into_iter().map(|(_, id)| id).collect()
    }
}

impl PairStats<'_> {
    /// The natural logarithm of the e-value of so many hits since the baseline.
    pub fn evidence(&self, since: &Baseline, hypothesis: Hypothesis, hits: u64) -> f64 {
        let (chance, tries) = (self.chance(since, hypothesis), self.rarer_count(since));
        if chance >= 1.0 {
            return -(BETS.len() as f64).ln();
        }
        let (hits, misses) = (hits.min(tries) as f64, tries.saturating_sub(hits) as f64);
        let winnings = |bet: f64| hits * (1.0 + bet * (1.0 / chance - 1.0)).ln() + misses * (1.0 - bet).ln();
        // The best bet's part of the stake is a lower bound on the mean of them all.
        BETS.map(winnings).into_iter().fold(f64::MIN, f64::max) - (BETS.len() as f64).ln()
    }

    /// The share of the rarer part's occurrences that chance could give the relation.
    pub fn chance(&self, since: &Baseline, Hypothesis { relation, x, pause, by_clock }: Hypothesis) -> f64 {
        let counts = self.counts(since).map(|count| count as f64);
        let length = |at: usize| (self.pair[at].seconds_on - since.seconds_on[at]) / counts[at];
        // The range of offsets between an X and a Y that would give the relation.
        let width = match relation {
            Relation::Swew | Relation::Sweb | Relation::Saew => 2.0 * self.slack.tolerance + self.resolution,
            Relation::Se => self.slack.tolerance + pause + self.resolution,
            Relation::Sbeb => length(0).min(length(1)),
            Relation::Saeb => (length(x) - length(1 - x)).max(length(x) / 2.0),
        };
        // Sensors that only some tracks have can meet only there.
        let watched = [0, 1].map(|at| self.pair[at].seconds_watched - since.seconds_watched[at]);
        let share_watched = (watched[0].max(watched[1]) / (self.exposure.seconds - since.exposure.seconds)).min(1.0);
        let share =
            counts[0].max(counts[1]) * width / (self.exposure.busy_seconds_since(&since.exposure) * share_watched);
        // That is only roughly known, so chance is given two tries. With no time to go by, it explains anything.
        if share < 1.0 { (share * (2.0 - share)).max(by_clock).max(MIN_CHANCE) } else { 1.0 }
    }

    pub fn rarer_count(&self, since: &Baseline) -> u64 {
        let [older, younger] = self.counts(since);
        older.min(younger)
    }

    pub fn baseline(&self) -> Baseline {
        Baseline {
            counts: self.pair.map(|fluent| fluent.learned),
            seconds_on: self.pair.map(|fluent| fluent.seconds_on),
            seconds_watched: self.pair.map(|fluent| fluent.seconds_watched),
            exposure: *self.exposure,
        }
    }

    fn counts(&self, since: &Baseline) -> [u64; 2] {
        [0, 1].map(|at| self.pair[at].learned - since.counts[at])
    }
}

/// The evidence that a variant needs once so many have been tested.
pub fn evidence_needed(tested: u64) -> f64 {
    (tested.max(1) as f64 / RISK).ln()
}
