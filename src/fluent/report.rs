//! Fluents as a user reads them.

use super::Learner;
use super::catalog::{Composite, Id};
use super::evidence::{Hearing, Thesis, evidence_needed};
use super::tables::Contingency;
use super::tempo::quantile;
use super::trial::{Claim, Trial};
use crate::observation::Name;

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

/// A relation that has not been accepted.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    /// As it would be listed.
    pub expression: String,
    /// How often it has been seen in its trial.
    pub count: u64,
    /// The share of the rarer part's occurrences that this is.
    pub share: f64,
    /// The share that chance could explain.
    pub chance: f64,
    /// The natural logarithm of the odds that it has built up against chance.
    pub evidence: f64,
}

impl Learner {
    /// One plain fluent for each pattern, with the strongest evidence first.
    pub fn fluents(&self) -> impl Iterator<Item = Description> {
        self.by_evidence(self.listed.iter().copied()).into_iter().filter_map(|id| self.describe(id))
    }

    /// The `top` relations that are nearest to acceptance.
    pub fn candidates(&self, top: usize) -> Vec<Candidate> {
        let is_current = |trial: &&Trial| {
            self.trials.get(self.trial_key(trial.pair)).is_some_and(|found| std::ptr::eq(found, *trial))
        };
        let mut best = Vec::from_iter(self.trials.values().filter(is_current).filter_map(|trial| {
            let hearing = self.hearing(trial.pair);
            let seen = Claim::all().filter(|&claim| trial.hits(claim) > 0);
            let weighed = seen.map(|claim| (trial.evidence(claim, &hearing, &self.margins), claim, trial));
            weighed.min_by(|a, b| b.0.total_cmp(&a.0))
        }));
        let age = |trial: &Trial| trial.pair.map(|id| self.catalog[id].serial);
        let order = |a: &(f64, Claim, &Trial), b: &(f64, Claim, &Trial)| {
            b.0.total_cmp(&a.0).then_with(|| age(a.2).cmp(&age(b.2)))
        };
        if top < best.len() {
            best.select_nth_unstable_by(top, order);
            best.truncate(top);
        }
        best.sort_by(order);
        best.into_iter().map(|(evidence, claim, trial)| self.candidate(trial, claim, evidence)).collect()
    }

    fn candidate(&self, trial: &Trial, claim: Claim, evidence: f64) -> Candidate {
        let hearing = self.hearing(trial.pair);
        let (_, expression) = self.catalog.spell(claim.relation(), claim.order(trial.pair));
        let (count, rarer) = (u64::from(trial.hits(claim)), hearing.rarer_count(&trial.baseline));
        let chance = hearing.chance(&trial.baseline, trial.thesis(claim, &hearing, &self.margins));
        Candidate {
            expression: expression.into(),
            count,
            share: count as f64 / rarer.max(count) as f64,
            chance,
            evidence,
        }
    }

    /// The evidence that a relation needs now.
    pub fn evidence_needed(&self) -> f64 {
        evidence_needed(self.proposals)
    }

    pub(super) fn describe(&self, id: Id) -> Option<Description> {
        let fluent = &self.catalog[id];
        let composite = fluent.composite.as_ref()?;
        let (pair, x) = self.by_age(composite);
        let trial = self.trials.get(self.trial_key(pair));
        let mut sensors: Vec<_> = fluent.sensors.iter().map(|&sensor| self.catalog[sensor].name.clone()).collect();
        sensors.sort();
        let durations = fluent
            .occurrences
            .iter()
            .rev()
            .take(63)
            .map(|occurrence| (occurrence.span.end - occurrence.span.start) as f32);
        Some(Description {
            expression: fluent.name.clone(),
            sentence: self.sentence(id),
            sensors,
            depth: fluent.depth,
            count: fluent.occurrences.count(),
            evidence: self.evidence(id, composite),
            duration: quantile(durations, 2),
            parts: composite.parts.map(|part| self.catalog[part].expression()),
            tables: trial
                .into_iter()
                .flat_map(|trial| trial.tables(composite.relation, x, pair.map(|id| &self.catalog[id]), &self.margins))
                .collect(),
        })
    }

    pub(super) fn evidence(&self, id: Id, composite: &Composite) -> f64 {
        let ((pair, x), hits) = (self.by_age(composite), self.catalog[id].learned - composite.earlier);
        let pause = self.slack_within(composite, self.usual_gap).pause;
        self.hearing(pair).evidence(
            &composite.baseline,
            Thesis { relation: composite.relation, x, pause, by_clock: composite.by_clock },
            hits,
        )
    }

    fn sentence(&self, id: Id) -> String {
        let Some(composite) = &self.catalog[id].composite else { return self.catalog[id].name.to_string() };
        let phrase = |part: Id| {
            if self.catalog[part].depth == 0 { self.sentence(part) } else { format!("[{}]", self.sentence(part)) }
        };
        composite.relation.sentence(&phrase(composite.parts[0]), &phrase(composite.parts[1]))
    }

    pub(super) fn hearing(&self, pair: [Id; 2]) -> Hearing<'_> {
        Hearing {
            pair: pair.map(|id| &self.catalog[id]),
            exposure: &self.exposure,
            slack: self.slack(pair, self.usual_gap),
            grain: self.grain,
        }
    }

    /// The parts with the elder first, and which of them is X.
    fn by_age(&self, composite: &Composite) -> ([Id; 2], usize) {
        let [x, y] = composite.parts;
        if self.catalog[x].serial < self.catalog[y].serial { ([x, y], 0) } else { ([y, x], 1) }
    }
}
