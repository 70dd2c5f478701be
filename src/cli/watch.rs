//! `portent watch`: a stream's pushes as they come.

use super::client::{self, CONNECT_TIME, Client, Failure, path};
use super::output::{atom, harmless, items, percent, plain, print, print_json};
use crate::streams::StreamName;
use anyhow::bail;
use serde_json::Value;
use std::net::{TcpStream, ToSocketAddrs};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};
use tungstenite::client::IntoClientRequest;
use tungstenite::stream::MaybeTlsStream;
use tungstenite::{Connector, Error, HandshakeError, Message, WebSocket};

#[derive(clap::Args)]
pub struct Flags {
    /// The stream, which need not exist yet
    stream: StreamName,
    /// The one track to hear of
    #[arg(long)]
    track: Option<String>,
    /// How many predictions to show after each write
    #[arg(long, value_name = "N", default_value_t = 3)]
    top: u8,
    /// Also show fluents as they are found, and episodes as they end
    #[arg(long)]
    fluents: bool,
    /// Also show where frames will be in N steps
    #[arg(long, value_name = "N")]
    project: Option<u8>,
    /// Stop after N pushes of predictions
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    #[command(flatten)]
    service: client::Flags,
}

pub fn run(Flags { stream, track, top, fluents, project, count, service }: Flags) -> anyhow::Result<()> {
    let (client, fluents) = (service.client()?, Some(fluents.to_string()));
    let query = [
        ("track", track),
        ("top", Some(top.to_string())),
        ("fluents", fluents.clone()),
        ("episodes", fluents),
        ("projection", project.map(|steps| steps.to_string())),
    ];
    let mut socket = connect(&client, &path(&stream, "/ws", &query))?;
    let mut pushes = 0;
    while count != Some(pushes) {
        let message: Value = match socket.read().map_err(|error| client.unreachable(error))? {
            Message::Text(text) => serde_json::from_str(&text)?,
            Message::Close(frame) => {
                bail!("the service closed the socket: {}", frame.map(|it| it.reason).unwrap_or_default())
            }
            _ => continue,
        };
        pushes += u64::from(message["type"] == "predictions");
        if service.json { print_json(&message) } else { print(harmless(describe(&message))) }?;
    }
    Ok(())
}

fn connect(client: &Client, path: &str) -> anyhow::Result<WebSocket<MaybeTlsStream<TcpStream>>> {
    let mut request = (client.url.replacen("http", "ws", 1) + path).into_client_request()?;
    if let Some(authorization) = &client.authorization {
        request.headers_mut().insert("Authorization", authorization.parse()?);
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(client.roots.iter().cloned());
    let tls = ClientConfig::builder_with_provider(crate::server::crypto_provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();

    let uri = request.uri();
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("wss") { 443 } else { 80 });
    let addresses = format!("{}:{port}", uri.host().unwrap_or_default()).to_socket_addrs();
    let connection = addresses.and_then(|addresses| {
        let none = Err(std::io::ErrorKind::AddrNotAvailable.into());
        addresses.fold(none, |last, address| last.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIME)))
    });
    let connection = connection.map_err(|error| client.unreachable(error))?;
    match tungstenite::client_tls_with_config(request, connection, None, Some(Connector::Rustls(tls.into()))) {
        Ok((socket, _)) => Ok(socket),
        Err(HandshakeError::Failure(Error::Http(reply))) => {
            bail!(Failure::refusal(reply.status(), reply.body().as_deref().unwrap_or_default()))
        }
        Err(error) => bail!(client.unreachable(error)),
    }
}

fn describe(message: &Value) -> String {
    let field = |name: &str| plain(&message[name]);
    let text = match message["type"].as_str().unwrap_or_default() {
        "hello" => return format!("watching from seq {}", field("seq")),
        "lagged" => return format!("fell behind, and missed {} observations", field("missed")),
        "deleted" => return "the stream was deleted".into(),
        "predictions" => {
            let guesses =
                items(&message["predictions"]).iter().map(|it| format!("{} {}", atom(it), percent(&it["probability"])));
            let guesses = Some(Vec::from_iter(guesses).join(", ")).filter(|guesses| !guesses.is_empty());
            let surprise = message["scored"]["surprise"].as_f64().map(|bits| format!("surprise {bits:.1} bits; "));
            format!("{}next {}", surprise.unwrap_or_default(), guesses.as_deref().unwrap_or("unknown"))
        }
        "fluent" => {
            format!("fluent {} {}", if message["listed"] == true { "found" } else { "dropped" }, field("expression"))
        }
        "episode" => format!("episode {} from {} to {}", field("fluent"), field("start"), field("end")),
        "projection" => {
            let last = items(&message["steps"]).last().unwrap_or(&Value::Null);
            format!("at {} {}", last["time"], last["values"])
        }
        _ => message.to_string(),
    };
    let track = message["track"].as_str().map(|track| format!("[{track}] ")).unwrap_or_default();
    format!("{:>7} {track}{text}", field("seq"))
}
