//! Hands each of the JVM's events to the part that deals with it.

use std::sync::OnceLock;

use super::instance::CONTROLLER;
use crate::jvm::{Allocation, EventHandler, InPause, Jvm, Local, NativeHandler};
use crate::resources::Resources;
use crate::support::console::warn;
use crate::support::panic_guard::guard;
use crate::{channel, labels, measure, sampler};

pub struct Events;

impl EventHandler for Events {
    fn on_vm_init(jvm: Jvm<'_>) {
        let Some(controller) = CONTROLLER.get() else { return };
        watch_for_silent_exit();
        if let Err(error) = sampler::muted(|| controller.go_live(jvm)) {
            warn(format_args!("not sampling: {error}"));
            controller.stop(jvm, &error);
        } else {
            controller.activate(jvm);
            controller.sampler.apply_to_this_thread(jvm);
        }
    }

    fn on_vm_death() {
        channel::close();
        CONTROLLER.get().inspect(|controller| controller.end_with_jvm());
    }

    fn on_thread_start(jvm: Jvm<'_>, thread: Local<'_>) {
        if let Some(controller) = CONTROLLER.get() {
            controller.sampler.on_thread_start(jvm, thread);
            controller.collect_if_shutdown_hook(jvm, thread);
        }
    }

    fn on_thread_end(jvm: Jvm<'_>, thread: Local<'_>) {
        if measure::is_watching()
            && let Some(&fields) = CONTROLLER.get().and_then(|it| it.thread_fields.get())
        {
            measure::note_thread_end(jvm, thread, fields);
        }
        CONTROLLER.get().inspect(|controller| controller.sampler.on_thread_end(jvm, thread));
        with_resources(|resources| resources.threads.on_end(jvm, thread));
        labels::on_thread_end(jvm.jvmti);
    }

    fn on_class_load(jvm: Jvm<'_>, class: Local<'_>) {
        with_resources(|resources| resources.classes.on_load(jvm, class));
    }

    fn on_out_of_memory(jvm: Jvm<'_>, description: &str) {
        CONTROLLER.get().inspect(|controller| controller.report_error(Some(jvm), description));
    }

    fn on_pause_end(pause: InPause<'_>) {
        sampler::on_pause_end();
        CONTROLLER.get().inspect(|controller| controller.on_pause_end(pause));
    }

    #[inline(always)]
    fn on_allocation(allocation: &Allocation<'_>) {
        if let Some(controller) = CONTROLLER.get() {
            controller.sampler.on_allocation(allocation, |pick| controller.take(allocation, pick));
        }
    }
}

impl NativeHandler for Events {
    fn on_thread_starting(jvm: Jvm<'_>, thread: Local<'_>) {
        with_resources(|resources| resources.threads.on_starting(jvm, thread));
    }

    fn on_start_returned(has_failed: bool) {
        with_resources(|resources| resources.threads.on_start_over(has_failed));
    }

    #[inline]
    fn on_block_allocated(jvm: Jvm<'_>, address: u64, size_bytes: u64) {
        CONTROLLER
            .get()
            .inspect(|it| it.with_resources_quickly(true, |all| all.direct.on_allocated(jvm, address, size_bytes)));
    }

    #[inline]
    fn on_block_freeing(address: u64) {
        CONTROLLER.get().inspect(|it| it.with_resources_quickly(false, |all| all.direct.on_freeing(address)));
    }

    fn on_error_made(jvm: Jvm<'_>) {
        CONTROLLER.get().inspect(|controller| controller.report_thrown_error(jvm));
    }
}

fn with_resources(work: impl FnOnce(&Resources)) {
    CONTROLLER.get().inspect(|controller| controller.with_resources(work));
}

/// The JVM is about to exit, crash or run a command because of an OutOfMemoryError. If it ends, no event will say so.
pub fn on_error_announced(description: &str, is_fatal: bool) {
    let Some(controller) = CONTROLLER.get() else { return };
    controller.report_error(None, description);
    if is_fatal {
        channel::close();
        controller.end_at_once();
    }
}

/// A JVM whose heap is still full when `main` ends cannot make the thread that shuts it down, and exits with no event.
pub fn watch_for_silent_exit() {
    static PID: OnceLock<u32> = OnceLock::new();
    extern "C" fn on_exit() {
        // A forked child has this handler too.
        if PID.get() == Some(&std::process::id()) {
            guard("process-exit", Events::on_vm_death);
        }
    }
    if PID.set(std::process::id()).is_ok() {
        // SAFETY: the library is never unloaded.
        unsafe { libc::atexit(on_exit) };
    }
}
