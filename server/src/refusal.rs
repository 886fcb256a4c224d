//! Why a request is refused.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use ragstone_chat::ChatError;
use ragstone_engine::Error;
use schemars::JsonSchema;
use serde::Serialize;

/// A request's failure, in the form that OpenAI's clients read.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    error: Reason,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Reason {
    /// Names the cause and, where there is one, the remedy.
    message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, error: Reason { message: message.to_string() } }
    }

    pub fn bad(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn busy(what: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, format!("too many {what} are in flight; try again shortly"))
    }

    pub fn internal(message: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, "1")]),
            _ => None,
        };
        (self.status, advice, Json(self)).into_response()
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::ModelMismatch { .. } | Error::OtherModel { .. } => {
                return Self::new(
                    StatusCode::CONFLICT,
                    "the index now has another model than the one that was named; restart the server",
                );
            }
            Error::EmptyQuery
            | Error::Filter(_)
            | Error::Search(_)
            | Error::BadVector { .. }
            | Error::Dimension { .. }
            | Error::MetadataTooDeep { .. }
            | Error::NoEmbedder(_) => StatusCode::BAD_REQUEST,
            Error::NoSource(_) | Error::NoChunk { .. } => StatusCode::NOT_FOUND,
            Error::NoIndex { .. } => StatusCode::CONFLICT,
            Error::Interrupted => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<ChatError> for Refusal {
    fn from(error: ChatError) -> Self {
        match error {
            ChatError::Index(error) => error.into(),
            ChatError::TooLong(_) => Self::bad(error),
            ChatError::Llm(_) | ChatError::EmptyReply => Self::new(StatusCode::BAD_GATEWAY, error),
            error => Self::internal(error),
        }
    }
}
