//! Setting an occurrence that has ended against the others of its time, and accepting the relations that hold up.

use super::Learner;
use super::catalog::{Composite, Id, shorter_rest};
use super::evidence::{Hearing, Thesis, evidence_needed};
use super::occurrences::Occurrence;
use super::relation::{Relation, Slack};
use super::settings::Acceptance;
use super::track::{Latest, Track};
use super::trial::{CLAIMS, Claim, Claims};
use crate::hash::key;
use smallvec::SmallVec;

pub const MAX_DEPTH: u8 = 4;
/// An occurrence is set against this many of the fluents that ended last, and as many again that touch its start.
const NEIGHBOURS: usize = 32;

impl Learner {
    pub(super) fn discover(&mut self, track: &Track, id: Id, occurrence: &Occurrence) {
        if self.catalog[id].depth == MAX_DEPTH {
            return;
        }
        let usual_gap = track.pace.usual_gap;
        for other in self.neighbours(track, id, occurrence) {
            let is_elder = self.catalog[id].serial < other.serial;
            let pair = if is_elder { [id, other.id] } else { [other.id, id] };
            let slack = self.slack(pair, usual_gap);
            let claims = self.claims(pair, usize::from(!is_elder), occurrence, other.number, slack);
            if !claims.is_empty() {
                self.count_edges(pair, claims);
                for claim in self.hear(pair, claims, slack) {
                    self.accept(pair, claim, usual_gap);
                }
            }
        }
    }

    pub(super) fn trial_key(&self, pair: [Id; 2]) -> u64 {
        key!(self.catalog[pair[0]].serial, self.catalog[pair[1]].serial)
    }

    /// The blocks that ended during the occurrence or not long before it.
    fn neighbours(&self, track: &Track, id: Id, occurrence: &Occurrence) -> SmallVec<[Latest; 2 * NEIGHBOURS]> {
        let (fluent, start) = (&self.catalog[id], occurrence.span.start);
        let Slack { tolerance, pause, .. } = self.slack([id, id], track.pace.usual_gap);
        let horizon = start - pause.max(Claim::longest_reach(fluent.rest));
        let mut neighbours = SmallVec::new();
        for other in track.latest.iter().rev().take_while(|other| other.span.end >= horizon) {
            let touches_start = (other.span.start - start).abs() <= tolerance || other.span.end <= start + tolerance;
            if neighbours.len() < NEIGHBOURS || touches_start {
                let candidate = &self.catalog[other.id];
                let is_usable = candidate.serial == other.serial && candidate.is_block && candidate.depth < MAX_DEPTH;
                if is_usable && !candidate.shares_a_sensor_with(fluent) {
                    neighbours.push(*other);
                }
                if neighbours.len() == 2 * NEIGHBOURS {
                    break;
                }
            }
        }
        neighbours
    }

    /// What an occurrence of one of the pair shows against those of the other, from number `partner` back.
    fn claims(&self, pair: [Id; 2], side: usize, occurrence: &Occurrence, partner: u64, usual: Slack) -> Claims {
        let rest = shorter_rest(pair.map(|id| &self.catalog[id]));
        let slack = Slack { pause: usual.pause.max(Claim::longest_reach(rest)), ..usual };
        let (mut claims, ours) = (Claims::default(), occurrence.span);
        let earlier = self.catalog[pair[1 - side]].occurrences.back_from(partner, ours.start - slack.pause);
        for theirs in earlier.map(|(_, other)| other.span) {
            for (x, y, x_side) in [(ours, theirs, side), (theirs, ours, 1 - side)] {
                if let Some(relation) = Relation::between(x, y, slack) {
                    claims.add(relation, x_side == 1, y.start - x.end, usual, rest);
                }
            }
        }
        claims
    }

    fn count_edges(&mut self, pair: [Id; 2], claims: Claims) {
        for claim in claims.iter().filter(|claim| claim.is_tabled()) {
            let parts = claim.order(pair);
            for &(edges, first) in claim.relation().edges() {
                self.catalog[parts[first]].margins.count(edges, 0);
                self.catalog[parts[1 - first]].margins.count(edges, 1);
                // The whole is counted as its parts are, so that its margins add up.
                self.margins.count(edges, 0);
                self.margins.count(edges, 1);
            }
        }
    }

    /// Counts the sighting in the pair's trial, and returns the claims that hold up.
    fn hear(&mut self, pair: [Id; 2], claims: Claims, slack: Slack) -> SmallVec<[Claim; 2]> {
        let trial = self.trials.write(self.trial_key(pair));
        let hearing =
            Hearing { pair: pair.map(|id| &self.catalog[id]), exposure: &self.exposure, slack, grain: self.grain };
        self.proposals += CLAIMS as u64 * u64::from(trial.count(claims, pair, &hearing, &self.margins));
        let holds_up = |&claim: &Claim| match self.settings.acceptance {
            Acceptance::EValue => {
                trial.is_common(claim, &hearing)
                    && trial.evidence(claim, &hearing, &self.margins) >= evidence_needed(self.proposals)
            }
            Acceptance::ChiSquare => trial.is_significant(claim, &hearing, &self.margins),
        };
        claims.iter().filter(holds_up).collect()
    }

    fn accept(&mut self, pair: [Id; 2], claim: Claim, usual_gap: f64) {
        let (relation, parts) = (claim.relation(), claim.order(pair));
        let reach = claim.reach(shorter_rest(pair.map(|id| &self.catalog[id])));
        let is_it =
            |other: &Composite| other.relation == relation && (other.parts == parts || relation == Relation::Swew);
        let known = self.catalog.composites_of(pair).find(|(_, composite)| is_it(composite)).map(|(id, _)| id);
        if let Some(composite) = known.and_then(|id| self.catalog[id].composite.as_mut()) {
            composite.reach = composite.reach.max(reach);
        } else if self.catalog.composite_count() < self.settings.limits.fluents
            && let Some(trial) = self.trials.get(self.trial_key(pair))
        {
            let (baseline, hits) = (trial.baseline, trial.hits(claim));
            let Thesis { by_clock, .. } = trial.thesis(claim, &self.hearing(pair), &self.margins);
            let id = self.catalog.add_composite(Composite {
                relation,
                parts,
                reach,
                baseline,
                by_clock,
                earlier: 0,
                idle_reviews: 0,
                lead_share: 0.0,
            });
            self.recall(id, usual_gap);
            let earlier = self.catalog[id].learned.saturating_sub(hits.into());
            if let Some(composite) = &mut self.catalog[id].composite {
                composite.earlier = earlier;
            }
            self.hasten_review();
        }
    }
}
