//! The task that owns one stream. It takes jobs in order, so nobody sees state that is not on disk.

mod writing;

use super::history::History;
use super::recent::Recent;
use super::record::{self, Record};
use super::replay::Replay;
use super::saver::Saver;
use super::state::{State, Summary};
use super::subscribers::{Inbox, Interest, Notice, Push, Subscribers};
use super::write::{Receipt, Write};
use super::{Schema, Shared, Stream, StreamError, StreamName};
use crate::model::{Model, Settings};
use crate::store::{Payload, StoreError, StreamId};
use std::sync::{Arc, Mutex};
use tokio::sync::{mpsc, oneshot};

/// The most jobs taken from the queue at once, and so the most writes in one append.
const GROUP: usize = 256;

pub type Reply<T> = oneshot::Sender<Result<T, StreamError>>;
pub type Patch = serde_json::Map<String, serde_json::Value>;
pub type Reading = Box<dyn FnOnce(Result<&Model, StreamError>) + Send>;

pub enum Task {
    Write(Write, Reply<Receipt>),
    Read(Reading),
    Summarize(Reply<Summary>),
    Terms(Reply<(Schema, Arc<Settings>)>),
    /// Answered with whether the stream was made by this.
    Configure(Patch, Reply<(Summary, bool)>),
    History(Reply<History>),
    /// Answered with the stream's `seq` too.
    Recent(Reply<(u64, Recent)>),
    /// Answered with the stream's `seq` and, if it exists, its present.
    Subscribe(Interest, Reply<(Inbox, u64, Option<Push>)>),
    Delete(Reply<()>),
    Stop,
}

/// Holds its stream in the registry until the task is done, though whoever asked may have left.
pub type Job = Box<(Task, Option<Stream>)>;

pub struct Worker {
    name: StreamName,
    shared: Arc<Shared>,
    life: Life,
    subscribers: Subscribers,
    /// For listings and metrics, which must not wait in the queue. None while the stream does not exist.
    summary: Arc<Mutex<Option<Summary>>>,
}

enum Life {
    /// Nothing is stored under the name, but someone is waiting for that.
    Vacant,
    Live(Box<Live>),
    /// The log could not be replayed. It can still be read as far as it is whole, and deleted.
    Broken {
        id: StreamId,
        head: u64,
        fault: StreamError,
    },
}

struct Live {
    id: StreamId,
    state: State,
    saver: Saver,
}

impl Worker {
    pub fn new(name: StreamName, shared: Arc<Shared>, summary: Arc<Mutex<Option<Summary>>>) -> Self {
        Self { name, shared, life: Life::Vacant, subscribers: Subscribers::default(), summary }
    }

    pub async fn load(&mut self, id: StreamId, head: u64) {
        let loaded = Replay { shared: &self.shared, id }.load(head).await;
        self.begin(id, head, loaded);
        self.save_if(Saver::is_due).await;
    }

    pub async fn run(mut self, mut queue: mpsc::Receiver<Job>) {
        let mut jobs = Vec::new();
        while queue.recv_many(&mut jobs, GROUP).await > 0 {
            let (mut writes, mut holds) = (Vec::new(), Vec::new());
            for job in jobs.drain(..) {
                let (task, hold) = *job;
                holds.push(hold);
                match task {
                    Task::Write(write, reply) => writes.push((write, reply)),
                    task => {
                        self.write_all(std::mem::take(&mut writes)).await;
                        if matches!(task, Task::Stop) {
                            queue.close();
                        }
                        // Boxed, as the state of these rare steps would otherwise weigh on every idle stream.
                        Box::pin(self.perform(task)).await;
                    }
                }
            }
            self.write_all(writes).await;
            self.save_if(Saver::is_due).await;
        }
        let shared = self.shared.clone();
        let _core = shared.cores.acquire().await;
        self.save_if(Saver::is_behind).await;
        if let Life::Live(live) = &mut self.life {
            live.saver.settle().await;
        }
    }

    async fn perform(&mut self, task: Task) {
        match task {
            Task::Read(reading) => reading(self.state().and_then(State::model)),
            Task::Summarize(reply) => drop(reply.send(self.summarize())),
            Task::Terms(reply) => drop(reply.send(Ok(self.terms()))),
            Task::Configure(patch, reply) => drop(reply.send(self.configure(&patch).await)),
            Task::History(reply) => drop(reply.send(self.history())),
            Task::Recent(reply) => drop(reply.send(self.state().map(|state| (state.seq, state.recent.clone())))),
            Task::Subscribe(interest, reply) => drop(reply.send(Ok(self.subscribe(interest)))),
            Task::Delete(reply) => drop(reply.send(self.delete().await)),
            Task::Write(..) | Task::Stop => {}
        }
    }

    fn state(&self) -> Result<&State, StreamError> {
        match &self.life {
            Life::Vacant => Err(StreamError::NotFound),
            Life::Live(live) => Ok(&live.state),
            Life::Broken { fault, .. } => Err(fault.clone()),
        }
    }

    fn summarize(&self) -> Result<Summary, StreamError> {
        match &self.life {
            Life::Broken { fault, .. } => Ok(Summary { fault: Some(fault.clone()), ..Summary::default() }),
            _ => self.state().map(State::summary),
        }
    }

    fn publish(&self) {
        *self.summary.lock().expect("only a copy is made under this lock") = self.summarize().ok();
    }

    fn history(&self) -> Result<History, StreamError> {
        let (id, head) = match &self.life {
            Life::Vacant => return Err(StreamError::NotFound),
            Life::Live(live) => (live.id, live.state.head),
            Life::Broken { id, head, .. } => (*id, *head),
        };
        Ok(History::new(self.shared.store.clone(), id, head))
    }

    fn subscribe(&mut self, interest: Interest) -> (Inbox, u64, Option<Push>) {
        let seq = self.state().map_or(0, |state| state.seq);
        let present = self.state().and_then(State::model).ok().map(|model| {
            let last_track = || model.tracks(0).next_back().map(|track| track.name);
            let track = interest.track.clone().or_else(last_track).unwrap_or_default();
            Push { seq, predictions: model.outlook(&track).predictions(interest.top, None), track, scored: None }
        });
        (self.subscribers.add(interest, &self.shared), seq, present)
    }

    async fn configure(&mut self, patch: &Patch) -> Result<(Summary, bool), StreamError> {
        let is_new = matches!(self.life, Life::Vacant);
        if is_new {
            self.create(self.shared.options.settings_for(&self.name).merged(patch)?, Vec::new()).await?;
        } else {
            if let Life::Broken { id, head, .. } = self.life {
                self.load(id, head).await;
            }
            self.change_settings(self.state()?.settings.merged(patch)?).await?;
        }
        self.publish();
        Ok((self.state()?.summary(), is_new))
    }

    /// Any relearning comes first, so that if it fails nothing has changed.
    async fn change_settings(&mut self, settings: Settings) -> Result<(), StreamError> {
        let shared = self.shared.clone();
        let Live { id, state, .. } = self.live()?;
        let (replay, is_changed) = (Replay { shared: &shared, id: *id }, settings != *state.settings);
        let relearned = if state.suits(&settings) { None } else { Some(replay.relearn(settings.clone()).await?) };
        if is_changed {
            self.append(vec![record::encode_settings(&settings)]).await?;
        }
        let (has_relearned, live) = (relearned.is_some(), self.live()?);
        if let Some(relearned) = relearned {
            live.state = relearned;
        }
        if is_changed {
            live.state.apply(Record::Settings(settings.into()));
        }
        if has_relearned {
            live.saver.save(&shared, live.id, &live.state).await;
        }
        Ok(())
    }

    async fn delete(&mut self) -> Result<(), StreamError> {
        let id = match &mut self.life {
            Life::Vacant => return Err(StreamError::NotFound),
            Life::Broken { id, .. } => *id,
            Life::Live(live) => {
                // A snapshot that landed afterwards would keep what is being erased.
                live.saver.settle().await;
                live.id
            }
        };
        self.shared.store.delete(id).await?;
        self.life = Life::Vacant;
        self.publish();
        self.subscribers.notify(&[Notice::Deleted], &self.shared);
        tracing::info!(stream = %self.name, "deleted");
        Ok(())
    }

    /// Stores the settings and `payloads` as a new stream. The state that it returns has yet to apply the payloads.
    async fn create(&mut self, settings: Settings, mut payloads: Vec<Payload>) -> Result<&mut State, StreamError> {
        payloads.insert(0, record::encode_settings(&settings));
        let id = self.shared.store.create(self.name.as_str(), payloads).await?;
        let mut state = State::new(settings.clone());
        state.apply(Record::Settings(settings.into()));
        self.begin(id, 1, Ok((state, 0)));
        tracing::debug!(stream = %self.name, "created");
        self.live().map(|live| &mut live.state)
    }

    /// Stores `payloads`. The state that it returns has yet to apply them.
    async fn append(&mut self, payloads: Vec<Payload>) -> Result<&mut State, StreamError> {
        let (id, head) = self.live().map(|live| (live.id, live.state.head))?;
        if let Err(error) = self.shared.store.append(id, head, payloads).await {
            if matches!(error, StoreError::Conflict | StoreError::OutcomeUnknown(_)) {
                Box::pin(self.catch_up()).await?;
            }
            return Err(error.into());
        }
        self.live().map(|live| &mut live.state)
    }

    /// Applies whatever the log has that the state has not.
    async fn catch_up(&mut self) -> Result<(), StreamError> {
        let shared = self.shared.clone();
        let Live { id, state, .. } = self.live()?;
        let outcome = Replay { shared: &shared, id: *id }.catch_up(state).await;
        self.publish();
        outcome
    }

    fn begin(&mut self, id: StreamId, head: u64, replayed: Result<(State, u64), StreamError>) {
        self.life = match replayed {
            Ok((state, saved_effort)) => Life::Live(Box::new(Live { id, state, saver: Saver::new(saved_effort) })),
            Err(fault) => Life::Broken { id, head, fault },
        };
        if let Err(fault) = self.state().and_then(State::model) {
            tracing::error!(stream = %self.name, %fault, "the stream could not be replayed");
        }
        self.publish();
    }

    fn live(&mut self) -> Result<&mut Live, StreamError> {
        match &mut self.life {
            Life::Vacant => Err(StreamError::NotFound),
            Life::Live(live) => Ok(live),
            Life::Broken { fault, .. } => Err(fault.clone()),
        }
    }

    async fn save_if(&mut self, is_time: fn(&Saver, &State) -> bool) {
        if let Life::Live(live) = &mut self.life
            && is_time(&live.saver, &live.state)
        {
            live.saver.save(&self.shared, live.id, &live.state).await;
        }
    }
}
