//! The relations that are tested for each pair of fluents.

use super::relation::{Relation, Slack};
use crate::bit_set::members;

/// A relation and the pause that it allows, with the pair's older fluent as X or, if swapped, as Y.
#[derive(Clone, Copy)]
pub struct Variant(usize);

#[derive(Clone, Copy, Default)]
pub struct VariantSet(u32);

/// The longest pause of an SE. People take their time, so it is also tried as a share of its parts' typical time off.
#[derive(Clone, Copy, PartialEq)]
enum Pause {
    None,
    Usual,
    ShareOfOffTime(f64),
}

/// Each is two variants: as it is, and swapped. Each SE holds wherever the one before it does.
const FORMS: [(Relation, Pause); 9] = [
    (Relation::Swew, Pause::None),
    (Relation::Sweb, Pause::None),
    (Relation::Saew, Pause::None),
    (Relation::Sbeb, Pause::None),
    (Relation::Saeb, Pause::None),
    (Relation::Se, Pause::None),
    (Relation::Se, Pause::Usual),
    (Relation::Se, Pause::ShareOfOffTime(1.0 / 64.0)),
    (Relation::Se, Pause::ShareOfOffTime(1.0 / 8.0)),
];

impl Variant {
    pub const COUNT: usize = 2 * FORMS.len();

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    /// Its place among [`Variant::all`].
    pub fn index(self) -> usize {
        self.0
    }

    pub fn relation(self) -> Relation {
        let (relation, _) = FORMS[self.0 / 2];
        relation
    }

    /// The pair as X and Y.
    pub fn order<T>(self, [older, younger]: [T; 2]) -> [T; 2] {
        if self.x() == 1 { [younger, older] } else { [older, younger] }
    }

    /// Whether X is the older (0) or the younger.
    pub fn x(self) -> usize {
        self.0 % 2
    }

    /// The pause that it allows between parts with this typical time off, if it goes by that; else 0.
    pub fn long_pause(self, off_time: f64) -> f64 {
        if let Pause::ShareOfOffTime(share) = self.allowed_pause() { share * off_time } else { 0.0 }
    }

    /// The [`Variant::long_pause`] of the last variant, which allows most.
    pub fn longest_pause(off_time: f64) -> f64 {
        Self(Self::COUNT - 1).long_pause(off_time)
    }

    pub fn pause(self, usual: Slack, off_time: f64) -> f64 {
        if self.allowed_pause() == Pause::None { usual.tolerance } else { usual.pause.max(self.long_pause(off_time)) }
    }

    /// If it allows a long pause, the variant that allows the next shorter one.
    pub fn with_shorter_pause(self) -> Option<Self> {
        matches!(self.allowed_pause(), Pause::ShareOfOffTime(_)).then(|| Self(self.0 - 2))
    }

    /// The tables count two occurrences once, so of the SEs only the one that holds all others.
    pub fn is_in_tables(self) -> bool {
        self.relation() != Relation::Se || self.0 / 2 == FORMS.len() - 1
    }

    fn allowed_pause(self) -> Pause {
        let (_, pause) = FORMS[self.0 / 2];
        pause
    }
}

impl VariantSet {
    /// Adds the variants that two occurrences show. If their relation is SE, its pause was `gap`.
    #[inline]
    pub fn add(&mut self, relation: Relation, is_swapped: bool, gap: f64, usual: Slack, off_time: f64) {
        for variant in Variant::all().skip(usize::from(is_swapped && relation != Relation::Swew)).step_by(2) {
            let holds =
                variant.relation() == relation && (relation != Relation::Se || gap <= variant.pause(usual, off_time));
            self.0 |= u32::from(holds) << variant.index();
        }
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Variant> {
        members(self.0).map(Variant)
    }

    #[inline]
    pub fn filter(self, keep: impl Fn(Variant) -> bool) -> Self {
        Self(self.iter().fold(0, |set, variant| set | u32::from(keep(variant)) << variant.index()))
    }
}
