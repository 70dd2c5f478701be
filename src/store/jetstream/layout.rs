//! What a log is made of in JetStream: its subjects, and the settings without which it would lose data.

use super::connection::Connection;
use crate::store::{FORMAT, StoreError, StreamId};
use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::context::CreateStreamErrorKind;
use async_nats::jetstream::stream::{
    Config, DiscardPolicy, PersistenceMode, Republish, RetentionPolicy, StorageType, Stream,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::hash::{BuildHasher, RandomState};

const FORMAT_KEY: &str = "portent_format";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b':');

#[derive(Clone)]
pub struct Layout {
    pub log: String,
}

/// A number that no other process draws. The standard library seeds these keys from the operating system.
pub fn random_id() -> u64 {
    RandomState::new().hash_one(())
}

/// A name as one token of a subject.
pub fn token(name: &str) -> String {
    utf8_percent_encode(name, ESCAPED).to_string()
}

pub fn name_of(token: &str) -> String {
    percent_decode_str(token).decode_utf8_lossy().into_owned()
}

/// A stream's name and id as two tokens, so that whatever belongs to it can be traced to its owner.
pub fn owner(name: &str, id: StreamId) -> String {
    format!("{}.{:016x}", token(name), id.0)
}

/// The name and the id that these tokens begin with.
pub fn parse_owner(tokens: &str) -> Option<(String, StreamId)> {
    let mut tokens = tokens.split('.');
    Some((name_of(tokens.next()?), StreamId(i64::from_str_radix(tokens.next()?, 16).ok()?)))
}

pub fn newer_format(format: impl std::fmt::Display) -> StoreError {
    StoreError::Failed(format!(
        "a newer version of Portent wrote it in format {format}, and this one reads up to format {FORMAT}; upgrade"
    ))
}

impl Layout {
    pub fn records(&self, tokens: &str) -> String {
        format!("{}.streams.{tokens}", self.log)
    }

    pub fn cuts(&self, tokens: &str) -> String {
        format!("{}.cuts.{tokens}", self.log)
    }

    /// Where the leader republishes each message once it is stored. These are not kept.
    pub fn changes(&self, tokens: &str) -> String {
        format!("{}.changed.{tokens}", self.log)
    }

    /// Where nodes ask each other to pause their writes. These are not kept.
    pub fn turns(&self) -> String {
        format!("{}.turns", self.log)
    }

    pub fn chunks(&self, tokens: &str) -> String {
        format!("$O.{}.C.{tokens}", self.log)
    }

    pub fn object_metadata(&self, tokens: &str) -> String {
        format!("$O.{}.M.{tokens}", self.log)
    }

    /// The JetStream streams of the records and of the objects, made if they are missing.
    pub async fn get_or_create(
        &self,
        connection: &Connection,
        replicas: Option<usize>,
    ) -> Result<[Stream; 2], StoreError> {
        let server = connection.client.server_info();
        if !connection.client.is_server_compatible(2, 10, 0) {
            return Err(StoreError::Failed(format!("the server is NATS {}; 2.10 or later is needed", server.version)));
        }
        if !server.jetstream && server.cluster.is_none() {
            return Err(StoreError::Failed("the server has no JetStream; start it with --jetstream".into()));
        }
        let common = Config {
            num_replicas: replicas.unwrap_or(if server.cluster.is_some() { 3 } else { 1 }),
            discard: DiscardPolicy::New,
            metadata: [(FORMAT_KEY.into(), FORMAT.to_string())].into(),
            ..Config::default()
        };
        let records = Config {
            name: self.log.clone(),
            subjects: vec![self.records("*"), self.cuts("*.*")],
            republish: Some(Republish {
                source: self.records(">"),
                destination: self.changes(">"),
                headers_only: true,
            }),
            ..common.clone()
        };
        // A bucket as the client would make it, but without direct gets, which a lagging replica may answer.
        let objects = Config {
            name: format!("OBJ_{}", self.log),
            subjects: vec![self.chunks(">"), self.object_metadata(">")],
            allow_rollup: true,
            ..common
        };
        Ok([get_or_create(connection, &records).await?, get_or_create(connection, &objects).await?])
    }
}

async fn get_or_create(connection: &Connection, wanted: &Config) -> Result<Stream, StoreError> {
    let Config { name, num_replicas, .. } = wanted;
    let attempt = || async {
        let error = match connection.context.get_or_create_stream(wanted).await {
            Ok(stream) => return Ok(Ok(stream)),
            Err(error) => error,
        };
        let CreateStreamErrorKind::JetStream(refusal) = error.kind() else { return Err(error.to_string()) };
        let too_few = || format!("{name} cannot have {num_replicas} replicas; add servers, or lower `nats_replicas`");
        match refusal.error_code() {
            ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED => Ok(Err(StoreError::Failed(too_few()))),
            // The other servers may be starting too, and so may another node.
            ErrorCode::CLUSTER_NO_PEERS => Err(format!("{}: {refusal}", too_few())),
            ErrorCode::STREAM_NAME_EXIST | ErrorCode::CLUSTER_NOT_AVAILABLE | ErrorCode::STREAM_OFFLINE => {
                Err(refusal.to_string())
            }
            _ => Ok(Err(StoreError::Failed(format!("NATS cannot make {name}: {refusal}")))),
        }
    };
    let stream = connection.retry(attempt).await??;
    let actual = &stream.cached_info().config;
    check(actual, wanted)?;
    if actual.metadata[FORMAT_KEY] != wanted.metadata[FORMAT_KEY] {
        // From now on it may hold what an older version cannot read.
        let mut raised = actual.clone();
        raised.metadata.extend(wanted.metadata.clone());
        connection.retry(|| connection.context.update_stream(&raised)).await?;
    }
    if actual.num_replicas < 3 {
        let replicas = actual.num_replicas;
        tracing::warn!(name, replicas, "with fewer than three replicas, the log stops when a NATS server does");
    }
    Ok(stream)
}

fn check(actual: &Config, wanted: &Config) -> Result<(), StoreError> {
    let refuse = |reason| Err(StoreError::Failed(format!("the JetStream stream {} {reason}", actual.name)));
    match actual.metadata.get(FORMAT_KEY) {
        None => return refuse("is not a Portent log; choose another name with `nats_log`".into()),
        Some(format) if !format.parse().is_ok_and(|format: u32| format <= FORMAT) => return Err(newer_format(format)),
        Some(_) => {}
    }
    let needs = [
        (actual.storage == StorageType::File, "`storage` to be file"),
        (actual.retention == RetentionPolicy::Limits, "`retention` to be limits"),
        (actual.discard == DiscardPolicy::New, "`discard` to be new"),
        (actual.max_age.is_zero(), "no `max_age`"),
        (actual.max_messages_per_subject <= 0, "no `max_msgs_per_subject`"),
        (actual.persist_mode != Some(PersistenceMode::Async), "the default `persist_mode`"),
        (!actual.no_ack && !actual.deny_purge && !actual.sealed, "`no_ack`, `deny_purge` and `sealed` to be off"),
        (!actual.allow_direct || wanted.republish.is_some(), "`allow_direct` to be off"),
        (wanted.subjects.iter().all(|subject| actual.subjects.contains(subject)), "the `subjects` it was made with"),
        (actual.subject_transform.is_none(), "no `subject_transform`"),
        (actual.republish == wanted.republish, "the `republish` it was made with"),
    ];
    let unmet = Vec::from_iter(needs.into_iter().filter_map(|(is_met, need)| (!is_met).then_some(need)));
    if unmet.is_empty() {
        return Ok(());
    }
    refuse(format!("could lose data as it is set up; it needs {}", unmet.join(", and ")))
}
