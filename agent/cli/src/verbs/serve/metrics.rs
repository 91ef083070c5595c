//! The text that Prometheus scrapes.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::slice::from_ref;
use std::sync::{Arc, PoisonError};
use std::time::Instant;

use heapmon_model::profile::{Frame, Kind, Labels, Profile, Site, State, View};
use heapmon_reports::leaks::{Leaks, Survey};
use heapmon_reports::report::{Query, Top};
use heapmon_reports::scrape::{Memory, label_name};

use super::ledgers::Ledgers;
use super::site_budget::Budgets;
use super::target::{Answer, Target};

const TOP_SITES: usize = 20;
const MAX_LABEL_CHARS: usize = 250;
/// The labels of these metrics, and those that Prometheus keeps for histograms and summaries.
const OWN_LABELS: [&str; 10] =
    ["pid", "site", "view", "label", "value", "program", "jvm", "collector", "le", "quantile"];

/// A name after `heapmon_`, and its help. Names that end in `_total` are counters.
type Metric = (&'static str, &'static str);

/// Values by metric and labels. A metric's series must be written together, whichever JVMs they are from.
#[derive(Default)]
struct Series(BTreeMap<Metric, BTreeMap<String, f64>>);

pub fn exposition(jvms: &[Arc<Target>], answers: &[Answer], ledgers: &Ledgers) -> String {
    let mut series = Series::default();
    series.add(("jvms", "JVMs that answered."), "", answers.iter().flatten().count() as f64);
    for (jvm, answer) in jvms.iter().zip(answers) {
        let pid = label("pid", &jvm.pid().to_string());
        series.add(("up", "Whether the JVM's agent answered."), &pid, answer.is_ok().into());
        if let Ok(profile) = answer {
            let scrape = ledgers.scrape(from_ref(jvm), from_ref(profile), Memory::Heap);
            let budgets = &mut jvm.budgets.lock().unwrap_or_else(PoisonError::into_inner);
            series.add_jvm(&(pid + &fixed_labels(&profile.meta.labels)), profile, &scrape, budgets);
        }
    }
    series.text()
}

impl Series {
    /// Adds up, since two sites can be cut to the same label.
    fn add(&mut self, metric: Metric, labels: &str, value: f64) {
        *self.0.entry(metric).or_default().entry(labels.to_owned()).or_default() += value;
    }

    /// `pid` is the JVM's labels. Counters come from `scrape`, where folding does not make a line's total fall.
    fn add_jvm(&mut self, pid: &str, profile: &Profile, scrape: &Profile, budgets: &mut Budgets) {
        let meta = &profile.meta;
        let about = [("program", &meta.program), ("jvm", &meta.jvm), ("collector", &meta.collector)];
        let about = about.map(|(name, text)| label(name, text)).join(",");
        self.add(("jvm_info", "What runs under this pid."), &format!("{pid},{about}"), 1.0);
        self.add_health(pid, profile);
        self.add_totals(pid, profile);

        let mut withheld = 0.0;
        let survey = Survey::of(profile, &Query::default());
        if let Some(blind_spot) = survey.main().blind_spot().filter(|_| Memory::Heap.is_followed(profile)) {
            let metric = ("missable_growth_bytes_per_second", "A slower leak could have been missed so far.");
            self.add(metric, pid, blind_spot.bytes_per_second.round());
        }
        let sites =
            survey.all.iter().flat_map(|leaks| growth_figures(profile, leaks)).chain(site_figures(profile, scrape));
        for (figures, budget) in [(sites.collect(), &mut budgets.sites), (label_figures(profile), &mut budgets.labels)]
        {
            for (metric, labels, value) in figures {
                if budget.admits(&labels, Instant::now()) {
                    self.add(metric, &format!("{pid},{labels}"), value);
                } else {
                    withheld += 1.0;
                }
            }
        }
        self.add(("withheld_series", "Series of top sites left out to bound cardinality."), pid, withheld);
    }

    fn add_health(&mut self, pid: &str, profile: &Profile) {
        let stats = &profile.meta.stats;
        for (name, help, value) in [
            ("sampling", "Whether the agent is sampling.", (stats.state == State::Sampling).into()),
            (
                "interval_bytes",
                "Mean bytes between two samples.",
                stats.refined_interval_bytes.unwrap_or(stats.interval_bytes).into(),
            ),
            ("samples_total", "Samples taken.", stats.samples),
            ("dropped_samples_total", "Samples thinned out at the memory cap.", stats.dropped_samples),
            ("coarsened_samples_total", "Samples whose stack was cut at the memory cap.", stats.coarsened_samples),
            ("unattributed_samples_total", "Samples that lost their thread at the cap.", stats.unattributed_samples),
            ("collections_total", "Collection cycles seen.", stats.collections),
            ("agent_memory_bytes", "The agent's own memory.", stats.memory_bytes),
            ("agent_memory_cap_bytes", "The cap on the agent's own memory.", stats.memory_cap_bytes),
        ] {
            self.add((name, help), pid, value as f64);
        }
        for (name, help, nanos) in [
            ("sampling_seconds_total", "Time that the program's threads spent in the agent.", stats.sampling_nanos),
            ("sweeping_seconds_total", "Time that the agent's thread spent in sweeps.", stats.sweeping_nanos),
        ] {
            self.add((name, help), pid, nanos as f64 / 1e9);
        }
    }

    fn add_totals(&mut self, pid: &str, profile: &Profile) {
        let bytes = |view| profile.total(view).bytes.round();
        self.add(("allocated_bytes_total", "Estimated bytes allocated."), pid, bytes(View::Alloc));
        if !Memory::Heap.is_followed(profile) {
            return;
        }
        self.add(
            ("in_use_bytes", "Estimated bytes that survived the last collection."),
            pid,
            bytes(profile.in_use_view()),
        );
        if profile.sites.iter().any(Site::is_native) && Memory::Native.is_followed(profile) {
            self.add(("native_in_use_bytes", "Estimated native bytes in use."), pid, bytes(View::Native));
        }
        if let Some(millis) = profile.meta.last_collection_millis {
            let age = profile.meta.duration_millis.saturating_sub(millis) as f64 / 1e3;
            self.add(("collection_age_seconds", "Time since the collection that the in-use figures show."), pid, age);
        }
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for ((name, help), values) in &self.0 {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            let _ = writeln!(text, "# HELP heapmon_{name} {help}\n# TYPE heapmon_{name} {kind}");
            for (labels, value) in values {
                let labels = if labels.is_empty() { String::new() } else { format!("{{{labels}}}") };
                let _ = writeln!(text, "heapmon_{name}{labels} {value}");
            }
        }
        text
    }
}

/// The lines that `heapmon leaks` calls growing or unconfirmed.
fn growth_figures(profile: &Profile, leaks: &Leaks) -> Vec<(Metric, String, f64)> {
    let (mut figures, kind) = (Vec::new(), leaks.view.kind());
    let memory = if kind == Kind::Native { Memory::Native } else { Memory::Heap };
    let view = if kind == Kind::Heap { String::new() } else { format!(",{}", label("view", leaks.view.name())) };
    for finding in leaks.findings.iter().take(TOP_SITES).filter(|_| memory.is_followed(profile)) {
        if let Some(rate) = finding.verdict.rate() {
            let metric = if finding.verdict.is_growing() {
                ("site_growth_bytes_per_second", "Estimated growth, for the lines that keep growing.")
            } else {
                (
                    "site_unconfirmed_growth_bytes_per_second",
                    "The same, where it may be garbage that is not collected yet.",
                )
            };
            figures.push((metric, site_label(leaks.line(finding)) + &view, rate.bytes_per_second.round()));
        }
    }
    figures
}

/// The top lines, as `heapmon top` has them.
fn site_figures(profile: &Profile, scrape: &Profile) -> Vec<(Metric, String, f64)> {
    let mut figures = Vec::new();
    let [heap, native] = [Memory::Heap, Memory::Native].map(|memory| memory.is_followed(profile).then_some(profile));
    for (profile, view, metric) in [
        (heap, None, ("site_in_use_bytes", "Estimated bytes in use, for the top lines.")),
        (
            Some(scrape),
            Some(View::Alloc),
            ("site_allocated_bytes_total", "Estimated bytes allocated, for the top lines."),
        ),
        (native, Some(View::Native), ("site_native_in_use_bytes", "Estimated native bytes in use, for the top lines.")),
    ] {
        let Some(profile) = profile else { continue };
        for group in Top::of(profile, view, &Query { limit: Some(TOP_SITES), ..Query::default() }).groups {
            figures.push((
                metric,
                site_label(group.stack.first().map(|&id| profile.frame(id))),
                group.amount.bytes.round(),
            ));
        }
    }
    figures
}

/// The heaviest values of the labels that scopes gave.
fn label_figures(profile: &Profile) -> Vec<(Metric, String, f64)> {
    let mut sums = BTreeMap::<_, f64>::new();
    for site in profile.sites.iter().filter(|_| Memory::Heap.is_followed(profile)) {
        let bytes = site.total(profile.in_use_view()).bytes;
        let of_scopes =
            site.labels.iter().filter(|&(key, value)| bytes > 0.0 && profile.meta.labels.value(key) != value);
        of_scopes.for_each(|pair| *sums.entry(pair).or_default() += bytes);
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by(|a, b| b.1.total_cmp(&a.1));
    let metric = ("label_in_use_bytes", "Estimated bytes in use, for the top values of the program's labels.");
    let figure = |((key, value), bytes): (_, f64)| {
        (metric, [label("label", key), label("value", value)].join(","), bytes.round())
    };
    sums.into_iter().take(TOP_SITES).map(figure).collect()
}

/// Each with a comma before it.
fn fixed_labels(labels: &Labels) -> String {
    let mut named = BTreeMap::new();
    for (key, value) in labels.iter() {
        named.insert(label_name(key, |name| OWN_LABELS.contains(&name) || named.contains_key(name)), value);
    }
    named.iter().map(|(name, value)| format!(",{}", label(name, value))).collect()
}

fn site_label(line: Option<&Frame>) -> String {
    label("site", &line.map_or_else(|| "[unknown]".to_owned(), Frame::to_string))
}

fn label(name: &str, value: &str) -> String {
    let cut: String = value.chars().take(MAX_LABEL_CHARS).collect();
    format!("{name}=\"{}\"", cut.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

#[cfg(test)]
mod tests {
    use heapmon_model::profile::{Estimate, FrameId, Survivor};

    use super::*;

    /// The lines of one metric, for a profile in which each method holds 1,000 bytes.
    fn lines(methods: &[String], name: &str) -> Vec<String> {
        let mut profile = Profile::default();
        for (method, id) in methods.iter().zip(0..) {
            profile.frames.push(Frame::java(method, "", 0));
            profile.sites.push(Site { stack: vec![FrameId(id)], ..Site::default() });
            profile.sites[id as usize].add(View::Live, &"".into(), Estimate::of_sample(100, 10.0));
        }
        lines_of(&profile, name)
    }

    fn lines_of(profile: &Profile, name: &str) -> Vec<String> {
        let mut series = Series::default();
        series.add_jvm(&label("pid", "7"), profile, profile, &mut Budgets::default());
        series.text().lines().filter(|line| line.starts_with(name)).map(str::to_owned).collect()
    }

    #[test]
    fn a_name_cannot_end_its_label_or_its_line() {
        let lines = lines(&["a\\\"} 1\nheapmon_site_forged 🦀".to_owned()], "heapmon_site");
        assert_eq!(lines, [r#"heapmon_site_in_use_bytes{pid="7",site="a\\\"} 1\nheapmon_site_forged 🦀"} 1000"#]);
    }

    #[test]
    fn only_the_top_sites_have_series_and_the_total_has_them_all() {
        let methods: Vec<_> = (0..500).map(|index| format!("A.m{index}")).collect();
        assert_eq!(lines(&methods, "heapmon_site_in_use_bytes").len(), TOP_SITES);
        assert_eq!(lines(&methods, "heapmon_in_use_bytes"), [r#"heapmon_in_use_bytes{pid="7"} 500000"#]);
    }

    #[test]
    fn only_a_line_that_keeps_growing_has_a_rate() {
        let mut profile = Profile::default();
        let meta = &mut profile.meta;
        (meta.duration_millis, meta.last_collection_millis, meta.whole_heap_millis) =
            (100_000, Some(100_000), Some(100_000));
        for ((method, gap_millis), id) in [("A.leak", 1000), ("A.fill", 10)].into_iter().zip(0..) {
            profile.frames.push(Frame::java(method, "", 0));
            let survivors = (0..100).map(|index| Survivor { born_millis: index * gap_millis, bytes: 1000 }).collect();
            let mut site = Site { stack: vec![FrameId(id)], survivors, ..Site::default() };
            (0..100).for_each(|_| site.add(View::Cached, &"".into(), Estimate::of_sample(100, 10.0)));
            profile.sites.push(site);
        }
        let [line] = &lines_of(&profile, "heapmon_site_growth")[..] else { panic!("one line grows") };
        let rate = line.strip_prefix(r#"heapmon_site_growth_bytes_per_second{pid="7",site="A.leak"} "#).unwrap();
        assert!((950..=1050).contains(&rate.parse().unwrap()), "{line}");
        assert!(lines_of(&profile, "heapmon_site_unconfirmed").is_empty());

        let mut threads = profile.clone();
        threads.sites.iter_mut().for_each(|site| site.rows[0].view = View::Threads);
        let [of_threads] = &lines_of(&threads, "heapmon_site_growth")[..] else { panic!("one line grows") };
        assert!(of_threads.contains(r#"site="A.leak",view="threads"} "#), "{of_threads}");

        (profile.meta.whole_heap_millis, profile.meta.stats.interval_bytes) = (None, 1000);
        let unconfirmed = line.replace("site_growth", "site_unconfirmed_growth");
        assert_eq!(lines_of(&profile, "heapmon_site_unconfirmed"), [unconfirmed]);
        assert!(lines_of(&profile, "heapmon_site_growth").is_empty());
        profile.sites.remove(0);
        assert_eq!(
            lines_of(&profile, "heapmon_missable"),
            [r#"heapmon_missable_growth_bytes_per_second{pid="7"} 300"#]
        );
    }

    #[test]
    fn endless_label_values_are_withheld_and_cost_no_line_its_series() {
        let (mut series, mut budgets) = (Series::default(), Budgets::default());
        for request in 0..=300 {
            let frames = vec![Frame::java(if request < 300 { "A.steady" } else { "A.late" }, "", 0)];
            let labels = Labels::from_iter([("request", &*request.to_string())]);
            let mut site = Site { stack: vec![FrameId(0)], labels, ..Site::default() };
            site.add(View::Live, &"".into(), Estimate::of_sample(100, 10.0));
            let profile = Profile { frames, sites: vec![site], ..Profile::default() };
            series.add_jvm(&label("pid", "7"), &profile, &profile, &mut budgets);
        }
        let text = series.text();
        assert_eq!(text.matches(r#"label="request""#).count(), 200);
        assert!(text.contains(r#"site="A.late""#));
    }

    #[test]
    fn names_that_are_cut_alike_make_one_series() {
        let long = "é".repeat(MAX_LABEL_CHARS);
        let lines = lines(&[format!("{long}a"), format!("{long}b")], "heapmon_site");
        assert_eq!(lines, [format!("heapmon_site_in_use_bytes{{pid=\"7\",site=\"{long}\"}} 2000")]);
    }
}
