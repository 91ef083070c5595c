//! The one option grammar of `-agentpath`, attach and `HeapMonitor.start(String)`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::choice::{choice, nearest};
use crate::format::Format;
use crate::profile::{Labels, View};
use crate::units::{parse_duration, parse_size, size_option};

/// JVMTI takes the interval as a Java `int`.
pub const MAX_INTERVAL_BYTES: u64 = i32::MAX as u64;
pub const MIN_MEMORY_BYTES: u64 = 1 << 20;
pub const MAX_MEMORY_BYTES: u64 = 64 << 30;
/// By default the agent takes no more than this part of a container's memory, down to the least that serves well.
const DEFAULT_MEMORY_DIVISOR: u64 = 32;
const LEAST_DEFAULT_MEMORY_BYTES: u64 = 4 << 20;
/// No JVM runs in less, so a smaller figure lacks its unit.
const MIN_LIMIT_BYTES: u64 = 16 << 20;
const MAX_LIMIT_BYTES: u64 = 16_384 << 30;
pub const MAX_DEPTH: u64 = 65_536;
pub const MAX_GARBAGE: u64 = 10_000_000;
pub const MAX_KEEP: u64 = 100_000;
pub const MIN_PERIOD: Duration = Duration::from_secs(1);
pub const MAX_PERIOD: Duration = Duration::from_secs(365 * 86_400);
pub const MAX_FIXED_LABELS: usize = 16;
pub const MAX_LABEL_BYTES: usize = 255;
pub const MAX_TEXT_BYTES: usize = 64 << 10;

const KEYS: [&str; 17] = [
    "interval",
    "garbage",
    "depth",
    "memory",
    "file",
    "view",
    "gc",
    "paused",
    "stacks",
    "sampler",
    "native",
    "native-interval",
    "oom",
    "limit",
    "every",
    "keep",
    "label",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StackMode {
    Auto,
    Jvmti,
    Verify,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NativeLevel {
    Off,
    Summary,
    Detail,
}

/// The memory limit before which a profile is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Cgroup,
    /// Of the process alone. The cgroup's is watched too.
    Bytes(u64),
    Off,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    pub interval_bytes: u32,
    /// Whether the user chose `interval_bytes`. If not, the agent may sample more finely.
    pub interval_is_given: bool,
    pub garbage_capacity: usize,
    pub max_depth: usize,
    pub memory_bytes: usize,
    /// Whether the user chose `memory_bytes`.
    pub memory_is_given: bool,
    /// Patterns: `%p`, `%h` and `%t` are still in them.
    pub files: Vec<PathBuf>,
    /// `None` means "in use".
    pub view: Option<View>,
    pub collect_at_exit: bool,
    pub paused: bool,
    pub stacks: StackMode,
    /// The JVM chooses the sample points, and the agent writes none of its data.
    pub plain_sampler: bool,
    pub native: NativeLevel,
    pub native_interval_bytes: u32,
    pub oom_file: Option<PathBuf>,
    pub limit: Limit,
    pub period: Option<Duration>,
    pub keep: usize,
    /// `%p` and `%h` are still in their values.
    pub labels: Labels,
}

/// One line that names the bad item and the remedy.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct OptionError(pub String);

impl Limit {
    pub fn bytes(self) -> Option<u64> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            interval_bytes: 512 << 10,
            interval_is_given: false,
            garbage_capacity: 1000,
            max_depth: 1024,
            memory_bytes: 64 << 20,
            memory_is_given: false,
            files: Vec::new(),
            view: None,
            collect_at_exit: false,
            paused: false,
            stacks: StackMode::Auto,
            plain_sampler: false,
            native: NativeLevel::Off,
            native_interval_bytes: 512 << 10,
            oom_file: Some(PathBuf::from("heapmon-%p-oom.pb.gz")),
            limit: Limit::Cgroup,
            period: None,
            keep: 24,
            labels: Labels::default(),
        }
    }
}

impl Options {
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        Self::default().with_text(text)
    }

    /// These options, changed by a comma-separated list.
    pub fn with_text(&self, text: &str) -> Result<Self, OptionError> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(OptionError(format!("the options are longer than {MAX_TEXT_BYTES} bytes; shorten them")));
        }
        self.with_items(unquote(text).split(','))
    }

    /// These options, changed by `key=value` items. Items that name files replace the earlier files.
    pub fn with_items<'a>(&self, items: impl IntoIterator<Item = &'a str>) -> Result<Self, OptionError> {
        let mut changed = Self { files: Vec::new(), ..self.clone() };
        for item in items.into_iter().map(str::trim).filter(|item| !item.is_empty()) {
            let (key, value) = item.split_once(['=', ':']).map_or((item, None), |(key, value)| (key, Some(value)));
            let key = key.trim().trim_start_matches('-').to_ascii_lowercase().replace('_', "-");
            if !KEYS.contains(&key.as_str()) {
                let advice = format!("did you mean '{}'? The options are {}", nearest(&key, &KEYS), KEYS.join(", "));
                return Err(OptionError(format!("unknown option '{}'; {advice}", excerpt(item))));
            }
            changed
                .set(&key, value.map(unquote))
                .map_err(|advice| OptionError(format!("bad option '{}': {advice}", excerpt(item))))?;
        }
        if changed.files.is_empty() {
            changed.files.clone_from(&self.files);
        }
        if changed.period.is_some() && changed.files.is_empty() {
            return Err(OptionError("'every' has nothing to write; add a file such as file=heap-%t.pb.gz".into()));
        }
        Ok(changed)
    }

    /// These options, for a process that may take `limit_bytes` in all.
    pub fn within_memory_limit(mut self, limit_bytes: Option<u64>) -> Self {
        let least_bytes = limit_bytes.into_iter().chain(self.limit.bytes()).min();
        if let Some(limit_bytes) = least_bytes.filter(|_| !self.memory_is_given) {
            let whole_mebibytes = (limit_bytes / DEFAULT_MEMORY_DIVISOR) >> 20 << 20;
            self.memory_bytes = whole_mebibytes.max(LEAST_DEFAULT_MEMORY_BYTES).min(self.memory_bytes as u64) as usize;
        }
        self
    }

    fn set(&mut self, key: &str, value: Option<&str>) -> Result<(), String> {
        match (key, value) {
            ("gc", value) => self.collect_at_exit = value.map_or(Ok(true), switch)?,
            ("paused", value) => self.paused = value.map_or(Ok(true), switch)?,
            (_, None | Some("")) => return Err(format!("it needs a value: write {key}=VALUE, or {key}:VALUE in jcmd")),
            ("interval", Some(value)) => (self.interval_bytes, self.interval_is_given) = (interval(value)?, true),
            ("native-interval", Some(value)) => self.native_interval_bytes = interval(value)?,
            ("garbage", Some(value)) => self.garbage_capacity = count(value, 0, MAX_GARBAGE)?,
            ("depth", Some(value)) => self.max_depth = count(value, 1, MAX_DEPTH)?,
            ("keep", Some(value)) => self.keep = count(value, 1, MAX_KEEP)?,
            ("memory", Some(value)) => {
                self.memory_bytes = size(value, MIN_MEMORY_BYTES, MAX_MEMORY_BYTES)? as usize;
                self.memory_is_given = true;
            }
            ("file", Some(value)) => {
                let file = output_path(value)?;
                if !self.files.contains(&file) {
                    self.files.push(file);
                }
            }
            ("label", Some(value)) => self.labels = with_label(&self.labels, value)?,
            ("view", Some(value)) => self.view = View::parse(value)?,
            ("stacks", Some(value)) => {
                self.stacks = choice(
                    value,
                    &[("auto", StackMode::Auto), ("jvmti", StackMode::Jvmti), ("verify", StackMode::Verify)],
                )?;
            }
            ("sampler", Some(value)) => self.plain_sampler = choice(value, &[("auto", false), ("jvmti", true)])?,
            ("native", Some(value)) => {
                self.native = choice(
                    value,
                    &[("off", NativeLevel::Off), ("summary", NativeLevel::Summary), ("detail", NativeLevel::Detail)],
                )?;
            }
            ("oom", Some(value)) if value.eq_ignore_ascii_case("off") => self.oom_file = None,
            ("oom", Some(value)) => self.oom_file = Some(output_path(value)?),
            ("limit", Some(value)) if value.eq_ignore_ascii_case("off") => self.limit = Limit::Off,
            ("limit", Some(value)) if value.eq_ignore_ascii_case("auto") => self.limit = Limit::Cgroup,
            ("limit", Some(value)) => self.limit = Limit::Bytes(limit(value)?),
            ("every", Some(value)) if value.eq_ignore_ascii_case("off") => self.period = None,
            ("every", Some(value)) => self.period = Some(period(value)?),
            _ => unreachable!("every key has an arm"),
        }
        Ok(())
    }
}

/// Reads a sampling interval.
pub fn interval(value: &str) -> Result<u32, String> {
    size(value, 0, MAX_INTERVAL_BYTES).map(|bytes| bytes as u32)
}

fn switch(value: &str) -> Result<bool, String> {
    let spellings = ["on", "true", "yes", "1"].map(|word| (word, true));
    choice(value, &[spellings, ["off", "false", "no", "0"].map(|word| (word, false))].concat())
}

fn size(value: &str, least: u64, most: u64) -> Result<u64, String> {
    Some(parse_size(value)?)
        .filter(|bytes| (least..=most).contains(bytes))
        .ok_or_else(|| format!("choose a size from {} to {}", size_option(least), size_option(most)))
}

/// Kubernetes writes `512Mi`.
fn limit(value: &str) -> Result<u64, String> {
    size(value.trim_end_matches(['i', 'I']), MIN_LIMIT_BYTES, MAX_LIMIT_BYTES).map_err(|advice| advice + ", or off")
}

fn count(value: &str, least: u64, most: u64) -> Result<usize, String> {
    let number = value.parse::<u64>().ok().filter(|number| (least..=most).contains(number));
    number.map(|number| number as usize).ok_or_else(|| format!("write a whole number from {least} to {most}"))
}

fn period(value: &str) -> Result<Duration, String> {
    Some(parse_duration(value)?)
        .filter(|period| (MIN_PERIOD..=MAX_PERIOD).contains(period))
        .ok_or_else(|| "choose a period from 1s to 365d".to_owned())
}

/// An empty value removes the label, so that a variable which is not set keeps no JVM from starting.
fn with_label(labels: &Labels, text: &str) -> Result<Labels, String> {
    let pair = text.split_once(['=', ':']).map(|(key, value)| (key.trim(), unquote(value)));
    let (key, value) = pair.filter(|(key, _)| !key.is_empty()).ok_or("write label=KEY=VALUE, such as label=host=%h")?;
    if text.contains(',') {
        return Err("a comma ends an option, so a fixed label cannot have one".to_owned());
    }
    let labels: Labels = labels.iter().chain([(key, value)]).collect();
    if key.len().max(value.len()) > MAX_LABEL_BYTES || labels.iter().count() > MAX_FIXED_LABELS {
        return Err(format!(
            "give at most {MAX_FIXED_LABELS} labels, with up to {MAX_LABEL_BYTES} bytes in a key or value"
        ));
    }
    Ok(labels)
}

fn output_path(value: &str) -> Result<PathBuf, String> {
    Format::of_path(Path::new(value))?;
    // No shell expands a tilde in the middle of an argument.
    let in_home = value.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    Ok(in_home.unwrap_or_else(|| PathBuf::from(value)))
}

/// jcmd and unit files hand quotes through.
fn unquote(text: &str) -> &str {
    let text = text.trim();
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// A user's text, fit to stand inside a one-line message.
fn excerpt(text: &str) -> String {
    let visible = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.chars().take(200).map(visible).collect()
}
