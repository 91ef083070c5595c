//! JVMTI's walk of references, in an environment of its own: ending it frees every tag.

use std::ffi::c_void;
use std::ptr::null_mut;

use heapmon_reports::roots::{Edge, Mark, Next, Reference};
use jni::sys::{jint, jlong};

use super::handles::{JWeak, Local};
use super::jni::{Jvm, jni_call};
use super::jvmti::{Capability, Jvmti, JvmtiError, check};
use super::sys;
use crate::support::panic_guard::guard;

type Visitor<'a> = &'a mut (dyn FnMut(Reference, &mut Mark) -> Next + Send);

pub struct HeapWalk<'frame> {
    jvm: Jvm<'frame>,
    tags: Jvmti,
    /// In the order of their numbers, which count from 1.
    classes: &'frame [Local<'frame>],
}

impl HeapWalk<'_> {
    /// Numbers all loaded classes, and lends out the walk.
    pub fn with<T>(jvm: Jvm<'_>, work: impl FnOnce(&HeapWalk<'_>) -> Result<T, JvmtiError>) -> Result<T, JvmtiError> {
        let mut vm = null_mut();
        // SAFETY: `vm` is a valid place for the result, and HotSpot always sets it to this JVM.
        let tags = unsafe {
            jni_call!(jvm, v1_1.GetJavaVM(&mut vm));
            Jvmti::create(vm).ok_or(JvmtiError::OUT_OF_MEMORY)?
        };
        let result = tags.add(Capability::Tags).and_then(|()| {
            jvm.with_loaded_classes(|jvm, classes| {
                for (class, number) in classes.iter().zip(1..) {
                    // SAFETY: the reference is valid.
                    check(unsafe {
                        sys::SetTag(tags.0, class.raw(), Mark { class: number, ..Mark::default() }.tag())
                    })?;
                }
                work(&HeapWalk { jvm, tags, classes })
            })
        });
        // SAFETY: the environment is not used again.
        unsafe { sys::DisposeEnvironment(tags.0) };
        result
    }

    /// In the order of their numbers.
    pub fn class_names(&self) -> Result<Vec<String>, JvmtiError> {
        self.classes.iter().map(|&class| self.tags.class_name(class)).collect()
    }

    pub fn extends(&self, class: u32, ancestor: u32) -> bool {
        // SAFETY: both come from the list of classes.
        self.class(class)
            .zip(self.class(ancestor))
            .is_some_and(|(class, above)| unsafe { self.jvm.extends(class, above) })
    }

    /// By index. It is empty for a class that is unknown, or not yet linked.
    pub fn field_names(&self, class: u32) -> Vec<String> {
        self.class(class).and_then(|class| self.jvm.field_names(class).ok()).unwrap_or_default()
    }

    /// Fails if the object has been collected.
    pub fn mark_sample(&self, object: &JWeak, sample: u16) -> Result<(), JvmtiError> {
        let mut tag = 0;
        // SAFETY: the reference is valid, JVMTI checks whether it has been cleared, and `tag` is a valid place.
        unsafe {
            check(sys::GetTag(self.tags.0, object.raw(), &mut tag))?;
            check(sys::SetTag(self.tags.0, object.raw(), Mark { sample, ..Mark::from_tag(tag) }.tag()))
        }
    }

    /// Pauses the JVM. `visit` runs on its VM thread, and must not call into it.
    pub fn follow_references(&self, mut visit: Visitor<'_>) -> Result<(), JvmtiError> {
        let callbacks =
            sys::HeapCallbacks { heap_iteration_callback: 0, heap_reference_callback: report, others: [0; 14] };
        let visitor: *mut Visitor<'_> = &mut visit;
        // SAFETY: the callbacks and the visitor outlive the call, and this thread waits while the other uses them.
        check(unsafe { sys::FollowReferences(self.tags.0, 0, null_mut(), null_mut(), &callbacks, visitor.cast()) })
    }

    fn class(&self, number: u32) -> Option<Local<'_>> {
        self.classes.get((number as usize).checked_sub(1)?).copied()
    }
}

unsafe extern "C" fn report(
    kind: jint,
    info: *const sys::HeapReferenceInfo,
    class_tag: jlong,
    referrer_class_tag: jlong,
    _size: jlong,
    tag: *mut jlong,
    referrer_tag: *mut jlong,
    _length: jint,
    visitor: *mut c_void,
) -> jint {
    // SAFETY: JVMTI gives `info` for these kinds, and no referrer for a root. The two tags may be one place, so neither
    // is borrowed. `visitor` is what `follow_references` passed.
    let next = guard("roots", || unsafe {
        let edge = match kind {
            sys::HEAP_REFERENCE_CLASS => Edge::ClassOf,
            sys::HEAP_REFERENCE_FIELD => Edge::Field((*info).field_index as u32),
            sys::HEAP_REFERENCE_STATIC_FIELD => Edge::Static((*info).field_index as u32),
            sys::HEAP_REFERENCE_ARRAY_ELEMENT => Edge::Element,
            sys::HEAP_REFERENCE_STACK_LOCAL | sys::HEAP_REFERENCE_JNI_LOCAL => {
                Edge::Local { thread_id: (*info).stack_local.thread_id as u32 }
            }
            sys::HEAP_REFERENCE_THREAD => Edge::Thread,
            sys::HEAP_REFERENCE_JNI_GLOBAL => Edge::JniGlobal,
            _ if referrer_tag.is_null() => Edge::OtherRoot,
            _ => Edge::PartOfClass,
        };
        let referrer = if referrer_tag.is_null() { Mark::default() } else { Mark::from_tag(*referrer_tag) };
        let [class, referrer_class] = [class_tag, referrer_class_tag].map(|tag| Mark::from_tag(tag).class);
        let mut mark = Mark::from_tag(*tag);
        let next = (*visitor.cast::<Visitor<'_>>())(Reference { edge, referrer, referrer_class, class }, &mut mark);
        *tag = mark.tag();
        next
    });
    match next {
        Some(Next::Follow) => sys::VISIT_OBJECTS,
        Some(Next::Skip) => 0,
        Some(Next::Stop) | None => sys::VISIT_ABORT,
    }
}
