//! Where reports, profiles and remarks go.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, anyhow, bail};
use heapmon_model::format::{Format, check_promise};
use heapmon_model::profile::{Profile, View};
use heapmon_reports::formats::{self, Saved};
use heapmon_reports::report::{Align, Colour, Table, Tone, visible};

// The flags of every report.
#[derive(clap::Args)]
pub struct Output {
    /// Write JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Write to FILE instead of the terminal; a name that ends in .json implies --json
    #[arg(short, long = "output", value_name = "FILE", value_parser = report_file)]
    output: Option<PathBuf>,
}

fn report_file(name: &str) -> Result<PathBuf, String> {
    check_promise(name.as_ref()).map(|()| name.into())
}

impl Output {
    /// `None` means stdout.
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// What `--json` or the file's extension asks for. Any other name gets text.
    pub fn format(&self) -> Format {
        let named = self.file().and_then(|path| Format::of_path(path).ok());
        named.filter(|&format| format != Format::Text).unwrap_or(if self.json { Format::Json } else { Format::Text })
    }

    pub fn colour(&self) -> Colour {
        if self.file().is_some() { Colour::Off } else { colour_of(&io::stdout()) }
    }

    /// Writes a report as text or as JSON, whichever was asked for.
    pub fn report(
        &self,
        text: impl FnOnce(Colour) -> String,
        json: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        match self.format() {
            Format::Text => write(self.file(), |out| out.write_all(text(self.colour()).as_bytes())),
            Format::Json => write(self.file(), json),
            _ => bail!(
                "this report is a table or JSON: end the file's name in .txt or .json; `heapmon convert` and `dump` write the other formats"
            ),
        }
    }
}

/// For [`Output::report`]: `value` as indented JSON, with a final newline.
pub fn json(value: &impl serde::Serialize) -> impl FnOnce(&mut dyn Write) -> io::Result<()> {
    move |out| serde_json::to_writer_pretty(&mut *out, value).map_err(io::Error::from).and_then(|()| writeln!(out))
}

/// Colour is for terminals, and `NO_COLOR` turns it off.
pub fn colour_of(stream: &impl RawStream) -> Colour {
    if AutoStream::choice(stream) == ColorChoice::Never { Colour::Off } else { Colour::On }
}

/// Writes to `file`, or to stdout. A reader that closes its pipe early is no error.
pub fn write(file: Option<&Path>, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match file {
        Some(file) => write_file(file, fill).map(drop),
        None => unless_cut_short(formats::write_buffered(io::stdout().lock(), fill), (), Path::new("to stdout")),
    }
}

/// Returns the name that the file got.
pub fn write_file(file: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<PathBuf> {
    let saved = unless_cut_short(formats::replace_file(file, fill), Saved::AsAsked, file)?;
    saved.remark(file).inspect(|line| complain(line));
    Ok(saved.path(file).to_owned())
}

fn unless_cut_short<T>(outcome: io::Result<T>, cut_short: T, path: &Path) -> Result<T> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(cut_short),
        other => other.map_err(|error| write_error(path, error)),
    }
}

pub fn write_error(path: &Path, error: io::Error) -> anyhow::Error {
    let remedy = match error.kind() {
        ErrorKind::NotFound => "create its folder first",
        ErrorKind::StorageFull => "free some space, or choose another place",
        _ => "choose another place",
    };
    anyhow!("cannot write {}: {error}; {remedy}", path.display())
}

/// Saves a profile in the format that the file's name asks for. Returns the name that the file got.
pub fn save(profile: &Profile, file: &Path, view: Option<View>) -> Result<PathBuf> {
    let format = Format::of_path(file).map_err(anyhow::Error::msg).with_context(|| file.display().to_string())?;
    write_file(file, |out| formats::write(profile, format, view, out))
}

/// One line for the person at the terminal. It goes to stderr, so that stdout holds only results.
pub fn remark(line: &str) {
    let _ = writeln!(io::stderr(), "{}", visible(line));
}

/// As [`remark`], for an error.
pub fn complain(line: &str) {
    let _ = writeln!(io::stderr(), "{} {}", Tone::Bad.paint("heapmon:", colour_of(&io::stderr())), visible(line));
}

/// Shows what to type next: each entry is what follows `heapmon`, and what it gives.
pub fn suggest(commands: &[(String, &str)]) {
    let mut table = Table::new(&[("", Align::Left); 2]);
    for (command, purpose) in commands {
        table.row([format!("  heapmon {command}").into(), Tone::Faint.cell(format!("# {purpose}"))]);
    }
    let _ = write!(io::stderr(), "Next:\n{}", table.render(colour_of(&io::stderr())));
}
