//! The service's settings: defaults, then a TOML file, then `PORTENT_*`, then flags.

use super::settings::{self, Patch};
use super::storage::{Nats, Storage};
use crate::input;
use crate::model::Settings;
use crate::server::{self, Access, Limits, Tls, TokenSettings, Tokens};
use crate::streams::{self, StreamName};
use anyhow::{Context, bail, ensure};
use bytesize::ByteSize;
use serde::Deserialize;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;
use wildmatch::WildMatch;

const PREFIX: &str = "PORTENT_";
/// Variables that flags read.
const NOT_SETTINGS: [&str; 3] = ["PORTENT_CA_FILE", "PORTENT_CONFIG", "PORTENT_URL"];

/// The flags of `serve`. The token is not among them, as other users can see a command line.
#[derive(clap::Args, Default)]
pub struct Flags {
    /// The address to listen on [default: 127.0.0.1:7470]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// The folder for all data, made if it is missing [default: portent-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<String>,
    /// A TOML file of settings; config/portent.toml describes them all
    #[arg(long, value_name = "FILE", env = "PORTENT_CONFIG")]
    config: Option<PathBuf>,
    /// Serve an address other than loopback with no token, so that anyone who reaches it can read and erase all data
    #[arg(long)]
    allow_unauthenticated: bool,
    /// The form of the log on standard error [default: text]
    #[arg(long, value_name = "FORMAT", value_parser = ["text", "json"])]
    log_format: Option<String>,
    /// The least level that is logged: error, warn, info, debug or trace [default: info]
    #[arg(long, value_name = "LEVEL")]
    log_level: Option<String>,
}

/// The settings, checked.
#[cfg_attr(test, derive(Debug))]
pub struct Config {
    pub listen: SocketAddr,
    pub storage: Storage,
    pub log_format: LogFormat,
    pub log_level: tracing::Level,
    pub server: server::Options,
    pub streams: streams::Options,
    /// The streams that must exist, each with what its settings must include.
    pub declared: Vec<(StreamName, Patch)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

/// The settings as they are written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RawConfig {
    listen: Option<String>,
    data_dir: Option<PathBuf>,
    disk_reserve: Option<ByteSize>,
    nats_url: Option<String>,
    nats_log: Option<String>,
    nats_replicas: Option<usize>,
    nats_credentials_file: Option<PathBuf>,
    nats_ca_file: Option<PathBuf>,
    memory_budget: Option<ByteSize>,
    verify_every_seconds: Option<NonZeroU32>,
    token: Option<String>,
    token_file: Option<PathBuf>,
    read_token: Option<String>,
    read_token_file: Option<PathBuf>,
    tls_cert_file: Option<PathBuf>,
    tls_key_file: Option<PathBuf>,
    allow_unauthenticated: bool,
    log_format: LogFormat,
    log_level: Option<String>,
    max_body_bytes: Option<NonZeroU32>,
    max_line_bytes: Option<NonZeroU32>,
    max_arity: Option<NonZeroU32>,
    max_sensors: Option<NonZeroU32>,
    max_features: Option<NonZeroU32>,
    max_top: Option<NonZeroU32>,
    max_steps: Option<NonZeroU32>,
    max_connections: Option<NonZeroU32>,
    max_bytes_in_flight: Option<ByteSize>,
    header_timeout_seconds: Option<NonZeroU32>,
    body_timeout_seconds: Option<NonZeroU32>,
    reply_timeout_seconds: Option<NonZeroU32>,
    idle_timeout_seconds: Option<NonZeroU32>,
    max_streams: Option<NonZeroU32>,
    max_queue: Option<NonZeroU32>,
    max_subscribers: Option<NonZeroU32>,
    max_backlog: Option<NonZeroU32>,
    max_reported_streams: Option<usize>,
    streams: Vec<Preset>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Preset {
    name: Option<String>,
    pattern: Option<String>,
    /// A table, or a string that names settings as --settings does.
    settings: Option<serde_json::Value>,
}

impl Flags {
    pub fn listening(listen: Option<String>) -> Self {
        Self { listen, ..Self::default() }
    }

    /// For a command that opens the store and serves nobody.
    pub fn storing(data_dir: Option<String>, config: Option<PathBuf>) -> Self {
        Self { data_dir, config, ..Self::default() }
    }
}

impl Config {
    /// `environment` may hold any variables; those that begin with `PORTENT_` must be settings.
    pub fn load(flags: Flags, environment: impl Iterator<Item = (String, String)>) -> anyhow::Result<Self> {
        let folder = flags.config.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        RawConfig::load(&flags, environment)?.resolve(folder)
    }
}

/// The variables of this process.
pub fn variables() -> impl Iterator<Item = (String, String)> {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os().map(move |(name, value)| (text(name), text(value)))
}

/// Whether Kubernetes has set the variable for a Service whose name begins with `portent`.
fn is_service_link(name: &str, value: &str) -> bool {
    name.ends_with("_SERVICE_HOST")
        || name.contains("_SERVICE_PORT")
        || name.ends_with("_PORT") && value.contains("://")
        || name.split("_PORT_").skip(1).any(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}

impl RawConfig {
    pub fn load(flags: &Flags, environment: impl Iterator<Item = (String, String)>) -> anyhow::Result<Self> {
        let mut sources = config::Config::builder();
        if let Some(path) = &flags.config {
            let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let text = input::text(&bytes).with_context(|| format!("cannot read {}", path.display()))?;
            sources = sources.add_source(config::File::from_str(&text, config::FileFormat::Toml));
        }
        let variables = environment
            .filter(|(name, _)| name.starts_with(PREFIX) && !NOT_SETTINGS.contains(&name.as_str()))
            .filter(|(name, value)| !is_service_link(name, value))
            .collect();
        sources
            .add_source(config::Environment::with_prefix("PORTENT").source(Some(variables)))
            .set_override_option("listen", flags.listen.as_deref())?
            .set_override_option("data_dir", flags.data_dir.as_deref())?
            .set_override_option("allow_unauthenticated", flags.allow_unauthenticated.then_some(true))?
            .set_override_option("log_format", flags.log_format.as_deref())?
            .set_override_option("log_level", flags.log_level.as_deref())?
            .build()
            .and_then(config::Config::try_deserialize)
            .context("a setting in the config file or in a PORTENT_* variable is not valid")
    }

    pub fn address(&self) -> anyhow::Result<SocketAddr> {
        let listen = self.listen.as_deref().unwrap_or("127.0.0.1:7470");
        std::net::ToSocketAddrs::to_socket_addrs(listen)
            .ok()
            .and_then(|found| found.min_by_key(SocketAddr::is_ipv6))
            .with_context(|| format!("`listen` must be a host and a port, such as 127.0.0.1:7470, not {listen:?}"))
    }

    pub fn has_tls(&self) -> bool {
        self.tls_cert_file.is_some()
    }

    pub fn storage(&self) -> Storage {
        Storage {
            data_dir: self.data_dir.clone().unwrap_or_else(|| "portent-data".into()),
            disk_reserve: self.disk_reserve.map(|size| size.as_u64()),
            nats: Nats {
                url: self.nats_url.clone(),
                log: self.nats_log.clone(),
                replicas: self.nats_replicas,
                credentials_file: self.nats_credentials_file.clone(),
                ca_file: self.nats_ca_file.clone(),
            },
        }
    }

    fn limits(&self) -> anyhow::Result<Limits> {
        let (defaults, ceilings) = (Limits::default(), input::Limits::default());
        let up_to = |ceiling: usize, name: &str, limit, default| {
            let limit = or(limit, default);
            ensure!(limit <= ceiling, "`{name}` may be at most {ceiling}");
            Ok(limit)
        };
        let in_flight =
            self.max_bytes_in_flight.map_or(Ok(defaults.bytes_in_flight), |size| size.as_u64().try_into())?;
        ensure!(in_flight >= 1 << 20, "`max_bytes_in_flight` must be at least 1 MiB");
        Ok(Limits {
            body_bytes: or(self.max_body_bytes, defaults.body_bytes),
            record: input::Limits {
                line_bytes: up_to(
                    ceilings.line_bytes,
                    "max_line_bytes",
                    self.max_line_bytes,
                    defaults.record.line_bytes,
                )?,
                arity: up_to(ceilings.arity, "max_arity", self.max_arity, defaults.record.arity)?,
                sensors: up_to(ceilings.sensors, "max_sensors", self.max_sensors, defaults.record.sensors)?,
                features: up_to(ceilings.features, "max_features", self.max_features, defaults.record.features)?,
            },
            top: up_to(defaults.top, "max_top", self.max_top, defaults.top)?,
            steps: up_to(defaults.steps, "max_steps", self.max_steps, defaults.steps)?,
            connections: or(self.max_connections, defaults.connections),
            bytes_in_flight: in_flight,
            header_timeout: seconds_or(self.header_timeout_seconds, defaults.header_timeout),
            body_timeout: seconds_or(self.body_timeout_seconds, defaults.body_timeout),
            reply_timeout: seconds_or(self.reply_timeout_seconds, defaults.reply_timeout),
            idle_timeout: seconds_or(self.idle_timeout_seconds, defaults.idle_timeout),
        })
    }

    /// Files of settings are looked for from `folder`.
    fn resolve(self, folder: &Path) -> anyhow::Result<Config> {
        let (listen, limits, storage) = (self.address()?, self.limits()?, self.storage());
        let Self { token, token_file, read_token, read_token_file, .. } = self;
        let tokens = Tokens::load(TokenSettings { token, token_file, read_token, read_token_file })?;
        let tls = match (self.tls_cert_file, self.tls_key_file) {
            (Some(chain), Some(key)) => Some(Tls::load(chain, key)?),
            (None, None) => None,
            _ => bail!("TLS needs both `tls_cert_file` and `tls_key_file`"),
        };
        let log_level = self.log_level.as_deref().unwrap_or("info").parse().context("`log_level` is not valid")?;

        let (server, streams) = (server::Options::default(), streams::Options::default());
        let (mut presets, mut declared) = (Vec::new(), Vec::new());
        for Preset { name, pattern, settings } in self.streams {
            let label = format!("for the streams {:?}", name.as_ref().or(pattern.as_ref()).map_or("", String::as_str));
            let patch = match settings {
                Some(serde_json::Value::String(name)) => settings::named(&name, folder).context(label.clone())?,
                table => table.map_or(Ok(Patch::new()), serde_json::from_value).context(label.clone())?,
            };
            let settings = Settings::default().merged(&patch).context(label.clone())?;
            match (name, pattern) {
                (Some(name), None) => {
                    declared.push((name.parse().context(label)?, patch));
                    // Should it be deleted, a write makes it again as it was declared.
                    presets.insert(0, (WildMatch::new(&name), settings));
                }
                (None, Some(pattern)) => presets.push((WildMatch::new(&pattern), settings)),
                _ => bail!("each of [[streams]] must have either a `name` or a `pattern`"),
            }
        }
        Ok(Config {
            declared,
            listen,
            storage,
            log_format: self.log_format,
            log_level,
            server: server::Options {
                access: Access::new(listen, tokens, self.allow_unauthenticated)?,
                tls,
                limits,
                max_reported_streams: self.max_reported_streams.unwrap_or(server.max_reported_streams),
            },
            streams: streams::Options {
                max_streams: or(self.max_streams, streams.max_streams),
                max_queue: or(self.max_queue, streams.max_queue),
                max_subscribers: or(self.max_subscribers, streams.max_subscribers),
                max_backlog: or(self.max_backlog, streams.max_backlog),
                memory_budget: self.memory_budget.map(|size| size.as_u64()),
                verify_every: seconds_or(self.verify_every_seconds, streams.verify_every),
                presets,
            },
        })
    }
}

fn or(limit: Option<NonZeroU32>, default: usize) -> usize {
    limit.map_or(default, |limit| limit.get() as usize)
}

fn seconds_or(seconds: Option<NonZeroU32>, default: Duration) -> Duration {
    seconds.map_or(default, |seconds| Duration::from_secs(seconds.get().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHIPPED: &str = include_str!("../../config/portent.toml");

    fn load(file: &str, variables: &[(&str, &str)], flags: Flags) -> anyhow::Result<Config> {
        let path = tempfile::NamedTempFile::new()?.into_temp_path();
        std::fs::write(&path, file)?;
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        Config::load(Flags { config: Some(path.to_path_buf()), ..flags }, variables)
    }

    #[test]
    fn the_shipped_file_states_the_defaults() {
        let describe = |file| format!("{:?}", load(file, &[], Flags::default()).unwrap());
        assert_eq!(describe(SHIPPED), describe(""));
    }

    #[test]
    fn the_shipped_examples_of_streams_work() {
        let example = SHIPPED[SHIPPED.find("# [[streams]]").unwrap()..].replace("# ", "");
        let Config { streams, declared, .. } = load(&example, &[], Flags::default()).unwrap();
        let (named, presets) = streams.presets.split_first().unwrap();
        assert!(declared[0].0.as_str() == "alerts" && named.0.matches("alerts") && named.1.mapping.is_some());
        assert!(presets[0].0.matches("ships.solent"));
        assert_eq!((presets[0].1.percepts.window, presets[0].1.percepts.limits.tracks), (30.0, 200_000));
    }

    #[test]
    fn flags_beat_variables_which_beat_the_file() {
        let file = "\u{feff}data_dir = 'file'\r\nmax_streams = 1\r\nmax_queue = 1\r\n";
        let variables =
            [("PORTENT_DATA_DIR", "variable"), ("PORTENT_MAX_STREAMS", "2"), ("PORTENT_TOKEN", "007"), ("HOME", "x")];
        let config = load(file, &variables, Flags { data_dir: Some("flag".into()), ..Flags::default() }).unwrap();
        assert_eq!(
            (config.storage.data_dir.to_str(), config.streams.max_streams, config.streams.max_queue),
            (Some("flag"), 2, 1)
        );
        assert!(matches!(config.server.access, Access::Tokens(tokens) if tokens.rights(b"007").is_some()));
    }

    #[test]
    fn a_mistake_is_named() {
        for (file, variable, named) in [
            ("max_stream = 5", ("HOME", ""), "max_stream"),
            ("[[streams]]\nsettings = 'ais'", ("HOME", ""), "`name` or a `pattern`"),
            ("[[streams]]\nname = 'a'\nsettings = 'absent.json'", ("HOME", ""), "absent.json"),
            ("", ("PORTENT_TOKN", "x"), "tokn"),
            ("", ("PORTENT_TOKEN", ""), "`token`"),
            ("", ("PORTENT_TOKEN_FILE", "absent.txt"), "absent.txt"),
            ("", ("PORTENT_READ_TOKEN", "x"), "`token_file` as well"),
            ("token = 'x'", ("PORTENT_READ_TOKEN", "x"), "also a full token"),
            ("", ("PORTENT_TLS_KEY_FILE", "key.pem"), "`tls_cert_file`"),
            ("", ("PORTENT_PORT", "8080"), "port"),
            ("max_arity = 33", ("HOME", ""), "`max_arity` may be at most 32"),
            ("", ("PORTENT_MAX_BYTES_IN_FLIGHT", "512"), "at least 1 MiB"),
            ("", ("PORTENT_MAX_QUEUE", "0"), "max_queue"),
            ("", ("PORTENT_LISTEN", "7470"), "`listen`"),
            ("", ("PORTENT_LISTEN", "0.0.0.0:7470"), "--allow-unauthenticated"),
            ("[[streams]]\npattern = '*'\nsettings.percepts.windw = 1", ("HOME", ""), "percepts.windw"),
        ] {
            let message = format!("{:#}", load(file, &[variable], Flags::default()).unwrap_err());
            assert!(message.contains(named), "{message}");
        }
    }

    #[test]
    fn what_kubernetes_sets_for_a_service_is_passed_over() {
        let variables = [
            ("PORTENT_PORT", "tcp://10.0.0.1:7470"),
            ("PORTENT_PORT_7470_TCP", "tcp://10.0.0.1:7470"),
            ("PORTENT_PORT_7470_TCP_PROTO", "tcp"),
            ("PORTENT_SERVICE_HOST", "10.0.0.1"),
            ("PORTENT_SERVICE_PORT_HTTP", "7470"),
            ("PORTENT_NATS_PORT", "tcp://10.0.0.2:4222"),
            ("PORTENT_NATS_SERVICE_PORT", "4222"),
        ];
        assert_eq!(load("", &variables, Flags::default()).unwrap().listen.to_string(), "127.0.0.1:7470");
    }

    #[test]
    fn an_open_address_is_served_when_that_is_asked_for() {
        let flags = Flags { listen: Some("0.0.0.0:7470".into()), allow_unauthenticated: true, ..Flags::default() };
        assert!(matches!(load("", &[], flags).unwrap().server.access, Access::Anyone));
    }
}
