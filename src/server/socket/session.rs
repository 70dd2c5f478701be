//! The life of one WebSocket: pushes out, writes in, and their answers in order.

use super::messages::{self, Id, Outgoing, Wish};
use crate::server::App;
use crate::server::extract::INLINE_BYTES;
use crate::server::problem::Problem;
use crate::server::wire::Receipt;
use crate::streams::{Inbox, Interest, Notice, Push, Seat, Stream, blocking};
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, SinkExt, StreamExt, TryFutureExt};
use std::sync::Arc;
use std::time::Instant;

/// The socket is not read while this many of its messages are unanswered.
const MAX_UNANSWERED: usize = 256;
/// The most pushes sent in one go, before answers and writes have a turn.
const PUSHES_PER_TURN: usize = 256;

pub struct Session {
    app: Arc<App>,
    stream: Stream,
    seat: Seat,
    interest: Interest,
    inbox: Inbox,
    /// The `seq` that the client last heard of.
    seq: u64,
    unanswered: FuturesOrdered<BoxFuture<'static, Outgoing>>,
}

impl Session {
    /// Subscribes before the handshake is answered, so that no write after it is missed.
    pub async fn begin(app: Arc<App>, stream: Stream, interest: Interest) -> Result<Self, Problem> {
        let seat = stream.seat()?;
        let (inbox, seq, _) = stream.subscribe(&seat, interest.clone()).await?;
        Ok(Self { app, stream, seat, interest, inbox, seq, unanswered: FuturesOrdered::new() })
    }

    pub async fn run(mut self, mut socket: WebSocket) {
        if let Err(error) = self.converse(&mut socket).await {
            tracing::debug!(%error, "a socket broke");
        }
    }

    async fn converse(&mut self, socket: &mut WebSocket) -> Result<(), axum::Error> {
        socket.send(Outgoing::Hello { seq: self.seq }.into()).await?;
        let mut stopping = std::pin::pin!(self.app.stopping.clone().cancelled_owned());
        loop {
            tokio::select! {
                notices = self.inbox.receive(PUSHES_PER_TURN) => self.push(socket, notices).await?,
                Some(answer) = self.unanswered.next() => {
                    self.answer(socket, answer).await?;
                    while let Some(Some(answer)) = self.unanswered.next().now_or_never() {
                        self.answer(socket, answer).await?;
                    }
                }
                message = socket.recv(), if self.unanswered.len() < MAX_UNANSWERED => match message {
                    Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => self.take(&message.into_data()).await,
                    Some(Ok(_)) => {}
                    Some(Err(error)) => {
                        let limit = self.app.options.max_body_bytes;
                        let reason = format!("a message must be a valid frame of at most {limit} bytes");
                        return self.close(socket, close_code::POLICY, &reason).await.and(Err(error));
                    }
                    None => return Ok(()),
                },
                () = &mut stopping => return self.close(socket, close_code::AWAY, "the service is stopping").await,
            }
            socket.flush().await?;
        }
    }

    async fn take(&mut self, message: &[u8]) {
        let settings = self.stream.settings().await;
        let (received, (id, wish)) =
            (Instant::now(), blocking(message.len() > INLINE_BYTES, || messages::read(message, settings.as_deref())));
        let answer = match wish {
            Ok(Wish::Write(write, omissions)) => {
                let receipt = self.stream.submit(write).await.map_err(Problem::from);
                let receipt = receipt.map_ok(|receipt| omissions.into_iter().fold(receipt.into(), Receipt::with));
                answered(id, receipt, |id, receipt| Outgoing::Ack { id, receipt })
            }
            Ok(Wish::Projection(request)) => {
                let projection = self.stream.submit_read(|model| request.answer(model)).await.map(|read| Ok(read??));
                answered(id, projection, |id, projection| Outgoing::Projection { id, projection })
            }
            Ok(Wish::Decision(request)) => {
                let decision = self.stream.submit_read(move |model| request.answer(model, received)).await;
                answered(id, decision.map(|read| Ok(read??)), |id, decision| Outgoing::Decision { id, decision })
            }
            Err(problem) => std::future::ready(Outgoing::Error { id, problem }).boxed(),
        };
        self.unanswered.push_back(answer);
    }

    async fn answer(&mut self, socket: &mut WebSocket, answer: Outgoing) -> Result<(), axum::Error> {
        if let Outgoing::Error { problem, .. } = &answer {
            self.app.metrics.count_refusal(problem.code());
        }
        socket.feed(answer.into()).await
    }

    async fn push(&mut self, socket: &mut WebSocket, notices: Option<Vec<Notice>>) -> Result<(), axum::Error> {
        let Some(notices) = notices else { return self.rejoin(socket).await };
        for notice in notices {
            let (seq, message) = match notice {
                Notice::Predictions(push) => (push.seq, self.predictions(&push)),
                Notice::Report(report) => (self.seq, Outgoing::from(&*report).into()),
                Notice::Projection(sight) => (sight.seq, Outgoing::from(&*sight).into()),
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
        Outgoing::predictions(push, self.interest.top).into()
    }
}

fn answered<T: 'static>(
    id: Id,
    outcome: impl Future<Output = Result<T, Problem>> + Send + 'static,
    answer: fn(Id, T) -> Outgoing,
) -> BoxFuture<'static, Outgoing> {
    outcome
        .map(move |outcome| match outcome {
            Ok(done) => answer(id, done),
            Err(problem) => Outgoing::Error { id, problem },
        })
        .boxed()
}
