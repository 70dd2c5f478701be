//! JSON replies.

use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

/// Like axum's, but it ends with a line break, for the sake of terminals, and sizes its buffer for a typical reply.
pub struct Json<T>(pub T);

/// Appends the value and a line break.
pub fn write_line(buffer: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(&mut *buffer, value).expect("a reply has only plain data");
    buffer.push(b'\n');
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        let mut body = Vec::with_capacity(1024);
        write_line(&mut body, &self.0);
        let mut response = Response::new(body.into());
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}
