//! Flags that several verbs share.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use heapmon_model::format::Format;
use heapmon_model::profile::{Owner, Profile, View};
use heapmon_model::units::parse_duration;
use heapmon_reports::report::{AGED_VIEWS, Grouping, LabelFilter, Pattern, Query, drop_younger, visible};

use crate::output::{self, remark};
use crate::progress::while_waiting;

const VALUES_NAMED: usize = 8;

/// Named, since clap takes `Option<Option<_>>` for a flag whose value may be left out.
type ViewOrInUse = Option<View>;

#[derive(clap::Args)]
pub struct ViewFlag {
    /// in-use (the default), live, cached, garbage, frequent, alloc, peak, medium-lived, classes, threads, direct,
    /// native or native-alloc
    #[arg(long, value_name = "NAME", value_parser = View::parse)]
    view: Option<ViewOrInUse>,
}

impl ViewFlag {
    /// `None` means "in use".
    pub fn get(&self) -> Option<View> {
        self.view.flatten()
    }

    /// As [`Self::get`], but the default for a benchmark's profile is all that it holds: allocation.
    pub fn of(&self, profile: &Profile) -> Option<View> {
        if profile.meta.operations.is_some() { self.or(View::Alloc) } else { self.get() }
    }

    /// As [`Self::get`], with another default.
    pub fn or(&self, default: View) -> Option<View> {
        self.view.unwrap_or(Some(default))
    }
}

#[derive(Clone)]
struct By {
    grouping: Grouping,
    label_key: Option<String>,
    /// For a bare word, which may be a slip and no key.
    advice: String,
}

impl By {
    /// `label:KEY` reaches a key that is also a grouping's name.
    fn parse(text: &str) -> Result<Self, String> {
        let label = |key: &str, advice| Self { grouping: Grouping::Label, label_key: Some(key.trim().into()), advice };
        match (text.split_once([':', '=']), Grouping::parse(text)) {
            (Some((word, key)), _) if Grouping::parse(word) == Ok(Grouping::Label) => Ok(label(key, String::new())),
            (_, Ok(grouping)) => Ok(Self { grouping, label_key: None, advice: String::new() }),
            (_, Err(advice)) if text.trim().is_empty() => Err(advice),
            (_, Err(advice)) => Ok(label(text, format!(". For another grouping: {advice}"))),
        }
    }
}

#[derive(clap::Args)]
pub struct RowFlags {
    /// Group by line, method, caller, class, stack, thread, label, or one label's key [default: line; stack in JSON]
    #[arg(long, value_name = "WHAT", value_parser = By::parse)]
    by: Option<By>,
    /// A row for each method that has PATTERN in its name, with all that is allocated beneath it; may repeat
    #[arg(long, value_name = "PATTERN")]
    caller: Vec<String>,
    /// Keep only what has PATTERN in a frame, its class or its thread; * is any text; may repeat
    #[arg(long, value_name = "PATTERN")]
    filter: Vec<String>,
    /// Leave out what has PATTERN in a frame, its class or its thread; may repeat
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Keep only what has this label: tenant=acme, tenant=eu-*|us-* or tenant!=acme; may repeat
    #[arg(long, value_name = "KEY=VALUE", value_parser = LabelFilter::parse)]
    label: Vec<LabelFilter>,
    /// Count only objects that are at least DURATION old
    #[arg(long, visible_alias = "older-than", value_name = "DURATION", value_parser = parse_duration)]
    min_age: Option<Duration>,
    /// Take only the methods with PATTERN in their name for your own code, such as com.acme; may repeat
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    own: Vec<String>,
    /// Take the methods with PATTERN in their name for a library's, and charge their callers; may repeat
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    library: Vec<String>,
    /// Charge the innermost frame, instead of the line in your own code
    #[arg(long)]
    innermost: bool,
    /// Show N rows; 0 shows all [default: 20, or for leaks 10 and every suspect; all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
}

impl RowFlags {
    /// A table is for reading, so by default it is short. JSON is for scripts, so by default it is complete.
    pub fn query(&self, format: Format) -> Result<Query> {
        let (by, limit) = if format == Format::Json { (Grouping::Stack, 0) } else { (Grouping::Line, 20) };
        self.query_or(by, limit)
    }

    /// With other defaults.
    pub fn query_or(&self, by: Grouping, limit: usize) -> Result<Query> {
        let by = self.by.as_ref().map_or(if self.caller.is_empty() { by } else { Grouping::Caller }, |by| by.grouping);
        ensure!(
            self.caller.is_empty() || by == Grouping::Caller,
            "--caller groups the rows itself; leave --by out, or use --filter"
        );
        ensure!(self.min_age.is_none() || by != Grouping::Thread, "ages are not kept per thread; choose another --by");
        Ok(Query {
            by,
            min_age_millis: self.min_age.map(|age| age.as_millis() as u64),
            callers: patterns(&self.caller),
            label_key: self.by.as_ref().and_then(|by| by.label_key.clone()),
            labels: self.label.clone(),
            innermost: self.innermost,
            filters: patterns(&self.filter),
            excludes: patterns(&self.exclude),
            limit: Some(self.limit.unwrap_or(limit)).filter(|&rows| rows > 0),
        })
    }

    /// Whether any flag but `-n` was given.
    pub fn chooses_rows(&self) -> bool {
        let lists = [&self.caller, &self.filter, &self.exclude, &self.own, &self.library];
        lists.iter().any(|list| !list.is_empty())
            || !self.label.is_empty()
            || self.by.is_some()
            || self.min_age.is_some()
            || self.innermost
    }

    /// Refuses a label's key that none of the profiles has, since that is a slip more often than not. A value may be missing by right.
    pub fn check_labels(&self, profiles: &[&Profile]) -> Result<()> {
        let by = self.by.iter().filter_map(|by| Some((by.label_key.as_deref()?, &*by.advice)));
        for (key, advice) in by.chain(self.label.iter().map(|filter| (&*filter.key, ""))) {
            let known: BTreeSet<&str> = profiles.iter().flat_map(|profile| profile.label_keys()).collect();
            let known_text = match known.is_empty() {
                true => "none has any, and they come from HeapMonitor.label or the option label=KEY=VALUE".to_owned(),
                false => format!("choose from {}", Vec::from_iter(known.iter().copied()).join(", ")),
            };
            ensure!(
                known.contains(key),
                "no sample has the label '{}'; {}{advice}",
                visible(key),
                visible(&known_text)
            );
        }
        for filter in &self.label {
            let values = profiles.iter().flat_map(|profile| &profile.sites).map(|site| site.labels.value(&filter.key));
            let known: BTreeSet<&str> = values.filter(|value| !value.is_empty()).collect();
            if filter.names_none_of(&known) {
                let some = Vec::from_iter(known.iter().copied().take(VALUES_NAMED)).join(", ");
                let more = if known.len() > VALUES_NAMED { " and more" } else { "" };
                remark(&visible(&format!(
                    "No sample has that value of '{}'; there is {some}{more}. For a second key, repeat --label.",
                    filter.key
                )));
            }
        }
        Ok(())
    }

    /// Tells a profile whose code is whose.
    pub fn set_own_code(&self, profile: &mut Profile) {
        let packages = |texts: &[String]| patterns(&Vec::from_iter(texts.iter().map(|text| text.replace('/', "."))));
        let own_code = &mut profile.meta.own_code;
        (own_code.chosen, own_code.disowned) = (packages(&self.own), packages(&self.library));
        if !own_code.chosen.is_empty() && profile.frames.iter().all(|frame| own_code.owner(frame) != Owner::User) {
            profile.meta.notes.push("No frame matches --own, so rows name the innermost frame outside the JDK.".into());
        }
    }

    /// For a report that goes by ages: adds a note with `consequence`, if a filter matches a thread.
    pub fn note_threads(&self, profile: &mut Profile, consequence: &str) {
        let filters = [patterns(&self.filter), patterns(&self.exclude)].concat();
        let rows = profile.sites.iter().filter(|_| !filters.is_empty()).flat_map(|site| &site.rows);
        let threads: BTreeSet<&str> = rows.map(|row| &*row.thread).collect();
        if threads.iter().any(|thread| filters.iter().any(|pattern| pattern.matches(thread))) {
            profile.meta.notes.push(format!("Ages are not kept by thread, {consequence}."));
        }
    }

    /// As [`Self::set_own_code`], and leaves out what is too young.
    pub fn prepare(&self, profile: &mut Profile, view: Option<View>) -> Result<()> {
        self.set_own_code(profile);
        let (Some(age), view) = (self.min_age, profile.view_or_in_use(view)) else { return Ok(()) };
        ensure!(
            AGED_VIEWS.contains(&view),
            "only what is in use has an age; leave --min-age out, or choose in-use, live, classes, threads, direct or native"
        );
        ensure!(
            profile.total(view).is_empty() || profile.sites.iter().any(|site| !site.survivors.is_empty()),
            "a sum, a difference or another tool's profile has no ages; leave --min-age out"
        );
        self.note_threads(profile, "so each thread gets its site's share of old objects");
        drop_younger(profile, age.as_millis() as u64, view);
        Ok(())
    }
}

fn patterns(texts: &[String]) -> Vec<Pattern> {
    texts.iter().filter(|text| !text.trim().is_empty()).map(|text| Pattern::new(text)).collect()
}

// The flags of the verbs that save a profile.
#[derive(clap::Args)]
pub struct Files {
    /// The file to write: .pb.gz, .html, .jfr, .collapsed, .json or .txt; may repeat
    #[arg(short, long = "output", value_name = "FILE", required = true, value_parser = profile_file)]
    outputs: Vec<PathBuf>,
    #[command(flatten)]
    view: ViewFlag,
}

impl Files {
    pub fn save(&self, profile: &Profile) -> Result<()> {
        for file in &self.outputs {
            let view = match Format::of_path(file) {
                Ok(Format::Jfr) => Some(profile.view_or_in_use(self.view.or(View::Alloc))),
                _ => self.view.of(profile),
            };
            let file = while_waiting(&format!("Writing {}", file.display()), || output::save(profile, file, view))?;
            remark(&format!("Wrote {}", file.display()));
        }
        Ok(())
    }
}

pub fn profile_file(name: &str) -> Result<PathBuf, String> {
    Format::of_path(name.as_ref()).map(|_| name.into())
}
