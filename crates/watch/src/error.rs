//! Why a request gets no answer. The page shows the text.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

pub(crate) type Result<T> = std::result::Result<T, RequestError>;

#[derive(Debug)]
pub(crate) struct RequestError {
    pub status: StatusCode,
    pub text: String,
}

impl RequestError {
    pub fn new(status: StatusCode, text: impl Display) -> Self {
        Self { status, text: text.to_string() }
    }

    /// The text includes an error's causes.
    pub fn bad_input(text: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, format!("{text:#}"))
    }
}

impl<E: std::error::Error> From<E> for RequestError {
    fn from(error: E) -> Self {
        Self::bad_input(error)
    }
}

impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        (self.status, self.text).into_response()
    }
}
