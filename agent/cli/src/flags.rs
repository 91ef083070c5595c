//! Flags that several verbs share.

use std::path::PathBuf;

use anyhow::Result;
use heapmon_model::format::Format;
use heapmon_model::profile::{Profile, View};
use heapmon_reports::report::{Grouping, Pattern, Query};

use crate::output::{self, remark};
use crate::progress::while_waiting;

/// Named, since clap takes `Option<Option<_>>` for a flag whose value may be left out.
type ViewOrInUse = Option<View>;

#[derive(clap::Args)]
pub struct ViewFlag {
    /// in-use (the default), live, cached, garbage, frequent, alloc, peak, medium-lived, native or native-alloc
    #[arg(long, value_name = "NAME", value_parser = View::parse)]
    view: Option<ViewOrInUse>,
}

impl ViewFlag {
    /// `None` means "in use".
    pub fn get(&self) -> Option<View> {
        self.view.flatten()
    }

    /// As [`Self::get`], with another default.
    pub fn or(&self, default: View) -> Option<View> {
        self.view.unwrap_or(Some(default))
    }
}

#[derive(clap::Args)]
pub struct RowFlags {
    /// Group by line, method, caller, class, stack or thread [default: line; stack in JSON]
    #[arg(long, value_name = "WHAT", value_parser = Grouping::parse)]
    by: Option<Grouping>,
    /// A row for each method that has PATTERN in its name, with all that is allocated beneath it; may repeat
    #[arg(long, value_name = "PATTERN")]
    caller: Vec<String>,
    /// Keep only what has PATTERN in a frame, its class or its thread; * is any text; may repeat
    #[arg(long, value_name = "PATTERN")]
    filter: Vec<String>,
    /// Leave out what has PATTERN in a frame, its class or its thread; may repeat
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Charge the innermost frame, instead of the line in your own code
    #[arg(long)]
    innermost: bool,
    /// Show N rows; 0 shows all [default: 20; all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

impl RowFlags {
    /// A table is for reading, so by default it is short. JSON is for scripts, so by default it is complete.
    pub fn query(&self, format: Format) -> Query {
        let (by, limit) = if format == Format::Json { (Grouping::Stack, 0) } else { (Grouping::Line, 20) };
        let patterns = |texts: &[String]| {
            texts.iter().filter(|text| !text.trim().is_empty()).map(|text| Pattern::new(text)).collect()
        };
        Query {
            by: self.by.unwrap_or(if self.caller.is_empty() { by } else { Grouping::Caller }),
            callers: patterns(&self.caller),
            innermost: self.innermost,
            filters: patterns(&self.filter),
            excludes: patterns(&self.exclude),
            limit: Some(self.limit.unwrap_or(limit)).filter(|&rows| rows > 0),
        }
    }
}

// The flags of the verbs that save a profile.
#[derive(clap::Args)]
pub struct Files {
    /// The file to write: .pb.gz, .html, .collapsed, .json or .txt; may repeat
    #[arg(short, long = "output", value_name = "FILE", required = true, value_parser = profile_file)]
    outputs: Vec<PathBuf>,
    #[command(flatten)]
    view: ViewFlag,
}

impl Files {
    pub fn save(&self, profile: &Profile) -> Result<()> {
        for file in &self.outputs {
            let file =
                while_waiting(&format!("Writing {}", file.display()), || output::save(profile, file, self.view.get()))?;
            remark(&format!("Wrote {}", file.display()));
        }
        Ok(())
    }
}

pub fn profile_file(name: &str) -> Result<PathBuf, String> {
    Format::of_path(name.as_ref()).map(|_| name.into())
}
