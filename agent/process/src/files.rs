//! The files that a process has mapped.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use heapmon_model::native::{FileRange, MappedFile};

use crate::java_heap::is_heap_file;
use crate::maps::Mapping;

const MOST_RESIDENT: usize = 40;
const LARGEST: usize = 10;
/// How the paths end of what HotSpot maps for itself: the JDK's classes, and archives of classes.
const JDK_FILES: [&str; 3] = ["/lib/modules", ".jsa", ".aot"];

/// Those that are listed, and how many there are.
pub fn mapped_files(mappings: &[Mapping]) -> (Vec<MappedFile>, usize) {
    let mut by_path = BTreeMap::<&str, MappedFile>::new();
    for mapping in mappings.iter().filter(|mapping| mapping.is_file() && !is_heap_file(mapping)) {
        let file = by_path.entry(&mapping.path).or_default();
        file.resident_bytes += mapping.resident_bytes;
        file.mapped_bytes += mapping.range.len() as u64;
        file.is_runtime |= mapping.is_library_code()
            || JDK_FILES.iter().any(|end| mapping.path.ends_with(end))
            || mapping.path.contains("/lib/locale/");
    }
    let (count, mut files) = (by_path.len(), Vec::from_iter(by_path));
    files.sort_by_key(|(_, file)| Reverse((file.resident_bytes, file.mapped_bytes)));
    if let Some(rest) = files.get_mut(MOST_RESIDENT..) {
        rest.sort_by_key(|(_, file)| (file.is_runtime, Reverse(file.mapped_bytes)));
    }
    files.truncate(MOST_RESIDENT + LARGEST);
    files.sort_by_key(|(_, file)| Reverse((file.resident_bytes, file.mapped_bytes)));
    (files.into_iter().map(|(path, file)| MappedFile { path: path.to_owned(), ..file }).collect(), count)
}

/// By address.
pub fn file_ranges(mappings: Vec<Mapping>) -> Vec<FileRange> {
    let of_file =
        |Mapping { range, path, resident_bytes, .. }| FileRange { range, path: Arc::from(path), resident_bytes };
    mappings.into_iter().filter(|mapping| mapping.path.starts_with('/')).map(of_file).collect()
}
