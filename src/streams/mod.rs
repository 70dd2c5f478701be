//! The registry of streams: order, durability and subscribers. It needs tokio's multi-thread runtime.

mod archive;
mod backup;
mod bits;
mod blocking;
mod budget;
mod context;
mod entries;
mod error;
mod history;
mod keys;
mod learning;
mod log;
mod metrics;
mod name;
mod options;
mod peers;
mod recent;
mod record;
mod registry;
mod replay;
mod restore;
mod schema;
mod state;
mod status;
mod stream;
mod subscribers;
mod summary;
mod task;
mod terms;
mod timeline;
mod upkeep;
mod worker;
mod write;

pub use archive::{ArchiveError, Contents};
pub use backup::Backup;
pub(crate) use blocking::blocking;
pub use error::StreamError;
pub use history::History;
pub(crate) use keys::Key;
pub use name::{InvalidName, StreamName};
pub use options::Options;
pub use recent::{Event, Milestone, Recent};
pub(crate) use record::encode_observations;
pub use registry::Streams;
pub use restore::{RestoreError, restore};
pub(crate) use schema::Schema;
pub use stream::{Effort, Seat, Stream};
pub use subscribers::{Inbox, Interest, Notice, ProjectionPush, Push, Report};
pub use summary::{RebuildProgress, Summary};
pub(crate) use terms::Terms;
pub use write::{Receipt, Write};

#[cfg(test)]
mod tests;
