//! Pooled buffers that were never given back.
//!
//! No sample shows one: its bytes are a piece of a chunk, and its Java object is collected like any other. But Netty's
//! own leak detector follows one buffer in 128, and keeps the stack that took it.

use serde::{Deserialize, Serialize};

use super::frame::Frame;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct UnreleasedBuffer {
    /// Where it was taken, as function, file and line: innermost first, and within one handler of the pipeline.
    pub frames: Vec<(String, String, u32)>,
    /// The last handler that it was passed to. Empty unless the detector's level is `advanced` or higher.
    pub handler: String,
}

impl UnreleasedBuffer {
    const MAX_FRAMES: usize = 40;

    /// From the text that the detector logs.
    pub fn parse(report: &str) -> Option<Self> {
        let (accesses, creation) = report.split_once("Created at:")?;
        let handler = accesses.lines().find_map(|line| {
            line.trim().strip_prefix("Hint: '")?.strip_suffix("' will handle the message from this point.")
        });
        // The handlers further out only passed an event on.
        let passes_on = |function: &str| function.contains("netty.channel.AbstractChannelHandlerContext.");
        let frames = creation.lines().filter_map(parse_frame).take_while(|(function, ..)| !passes_on(function));
        Some(Self { frames: frames.take(Self::MAX_FRAMES).collect(), handler: handler.unwrap_or_default().to_owned() })
    }

    pub fn stack(&self) -> Vec<Frame> {
        self.frames.iter().map(|(function, file, line)| Frame::java(function, file, *line)).collect()
    }
}

/// Such as `java.base/java.lang.Thread.run(Thread.java:1583)`.
fn parse_frame(text: &str) -> Option<(String, String, u32)> {
    let (function, place) = text.trim().strip_suffix(')')?.split_once('(')?;
    let (file, line) = place.rsplit_once(':').unwrap_or(("", ""));
    Some((function.rsplit('/').next()?.to_owned(), file.to_owned(), line.parse().unwrap_or(0)))
}
