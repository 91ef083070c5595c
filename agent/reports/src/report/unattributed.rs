//! The bytes that a filter or a grouping cannot place, because the agent did not keep a name.

use heapmon_model::profile::markers::{NAME_CUT, OTHER_CLASSES, OTHER_FRAMES, OTHER_THREADS, TRUNCATED};
use heapmon_model::profile::{Frame, FrameId, FrameKind};
use heapmon_model::units::human_bytes;

/// Why a name is missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Thread,
    FramesOrClass,
    Depth,
    LongThreadName,
    Label,
}

impl Loss {
    const ALL: [Self; 5] = [Self::Thread, Self::FramesOrClass, Self::Depth, Self::LongThreadName, Self::Label];

    pub fn of_thread(thread: &str) -> Option<Self> {
        match thread {
            OTHER_THREADS => Some(Self::Thread),
            _ => thread.ends_with(NAME_CUT).then_some(Self::LongThreadName),
        }
    }

    pub fn of_site(frames: &[Frame], stack: &[FrameId], class: &str) -> Option<Self> {
        let of_frame = |id: &FrameId| match &frames[id.index()] {
            Frame { kind: FrameKind::Marker, function, .. } if **function == *OTHER_FRAMES => Some(Self::FramesOrClass),
            Frame { kind: FrameKind::Marker, function, .. } if **function == *TRUNCATED => Some(Self::Depth),
            _ => None,
        };
        if class == OTHER_CLASSES { Some(Self::FramesOrClass) } else { stack.iter().find_map(of_frame) }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Thread => "lost its thread's name at the memory cap (raise `memory`)",
            Self::FramesOrClass => "lost frames or its class at the memory cap (raise `memory`)",
            Self::Depth => "has a truncated stack (raise `depth`)",
            Self::LongThreadName => "has a thread name that was too long to keep whole",
            Self::Label => "has a label whose value was folded into [other]",
        }
    }
}

/// Bytes by [`Loss`]. Where there are several causes, the first counts.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Unattributed([f64; Loss::ALL.len()]);

impl Unattributed {
    pub fn add(&mut self, loss: Loss, bytes: f64) {
        self.0[loss as usize] += bytes;
    }

    pub fn bytes(&self) -> f64 {
        self.0.iter().sum()
    }

    pub fn note(&self) -> Option<String> {
        let causes = Loss::ALL.iter().zip(self.0).filter(|&(_, bytes)| bytes >= 0.5);
        let causes: Vec<_> =
            causes.map(|(loss, bytes)| format!("{} {}", human_bytes(bytes), loss.describe())).collect();
        (!causes.is_empty()).then(|| {
            let (total, causes) = (human_bytes(self.bytes()), causes.join(", and "));
            format!("{total} could not be attributed, so the rows may be off by that much: {causes}.")
        })
    }
}
