//! pprof finds a source file by its path, and a class knows only the file's name. The package gives the folders.

use heapmon_model::names::package_name;
use heapmon_model::profile::{Frame, FrameKind};

/// Such as `java/util/`. Empty for what is not Java, or has no package or no file.
pub fn folder(frame: &Frame) -> String {
    let (package, is_java) =
        (package_name(frame.class()), matches!(frame.kind, FrameKind::Java | FrameKind::JavaNative));
    if is_java && !package.is_empty() && !frame.file.is_empty() {
        package.replace('.', "/") + "/"
    } else {
        String::new()
    }
}

pub fn without_folder(frame: Frame) -> Frame {
    match frame.file.strip_prefix(&folder(&frame)).filter(|name| name.len() < frame.file.len()) {
        Some(name) => Frame { file: name.into(), ..frame.clone() },
        None => frame,
    }
}
