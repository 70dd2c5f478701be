//! Structural mapping, which needs no search: constants are replaced by their types, and atoms that then read alike
//! are common.

use super::concept::{AtomSet, Concept};
use super::mapping::Mapping;
use crate::bit_set::members;
use crate::percept::symbol::Symbol;

/// Both concepts must be typed.
pub fn map(precedent: &Concept, present: &Concept) -> Mapping {
    let (mut mapping, mut taken): (_, AtomSet) = (Mapping::default(), 0);
    for (now, &shape) in present.shapes.iter().enumerate() {
        if let Some(then) = members(precedent.alike(shape) & !taken).next() {
            taken |= 1 << then;
            mapping.pair((precedent, then), (present, now));
        }
    }
    // A constant that is in no common atom gives way to the newest of its type.
    for then in precedent.constants.iter().filter(|then| then.kind != Symbol::NONE) {
        if mapping.counterpart(then.symbol).is_none()
            && let Some(now) = present.constants.iter().find(|now| now.kind == then.kind)
        {
            mapping.bindings.push((then.symbol, now.symbol));
        }
    }
    mapping
}
