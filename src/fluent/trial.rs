//! The trial of a pair of fluents: how often each relation has been sighted. The first sighting only proposes the pair.

use super::catalog::{Fluent, Id, shorter_rest};
use super::evidence::{Baseline, Hearing, Thesis};
use super::relation::{Relation, Slack};
use super::tables::{Contingency, Edges, Margins};
use crate::bit_set::members;
use serde::{Deserialize, Serialize};

/// A relation must take in this share of the rarer part's occurrences.
pub const MIN_SHARE: f64 = 0.3;
const MIN_HITS: u32 = 3;
/// After so many occurrences of each part, a trial with no promise starts over, so that a new habit is soon found.
const PATIENCE: u64 = 128;

/// A shared clock is never taken to explain more than this, or sensors that truly act as one could not be found.
const MAX_BY_CLOCK: f64 = 0.7;

/// The longest pause of an SE. People take their time, so it is also tried as a share of its parts' typical time off.
#[derive(Clone, Copy, PartialEq)]
enum Pause {
    None,
    Usual,
    ShareOfRest(f64),
}

/// The relations that are tested. Each SE holds wherever the one before it does.
const FORMS: [(Relation, Pause); 9] = [
    (Relation::Swew, Pause::None),
    (Relation::Sweb, Pause::None),
    (Relation::Saew, Pause::None),
    (Relation::Sbeb, Pause::None),
    (Relation::Saeb, Pause::None),
    (Relation::Se, Pause::None),
    (Relation::Se, Pause::Usual),
    (Relation::Se, Pause::ShareOfRest(1.0 / 64.0)),
    (Relation::Se, Pause::ShareOfRest(1.0 / 8.0)),
];
pub const CLAIMS: usize = 2 * FORMS.len();

/// One of the [`FORMS`], with the pair's elder fluent as X or, if swapped, as Y.
#[derive(Clone, Copy)]
pub struct Claim(usize);

/// A set of claims.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Claims(u32);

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

    /// How far it reaches between parts with this typical time off, if further than the usual pause; else 0.
    pub fn reach(self, rest: f64) -> f64 {
        if let Pause::ShareOfRest(share) = FORMS[self.0 / 2].1 { share * rest } else { 0.0 }
    }

    fn pause(self, usual: Slack, rest: f64) -> f64 {
        if FORMS[self.0 / 2].1 == Pause::None { usual.tolerance } else { usual.pause.max(self.reach(rest)) }
    }

    fn is_far(self) -> bool {
        matches!(FORMS[self.0 / 2].1, Pause::ShareOfRest(_))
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
    pub fn add(&mut self, relation: Relation, is_swapped: bool, gap: f64, usual: Slack, rest: f64) {
        for claim in Claim::all().skip(usize::from(is_swapped && relation != Relation::Swew)).step_by(2) {
            let holds = claim.relation() == relation && (relation != Relation::Se || gap <= claim.pause(usual, rest));
            self.0 |= u32::from(holds) << claim.0;
        }
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Claim> {
        members(self.0).map(Claim)
    }
}

impl Trial {
    /// Counts a sighting, and returns whether it proposes the pair anew.
    pub fn count(&mut self, claims: Claims, ids: [Id; 2], hearing: &Hearing, all: &Margins) -> bool {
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
                && !Claim::all().any(|claim| self.has_promise(claim, hearing, all))
        };
        let starts = is_new || is_hopeless();
        if starts {
            self.restart(hearing.baseline());
        }
        starts
    }

    pub fn restart(&mut self, baseline: Baseline) {
        (self.baseline, self.hits) = (baseline, [0; CLAIMS]);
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

    pub fn thesis(&self, claim: Claim, hearing: &Hearing, all: &Margins) -> Thesis {
        let (relation, x) = (claim.relation(), claim.order([0, 1])[0]);
        // Sensors that are polled or strobed together meet often, but each meets all the others just as often.
        let are_sensors = hearing.pair.iter().all(|part| part.depth == 0);
        let tables =
            self.tables(relation, x, hearing.pair, all).filter(|table| are_sensors && table.edges.has_no_order());
        let expected = tables.map(|table| table.expected_from_others()).reduce(f64::min).unwrap_or(0.0);
        let by_clock =
            (2.0 * expected / hearing.pair[0].learned.min(hearing.pair[1].learned).max(1) as f64).min(MAX_BY_CLOCK);
        Thesis { relation, x, pause: claim.pause(hearing.slack, shorter_rest(hearing.pair)), by_clock }
    }

    pub fn evidence(&self, claim: Claim, hearing: &Hearing, all: &Margins) -> f64 {
        hearing.evidence(&self.baseline, self.thesis(claim, hearing, all), self.hits(claim).into())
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

    fn has_promise(&self, claim: Claim, hearing: &Hearing, all: &Margins) -> bool {
        self.is_common(claim, hearing) && self.evidence(claim, hearing, all) > 0.0
    }
}
