//! The platform threads that are alive, by the stack that started them.

use std::cell::Cell;
use std::sync::OnceLock;

use heapmon_hotspot::flags::int_flag;
use heapmon_model::profile::View;
use heapmon_model::profile::markers::BEFORE_SAMPLING;
use heapmon_sampling::resources::{Allowance, Birth, Moment, Place};

use super::recorder::{Recorder, Tracker, follow};
use crate::jvm::{Jvm, Local, ThreadFacts};

/// A start costs the JVM many times what its sample does.
const ALLOWANCE: Allowance = Allowance { burst: 5000, per_second: 1000 };
const MAX_NAME_UNITS: usize = 80;
/// Where the flag leaves the size to the system.
const USUAL_STACK_BYTES: u64 = 1 << 20;

thread_local! {
    /// The id of the thread that this one is starting.
    static STARTING: Cell<Option<u64>> = const { Cell::new(None) };
}

pub struct LiveThreads {
    pub(super) tracker: Tracker,
    recorder: Recorder,
    /// With the default size of a stack.
    facts: OnceLock<(ThreadFacts, u64)>,
}

impl LiveThreads {
    pub(super) fn new(recorder: Recorder, cap_bytes: usize) -> Self {
        Self { tracker: Tracker::new(View::Threads, ALLOWANCE, cap_bytes), recorder, facts: OnceLock::new() }
    }

    pub(super) fn connect(&self, facts: ThreadFacts) {
        let default_bytes = int_flag("ThreadStackSize").filter(|&kib| kib > 0).map(|kib| kib as u64 * 1024);
        self.facts.get_or_init(|| (facts, default_bytes.unwrap_or(USUAL_STACK_BYTES)));
    }

    pub(super) fn adopt(&self, jvm: Jvm<'_>) -> Result<(), String> {
        jvm.visit_threads(|thread| {
            self.add(jvm, thread, true);
        })
        .map_err(|error| error.to_string())
    }

    /// It is recorded before its start, since it may have ended by the time that returns.
    pub fn on_starting(&self, jvm: Jvm<'_>, thread: Local<'_>) {
        STARTING.set(self.add(jvm, thread, false));
    }

    /// The calling thread is done starting another, or is about to be told that it cannot.
    pub fn on_start_over(&self, has_failed: bool) {
        if let Some(id) = STARTING.take().filter(|_| has_failed) {
            self.tracker.remove(id, || None);
        }
    }

    pub fn on_end(&self, jvm: Jvm<'_>, thread: Local<'_>) {
        if let Some((facts, _)) = self.facts.get() {
            self.tracker.remove(facts.fields.id(jvm, thread).cast_unsigned(), || Some(self.recorder.now()));
        }
    }

    fn add(&self, jvm: Jvm<'_>, thread: Local<'_>, is_earlier: bool) -> Option<u64> {
        let &(facts, default_bytes) = self.facts.get()?;
        let key = Some(facts.fields.id(jvm, thread).cast_unsigned())
            .filter(|&key| !(is_earlier && self.tracker.contains(key)))?;
        let pick = self.tracker.pick(facts.stack_bytes(jvm, thread).unwrap_or(default_bytes), key)?;
        let (stack, labels, moment, handle) = match is_earlier {
            // Its end may have been announced a moment ago. The handle then shows it, at a collection.
            true => (self.recorder.marker(BEFORE_SAMPLING), Vec::new(), Moment::default(), follow(jvm, thread)),
            false => (self.recorder.stack(jvm), self.recorder.labels(jvm, pick), self.recorder.now(), None),
        };
        let place =
            Place { stack, labels, class: without_numbers(&facts.fields.name(jvm, thread, MAX_NAME_UNITS)).into() };
        self.tracker.add(Birth { key, pick, moment, place, family: None, handle });
        Some(key)
    }
}

/// `pool-#-thread-#`. A word that could be hexadecimal and has a digit is a number too.
fn without_numbers(name: &str) -> String {
    let mut pattern = String::new();
    for piece in name.split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_number = word.contains(|c: char| c.is_ascii_digit()) && word.chars().all(|c| c.is_ascii_hexdigit());
        for character in piece.chars() {
            if !(character.is_ascii_digit() || is_number && character.is_ascii_hexdigit()) {
                pattern.push(character);
            } else if !pattern.ends_with('#') {
                pattern.push('#');
            }
        }
    }
    pattern
}

#[test]
fn threads_of_one_kind_have_one_name() {
    for (name, pattern) in [
        ("pool-12-thread-3", "pool-#-thread-#"),
        ("worker17", "worker#"),
        ("job 9f86d081-884c-4d65 für Café", "job #-#-# für Café"),
        ("face", "face"),
        ("", ""),
    ] {
        assert_eq!(without_numbers(name), pattern);
    }
}
