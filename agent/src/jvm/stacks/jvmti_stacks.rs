//! Stacks from `GetStackTrace`.

use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use heapmon_hotspot::{Cache, line_at, safepoint_epoch};
use heapmon_model::profile::{Frame, FrameId, FrameKind};
use heapmon_sampling::symbols::{Symbols, TRUNCATED_FRAME};
use jni::sys::jint;

use crate::jvm::handles::Local;
use crate::jvm::jni::{Jvm, RedefinitionsField};
use crate::jvm::jvmti::{JvmtiError, check};
use crate::jvm::sys;

#[derive(Default)]
pub struct FrameBuffer(Vec<sys::FrameInfo>);

// SAFETY: method ids are not tied to a thread.
unsafe impl Send for FrameBuffer {}

impl FrameBuffer {
    pub fn memory_bytes(&self) -> usize {
        self.0.capacity() * size_of::<sys::FrameInfo>()
    }
}

pub struct JvmtiStacks {
    symbols: Arc<Symbols>,
    max_depth: usize,
    /// From a method id and a bytecode index to `[frame, redefinitions of the class, safepoint epoch of the last check,
    /// the symbols' epoch]`.
    ///
    /// A method keeps its id when its class is redefined, but not its lines. HotSpot never gives an id to another method.
    known: Cache,
    redefinitions: OnceLock<Option<RedefinitionsField>>,
}

impl JvmtiStacks {
    pub fn new(symbols: Arc<Symbols>, max_depth: usize, cap_bytes: usize) -> Self {
        Self { symbols, max_depth, known: Cache::new(cap_bytes), redefinitions: OnceLock::new() }
    }

    /// Appends the current thread's frames. It fails once the JVM is dying.
    #[inline(never)]
    pub fn capture(
        &self,
        jvm: Jvm<'_>,
        FrameBuffer(frames): &mut FrameBuffer,
        stack: &mut Vec<FrameId>,
    ) -> Result<(), JvmtiError> {
        let (most, mut count) = (self.max_depth + 1, 0);
        frames.clear();
        frames.reserve_exact(most);
        // SAFETY: there is room for `most` frames, and `count` of them are written. A null thread is the current one.
        unsafe {
            check(sys::GetStackTrace(jvm.jvmti.0, null_mut(), 0, most as jint, frames.as_mut_ptr(), &mut count))?;
            frames.set_len(count as usize);
        }
        let epoch = safepoint_epoch();
        for frame in frames.iter().take(self.max_depth) {
            stack.push(self.frame_id(jvm, frame, epoch)?);
        }
        stack.extend((frames.len() > self.max_depth).then_some(TRUNCATED_FRAME));
        Ok(())
    }

    pub fn memory_bytes(&self) -> usize {
        self.known.memory_bytes()
    }

    fn frame_id(&self, jvm: Jvm<'_>, frame: &sys::FrameInfo, epoch: Option<u32>) -> Result<FrameId, JvmtiError> {
        let key = (frame.method.addr() as u64) << u16::BITS | u64::from(frame.location as u16);
        let symbols_epoch = self.symbols.epoch();
        let known = self.known.reader().get(key).filter(|entry| entry[3] == symbols_epoch);
        if let Some([id, _, checked, ..]) = known
            && epoch == Some(checked)
        {
            return Ok(FrameId(id));
        }
        with_declaring_class(jvm, frame, |class| {
            // Counted before the lines are read, so that a redefinition in between leaves the entry stale, not wrong.
            let redefinitions = self.count_redefinitions(jvm, class);
            let id = match known {
                Some([id, counted, ..]) if counted == redefinitions => FrameId(id),
                _ => self.symbols.intern_frame(resolve(jvm, class, frame)?),
            };
            self.known.put(key, [id.0, redefinitions, epoch.unwrap_or(0), symbols_epoch, 0]);
            Ok(id)
        })
    }

    fn count_redefinitions(&self, jvm: Jvm<'_>, class: Local<'_>) -> u32 {
        // Not `get_or_init`: no thread may wait for one that is calling into the JVM.
        let field = self.redefinitions.get().copied().unwrap_or_else(|| {
            // SAFETY: `class` is a class.
            let found = unsafe { jvm.redefinitions_field(class) };
            *self.redefinitions.get_or_init(|| found)
        });
        // SAFETY: `class` is a class.
        field.map_or(0, |field| unsafe { jvm.redefinitions(class, field) })
    }
}

fn with_declaring_class<T>(
    jvm: Jvm<'_>,
    frame: &sys::FrameInfo,
    use_it: impl FnOnce(Local<'_>) -> Result<T, JvmtiError>,
) -> Result<T, JvmtiError> {
    let mut class = null_mut();
    // SAFETY: the method is on this thread's stack, so its id is valid. The reference is deleted after its last use.
    unsafe {
        check(sys::GetMethodDeclaringClass(jvm.jvmti.0, frame.method, &mut class))?;
        let result = use_it(Local::new(class));
        jvm.delete_local(class);
        result
    }
}

fn resolve(jvm: Jvm<'_>, class: Local<'_>, frame: &sys::FrameInfo) -> Result<Frame, JvmtiError> {
    let (jvmti, &sys::FrameInfo { method, location }) = (jvm.jvmti, frame);
    // SAFETY: the method is on this thread's stack, so its id is valid. Each call sets what its helper expects.
    let (name, file, lines) = unsafe {
        (
            jvmti.text(|name| sys::GetMethodName(jvmti.0, method, name, null_mut(), null_mut()))?,
            jvmti.text(|name| sys::GetSourceFileName(jvmti.0, class.raw(), name)),
            jvmti.array(|count, table| sys::GetLineNumberTable(jvmti.0, method, count, table)),
        )
    };
    let rows = lines.unwrap_or_default().into_iter().map(|row| (row.start_location as u32, row.line_number as u32));
    Ok(Frame {
        function: format!("{}.{name}", jvmti.class_name(class)?).into(),
        file: file.unwrap_or_default().into(),
        line: line_at(rows, location as u32),
        kind: if location < 0 { FrameKind::JavaNative } else { FrameKind::Java },
    })
}
