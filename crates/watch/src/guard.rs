//! Keeping other sites out. Any page in the user's browser can send requests to a port on loopback.

use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

/// The charts colour their legends with style attributes.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Any port is allowed, since a tunnel through SSH may begin at another.
fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|loopback| loopback.eq_ignore_ascii_case(name))
}

/// The check of `Host` stops DNS rebinding, and that of `Origin` stops cross-site requests.
fn is_from_own_page(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(HOST).and_then(|host| host.to_str().ok()) else { return false };
    is_loopback(host) && headers.get_all(ORIGIN).iter().all(|origin| *origin == format!("http://{host}"))
}

pub(crate) async fn guard(request: Request, next: Next) -> Response {
    if !is_from_own_page(request.headers()) {
        return (StatusCode::FORBIDDEN, "this server answers only its own page, at 127.0.0.1 or localhost")
            .into_response();
    }
    let mut response = next.run(request).await;
    let headers = [(CONTENT_SECURITY_POLICY, POLICY), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (CACHE_CONTROL, "no-store")];
    for (name, value) in headers {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
