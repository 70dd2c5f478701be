//! A saved model, in sections that each have a revision. A section of an older revision is migrated as it is read.

mod conversion;
mod layout;
mod revisions;
mod sections;
#[cfg(test)]
pub mod tests;
#[cfg(test)]
mod tracer;

pub use revisions::Section;
pub use sections::{Reader, SnapshotError, VERSION, Writer};
