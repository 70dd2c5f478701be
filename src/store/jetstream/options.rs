//! Where the log is, and how to sign in there.

use async_nats::ServerAddr;
use percent_encoding::percent_decode_str;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

/// How to reach a log in JetStream.
#[derive(Clone)]
pub struct JetStreamOptions {
    /// Any servers of one NATS cluster.
    pub servers: NatsServers,
    /// The name of the log: ASCII letters, digits, `-` and `_`.
    pub log: String,
    /// How many copies a new log gets. By default three in a cluster, and one on a lone server.
    pub replicas: Option<usize>,
    /// A NATS credentials file.
    pub credentials_file: Option<PathBuf>,
    /// The certificates to trust, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// How long a call is tried again before it fails.
    pub retry_for: Duration,
    /// How often it collects the garbage of interrupted writes and deletions. No write may take as long.
    pub collect_garbage_every: Duration,
}

impl JetStreamOptions {
    /// The defaults. Their retries outlast two elections of a leader, each of which takes NATS 4 to 9 seconds.
    pub fn new(servers: NatsServers) -> Self {
        let (log, retry_for, collect_garbage_every) =
            ("portent".into(), Duration::from_secs(20), Duration::from_secs(3600));
        Self { servers, log, replicas: None, credentials_file: None, ca_file: None, retry_for, collect_garbage_every }
    }
}

/// URLs with commas between. Their credentials are taken out at once, so that no message can show them.
#[derive(Clone)]
pub struct NatsServers {
    pub(super) addresses: Vec<ServerAddr>,
    pub(super) login: Option<Login>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Login {
    Password { user: String, password: String },
    Token(String),
}

impl FromStr for NatsServers {
    type Err = String;

    fn from_str(urls: &str) -> Result<Self, String> {
        let mut servers = Self { addresses: Vec::new(), login: None };
        for (url, number) in urls.split(',').zip(1..) {
            let malformed = || {
                format!(
                    "address {number} is not of the form nats://host:4222 or tls://user:password@host:4222; \
                     in a password, write any of `,/#?@%` as a percent escape"
                )
            };
            let given = url.trim().parse::<ServerAddr>().map_err(|_| malformed())?;
            let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let login = given.username().map(|user| match given.password() {
                Some(password) => Login::Password { user: decode(user), password: decode(password) },
                None => Login::Token(decode(user)),
            });
            if let Some(login) = login
                && *servers.login.get_or_insert_with(|| login.clone()) != login
            {
                return Err(format!("address {number} has other credentials than one before it; give them once"));
            }
            let is_plain = !given.is_websocket() && !given.host().is_empty();
            let mut url = given.into_inner();
            let has_more = url.path().len() > 1 || url.query().or(url.fragment()).is_some();
            if !is_plain || has_more || url.set_password(None).and(url.set_username("")).is_err() {
                return Err(malformed());
            }
            servers.addresses.push(ServerAddr::from_url(url).map_err(|_| malformed())?);
        }
        Ok(servers)
    }
}

impl std::fmt::Display for NatsServers {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&Vec::from_iter(self.addresses.iter().map(ServerAddr::as_url_str)).join(","))
    }
}
