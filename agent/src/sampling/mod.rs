//! What happens on a program's thread when the JVM reports an allocation.

mod classes;
mod describer;
pub mod gaps;
mod measure;
mod thread;
mod tuning;

use crate::agent::Agent;
use crate::jvm::Allocation;
pub use describer::Describer;
pub use measure::{Measurement, measure};
pub use thread::{Pick, adopt_new_thread, catch_up, consider, fresh_seed, muted, set_muted};
pub use tuning::{
    JVM_DEFAULT_INTERVAL_BYTES, Tuning, adopt_unseen_threads, forget_unseen_threads, halt, jvm_interval_for,
    set_reporting,
};

/// Records an allocation that [`consider`] has picked.
#[inline]
pub fn take(allocation: &Allocation<'_>, pick: Pick) {
    if tuning::is_halted() {
        return;
    }
    muted(|| {
        if pick.measured {
            measure::count(allocation);
        }
        if let Some(weight) = pick.weight
            && let Some(agent) = Agent::get()
            && let Some(&thread_fields) = agent.thread_fields.get()
            && let Some(session) = agent.session.load().as_ref().filter(|session| session.is_running())
        {
            session.record(allocation, weight, thread_fields);
        }
    });
}
