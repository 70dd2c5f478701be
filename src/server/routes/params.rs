//! Parameters that several routes share.

use crate::server::extract::Limit;
use serde::Deserialize;
use utoipa::IntoParams;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParams {}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items to return.
    #[param(value_type = u16, default = 100, minimum = 1, maximum = 1000)]
    pub limit: Limit,
    /// The `next_cursor` of the page before.
    #[param(value_type = String, pattern = "^[0-9]{1,19}$")]
    pub cursor: u64,
}

/// The stream's name as a path has it, or nothing if the path is not of a stream.
pub fn stream_in(path: &str) -> &str {
    path.strip_prefix("/v1/streams/").and_then(|rest| rest.split('/').next()).unwrap_or_default()
}
