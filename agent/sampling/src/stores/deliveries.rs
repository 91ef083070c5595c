//! Deaths on their way to listeners: a bounded queue for each, so that a slow one costs only its own news.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::trace::Trace;
use crate::symbols::Symbols;

/// Keeps what a listener has to hold on the Java heap small.
const MAX_TRACES_PER_DELIVERY: usize = 4096;

pub struct Delivery {
    pub traces: Vec<Trace>,
    /// A delivery may outlast the run of sampling that it came from, so it brings what its traces refer to.
    pub symbols: Arc<Symbols>,
    pub started_unix_millis: u64,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Arc<Delivery>>,
    /// The listener's thread, while it is handling a delivery.
    busy_on: Option<ThreadId>,
    /// It has let a wait run out, and is not waited for again until it has caught up.
    slow: bool,
}

#[derive(Default)]
struct Queues {
    by_id: BTreeMap<u64, Queue>,
    last_id: u64,
    ended: bool,
}

#[derive(Default)]
pub struct Deliveries {
    queues: Mutex<Queues>,
    changed: Condvar,
}

impl Deliveries {
    pub fn subscribe(&self) -> u64 {
        let queues = &mut *self.queues.lock();
        queues.last_id += 1;
        queues.by_id.insert(queues.last_id, Queue::default());
        queues.last_id
    }

    pub fn unsubscribe(&self, id: u64) {
        self.queues.lock().by_id.remove(&id);
        self.changed.notify_all();
    }

    /// Sends every listener's thread home, now and in future.
    pub fn end(&self) {
        *self.queues.lock() = Queues { ended: true, ..Queues::default() };
        self.changed.notify_all();
    }

    /// Queues deaths for every listener. Returns the most that any one of them had no room for.
    pub fn post(&self, dead: &[Trace], symbols: &Arc<Symbols>, started_unix_millis: u64, cap_bytes: usize) -> u64 {
        let mut queues = self.queues.lock();
        if queues.by_id.is_empty() || dead.is_empty() {
            return 0;
        }
        let parcel =
            |traces: &[Trace]| Delivery { traces: traces.to_vec(), symbols: symbols.clone(), started_unix_millis };
        let parcels: Vec<_> = dead.chunks(MAX_TRACES_PER_DELIVERY).map(parcel).map(Arc::new).collect();
        let mut most_missed = 0;
        // A sweep's deaths go whole or not at all: they fit in memory a moment ago, as live traces.
        for queue in queues.by_id.values_mut() {
            if queue.waiting.iter().map(|delivery| size_of_val(&*delivery.traces)).sum::<usize>() < cap_bytes {
                queue.waiting.extend(parcels.iter().cloned());
            } else {
                most_missed = dead.len() as u64;
            }
        }
        self.changed.notify_all();
        most_missed
    }

    /// Ends the listener's last delivery, and waits for its next. `None` means that there will be no more.
    pub fn next(&self, id: u64) -> Option<Arc<Delivery>> {
        let mut queues = self.queues.lock();
        loop {
            let ended = queues.ended;
            let queue = queues.by_id.get_mut(&id).filter(|_| !ended)?;
            if let Some(delivery) = queue.waiting.pop_front() {
                queue.busy_on = Some(thread::current().id());
                return Some(delivery);
            }
            queue.slow = false;
            if queue.busy_on.take().is_some() {
                self.changed.notify_all();
            }
            self.changed.wait(&mut queues);
        }
    }

    /// Waits until listeners have handled all that was posted, or for `limit` at most.
    pub fn flush(&self, limit: Duration) {
        let (deadline, caller) = (Instant::now() + limit, Some(thread::current().id()));
        let is_awaited = |queue: &Queue| {
            !queue.slow && queue.busy_on != caller && (queue.busy_on.is_some() || !queue.waiting.is_empty())
        };
        let mut queues = self.queues.lock();
        while queues.by_id.values().any(is_awaited) {
            if self.changed.wait_until(&mut queues, deadline).timed_out() {
                queues.by_id.values_mut().for_each(|queue| queue.slow |= is_awaited(queue));
            }
        }
    }
}
