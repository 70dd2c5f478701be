//! What a stream is told. Input decodes into these types, the log keeps them and the learners read them.

use compact_str::CompactString;
use std::fmt;

/// The name of a track, predicate or constant.
pub type Name = CompactString;

/// The most arguments that a percept may have.
pub const MAX_ARITY: usize = 32;

/// One record of a write: a percept, the end of a track, or both.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    /// Seconds. Left out, it is the track's last time plus 1.
    pub time: Option<f64>,
    /// The sequence that this belongs to. The default track has the empty name.
    pub track: Name,
    /// What was perceived.
    pub percept: Option<Percept>,
    /// Whether the track stops here.
    pub end: Option<End>,
}

/// A ground atom. A predicate ending in `+` opens an interval, and the same atom with `-` closes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Percept {
    /// The relation, with its sign if it has one.
    pub predicate: Name,
    /// The constants that it relates.
    pub args: Vec<Name>,
}

/// Why a track stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It ran its course, which is worth learning from.
    Finished,
    /// Only the recording stopped.
    Cut,
}

impl Percept {
    /// Builds a percept from its names.
    pub fn new(predicate: &str, args: &[&str]) -> Self {
        Self { predicate: predicate.into(), args: args.iter().copied().map(Name::from).collect() }
    }
}

impl From<Percept> for Observation {
    fn from(percept: Percept) -> Self {
        Self { percept: Some(percept), ..Self::default() }
    }
}

/// Whether a character ends a name that is not quoted, in atom text.
pub(crate) fn ends_bare_name(character: char) -> bool {
    character.is_whitespace() || character.is_control() || matches!(character, '(' | ')' | '"')
}

/// Whether a name that has no such character must be quoted all the same: bare, it would more likely be a slip, as in
/// `(a x, y)` or `(a 'x y')`.
pub(crate) fn looks_like_a_slip(name: &str) -> bool {
    name.starts_with(['\'', '“', '‘', '„']) || name.ends_with(',')
}

/// A name as atom text has it: quoted as in JSON if need be.
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() || self.0.contains(ends_bare_name) || looks_like_a_slip(self.0) {
            serde_json::Value::from(self.0).fmt(out)
        } else {
            out.write_str(self.0)
        }
    }
}

/// Atom text such as `(loc+ Ed "the road")`, which can be posted again.
impl fmt::Display for Percept {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "({}", Quoted(&self.predicate))?;
        self.args.iter().try_for_each(|arg| write!(out, " {}", Quoted(arg)))?;
        out.write_str(")")
    }
}
