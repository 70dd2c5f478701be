//! One JetStream stream, as plain messages on subjects. Its leader answers all but batches.

use super::connection::{ATTEMPT_TIMEOUT, BATCH_MESSAGES, Connection};
use super::layout::random_id;
use crate::store::StoreError;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, pull};
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{RawMessageError, RawMessageErrorKind, Stream};
use async_nats::jetstream::{self, ErrorCode};
use futures_util::{StreamExt, TryStreamExt};
use std::collections::HashMap;
use std::error::Error;
use std::time::{Duration, SystemTime};
use tokio::time::timeout;

/// The largest message that is written, whatever the server would take.
const MESSAGE_BYTES: usize = 1 << 20;
/// What a message needs beside its content.
const OVERHEAD_BYTES: usize = 1024;
/// The server lists so many subjects at once. Between such pages, it may skip some.
pub const SUBJECTS_PAGE: usize = 100_000;
const BATCH_BYTES: usize = 4 * MESSAGE_BYTES;

#[derive(Clone)]
pub struct NatsStream {
    connection: Connection,
    stream: Stream,
}

/// A message that was read through a consumer.
pub struct Fetched {
    pub sequence: u64,
    pub message: async_nats::Message,
}

/// A subject, without the prefix that was asked for.
pub struct SubjectCount {
    pub suffix: String,
    pub messages: usize,
}

/// What became of one attempt to publish.
pub enum Published {
    /// The server stored it, or gave no answer that rules that out.
    MaybeStored,
    /// Not stored, as the subject has moved on or the stream has no leader.
    RetryLater,
    /// Not stored, and no use trying again.
    Refused(StoreError),
}

impl NatsStream {
    pub fn new(connection: Connection, stream: Stream) -> Self {
        Self { connection, stream }
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The most content that one message holds.
    pub fn max_content_bytes(&self) -> usize {
        self.connection.client.max_payload().clamp(2 * OVERHEAD_BYTES, MESSAGE_BYTES) - OVERHEAD_BYTES
    }

    pub async fn last(&self, subject: &str) -> Result<Option<StreamMessage>, StoreError> {
        self.connection.retry(|| optional(self.stream.get_last_raw_message_by_subject(subject))).await
    }

    /// The subject's first message after a sequence number.
    pub async fn next(&self, subject: &str, after: u64) -> Result<Option<StreamMessage>, StoreError> {
        self.connection.retry(|| optional(self.stream.get_first_raw_message_by_subject(subject, after + 1))).await
    }

    /// All of a subject's messages, one request each.
    pub async fn all(&self, subject: &str) -> Result<Vec<StreamMessage>, StoreError> {
        let mut messages = Vec::<StreamMessage>::new();
        while let Some(message) = self.next(subject, messages.last().map_or(0, |last| last.sequence)).await? {
            messages.push(message);
        }
        Ok(messages)
    }

    /// Up to `most` of the messages that directly follow `after`. Any replica may serve them, and any error ends
    /// the batch, so a short one does not mean that the subject has no more.
    pub async fn batch(&self, subject: &str, after: u64, most: usize) -> Vec<Fetched> {
        let deliver_policy = DeliverPolicy::ByStartSequence { start_sequence: after + 1 };
        self.fetch(subject, pull::Config { deliver_policy, ..Default::default() }, most.min(BATCH_MESSAGES)).await
    }

    /// The last sequence numbers of up to `most` subjects, as far as some replica knows them.
    pub async fn last_sequences(&self, subjects: &str, most: usize) -> HashMap<String, u64> {
        let config =
            pull::Config { deliver_policy: DeliverPolicy::LastPerSubject, headers_only: true, ..Default::default() };
        let messages = self.fetch(subjects, config, most).await;
        messages.into_iter().map(|Fetched { sequence, message }| (message.subject.to_string(), sequence)).collect()
    }

    /// Through a consumer that lasts for this call alone.
    async fn fetch(&self, subject: &str, config: pull::Config, most: usize) -> Vec<Fetched> {
        let config = pull::Config {
            name: Some(format!("read-{:016x}", random_id())),
            filter_subject: subject.into(),
            ack_policy: AckPolicy::None,
            memory_storage: true,
            num_replicas: 1,
            inactive_threshold: 2 * ATTEMPT_TIMEOUT,
            ..config
        };
        let mut messages = Vec::new();
        let Ok(consumer) = self.stream.create_consumer(config).await else { return messages };
        for asked in (0..most).step_by(BATCH_MESSAGES) {
            let fetch = consumer.fetch().max_messages(BATCH_MESSAGES.min(most - asked)).max_bytes(BATCH_BYTES);
            let Ok(mut batch) = fetch.messages().await else { break };
            while let Ok(Some(Ok(message))) = timeout(ATTEMPT_TIMEOUT, batch.next()).await
                && let Ok(info) = message.info()
                && info.consumer_sequence == messages.len() as u64 + 1
            {
                messages.push(Fetched { sequence: info.stream_sequence, message: message.message });
            }
            if messages.len() < asked + BATCH_MESSAGES {
                break;
            }
        }
        let stream = self.stream.clone();
        tokio::spawn(async move { stream.delete_consumer(&consumer.cached_info().name).await });
        messages
    }

    /// Sends a message once. It is to be stored only if `expected` is the subject's last sequence number.
    pub async fn publish(&self, subject: &str, expected: u64, content: Vec<u8>) -> Published {
        let message = PublishMessage::build().payload(content.into()).expected_last_subject_sequence(expected);
        let publish = async { self.connection.context.send_publish(subject.to_owned(), message).await?.await };
        let Err(error) = publish.await else { return Published::MaybeStored };
        let answer = error.source().and_then(|source| source.downcast_ref::<jetstream::Error>());
        match (error.kind(), answer.map(jetstream::Error::error_code)) {
            (PublishErrorKind::WrongLastSequence | PublishErrorKind::StreamNotFound, _)
            | (_, Some(ErrorCode::STREAM_WRONG_LAST_SEQUENCE_CONSTANT)) => Published::RetryLater,
            _ if is_storage_full(&error.to_string()) => Published::Refused(StoreError::Full),
            (PublishErrorKind::MaxPayloadExceeded, _)
            | (_, Some(ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM | ErrorCode::STREAM_SEALED)) => {
                Published::Refused(StoreError::Failed(error.to_string()))
            }
            _ => Published::MaybeStored,
        }
    }

    /// Removes a subject's messages that come before a sequence number, or else all of them.
    pub async fn purge(&self, subject: &str, before: Option<u64>) -> Result<(), StoreError> {
        // The server takes both 0 and 1 for no bound.
        if before.is_some_and(|before| before <= 1) {
            return Ok(());
        }
        let purge = || self.stream.purge().filter(subject).sequence(before.unwrap_or(0)).into_future();
        self.connection.retry(purge).await.map(drop)
    }

    /// The subjects that begin with `prefix`.
    pub async fn subjects(&self, prefix: &str) -> Result<Vec<SubjectCount>, StoreError> {
        let list = || async {
            let subjects = self.stream.info_with_subjects(format!("{prefix}>")).await?;
            // While there is no leader, any replica answers.
            if subjects.info.cluster.as_ref().is_some_and(|cluster| cluster.leader.is_none()) {
                return Err("the log has no leader".into());
            }
            let counts = subjects
                .map_ok(|(subject, messages)| SubjectCount { suffix: subject[prefix.len()..].into(), messages });
            Ok::<_, async_nats::Error>(counts.try_collect().await?)
        };
        self.connection.retry(list).await
    }
}

/// Whether an error of publishing is for lack of room, in a server, an account or a stream. It goes by the text, as
/// the object store passes on nothing else, and one code covers all failures to store.
pub fn is_storage_full(error: &str) -> bool {
    ["error code 10002", "error code 10023", "maximum bytes exceeded", "maximum messages exceeded"]
        .iter()
        .any(|sign| error.contains(sign))
}

pub fn is_older(written: impl Into<SystemTime>, than: Duration) -> bool {
    written.into().elapsed().is_ok_and(|age| age > than)
}

async fn optional(
    request: impl Future<Output = Result<StreamMessage, RawMessageError>>,
) -> Result<Option<StreamMessage>, RawMessageError> {
    match request.await {
        Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        answer => answer.map(Some),
    }
}
