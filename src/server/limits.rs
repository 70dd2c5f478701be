//! What the service's bounds are set to.

use super::extract::Count;
pub use super::problem::Bound;
use super::problem::Problem;
use crate::input;
use crate::projection::MAX_STEPS;
use std::time::Duration;

/// A sender that stays below this many bytes a second is as good as silent.
pub const MIN_BYTES_PER_SECOND: f64 = 512.0;
const MAX_TOP: usize = 100;

/// What clients may ask of the service. `docs/limits.md` says what happens past each.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The largest body, after gzip too, and the largest WebSocket message.
    pub body_bytes: usize,
    /// The size of one record.
    pub record: input::Limits,
    /// The most predictions or tracks in a ranking.
    pub top: usize,
    /// The most steps of a projection or sequence.
    pub steps: usize,
    /// The most open connections, WebSockets among them.
    pub connections: usize,
    /// The most bytes held for requests that are not yet answered.
    pub bytes_in_flight: usize,
    /// How long the TLS handshake and a request's headers may take.
    pub header_timeout: Duration,
    /// How long a body may stall.
    pub body_timeout: Duration,
    /// How long a client may take nothing of a reply, or answer no ping.
    pub reply_timeout: Duration,
    /// How long a connection may stay open between requests.
    pub idle_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 128 << 20,
            record: input::Limits { line_bytes: 64 << 20, ..input::Limits::default() },
            top: MAX_TOP,
            steps: MAX_STEPS,
            connections: 16_000,
            bytes_in_flight: 512 << 20,
            header_timeout: Duration::from_secs(30),
            body_timeout: Duration::from_secs(60),
            reply_timeout: Duration::from_secs(300),
            // Longer than shippers and load balancers keep theirs, so that it is they who close.
            idle_timeout: Duration::from_secs(900),
        }
    }
}

impl Limits {
    /// The `top` that was asked for in a `kind` of place, or else as much of the default as is allowed.
    pub(super) fn top<const MIN: usize>(
        &self,
        kind: &str,
        asked: Option<Count<MIN>>,
        default: usize,
    ) -> Result<usize, Problem> {
        Bound::MaxTop.check(kind, "top", asked.map_or(default.min(self.top), |asked| asked.0), self.top)
    }

    /// The steps that a parameter asks for, where there is no use in more than `ceiling`.
    pub(super) fn steps(&self, field: &str, Count(asked): Count, ceiling: usize) -> Result<usize, Problem> {
        if asked > ceiling && ceiling < self.steps {
            return Err(Problem::in_field("parameter", field, format!("must be at most {ceiling}")));
        }
        Bound::MaxSteps.check("parameter", field, asked, self.steps)
    }
}

impl Bound {
    pub fn check(self, kind: &str, field: &str, asked: usize, most: usize) -> Result<usize, Problem> {
        if asked <= most {
            return Ok(asked);
        }
        Err(Problem::in_field(kind, field, format!("must be at most {most}; see `{}`", self.name())).past(self))
    }
}
