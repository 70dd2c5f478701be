//! A situation as a graph of constants, ready to be compared.

use crate::hash::{key, mix};
use crate::percept::present::SITUATION_SIZE;
use crate::percept::symbol::{Atom, Sign, Symbol};
use smallvec::SmallVec;

/// Some of a concept's atoms, as a bit for each.
pub type AtomSet = u32;
const _: () = assert!(SITUATION_SIZE <= AtomSet::BITS as usize);

pub struct Concept {
    /// Newest first, and all different.
    pub atoms: Vec<Atom>,
    /// For each atom, a hash of what its counterpart must share: the predicate, which arguments repeat, and perhaps
    /// their types.
    pub shapes: SmallVec<[u64; SITUATION_SIZE]>,
    /// In order of first mention.
    pub constants: Vec<Constant>,
    /// The atoms that state a type, as `(troll+ troll4)` does.
    pub typings: AtomSet,
}

#[derive(Clone, Copy)]
pub struct Constant {
    pub symbol: Symbol,
    /// The opening predicate of the oldest atom that states its type, or none.
    pub kind: Symbol,
    /// The atoms that name it.
    pub atoms: AtomSet,
}

impl Concept {
    /// From atoms in order of arrival. If `is_typed`, only constants of one type can correspond.
    pub fn new(atoms: impl Iterator<Item = Atom>, is_typed: bool) -> Self {
        let (mut list, constants) = (Vec::with_capacity(16), Vec::with_capacity(16));
        list.extend(atoms);
        list.reverse();
        let mut concept = Self { atoms: list, shapes: SmallVec::new(), constants, typings: 0 };
        (0..concept.atoms.len()).for_each(|at| concept.note_constants(at));
        concept.shapes = concept.atoms.iter().map(|atom| concept.shape(atom, is_typed)).collect();
        concept
    }

    /// The place of a constant that it names.
    pub fn place(&self, symbol: Symbol) -> usize {
        find(&self.constants, symbol).expect("the constant is of this concept")
    }

    pub fn constant(&self, symbol: Symbol) -> &Constant {
        &self.constants[self.place(symbol)]
    }

    /// Whether it has the interval that the atom opens or closes.
    pub fn holds(&self, atom: &Atom) -> bool {
        atom.interval().is_some_and(|interval| self.atoms.contains(&interval))
    }

    /// The atoms of this shape.
    pub fn alike(&self, shape: u64) -> AtomSet {
        self.shapes.iter().zip(0..).fold(0, |set, (&other, at)| set | AtomSet::from(other == shape) << at)
    }

    /// A hash that renaming the constants does not change.
    pub fn signature(&self) -> u64 {
        let mut roles = vec![0u64; self.constants.len()];
        for (atom, &shape) in self.atoms.iter().zip(&self.shapes) {
            for (&arg, position) in atom.args.iter().zip(0u64..) {
                let roles = &mut roles[self.place(arg)];
                *roles = roles.wrapping_add(key!(shape, position));
            }
        }
        let lifted = |atom: &Atom| atom.args.iter().map(|&arg| roles[self.place(arg)]).fold(key!(atom.predicate), mix);
        self.atoms.iter().map(lifted).fold(0, u64::wrapping_add)
    }

    fn note_constants(&mut self, at: usize) {
        let Atom { predicate, args } = &self.atoms[at];
        for &symbol in args {
            let place = find(&self.constants, symbol).unwrap_or_else(|| {
                self.constants.push(Constant { symbol, kind: Symbol::NONE, atoms: 0 });
                self.constants.len() - 1
            });
            self.constants[place].atoms |= 1 << at;
            if args.len() == 1 && predicate.sign() != Sign::Point {
                self.constants[place].kind = predicate.with_sign(Sign::Open);
                self.typings |= 1 << at;
            }
        }
    }

    fn shape(&self, atom: &Atom, is_typed: bool) -> u64 {
        atom.args.iter().fold(key!(atom.predicate), |shape, &arg| {
            let first = atom.args.iter().take_while(|&&other| other != arg).count() as u64;
            let kind = if is_typed { self.constant(arg).kind } else { Symbol::NONE };
            mix(shape, u64::from(kind) << 8 | first)
        })
    }
}

fn find(constants: &[Constant], symbol: Symbol) -> Option<usize> {
    constants.iter().position(|constant| constant.symbol == symbol)
}
