//! The id and the name of a Java thread, read from its fields.

use std::sync::atomic::{Ordering::Acquire, fence};

use heapmon_hotspot::{Collector, safepoint_epoch};
use jni::sys::{jfieldID, jint};
use jni::{jni_sig, jni_str};

use super::handles::Local;
use super::jni::{Jvm, jni_call};

/// Where `java.lang.Thread` keeps its id and name.
#[derive(Clone, Copy)]
pub struct ThreadFields {
    id: jfieldID,
    name: jfieldID,
    /// Between two safepoints no object moves, and no address is used twice.
    addresses_last: bool,
}

// SAFETY: a field id is valid on every thread while its class is loaded, and `Thread` is never unloaded.
unsafe impl Send for ThreadFields {}
// SAFETY: as above.
unsafe impl Sync for ThreadFields {}

impl ThreadFields {
    pub fn find(jvm: Jvm<'_>) -> Result<Self, String> {
        jvm.quietly(|env| {
            let class = env.find_class(jni_str!("java/lang/Thread"))?;
            Ok(Self {
                id: env.get_field_id(&class, jni_str!("tid"), jni_sig!("J"))?.into_raw(),
                name: env.get_field_id(&class, jni_str!("name"), jni_sig!("Ljava/lang/String;"))?.into_raw(),
                addresses_last: Collector::detect().collects_in_pauses(),
            })
        })
    }

    /// Here and in [`Self::name`], `thread` is one that the JVM has handed out as a thread.
    #[inline(always)]
    pub fn id(self, jvm: Jvm<'_>, thread: Local<'_>) -> i64 {
        // SAFETY: it is a thread, and the field is its `long`.
        unsafe { jni_call!(jvm, v1_1.GetLongField(thread.raw(), self.id)) }
    }

    pub fn name(self, jvm: Jvm<'_>, thread: Local<'_>, max_units: usize) -> String {
        let mut identity = ThreadIdentity::new(max_units);
        // SAFETY: it is a thread.
        unsafe { identity.read(jvm, thread, self) };
        identity.name
    }
}

pub struct ThreadIdentity {
    pub id: i64,
    pub name: String,
    /// The address of the string that `name` is a copy of, and the safepoint epoch in which it lay there.
    source: Option<(usize, u32)>,
    units: Box<[u16]>,
}

impl ThreadIdentity {
    /// Longer names are cut.
    pub fn new(max_units: usize) -> Self {
        Self { id: 0, name: String::new(), source: None, units: vec![0; max_units].into() }
    }

    #[inline]
    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.units)
    }

    /// # Safety
    /// `thread` is null or a `java.lang.Thread`.
    #[inline(always)]
    pub(super) unsafe fn read(&mut self, jvm: Jvm<'_>, thread: Local<'_>, fields: ThreadFields) {
        let epoch = safepoint_epoch().filter(|_| fields.addresses_last);
        // SAFETY: the fields are `Thread`'s. The event's end frees the local reference.
        let (id, text) = unsafe {
            if thread.raw().is_null() {
                (0, Local::NULL)
            } else {
                let text = Local::new(jni_call!(jvm, v1_1.GetObjectField(thread.raw(), fields.name)));
                (fields.id(jvm, thread), text)
            }
        };
        // `GetObjectField` has waited out any safepoint that was under way, so the address is that of this epoch.
        let address = text.address();
        fence(Acquire);
        let source = address.zip(epoch).filter(|_| safepoint_epoch() == epoch);
        if source.is_none() || source != self.source {
            // SAFETY: the field holds a string, or null while a thread is being attached.
            unsafe { self.copy_name(jvm, text) };
        }
        (self.id, self.source) = (id, source);
    }

    /// # Safety
    /// `text` is null or a `java.lang.String`.
    #[inline]
    unsafe fn copy_name(&mut self, jvm: Jvm<'_>, text: Local<'_>) {
        self.name.clear();
        if text.raw().is_null() {
            return;
        }
        // SAFETY: the region lies within both the string and the buffer.
        let length = unsafe {
            let length = jni_call!(jvm, v1_1.GetStringLength(text.raw())).min(self.units.len() as jint);
            jni_call!(jvm, v1_2.GetStringRegion(text.raw(), 0, length, self.units.as_mut_ptr()));
            length as usize
        };
        for character in char::decode_utf16(self.units[..length].iter().copied()) {
            self.name.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        }
    }
}
