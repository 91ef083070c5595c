//! Accepting connections, with bounds on how many there are and how long each lasts.

use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::peer::Peer;
use super::routes::MAX_SECONDS;

/// Further clients wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 64;
const MAX_HEADER_BYTES: usize = 64 << 10;
const HEADER_TIMEOUT: Duration = Duration::from_secs(5);
/// The longest request, and time to send its answer.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(MAX_SECONDS + 180);

pub async fn accept(listener: TcpListener, router: Router) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut http = http1::Builder::new();
    // With one request to a connection, an idle client holds no place.
    http.keep_alive(false).timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
    while let Ok(place) = places.clone().acquire_owned().await {
        let accepted = listener.accept().await;
        let Ok((server, (stream, client))) = accepted.and_then(|accepted| Ok((accepted.0.local_addr()?, accepted)))
        else {
            // The client gave up, or descriptors have run out for now.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let router = router.clone().layer(Extension(Peer { client, server }));
        let connection = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
        tokio::spawn(async move {
            // A broken connection concerns only its client.
            let _ = timeout(CONNECTION_TIMEOUT, connection).await;
            drop(place);
        });
    }
}
