//! What the classes behind a session's frames say of themselves: where they came from, and their true lines.
//!
//! None of it is asked while a sample is taken. The list of loaded classes is gone through afterwards, and only when
//! frames of a new package or a new Kotlin class have turned up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use heapmon_model::names::package_name;
use heapmon_model::profile::origins::{self, Origin};
use heapmon_model::profile::{Frame, FrameId, FrameKind, OwnCode, Profile, UnreleasedBuffer};
use heapmon_model::source_map::SourceMap;
use heapmon_sampling::symbols::Symbols;
use parking_lot::Mutex;

use crate::jvm::{DETECTOR_HOLDER, JWeak, Jvm};

/// Of an entry in a map, beside its key and what its value holds.
const ENTRY_BYTES: usize = 96;
const DETECTOR_ROOM_BYTES: u64 = 1 << 20;

pub struct Classes {
    symbols: Arc<Symbols>,
    program: String,
    /// Never held across a call into the JVM.
    facts: Mutex<Facts>,
    /// The classes that have Netty's leak detectors, each with its copy's prefix. Held across calls, so only ever tried.
    detectors: Mutex<Vec<(JWeak, String)>>,
}

/// It has only what the symbols have, so their cap bounds it.
#[derive(Default)]
struct Facts {
    /// By package.
    origins: BTreeMap<String, Origin>,
    /// By Kotlin class.
    source_maps: HashMap<String, Option<SourceMap>>,
    unreleased: BTreeSet<UnreleasedBuffer>,
}

/// The classes to ask.
#[derive(Default)]
struct Questions {
    origin: HashSet<String>,
    source_map: HashSet<String>,
}

impl Classes {
    pub fn new(symbols: Arc<Symbols>, program: String) -> Self {
        Self { symbols, program, facts: Mutex::default(), detectors: Mutex::default() }
    }

    /// Asks about the frames that are new. It makes no Java objects.
    pub fn look_up(&self, jvm: Jvm<'_>) {
        let Some(mut detectors) = self.detectors.try_lock() else { return };
        let questions = self.open_questions();
        if questions.origin.is_empty() && questions.source_map.is_empty() {
            return;
        }
        let mut found = Facts::default();
        let _ = jvm.visit_classes(|class, name| {
            if questions.origin.contains(name) && !found.origins.contains_key(package_name(name)) {
                found.origins.insert(package_name(name).to_owned(), Origin::of_url(&jvm.code_source(class)));
            }
            if questions.source_map.contains(name) {
                found.source_maps.insert(name.to_owned(), jvm.source_map(class));
            }
            if let Some(prefix) = name.strip_suffix(DETECTOR_HOLDER)
                && !detectors.iter().any(|(known, _)| jvm.refers_to(known, class))
            {
                detectors.extend(jvm.new_weak(class).map(|class| (class, prefix.to_owned())));
            }
        });
        // A class that has been unloaded is not looked for again.
        let mut facts = self.facts.lock();
        facts.origins.extend(questions.origin.iter().map(|class| (package_name(class).to_owned(), Origin::Unknown)));
        facts.source_maps.extend(questions.source_map.into_iter().map(|class| (class, None)));
        facts.origins.extend(found.origins);
        facts.source_maps.extend(found.source_maps);
    }

    /// It makes a few Java objects, if the program has Netty and the heap has room.
    pub fn read_leak_detectors(&self, jvm: Jvm<'_>) {
        let Some(detectors) = self.detectors.try_lock().filter(|detectors| !detectors.is_empty()) else { return };
        if !jvm.free_heap_bytes().is_ok_and(|bytes| bytes >= DETECTOR_ROOM_BYTES) {
            return;
        }
        let reports = detectors.iter().flat_map(|(holder, prefix)| jvm.netty_leak_reports(holder, prefix));
        let unreleased = reports.filter_map(|report| UnreleasedBuffer::parse(&report)).collect();
        self.facts.lock().unreleased = unreleased;
    }

    /// Gives back the references to classes. The facts stay.
    pub fn close(&self, jvm: Jvm<'_>) {
        self.detectors.try_lock().iter_mut().flat_map(|all| all.drain(..)).for_each(|(class, _)| jvm.release(class));
    }

    pub fn add_to(&self, profile: &mut Profile) {
        self.expand_inlined(&mut profile.frames, profile.sites.iter_mut().map(|site| &mut site.stack));
        profile.meta.own_code = self.own_code();
        profile.meta.unreleased_buffers = self.facts.lock().unreleased.iter().cloned().collect();
    }

    pub fn own_code(&self) -> OwnCode {
        origins::own_code(&self.facts.lock().origins, &self.program)
    }

    /// A frame at its true line, without the inline function's.
    pub fn at_call_site(&self, frame: Frame) -> Frame {
        self.facts.lock().resolve(&frame).map_or(frame, |(_, caller)| caller)
    }

    /// Gives each of Kotlin's inline functions a frame of its own.
    pub fn expand_inlined<'a>(&self, frames: &mut Vec<Frame>, stacks: impl Iterator<Item = &'a mut Vec<FrameId>>) {
        let facts = self.facts.lock();
        if facts.source_maps.is_empty() {
            return;
        }
        let (compiled, mut ids) = (std::mem::take(frames), HashMap::<Frame, FrameId>::default());
        let expand = |frame: Frame| -> Vec<FrameId> {
            let (inlined, caller) = facts.resolve(&frame).unwrap_or((None, frame));
            let mut intern = |frame: Frame| {
                *ids.entry(frame).or_insert_with_key(|frame| {
                    frames.push(frame.clone());
                    FrameId(frames.len() as u32 - 1)
                })
            };
            inlined.into_iter().chain([caller]).map(&mut intern).collect()
        };
        let expanded: Vec<_> = compiled.into_iter().map(expand).collect();
        stacks.for_each(|stack| *stack = stack.iter().flat_map(|id| &expanded[id.index()]).copied().collect());
    }

    pub fn memory_bytes(&self) -> usize {
        let facts = self.facts.lock();
        let names = facts.origins.keys().chain(facts.source_maps.keys()).map(|name| name.len() + ENTRY_BYTES);
        names.chain(facts.source_maps.values().flatten().map(SourceMap::memory_bytes)).sum()
    }

    /// Also forgets what no frame needs any more.
    fn open_questions(&self) -> Questions {
        let mut all = Questions::default();
        let note = |classes: &mut HashSet<String>, class: &str| classes.contains(class) || classes.insert(class.into());
        self.symbols.visit_frames(|frame| {
            if frame.kind == FrameKind::Java && !frame.is_jdk() {
                note(&mut all.origin, frame.class());
                if frame.file.ends_with(".kt") || frame.file.ends_with(".kts") {
                    note(&mut all.source_map, frame.class());
                }
            }
        });
        all.origin.extend(origins::main_package(&self.program).map(|_| self.program.clone()));
        let mut facts = self.facts.lock();
        let packages: HashSet<&str> = all.origin.iter().map(|class| package_name(class)).collect();
        facts.origins.retain(|package, _| packages.contains(&**package));
        facts.source_maps.retain(|class, _| all.source_map.contains(class));
        all.origin.retain(|class| !facts.origins.contains_key(package_name(class)));
        all.source_map.retain(|class| !facts.source_maps.contains_key(class));
        all
    }
}

impl Facts {
    fn resolve(&self, frame: &Frame) -> Option<(Option<Frame>, Frame)> {
        Some(self.source_maps.get(frame.class())?.as_ref()?.resolve(frame))
    }
}
