//! Direct buffers, and the other blocks that come from `Unsafe`. Each is known by its address, and its end is a free.

use std::cell::Cell;
use std::time::Duration;

use heapmon_model::profile::View;
use heapmon_model::units::human_bytes;
use heapmon_sampling::resources::{Allowance, Birth, Pick, Place};

use super::recorder::{Recorder, Tracker};
use crate::jvm::Jvm;
use crate::support::os;

const ALLOWANCE: Allowance = Allowance { burst: 2000, per_second: 500 };
const CLEANER_STEP: Duration = Duration::from_millis(50);
const MAX_CLEANER_STEPS: u32 = 20;
/// The start of the name of a method that calls `Unsafe`, and what it makes.
const MAKERS: [(&str, &str); 2] = [
    ("java.nio.DirectByteBuffer.", "java.nio.DirectByteBuffer"),
    ("jdk.internal.foreign.", "java.lang.foreign.MemorySegment"),
];
const MAKER_FRAMES: usize = 3;
const NO_MAKER: &str = "Unsafe";

thread_local! {
    /// Addresses are used again at once, so draws come from a count that starts at random.
    static NUMBER: Cell<u64> = const { Cell::new(0) };
}

pub struct DirectBuffers {
    pub(super) tracker: Tracker,
    recorder: Recorder,
}

impl DirectBuffers {
    pub(super) fn new(recorder: Recorder, cap_bytes: usize) -> Self {
        Self { tracker: Tracker::new(View::Direct, ALLOWANCE, cap_bytes), recorder }
    }

    pub(super) fn note_earlier(&self, jvm: Jvm<'_>) {
        let amount =
            jvm.direct_buffer_bytes().map(|bytes| format!(": direct buffers then held {}", human_bytes(bytes as f64)));
        self.tracker
            .note_gap(format!("What was there when sampling began is in no row{}.", amount.unwrap_or_default()));
    }

    /// Waits for as long as they get fewer. After a collection, another thread frees the buffers that it found dead.
    pub fn await_cleaner(&self) {
        for _ in 0..MAX_CLEANER_STEPS {
            let Some(before) = Some(self.tracker.samples()).filter(|&samples| samples > 0) else { return };
            std::thread::sleep(CLEANER_STEP);
            if self.tracker.samples() >= before {
                return;
            }
        }
    }

    #[inline]
    pub fn on_allocated(&self, jvm: Jvm<'_>, address: u64, size_bytes: u64) {
        let number = NUMBER.with(|number| {
            number.set(if number.get() == 0 { os::random_seed() } else { number.get().wrapping_add(1) });
            number.get()
        });
        if let Some(pick) = self.tracker.pick(size_bytes, number) {
            self.add(jvm, address, pick);
        }
    }

    #[inline]
    pub fn on_freeing(&self, address: u64) {
        self.tracker.remove(address, || Some(self.recorder.now()));
    }

    #[inline(never)]
    fn add(&self, jvm: Jvm<'_>, key: u64, pick: Pick) {
        let stack = self.recorder.stack(jvm);
        let made_by = |function: &str| MAKERS.iter().find(|(maker, _)| function.starts_with(maker));
        let made = self.recorder.functions(&stack).take(MAKER_FRAMES).find_map(|function| made_by(&function));
        let place = Place {
            stack,
            class: made.map_or(NO_MAKER, |(_, class)| class).into(),
            labels: self.recorder.labels(jvm, pick),
        };
        self.tracker.add(Birth { key, pick, moment: self.recorder.now(), place, family: None, handle: None });
    }
}
