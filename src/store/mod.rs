//! Where streams are kept: a log of records for each, which is the source of truth, and a snapshot, which is a cache.

mod blocking;
mod interface;
mod jetstream;
mod snapshots;
mod sqlite;
#[cfg(test)]
mod tests;

pub use interface::{Cut, FORMAT, Listing, Payload, Store, StoreError, StreamId};
pub use jetstream::{JetStreamOptions, JetStreamStore, NatsServers};
pub use sqlite::{OpenError, SqliteStore};
