//! Stacks from `GetStackTrace`.

use std::ptr::null_mut;
use std::sync::Arc;

use dashmap::DashMap;
use foldhash::fast::RandomState;
use heapmon_core::profile::{Frame, FrameId, FrameKind};
use heapmon_core::symbols::{Symbols, TRUNCATED_FRAME};
use jni::sys::jint;

use crate::jvm::jvmti::check;
use crate::jvm::{Jvm, JvmtiError, Local, sys};

const CACHE_ENTRY_BYTES: usize = 56;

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
    /// By method id and bytecode index.
    known: DashMap<(usize, i64), FrameId, RandomState>,
    max_known: usize,
}

impl JvmtiStacks {
    pub fn new(symbols: Arc<Symbols>, max_depth: usize, cap_bytes: usize) -> Self {
        Self { symbols, max_depth, known: DashMap::default(), max_known: cap_bytes / CACHE_ENTRY_BYTES }
    }

    pub fn capture(&self, jvm: Jvm<'_>, FrameBuffer(frames): &mut FrameBuffer, stack: &mut Vec<FrameId>) {
        let (most, mut count) = (self.max_depth + 1, 0);
        frames.clear();
        frames.reserve_exact(most);
        // SAFETY: there is room for `most` frames, and `count` of them are written. A null thread is the current one.
        unsafe {
            let code = sys::GetStackTrace(jvm.jvmti.0, null_mut(), 0, most as jint, frames.as_mut_ptr(), &mut count);
            frames.set_len(check(code).map_or(0, |()| count as usize));
        }
        stack.extend(frames.iter().take(self.max_depth).map(|frame| self.frame_id(jvm, frame)));
        stack.extend((frames.len() > self.max_depth).then_some(TRUNCATED_FRAME));
    }

    pub fn memory_bytes(&self) -> usize {
        self.known.len() * CACHE_ENTRY_BYTES
    }

    fn frame_id(&self, jvm: Jvm<'_>, frame: &sys::FrameInfo) -> FrameId {
        let key = (frame.method.addr(), frame.location);
        if let Some(id) = self.known.get(&key) {
            return *id;
        }
        let Ok(resolved) = resolve(jvm, frame) else {
            return self.symbols.intern_frame(Frame::marker("[unknown]"));
        };
        let id = self.symbols.intern_frame(resolved);
        if self.known.len() >= self.max_known {
            self.known.clear();
        }
        self.known.insert(key, id);
        id
    }
}

fn resolve(jvm: Jvm<'_>, &sys::FrameInfo { method, location }: &sys::FrameInfo) -> Result<Frame, JvmtiError> {
    let (jvmti, mut class) = (jvm.jvmti, null_mut());
    // SAFETY: the method is on this thread's stack, so its id is valid. Each call sets what its helper expects.
    let (class_name, name, file, lines) = unsafe {
        check(sys::GetMethodDeclaringClass(jvmti.0, method, &mut class))?;
        let parts = (
            jvmti.class_name(Local::new(class)),
            jvmti.text(|name| sys::GetMethodName(jvmti.0, method, name, null_mut(), null_mut())),
            jvmti.text(|name| sys::GetSourceFileName(jvmti.0, class, name)),
            jvmti.array(|count, table| sys::GetLineNumberTable(jvmti.0, method, count, table)),
        );
        jvm.delete_local(class);
        parts
    };
    let started = lines.unwrap_or_default().into_iter().filter(|entry| entry.start_location <= location);
    Ok(Frame {
        function: format!("{}.{}", class_name?, name?).into(),
        file: file.unwrap_or_default().into(),
        line: started.max_by_key(|entry| entry.start_location).map_or(0, |entry| entry.line_number as u32),
        kind: if location < 0 { FrameKind::JavaNative } else { FrameKind::Java },
    })
}
