//! Who gets in. `IsolationTest` in java-tests has other users try.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{self, Command};

use crate::{HEAPMON, Server, StandIn};

/// A name that only the token gets past, as it would get another user or another machine.
const NAME: &str = "shop.example:6060";

#[test]
fn on_every_interface_a_rebound_name_is_refused_and_the_printed_token_passes() {
    let (agent, server) = (StandIn::start(), Server::start(&["--listen", ":0"]));
    assert!(server.address.starts_with("127.0.0.1:"), "a browser refuses 0.0.0.0");
    let token = server.url.split_once("/?token=").unwrap().1;
    assert!(!Server::start(&[]).url.contains(token));
    for path in ["/", "/report.json", "/metrics", "/debug/pprof/allocs", "/debug/pprof/", "/missing", "/?token=wrong"] {
        assert_eq!(server.send(&format!("GET {path}"), NAME).0, 403, "{path}");
    }
    assert_eq!(server.send("GET /", &format!("{NAME}\r\nAuthorization: Bearer {}", &token[1..])).0, 403);
    assert_eq!(agent.asked(), [false; 0]);

    assert_eq!(server.send("GET /metrics", &format!("{NAME}\r\nauthorization: bearer {token}")).0, 200);
    let (status, page) = server.send(&format!("GET /?token={token}"), NAME);
    assert!(status == 200 && page.contains("referrer-policy: no-referrer") && !page.contains(token));
    assert_eq!(server.get("/?token=from-the-last-start").0, 200, "the owner needs none");
}

#[test]
fn a_token_file_is_made_once_and_stays_out_of_the_log() {
    let (_agent, folder) = (StandIn::start(), tempfile::tempdir().unwrap());
    let file = folder.path().join("token");
    let flags = ["--token-file", file.to_str().unwrap()];
    assert!(!Server::start(&flags).url.contains("token"));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let made = fs::read_to_string(&file).unwrap();
    assert_eq!(Server::start(&flags).send(&format!("GET /?token={made}"), NAME).0, 200);

    fs::write(&file, "q+3/Zk8+u1vT0pLmWx9aHg==\n").unwrap();
    assert_eq!(Server::start(&flags).send("GET /?token=q+3/Zk8+u1vT0pLmWx9aHg==", NAME).0, 200);
}

#[test]
fn a_token_that_is_no_secret_is_refused_with_the_remedy() {
    let _agent = StandIn::start();
    for token in ["", "secret", "two words that are long enough"] {
        let arguments = ["serve", &process::id().to_string(), "--listen", "0"];
        let output = Command::new(HEAPMON).args(arguments).env("HEAPMON_TOKEN", token).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains("HEAPMON_TOKEN must") && message.contains("openssl"));
    }
}
