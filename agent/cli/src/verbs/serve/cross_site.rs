//! Keeps web pages out. Any page that the user opens can make their browser send requests to loopback.

use std::net::IpAddr;

use axum::Router;
use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;

const FOREIGN_NAME: &str = "this server is on loopback and answers only to localhost or an IP address; use one of \
                            those, or choose another --listen\n";
const FOREIGN_PAGE: &str = "another site's page may only link to the report; type the address instead\n";

pub fn guard(router: Router, is_local: bool) -> Router {
    router.layer(from_fn(move |request: Request, next: Next| async move {
        let mut response = match refusal(&request, is_local) {
            Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
            None => next.run(request).await,
        };
        let headers = response.headers_mut();
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response
    }))
}

fn refusal(request: &Request, is_local: bool) -> Option<&'static str> {
    let value = |name| request.headers().get(name).map(HeaderValue::as_bytes);
    if is_local && value("host").is_some_and(|host| !cannot_be_rebound(host)) {
        return Some(FOREIGN_NAME);
    }
    let is_link_to_report = request.uri().path() == "/" && value("sec-fetch-dest") == Some(b"document");
    let is_from_elsewhere = matches!(value("sec-fetch-site"), Some(b"cross-site" | b"same-site"));
    (is_from_elsewhere && !is_link_to_report).then_some(FOREIGN_PAGE)
}

/// A page can point its own name at loopback and then read the answers, but it must send that name as the host.
fn cannot_be_rebound(host: &[u8]) -> bool {
    Authority::try_from(host).is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']).trim_end_matches('.');
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal_of(path: &str, headers: &[(&str, &str)], is_local: bool) -> Option<&'static str> {
        let request = headers.iter().fold(Request::get(path), |request, &(name, value)| request.header(name, value));
        refusal(&request.body(axum::body::Body::empty()).unwrap(), is_local)
    }

    #[test]
    fn on_loopback_only_names_that_no_stranger_controls_pass() {
        for host in ["127.0.0.1:6060", "LOCALHOST:9000", "localhost", "localhost.:1", "[::1]:6060"] {
            assert_eq!(refusal_of("/", &[("host", host)], true), None, "{host}");
        }
        for host in ["rebound.example:6060", "localhost.example", "127.0.0.1.example", ""] {
            assert_eq!(refusal_of("/", &[("host", host)], true), Some(FOREIGN_NAME), "{host}");
            assert_eq!(refusal_of("/", &[("host", host)], false), None, "{host}");
        }
    }

    #[test]
    fn another_site_may_link_to_the_report_and_no_more() {
        let from = |site, destination| [("sec-fetch-site", site), ("sec-fetch-dest", destination)];
        assert_eq!(refusal_of("/", &from("cross-site", "document"), true), None);
        assert_eq!(refusal_of("/", &from("same-site", "image"), true), Some(FOREIGN_PAGE));
        assert_eq!(refusal_of("/debug/pprof/heap?gc=1", &from("cross-site", "document"), false), Some(FOREIGN_PAGE));
        assert_eq!(refusal_of("/debug/pprof/heap?gc=1", &from("none", "document"), true), None);
    }
}
