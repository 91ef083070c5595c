//! Work that a program's thread must not do itself.
//!
//! Such a thread may be at the end of its stack, and compressing a profile takes more than the JVM leaves for native code.
//! It may also be the one that ends the JVM, which a disk that hangs must not prevent.

use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::thread;
use std::time::Duration;

use crate::barrier::{self, guard};

const STACK_BYTES: usize = 2 << 20;

/// Runs `work` on a new thread, and waits for it, but no longer than `limit`. Where the system has no thread to spare,
/// it runs on this one.
pub fn run<T: Send + 'static>(
    place: &'static str,
    limit: Duration,
    work: impl FnOnce() -> T + Clone + Send + 'static,
) -> Result<T, String> {
    let (sender, receiver) = sync_channel(1);
    let work = move || drop(guard(place, work).map(|result| sender.send(result)));
    match thread::Builder::new().name(format!("heapmon-{place}")).stack_size(STACK_BYTES).spawn(work.clone()) {
        Ok(_) => drop(work),
        Err(_) => work(),
    }
    receiver.recv_timeout(limit).map_err(|error| match error {
        RecvTimeoutError::Timeout => format!("it has not finished after {} s", limit.as_secs()),
        RecvTimeoutError::Disconnected => barrier::gave_up(),
    })
}
