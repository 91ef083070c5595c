//! The files that a profile is written to and read from. docs/formats.md describes them.

mod collapsed;
mod file;
mod jfr;
mod os;
mod pprof;

use std::io::{self, Write};

pub use file::{Saved, check_writable, replace_file, with_suffix, write_buffered};
pub use os::{create_private, is_own};
pub use pprof::{MAX_PPROF_BYTES, ReadError, Served, frame_address, read_pprof, render_served};

use crate::report::{Colour, Grouping, Query, Top};
use heapmon_model::format::Format;
use heapmon_model::profile::{Profile, View};

/// The bytes of a file in `format`.
///
/// `view` is the one view that collapsed text, the table and JSON hold, and the one that pprof and HTML open on.
/// `None` means "in use", or for JFR `alloc`.
pub fn render(profile: &Profile, format: Format, view: Option<View>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(profile, format, view, &mut bytes).expect("writing to memory cannot fail");
    bytes
}

/// Writes the format that the extension of `path` asks for. A reader sees the old file or the new, never a part.
pub fn write_file(profile: &Profile, path: &std::path::Path, view: Option<View>) -> io::Result<Saved> {
    let format = Format::of_path(path).map_err(|advice| io::Error::new(io::ErrorKind::InvalidInput, advice))?;
    replace_file(path, |out| write(profile, format, view, out))
}

/// As [`render`], but as a stream: the text formats can be hundreds of times the size of the profile.
pub fn write(profile: &Profile, format: Format, view: Option<View>, out: &mut dyn Write) -> io::Result<()> {
    let top = |by| Top::of(profile, view, &Query { by, ..Query::default() });
    match format {
        Format::Pprof => pprof::write(profile, view, out),
        Format::Jfr => jfr::write(profile, view, out),
        Format::Collapsed => collapsed::write(profile, view, out),
        Format::Text => out.write_all(top(Grouping::Line).text(Colour::Off).as_bytes()),
        Format::Json => top(Grouping::Stack).write_json(out),
        Format::Html => out.write_all(crate::html::render(profile, view).as_bytes()),
    }
}
