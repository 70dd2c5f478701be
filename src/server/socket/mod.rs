//! The WebSocket of a stream.

mod messages;
mod session;

use super::App;
use super::access::TOKEN_PROTOCOL;
use super::extract::{Bounded, Named, Params, Top};
use super::problem::{Code, Problem};
use crate::observation::Name;
use crate::streams::Interest;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use serde::Deserialize;
use session::Session;
use std::sync::Arc;
use utoipa::IntoParams;

const PROTOCOL: &str = "portent";

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SocketParams {
    /// The one track to hear of. Left out, all of them; empty, the default track.
    #[param(value_type = String)]
    track: Option<Name>,
    /// How many predictions each push has.
    #[param(value_type = u8, default = 5, maximum = 100)]
    top: Top,
    /// Whether to send a `fluent` message when one joins the list or leaves it.
    fluents: bool,
    /// Whether to send an `episode` message when one ends.
    episodes: bool,
    /// Whether to send an `alert` message when a watch raises one.
    alerts: bool,
    /// Of how many steps to send a `projection` message after each write; 0 for none.
    #[param(value_type = u8, maximum = 100)]
    projection: Bounded<0, 0, 100>,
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
    Named(name): Named,
    Params(SocketParams { track, top, fluents, episodes, alerts, projection }): Params<SocketParams>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Problem> {
    let upgrade =
        upgrade.map_err(|error| Problem::new(Code::BadInput, format!("connect with a WebSocket client: {error}")))?;
    let limit = app.options.max_body_bytes;
    let mut upgrade =
        upgrade.protocols([PROTOCOL]).max_message_size(limit).max_frame_size(limit).read_buffer_size(8 << 10);
    // A browser fails the handshake unless one of the protocols that it offered is chosen.
    let bearer =
        upgrade.requested_protocols().find(|offer| offer.as_bytes().starts_with(TOKEN_PROTOCOL.as_bytes())).cloned();
    if let (None, Some(bearer)) = (upgrade.selected_protocol(), bearer) {
        upgrade.set_selected_protocol(bearer);
    }
    let session = Session::begin(
        app.clone(),
        app.streams.enter(&name)?,
        Interest { track, top: top.0, fluents, episodes, alerts, projection: projection.0 },
    )
    .await?;
    Ok(upgrade.on_upgrade(move |socket| app.sockets.track_future(session.run(socket))))
}
