//! The evidence for the next argument of an atom.

use super::ballot::Ballot;
use super::choice::{Candidate, Choice, NEW, OTHER, PerCandidate, Places};
use super::mixer::Mixer;
use super::priors;
use super::profile::{Profile, Role};
use super::recency::count_class;
use super::scene::Scene;
use super::tallies::POINTERS;
use crate::bit_set::members;
use crate::hash::{fold, key, mix};
use crate::percept::symbol::{Sign, Symbol};
use strum::VariantArray;

pub const COUNT_SOURCES: usize = 8;
pub const POINTER_SOURCES: usize = 2;
pub const CUE_SOURCES: usize = 5;
pub const FLAGS: usize = Flag::VARIANTS.len();
/// A candidate that counts and pointers put this far behind the best gets no close look.
const MARGIN: f32 = 2.8;

/// The pointer to what last filled this argument on the track.
const PREVIOUS: usize = 0;
/// The first of the pointers into the track's guesses, when they agree with the atom so far.
const FITTING_GUESSES: usize = 4;
/// For a closing, the pointer along the newest open interval that agrees with the atom so far.
const CLOSABLE: usize = 20;
/// For any other atom, the pointer to the newest constant at hand of the same kind as the last filler.
const HEIR: usize = 21;
/// Those two are looked for among so many of the newest open intervals.
const MAX_SCANNED: usize = 32;

#[derive(Clone, Copy, VariantArray)]
enum Flag {
    New,
    Other,
    Barred,
    /// Its place among the track's recent constants.
    Rank,
    History,
    Likeness,
    /// How many steps ago the track last had it.
    Age,
    /// Which links it shares with the constant before it.
    Kinship,
    /// These two say which pointers lead to it, for the first argument and for later ones.
    SubjectPointer,
    ObjectPointer,
}

// The cases of `Flag::Barred`. Their weights are learned like any other.
const CLOSES_NOTHING: usize = 0;
const OPENS_AGAIN: usize = 1;
const FAR_BEHIND: usize = 2;
const REPEATS_ARGUMENT: usize = 3;

impl From<Flag> for usize {
    fn from(flag: Flag) -> Self {
        flag as Self
    }
}

pub fn mixer() -> Mixer {
    Mixer::new(priors::ARGUMENTS.split_at(COUNT_SOURCES + POINTER_SOURCES + CUE_SOURCES))
}

/// The argument of `predicate` that follows those already `bound`.
pub struct Argument<'a> {
    scene: &'a Scene<'a>,
    predicate: Symbol,
    bound: &'a [Symbol],
    role: Role,
    /// That of the constant that last filled it.
    previous: &'a Profile,
    /// Constants of the present that may fill it, each found in its own way.
    pub pointers: [Symbol; POINTERS],
}

/// How a candidate stands to the track's present.
#[derive(Clone, Copy, Default)]
struct Standing {
    /// A sketch of the roles that it has in open relations.
    open_roles: u16,
    /// Its place among the track's recent constants, from 1.
    rank: u8,
    /// Whether it continues the arguments so far along an open interval of this predicate.
    is_open: bool,
}

impl<'a> Argument<'a> {
    pub fn new(scene: &'a Scene<'a>, predicate: Symbol, bound: &'a [Symbol]) -> Self {
        let (place, [last, before]) = (bound.len(), &scene.trail.atoms);
        let mut pointers = [Symbol::NONE; POINTERS];
        pointers[PREVIOUS] =
            scene.trail.usage(predicate).and_then(|usage| usage.args.get(place)).copied().unwrap_or_default();
        for (n, guess) in scene.trail.guesses.iter().enumerate() {
            let fits = guess.atom.predicate == predicate && guess.atom.args.starts_with(bound);
            pointers[if fits { FITTING_GUESSES } else { 1 } + n] = guess.atom.arg(place);
        }
        pointers[7..10].copy_from_slice(&scene.profile(bound.first().copied().unwrap_or(last.last_arg())).links);
        for place in 0..5 {
            pointers[10 + place] = last.arg(place);
        }
        for place in 0..3 {
            pointers[15 + place] = before.arg(place);
        }
        pointers[18] = if place >= 5 { last.arg(place) } else { Symbol::NONE };
        pointers[19] = if place >= 3 { before.arg(place) } else { Symbol::NONE };
        let previous = scene.profile(pointers[PREVIOUS]);
        let mut intervals = scene.present.intervals().rev().take(MAX_SCANNED);
        if predicate.sign() == Sign::Close {
            let fitting = intervals.find(|open| open.predicate == predicate.opposite() && open.args.starts_with(bound));
            pointers[CLOSABLE] = fitting.map_or(Symbol::NONE, |open| open.arg(place));
        } else if previous.kind_has_one_place {
            let heir =
                intervals.find(|open| open.args.len() == 1 && Role::new(open.predicate, 0).unsigned() == previous.kind);
            pointers[HEIR] = heir.map_or(Symbol::NONE, |open| open.args[0]);
        }
        Self { scene, predicate, bound, role: Role::new(predicate, place), previous, pointers }
    }

    /// The context in which a pointer or a constant may become a habit.
    pub fn habit_context(&self) -> u64 {
        let is_tied = self.pointers[FITTING_GUESSES + 2] != Symbol::NONE;
        key!(self.role, self.scene.trail.last_predicate(), is_tied, self.previous.kind)
    }

    pub fn weigh(&self, mixer: &Mixer, choice: &mut Choice, places: &mut Places) {
        let Self { scene, role, bound, .. } = *self;
        let (last, place, previous) = (&scene.trail.atoms[0], bound.len(), self.pointers[PREVIOUS]);
        let subject = scene.profile(bound.first().copied().unwrap_or_default());
        let prefix = fold(key!(role), bound);
        let mut ballot = Ballot::open(mixer, choice, places, key!(role));
        ballot.counts::<COUNT_SOURCES>([
            Some(key!(role)),
            (place > 0).then_some(prefix),
            Some(key!(prefix, previous)),
            Some(key!(role, last.predicate, last.last_arg())),
            (place > 0).then(|| fold(key!(role), &subject.trail)),
            (place > 0).then(|| key!(place as u64, subject.links[0])),
            Some(key!(place as u64, self.neighbour())),
            Some(key!(place as u64, scene.trail.atoms[1].last_arg())),
        ]);
        let subject_goes_on = bound.first().is_some_and(|subject| last.args.contains(subject));
        let contexts: [u64; POINTER_SOURCES] = [
            key!(role, last.predicate, subject.kind, subject_goes_on),
            key!(role, scene.trail.lifted[0], scene.trail.lifted[1]),
        ];
        ballot.pointers(&self.pointers, contexts);
        let mut standings = [Standing::default(); 256];
        self.propose_present(&mut ballot, &mut standings);

        let floor = ballot.choice.best_score() - MARGIN;
        let case = self.predicate.sign() as usize * 8 + place.min(3) * 2 + usize::from(subject.uses <= 1);
        for (candidate, flag) in [(OTHER, Flag::Other), (NEW, Flag::New)] {
            ballot.flag(candidate, flag, case);
            let own = key!(role, candidate);
            let contexts = [
                0,
                subject.kind.into(),
                last.predicate.into(),
                scene.trail.pause.into(),
                self.previous.uses.min(4).into(),
            ];
            ballot.contend::<CUE_SOURCES>(candidate, contexts.map(|context: u64| mix(own, context)));
        }
        let neighbour = (self.neighbour(), scene.profile(self.neighbour()));
        for candidate in ballot.choice.named() {
            let standing = standings[usize::from(candidate)];
            let is_last = || place + 1 == scene.vocabulary.arity(self.predicate);
            let barred = match self.predicate.sign() {
                Sign::Close if !standing.is_open => Some(CLOSES_NOTHING),
                Sign::Open if standing.is_open && is_last() => Some(OPENS_AGAIN),
                _ => (ballot.choice.scores[usize::from(candidate)] < floor).then_some(FAR_BEHIND),
            };
            match barred {
                Some(case) => ballot.flag(candidate, Flag::Barred, case),
                None => self.judge(&mut ballot, candidate, standing, neighbour),
            }
        }
        ballot.hear_cues(CUE_SOURCES);
    }

    /// The constant that came just before this one.
    fn neighbour(&self) -> Symbol {
        self.bound.last().copied().unwrap_or_else(|| self.scene.trail.atoms[0].last_arg())
    }

    /// Proposes the constants of the open intervals and the recent ones, and notes how each stands.
    fn propose_present(&self, ballot: &mut Ballot, standings: &mut PerCandidate<Standing>) {
        let Self { scene, bound, .. } = *self;
        for (rank, &constant) in (1..).zip(&scene.trail.constants).filter(|&(_, &constant)| constant != Symbol::NONE) {
            standings[usize::from(ballot.propose(constant))].rank = rank;
        }
        for open in scene.present.intervals().rev().take(16).filter(|open| open.args.len() > 1) {
            for (place, &constant) in open.args.iter().enumerate() {
                let partner = if place == 0 { scene.profile(open.args[1]).kind } else { Role::default() };
                let bit = key!(open.predicate, u64::from(partner) << 8 | place as u64) % 16;
                standings[usize::from(ballot.propose(constant))].open_roles |= 1 << bit;
            }
        }
        if self.predicate.sign() != Sign::Point {
            let opener = self.predicate.with_sign(Sign::Open);
            for open in
                scene.present.intervals().filter(|open| open.predicate == opener && open.args.starts_with(bound))
            {
                standings[usize::from(ballot.propose(open.arg(bound.len())))].is_open = true;
            }
        }
    }

    /// Makes the candidate a contender, with its flags and cues.
    #[inline]
    fn judge(&self, ballot: &mut Ballot, candidate: Candidate, standing: Standing, neighbour: (Symbol, &Profile)) {
        let Self { scene, role, bound, .. } = *self;
        let (constant, sign) = (ballot.choice.symbol(candidate), self.predicate.sign());
        let (profile, rank) = (scene.profile(constant), count_class(standing.rank.into()));

        if bound.contains(&constant) {
            ballot.flag(candidate, Flag::Barred, REPEATS_ARGUMENT);
        }
        let state = if sign == Sign::Open && standing.is_open { 3 } else { sign as usize };
        let has_had_role = profile.places & role.bit() != 0;
        let likeness = likeness(profile, self.previous);
        let is_object = usize::from(!bound.is_empty());
        let steps = (scene.present.steps as u32).wrapping_sub(profile.step);
        let age = if profile.track == scene.trail.id { steps.saturating_add(1).ilog2().min(14) } else { 15 };
        ballot.flags(
            candidate,
            [
                (Flag::Rank, state * 8 + rank),
                (Flag::History, history(profile, role, scene.trail.id)),
                (Flag::Likeness, likeness * 8 + usize::from(has_had_role) * 4 + sign as usize),
                (Flag::Age, is_object * 16 + age as usize),
                (Flag::Kinship, is_object * 16 + kinship((constant, profile), neighbour)),
            ],
        );
        let pointers = (0..POINTERS).fold(0u32, |set, n| set | u32::from(self.pointers[n] == constant) << n);
        let flag = if bound.is_empty() { Flag::SubjectPointer } else { Flag::ObjectPointer };
        members(pointers).for_each(|pointer| ballot.flag(candidate, flag, pointer));
        let last_role = key!(role, profile.roles[0]);
        ballot.contend::<CUE_SOURCES>(
            candidate,
            [
                key!(last_role, rank as u64),
                key!(role, u64::from(profile.kind) << 16 | u64::from(standing.open_roles)),
                key!(last_role, scene.trail.last_predicate(), profile.roles[1]),
                key!(role.unsigned(), profile.places),
                key!(role, profile.trail[0]),
            ],
        );
    }
}

/// Whether the role is the constant's kind, whether it had it lately, whether it is of this track, and its uses.
fn history(profile: &Profile, role: Role, track: u32) -> usize {
    let had_lately = profile.roles.iter().fold(false, |had, recent| had | (recent.unsigned() == role.unsigned()));
    let fit = usize::from(profile.kind == role.unsigned()) * 16 + usize::from(had_lately) * 8;
    fit + usize::from(profile.track == track) * 4 + profile.uses.clamp(1, 4) as usize - 1
}

/// How much a constant resembles the one before it in the same place: 0 if there was none, else 1 to 3.
fn likeness(profile: &Profile, previous: &Profile) -> usize {
    match previous.uses {
        0 => 0,
        _ => 1 + usize::from(previous.kind == profile.kind) + usize::from(previous.places == profile.places),
    }
}

/// How many links two constants have in common, counting to 2, and whether each is a link of the other.
fn kinship((one, profile): (Symbol, &Profile), (other, others): (Symbol, &Profile)) -> usize {
    let has = |profile: &Profile, link: Symbol| {
        usize::from(profile.links.iter().fold(false, |has, &own| has | (own == link)))
    };
    let common: usize = profile.links.iter().map(|&link| usize::from(link != Symbol::NONE) & has(others, link)).sum();
    common.min(2) * 4 + has(profile, other) * 2 + has(others, one)
}
