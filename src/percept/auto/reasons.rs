//! What weighed most in the choices that make an atom, in words.

use super::choice::{Candidate, Choice, NEW};
use super::mixer::{CASES, Mixer};
use super::search::{Prefix, Workspace};
use super::{Auto, Viewpoint, WORKSPACE, arguments, predicates};
use crate::percept::explanation::Reason;
use crate::percept::symbol::Atom;

/// The names of a mixer's evidence, in the order of its sources and of its flags.
struct Legend {
    sources: &'static [&'static str],
    /// How many of the sources, the last ones, are cues.
    cues: usize,
    flags: &'static [&'static str],
}

const PREDICATE_SOURCES: [&str; predicates::COUNT_SOURCES + predicates::CUE_SOURCES] = [
    "what followed the last predicate",
    "what followed the predicate two steps back",
    "what followed the predicate three steps back",
    "what followed the last predicate with this last argument, these sensors on or such a pause",
    "what followed the last two percepts",
    "what followed the last four percepts, whatever their constants",
    "what followed with these kinds of interval open",
    "what followed on tracks that had had the same predicates",
    "what followed the predicates that have come since the last pause",
    "what followed the last predicate with this subject, or such a pause between changes",
    "what followed when the subject had had the same roles",
    "what followed the opening or closing of this interval",
    "how predicates of such recency and use have fared",
    "the time since it last came",
    "how it has fared after the last predicate",
    "how it has fared on tracks of this age",
];
const PREDICATE_FLAGS: [&str; predicates::FLAGS] = [
    "the rival is a name that is not at hand",
    "the rival is ruled out or far behind",
    "it followed the longest matching history",
    "things often leave as they came",
    "it closes an interval that is tied to the last closing",
    "how many steps ago the track had it",
    "its sign after that of the last predicate",
    "it names the kind of a constant in the last percept",
    "how the last closing is tied to the open intervals",
];
const ARGUMENT_SOURCES: [&str; arguments::COUNT_SOURCES + arguments::POINTER_SOURCES + arguments::CUE_SOURCES] = [
    "what has filled this place",
    "what has filled this place after the same arguments",
    "what followed this place's last filler",
    "what filled this place after such a last percept",
    "what filled this place when the subject had the same past",
    "what went with the subject's partner",
    "what followed the constant before it",
    "what came two percepts after the same constant",
    "where this place was copied from after the last predicate",
    "where this place was copied from after two such percepts",
    "its last role and its recency",
    "its kind and its roles in open intervals",
    "its last two roles",
    "the places that it has filled",
    "what it last went with",
];
const ARGUMENT_FLAGS: [&str; arguments::FLAGS] = [
    "the rival is a name never seen",
    "the rival is a name that is not at hand",
    "the rival is ruled out or far behind",
    "its place among the track's recent constants",
    "whether it has had this role before",
    "its likeness to this place's last filler",
    "how many steps ago the track had it",
    "its links with the constant before it",
    "where it stands in the present",
    "where it stands in the present",
];
const LEGENDS: [Legend; 2] = [
    Legend { sources: &PREDICATE_SOURCES, cues: predicates::CUE_SOURCES, flags: &PREDICATE_FLAGS },
    Legend { sources: &ARGUMENT_SOURCES, cues: arguments::CUE_SOURCES, flags: &ARGUMENT_FLAGS },
];

impl Auto {
    /// For each name of the atom, the log-odds that each piece of evidence gave it over its strongest rival.
    pub fn reasons(&self, view: Viewpoint, atom: &Atom) -> Vec<Reason> {
        let (scene, symbols, percept) =
            (self.scene(view), Prefix::from_iter(atom.symbols()), view.vocabulary.percept(atom));
        let mut reasons = Vec::new();
        WORKSPACE.with_borrow_mut(|Workspace { spare, places, .. }| {
            for (depth, part) in [percept.predicate].into_iter().chain(percept.args).enumerate() {
                let (prefix, symbol) = (&symbols[..depth], symbols[depth]);
                self.experience.approach(&scene, prefix, spare);
                let edges = match spare.reflex.filter(|reflex| reflex.symbol == symbol) {
                    Some(reflex) => {
                        vec![("after the last predicate, it has long gone this way", (1.0 / reflex.doubt - 1.0).ln())]
                    }
                    None => {
                        let choice = self.experience.weigh(&scene, prefix, spare, places);
                        let mixer = self.experience.mixer(depth);
                        choice
                            .find(symbol)
                            .map(|it| mixer.edges(choice, it, &LEGENDS[depth.min(1)]))
                            .unwrap_or_default()
                    }
                };
                let reason =
                    |(words, weight): (&str, _)| Reason { part: Some(part.clone()), evidence: words.into(), weight };
                reasons.extend(edges.into_iter().map(reason));
            }
        });
        reasons
    }
}

impl Mixer {
    /// How much more each piece of evidence added to the candidate's score than to that of its strongest rival.
    fn edges(&self, choice: &Choice, candidate: Candidate, legend: &Legend) -> Vec<(&'static str, f32)> {
        let rivals = (0..choice.named().end).filter(|&other| other != candidate);
        let rival = rivals.max_by(|&a, &b| choice.probability(a).total_cmp(&choice.probability(b))).unwrap_or(NEW);
        let mut edges: Vec<(&str, f32)> = Vec::new();
        let mut add = |words, whose: Candidate, score: f32| {
            let score = score * (f32::from(whose == candidate) - f32::from(whose == rival));
            match edges.iter_mut().find(|(other, _)| *other == words) {
                Some((_, sum)) => *sum += score,
                None => edges.push((words, score)),
            }
        };
        for vote in &choice.votes {
            let weights = self.weights(self.selected.at(choice.selector), vote.source, vote.level.into());
            for &(whose, features) in choice.features_of(vote) {
                add(legend.sources[usize::from(vote.source)], whose, (features * weights).total());
            }
        }
        let cue_names = &legend.sources[legend.sources.len() - legend.cues..];
        for (&(whose, cue), words) in choice.cues.iter().zip(cue_names.iter().cycle()) {
            add(words, whose, self.cues.at(cue).map_or(0.0, |record| record.weight));
        }
        for &(whose, flag) in &choice.flags {
            add(legend.flags[usize::from(flag) / CASES], whose, self.flags[usize::from(flag)].value);
        }
        self.facts
            .tell(choice, |whose, score| add("the recent predicates and the states of the sensors", whose, score));
        edges
    }
}
