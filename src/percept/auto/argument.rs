//! The argument that is to be chosen, and the constants of the present that may fill it.

use super::guesses::Guess;
use super::profile::{Profile, Role};
use super::state::State;
use crate::hash::key;
use crate::percept::family::family;
use crate::percept::symbol::{Atom, Sign, Symbol};

/// Pointers into the open intervals look among so many of the newest.
const MAX_SCANNED: usize = 32;

family! {
    /// A way to find a constant in the present.
    pub enum Pointer {
        /// What last filled this argument on the track.
        Previous,
        /// These three lead into the track's guesses, when those disagree with the atom so far.
        UnfitMatch,
        UnfitMirror,
        UnfitTiedClosing,
        /// And these three when they agree.
        Match,
        Mirror,
        TiedClosing,
        /// What the atom's first argument last shared atoms with, or else the last atom's last argument.
        FirstLink,
        SecondLink,
        ThirdLink,
        /// The arguments of the last atom.
        LastFirst,
        LastSecond,
        LastThird,
        LastFourth,
        LastFifth,
        /// Those of the atom before it.
        BeforeLastFirst,
        BeforeLastSecond,
        BeforeLastThird,
        /// The same place in each of those two atoms, if no pointer above leads there.
        LastSamePlace,
        BeforeLastSamePlace,
        /// For a closing, along the newest open interval that agrees with the atom so far.
        Closable,
        /// For any other atom, the newest constant in an open interval that is of the same kind as the previous one.
        SameKind,
    }
}

/// Where each [`Pointer`] leads; [`Symbol::NONE`] for nowhere.
pub type Targets = [Symbol; Pointer::COUNT];

/// The argument of `predicate` that follows those already `bound`.
pub struct Argument<'a> {
    pub state: &'a State<'a>,
    pub predicate: Symbol,
    pub bound: &'a [Symbol],
    pub role: Role,
    /// The constant that last filled it on the track.
    pub previous: Symbol,
    pub previous_profile: &'a Profile,
}

impl<'a> Argument<'a> {
    #[inline]
    pub fn new(state: &'a State<'a>, predicate: Symbol, bound: &'a [Symbol]) -> Self {
        let previous =
            state.history.usage(predicate).and_then(|usage| usage.args.get(bound.len())).copied().unwrap_or_default();
        Self {
            state,
            predicate,
            bound,
            role: Role::new(predicate, bound.len()),
            previous,
            previous_profile: state.profile(previous),
        }
    }

    pub fn place(&self) -> usize {
        self.bound.len()
    }

    /// The profile of the atom's first argument, which is blank while that is being chosen.
    #[inline]
    pub fn subject(&self) -> &'a Profile {
        self.state.profile(self.bound.first().copied().unwrap_or_default())
    }

    /// The constant that came just before this one.
    pub fn neighbour(&self) -> Symbol {
        self.bound.last().copied().unwrap_or_else(|| self.state.history.last.last_arg())
    }

    pub fn targets(&self) -> Targets {
        let (history, place) = (self.state.history, self.place());
        let (last, before, guesses) = (&history.last, &history.before_last, &history.guesses);
        let only_if = |condition: bool, symbol: Symbol| if condition { symbol } else { Symbol::NONE };
        let [matched, mirrored, tied] =
            guesses.all().map(|Guess { atom, .. }| (self.fits(atom, self.predicate), atom.arg(place)));
        let (fit, unfit) = (|(fits, symbol)| only_if(fits, symbol), |(fits, symbol): (bool, _)| only_if(!fits, symbol));
        let [first_link, second_link, third_link] =
            self.state.profile(self.bound.first().copied().unwrap_or(last.last_arg())).links;
        Pointer::each(
            #[inline(always)]
            |pointer| match pointer {
                Pointer::Previous => self.previous,
                Pointer::UnfitMatch => unfit(matched),
                Pointer::UnfitMirror => unfit(mirrored),
                Pointer::UnfitTiedClosing => unfit(tied),
                Pointer::Match => fit(matched),
                Pointer::Mirror => fit(mirrored),
                Pointer::TiedClosing => fit(tied),
                Pointer::FirstLink => first_link,
                Pointer::SecondLink => second_link,
                Pointer::ThirdLink => third_link,
                Pointer::LastFirst => last.arg(0),
                Pointer::LastSecond => last.arg(1),
                Pointer::LastThird => last.arg(2),
                Pointer::LastFourth => last.arg(3),
                Pointer::LastFifth => last.arg(4),
                Pointer::BeforeLastFirst => before.arg(0),
                Pointer::BeforeLastSecond => before.arg(1),
                Pointer::BeforeLastThird => before.arg(2),
                Pointer::LastSamePlace => only_if(place >= 5, last.arg(place)),
                Pointer::BeforeLastSamePlace => only_if(place >= 3, before.arg(place)),
                Pointer::Closable => self.closable().unwrap_or_default(),
                Pointer::SameKind => self.same_kind().unwrap_or_default(),
            },
        )
    }

    /// The context in which a pointer or a constant may have a streak.
    pub fn streak_context(&self, targets: &Targets) -> u64 {
        let is_tied = targets[usize::from(Pointer::TiedClosing)] != Symbol::NONE;
        key!(self.role, self.state.history.last_predicate(), is_tied, self.previous_profile.kind)
    }

    /// Whether an atom has this predicate, and begins with the arguments that are bound.
    #[inline]
    pub fn fits(&self, atom: &Atom, predicate: Symbol) -> bool {
        atom.predicate == predicate && atom.args.starts_with(self.bound)
    }

    #[inline]
    fn closable(&self) -> Option<Symbol> {
        let mut intervals = (self.predicate.sign() == Sign::Close).then(|| self.newest_intervals())?;
        intervals.find(|open| self.fits(open, self.predicate.opposite())).map(|open| open.arg(self.place()))
    }

    #[inline]
    fn same_kind(&self) -> Option<Symbol> {
        let Profile { kind, kind_has_one_place, .. } = *self.previous_profile;
        let mut intervals =
            (self.predicate.sign() != Sign::Close && kind_has_one_place).then(|| self.newest_intervals())?;
        intervals
            .find(|open| open.args.len() == 1 && Role::new(open.predicate, 0).unsigned() == kind)
            .map(|open| open.arg(0))
    }

    fn newest_intervals(&self) -> impl Iterator<Item = &Atom> {
        self.state.present.intervals().rev().take(MAX_SCANNED)
    }
}

/// A bit for each pointer that leads to the symbol.
#[inline]
pub fn pointers_to(symbol: Symbol, targets: &Targets) -> u32 {
    const { assert!(Pointer::COUNT < u32::BITS as usize) };
    (0..Pointer::COUNT).fold(0, |set, pointer| set | u32::from(targets[pointer] == symbol) << pointer)
}
