//! What one vector has led to.

use super::catalog::{Id, OccurrenceId};
use super::episodes::Episode;
use super::report::Description;
use crate::observation::Name;

/// What a vector has led to. It can be put into names until the next one.
#[derive(Debug, Default)]
pub struct Findings {
    /// Occurrences of listed fluents.
    pub(super) completed: Vec<OccurrenceId>,
    pub(super) listed: Vec<Id>,
    pub(super) unlisted: Vec<Name>,
}

/// Something that a subscriber may want to hear of.
#[derive(Clone, Debug, PartialEq)]
pub enum News {
    /// A fluent has joined the list.
    Listed(Description),
    /// The fluent of this expression has left it.
    Unlisted(Name),
    /// An episode has ended.
    Episode(Episode),
}
