//! Proposing and scoring the candidates for a predicate.

use super::choice::{Candidate, Choice, NEW, OTHER, Places};
use super::mixer::Mixer;
use super::predicate_evidence::{Count, Cue, Flag, MirroredCount, PastUse, list_facts};
use super::profile::{Profile, Role};
use super::score_builder::{Exclusion, ScoreBuilder};
use super::state::State;
use crate::percept::symbol::{Sign, Symbol};

/// A candidate that the counts put this far behind the best is not shortlisted.
const MARGIN: f32 = 4.0;

/// The cases of [`Flag::Unnamed`].
enum Unnamed {
    /// For [`OTHER`], when all known predicates are candidates.
    NoOther,
    Other,
    New,
}

/// How a one-place predicate stands to the kind of a constant.
#[derive(Clone, Copy)]
enum Naming {
    NoConstant,
    Same,
    Different,
    Unnamed,
}

pub fn score(state: &State, mixer: &Mixer, choice: &mut Choice, places: &mut Places) {
    let mut builder = ScoreBuilder::new(mixer, choice, places, state.history.shapes[0]);
    builder.choice.is_of_sensors = state.present.has_switches;
    builder.counts(Count::each(
        #[inline(always)]
        |count| count.context(state),
    ));
    let is_mirrored = state.history.last.predicate.sign() == Sign::Close;
    builder.mirrored_counts(MirroredCount::each(|count| count.context(state)), is_mirrored);
    propose(state, &mut builder);

    let floor = builder.choice.best_score() - MARGIN;
    let has_others = builder.choice.named().len() < state.vocabulary.predicates.len();
    for (candidate, case) in [(OTHER, if has_others { Unnamed::Other } else { Unnamed::NoOther }), (NEW, Unnamed::New)]
    {
        builder.flag(candidate, Flag::Unnamed, case as usize);
        builder.shortlist(
            candidate,
            Cue::each(
                #[inline(always)]
                |cue| cue.unnamed_context(state, candidate, has_others),
            ),
        );
    }
    for candidate in builder.choice.named() {
        match exclusion(state, builder.choice, candidate, floor) {
            Some(Exclusion::ClosesNothing | Exclusion::OpensAgain)
                if is_sensor(state, builder.choice.symbol(candidate)) =>
            {
                builder.choice.rule_out(candidate)
            }
            Some(exclusion) => builder.flag(candidate, Flag::Excluded, exclusion as usize),
            None => shortlist(state, &mut builder, candidate),
        }
    }
    builder.cues::<{ Cue::COUNT }>();
    list_facts(state, &mut builder.choice.facts);
    builder.facts();
}

/// The candidates that need no count table to propose them.
fn propose(state: &State, builder: &mut ScoreBuilder) {
    let State { present, history, .. } = state;
    for guess in history.guesses.all().into_iter().filter(|guess| guess.atom.predicate != Symbol::NONE) {
        builder.propose(guess.atom.predicate);
    }
    if state.tracks_end && present.steps > 0 {
        builder.propose(Symbol::END);
    }
    let kind = state.profile(history.last.arg(0)).kind;
    for &opener in state.openers {
        if present.open_count(opener) > 0 {
            builder.propose(opener.opposite());
        }
        if state.vocabulary.arity(opener) == 0 || Role::new(opener, 0).unsigned() == kind {
            builder.propose(opener);
        }
    }
}

/// Why a candidate is not shortlisted, if so.
#[inline]
fn exclusion(state: &State, choice: &Choice, candidate: Candidate, floor: f32) -> Option<Exclusion> {
    let predicate = choice.symbol(candidate);
    match predicate.sign() {
        Sign::Close if state.present.open_count(predicate) == 0 => Some(Exclusion::ClosesNothing),
        Sign::Open if state.vocabulary.arity(predicate) == 0 && state.present.open_count(predicate) > 0 => {
            Some(Exclusion::OpensAgain)
        }
        _ => (choice.scores[usize::from(candidate)] < floor).then_some(Exclusion::FarBehind),
    }
}

/// Gives a candidate its flags and cues.
#[inline]
fn shortlist(state: &State, builder: &mut ScoreBuilder, candidate: Candidate) {
    let history = state.history;
    let (predicate, last) = (builder.choice.symbol(candidate), &history.last);
    let (sign, last_sign, arity) = (predicate.sign(), last.predicate.sign(), state.vocabulary.arity(predicate));

    for (flag, guess) in [Flag::Matched, Flag::Mirrored, Flag::Tied].into_iter().zip(history.guesses.all()) {
        if guess.atom.predicate == predicate {
            builder.flag(candidate, flag, guess.case());
        }
    }
    let past = PastUse::of(predicate, state);
    builder.flag(candidate, Flag::Recency, if arity == 0 { sign as usize } else { 3 } * 8 + past.steps_ago);

    if sign != Sign::Point || last_sign != Sign::Point {
        builder.flag(candidate, Flag::Signs, sign as usize * 9 + last_sign as usize * 3 + arity.min(2));
        if arity == 1 && sign == last_sign && last.args.len() > 1 {
            let [first, second] = [0, 1].map(|place| naming(predicate, state.profile(last.arg(place))) as usize);
            builder.flag(candidate, Flag::NamesKind, usize::from(sign == Sign::Open) * 16 + first * 4 + second);
        }
        if let tie @ 1.. = history.guesses.tie() {
            builder.flag(candidate, Flag::AfterClosing, tie * 8 + sign as usize * 2 + usize::from(arity > 1));
        }
    }
    builder.shortlist(
        candidate,
        Cue::each(
            #[inline(always)]
            |cue| cue.context(state, predicate, past),
        ),
    );
}

fn is_sensor(state: &State, predicate: Symbol) -> bool {
    state.present.has_switches && state.vocabulary.arity(predicate) == 0
}

fn naming(predicate: Symbol, profile: &Profile) -> Naming {
    match profile.uses {
        0 => Naming::NoConstant,
        _ if profile.kind == Role::new(predicate, 0).unsigned() => Naming::Same,
        _ if profile.kind_has_one_place => Naming::Different,
        _ => Naming::Unnamed,
    }
}
