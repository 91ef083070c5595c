//! A session's figures and profile. Nothing here calls into the JVM, so any thread may ask.

use std::sync::atomic::Ordering::Relaxed;

use heapmon_model::native::NativeReport;
use heapmon_model::profile::{Meta, Profile, State, Stats};
use heapmon_model::program::program_name;

use super::Session;
use crate::barrier;
use crate::jvm::Jvmti;

/// Which program and JVM a profile is of.
pub struct Identity {
    program: String,
    jvm: String,
    late_start: bool,
}

impl Identity {
    pub fn of(jvmti: Jvmti, late_start: bool) -> Self {
        let property = |name| jvmti.property(name).unwrap_or_default();
        let arguments: Vec<_> = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
        Self {
            program: program_name(&property(c"sun.java.command"), &property(c"java.class.path"), &arguments),
            jvm: format!("{} {}", property(c"java.vm.name"), property(c"java.vm.version")),
            late_start,
        }
    }
}

impl Session {
    pub fn stats(&self) -> Stats {
        self.complete(self.stores.stats())
    }

    pub fn profile(&self) -> Profile {
        let mut profile = self.stores.snapshot();
        let mut meta = Meta {
            pid: std::process::id(),
            program: self.identity.program.clone(),
            jvm: self.identity.jvm.clone(),
            collector: self.gc.collector.name().to_owned(),
            started_unix_millis: self.clock.started_unix_millis,
            duration_millis: self.millis(),
            late_start: self.identity.late_start,
            stats: self.complete(profile.meta.stats),
            ..profile.meta
        };
        meta.notes.extend(self.notes.lock().iter().cloned());
        meta.notes.extend(barrier::failure().map(|reason| format!("Sampling stopped early, after {reason}.")));
        profile.meta = meta;
        self.native.add_to(&mut profile);
        profile
    }

    /// `None` if native memory has not been tracked.
    pub fn native_report(&self) -> Option<NativeReport> {
        let mut profile = Profile { meta: Meta { stats: self.stats(), ..Meta::default() }, ..Profile::default() };
        self.native.add_to(&mut profile);
        profile.meta.native
    }

    pub fn set_native_baseline(&self) -> Result<(), String> {
        self.native.set_baseline(self.stats().memory_bytes)
    }

    fn complete(&self, stores: Stats) -> Stats {
        let options = self.options();
        let stop_reason = self.end.get().map(|end| end.reason.as_str()).or(barrier::failure());
        Stats {
            state: if stop_reason.is_some() { State::Stopped } else { State::Sampling },
            stop_reason: stop_reason.unwrap_or_default().to_owned(),
            interval_bytes: options.interval_bytes,
            jvm_interval_bytes: self.jvm_interval_bytes.load(Relaxed),
            coverage: self.counts.total(),
            undelivered_samples: self.undelivered_samples.load(Relaxed),
            collections: self.gc.epoch().cycles,
            memory_bytes: stores.memory_bytes + (self.describer.memory_bytes() + self.native.memory_bytes()) as u64,
            memory_cap_bytes: options.memory_bytes as u64,
            sampling_nanos: self.describer.nanos(),
            sweeping_nanos: self.sweeping_nanos.load(Relaxed),
            stacks: self.describer.stacks.stats(),
            native_losses: self.native.losses(),
            ..stores
        }
    }
}
