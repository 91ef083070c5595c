//! Who gets in: the owner on loopback, and anyone with the token.
//!
//! Any page that the owner opens can make their browser send requests to loopback, so those are kept out too.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Query, Request};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;

use super::peer::Peer;
use super::token::Token;

type Refusal = (StatusCode, &'static str);

const NO_TOKEN: Refusal = (
    StatusCode::UNAUTHORIZED,
    "only the owner gets in without a token, and only on loopback; open the address that `heapmon serve` printed, or \
     send the token as `Authorization: Bearer TOKEN` or `?token=TOKEN`\n",
);
const WRONG_TOKEN: Refusal = (
    StatusCode::UNAUTHORIZED,
    "that is not this server's token; it makes a new one at each start, unless it has --token-file or HEAPMON_TOKEN\n",
);
const FOREIGN_NAME: Refusal = (
    StatusCode::FORBIDDEN,
    "without a token this server answers only to localhost or a loopback address; use one of those, or send the token\n",
);
const FOREIGN_PAGE: Refusal =
    (StatusCode::FORBIDDEN, "another site's page may only link to the report; type the address instead\n");

pub struct Access {
    pub token: Token,
    /// The users who could read as much with the other verbs.
    pub owners: Vec<u32>,
}

/// Each request must have its [`Peer`] as an extension.
pub fn guard(router: Router, access: Access) -> Router {
    let access = Arc::new(access);
    router.layer(from_fn(move |request: Request, next: Next| {
        let (access, peer) = (access.clone(), request.extensions().get::<Peer>().copied());
        let has_token = has_token(&request, &access.token);
        async move {
            let is_owner = has_token != Some(true) && access.is_owner(peer).await;
            let mut response = match refusal(&request, has_token, is_owner) {
                Some(refusal) => refusal.into_response(),
                None => next.run(request).await,
            };
            let challenge = (response.status() == StatusCode::UNAUTHORIZED).then_some("Bearer");
            let headers = response.headers_mut();
            headers.extend(challenge.map(|scheme| (header::WWW_AUTHENTICATE, HeaderValue::from_static(scheme))));
            headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
            headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
            // Without this, `go tool pprof` prints a refusal's status and not its cause.
            headers.insert("x-go-pprof", HeaderValue::from_static("1"));
            // The page's address may hold the token.
            headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
            response
        }
    }))
}

impl Access {
    async fn is_owner(&self, peer: Option<Peer>) -> bool {
        let user = tokio::task::spawn_blocking(move || peer?.user()).await;
        user.is_ok_and(|user| user.is_some_and(|user| self.owners.contains(&user)))
    }
}

/// Whether the request brings the right token. `None` if it brings none.
fn has_token(request: &Request, token: &Token) -> Option<bool> {
    let credentials = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let bearer =
        credentials.and_then(|text| text.split_once(' ')).filter(|(kind, _)| kind.eq_ignore_ascii_case("bearer"));
    let parameters = Query::<Vec<(String, String)>>::try_from_uri(request.uri()).unwrap_or_default().0;
    // A token in base64 is pasted as it is, and a query reads its plus signs as spaces.
    let in_address = parameters.iter().filter(|(name, _)| name == "token").map(|(_, text)| text.replace(' ', "+"));
    let offered = bearer.map(|(_, text)| text.trim().to_owned()).into_iter().chain(in_address.take(1));
    offered.map(|text| token.is(&text)).max()
}

fn refusal(request: &Request, has_token: Option<bool>, is_owner: bool) -> Option<Refusal> {
    let value = |name| request.headers().get(name).map(HeaderValue::as_bytes);
    let is_link_to_report = request.uri().path() == "/" && value("sec-fetch-dest") == Some(b"document");
    if matches!(value("sec-fetch-site"), Some(b"cross-site" | b"same-site")) && !is_link_to_report {
        return Some(FOREIGN_PAGE);
    }
    match has_token {
        // A scraper may know the server by any name, and a page that rebinds its own does not know the token.
        Some(true) => None,
        _ if is_owner => value("host").filter(|host| !cannot_be_rebound(host)).map(|_| FOREIGN_NAME),
        Some(false) => Some(WRONG_TOKEN),
        None => Some(NO_TOKEN),
    }
}

/// A page can point its own name at loopback and then read the answers, but it must send that name as the host.
/// Other addresses reach loopback too, such as 0.0.0.0, and for those a browser does not say which site is asking.
fn cannot_be_rebound(host: &[u8]) -> bool {
    Authority::try_from(host).is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']).trim_end_matches('.');
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(path: &str, headers: &[(&str, &str)]) -> Request {
        let request = headers.iter().fold(Request::get(path), |request, &(name, value)| request.header(name, value));
        request.body(axum::body::Body::empty()).unwrap()
    }

    #[test]
    fn without_the_token_only_names_that_no_stranger_controls_pass() {
        for host in ["127.0.0.1:6060", "LOCALHOST:9000", "localhost", "localhost.:1", "[::1]:6060"] {
            assert_eq!(refusal(&request("/", &[("host", host)]), None, true), None, "{host}");
        }
        for host in
            ["rebound.example:6060", "localhost.example", "127.0.0.1.example", "0.0.0.0:1", "[::ffff:127.0.0.1]", ""]
        {
            let request = request("/", &[("host", host)]);
            assert_eq!(refusal(&request, None, true), Some(FOREIGN_NAME), "{host}");
            assert_eq!(refusal(&request, Some(false), true), Some(FOREIGN_NAME), "{host}");
            assert_eq!(refusal(&request, Some(true), false), None, "{host}");
        }
    }

    #[test]
    fn another_site_may_link_to_the_report_and_no_more() {
        let from = |path, site, destination| {
            refusal(&request(path, &[("sec-fetch-site", site), ("sec-fetch-dest", destination)]), None, true)
        };
        assert_eq!(from("/", "cross-site", "document"), None);
        assert_eq!(from("/", "same-site", "image"), Some(FOREIGN_PAGE));
        assert_eq!(from("/debug/pprof/heap?gc=1", "cross-site", "document"), Some(FOREIGN_PAGE));
        assert_eq!(from("/debug/pprof/heap?gc=1", "none", "document"), None);
    }
}
