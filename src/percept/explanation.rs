//! Why a prediction is made: its closest precedent, and what weighed most.

use super::auto::SimulatedProfiles;
use super::blending::{MappedFollower, Precedent, Retrieval, Sketch};
use super::forecaster::Forecaster;
use super::method::Method;
use super::paper::occasions;
use super::reason::Reason;
use super::settings::Predictor;
use super::situations::Row;
use super::symbol::{Atom, Symbol};
use super::track::Track;
use crate::observation::{Name, Percept};
use compact_str::format_compact;

const MAX_REASONS: usize = 5;
/// A predictor with no index looks for a precedent among the newest rows that led to the same predicate, until they
/// come to so many names. That is some thousands of usual rows, and fewer of those that are slow to read.
const NAMES_COMPARED: usize = 60_000;

/// Why a percept is predicted.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// None if nothing that resembles the present has led to such a percept.
    pub analogy: Option<Analogy>,
    /// What weighed most in its favour, weightiest first.
    pub reasons: Vec<Reason>,
}

/// A past situation, and how it carries over to the present. Atoms are in order of arrival.
#[derive(Clone, Debug, PartialEq)]
pub struct Analogy {
    /// The past situation.
    pub precedent: Vec<Percept>,
    /// What followed it.
    pub follower: Percept,
    /// On how many occasions.
    pub count: u64,
    /// How many occasions it has had in all.
    pub occasions: u64,
    /// Its constants that have a counterpart in the present.
    pub bindings: Vec<Binding>,
    /// The atoms that the two have in common, with variables for constants.
    pub generic_space: Vec<Percept>,
    /// The past situation in the constants of the present.
    pub blend: Vec<Percept>,
    /// Likewise, what followed it.
    pub blended_follower: Percept,
}

/// A constant of a precedent, and the one that plays its part in the present.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    /// What stands for both in the generic space: `?1`, `?2` and so on, or in structural mapping their type.
    pub variable: Name,
    /// The constant of the precedent.
    pub then: Name,
    /// That of the present.
    pub now: Name,
}

/// Explains the predictions for one track.
pub struct Explainer<'a> {
    forecaster: Forecaster<'a>,
    track: &'a Track,
    retrieval: Retrieval<'a>,
    /// The precedents that the predictor goes by; none if it goes by tables of its own.
    voters: Option<Vec<Precedent<'a>>>,
}

impl<'a> Explainer<'a> {
    pub fn new(forecaster: Forecaster<'a>, track: &'a Track) -> Self {
        let query = forecaster.query(track);
        let voters = match forecaster.method {
            Method::Auto(_) => None,
            Method::Paper(paper) => paper.precedents(query),
        };
        Self { forecaster, track, retrieval: query.retrieval(), voters }
    }

    pub fn explain(&self, percept: &Percept) -> Explanation {
        let Some(atom) = self.forecaster.vocabulary.find(percept) else {
            return Explanation { analogy: None, reasons: Vec::new() };
        };
        let (analogy, mut reasons) = match &self.voters {
            Some(voters) => self.explain_vote(voters, &atom),
            None => (self.find_analogy(&atom), self.reasons(&atom)),
        };
        reasons.retain(|reason| reason.weight > 0.0);
        reasons.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        reasons.truncate(MAX_REASONS);
        Explanation { analogy, reasons }
    }

    /// For a predictor whose precedents are the cause of its predictions.
    fn explain_vote(&self, voters: &[Precedent], atom: &Atom) -> (Option<Analogy>, Vec<Reason>) {
        let supporting =
            || voters.iter().filter_map(|precedent| Some((precedent, strongest(precedent, |it| it == atom)?)));
        let reason = |(precedent, MappedFollower { follower, count, .. }): (&Precedent, &MappedFollower)| {
            let (follower, common) = (self.forecaster.vocabulary.percept(follower), precedent.mapping.pairs.len());
            let (size, all) = (precedent.concept.atoms.len(), precedent.row.count);
            let evidence = format!(
                "{follower} followed on {count} of {all} occasions of a situation that has {common} of its {size} \
                 atoms in common with the present"
            );
            Reason { part: None, evidence, weight: *count as f32 / occasions(voters) }
        };
        let first = supporting().min_by_key(|(_, mapped)| std::cmp::Reverse(mapped.count));
        (first.map(|(precedent, mapped)| self.analogy(precedent, mapped)), supporting().map(reason).collect())
    }

    /// The closest situation whose follower carries over to the atom, or failing that has its predicate.
    fn find_analogy(&self, atom: &Atom) -> Option<Analogy> {
        let led_to_it = |row: &&Row| row.next.iter().any(|(next, _)| next.predicate == atom.predicate);
        let mut names = 0;
        let rows = self.forecaster.situations.rows().iter().rev().filter(led_to_it).take_while(|row| {
            names += row.names();
            names <= NAMES_COMPARED
        });
        let rows: Vec<_> = rows.map(|row| (row, Sketch::new(&self.retrieval.concept(row)))).collect();
        [true, false].into_iter().find_map(|is_exact| {
            let fits = |other: &Atom| if is_exact { other == atom } else { other.predicate == atom.predicate };
            let precedents = self.retrieval.closest(&rows, fits);
            let precedent = precedents.first()?;
            Some(self.analogy(precedent, strongest(precedent, fits)?))
        })
    }

    fn reasons(&self, atom: &Atom) -> Vec<Reason> {
        match self.forecaster.method {
            Method::Auto(auto) => {
                auto.reasons(self.track.view(self.forecaster.vocabulary, &SimulatedProfiles::default()), atom)
            }
            Method::Paper(paper) => paper.reasons(self.forecaster.query(self.track), atom),
        }
    }

    fn analogy(&self, Precedent { row, concept, mapping, .. }: &Precedent, mapped: &MappedFollower) -> Analogy {
        let vocabulary = self.forecaster.vocabulary;
        let is_structural = self.forecaster.settings.predictor == Predictor::SsbStructural;
        let variable = |constant: Symbol| match concept.constant(constant).kind {
            kind if is_structural && kind != Symbol::NONE => vocabulary.predicate_name(kind),
            _ => format_compact!("?{}", 1 + mapping.bindings.iter().take_while(|&&(then, _)| then != constant).count()),
        };
        let generic = |atom: &Atom| Percept {
            predicate: vocabulary.predicate_name(atom.predicate),
            args: atom.args.iter().map(|&arg| variable(arg)).collect(),
        };
        let binding = |&(then, now): &(Symbol, Symbol)| {
            let [then_name, now] = [then, now].map(|constant| vocabulary.constants.name(constant).clone());
            Binding { variable: variable(then), then: then_name, now }
        };
        let is_common = |at: usize| mapping.pairs.iter().any(|&(then, _)| usize::from(then) == at);
        let atoms = || concept.atoms.iter().enumerate().rev();
        Analogy {
            precedent: atoms().map(|(_, atom)| vocabulary.percept(atom)).collect(),
            follower: vocabulary.percept(mapped.follower),
            count: mapped.count,
            occasions: row.count,
            bindings: mapping.bindings.iter().map(binding).collect(),
            generic_space: atoms().filter(|&(at, _)| is_common(at)).map(|(_, atom)| generic(atom)).collect(),
            blend: atoms().map(|(_, atom)| vocabulary.percept(&mapping.carry(atom))).collect(),
            blended_follower: vocabulary.percept(&mapped.atom),
        }
    }
}

/// The most frequent of a precedent's mapped followers that `fits`.
fn strongest<'a>(precedent: &'a Precedent, fits: impl Fn(&Atom) -> bool) -> Option<&'a MappedFollower<'a>> {
    precedent.followers.iter().filter(|mapped| fits(&mapped.atom)).max_by_key(|mapped| mapped.count)
}
