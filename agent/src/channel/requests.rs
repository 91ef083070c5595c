//! What each request does.

use std::sync::Arc;
use std::time::Duration;

use heapmon_model::channel::Request;
use heapmon_model::format::Format;
use heapmon_model::profile::Profile;
use heapmon_model::roots::MAX_PAUSE;
use heapmon_reports::formats::{self};

use crate::agent::Agent;
use crate::control::ControlError;
use crate::jvm::Jvm;
use crate::roots;
use crate::session::Session;

const JOB_LIMIT: Duration = Duration::from_secs(20);
const SWEEP_LIMIT: Duration = Duration::from_secs(5);
const COLLECTION_LIMIT: Duration = Duration::from_secs(100);

pub fn answer(agent: &'static Agent, request: Request) -> Result<Vec<u8>, String> {
    let session = || agent.session_so_far().map_err(|error| error.to_string());
    match request {
        Request::Start { items } => command(agent, move |jvm| {
            agent.start(jvm, agent.base_options().with_items(items.iter().map(String::as_str))?)
        }),
        Request::Set { items } => command(agent, move |_| agent.retune(items.iter().map(String::as_str))),
        Request::Stop => command(agent, |jvm| {
            agent.stop(jvm, "heapmon stop was run");
            Ok(())
        }),
        Request::Stats => stats(agent),
        Request::Profile { gc } => Ok(formats::render(&agent.fresh_profile(&session()?, gc), Format::Pprof, None)),
        Request::Roots { suspects, limit_millis } => {
            let (session, limit) = (session()?, Duration::from_millis(limit_millis).min(MAX_PAUSE));
            let report =
                agent.worker.run(limit + JOB_LIMIT, move |jvm| roots::find(jvm, &session, &suspects, limit))??;
            serde_json::to_vec(&report).map_err(|error| error.to_string())
        }
        Request::NativeBaseline => session()?.set_native_baseline().map(|()| Vec::new()),
    }
}

fn command(
    agent: &'static Agent,
    job: impl FnOnce(Jvm<'_>) -> Result<(), ControlError> + Send + 'static,
) -> Result<Vec<u8>, String> {
    agent.worker.run(JOB_LIMIT, job)?.map_err(|error| error.to_string())?;
    stats(agent)
}

fn stats(agent: &Agent) -> Result<Vec<u8>, String> {
    serde_json::to_vec(&agent.stats()).map_err(|error| error.to_string())
}

impl Agent {
    /// A profile that is up to date, for a thread that is not attached to the JVM. If the JVM is stuck, a note says so.
    pub fn fresh_profile(&'static self, session: &Arc<Session>, collect: bool) -> Profile {
        let swept = session.clone();
        let stale = |why: &str| format!("This is as of the last sweep before it was asked for: {why}.");
        let outcome = match (session.is_running(), collect) {
            (false, false) => Ok(Ok(())),
            (false, true) => Err("sampling has stopped".to_owned()),
            (true, false) => self.worker.run(SWEEP_LIMIT, move |jvm| swept.catch_up(self, jvm)).map(Ok),
            (true, true) => self.worker.run(COLLECTION_LIMIT, move |jvm| swept.collect(self, jvm)),
        };
        let mut profile = session.profile();
        profile.meta.notes.extend(outcome.unwrap_or_else(|why| Err(stale(&why))).err());
        profile
    }
}
