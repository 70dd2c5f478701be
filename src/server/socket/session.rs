//! The life of one WebSocket: pushes out, writes in, and their answers in order.

use super::messages::{self, Id, Outgoing};
use crate::server::App;
use crate::server::extract::INLINE_BYTES;
use crate::server::problem::Problem;
use crate::streams::{Inbox, Interest, Notice, Push, Receipt, Seat, Stream, blocking};
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, SinkExt, StreamExt};
use std::sync::Arc;

/// The socket is not read while this many of its writes are unanswered.
const MAX_UNANSWERED: usize = 256;
/// The most pushes sent in one go, before answers and writes have a turn.
const PUSHES_PER_TURN: usize = 256;

type Answer = (Id, Result<Receipt, Problem>);

pub struct Session {
    app: Arc<App>,
    stream: Stream,
    seat: Seat,
    interest: Interest,
    inbox: Inbox,
    /// The `seq` that the client last heard of.
    seq: u64,
    unanswered: FuturesOrdered<BoxFuture<'static, Answer>>,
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
        let (id, write) = blocking(message.len() > INLINE_BYTES, || messages::read_write(message));
        self.unanswered.push_back(match write {
            Ok(write) => self.stream.submit(write).await.map(|receipt| (id, receipt.map_err(Problem::from))).boxed(),
            Err(problem) => std::future::ready((id, Err(problem))).boxed(),
        });
    }

    async fn answer(&mut self, socket: &mut WebSocket, (id, outcome): Answer) -> Result<(), axum::Error> {
        let message = match outcome {
            Ok(receipt) => Outgoing::Ack { id, receipt: receipt.into() },
            Err(problem) => {
                self.app.metrics.count_refusal(problem.code());
                Outgoing::Error { id, problem }
            }
        };
        socket.feed(message.into()).await
    }

    async fn push(&mut self, socket: &mut WebSocket, notices: Option<Vec<Notice>>) -> Result<(), axum::Error> {
        let Some(notices) = notices else { return self.rejoin(socket).await };
        for notice in notices {
            let (seq, message) = match notice {
                Notice::Predictions(push) => (push.seq, self.predictions(&push)),
                Notice::Report(report) => (self.seq, Outgoing::from(&*report).into()),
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
