//! What each address answers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use heapmon_model::channel::ANSWER_TIMEOUT;
use heapmon_model::profile::View;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::fleet::{self, Fleet};
use super::ledgers::Ledgers;
use super::metrics;
use super::page::Pages;
use super::profiles::{Form, Question, Round};
use super::target::Target;

pub const MAX_SECONDS: u64 = 600;
/// Of each kind: profiles, changes over `seconds`, and metrics. One kind cannot crowd out another.
const MAX_REQUESTS: usize = 8;
const DEFAULT_SCRAPE_TIMEOUT: Duration = Duration::from_secs(10);

const INDEX: &str = "\
/                     the HTML report
/debug/pprof/heap     pprof, opening on the memory in use
/debug/pprof/allocs   pprof, opening on what was allocated
/debug/pprof/native   pprof of native memory
/metrics              for Prometheus
";

struct Server {
    fleet: Fleet,
    ledgers: Ledgers,
    allow_gc: bool,
    pages: Pages,
    profile_requests: Semaphore,
    change_requests: Semaphore,
    metric_requests: Semaphore,
    /// Bounds the threads that compute answers, and with them the memory.
    workers: Arc<Semaphore>,
}

type Refusal = (StatusCode, String);
type Reply = Result<Response, Refusal>;
type Parameters = HashMap<String, String>;

pub fn router(fleet: Fleet, ledgers: Ledgers, allow_gc: bool) -> Router {
    let [profile_requests, change_requests, metric_requests] = [MAX_REQUESTS; 3].map(Semaphore::new);
    let workers = Arc::new(Semaphore::new(2));
    let pages = Pages::new(allow_gc);
    let server =
        Server { fleet, ledgers, allow_gc, pages, profile_requests, change_requests, metric_requests, workers };
    Router::new()
        .route("/", get(|server, query| report(server, query, false)))
        .route("/report.json", get(|server, query| report(server, query, true)))
        .route("/debug/pprof/heap", get(|server, query| profile(server, query, None)))
        .route("/debug/pprof/allocs", get(|server, query| profile(server, query, Some(View::Alloc))))
        .route("/debug/pprof/native", get(|server, query| profile(server, query, Some(View::Native))))
        .route("/debug/pprof/", get(INDEX))
        .route("/metrics", get(metrics))
        .fallback((StatusCode::NOT_FOUND, format!("there is no such page; heapmon serves these:\n{INDEX}")))
        .with_state(Arc::new(server))
}

/// The page, or the update that an open page fetches. Other sites may link to the page, so it never collects.
async fn report(State(server): State<Arc<Server>>, Query(parameters): Query<Parameters>, is_update: bool) -> Reply {
    let gc = server.wants_gc(&parameters)?;
    if (gc && !is_update) || number(&parameters, "seconds", 1, MAX_SECONDS)?.is_some() {
        let cause = "the report takes only pid; gc and seconds are for /debug/pprof/";
        return Err(refusal(StatusCode::BAD_REQUEST, cause));
    }
    if flag(&parameters, "debug")? {
        return profile(State(server), Query(parameters), None).await;
    }
    let _place = admit(&server.profile_requests)?;
    let pid = pid(&parameters)?;
    let jvms = match server.chosen(&parameters).await {
        Err((StatusCode::NOT_FOUND, _)) if server.pages.has_shown(pid) => Vec::new(),
        chosen => chosen?,
    };
    let answers = fleet::ask_all(&jvms, gc, ANSWER_TIMEOUT).await;
    let shared = server.clone();
    let respond = move || {
        let page = shared.pages.page(pid, &jvms, answers);
        if is_update {
            return Ok(([(header::CONTENT_TYPE, "application/json")], page.update()).into_response());
        }
        let status = if page.has_figures() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        Ok((status, Html(page.html())).into_response())
    };
    server.work(respond).await
}

/// `view` is the one to open on.
async fn profile(State(server): State<Arc<Server>>, Query(parameters): Query<Parameters>, view: Option<View>) -> Reply {
    let seconds = number(&parameters, "seconds", 1, MAX_SECONDS)?;
    let form = match (flag(&parameters, "debug")?, flag(&parameters, "full")?) {
        (true, _) => Form::Text,
        (_, true) => Form::Full,
        _ => Form::Scrape,
    };
    let gc = server.wants_gc(&parameters)?;
    let _place = admit(if seconds.is_some() { &server.change_requests } else { &server.profile_requests })?;
    let (jvms, is_open_set) =
        (server.chosen(&parameters).await?, server.fleet.discovers() && pid(&parameters)?.is_none());
    let mut round = Round::ask(&jvms, gc).await;
    let mut earlier = None;
    if let Some(seconds) = seconds.filter(|_| round.has_answers()) {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        earlier = Some(std::mem::replace(&mut round, Round::ask(&jvms, gc).await));
    }
    let (shared, question) = (server.clone(), Question { jvms, is_open_set, view, form });
    let body = server.work(move || question.answer(earlier, round, &shared.ledgers)).await?;
    if form == Form::Text {
        return Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], body).into_response());
    }
    let save_as = (header::CONTENT_DISPOSITION, r#"attachment; filename="heap.pb.gz""#);
    Ok(([(header::CONTENT_TYPE, "application/octet-stream"), save_as], body).into_response())
}

async fn metrics(State(server): State<Arc<Server>>, Query(parameters): Query<Parameters>, headers: HeaderMap) -> Reply {
    let _place = admit(&server.metric_requests)?;
    let jvms = server.chosen(&parameters).await?;
    let answers = fleet::ask_all(&jvms, false, metrics_patience(&headers)).await;
    let shared = server.clone();
    let text = server.work(move || Ok(metrics::exposition(&jvms, &answers, &shared.ledgers))).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

/// Less than Prometheus says that it waits, so that one stuck JVM does not cost the others their metrics.
fn metrics_patience(headers: &HeaderMap) -> Duration {
    let seconds = headers.get("x-prometheus-scrape-timeout-seconds").and_then(|text| text.to_str().ok()?.parse().ok());
    let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    timeout.unwrap_or(DEFAULT_SCRAPE_TIMEOUT).min(ANSWER_TIMEOUT) * 4 / 5
}

impl Server {
    fn wants_gc(&self, parameters: &Parameters) -> Result<bool, Refusal> {
        let gc = flag(parameters, "gc")?;
        if gc && !self.allow_gc {
            return Err(refusal(StatusCode::FORBIDDEN, "gc=1 pauses the JVM; leave it out, or serve with --allow-gc"));
        }
        Ok(gc)
    }

    /// The JVM that `pid` names, or else all.
    async fn chosen(self: &Arc<Self>, parameters: &Parameters) -> Result<Vec<Arc<Target>>, Refusal> {
        let pid = pid(parameters)?;
        let server = self.clone();
        let jvms = self.work(move || server.fleet.current()).await?;
        let Some(pid) = pid else { return Ok(jvms) };
        let named = jvms.into_iter().find(|jvm| jvm.pid() == pid);
        let unknown =
            || refusal(StatusCode::NOT_FOUND, &format!("pid {pid} is not served; /metrics lists those that are"));
        Ok(vec![named.ok_or_else(unknown)?])
    }

    /// Runs `job` off the thread that handles connections.
    async fn work<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T, String> + Send + 'static,
    ) -> Result<T, Refusal> {
        let worker = self.workers.clone().acquire_owned().await;
        let outcome = tokio::task::spawn_blocking(move || {
            // It is given back when the job ends, even if the client has hung up.
            let _worker = worker;
            job()
        });
        let outcome = outcome.await.map_err(|panic| refusal(StatusCode::INTERNAL_SERVER_ERROR, &panic.to_string()))?;
        outcome.map_err(|cause| refusal(StatusCode::SERVICE_UNAVAILABLE, &cause))
    }
}

fn admit(requests: &Semaphore) -> Result<SemaphorePermit<'_>, Refusal> {
    let busy = format!("{MAX_REQUESTS} such requests are being answered already; try again when they are done");
    requests.try_acquire().map_err(|_| refusal(StatusCode::TOO_MANY_REQUESTS, &busy))
}

/// As in Go, an empty value is the same as none.
fn number(parameters: &Parameters, name: &str, least: u64, most: u64) -> Result<Option<u64>, Refusal> {
    let read = |text: &String| text.parse().ok().filter(|number| (least..=most).contains(number));
    let bad = || refusal(StatusCode::BAD_REQUEST, &format!("{name} must be a whole number from {least} to {most}"));
    parameters.get(name).filter(|text| !text.is_empty()).map(|text| read(text).ok_or_else(bad)).transpose()
}

fn pid(parameters: &Parameters) -> Result<Option<u32>, Refusal> {
    Ok(number(parameters, "pid", 1, u32::MAX.into())?.map(|pid| pid as u32))
}

fn flag(parameters: &Parameters, name: &str) -> Result<bool, Refusal> {
    Ok(number(parameters, name, 0, 2)?.is_some_and(|level| level > 0))
}

fn refusal(status: StatusCode, cause: &str) -> Refusal {
    (status, format!("{cause}\n"))
}
