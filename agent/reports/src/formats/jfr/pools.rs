//! The constant pools: each thread, stack, method, class and name once. Values follow the fields in `metadata`.

use std::hash::Hash;

use foldhash::HashMap;
use heapmon_model::names::{internal_name, package_name};
use heapmon_model::profile::markers::TRUNCATED;
use heapmon_model::profile::{Frame, FrameId, FrameKind, Profile};

use super::encoding::Record;
use super::metadata::Kind;

const POOLS_RECORD: u64 = 1;
const NULL: u64 = 0;
/// An `int` of −1.
const UNKNOWN: u64 = u32::MAX as u64;
const NATIVE_MODIFIER: u64 = 0x100;
/// A profile does not say whether a method was compiled. The converter goes by the keys, which for Java code may be 1.
const JAVA_FRAME: (u64, &str) = (1, "Unknown");
const NATIVE_FRAME: (u64, &str) = (3, "Native");
/// Nor does it keep signatures, and readers parse this.
const DESCRIPTOR: &str = "()V";

#[derive(Default)]
struct Pool<K> {
    keys: HashMap<K, u64>,
    entries: Record,
}

impl<K: Hash + Eq> Pool<K> {
    fn key(&mut self, of: K, describe: impl FnOnce(&mut Record, u64) -> &mut Record) -> u64 {
        let next = self.keys.len() as u64 + 1;
        *self.keys.entry(of).or_insert_with(|| {
            describe(self.entries.numbers([next]), next);
            next
        })
    }

    fn parts(&self) -> (usize, &Record) {
        (self.keys.len(), &self.entries)
    }
}

pub struct Pools<'a> {
    frames: &'a [Frame],
    threads: Pool<&'a str>,
    stacks: Pool<&'a [FrameId]>,
    code: Code<'a>,
}

#[derive(Default)]
struct Code<'a> {
    methods: Pool<(&'a str, &'a str)>,
    names: Names<'a>,
}

#[derive(Default)]
struct Names<'a> {
    classes: Pool<&'a str>,
    packages: Pool<&'a str>,
    symbols: Pool<String>,
}

impl<'a> Pools<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self { frames: &profile.frames, threads: Pool::default(), stacks: Pool::default(), code: Code::default() }
    }

    /// A profile knows threads by name. Tools tell them apart by id, so each name gets one.
    pub fn thread(&mut self, name: &'a str) -> u64 {
        let shown = if name.is_empty() { "[unknown]" } else { name };
        self.threads.key(name, |entry, id| entry.text(shown).numbers([id]).text(shown).numbers([id, NULL]))
    }

    pub fn class(&mut self, name: &'a str) -> u64 {
        self.code.names.class(name)
    }

    pub fn stack(&mut self, stack: &'a [FrameId]) -> u64 {
        self.stacks.key(stack, |entry, _| {
            let frames = stack.iter().map(|id| &self.frames[id.index()]);
            let kept: Vec<&Frame> = frames.filter(|frame| *frame.function != *TRUNCATED).collect();
            entry.numbers([u64::from(kept.len() < stack.len()), kept.len() as u64]);
            entry.numbers(kept.into_iter().flat_map(|frame| {
                let line = if frame.line == 0 { UNKNOWN } else { frame.line.into() };
                let (kind, _) = if frame.kind == FrameKind::Java { JAVA_FRAME } else { NATIVE_FRAME };
                [self.code.method(frame), line, 0, kind]
            }))
        })
    }

    pub fn into_record(self, tick: u64) -> Record {
        let (mut frame_types, mut record) = (Record::default(), Record::default());
        for (key, description) in [JAVA_FRAME, NATIVE_FRAME] {
            frame_types.numbers([key]).text(description);
        }
        let Names { classes, packages, symbols } = &self.code.names;
        let mut pools = vec![
            (Kind::FrameType, (2, &frame_types)),
            (Kind::Thread, self.threads.parts()),
            (Kind::StackTrace, self.stacks.parts()),
            (Kind::Method, self.code.methods.parts()),
            (Kind::Class, classes.parts()),
            (Kind::Package, packages.parts()),
            (Kind::Symbol, symbols.parts()),
        ];
        // The JDK refuses an empty pool.
        pools.retain(|&(_, (count, _))| count > 0);
        let (duration, distance_to_previous, flags) = (0, 0, 0);
        record.numbers([POOLS_RECORD, tick, duration, distance_to_previous, flags, pools.len() as u64]);
        for (of, (count, entries)) in pools {
            record.numbers([of.id(), count as u64]).extend(entries);
        }
        record
    }
}

impl<'a> Code<'a> {
    fn method(&mut self, frame: &'a Frame) -> u64 {
        let (class, name) = match frame.kind {
            FrameKind::Java | FrameKind::JavaNative => frame.function.rsplit_once('.').unwrap_or(("", &frame.function)),
            FrameKind::Native | FrameKind::Marker => ("", &*frame.function),
        };
        let modifiers = if frame.kind == FrameKind::JavaNative { NATIVE_MODIFIER } else { 0 };
        let names = &mut self.names;
        self.methods.key((class, name), |entry, _| {
            let [name, descriptor] = [name, DESCRIPTOR].map(|text| symbol(&mut names.symbols, text.to_owned()));
            entry.numbers([names.class(class), name, descriptor, modifiers, false.into()])
        })
    }
}

impl<'a> Names<'a> {
    fn class(&mut self, name: &'a str) -> u64 {
        self.classes.key(name, |entry, _| {
            let package = match package_name(name) {
                "" => NULL,
                package => self
                    .packages
                    .key(package, |entry, _| entry.numbers([symbol(&mut self.symbols, internal_name(package))])),
            };
            entry.numbers([NULL, symbol(&mut self.symbols, internal_name(name)), package, 0, false.into()])
        })
    }
}

fn symbol(symbols: &mut Pool<String>, text: String) -> u64 {
    symbols.key(text.clone(), |entry, _| entry.text(&text))
}
