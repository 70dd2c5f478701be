//! Errors as RFC 9457 problem documents. This is the one place that gives an error its status.

use crate::input::{InputError, Reason};
use crate::projection::QuestionError;
use crate::store::StoreError;
use crate::streams::{InvalidName, StreamError};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

/// Why a request was refused. Unless `code` is `outcome_unknown`, it changed nothing.
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    /// The HTTP status.
    status: u16,
    /// The name of that status.
    title: &'static str,
    code: Code,
    /// What is wrong, where, and how to fix it.
    detail: String,
    /// The line of the body at fault, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    /// The field, parameter or header at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    limit: Option<Bound>,
}

/// The kind of a problem, for programs to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    BadInput,
    BadSettings,
    KeyReused,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    WouldForget,
    TooSlow,
    TooLarge,
    UnsupportedType,
    Busy,
    LimitReached,
    DiskFull,
    Unavailable,
    OutcomeUnknown,
    Damaged,
    Fault,
}

/// The setting whose limit was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Bound {
    MaxBodyBytes,
    MaxLineBytes,
    MaxArity,
    MaxSensors,
    MaxFeatures,
    MaxTop,
    MaxSteps,
    MaxStreams,
    MaxQueue,
    MaxSubscribers,
    MaxBacklog,
    MaxConnections,
    MaxBytesInFlight,
    HeaderTimeoutSeconds,
    BodyTimeoutSeconds,
    ReplyTimeoutSeconds,
    IdleTimeoutSeconds,
    DiskReserve,
}

/// What is counted of a problem.
#[derive(Clone, Copy)]
pub struct Refusal {
    pub code: Code,
    pub limit: Option<Bound>,
}

impl Code {
    fn status(self) -> StatusCode {
        match self {
            Self::BadInput => StatusCode::BAD_REQUEST,
            Self::BadSettings | Self::KeyReused => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::WouldForget => StatusCode::CONFLICT,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UnsupportedType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::Busy | Self::LimitReached => StatusCode::TOO_MANY_REQUESTS,
            Self::DiskFull => StatusCode::INSUFFICIENT_STORAGE,
            Self::Unavailable | Self::OutcomeUnknown => StatusCode::SERVICE_UNAVAILABLE,
            Self::Damaged | Self::Fault => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl Bound {
    /// The setting's name.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The limit that a record is past, if that is what is wrong with it.
    pub fn named_by(error: &InputError) -> Option<Self> {
        let InputError::Invalid { reason, .. } = error else { return None };
        match reason {
            Reason::LineTooLong(_) => Some(Self::MaxLineBytes),
            Reason::TooManyArguments(_) => Some(Self::MaxArity),
            Reason::TooManySensors(_) => Some(Self::MaxSensors),
            Reason::TooManyFeatures(_) => Some(Self::MaxFeatures),
            _ => None,
        }
    }
}

impl Problem {
    pub fn new(code: Code, detail: impl ToString) -> Self {
        let status = code.status();
        let title = status.canonical_reason().unwrap_or_default();
        Self { status: status.as_u16(), title, code, detail: detail.to_string(), line: None, field: None, limit: None }
    }

    /// A bad parameter or header. `kind` is what to call it.
    pub fn in_field(kind: &str, field: &str, reason: impl std::fmt::Display) -> Self {
        Self { field: Some(field.into()), ..Self::new(Code::BadInput, format!("{kind} `{field}`: {reason}")) }
    }

    /// JSON that is not what was `expected`.
    pub fn in_json(expected: &str, error: &serde_json::Error) -> Self {
        Self { line: Some(error.line()), ..Self::new(Code::BadInput, format!("{expected}: {error}")) }
    }

    pub fn wrong_method() -> Self {
        Self::new(Code::MethodNotAllowed, "the `Allow` header lists this route's methods")
    }

    /// The same, as one that a limit has caused.
    pub fn past(self, limit: Bound) -> Self {
        Self { limit: Some(limit), ..self }
    }

    pub fn refusal(&self) -> Refusal {
        Refusal { code: self.code, limit: self.limit }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (code, status, refusal) = (self.code, self.code.status(), self.refusal());
        if matches!(code, Code::DiskFull | Code::OutcomeUnknown | Code::Damaged | Code::Fault) {
            tracing::warn!(detail = self.detail, "a request failed");
        }
        let mut response = (status, super::json::Json(self)).into_response();
        let mut set = |name, value| response.headers_mut().insert(name, HeaderValue::from_static(value));
        set(header::CONTENT_TYPE, "application/problem+json");
        match status {
            StatusCode::REQUEST_TIMEOUT => set(header::CONNECTION, "close"),
            StatusCode::UNAUTHORIZED => set(header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => set(header::RETRY_AFTER, "1"),
            _ => None,
        };
        response.extensions_mut().insert(refusal);
        response
    }
}

impl From<InputError> for Problem {
    fn from(error: InputError) -> Self {
        let problem = Self::new(if error == InputError::TooMany { Code::TooLarge } else { Code::BadInput }, &error);
        let limit = Bound::named_by(&error);
        match error {
            InputError::Invalid { line, field, .. } => {
                Self { line: Some(line), field: field.map(Into::into), limit, ..problem }
            }
            InputError::Empty | InputError::TooMany => problem,
        }
    }
}

impl From<QuestionError> for Problem {
    fn from(QuestionError { field, reason }: QuestionError) -> Self {
        Self::in_field("field", &field, reason)
    }
}

impl From<InvalidName> for Problem {
    fn from(error: InvalidName) -> Self {
        Self::in_field("parameter", "stream", error)
    }
}

impl From<StreamError> for Problem {
    fn from(error: StreamError) -> Self {
        let code = match &error {
            StreamError::Settings(cause) => {
                return Self { field: Some(cause.field.clone()), ..Self::new(Code::BadSettings, &error) };
            }
            StreamError::WouldForget { setting, .. } => {
                return Self { field: Some(setting.clone()), ..Self::new(Code::WouldForget, &error) };
            }
            StreamError::Misfit { field, .. } => {
                return Self { field: Some(field.clone()), ..Self::new(Code::BadInput, &error) };
            }
            StreamError::Store(StoreError::OutcomeUnknown(_)) => {
                return Self::new(
                    Code::OutcomeUnknown,
                    format!("{error}; with an idempotency key it is safe to try again"),
                );
            }
            StreamError::NotFound | StreamError::Store(StoreError::Gone) => Code::NotFound,
            StreamError::Busy => {
                return Self::new(Code::Busy, format!("{error}, or raise `max_queue`")).past(Bound::MaxQueue);
            }
            StreamError::TooManyStreams(_) => return Self::new(Code::LimitReached, error).past(Bound::MaxStreams),
            StreamError::TooManySubscribers(_) => {
                return Self::new(Code::LimitReached, error).past(Bound::MaxSubscribers);
            }
            StreamError::Store(StoreError::Conflict) => Code::Busy,
            StreamError::KeyReused => Code::KeyReused,
            StreamError::Stopped | StreamError::ReadFailed => Code::Fault,
            StreamError::Closing
            | StreamError::Store(StoreError::Failed(_) | StoreError::Unavailable(_) | StoreError::Dropped) => {
                Code::Unavailable
            }
            StreamError::Store(StoreError::Full) => return Self::new(Code::DiskFull, error).past(Bound::DiskReserve),
            StreamError::Store(StoreError::Damaged(_)) => Code::Damaged,
        };
        Self::new(code, error)
    }
}
