//! Now and then: retiring what has stopped holding, picking the blocks for deeper fluents, and choosing what to list.

use super::catalog::{Catalog, Composite, Fluent, Id};
use super::evidence::NullModel;
use super::pair_test::MIN_SHARE;
use super::relation::Relation;
use super::settings::{Acceptance, VectorSettings};
use crate::observation::Name;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

/// The most fluents that are listed.
const MAX_LISTED: usize = 100;
const NEARLY_ALWAYS: f64 = 0.75;
/// Blocks are picked by so many of their last occurrences, and all else is judged by these fewer.
const WINDOW: usize = 1_024;
const RECENT: usize = 100;
/// How much better a block counts as fitting, so that near ties do not swap back and forth.
const BLOCK_BONUS: f64 = 1.25;
/// A composite is retired after so many reviews in a row at which one of its parts was no block.
const MAX_IDLE_REVIEWS: u8 = 16;
/// Reviews come at every twentieth more changes, but at least this often; and this soon after an acceptance.
const MAX_INTERVAL: u64 = 5_000;
const SHORT_INTERVAL: u64 = 250;

/// When the next review is due. Its time is the number of changes that have been learned from.
#[derive(Default, Serialize, Deserialize)]
pub struct ReviewSchedule {
    due: u64,
}

/// One review of the catalog.
pub struct Review<'a> {
    settings: &'a VectorSettings,
    catalog: &'a mut Catalog,
    null: NullModel,
}

impl ReviewSchedule {
    pub fn is_due(&self, changes: u64) -> bool {
        changes >= self.due
    }

    pub fn plan_next(&mut self, changes: u64) {
        self.due = changes + (changes / 20).min(MAX_INTERVAL);
    }

    /// For when a fluent has been accepted.
    pub fn bring_forward(&mut self, changes: u64) {
        self.due = self.due.min(changes + SHORT_INTERVAL);
    }
}

impl<'a> Review<'a> {
    pub fn new(settings: &'a VectorSettings, catalog: &'a mut Catalog, null: NullModel) -> Self {
        Self { settings, catalog, null }
    }

    /// Removes the composites that have expired, and returns them.
    pub fn retire(&mut self) -> Vec<Fluent> {
        let mut retired = Vec::new();
        self.expired().into_iter().for_each(|id| self.catalog.remove(id, &mut retired));
        retired
    }

    /// Picks the blocks and the list anew, and notes which fluents have `joined` the list and which have `left` it.
    pub fn relist(mut self, joined: &mut Vec<Id>, left: &mut Vec<Name>) {
        let mut ids: Vec<_> = self.catalog.composites().map(|(id, _)| id).collect();
        ids.sort_by_key(|&id| self.catalog[id].serial());
        let blocks = self.pick_blocks();
        for &id in &ids {
            self.refresh(id, blocks.contains(&id));
        }
        let listed = self.pick_listed();
        for id in ids {
            match (self.catalog[id].is_listed(), listed.contains(&id)) {
                (false, true) => joined.push(id),
                (true, false) => left.push(self.catalog[id].name.clone()),
                _ => {}
            }
        }
        self.catalog.set_listed(listed);
    }

    /// Those that no longer hold or whose parts are no blocks. If there is no room for more, also the weakest unlisted.
    fn expired(&self) -> Vec<Id> {
        let has_expired = |&(id, composite): &(Id, &Composite)| {
            let has_stopped =
                || self.catalog.shares(id, composite, RECENT).iter().all(|&share| share < MIN_SHARE / 2.0);
            composite.idle_reviews >= MAX_IDLE_REVIEWS
                || self.settings.acceptance == Acceptance::EValue && has_stopped()
        };
        let mut expired: Vec<_> = self.catalog.composites().filter(has_expired).map(|(id, _)| id).collect();
        if self.catalog.composite_count() >= self.settings.limits.fluents {
            let is_spare = |&id: &Id| !self.catalog[id].is_listed() && self.catalog[id].users().is_empty();
            let spare =
                self.null.strongest_first(self.catalog, self.catalog.composites().map(|(id, _)| id).filter(is_spare));
            expired.extend(spare.into_iter().rev().take(self.settings.limits.fluents / 10));
        }
        expired
    }

    /// Tightest first, then by how much of its parts it takes in. An occurrence can be part of only one block's.
    fn pick_blocks(&self) -> HashSet<Id> {
        let rank = |(id, composite): (Id, &Composite)| {
            let [x, y] = self.catalog.shares(id, composite, WINDOW);
            // What holds for nearly all of one part is a rule, and counts for more than the overlap alone says.
            let fit = x.max(y).powi(4) * 2.0 * x * y / (x + y).max(f64::MIN_POSITIVE);
            let fit = fit * if self.catalog[id].is_block { BLOCK_BONUS } else { 1.0 };
            let looseness = composite.relation.looseness() + 2 * u8::from(composite.long_pause > 0.0);
            (Reverse(looseness), fit.to_bits(), Reverse(self.catalog[id].serial()), id)
        };
        let pairs = self.catalog.composites().filter(|&(id, _)| self.catalog[id].depth == 1);
        let mut waiting: BinaryHeap<_> = pairs.map(rank).collect();
        let (mut blocks, mut taken) = (HashSet::new(), HashMap::<Id, Vec<bool>>::new());
        while let Some((.., id)) = waiting.pop() {
            let fluent = &self.catalog[id];
            let Some(composite) = &fluent.composite else { continue };
            let mut marks = composite.parts.map(|part| taken.remove(&part).unwrap_or_else(|| vec![false; WINDOW]));
            let counts = composite.parts.map(|part| self.catalog[part].occurrences.count());
            let ages = fluent
                .occurrences
                .learned()
                .take(WINDOW)
                .map(|(_, whole)| [0, 1].map(|side| (counts[side] - whole.parts[side]) as usize));
            let (free, used): (Vec<_>, Vec<_>) =
                ages.partition(|ages| (0..2).all(|side| marks[side].get(ages[side]) != Some(&true)));
            if free.len() > used.len() || fluent.is_block && used.is_empty() {
                for (ages, side) in free.iter().flat_map(|ages| [(ages, 0), (ages, 1)]) {
                    if let Some(mark) = marks[side].get_mut(ages[side]) {
                        *mark = true;
                    }
                }
                blocks.insert(id);
                let is_ready = |part: &Id| self.catalog[*part].is_sensor() || blocks.contains(part);
                let users = self.catalog.users_of(id);
                waiting.extend(users.filter(|(_, user)| user.parts.iter().all(is_ready)).map(rank));
            }
            taken.extend(composite.parts.into_iter().zip(marks));
        }
        blocks
    }

    /// Parts must be refreshed before what is made of them.
    fn refresh(&mut self, id: Id, is_block: bool) {
        let Some(composite) = &self.catalog[id].composite else { return };
        let ([x, y], [lead_share, _]) =
            (composite.parts.map(|part| &self.catalog[part]), self.catalog.shares(id, composite, RECENT));
        let (tolerance, idle_reviews) =
            (x.tolerance.min(y.tolerance), if x.is_block && y.is_block { 0 } else { composite.idle_reviews + 1 });
        let fluent = &mut self.catalog[id];
        (fluent.is_block, fluent.tolerance) = (is_block, tolerance);
        if let Some(composite) = &mut fluent.composite {
            (composite.lead_share, composite.idle_reviews) = (lead_share, idle_reviews);
        }
    }

    /// Whether a pair is related more tightly too, or its X nearly always leads to its Y by way of a third.
    fn is_indirect(&self, id: Id, &Composite { relation, parts: [x, y], long_pause, .. }: &Composite) -> bool {
        let has_tighter =
            long_pause > 0.0 && self.catalog.composites_of([x, y]).any(|(_, other)| other.long_pause == 0.0);
        let is_step = |step: Id, composite: &Composite| {
            composite.relation == Relation::Se
                && composite.lead_share >= NEARLY_ALWAYS
                && self.catalog[step].mean_length() < self.catalog[id].mean_length()
        };
        let successors = |from: Id| {
            let users = self.catalog.users_of(from);
            users
                .filter(move |&(step, user)| user.parts[0] == from && is_step(step, user))
                .map(|(_, user)| user.parts[1])
        };
        has_tighter || relation == Relation::Se && successors(x).any(|third| successors(third).any(|next| next == y))
    }

    /// The blocks and the other pairs, less those that repeat a pattern: a SWEW within a larger one, a pair of
    /// which one sensor nearly always switches with another, and a pair that is indirect.
    fn pick_listed(&self) -> Vec<Id> {
        let swews = self
            .catalog
            .composites()
            .filter(|&(id, composite)| self.catalog[id].is_block && composite.relation == Relation::Swew);
        let shares = swews
            .flat_map(|(id, composite)| composite.parts.into_iter().zip(self.catalog.shares(id, composite, RECENT)));
        let synchronous: HashSet<Id> =
            shares.filter(|&(_, share)| share >= NEARLY_ALWAYS).map(|(part, _)| part).collect();
        let is_plain = |&(id, composite): &(Id, &Composite)| {
            self.catalog[id].is_block && !(composite.relation == Relation::Swew && synchronous.contains(&id))
                || self.catalog[id].depth == 1
                    && !composite.parts.iter().any(|part| synchronous.contains(part))
                    && !self.is_indirect(id, composite)
        };
        let mut listed =
            self.null.strongest_first(self.catalog, self.catalog.composites().filter(is_plain).map(|(id, _)| id));
        listed.truncate(MAX_LISTED);
        listed
    }
}
