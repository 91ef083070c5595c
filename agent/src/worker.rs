//! The agent's one Java thread. It has a routine, and runs jobs for the agent's threads that are not attached to the JVM.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::jvm::Jvm;
use crate::support::allocator;
use crate::support::failure;
use crate::support::panic_guard::guard;

type Job = Box<dyn FnOnce(Jvm<'_>) + Send>;
/// Whoever takes the job out first decides whether it runs: the worker, or the caller that has waited long enough.
type Ticket = Arc<Mutex<Option<Job>>>;

#[derive(Default)]
pub struct Worker {
    thread: OnceLock<Thread>,
    tickets: Mutex<VecDeque<Ticket>>,
    ended: AtomicBool,
}

impl Worker {
    /// Takes no lock, so it may be called in a collector's pause.
    pub fn wake(&self) {
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }

    pub fn end(&self) {
        self.ended.store(true, SeqCst);
        self.tickets.lock().drain(..).for_each(|ticket| drop(ticket.lock().take()));
        self.wake();
    }

    /// Runs `job` on the worker. If that has not begun within `limit`, it never does.
    pub fn run<T: Send + 'static>(
        &self,
        limit: Duration,
        job: impl FnOnce(Jvm<'_>) -> T + Send + 'static,
    ) -> Result<T, String> {
        let (sender, receiver) = sync_channel(1);
        let ticket: Ticket = Arc::new(Mutex::new(Some(Box::new(move |jvm| drop(sender.send(job(jvm)))))));
        let mut tickets = self.tickets.lock();
        // A thread's first wait on a channel calls malloc past the allocator, and aborts if that fails.
        if allocator::malloc_has_failed() {
            return Err("the process is out of native memory".to_owned());
        }
        if self.ended.load(SeqCst) {
            return Err(self.why_no_answer(limit));
        }
        tickets.retain(|waiting| waiting.lock().is_some());
        tickets.push_back(ticket.clone());
        drop(tickets);
        self.wake();
        receiver.recv_timeout(limit).map_err(|_| {
            ticket.lock().take();
            self.why_no_answer(limit)
        })
    }

    /// Runs `job` on the worker whenever that gets to it, and does not wait.
    pub fn post(&self, job: impl FnOnce(Jvm<'_>) + Send + 'static) {
        self.tickets.lock().push_back(Arc::new(Mutex::new(Some(Box::new(job)))));
        self.wake();
    }

    /// The thread's body. `routine` runs at each wake-up, and says when it is next due.
    pub fn serve(&self, jvm: Jvm<'_>, mut routine: impl FnMut() -> Option<Instant>) {
        guard("worker", || {
            failure::set_cleaner(self.thread.get_or_init(thread::current).clone());
            while !self.ended.load(SeqCst) {
                if let Some(job) = self.next_job() {
                    guard("job", || job(jvm));
                    // The loop comes round at once, for the next job.
                    self.wake();
                }
                match routine() {
                    Some(next_due) => thread::park_timeout(next_due.saturating_duration_since(Instant::now())),
                    None => thread::park(),
                }
            }
        });
        // After a panic too, so that nobody waits for a job.
        self.end();
    }

    fn why_no_answer(&self, limit: Duration) -> String {
        match failure::reason() {
            Some(_) => failure::gave_up(),
            None if self.ended.load(SeqCst) => "the JVM is shutting down".to_owned(),
            None => format!("the JVM did not respond within {} s; it may be in a long pause", limit.as_secs()),
        }
    }

    fn next_job(&self) -> Option<Job> {
        let mut tickets = self.tickets.lock();
        std::iter::from_fn(|| tickets.pop_front()).find_map(|ticket| ticket.lock().take())
    }
}
