//! What weighed most in the choices that make an atom, in words.

use super::choice::{Candidate, Choice, NEW};
use super::choice_model::ChoiceModels;
use super::evidence::{self, Evidence};
use super::mixer::Mixer;
use super::search::{Prefix, Workspace};
use super::state::State;
use crate::percept::reason::Reason;
use crate::percept::symbol::Atom;

const STREAK_LABEL: &str = "after the last predicate, it has long gone this way";
const FACTS_LABEL: &str = "the recent predicates and the states of the sensors";

/// For each name of the atom, the log-odds that each piece of evidence gave it over the best other candidate.
pub fn for_atom(atom: &Atom, models: &ChoiceModels, state: &State, workspace: &mut Workspace) -> Vec<Reason> {
    let Workspace { spare: point, places, .. } = workspace;
    let (symbols, percept) = (Prefix::from_iter(atom.symbols()), state.vocabulary.percept(atom));
    let mut reasons = Vec::new();
    for (depth, part) in [percept.predicate].into_iter().chain(percept.args).enumerate() {
        let (prefix, symbol) = (&symbols[..depth], symbols[depth]);
        models.prepare(state, prefix, point);
        let margins = match point.cached_answer.filter(|cached| cached.symbol == symbol) {
            Some(cached) => vec![(STREAK_LABEL, (1.0 / cached.error_rate - 1.0).ln())],
            None => {
                let choice = models.score(state, prefix, point, places);
                let evidence = if depth == 0 { &evidence::PREDICATES } else { &evidence::ARGUMENTS };
                choice.find(symbol).map(|it| margins(it, choice, models.mixer(depth), evidence)).unwrap_or_default()
            }
        };
        let reason = |(label, weight): (&str, _)| Reason { part: Some(part.clone()), evidence: label.into(), weight };
        reasons.extend(margins.into_iter().map(reason));
    }
    reasons
}

/// How much more each piece of evidence added to the candidate's score than to that of the best other.
fn margins(candidate: Candidate, choice: &Choice, mixer: &Mixer, evidence: &Evidence) -> Vec<(&'static str, f32)> {
    let others = (0..choice.named().end).filter(|&other| other != candidate);
    let best_other = others.max_by(|&a, &b| choice.probability(a).total_cmp(&choice.probability(b))).unwrap_or(NEW);
    let mut margins: Vec<(&str, f32)> = Vec::new();
    let mut add = |label, whose: Candidate, score: f32| {
        let score = score * (f32::from(whose == candidate) - f32::from(whose == best_other));
        match margins.iter_mut().find(|(other, _)| *other == label) {
            Some((_, sum)) => *sum += score,
            None => margins.push((label, score)),
        }
    };
    let labels = Vec::from_iter(evidence.sources().map(|source| source.label));
    for source in &choice.sources {
        let weights = mixer.weights(mixer.selected().at(choice.selector), source.number, source.level.into());
        for &(whose, features) in choice.features_of(source) {
            add(labels[usize::from(source.number)], whose, (features * weights).total());
        }
    }
    for (&(whose, lookup), cue) in choice.cues.iter().zip(evidence.cues.iter().cycle()) {
        add(cue.label, whose, mixer.cues().at(lookup).map_or(0.0, |stats| stats.weight));
    }
    for &(whose, case) in &choice.flags {
        add(evidence.flags[case.flag()].label, whose, mixer.flag_weight(case));
    }
    mixer.facts().contributions(choice, |whose, score| add(FACTS_LABEL, whose, score));
    margins
}
