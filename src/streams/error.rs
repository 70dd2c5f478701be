//! Why a stream did not do what was asked.

use crate::model::SettingsError;
use crate::store::StoreError;

/// Why a stream did not do what was asked. Unless the store's outcome is unknown, nothing has changed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StreamError {
    /// Nothing has been written to this name.
    #[error("there is no such stream; the first write makes it")]
    NotFound,
    /// The stream's queue is full.
    #[error("too many requests are waiting for this stream; try again shortly, or send larger batches")]
    Busy,
    /// There are as many streams as there may be.
    #[error("the service has its limit of {0} streams; delete one, or raise `max_streams`")]
    TooManyStreams(usize),
    /// There are as many subscribers as there may be.
    #[error("the service has its limit of {0} subscribers; close one, or raise `max_subscribers`")]
    TooManySubscribers(usize),
    /// The key is remembered for other records.
    #[error("this idempotency key was used for other records; give each batch a key of its own")]
    KeyReused,
    /// A record does not agree with those before it, or with the settings.
    #[error("record {record}, field `{field}`: {reason}")]
    Misfit {
        /// Counted from 1.
        record: usize,
        /// The field at fault.
        field: String,
        /// What is wrong, and how to fix it.
        reason: String,
    },
    /// The settings are not valid.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// A change of settings would lose learning that history cannot rebuild.
    #[error(
        "setting `{setting}`: the change would forget what was learned from the first {dropped} observations, which \
         `history.keep` has dropped; to make it anyway, add `?forget=true`"
    )]
    WouldForget {
        /// The path of the first such setting.
        setting: String,
        /// How many observations history no longer has.
        dropped: u64,
    },
    /// The learner has failed. History, settings and deletion still work.
    #[error("the stream's learner has stopped on a fault; its history is safe, and a PUT of its settings relearns it")]
    Stopped,
    /// Working out an answer failed. The stream is unharmed.
    #[error("working out the answer failed on a fault; the stream is unharmed")]
    ReadFailed,
    /// The service is stopping.
    #[error("the service is stopping")]
    Closing,
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}
