//! Writes results for the Java API's `Decoder`.
//!
//! Numbers are big-endian. A text, a frame or a stack is an `int` that counts the distinct ones so far; the first time
//! that one appears, its contents follow. Each label ends a stack as a frame of its own, with its key and value as names.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::profile::{FrameId, FrameKind, Stats};
use heapmon_sampling::stores::{Label, Trace};
use heapmon_sampling::symbols::{ClassId, Symbols};

use crate::measure::{Measurement, Tally, Watch};

/// As `StackTraceElement` has them.
const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;
const LABEL_LINE: i32 = -3;

/// `now_millis` is the time to which ages are counted; `None` for traces that are dead.
pub fn encode_traces(
    traces: &[Trace],
    symbols: &Symbols,
    started_unix_millis: u64,
    now_millis: Option<u64>,
) -> Vec<u8> {
    let mut encoder = Encoder::new(symbols);
    for trace in traces {
        encoder.site(trace.site.stack(), trace.site.class(), trace.site.labels());
        encoder.out.extend(
            [trace.size_bytes, trace.weight.to_bits(), trace.thread_id as u64].map(u64::to_be_bytes).as_flattened(),
        );
        encoder.text(trace.thread_name.clone());
        let age_millis = now_millis.unwrap_or(trace.died_millis).saturating_sub(trace.born_millis);
        encoder.out.extend([started_unix_millis + trace.born_millis, age_millis].map(u64::to_be_bytes).as_flattened());
        encoder.out.extend(trace.collections_survived.min(i32::MAX as u32).to_be_bytes());
    }
    encoder.out
}

pub fn encode_measurement(measurement: &Measurement) -> Vec<u8> {
    let mut encoder = Encoder::new(measurement.symbols());
    for ((stack, class), tally) in measurement.sites() {
        encoder.site(stack, class, &[]);
        encoder.tally(tally);
    }
    encoder.out
}

/// The threads that ended, with −1 for a count that is unknown, and then the sites.
pub fn encode_watch(watch: &Watch) -> Vec<u8> {
    let mut encoder = Encoder::new(watch.symbols());
    encoder.out.extend((watch.ended_threads().len() as u32).to_be_bytes());
    for thread in watch.ended_threads() {
        let bytes = thread.allocated_bytes.map_or(-1, |bytes| bytes as i64);
        encoder.out.extend([thread.id, bytes].map(i64::to_be_bytes).as_flattened());
        encoder.text(thread.name.as_str().into());
    }
    for ((thread, class), stack, tally) in watch.sites() {
        encoder.text(thread.clone());
        encoder.site(stack, *class, &[]);
        encoder.tally(tally);
    }
    encoder.out
}

pub fn encode_stats(stats: &Stats) -> Vec<u8> {
    let numbers = [
        stats.samples,
        stats.collected_samples,
        stats.dropped_samples,
        stats.mean_interval_bytes.to_bits(),
        stats.mean_stack_depth.to_bits(),
        stats.collections,
        stats.memory_bytes,
        stats.sampling_nanos,
    ];
    numbers.map(u64::to_be_bytes).concat()
}

#[derive(PartialEq, Eq, Hash)]
enum Entry<'a> {
    Frame(FrameId),
    Label(&'a Label),
}

struct Encoder<'a> {
    symbols: &'a Symbols,
    out: Vec<u8>,
    texts: HashMap<Arc<str>, u32>,
    frames: HashMap<Entry<'a>, u32>,
    stacks: HashMap<(&'a [FrameId], &'a [Label]), u32>,
}

impl<'a> Encoder<'a> {
    fn new(symbols: &'a Symbols) -> Self {
        let (out, texts, frames, stacks) = Default::default();
        Self { symbols, out, texts, frames, stacks }
    }

    fn site(&mut self, stack: &'a [FrameId], class: ClassId, labels: &'a [Label]) {
        if write_number(&mut self.out, &mut self.stacks, (stack, labels)) {
            self.out.extend(((stack.len() + labels.len()) as u32).to_be_bytes());
            stack.iter().for_each(|&id| self.frame(id));
            labels.iter().for_each(|label| self.label(label));
        }
        self.text(self.symbols.class(class));
    }

    fn tally(&mut self, tally: Tally) {
        self.out.extend([tally.bytes, tally.objects].map(u64::to_be_bytes).as_flattened());
    }

    fn frame(&mut self, id: FrameId) {
        if write_number(&mut self.out, &mut self.frames, Entry::Frame(id)) {
            let frame = self.symbols.frame(id);
            let (class, method) = frame.function.rsplit_once('.').unwrap_or(("", &frame.function));
            [class, method, &frame.file].into_iter().for_each(|text| self.text(text.into()));
            let line = match (frame.kind, frame.line) {
                (FrameKind::JavaNative, _) => NATIVE_LINE,
                (_, 0) => UNKNOWN_LINE,
                (_, line) => line as i32,
            };
            self.out.extend(line.to_be_bytes());
        }
    }

    fn label(&mut self, label: &'a Label) {
        if write_number(&mut self.out, &mut self.frames, Entry::Label(label)) {
            let (key, value) = label.pair();
            [key, value, Arc::default()].into_iter().for_each(|text| self.text(text));
            self.out.extend(LABEL_LINE.to_be_bytes());
        }
    }

    fn text(&mut self, text: Arc<str>) {
        if write_number(&mut self.out, &mut self.texts, text.clone()) {
            self.out.extend((text.len() as u32).to_be_bytes());
            self.out.extend(text.as_bytes());
        }
    }
}

/// Writes the value's number, and says whether this is its first appearance.
fn write_number<T: Eq + Hash>(out: &mut Vec<u8>, numbers: &mut HashMap<T, u32>, value: T) -> bool {
    let next = numbers.len() as u32;
    let number = *numbers.entry(value).or_insert(next);
    out.extend(number.to_be_bytes());
    number == next
}
