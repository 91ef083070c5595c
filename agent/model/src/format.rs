//! Which format a file name asks for.

use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Pprof,
    Collapsed,
    Text,
    Json,
    Html,
    Jfr,
}

const ADVICE: &str = "the extension picks the format: end the name in .pb.gz, .collapsed, .txt, .json, .jfr or .html";

const EXTENSIONS: [(&str, Format); 10] = [
    (".collapsed.txt", Format::Collapsed),
    (".folded.txt", Format::Collapsed),
    (".pb.gz", Format::Pprof),
    (".pprof", Format::Pprof),
    (".collapsed", Format::Collapsed),
    (".folded", Format::Collapsed),
    (".txt", Format::Text),
    (".json", Format::Json),
    (".html", Format::Html),
    (".jfr", Format::Jfr),
];

/// Other tools' formats, as the last extension or the one before it.
const OTHER_PROFILES: [&str; 8] =
    ["speedscope", "cpuprofile", "heapprofile", "heapsnapshot", "perfetto", "gecko", "otlp", "hprof"];
/// As the last extension.
const OTHER_FILES: [&str; 17] = [
    "svg", "png", "pdf", "dot", "csv", "tsv", "xlsx", "xml", "yaml", "yml", "jsonl", "htm", "pb", "gz", "zip", "xz",
    "zst",
];

/// Refuses a name that promises a format that heapmon does not write.
pub fn check_promise(path: &Path) -> Result<(), String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let promised = match Format::split_name(&name) {
        // Chrome's traces go by this name.
        Some((stem, _, Format::Json)) if stem.ends_with(".trace") => Some("trace"),
        Some(("speedscope", _, Format::Json)) => Some("speedscope"),
        // `app.hprof.json` is a report on a dump.
        Some((stem, _, Format::Json | Format::Pprof)) => {
            extension(stem).filter(|end| OTHER_PROFILES.contains(end) && *end != "hprof")
        }
        Some(_) => None,
        None => extension(&name).filter(|end| OTHER_PROFILES.contains(end) || OTHER_FILES.contains(end)),
    };
    promised.map_or(Ok(()), |format| {
        Err(match format {
            "speedscope" => {
                "heapmon does not write speedscope's format; write a .collapsed file, which speedscope opens".to_owned()
            }
            "hprof" => "that names a dump, which `heapmon heap PID --keep FILE` saves; choose another name".to_owned(),
            _ => format!("heapmon does not write .{format} files; {ADVICE}"),
        })
    })
}

fn extension(name: &str) -> Option<&str> {
    name.rsplit_once('.').map(|(_, extension)| extension)
}

impl Format {
    pub fn of_path(path: &Path) -> Result<Self, String> {
        check_promise(path)?;
        Self::split_name(&path.to_string_lossy()).map(|(_, _, format)| format).ok_or_else(|| ADVICE.to_owned())
    }

    /// Splits a name into its stem, its extension with the dot, and the format.
    pub fn split_name(name: &str) -> Option<(&str, &str, Self)> {
        EXTENSIONS.into_iter().find_map(|(extension, format)| {
            let (stem, end) = name.split_at_checked(name.len().checked_sub(extension.len())?)?;
            end.eq_ignore_ascii_case(extension).then_some((stem, end, format))
        })
    }
}

#[test]
fn a_name_gets_the_format_that_it_promises_or_a_refusal() {
    for name in
        ["x.speedscope.json", "speedscope.json", "x.Trace.json", "x.otlp.pb.gz", "x.json.gz", "x.svg", "x.jfr.gz"]
    {
        assert!(check_promise(name.as_ref()).is_err() && Format::of_path(name.as_ref()).is_err(), "{name}");
    }
    for name in ["trace.json", "x.v2.json", "x.hprof.json", "x.log", "speedscope/x.json", "/dev/stdout"] {
        assert_eq!(check_promise(name.as_ref()), Ok(()), "{name}");
    }
    assert_eq!(Format::of_path("x.folded.txt".as_ref()), Ok(Format::Collapsed));
}
