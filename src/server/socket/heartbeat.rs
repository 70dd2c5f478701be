//! Telling a quiet peer from a dead one.

use crate::server::connection::Connection;
use crate::server::limits::MIN_BYTES_PER_SECOND;
use std::time::Duration;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

/// Proxies tend to drop what has been quiet for a minute.
const LONGEST_BEAT: Duration = Duration::from_secs(30);

pub struct Heartbeat {
    beats: Interval,
    timeout: Duration,
    silence: Duration,
    received: u64,
    resumed_writes: u64,
}

impl Heartbeat {
    pub fn new(timeout: Duration) -> Self {
        let period = (timeout / 4).min(LONGEST_BEAT);
        let mut beats = interval_at(Instant::now() + period, period);
        // Time for which the service was busy is not the peer's silence.
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { beats, timeout, silence: Duration::ZERO, received: 0, resumed_writes: 0 }
    }

    /// Waits until a ping is due.
    pub async fn beat(&mut self) {
        self.beats.tick().await;
    }

    /// To be asked at each beat. A peer in the middle of a large message must get on with it.
    pub fn has_stopped(&mut self, connection: &Connection, is_mid_message: bool) -> bool {
        let (period, heard) = (self.beats.period(), connection.received() - self.received);
        let lives = match is_mid_message {
            true => heard as f64 >= MIN_BYTES_PER_SECOND * period.as_secs_f64(),
            false => heard > 0 || connection.resumed_writes() > self.resumed_writes,
        };
        (self.received, self.resumed_writes) = (connection.received(), connection.resumed_writes());
        self.silence = if lives { Duration::ZERO } else { self.silence + period };
        self.silence >= self.timeout
    }
}
