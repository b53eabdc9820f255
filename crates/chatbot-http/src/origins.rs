//! Lets a page at an allowed origin read its answers.
//!
//! tower-http's `CorsLayer` does not do this job: it refuses nothing, knows no `Host`, and answers
//! a preflight with 200 where we have always sent 204.

use axum::{
    extract::Request,
    http::{HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

/// Those that `--allow-origin` names.
pub struct AllowedOrigins(Vec<String>);

impl AllowedOrigins {
    pub fn new(typed: &[String]) -> Self {
        Self(typed.iter().map(|origin| origin.trim_end_matches('/').to_lowercase()).collect())
    }

    pub fn contains(&self, origin: &HeaderValue) -> bool {
        origin.to_str().is_ok_and(|origin| self.0.contains(&origin.to_lowercase()))
    }
}

/// Answers a request whose `Origin`, if it has one, has been found to be allowed.
pub async fn answer_allowed_origin(request: Request, next: Next) -> Response {
    let origin = request.headers().get(header::ORIGIN).cloned();
    let asked_headers = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();

    let mut response = if request.method() == Method::OPTIONS {
        (StatusCode::NO_CONTENT, "").into_response()
    } else {
        next.run(request).await
    };

    if let Some(origin) = origin {
        let headers = response.headers_mut();
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("*"));
        if let Some(names) = asked_headers {
            headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, names);
        }
    }
    response
}
