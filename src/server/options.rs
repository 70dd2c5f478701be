//! The server's settings.

use super::access::Access;
use super::limits::Limits;
use super::tls::Tls;

/// What the operator chooses for the server.
#[derive(Clone)]
#[cfg_attr(test, derive(Debug))]
pub struct Options {
    /// Who may call it.
    pub access: Access,
    /// Without it, plain HTTP is served.
    pub tls: Option<Tls>,
    /// What clients may ask of it.
    pub limits: Limits,
    /// The most streams that have metrics of their own.
    pub max_reported_streams: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { access: Access::Local, tls: None, limits: Limits::default(), max_reported_streams: 100 }
    }
}
