//! All of a stream's sensors and accepted composites. The two are alike: each yields occurrences.

use super::baseline::Baseline;
use super::contingency::Margins;
use super::occurrences::{Occurrence, Occurrences};
use super::rates::RecentSpells;
use super::relation::Relation;
use super::settings::VectorSettings;
use crate::observation::{Name, Quoted};
use hashlink::LinkedHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::hash::RandomState;

/// A place in the catalog. It is reused once its fluent is gone.
pub type Id = u32;

/// An occurrence counts as at most so many times its fluent's mean length, so that one that is stuck, or has a wild
/// time, does not pass for the usual length.
const MAX_LENGTH_RATIO: f64 = 20.0;

#[derive(Clone, Copy, Debug)]
pub struct OccurrenceId {
    pub fluent: Id,
    pub number: u64,
}

/// The fields that tie it to other fluents are private, and only the [`Catalog`] changes them.
#[derive(Default, Serialize, Deserialize)]
pub struct Fluent {
    /// Never reused, and greater than those of its parts. It is 0 in a vacant place.
    serial: u64,
    /// A sensor's name, or a composite's expression.
    pub name: Name,
    pub composite: Option<Composite>,
    sensors: SmallVec<[Id; 4]>,
    pub depth: u8,
    /// The composites that it is a part of.
    users: Vec<Id>,
    pub occurrences: Occurrences,
    /// How many of its occurrences were learned from, the seconds that those lasted, and the seconds it was watched
    /// for.
    pub learned: u64,
    pub seconds_on: f64,
    pub seconds_watched: f64,
    pub margins: Margins,
    pub tolerance: f64,
    /// Whether new composites may be made of it. All sensors are blocks.
    pub is_block: bool,
    is_listed: bool,
    /// For a sensor: its spells, its typical time off, and the catalog's tick when a vector last named it.
    pub spells: RecentSpells,
    pub off_time: f64,
    pub named_at: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Composite {
    pub relation: Relation,
    pub parts: [Id; 2],
    /// The longest pause of an SE whose parts are further apart than the changes around them; else 0.
    pub long_pause: f64,
    /// When its test began, and how many of its occurrences fall before that.
    pub baseline: Baseline,
    pub earlier: u64,
    /// For how many reviews in a row one of its parts has not been a block.
    pub idle_reviews: u8,
    /// The share that a shared clock would explain, as of its acceptance.
    pub by_clock: f64,
    /// The share of X's recent occurrences that it takes in, as of the last review.
    pub lead_share: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Catalog {
    places: Vec<Fluent>,
    vacant: Vec<Id>,
    /// In order of arrival, so that the same catalog is always saved as the same bytes.
    sensors: LinkedHashMap<Name, Id, RandomState>,
    serials: u64,
    tick: u64,
    /// The composites that users are shown, which are those that say `is_listed`.
    listed: Vec<Id>,
}

impl Catalog {
    pub fn sensor_count(&self) -> usize {
        self.sensors.len()
    }

    pub fn composite_count(&self) -> usize {
        self.places.len() - self.vacant.len() - self.sensors.len()
    }

    pub fn find_sensor(&self, name: &str) -> Option<Id> {
        self.sensors.get(name).copied()
    }

    pub fn find_composite(&self, expression: &str) -> Option<Id> {
        self.composites().map(|(id, _)| id).find(|&id| self[id].name == expression)
    }

    /// False for a vacant place.
    pub fn contains(&self, id: Id) -> bool {
        self[id].serial > 0
    }

    pub fn listed(&self) -> &[Id] {
        &self.listed
    }

    pub fn set_listed(&mut self, listed: Vec<Id>) {
        self.listed.iter().for_each(|&id| self.places[id as usize].is_listed = false);
        listed.iter().for_each(|&id| self[id].is_listed = true);
        self.listed = listed;
    }

    /// The sensor of this name, made if it is new.
    pub fn sensor(&mut self, name: &str) -> Id {
        let id = self.find_sensor(name).unwrap_or_else(|| {
            let id = self.add(Fluent { name: name.into(), is_block: true, ..Fluent::default() });
            self[id].sensors.push(id);
            self.sensors.insert(name.into(), id);
            id
        });
        self.tick += 1;
        self[id].named_at = self.tick;
        id
    }

    /// The composites that a fluent is a part of.
    pub fn users_of(&self, id: Id) -> impl Iterator<Item = (Id, &Composite)> {
        self.composites_among(self[id].users.iter().copied())
    }

    /// The parts with the older first, and which of them is X.
    pub fn parts_by_age(&self, composite: &Composite) -> ([Id; 2], usize) {
        let [x, y] = composite.parts;
        if self[x].serial < self[y].serial { ([x, y], 0) } else { ([y, x], 1) }
    }

    /// A composite has been watched for as long as the least watched of its sensors.
    pub fn refresh_seconds_watched(&mut self, id: Id) {
        let watched = self[id].sensors.iter().map(|&sensor| self[sensor].seconds_watched);
        self[id].seconds_watched = watched.fold(f64::MAX, f64::min);
    }

    /// The composites of these two parts, in either order.
    pub fn composites_of(&self, [x, y]: [Id; 2]) -> impl Iterator<Item = (Id, &Composite)> {
        self.users_of(x).filter(move |(_, composite)| composite.parts.contains(&y))
    }

    /// The parts of a composite in the order that they are written in, and its expression.
    pub fn expression_of(&self, relation: Relation, parts: [Id; 2]) -> ([Id; 2], Name) {
        let mut parts = parts.map(|part| (self[part].expression(), part));
        if relation == Relation::Swew {
            parts.sort();
        }
        let [(x, x_id), (y, y_id)] = parts;
        ([x_id, y_id], compact_str::format_compact!("({relation} {x} {y})"))
    }

    pub fn add_composite(&mut self, mut composite: Composite) -> Id {
        let name;
        (composite.parts, name) = self.expression_of(composite.relation, composite.parts);
        let (parts, [x, y]) = (composite.parts, composite.parts.map(|part| &self[part]));
        let id = self.add(Fluent {
            name,
            sensors: x.sensors.iter().chain(&y.sensors).copied().collect(),
            depth: x.depth.max(y.depth) + 1,
            tolerance: x.tolerance.min(y.tolerance),
            composite: Some(composite),
            ..Fluent::default()
        });
        parts.into_iter().for_each(|part| self[part].users.push(id));
        id
    }

    /// Removes a fluent and all that are made of it, and adds them to `removed`.
    pub fn remove(&mut self, id: Id, removed: &mut Vec<Fluent>) {
        while let Some(&user) = self[id].users.last() {
            self.remove(user, removed);
        }
        let fluent = std::mem::take(&mut self[id]);
        match &fluent.composite {
            _ if fluent.serial == 0 => return,
            Some(composite) => composite.parts.iter().for_each(|&part| self[part].users.retain(|&user| user != id)),
            None => drop(self.sensors.remove(&fluent.name)),
        }
        if fluent.is_listed {
            self.listed.retain(|&listed| listed != id);
        }
        self.vacant.push(id);
        removed.push(fluent);
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &Fluent)> {
        (0..).zip(&self.places).filter(|(_, fluent)| fluent.serial > 0)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Fluent> {
        self.places.iter_mut()
    }

    pub fn sensors(&self) -> impl Iterator<Item = (Id, &Fluent)> {
        self.iter().filter(|(_, fluent)| fluent.is_sensor())
    }

    pub fn composites(&self) -> impl Iterator<Item = (Id, &Composite)> {
        self.composites_among(0..self.places.len() as Id)
    }

    pub fn composites_among(&self, ids: impl Iterator<Item = Id>) -> impl Iterator<Item = (Id, &Composite)> {
        ids.filter_map(|id| Some((id, self[id].composite.as_ref()?)))
    }

    /// For each part of a composite, the share of its `last` occurrences that the composite takes in.
    pub fn shares(&self, id: Id, composite: &Composite, last: usize) -> [f64; 2] {
        [0, 1].map(|side| {
            let part = self[composite.parts[side]].occurrences.learned().take(last);
            let (window, oldest) = part.fold((0, 0), |(window, _), (number, _)| (window + 1, number));
            let inside =
                self[id].occurrences.learned().take(window).filter(|(_, whole)| whole.parts[side] >= oldest).count();
            // With nothing left to judge by, as after a long freeze, it stands.
            if window == 0 { 1.0 } else { inside as f64 / window as f64 }
        })
    }

    fn add(&mut self, fluent: Fluent) -> Id {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.places.push(Fluent::default());
            self.places.len() as Id - 1
        });
        self.serials += 1;
        self[id] = Fluent { serial: self.serials, ..fluent };
        id
    }
}

impl Fluent {
    pub fn serial(&self) -> u64 {
        self.serial
    }

    pub fn sensors(&self) -> &[Id] {
        &self.sensors
    }

    pub fn users(&self) -> &[Id] {
        &self.users
    }

    pub fn is_listed(&self) -> bool {
        self.is_listed
    }

    pub fn is_sensor(&self) -> bool {
        self.depth == 0
    }

    /// Learns that a sensor kept one state for so long. The spell is whole if changes began and ended it.
    pub fn learn_spell(&mut self, seconds: f64, was_on: bool, is_whole: bool, settings: &VectorSettings) {
        self.seconds_watched += seconds;
        if is_whole && self.spells.add(seconds, was_on) {
            self.tolerance = self.spells.tolerance();
            self.refresh_off_time(settings);
        }
    }

    /// It is 0 while a memory is set, as no longer pause is then tried.
    pub fn refresh_off_time(&mut self, settings: &VectorSettings) {
        self.off_time = if settings.memory.is_some() { 0.0 } else { self.spells.median_off_time() };
    }

    /// How it is written inside an expression.
    pub fn expression(&self) -> String {
        if self.composite.is_some() { self.name.to_string() } else { Quoted(&self.name).to_string() }
    }

    pub fn add(&mut self, occurrence: Occurrence) -> u64 {
        if occurrence.is_learned {
            let longest = if self.seconds_on > 0.0 { MAX_LENGTH_RATIO * self.mean_length() } else { f64::MAX };
            self.seconds_on += (occurrence.span.end - occurrence.span.start).min(longest);
            self.learned += 1;
        }
        self.occurrences.push(occurrence)
    }

    pub fn mean_length(&self) -> f64 {
        self.seconds_on / self.learned.max(1) as f64
    }

    pub fn shares_a_sensor_with(&self, other: &Self) -> bool {
        self.sensors.iter().any(|sensor| other.sensors.contains(sensor))
    }
}

/// The shorter typical time off of a pair; 0 unless both are sensors.
pub fn shorter_off_time([one, other]: [&Fluent; 2]) -> f64 {
    one.off_time.min(other.off_time)
}

impl std::ops::Index<Id> for Catalog {
    type Output = Fluent;

    #[inline]
    fn index(&self, id: Id) -> &Fluent {
        &self.places[id as usize]
    }
}

impl std::ops::IndexMut<Id> for Catalog {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut Fluent {
        &mut self.places[id as usize]
    }
}
