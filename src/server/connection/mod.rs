//! The state of each open connection, from which its timeouts and the limit on connections are enforced.

mod state;
mod tracked;

pub use state::{BusyGuard, Connection, Connections, OVERFLOW_CONNECTIONS, Slot, TICK};
pub use tracked::{TrackedBody, TrackedIo};
