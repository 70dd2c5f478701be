//! Time, as all learners take it. Nothing here reads the machine's clock.
//!
//! A [`TrackClock`] turns the time of each record into a [`RecordTime`], and a [`StreamClock`] makes one time for the
//! stream out of those of its tracks.

mod gaps;
mod record_time;
mod settings;
mod stream_clock;
mod track_clock;

pub use record_time::{LONGEST_GAP, LocalTime, Order, RecordTime};
pub use settings::{TimeSettings, Zone};
pub use stream_clock::StreamClock;
pub use track_clock::TrackClock;
