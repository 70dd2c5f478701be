//! The percepts that a question is about.

use crate::observation::take_name;
use crate::observation::{MAX_ARITY, MAX_NAME_BYTES, Name, Percept};
use crate::percept::symbol::{Atom, Symbol};
use crate::percept::vocabulary::Vocabulary;
use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// Room for the longest name, and as much again.
const MAX_BYTES: usize = 2 * MAX_NAME_BYTES;

/// An atom in which `?` stands for any constant, such as `(near+ a ?)`. The constant `?` is written in quotes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    text: String,
    predicate: Name,
    args: Vec<Option<Name>>,
}

/// A pattern in symbols. An open place has [`Symbol::NONE`], and a constant never seen [`Symbol::OTHER`], which no
/// atom holds.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Target(Atom);

impl Pattern {
    /// None if no percept of this predicate and arity is remembered.
    pub(crate) fn target(&self, vocabulary: &Vocabulary) -> Option<Target> {
        let form = Percept { predicate: self.predicate.clone(), args: vec![Name::default(); self.args.len()] };
        let find = |name: &Name| vocabulary.constants.find(name, 0).unwrap_or(Symbol::OTHER);
        let args = self.args.iter().map(|arg| arg.as_ref().map_or(Symbol::NONE, find)).collect();
        Some(Target(Atom { predicate: vocabulary.find_predicate(&form)?, args }))
    }

    /// Its names that the stream does not know.
    pub(crate) fn unknown(&self, vocabulary: &Vocabulary) -> Vec<Name> {
        let predicate = self.target(vocabulary).is_none().then_some(&self.predicate);
        let constants = self.args.iter().flatten().filter(|name| vocabulary.constants.find(name, 0).is_none());
        predicate.into_iter().chain(constants).cloned().collect()
    }
}

impl Target {
    pub fn matches(&self, atom: &Atom) -> bool {
        atom.predicate == self.0.predicate && self.fits(atom)
    }

    /// Whether the atom closes what a match opens, or the reverse.
    pub fn is_undone_by(&self, atom: &Atom) -> bool {
        atom.predicate == self.0.predicate.opposite() && self.fits(atom)
    }

    /// Whether it names constants, and the atom has them all, in whatever places.
    pub fn is_mentioned_in(&self, atom: &Atom) -> bool {
        self.constants().next().is_some() && self.constants().all(|constant| atom.args.contains(&constant))
    }

    pub fn constants(&self) -> impl Iterator<Item = Symbol> {
        self.0.args.iter().copied().filter(|&arg| arg != Symbol::NONE)
    }

    fn fits(&self, atom: &Atom) -> bool {
        self.0.args.iter().zip(&atom.args).all(|(&wanted, &arg)| wanted == Symbol::NONE || wanted == arg)
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("a pattern may have at most {MAX_BYTES} bytes"));
        }
        let mut rest = text.trim().strip_prefix('(').ok_or("expected `(`, as in (admit) or (near+ a ?)")?;
        let mut names = Vec::new();
        while let Some((name, is_quoted)) = take_name(&mut rest)? {
            names.push((is_quoted || name != "?").then_some(name));
        }
        let mut names = names.into_iter();
        let predicate = names.next().flatten().filter(|name| !name.is_empty());
        let predicate = predicate.ok_or("the predicate must be named; only arguments may be `?`")?;
        if names.len() > MAX_ARITY {
            return Err(format!("a pattern may have at most {MAX_ARITY} arguments"));
        }
        if !rest.is_empty() {
            return Err("a pattern is one atom; remove what follows its `)`".into());
        }
        Ok(Self { text: text.into(), predicate, args: names.collect() })
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.text
    }
}
