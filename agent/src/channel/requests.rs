//! What each request does.

use std::io::Read;
use std::os::unix::net::UnixStream;

use heapmon_model::channel::{JOB_LIMIT, PIN_LIMIT, Request, write_reply};
use heapmon_model::format::Format;
use heapmon_reports::formats;

use super::pins::{self, Hold};
use crate::controller::{ControlError, Controller};
use crate::jvm::Jvm;
use crate::support::failure;
use crate::support::panic_guard::guard;

pub fn reply(controller: &'static Controller, request: Request, mut stream: &UnixStream) {
    let mut hold = None;
    let reply = guard("request", || answer(controller, request, &mut hold)).unwrap_or_else(|| Err(failure::gave_up()));
    if write_reply(&mut stream, &reply).is_ok() && hold.is_some() {
        // Until the command hangs up or dies.
        let _ = stream.set_read_timeout(Some(PIN_LIMIT)).and_then(|()| stream.read_exact(&mut [0]));
    }
}

fn answer(controller: &'static Controller, request: Request, hold: &mut Option<Hold>) -> Result<Vec<u8>, String> {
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
        Request::Pin => {
            let (pins, held) = pins::pin(&session()?, &controller.worker)?;
            *hold = Some(held);
            serde_json::to_vec(&pins).map_err(|error| error.to_string())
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
