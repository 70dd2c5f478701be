//! The WebSocket of a stream.

mod heartbeat;
mod messages;
mod session;

use super::App;
use super::access::TOKEN_PROTOCOL;
use super::connection::Connection;
use super::extract::{Count, DEFAULT_TOP, Named, Params};
use super::problem::{Code, Problem};
use super::tokens::Rights;
use crate::observation::Name;
use crate::streams::Interest;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Extension, State, WebSocketUpgrade};
use axum::response::Response;
use serde::Deserialize;
use session::Session;
use std::sync::Arc;
use utoipa::IntoParams;

const PROTOCOL: &str = "portent";
const MAX_PUSHED_STEPS: usize = 100;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SocketParams {
    /// The one track to hear of. Left out, all of them; empty, the default track.
    #[param(value_type = String)]
    track: Option<Name>,
    /// How many predictions each push has.
    #[param(value_type = u8, required = false, default = 5, maximum = 100)]
    top: Option<Count>,
    /// Whether to send a `fluent` message when one joins the list or leaves it.
    fluents: bool,
    /// Whether to send an `episode` message when one ends.
    episodes: bool,
    /// Whether to send an `alert` message when a watch raises one.
    alerts: bool,
    /// Of how many steps to send a `projection` message after each write; 0 for none.
    #[param(value_type = u8, maximum = 100)]
    projection: Count,
}

/// Subscribe and write over a WebSocket
///
/// It may open before the stream exists. The messages are described in `websocket.md`.
#[utoipa::path(
    get, path = "/v1/streams/{stream}/ws", tag = "reading", params(Named, SocketParams),
    responses((status = SWITCHING_PROTOCOLS, description = "The socket is open.")),
)]
pub async fn open_socket(
    State(app): State<Arc<App>>,
    Extension(connection): Extension<Arc<Connection>>,
    Extension(rights): Extension<Rights>,
    Named(name): Named,
    Params(SocketParams { track, top, fluents, episodes, alerts, projection }): Params<SocketParams>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let upgrade =
        upgrade.map_err(|error| Problem::new(Code::BadInput, format!("connect with a WebSocket client: {error}")))?;
    let top = app.options.limits.top("parameter", top, DEFAULT_TOP)?;
    let projection = app.options.limits.steps("projection", projection, MAX_PUSHED_STEPS)?;
    let limit = app.options.limits.body_bytes;
    let mut upgrade =
        upgrade.protocols([PROTOCOL]).max_message_size(limit).max_frame_size(limit).read_buffer_size(8 << 10);
    // A browser fails the handshake unless one of the protocols that it offered is chosen.
    let bearer =
        upgrade.requested_protocols().find(|offer| offer.as_bytes().starts_with(TOKEN_PROTOCOL.as_bytes())).cloned();
    if let (None, Some(bearer)) = (upgrade.selected_protocol(), bearer) {
        upgrade.set_selected_protocol(bearer);
    }
    let interest = Interest { track, top, fluents, episodes, alerts, projection };
    let session = Session::begin(app.clone(), &name, interest, connection.busy(), rights).await?;
    Ok(upgrade.on_upgrade(move |socket| app.tasks.track_future(session.run(socket))))
}
