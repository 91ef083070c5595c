//! What each request does.

use std::time::Duration;

use heapmon_model::channel::Request;
use heapmon_model::format::Format;
use heapmon_model::roots::MAX_PAUSE;
use heapmon_reports::formats;

use crate::controller::{ControlError, Controller};
use crate::jvm::Jvm;
use crate::roots;

const JOB_LIMIT: Duration = Duration::from_secs(20);

pub fn answer(controller: &'static Controller, request: Request) -> Result<Vec<u8>, String> {
    let session = || controller.session().map_err(|error| error.to_string());
    match request {
        Request::Start { items } => command(controller, move |jvm| {
            controller.start(jvm, controller.base_options().with_items(items.iter().map(String::as_str))?)
        }),
        Request::Set { items } => command(controller, move |_| controller.retune(items.iter().map(String::as_str))),
        Request::Stop => command(controller, |jvm| {
            controller.stop(jvm, "heapmon stop was run");
            Ok(())
        }),
        Request::Stats => stats(controller),
        Request::Profile { gc } => Ok(formats::render(&controller.fresh_profile(&session()?, gc), Format::Pprof, None)),
        Request::Roots { suspects, limit_millis } => {
            let (session, limit) = (session()?, Duration::from_millis(limit_millis).min(MAX_PAUSE));
            let report =
                controller.worker.run(limit + JOB_LIMIT, move |jvm| roots::find(jvm, &session, &suspects, limit))??;
            serde_json::to_vec(&report).map_err(|error| error.to_string())
        }
        Request::NativeBaseline => session()?.set_native_baseline().map(|()| Vec::new()),
    }
}

fn command(
    controller: &'static Controller,
    job: impl FnOnce(Jvm<'_>) -> Result<(), ControlError> + Send + 'static,
) -> Result<Vec<u8>, String> {
    controller.worker.run(JOB_LIMIT, job)?.map_err(|error| error.to_string())?;
    stats(controller)
}

fn stats(controller: &Controller) -> Result<Vec<u8>, String> {
    serde_json::to_vec(&controller.stats()).map_err(|error| error.to_string())
}
