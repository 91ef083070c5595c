//! Which format a file name asks for.

use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Pprof,
    Collapsed,
    Text,
    Json,
    Html,
}

const EXTENSIONS: [(&str, Format); 7] = [
    (".pb.gz", Format::Pprof),
    (".pprof", Format::Pprof),
    (".collapsed", Format::Collapsed),
    (".folded", Format::Collapsed),
    (".txt", Format::Text),
    (".json", Format::Json),
    (".html", Format::Html),
];

impl Format {
    pub fn of_path(path: &Path) -> Result<Self, String> {
        Self::split_name(&path.to_string_lossy()).map(|(_, _, format)| format).ok_or_else(|| {
            "the extension picks the format: end the name in .pb.gz, .collapsed, .txt, .json or .html".to_owned()
        })
    }

    /// Splits a name into its stem, its extension with the dot, and the format.
    pub fn split_name(name: &str) -> Option<(&str, &str, Self)> {
        EXTENSIONS.into_iter().find_map(|(extension, format)| {
            let (stem, end) = name.split_at_checked(name.len().checked_sub(extension.len())?)?;
            end.eq_ignore_ascii_case(extension).then_some((stem, end, format))
        })
    }
}
