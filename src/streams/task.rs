//! What a stream's worker can be asked to do.

use super::error::StreamError;
use super::log::Log;
use super::recent::Recent;
use super::subscribers::{Inbox, Interest, Push};
use super::summary::Summary;
use super::terms::Terms;
use super::write::{Receipt, Write};
use crate::model::Model;
use crate::store::{StoreError, StreamId};
use tokio::sync::oneshot;

pub type Reply<T> = oneshot::Sender<Result<T, StreamError>>;
pub type Patch = serde_json::Map<String, serde_json::Value>;
pub type Reading = Box<dyn FnOnce(Result<&Model, StreamError>) + Send>;

/// A change of settings.
pub struct Change {
    pub patch: Patch,
    /// Whether to make it even if it loses what was learned from dropped history.
    pub may_forget: bool,
}

pub enum Task {
    Write(Write, Reply<Receipt>),
    Read(Reading),
    Summarize(Reply<Summary>),
    Terms(Reply<Terms>),
    /// Answered with whether the stream was made by this.
    Configure(Change, Reply<(Summary, bool)>),
    /// Answered with the summary at its head too, if that is known.
    Log(Reply<(Log, Option<Summary>)>),
    /// Answered with the stream's `seq` too.
    Recent(Reply<(u64, Recent)>),
    /// Answered with the stream's `seq` and, if it exists, its present.
    Subscribe(Interest, Reply<(Inbox, u64, Option<Push>)>),
    Delete(Reply<()>),
    /// Notes the damage that was found in a log.
    Report(StreamId, StoreError, Reply<()>),
    /// Replaces the snapshot that was kept with the last cut.
    ReplaceKept(Reply<()>),
    /// Puts the stream to disk, if it is still idle.
    Sleep(Reply<()>),
    Stop,
}

impl Task {
    /// Whether it needs what the stream has learned.
    pub fn wakes(&self) -> bool {
        !self.is_upkeep() && !matches!(self, Self::Summarize(_) | Self::Log(_) | Self::Delete(_))
    }

    /// Whether it is the process's own, and needs nothing of the log.
    pub fn is_upkeep(&self) -> bool {
        matches!(self, Self::Report(..) | Self::Sleep(_) | Self::Stop)
    }

    pub fn refuse(self, error: StreamError) {
        match self {
            Self::Write(_, reply) => drop(reply.send(Err(error))),
            Self::Read(reading) => reading(Err(error)),
            Self::Summarize(reply) => drop(reply.send(Err(error))),
            Self::Terms(reply) => drop(reply.send(Err(error))),
            Self::Configure(_, reply) => drop(reply.send(Err(error))),
            Self::Log(reply) => drop(reply.send(Err(error))),
            Self::Recent(reply) => drop(reply.send(Err(error))),
            Self::Subscribe(_, reply) => drop(reply.send(Err(error))),
            Self::Delete(reply) | Self::ReplaceKept(reply) | Self::Report(_, _, reply) | Self::Sleep(reply) => {
                drop(reply.send(Err(error)))
            }
            Self::Stop => {}
        }
    }
}
