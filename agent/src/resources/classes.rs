//! The classes that are loaded.
//!
//! One that is defined on purpose is charged to that stack. One that is merely needed, from a jar or for a lambda, comes
//! at any line and only once in each loader. So it goes with its loader: to the stack and the time of that one's first.

use std::sync::OnceLock;

use heapmon_model::profile::markers::{BEFORE_SAMPLING, ON_DEMAND};
use heapmon_model::profile::{FrameId, View};
use heapmon_sampling::resources::{Allowance, Birth, Moment, Pick, Place};

use super::recorder::{Recorder, Tracker, follow};
use crate::jvm::{ClassShape, Event, Jvm, Local, Metadata};

const ALLOWANCE: Allowance = Allowance { burst: 500, per_second: 200 };
const BOOT_LOADER: &str = "[boot loader]";
const JDK_LOADERS: &str = "jdk.internal.loader.ClassLoaders$";
/// How far out in a stack the signs of loading from a jar are looked for, and those of linking a call site.
const LOADING_FRAMES: usize = 12;
const LINKING_FRAMES: usize = 48;

pub struct LoadedClasses {
    pub(super) tracker: Tracker,
    recorder: Recorder,
    metadata: OnceLock<Metadata>,
}

/// A class that is to be a sample.
struct Picked {
    key: u64,
    pick: Pick,
    loader_class: String,
    loader_hash: u32,
}

enum Origin {
    Earlier,
    Needed(Box<[FrameId]>),
    Defined(Box<[FrameId]>),
}

impl LoadedClasses {
    pub(super) fn new(recorder: Recorder, cap_bytes: usize) -> Self {
        Self { tracker: Tracker::new(View::Classes, ALLOWANCE, cap_bytes), recorder, metadata: OnceLock::new() }
    }

    pub(super) fn connect(&self, jvm: Jvm<'_>, is_late: bool) -> Result<(), String> {
        let metadata = Metadata::find().ok_or("this JVM does not tell their sizes")?;
        self.metadata.get_or_init(|| metadata);
        jvm.jvmti.set_event(Event::ClassLoad, true).map_err(|error| error.to_string())?;
        if is_late {
            let adopt = |&class: &Local<'_>| self.add(jvm, class, self.pick(jvm, class)?, Origin::Earlier);
            jvm.with_classes(|classes| classes.iter().filter_map(adopt).count()).map_err(|error| error.to_string())?;
            self.tracker.note_gap(format!(
                "The loaders that were there when sampling began have no line, but {BEFORE_SAMPLING}."
            ));
        }
        Ok(())
    }

    pub fn on_load(&self, jvm: Jvm<'_>, class: Local<'_>) {
        // One that is linked was defined earlier, and has now been handed to another loader.
        let Some(picked) = (!jvm.is_linked(class)).then(|| self.pick(jvm, class)).flatten() else { return };
        let stack = self.recorder.stack(jvm);
        self.add(
            jvm,
            class,
            picked,
            if self.is_on_demand(&stack) { Origin::Needed(stack) } else { Origin::Defined(stack) },
        );
    }

    /// The draw comes from the class's identity, so a second event for it is decided as the first was.
    fn pick(&self, jvm: Jvm<'_>, class: Local<'_>) -> Option<Picked> {
        jvm.with_loader(class, |loader| {
            // The JDK has only so many, and they are most of a start-up.
            (loader.is_some() || jvm.is_hidden(class)).then_some(())?;
            let (shape, key) = (self.metadata.get()?.shape(jvm, class)?, jvm.jvmti.identity_hash(class).ok()?.into());
            let loader_hash = loader.map_or(Ok(0), |loader| jvm.jvmti.identity_hash(loader)).ok()?;
            let pick = self
                .tracker
                .pick_of_family(metadata_bytes(shape), key, loader_hash)
                .filter(|_| !self.tracker.contains(key))?;
            let loader_class =
                loader.map_or_else(|| Some(BOOT_LOADER.to_owned()), |loader| jvm.class_name_of(loader))?;
            Some(Picked { key, pick, loader_class, loader_hash })
        })
    }

    fn add(&self, jvm: Jvm<'_>, class: Local<'_>, picked: Picked, origin: Origin) -> Option<()> {
        let Picked { key, pick, loader_class, loader_hash } = picked;
        let recorder = &self.recorder;
        let (stack, labels, moment, goes_with_loader) = match origin {
            Origin::Earlier => (recorder.marker(BEFORE_SAMPLING), Vec::new(), Moment::default(), true),
            Origin::Needed(_) if loader_class == BOOT_LOADER || loader_class.starts_with(JDK_LOADERS) => {
                (recorder.marker(ON_DEMAND), Vec::new(), recorder.now(), true)
            }
            Origin::Needed(stack) => (stack, recorder.labels(jvm, pick), recorder.now(), true),
            Origin::Defined(stack) => (stack, recorder.labels(jvm, pick), recorder.now(), false),
        };
        let (place, family) =
            (Place { stack, class: loader_class.into(), labels }, goes_with_loader.then_some(loader_hash));
        self.tracker.add(Birth { key, pick, moment, place, family, handle: Some(follow(jvm, class)?) });
        Some(())
    }

    fn is_on_demand(&self, stack: &[FrameId]) -> bool {
        let (mut has_source, mut is_asked_for) = (false, false);
        self.recorder.functions(stack).take(LINKING_FRAMES).enumerate().any(|(depth, function)| {
            if depth < LOADING_FRAMES {
                // The second loads from a CDS archive.
                has_source |= matches!(
                    &*function,
                    "java.security.SecureClassLoader.defineClass" | "java.lang.ClassLoader.findLoadedClass0"
                );
                is_asked_for |=
                    [".loadClass", ".findClass", ".findClassInModuleOrNull"].iter().any(|end| function.ends_with(end));
            }
            has_source && is_asked_for || function.starts_with("java.lang.invoke.MethodHandleNatives.link")
        })
    }
}

/// What HotSpot takes for the class itself, its constant pool, its fields, and its methods with their tables.
fn metadata_bytes(ClassShape { constants, fields, methods, code_bytes }: ClassShape) -> u64 {
    const TYPICAL_METHOD_BYTES: u64 = 50;
    800 + 14 * constants + 10 * fields + 170 * methods + code_bytes.unwrap_or(TYPICAL_METHOD_BYTES * methods) * 3 / 2
}
