//! The evidence for the next predicate.

use super::ballot::Ballot;
use super::choice::{Candidate, Choice, NEW, OTHER, Places};
use super::mixer::Mixer;
use super::priors;
use super::profile::{Profile, Role};
use super::recency::{count_class, duration_class};
use super::scene::Scene;
use super::trail::Trail;
use crate::hash::{fold, key};
use crate::percept::present::Moment;
use crate::percept::symbol::{Sign, Symbol};
use strum::VariantArray;

pub const COUNT_SOURCES: usize = 12;
pub const CUE_SOURCES: usize = 4;
pub const FLAGS: usize = Flag::VARIANTS.len();
/// A candidate that the counts put this far behind the best gets no close look.
const MARGIN: f32 = 4.0;
/// Among so few predicates, the counts cover the recent past well enough.
const FEW_PREDICATES: usize = 32;
/// After so many steps, which predicates a track has had says little.
const LONG_TRACK: u64 = 500;

#[derive(Clone, Copy, VariantArray)]
enum Flag {
    /// For a predicate that is not a candidate: when all known ones are, when not, and for a new one.
    Unnamed,
    Barred,
    /// These three say that one of the track's guesses has this predicate.
    Matched,
    Mirrored,
    Tied,
    /// How many steps ago the track last had it.
    Recency,
    /// Its sign and that of the last predicate.
    Signs,
    /// Whether it is the kind of a constant in the last atom, as `fox+` is of `x` after `(loc+ x road)`.
    NamesKind,
    /// How the last closing is tied to the open intervals.
    AfterClosing,
}

// The cases of `Flag::Barred`. Their weights are learned like any other.
const CLOSES_NOTHING: usize = 0;
const OPENS_AGAIN: usize = 1;
const FAR_BEHIND: usize = 2;

/// How a one-place predicate stands to the kind of a constant.
#[derive(Clone, Copy)]
enum Naming {
    NoConstant,
    Same,
    Different,
    Unnamed,
}

impl From<Flag> for usize {
    fn from(flag: Flag) -> Self {
        flag as Self
    }
}

pub fn mixer() -> Mixer {
    Mixer::new(priors::PREDICATES.split_at(COUNT_SOURCES + CUE_SOURCES))
}

/// The context in which a predicate may become a habit.
pub fn habit_context(scene: &Scene) -> u64 {
    let Trail { shapes, guesses, atoms, .. } = scene.trail;
    key!(shapes[0], shapes[1], guesses[2].atom.predicate, scene.profile(atoms[0].arg(0)).kind)
}

pub fn weigh(scene: &Scene, mixer: &Mixer, choice: &mut Choice, places: &mut Places) {
    let last = scene.trail.shapes[0];
    let mut ballot = Ballot::open(mixer, choice, places, last);
    ballot.choice.is_of_sensors = scene.present.has_switches;
    propose(scene, &mut ballot);

    let floor = ballot.choice.best_score() - MARGIN;
    let known = scene.vocabulary.predicates.len();
    let has_others = ballot.choice.named().len() < known;
    for (candidate, case) in [(OTHER, usize::from(has_others)), (NEW, 2)] {
        ballot.flag(candidate, Flag::Unnamed, case);
        ballot.contend::<CUE_SOURCES>(
            candidate,
            [
                key!(candidate, scene.trail.pause),
                key!(candidate, has_others),
                key!(candidate, last),
                key!(candidate, track_age(scene)),
            ],
        );
    }
    for candidate in ballot.choice.named() {
        match bar(scene, ballot.choice, candidate, floor) {
            Some(CLOSES_NOTHING | OPENS_AGAIN) if is_sensor(scene, ballot.choice.symbol(candidate)) => {
                ballot.choice.rule_out(candidate)
            }
            Some(case) => ballot.flag(candidate, Flag::Barred, case),
            None => judge(scene, &mut ballot, candidate),
        }
    }
    ballot.hear_cues(CUE_SOURCES);
    state_facts(scene, &mut ballot.choice.facts);
    ballot.facts();
}

fn propose(scene: &Scene, ballot: &mut Ballot) {
    let Scene { present, trail, .. } = scene;
    let ([last, before], recent) = (&trail.atoms, &trail.shapes);
    let tail = key!(recent[0], last.last_arg());
    let subject = last.args.first();
    ballot.counts::<{ COUNT_SOURCES - 1 }>([
        Some(recent[0]),
        Some(recent[1]),
        Some(recent[2]),
        Some(match subject {
            Some(_) => tail,
            None if present.has_switches => key!(recent[0], present.openers_hash),
            None => key!(recent[0], trail.pause),
        }),
        Some(key!(tail, recent[1], before.last_arg())),
        Some(fold(0, &trail.lifted)),
        Some(present.openers_hash),
        (present.steps < LONG_TRACK).then_some(trail.bag),
        (trail.burst != recent[0]).then_some(trail.burst),
        match subject {
            Some(&subject) if last.args.len() > 1 => Some(key!(recent[0], subject)),
            _ => present.has_switches.then(|| key!(recent[0], trail.pause)),
        },
        subject.map(|&subject| fold(0, &scene.profile(subject).roles)),
    ]);
    let is_mirrorable = last.predicate.sign() != Sign::Point && !last.args.is_empty();
    let mirror_context = is_mirrorable.then(|| key!(last.predicate.family(), last.arg(0)));
    ballot.mirrored_counts(mirror_context, last.predicate.sign() == Sign::Close);

    for guess in trail.guesses.iter().filter(|guess| guess.atom.predicate != Symbol::NONE) {
        ballot.propose(guess.atom.predicate);
    }
    if scene.tracks_end && present.steps > 0 {
        ballot.propose(Symbol::END);
    }
    let kind = scene.profile(last.arg(0)).kind;
    for &opener in scene.openers {
        if present.open_count(opener) > 0 {
            ballot.propose(opener.opposite());
        }
        if scene.vocabulary.arity(opener) == 0 || Role::new(opener, 0).unsigned() == kind {
            ballot.propose(opener);
        }
    }
}

/// Why a candidate is not worth a close look, if so.
#[inline]
fn bar(scene: &Scene, choice: &Choice, candidate: Candidate, floor: f32) -> Option<usize> {
    let predicate = choice.symbol(candidate);
    match predicate.sign() {
        Sign::Close if scene.present.open_count(predicate) == 0 => Some(CLOSES_NOTHING),
        Sign::Open if scene.vocabulary.arity(predicate) == 0 && scene.present.open_count(predicate) > 0 => {
            Some(OPENS_AGAIN)
        }
        _ => (choice.scores[usize::from(candidate)] < floor).then_some(FAR_BEHIND),
    }
}

/// Makes the candidate a contender, with its flags and cues.
#[inline]
fn judge(scene: &Scene, ballot: &mut Ballot, candidate: Candidate) {
    let Scene { present, trail, .. } = scene;
    let (predicate, last) = (ballot.choice.symbol(candidate), &trail.atoms[0]);
    let (sign, last_sign, arity) = (predicate.sign(), last.predicate.sign(), scene.vocabulary.arity(predicate));

    for (flag, guess) in [Flag::Matched, Flag::Mirrored, Flag::Tied].into_iter().zip(&trail.guesses) {
        if guess.atom.predicate == predicate {
            ballot.flag(candidate, flag, guess.case());
        }
    }
    let (count, steps, age) = trail.usage(predicate).map_or((0, 0, 0), |usage| {
        let age = duration_class(present.now.seconds_since(usage.moment), 20);
        (usage.count, count_class(1 + u64::from((present.steps as u32).wrapping_sub(usage.step))), age + 1)
    });
    ballot.flag(candidate, Flag::Recency, if arity == 0 { sign as usize } else { 3 } * 8 + steps);

    if sign != Sign::Point || last_sign != Sign::Point {
        ballot.flag(candidate, Flag::Signs, sign as usize * 9 + last_sign as usize * 3 + arity.min(2));
        if arity == 1 && sign == last_sign && last.args.len() > 1 {
            let [first, second] = [0, 1].map(|place| naming(predicate, scene.profile(last.arg(place))) as usize);
            ballot.flag(candidate, Flag::NamesKind, usize::from(sign == Sign::Open) * 16 + first * 4 + second);
        }
        if let tie @ 1.. = usize::from(trail.guesses[2].grounds / 2) {
            ballot.flag(candidate, Flag::AfterClosing, tie * 8 + sign as usize * 2 + usize::from(arity > 1));
        }
    }
    ballot.contend::<CUE_SOURCES>(
        candidate,
        [
            key!(trail.pause, steps as u64 | u64::from(count) << 3 | (sign as u64) << 5),
            key!(predicate, age),
            key!(predicate, trail.shapes[0]),
            key!(predicate, track_age(scene) << 2 | u32::from(count)),
        ],
    );
}

/// The facts with a weight for each contender: the recent predicates, and the states of the sensors with their ages.
fn state_facts(scene: &Scene, facts: &mut Vec<u64>) {
    let Scene { present, trail, .. } = scene;
    let lags_kept = if present.has_switches || scene.vocabulary.predicates.len() > FEW_PREDICATES { 8 } else { 4 };
    let lags = trail.predicates.iter().map(|&(predicate, step)| (predicate, (present.steps as u32).wrapping_sub(step)));
    for (predicate, lag) in lags.take_while(|&(predicate, lag)| lag < lags_kept && predicate != Symbol::NONE) {
        facts.push(key!(predicate, if present.has_switches { lag + 1 } else { 0 }));
    }
    for &opener in scene.openers {
        if scene.vocabulary.arity(opener) == 0 {
            let is_on = present.open_count(opener) > 0;
            let age = trail
                .usage(opener)
                .map_or(u32::MAX, |usage| duration_class(present.now.seconds_since(usage.moment), 1));
            facts.push(key!(opener, is_on, age));
            if is_on {
                facts.push(key!(opener));
            }
        }
    }
}

#[inline]
fn track_age(scene: &Scene) -> u32 {
    duration_class(scene.present.now.seconds_since(Moment::default()), 2)
}

fn is_sensor(scene: &Scene, predicate: Symbol) -> bool {
    scene.present.has_switches && scene.vocabulary.arity(predicate) == 0
}

fn naming(predicate: Symbol, profile: &Profile) -> Naming {
    match profile.uses {
        0 => Naming::NoConstant,
        _ if profile.kind == Role::new(predicate, 0).unsigned() => Naming::Same,
        _ if profile.kind_has_one_place => Naming::Different,
        _ => Naming::Unnamed,
    }
}
