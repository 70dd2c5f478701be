//! Testing whether two fluents are related more often than chance would have it.
//!
//! The first sighting of a pair only proposes it, and later ones are the evidence. That is an e-value: the winnings of
//! bets against chance, which stays honest however often it is looked at. The more pairs have been proposed, the more
//! each must win.

use super::catalog::{Fluent, Id};
use super::relation::{Relation, Slack};
use super::tables::{Contingency, Edges, Margins};
use super::tempo::Exposure;
use serde::{Deserialize, Serialize};

/// The accepted risk of a false fluent.
const RISK: f64 = 0.05;
/// Chance is only roughly known, so a relation must beat this multiple of it.
const MARGIN: f64 = 2.0;
/// The further multiples that are bet on, with their natural logarithms.
const BETS: [(f64, f64); 5] = [(1.5, 0.405), (3.0, 1.098), (10.0, 2.302), (30.0, 3.401), (100.0, 4.605)];
/// The logarithm of their number, over which the stake is spread.
const LN_BETS: f64 = 1.61;
/// A relation must take in this share of the rarer part's occurrences.
pub const MIN_SHARE: f64 = 0.3;
const MIN_HITS: u32 = 3;
/// After so many occurrences of each part, a trial with no promise starts over, so that a new habit is soon found.
const PATIENCE: u64 = 128;

/// The relations that are tested, each with how far it reaches as a share of its parts' typical time off. People take
/// their time, so an SE is also tried with longer pauses.
const FORMS: [(Relation, f64); 8] = [
    (Relation::Swew, 0.0),
    (Relation::Sweb, 0.0),
    (Relation::Saew, 0.0),
    (Relation::Sbeb, 0.0),
    (Relation::Saeb, 0.0),
    (Relation::Se, 0.0),
    (Relation::Se, 1.0 / 64.0),
    (Relation::Se, 1.0 / 8.0),
];
const CLAIMS: usize = 2 * FORMS.len();

/// One of the [`FORMS`], with the pair's elder fluent as X or, if swapped, as Y.
#[derive(Clone, Copy)]
pub struct Claim(usize);

/// A set of claims.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Claims(u16);

/// The totals when a trial began, for the elder fluent and the younger.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Baseline {
    counts: [u64; 2],
    seconds_on: [f64; 2],
    seconds_watched: [f64; 2],
    exposure: Exposure,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Trial {
    /// The elder fluent and the younger, and the serial of the younger, which tells whether they are still those.
    pub pair: [Id; 2],
    pub serial: u64,
    pub baseline: Baseline,
    /// Sightings of each claim since the baseline, and ever.
    hits: [u32; CLAIMS],
    sightings: [u32; CLAIMS],
}

/// A pair as it stands now.
pub struct Hearing<'a> {
    /// The elder and the younger.
    pub pair: [&'a Fluent; 2],
    pub exposure: &'a Exposure,
    pub slack: Slack,
    /// The finest difference of time that has been seen.
    pub grain: f64,
}

impl Claim {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..CLAIMS).map(Self)
    }

    pub fn relation(self) -> Relation {
        FORMS[self.0 / 2].0
    }

    /// The pair as X and Y.
    pub fn order<T>(self, [elder, younger]: [T; 2]) -> [T; 2] {
        if self.0 % 2 == 1 { [younger, elder] } else { [elder, younger] }
    }

    /// The longest pause that it allows between parts with this typical time off; 0 if only the usual one.
    pub fn reach(self, rest: f64) -> f64 {
        FORMS[self.0 / 2].1 * rest
    }

    pub fn is_far(self) -> bool {
        FORMS[self.0 / 2].1 > 0.0
    }

    /// The tables count each sighting once, so of the SEs only the one that holds all others.
    pub fn is_tabled(self) -> bool {
        self.relation() != Relation::Se || self.0 >= CLAIMS - 2
    }

    pub fn longest_reach(rest: f64) -> f64 {
        Self(CLAIMS - 1).reach(rest)
    }
}

impl Claims {
    /// Adds the claims that two occurrences bear out. If they show an SE, its pause was `gap`.
    #[inline]
    pub fn add(&mut self, relation: Relation, is_swapped: bool, gap: f64, usual_pause: f64, rest: f64) {
        let is_swapped = usize::from(is_swapped && relation != Relation::Swew);
        for (form, &(other, reach)) in FORMS.iter().enumerate() {
            let holds = other == relation && (relation != Relation::Se || gap <= usual_pause.max(reach * rest));
            self.0 |= u16::from(holds) << (2 * form + is_swapped);
        }
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(mut self) -> impl Iterator<Item = Claim> {
        std::iter::from_fn(move || {
            let claim = (self.0 != 0).then(|| Claim(self.0.trailing_zeros() as usize));
            self.0 &= self.0.wrapping_sub(1);
            claim
        })
    }
}

impl Trial {
    /// Counts a sighting, and returns whether it proposes the pair anew.
    pub fn count(&mut self, claims: Claims, ids: [Id; 2], hearing: &Hearing) -> bool {
        let is_new = (self.pair, self.serial) != (ids, hearing.pair[1].serial);
        if is_new {
            *self = Self { pair: ids, serial: hearing.pair[1].serial, ..Self::default() };
        }
        for Claim(claim) in claims.iter() {
            self.sightings[claim] = self.sightings[claim].saturating_add(1);
            self.hits[claim] = self.hits[claim].saturating_add(1);
        }
        let is_hopeless = || {
            hearing.rarer_count(&self.baseline) >= PATIENCE
                && !Claim::all().any(|claim| self.has_promise(claim, hearing))
        };
        let starts = is_new || is_hopeless();
        if starts {
            (self.baseline, self.hits) = (hearing.baseline(), [0; CLAIMS]);
        }
        starts
    }

    pub fn hits(&self, claim: Claim) -> u32 {
        self.hits[claim.0]
    }

    /// Whether the claim is common enough to matter. A longer reach must add much to the one before it.
    #[inline]
    pub fn is_common(&self, claim: Claim, hearing: &Hearing) -> bool {
        let hits = self.hits(claim);
        hits >= MIN_HITS
            && f64::from(hits) >= MIN_SHARE * hearing.rarer_count(&self.baseline) as f64
            && (!claim.is_far() || u64::from(hits) * 2 >= u64::from(self.hits[claim.0 - 2]) * 3)
    }

    pub fn evidence(&self, claim: Claim, hearing: &Hearing) -> f64 {
        hearing.evidence(
            &self.baseline,
            claim.relation(),
            claim.order([0, 1])[0],
            claim.reach(hearing.rest()),
            self.hits(claim).into(),
        )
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
            let has_them = |claim: &Claim| {
                let fits = |&(other, place): &(Edges, usize)| {
                    other == edges && (edges.has_no_order() || claim.order([0, 1])[place] == x ^ first)
                };
                claim.is_tabled() && claim.relation().edges().iter().any(fits)
            };
            let both = Claim::all().filter(has_them).map(|claim| u64::from(self.sightings[claim.0])).sum();
            Contingency::new(edges, first, both, [&pair[x].margins, &pair[1 - x].margins], all)
        })
    }

    /// Cohen's rule.
    pub fn is_significant(&self, claim: Claim, hearing: &Hearing, all: &Margins) -> bool {
        let mut tables = self.tables(claim.relation(), claim.order([0, 1])[0], hearing.pair, all);
        !claim.is_far() && self.sightings[claim.0] >= MIN_HITS && tables.all(|table| table.is_significant())
    }

    fn has_promise(&self, claim: Claim, hearing: &Hearing) -> bool {
        self.is_common(claim, hearing) && self.evidence(claim, hearing) > 0.0
    }
}

impl Hearing<'_> {
    /// The shorter typical time off; 0 unless both are sensors.
    pub fn rest(&self) -> f64 {
        self.pair[0].rest.min(self.pair[1].rest)
    }

    /// The natural logarithm of the e-value of so many hits since the baseline.
    pub fn evidence(&self, since: &Baseline, relation: Relation, x: usize, reach: f64, hits: u64) -> f64 {
        let counts = self.counts(since).map(|count| count as f64);
        let mean_length = |at: usize| (self.pair[at].seconds_on - since.seconds_on[at]) / counts[at];
        let Slack { tolerance, pause, .. } = self.slack;
        // The range of offsets between an X and a Y that would give the relation.
        let width = self.grain
            + match relation {
                Relation::Swew | Relation::Sweb | Relation::Saew => 2.0 * tolerance,
                Relation::Se => tolerance + pause.max(reach),
                Relation::Sbeb => mean_length(0).min(mean_length(1)),
                Relation::Saeb => mean_length(x),
            };
        // Sensors that only some tracks have can meet only there.
        let watched = [0, 1].map(|at| self.pair[at].seconds_watched - since.seconds_watched[at]);
        let share_watched = (watched[0].max(watched[1]) / (self.exposure.seconds - since.exposure.seconds)).min(1.0);
        let chance = MARGIN * counts[0] * counts[1] * width
            / (self.exposure.busy_seconds_since(&since.exposure) * share_watched);
        if !(chance.is_finite() && chance > 0.0) {
            return 0.0;
        }
        // The best bet's share of the stake is a lower bound on the mean of them all, and needs no exponential.
        let hits = (hits as f64).min(counts[0]).min(counts[1]);
        BETS.iter().map(|(bet, log)| hits * log - (bet - 1.0) * chance).fold(f64::MIN, f64::max) - LN_BETS
    }

    fn counts(&self, since: &Baseline) -> [u64; 2] {
        [0, 1].map(|at| self.pair[at].occurrences.count() - since.counts[at])
    }

    pub fn rarer_count(&self, since: &Baseline) -> u64 {
        let [elder, younger] = self.counts(since);
        elder.min(younger)
    }

    fn baseline(&self) -> Baseline {
        Baseline {
            counts: self.pair.map(|fluent| fluent.occurrences.count()),
            seconds_on: self.pair.map(|fluent| fluent.seconds_on),
            seconds_watched: self.pair.map(|fluent| fluent.seconds_watched),
            exposure: *self.exposure,
        }
    }
}

/// The evidence that a claim needs once so many pairs have been proposed. Whole bits keep it the same on every machine.
pub fn evidence_needed(proposals: u64) -> f64 {
    let odds = (proposals.max(1) as f64 * CLAIMS as f64 / RISK) as u64;
    f64::from(odds.ilog2() + 1) * std::f64::consts::LN_2
}
