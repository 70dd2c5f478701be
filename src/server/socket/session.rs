//! The life of one WebSocket: pushes out, writes in, and their answers in order.

use super::heartbeat::Heartbeat;
use super::messages::{self, ClientRequest, Context, Id, Outgoing};
use crate::input;
use crate::server::App;
use crate::server::budget::Reservation;
use crate::server::connection::{BusyGuard, Connection};
use crate::server::extract::INLINE_BYTES;
use crate::server::limits::Bound;
use crate::server::problem::Problem;
use crate::server::tokens::Rights;
use crate::server::wire::Receipt;
use crate::streams::{Inbox, Interest, Notice, Push, Seat, Stream, StreamError, StreamName, Terms, blocking};
use axum::body::Bytes;
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, SinkExt, StreamExt};
use std::future::poll_fn;
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Instant;

/// The socket is not read while this many of its messages are unanswered.
const MAX_UNANSWERED: usize = 256;
/// The most pushes sent in one go, before answers and writes have a turn.
const PUSHES_PER_TURN: usize = 256;
/// A message that is still arriving is reserved in steps of at least this many bytes.
const RESERVATION_STEP: u64 = 64 << 10;
/// What a client's ping or pong takes beside its payload.
const CONTROL_HEADER_BYTES: u64 = 6;
const NO_ROOM: &str = "there is no room for this message within `max_bytes_in_flight`; try again shortly";
const SILENT: &str = "no ping was answered, or a message stalled, for `reply_timeout_seconds`";

pub struct Session {
    app: Arc<App>,
    stream: Stream,
    seat: Seat,
    interest: Interest,
    inbox: Inbox,
    /// The `seq` that the client last heard of.
    seq: u64,
    unanswered: FuturesOrdered<BoxFuture<'static, Outgoing>>,
    connection: BusyGuard,
    rights: Rights,
    /// For the message that is arriving.
    reservation: Reservation,
    /// How many of the connection's bytes are reserved or done with.
    accounted: u64,
    /// The stream's terms, and how many bytes had come when they were asked for.
    terms: Option<(Terms, u64)>,
}

enum SocketEvent {
    Message(Message),
    /// So many more bytes of a message that is not yet whole.
    Part(u64),
    Fault(axum::Error),
    End,
}

impl Session {
    /// Subscribes before the handshake is answered, so that no write after it is missed.
    pub async fn begin(
        app: Arc<App>,
        name: &StreamName,
        interest: Interest,
        connection: BusyGuard,
        rights: Rights,
    ) -> Result<Self, Problem> {
        let stream = app.streams.enter(name)?;
        let seat = stream.seat()?;
        let (inbox, seq, _) = stream.subscribe(&seat, interest.clone()).await?;
        let (reservation, accounted, unanswered) =
            (app.budget.reserve_for(rights, name.as_str()), connection.received(), FuturesOrdered::new());
        Ok(Self {
            app,
            stream,
            seat,
            interest,
            inbox,
            seq,
            unanswered,
            connection,
            rights,
            reservation,
            accounted,
            terms: None,
        })
    }

    pub async fn run(mut self, mut socket: WebSocket) {
        let connection = self.connection.clone();
        tokio::select! {
            biased;
            outcome = self.converse(&mut socket) => if let Err(error) = outcome {
                tracing::debug!(%error, "a socket broke");
            },
            () = poll_fn(|context| connection.poll_close(context)) => {}
        }
        drop((socket, self.inbox, self.reservation));
        // Its writes go on without it, and keep their reservations until they are done.
        self.unanswered.count().await;
    }

    async fn converse(&mut self, socket: &mut WebSocket) -> Result<(), axum::Error> {
        socket.send(Outgoing::Hello { seq: self.seq }.into()).await?;
        let mut stopping = std::pin::pin!(self.app.stopping.clone().cancelled_owned());
        let mut heartbeat = Heartbeat::new(self.app.options.limits.reply_timeout);
        loop {
            let is_listening = self.unanswered.len() < MAX_UNANSWERED;
            tokio::select! {
                notices = self.inbox.receive(PUSHES_PER_TURN) => self.push(socket, notices).await?,
                Some(answer) = self.unanswered.next() => {
                    self.answer(socket, answer).await?;
                    while let Some(Some(answer)) = self.unanswered.next().now_or_never() {
                        self.answer(socket, answer).await?;
                    }
                }
                event = next_event(socket, &self.connection, self.accounted), if is_listening => match event {
                    SocketEvent::Message(Message::Ping(payload) | Message::Pong(payload)) => {
                        let bytes = CONTROL_HEADER_BYTES + payload.len() as u64;
                        self.accounted = self.connection.received().min(self.accounted + bytes);
                    }
                    SocketEvent::Message(Message::Close(_)) => {}
                    SocketEvent::Message(message) => self.take(socket, message.into_data()).await?,
                    SocketEvent::Part(bytes) => {
                        self.accounted += bytes;
                        if let Err(problem) = self.make_room(socket, bytes as usize).await? {
                            self.app.metrics.count_refusal(problem.refusal());
                            return self.close(socket, close_code::AGAIN, NO_ROOM).await;
                        }
                    }
                    SocketEvent::Fault(error) => return self.refuse_frame(socket, error).await,
                    SocketEvent::End => return Ok(()),
                },
                () = heartbeat.beat(), if is_listening => {
                    if heartbeat.has_stopped(&self.connection, self.reservation.bytes() > 0) {
                        self.app.metrics.count_hit(Bound::ReplyTimeoutSeconds);
                        return self.close(socket, close_code::POLICY, SILENT).await;
                    }
                    socket.feed(Message::Ping(Bytes::new())).await?;
                }
                () = &mut stopping => return self.close(socket, close_code::AWAY, "the service is stopping").await,
            }
            socket.flush().await?;
        }
    }

    async fn take(&mut self, socket: &mut WebSocket, message: Bytes) -> Result<(), axum::Error> {
        let (terms, received) = (self.terms().await, Instant::now());
        let context = Context { terms: terms.as_ref(), limits: &self.app.options.limits, rights: self.rights };
        let (id, mut request) =
            self.app.blocking_work.run(message.len(), false, || messages::read(&message, context)).await;
        if let Ok(wanted) = &request {
            let observations =
                if let ClientRequest::Write { ingested, .. } = wanted { &ingested.observations[..] } else { &[] };
            let unreserved = message.len().saturating_sub(self.reservation.bytes()) + input::footprint(observations);
            request = self.make_room(socket, unreserved).await?.and(request);
        }
        self.accounted = self.connection.received();
        let (reservation, mut changes_schema) = (self.reservation.split_off(), false);
        let answer = match request {
            Ok(ClientRequest::Write { ingested, top, each }) => {
                if let (Some((terms, _)), Some(dialect)) = (&mut self.terms, &ingested.dialect) {
                    terms.dialect = dialect.clone().into();
                }
                changes_schema = ingested.changes_schema;
                let (mut write, report) = blocking(message.len() > INLINE_BYTES, || ingested.into_write());
                (write.top, write.each) = (top, each);
                let is_plain = terms.is_ok_and(|terms| terms.settings.mapping.is_none());
                let receipt = self.stream.submit(write).await.map(move |it| Receipt::of(it, report, is_plain));
                answered(id, reservation, receipt, |id, receipt| Outgoing::Ack { id, receipt })
            }
            Ok(ClientRequest::Projection(request)) => {
                let most = self.app.options.limits.steps;
                let zone = terms.map(|terms| terms.settings.time.zone.clone()).unwrap_or_default();
                let projection =
                    self.stream.submit_read(move |model| request.answer(model, &zone, most)).await.map(|read| read?);
                answered(id, reservation, projection, |id, projection| Outgoing::Projection { id, projection })
            }
            Ok(ClientRequest::Decision(request)) => {
                let decision = self.stream.submit_read(move |model| request.answer(model, received)).await;
                answered(id, reservation, decision.map(|read| Ok(read??)), |id, decision| Outgoing::Decision {
                    id,
                    decision,
                })
            }
            Err(problem) => std::future::ready(Outgoing::Error { id, problem }).boxed(),
        };
        self.unanswered.push_back(answer);
        // The next message must be read in the knowledge of whether this one has been taken.
        while changes_schema && let Some(answer) = self.unanswered.next().await {
            self.terms = None;
            self.answer(socket, answer).await?;
        }
        Ok(())
    }

    /// Messages that came together share one look-up, which in a cluster would wait for each write before.
    async fn terms(&mut self) -> Result<Terms, StreamError> {
        let received = self.connection.received();
        if let Some((terms, _)) = self.terms.as_ref().filter(|(_, as_of)| *as_of == received) {
            return Ok(terms.clone());
        }
        let mut terms = self.stream.terms().await?;
        // The stream has yet to hear of what the writes under way have added to its dialect.
        if let Some((earlier, _)) = self.terms.take().filter(|_| !self.unanswered.is_empty())
            && earlier.settings.mapping == terms.settings.mapping
        {
            terms.dialect = earlier.dialect;
        }
        Ok(self.terms.insert((terms, received)).0.clone())
    }

    /// A client that writes ahead is slowed and not refused: its earlier messages give their room back first.
    async fn make_room(&mut self, socket: &mut WebSocket, bytes: usize) -> Result<Result<(), Problem>, axum::Error> {
        while let Err(problem) = self.reservation.grow(bytes) {
            let Some(answer) = self.unanswered.next().await else { return Ok(Err(problem)) };
            self.answer(socket, answer).await?;
        }
        Ok(Ok(()))
    }

    async fn refuse_frame(&mut self, socket: &mut WebSocket, error: axum::Error) -> Result<(), axum::Error> {
        let cause = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref());
        if matches!(cause, Some(tungstenite::Error::Capacity(_))) {
            self.app.metrics.count_hit(Bound::MaxBodyBytes);
        }
        let limit = self.app.options.limits.body_bytes;
        let reason = format!("a message must be a valid frame of at most {limit} bytes; see `max_body_bytes`");
        self.close(socket, close_code::POLICY, &reason).await.and(Err(error))
    }

    async fn answer(&mut self, socket: &mut WebSocket, answer: Outgoing) -> Result<(), axum::Error> {
        if let Outgoing::Error { problem, .. } = &answer {
            self.app.metrics.count_refusal(problem.refusal());
        }
        socket.feed(answer.into()).await
    }

    async fn push(&mut self, socket: &mut WebSocket, notices: Option<Vec<Notice>>) -> Result<(), axum::Error> {
        let Some(notices) = notices else { return self.rejoin(socket).await };
        for notice in notices {
            let (seq, message) = match notice {
                Notice::Predictions(push) => (push.seq, self.predictions(&push)),
                Notice::Report(report) => (self.seq, Outgoing::from(&*report).into()),
                Notice::Projection(push) => (push.seq, shared(&push.message, || Outgoing::from(&*push))),
                Notice::Alert(alert) => (self.seq, Outgoing::Alert((&*alert).into()).into()),
                Notice::Deleted => (0, Outgoing::Deleted.into()),
            };
            self.seq = seq;
            socket.feed(message).await?;
        }
        Ok(())
    }

    /// After falling behind: says how much was missed, and then what the present is.
    async fn rejoin(&mut self, socket: &mut WebSocket) -> Result<(), axum::Error> {
        self.app.metrics.count_hit(Bound::MaxBacklog);
        let (inbox, seq, present) =
            self.stream.subscribe(&self.seat, self.interest.clone()).await.map_err(axum::Error::new)?;
        if seq < self.seq {
            self.seq = 0;
            socket.feed(Outgoing::Deleted.into()).await?;
        }
        socket.feed(Outgoing::Lagged { missed: seq - self.seq }.into()).await?;
        (self.inbox, self.seq) = (inbox, seq);
        match present {
            Some(present) => socket.feed(self.predictions(&present)).await,
            None => Ok(()),
        }
    }

    /// Answers the writes that are under way first.
    async fn close(&mut self, socket: &mut WebSocket, code: u16, reason: &str) -> Result<(), axum::Error> {
        while let Some(answer) = self.unanswered.next().await {
            self.answer(socket, answer).await?;
        }
        socket.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await
    }

    fn predictions(&self, push: &Push) -> Message {
        let make = || Outgoing::predictions(push, self.interest.top);
        if self.interest.top >= push.predictions.len() { shared(&push.message, make) } else { make().into() }
    }
}

fn shared(text: &OnceLock<String>, make: impl FnOnce() -> Outgoing) -> Message {
    Message::text(text.get_or_init(|| make().text()))
}

async fn next_event(socket: &mut WebSocket, connection: &Connection, accounted: u64) -> SocketEvent {
    poll_fn(|context| match socket.poll_next_unpin(context) {
        Poll::Ready(Some(message)) => Poll::Ready(message.map_or_else(SocketEvent::Fault, SocketEvent::Message)),
        Poll::Ready(None) => Poll::Ready(SocketEvent::End),
        Poll::Pending if connection.received() - accounted < RESERVATION_STEP => Poll::Pending,
        Poll::Pending => Poll::Ready(SocketEvent::Part(connection.received() - accounted)),
    })
    .await
}

fn answered<T: 'static>(
    id: Id,
    reservation: Reservation,
    outcome: impl Future<Output = Result<T, Problem>> + Send + 'static,
    answer: fn(Id, T) -> Outgoing,
) -> BoxFuture<'static, Outgoing> {
    outcome
        .map(move |outcome| {
            drop(reservation);
            match outcome {
                Ok(done) => answer(id, done),
                Err(problem) => Outgoing::Error { id, problem },
            }
        })
        .boxed()
}
