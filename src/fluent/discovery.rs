//! Turning closings into occurrences, comparing those with the others of their time, and accepting the relations that
//! hold up.

use super::candidates::Candidates;
use super::catalog::{Catalog, Composite, Id, OccurrenceId, shorter_off_time};
use super::evidence::NullModel;
use super::matching;
use super::occurrences::Occurrence;
use super::relation::{Relation, Slack};
use super::settings::VectorSettings;
use super::track::{EndedSpell, LastOccurrence, Track};
use super::variant::{Variant, VariantSet};
use smallvec::SmallVec;

const MAX_DEPTH: u8 = 4;
/// An occurrence is compared with this many of the fluents that ended last, and as many again that touch its start.
const NEIGHBOURS: usize = 32;
/// Of sensors that open and close at exactly the same times, so many stand for all.
const MAX_SYNCHRONOUS: usize = 8;

/// The work on the closings of one vector.
pub struct Discovery<'a> {
    settings: &'a VectorSettings,
    catalog: &'a mut Catalog,
    candidates: &'a mut Candidates,
    null: NullModel,
    track: &'a mut Track,
    discovered: Discovered,
}

/// What it has added to the catalog.
#[derive(Default)]
pub struct Discovered {
    pub occurrences: usize,
    pub has_new_fluent: bool,
}

impl<'a> Discovery<'a> {
    pub fn new(
        settings: &'a VectorSettings,
        catalog: &'a mut Catalog,
        candidates: &'a mut Candidates,
        null: NullModel,
        track: &'a mut Track,
    ) -> Self {
        Self { settings, catalog, candidates, null, track, discovered: Discovered::default() }
    }

    /// Makes occurrences of spells that sensors were on for. Those of listed fluents are added to `completed`.
    pub fn close(
        mut self,
        closings: &mut [EndedSpell],
        step: u64,
        is_learned: bool,
        completed: &mut Vec<OccurrenceId>,
    ) -> Discovered {
        closings.sort_by(|a, b| a.start.elapsed.total_cmp(&b.start.elapsed));
        let synchronous = closings.chunk_by(|a, b| a.start.elapsed == b.start.elapsed);
        for spell in synchronous.flat_map(|spells| spells.iter().take(MAX_SYNCHRONOUS)) {
            let occurrence = Occurrence::of_sensor(spell.start, spell.end, self.track.id(), step, is_learned);
            self.record(spell.sensor, occurrence, completed);
        }
        self.discovered
    }

    /// Records an occurrence that has just ended, and then those of the composites that it completes.
    fn record(&mut self, id: Id, mut occurrence: Occurrence, completed: &mut Vec<OccurrenceId>) {
        let fluent = &mut self.catalog[id];
        let number = fluent.occurrences.count() + 1;
        occurrence.previous =
            self.track.note(LastOccurrence { id, serial: fluent.serial(), number, span: occurrence.span });
        fluent.add(occurrence);
        self.discovered.occurrences += 1;
        if fluent.is_listed() {
            completed.push(OccurrenceId { fluent: id, number });
        }
        let join = |(user, composite): (Id, &Composite)| {
            let side = usize::from(composite.parts[1] == id);
            let partner = self.track.last_number(composite.parts[1 - side], self.catalog);
            let last = if side == 0 { [number, partner] } else { [partner, number] };
            Some((user, matching::join(self.catalog, user, composite, side, last, &self.null.slack)?))
        };
        let joined = Vec::from_iter(self.catalog.users_of(id).filter_map(join));
        if occurrence.is_learned && self.catalog[id].is_block && self.catalog[id].depth < MAX_DEPTH {
            self.compare(id, &occurrence);
        }
        for (user, occurrence) in joined {
            self.catalog.refresh_seconds_watched(user);
            self.record(user, occurrence, completed);
        }
    }

    fn compare(&mut self, id: Id, occurrence: &Occurrence) {
        for other in self.neighbours(id, occurrence) {
            let is_older = self.catalog[id].serial() < other.serial;
            let pair = if is_older { [id, other.id] } else { [other.id, id] };
            let shown = self.variants_shown(pair, usize::from(!is_older), occurrence, other.number);
            if !shown.is_empty() {
                for variant in
                    self.candidates.test(pair, shown, self.catalog, &self.null, self.settings.acceptance).iter()
                {
                    self.accept(pair, variant);
                }
            }
        }
    }

    /// The blocks that ended during the occurrence or not long before it.
    fn neighbours(&self, id: Id, occurrence: &Occurrence) -> SmallVec<[LastOccurrence; 2 * NEIGHBOURS]> {
        let (fluent, start) = (&self.catalog[id], occurrence.span.start);
        let Slack { tolerance, pause, .. } = self.null.slack.between(self.catalog, [id, id]);
        let horizon = start - pause.max(Variant::longest_pause(fluent.off_time));
        let mut neighbours = SmallVec::new();
        for other in self.track.last_occurrences().take_while(|other| other.span.end >= horizon) {
            let touches_start = (other.span.start - start).abs() <= tolerance || other.span.end <= start + tolerance;
            if neighbours.len() < NEIGHBOURS || touches_start {
                let candidate = &self.catalog[other.id];
                let is_usable = candidate.serial() == other.serial && candidate.is_block && candidate.depth < MAX_DEPTH;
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
    fn variants_shown(&self, pair: [Id; 2], side: usize, occurrence: &Occurrence, partner: u64) -> VariantSet {
        let usual = self.null.slack.between(self.catalog, pair);
        let off_time = shorter_off_time(pair.map(|id| &self.catalog[id]));
        let slack = Slack { pause: usual.pause.max(Variant::longest_pause(off_time)), ..usual };
        let (mut shown, ours) = (VariantSet::default(), occurrence.span);
        let earlier = self.catalog[pair[1 - side]].occurrences.back_from(partner, ours.start - slack.pause);
        for theirs in earlier.map(|(_, other)| other.span) {
            for (x, y, x_side) in [(ours, theirs, side), (theirs, ours, 1 - side)] {
                if let Some(relation) = Relation::between(x, y, slack) {
                    shown.add(relation, x_side == 1, y.start - x.end, usual, off_time);
                }
            }
        }
        shown
    }

    fn accept(&mut self, pair: [Id; 2], variant: Variant) {
        let (relation, parts) = (variant.relation(), variant.order(pair));
        let long_pause = variant.long_pause(shorter_off_time(pair.map(|id| &self.catalog[id])));
        let is_it =
            |other: &Composite| other.relation == relation && (other.parts == parts || relation == Relation::Swew);
        let known = self.catalog.composites_of(pair).find(|(_, composite)| is_it(composite)).map(|(id, _)| id);
        if let Some(composite) = known.and_then(|id| self.catalog[id].composite.as_mut()) {
            composite.long_pause = composite.long_pause.max(long_pause);
        } else if self.catalog.composite_count() < self.settings.limits.fluents
            && let Some(test) = self.candidates.get(self.catalog, pair)
        {
            let (baseline, hits) = (test.baseline(), test.hits(variant));
            let by_clock =
                test.hypothesis(variant, &self.null.pair(self.catalog, pair), self.candidates.margins()).by_clock;
            let id = self.catalog.add_composite(Composite {
                relation,
                parts,
                long_pause,
                baseline,
                by_clock,
                earlier: 0,
                idle_reviews: 0,
                lead_share: 0.0,
            });
            self.discovered.occurrences += matching::backfill(self.catalog, id, &self.null.slack);
            self.discovered.has_new_fluent = true;
            let earlier = self.catalog[id].learned.saturating_sub(hits.into());
            if let Some(composite) = &mut self.catalog[id].composite {
                composite.earlier = earlier;
            }
        }
    }
}
