//! What is said on a WebSocket, in either direction.

use crate::fluent::News;
use crate::ingest::{self, Ingested, Purpose};
use crate::input::Plan;
use crate::mapping;
use crate::observation::Name;
use crate::server::extract::{Count, idempotency_key, question};
use crate::server::problem::Problem;
use crate::server::routes::Alert;
use crate::server::tokens::Rights;
use crate::server::wire::{
    Decision, DecisionRequest, Episode, Fluent, Prediction, Projection, ProjectionRequest, Receipt, Scored, convert,
    track_name,
};
use crate::server::{Limits, access};
use crate::streams::{ProjectionPush, Push, Report, StreamError, Terms};
use axum::extract::ws::Message;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// Whatever JSON the client tags a message with, to be returned as it came.
pub type Id = Option<Box<RawValue>>;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Outgoing {
    Hello {
        seq: u64,
    },
    Predictions {
        seq: u64,
        track: Option<Name>,
        predictions: Vec<Prediction>,
        scored: Option<Scored>,
    },
    Fluent {
        seq: u64,
        listed: bool,
        #[serde(flatten)]
        fluent: Fluent,
    },
    #[serde(rename = "fluent")]
    Unlisted {
        seq: u64,
        listed: bool,
        expression: Name,
    },
    Episode {
        seq: u64,
        #[serde(flatten)]
        episode: Episode,
    },
    Projection {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Id,
        #[serde(flatten)]
        projection: Projection,
    },
    Decision {
        id: Id,
        #[serde(flatten)]
        decision: Decision,
    },
    Alert(Alert),
    Lagged {
        missed: u64,
    },
    Deleted,
    Ack {
        id: Id,
        #[serde(flatten)]
        receipt: Receipt,
    },
    Error {
        id: Id,
        #[serde(flatten)]
        problem: Problem,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Incoming<'a> {
    #[serde(rename = "type")]
    kind: Kind,
    id: Id,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    key: Option<String>,
    top: Option<Count>,
    #[serde(default)]
    each: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Percepts,
    Vectors,
    Frames,
    Projection,
    Decision,
}

/// What a client wants.
pub enum ClientRequest {
    Write { ingested: Box<Ingested>, top: usize, each: bool },
    Projection(ProjectionRequest),
    Decision(DecisionRequest),
}

/// What a message is read by.
pub struct Context<'a> {
    pub terms: Result<&'a Terms, &'a StreamError>,
    pub limits: &'a Limits,
    pub rights: Rights,
}

/// What can be saved of a message that is not understood.
#[derive(Deserialize)]
struct Tagged {
    id: Id,
}

impl Outgoing {
    pub fn text(&self) -> String {
        serde_json::to_string(self).expect("a message has only plain data")
    }

    pub fn predictions(push: &Push, top: usize) -> Self {
        Self::Predictions {
            seq: push.seq,
            track: track_name(push.track.clone()),
            predictions: convert(push.predictions.iter().take(top).cloned()),
            scored: push.scored.map(Scored::from),
        }
    }
}

impl From<&Report> for Outgoing {
    fn from(&Report { seq, ref news }: &Report) -> Self {
        match news.clone() {
            News::Listed(fluent) => Self::Fluent { seq, listed: true, fluent: fluent.into() },
            News::Unlisted(expression) => Self::Unlisted { seq, listed: false, expression },
            News::Episode(episode) => Self::Episode { seq, episode: episode.into() },
        }
    }
}

impl From<&ProjectionPush> for Outgoing {
    fn from(ProjectionPush { seq, track, course, .. }: &ProjectionPush) -> Self {
        match course.clone() {
            Ok(course) => {
                Self::Projection { id: None, projection: Projection::new(*seq, track.clone(), course, false) }
            }
            Err(error) => Self::Error { id: None, problem: error.into() },
        }
    }
}

impl From<Outgoing> for Message {
    fn from(message: Outgoing) -> Self {
        Self::text(message.text())
    }
}

pub fn read(message: &[u8], context: Context) -> (Id, Result<ClientRequest, Problem>) {
    match serde_json::from_slice::<Incoming>(message) {
        Ok(mut incoming) => (incoming.id.take(), incoming.into_request(context)),
        Err(error) => {
            let id = serde_json::from_slice::<Tagged>(message).ok().and_then(|tagged| tagged.id);
            (
                id,
                Err(Problem::in_json(
                    r#"expected a message such as {"type": "percepts", "id": 1, "data": [...]}"#,
                    &error,
                )),
            )
        }
    }
}

impl Incoming<'_> {
    fn into_request(self, context: Context) -> Result<ClientRequest, Problem> {
        let json = self.data.map_or("", RawValue::get);
        match self.kind {
            Kind::Percepts => self.into_write(json, mapping::Kind::Percepts, context),
            Kind::Vectors => self.into_write(json, mapping::Kind::Vectors, context),
            Kind::Frames => self.into_write(json, mapping::Kind::Frames, context),
            Kind::Projection => question(json).map(ClientRequest::Projection),
            Kind::Decision => question(json).map(ClientRequest::Decision),
        }
    }

    fn into_write(self, json: &str, kind: mapping::Kind, context: Context) -> Result<ClientRequest, Problem> {
        let Context { terms, limits, rights } = context;
        if rights == Rights::ReadOnly {
            return Err(access::read_only());
        }
        let (terms, top) = (terms.map_err(Clone::clone)?, limits.top("field", self.top, 0)?);
        let key = self.key.map(|key| idempotency_key("field", "key", key.as_bytes())).transpose()?;
        // A string holds what the body of a POST would, such as atoms.
        let text = json.starts_with('"').then(|| serde_json::from_str::<String>(json)).transpose();
        let text = text.map_err(|error| Problem::in_field("field", "data", error))?;
        let text = text.as_deref().unwrap_or(json);
        let plan = Plan { limits: limits.record, ..ingest::plan(&terms.settings, kind, None) };
        let ingested = ingest::ingest(text.as_bytes(), &plan, terms, Purpose::Write(key))?.into();
        Ok(ClientRequest::Write { ingested, top, each: self.each })
    }
}
