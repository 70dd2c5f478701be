//! What is said on a WebSocket, in either direction.

use crate::fluent::News;
use crate::input;
use crate::observation::Name;
use crate::server::extract::{Bounded, idempotency_key, question};
use crate::server::problem::Problem;
use crate::server::routes::Alert;
use crate::server::wire::{
    Decision, DecisionRequest, Episode, Fluent, Prediction, Projection, ProjectionRequest, Receipt, Scored, convert,
    track_name,
};
use crate::streams::{Push, Report, Sight, Write};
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
    #[serde(default)]
    top: Bounded<0, 0, 100>,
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
pub enum Wish {
    Write(Write),
    Projection(ProjectionRequest),
    Decision(DecisionRequest),
}

/// What can be saved of a message that is not understood.
#[derive(Deserialize)]
struct Tagged {
    id: Id,
}

impl Outgoing {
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

impl From<&Sight> for Outgoing {
    fn from(Sight { seq, track, course, .. }: &Sight) -> Self {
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
        Self::text(serde_json::to_string(&message).expect("a message has only plain data"))
    }
}

pub fn read(message: &[u8]) -> (Id, Result<Wish, Problem>) {
    match serde_json::from_slice::<Incoming>(message) {
        Ok(mut incoming) => (incoming.id.take(), incoming.into_wish()),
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
    fn into_wish(self) -> Result<Wish, Problem> {
        let json = self.data.map_or("", RawValue::get);
        match self.kind {
            Kind::Percepts | Kind::Vectors => self.into_write(json, input::records).map(Wish::Write),
            Kind::Frames => self.into_write(json, input::frames).map(Wish::Write),
            Kind::Projection => question(json).map(Wish::Projection),
            Kind::Decision => question(json).map(Wish::Decision),
        }
    }

    fn into_write(self, json: &str, read: input::Reader) -> Result<Write, Problem> {
        let key = self.key.map(|key| idempotency_key("field", "key", key.as_bytes())).transpose()?;
        // A string holds what the body of a POST would, such as atoms.
        let text = json.starts_with('"').then(|| serde_json::from_str::<String>(json)).transpose();
        let text = text.map_err(|error| Problem::in_field("field", "data", error))?;
        let mut write = Write::new(read(text.as_deref().unwrap_or(json))?, key);
        (write.top, write.each) = (self.top.0, self.each);
        Ok(write)
    }
}
