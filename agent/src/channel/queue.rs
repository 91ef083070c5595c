//! Requests that wait for the thread that carries them out.
//!
//! It does one at a time, which bounds the memory and CPU that queries can take from the program. The listening thread
//! stays free to say how the agent is.

use std::collections::VecDeque;
use std::os::unix::net::UnixStream;
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::thread;

use heapmon_model::channel::{Request, write_reply};

use super::requests;
use crate::controller::Controller;
use crate::support::allocator;

/// Each holds one of the program's file descriptors.
const MAX_WAITING: usize = 64;

static WAITING: Mutex<VecDeque<(Request, UnixStream)>> = Mutex::new(VecDeque::new());
static ARRIVAL: Condvar = Condvar::new();

pub fn submit(controller: &'static Controller, request: Request, stream: UnixStream) {
    // A JVM that is never asked anything never has that thread.
    static HAS_THREAD: OnceLock<bool> = OnceLock::new();
    let start = || thread::Builder::new().name("heapmon-answers".into()).spawn(move || serve(controller)).is_ok();
    let may_start = || HAS_THREAD.get().is_some() || !allocator::malloc_has_failed();
    if request == Request::Stats || !may_start() || !*HAS_THREAD.get_or_init(start) {
        return requests::reply(controller, request, &stream);
    }
    let mut waiting = WAITING.lock().unwrap_or_else(PoisonError::into_inner);
    if waiting.len() == MAX_WAITING {
        drop(waiting);
        let _ =
            write_reply(&mut &stream, &Err("too many requests are waiting for the agent; try again later".to_owned()));
        return;
    }
    waiting.push_back((request, stream));
    ARRIVAL.notify_one();
}

fn serve(controller: &'static Controller) {
    loop {
        let waiting = WAITING.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = ARRIVAL.wait_while(waiting, |waiting| waiting.is_empty());
        let next = waited.unwrap_or_else(PoisonError::into_inner).pop_front();
        if let Some((request, stream)) = next {
            requests::reply(controller, request, &stream);
        }
    }
}
