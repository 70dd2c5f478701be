//! Proposing and scoring the candidates for an argument.

use super::argument::{Argument, Targets, pointers_to};
use super::argument_evidence::{Count, Cue, Flag, PointerRate, PresentUse};
use super::choice::{Candidate, Choice, NEW, OTHER, PerCandidate, Places};
use super::mixer::Mixer;
use super::profile::{Profile, Role};
use super::recency::count_class;
use super::score_builder::{Exclusion, ScoreBuilder};
use crate::bit_set::members;
use crate::hash::key;
use crate::percept::symbol::{Sign, Symbol};

/// A candidate that counts and pointers put this far behind the best is not shortlisted.
const MARGIN: f32 = 2.8;
/// The constants of so many of the newest open intervals are candidates.
const PROPOSED_INTERVALS: usize = 16;

pub fn score(argument: &Argument, targets: &Targets, mixer: &Mixer, choice: &mut Choice, places: &mut Places) {
    let (Argument { state, predicate, role, .. }, place, subject) = (argument, argument.place(), argument.subject());
    let mut builder = ScoreBuilder::new(mixer, choice, places, key!(*role));
    builder.counts(Count::each(
        #[inline(always)]
        |count| count.context(argument, subject),
    ));
    builder.pointers(
        targets,
        PointerRate::each(
            #[inline(always)]
            |rate| rate.context(argument, subject),
        ),
    );
    let mut uses = [PresentUse::default(); 256];
    propose_present(argument, &mut builder, &mut uses);

    let floor = builder.choice.best_score() - MARGIN;
    let case = predicate.sign() as usize * 8 + place.min(3) * 2 + usize::from(subject.uses <= 1);
    for (candidate, flag) in [(OTHER, Flag::Other), (NEW, Flag::New)] {
        builder.flag(candidate, flag, case);
        builder.shortlist(
            candidate,
            Cue::each(
                #[inline(always)]
                |cue| cue.unnamed_context(argument, subject, candidate),
            ),
        );
    }
    let neighbour = (argument.neighbour(), state.profile(argument.neighbour()));
    for candidate in builder.choice.named() {
        let present = uses[usize::from(candidate)];
        let is_last = || place + 1 == state.vocabulary.arity(*predicate);
        let exclusion = match predicate.sign() {
            Sign::Close if !present.is_open => Some(Exclusion::ClosesNothing),
            Sign::Open if present.is_open && is_last() => Some(Exclusion::OpensAgain),
            _ => (builder.choice.scores[usize::from(candidate)] < floor).then_some(Exclusion::FarBehind),
        };
        match exclusion {
            Some(exclusion) => builder.flag(candidate, Flag::Excluded, exclusion as usize),
            None => shortlist(argument, targets, &mut builder, candidate, present, neighbour),
        }
    }
    builder.cues::<{ Cue::COUNT }>();
}

/// Proposes the constants of the open intervals and the recent ones, and notes how each is used.
fn propose_present(argument: &Argument, builder: &mut ScoreBuilder, uses: &mut PerCandidate<PresentUse>) {
    let Argument { state, predicate, .. } = *argument;
    for (rank, &constant) in (1..).zip(&state.history.constants).filter(|&(_, &constant)| constant != Symbol::NONE) {
        uses[usize::from(builder.propose(constant))].rank = rank;
    }
    for open in state.present.intervals().rev().take(PROPOSED_INTERVALS).filter(|open| open.args.len() > 1) {
        for (place, &constant) in open.args.iter().enumerate() {
            let partner = if place == 0 { state.profile(open.args[1]).kind } else { Role::default() };
            let bit = key!(open.predicate, u64::from(partner) << 8 | place as u64) % 16;
            uses[usize::from(builder.propose(constant))].open_roles |= 1 << bit;
        }
    }
    if predicate.sign() != Sign::Point {
        let opener = predicate.with_sign(Sign::Open);
        for open in state.present.intervals().filter(|open| argument.fits(open, opener)) {
            uses[usize::from(builder.propose(open.arg(argument.place())))].is_open = true;
        }
    }
}

/// Gives a candidate its flags and cues.
#[inline]
fn shortlist(
    argument: &Argument,
    targets: &Targets,
    builder: &mut ScoreBuilder,
    candidate: Candidate,
    present: PresentUse,
    neighbour: (Symbol, &Profile),
) {
    let Argument { state, role, bound, .. } = *argument;
    let (constant, sign) = (builder.choice.symbol(candidate), argument.predicate.sign());
    let (profile, rank) = (state.profile(constant), count_class(present.rank.into()));

    if bound.contains(&constant) {
        builder.flag(candidate, Flag::Excluded, Exclusion::RepeatsArgument as usize);
    }
    let sign_class = if sign == Sign::Open && present.is_open { 3 } else { sign as usize };
    let has_had_role = profile.places & role.bit() != 0;
    let similarity = similarity(profile, argument.previous_profile);
    let is_object = usize::from(!bound.is_empty());
    let steps = (state.present.steps as u32).wrapping_sub(profile.step);
    let age = if profile.track == state.history.id { steps.saturating_add(1).ilog2().min(14) } else { 15 };
    builder.flags(
        candidate,
        [
            (Flag::Rank, sign_class * 8 + rank),
            (Flag::RoleHistory, role_history(profile, role, state.history.id)),
            (Flag::Similarity, similarity * 8 + usize::from(has_had_role) * 4 + sign as usize),
            (Flag::Age, is_object * 16 + age as usize),
            (Flag::SharedLinks, is_object * 16 + shared_links((constant, profile), neighbour)),
        ],
    );
    let flag = if bound.is_empty() { Flag::SubjectPointer } else { Flag::ObjectPointer };
    members(pointers_to(constant, targets)).for_each(|pointer| builder.flag(candidate, flag, pointer));
    builder.shortlist(
        candidate,
        Cue::each(
            #[inline(always)]
            |cue| cue.context(argument, profile, present),
        ),
    );
}

/// Whether the role is the constant's kind, whether it had it lately, whether it is of this track, and its uses.
fn role_history(profile: &Profile, role: Role, track: u32) -> usize {
    let had_lately = profile.roles.iter().fold(false, |had, recent| had | (recent.unsigned() == role.unsigned()));
    let fit = usize::from(profile.kind == role.unsigned()) * 16 + usize::from(had_lately) * 8;
    fit + usize::from(profile.track == track) * 4 + profile.uses.clamp(1, 4) as usize - 1
}

/// How much a constant resembles the one before it in the same place: 0 if there was none, else 1 to 3.
fn similarity(profile: &Profile, previous: &Profile) -> usize {
    match previous.uses {
        0 => 0,
        _ => 1 + usize::from(previous.kind == profile.kind) + usize::from(previous.places == profile.places),
    }
}

/// How many links two constants have in common, counting to 2, and whether each is a link of the other.
fn shared_links((one, profile): (Symbol, &Profile), (other, others): (Symbol, &Profile)) -> usize {
    let has = |profile: &Profile, link: Symbol| {
        usize::from(profile.links.iter().fold(false, |has, &own| has | (own == link)))
    };
    let common: usize = profile.links.iter().map(|&link| usize::from(link != Symbol::NONE) & has(others, link)).sum();
    common.min(2) * 4 + has(profile, other) * 2 + has(others, one)
}
