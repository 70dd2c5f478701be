//! The connection to NATS, and how long a call goes on trying.

use super::options::{JetStreamOptions, Login};
use crate::metrics;
use crate::store::StoreError;
use async_nats::connection::State;
use async_nats::jetstream::{Context, ContextBuilder};
use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event};
use prometheus::Registry;
use std::fmt::Display;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

/// A request that a failed leader will never answer is given up after this long.
pub const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(3);
/// The most messages fetched at once, all of which a subscription must have room for.
pub const BATCH_MESSAGES: usize = 4096;
/// Time enough to move to another server. After it, calls fail at once until the connection is back.
const RECONNECT_GRACE: Duration = Duration::from_secs(2);
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Connection {
    pub client: Client,
    pub context: Context,
    pub retry_for: Duration,
    /// When the connection was last lost or made.
    pub changed: watch::Receiver<Instant>,
    closed: CancellationToken,
}

/// Exponential backoff between the attempts of one call.
pub struct Backoff {
    deadline: Instant,
    pause: Duration,
}

impl Connection {
    pub async fn open(options: &JetStreamOptions, registry: &Registry) -> Result<Self, StoreError> {
        let connected = metrics::gauge(registry, "nats_connected", "Whether this node is connected to NATS.");
        let (change, changed) = watch::channel(Instant::now());
        let mut backoff = Backoff::new(options.retry_for);
        let client = loop {
            let (connected, change) = (connected.clone(), change.clone());
            let observe = move |event| {
                if matches!(event, Event::Connected | Event::Disconnected) {
                    connected.set(matches!(event, Event::Connected).into());
                    change.send_replace(Instant::now());
                }
                if matches!(event, Event::Disconnected) {
                    tracing::warn!("the connection to NATS is lost, and streams cannot be used until it is back");
                }
                std::future::ready(())
            };
            match connect_options(options).await?.event_callback(observe).connect(&options.servers.addresses[..]).await
            {
                Ok(client) => break client,
                Err(error) => match error.kind() {
                    ConnectErrorKind::Dns | ConnectErrorKind::Io | ConnectErrorKind::TimedOut => {
                        backoff.wait(error).await?
                    }
                    _ => return Err(StoreError::Failed(error.to_string())),
                },
            }
        };
        let context = ContextBuilder::new().timeout(ATTEMPT_TIMEOUT).ack_timeout(ATTEMPT_TIMEOUT).build(client.clone());
        Ok(Self { client, context, retry_for: options.retry_for, changed, closed: CancellationToken::new() })
    }

    pub fn backoff(&self) -> Backoff {
        Backoff::new(self.retry_for)
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    pub async fn close(&self) {
        self.closed.cancel();
        let _ = timeout(ATTEMPT_TIMEOUT, self.client.drain()).await;
    }

    /// Nothing is sent without this, as the client would hold it back and send it at some later time.
    pub async fn wait_connected(&self) -> Result<(), StoreError> {
        let mut has_waited = false;
        while self.client.connection_state() != State::Connected {
            // `changed` is updated a moment after the connection is lost.
            if has_waited && self.changed.borrow().elapsed() > RECONNECT_GRACE {
                return Err(StoreError::Unavailable("this node is not connected to NATS".into()));
            }
            sleep(Duration::from_millis(20)).await;
            has_waited = true;
        }
        Ok(())
    }

    /// Makes a call that can safely be repeated, until it is answered.
    pub async fn retry<T, E: Display, F: Future<Output = Result<T, E>>>(
        &self,
        call: impl Fn() -> F,
    ) -> Result<T, StoreError> {
        let mut backoff = self.backoff();
        loop {
            self.wait_connected().await?;
            let reason = match call().await {
                Ok(answer) => return Ok(answer),
                Err(error) => error.to_string(),
            };
            backoff.wait(reason).await?;
        }
    }
}

impl Backoff {
    pub fn new(length: Duration) -> Self {
        Self { deadline: Instant::now() + length, pause: SHORTEST_PAUSE }
    }

    /// Waits for the next attempt, or fails for this reason if time is up.
    pub async fn wait(&mut self, reason: impl Display) -> Result<(), StoreError> {
        if Instant::now() >= self.deadline {
            return Err(StoreError::Unavailable(format!("NATS: {reason}")));
        }
        sleep(self.pause).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Ok(())
    }
}

async fn connect_options(options: &JetStreamOptions) -> Result<ConnectOptions, StoreError> {
    let mut connect = match options.servers.login.clone() {
        Some(Login::Password { user, password }) => ConnectOptions::with_user_and_password(user, password),
        Some(Login::Token(token)) => ConnectOptions::with_token(token),
        None => ConnectOptions::new(),
    };
    if let Some(path) = &options.credentials_file {
        let unusable = |error| StoreError::Failed(format!("the credentials in {}: {error}", path.display()));
        connect = connect.credentials_file(path).await.map_err(unusable)?;
    }
    if let Some(path) = &options.ca_file {
        connect = connect.add_root_certificates(path.clone()).require_tls(true);
    }
    Ok(connect
        .name("portent")
        .no_echo()
        .subscription_capacity(2 * BATCH_MESSAGES)
        // A server that goes silent is left after three of these. The default would take minutes.
        .ping_interval(Duration::from_secs(2))
        .connection_timeout(ATTEMPT_TIMEOUT)
        .reconnect_delay_callback(|attempts| Duration::from_millis(50 * attempts.saturating_sub(1).min(10) as u64)))
}
