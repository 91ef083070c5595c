//! Rows and filters by label, and labels in files.

mod common;

use common::{AWKWARD_NAME, run, samples, site};
use heapmon_model::profile::{Labels, Profile, Site, View};
use heapmon_reports::report::{Changes, Colour, Diff, Grouping, LabelFilter, Merger, Query, Top};

fn labels(text: &str) -> Labels {
    text.split(' ').filter_map(|pair| pair.split_once('=')).collect()
}

/// All at one line. Each has its labels and its KiB.
fn profile(pid: u32, fixed: &str, parts: &[(&str, u64)]) -> Profile {
    let mut profile = run(pid, 10_000);
    let line = site(&mut profile, "app.Cart.add:7", "byte[]").clone();
    let part = |&(text, count): &(&str, u64)| {
        let mut site = Site { labels: labels(text), ..line.clone() };
        site.add(View::Cached, &"main".into(), samples(count));
        site
    };
    (profile.sites, profile.meta.labels) = (parts.iter().map(part).collect(), labels(fixed));
    profile.apply_fixed_labels();
    profile
}

fn shared() -> Profile {
    let parts = [("t=t1 job=x", 64), ("t=t10 job=x", 32), ("t=t1", 16), ("t=T1", 8), ("", 4), ("t=[other]", 2)];
    profile(1, "", &[&parts[..], &[("[other]=[other]", 1)]].concat())
}

fn by(key: Option<&str>) -> Query {
    Query { by: Grouping::Label, label_key: key.map(str::to_owned), ..Query::default() }
}

fn rows(profile: &Profile, query: &Query) -> Vec<String> {
    let top = Top::of(profile, None, query);
    top.groups.iter().map(|group| format!("{} {}", group.amount.bytes / 1024.0, group.labels)).collect()
}

#[test]
fn rows_are_by_one_key_or_by_all_and_say_what_was_folded() {
    let profile = shared();
    assert_eq!(rows(&profile, &by(Some("t"))), ["80 t=t1", "32 t=t10", "8 t=T1", "4 ", "3 t=[other]"]);
    assert_eq!(rows(&profile, &by(None))[..3], ["64 job=x, t=t1", "32 job=x, t=t10", "16 t=t1"]);
    assert_eq!(rows(&profile, &Query::default()), ["127 "]);
    let text = Top::of(&profile, None, &by(Some("t"))).text(Colour::Off);
    assert!(text.contains("[no label]") && text.contains("3.00 KiB has a label whose value was folded"), "{text}");
}

#[test]
fn a_filter_matches_whole_values_and_counts_what_it_cannot_judge() {
    let profile = shared();
    for (filters, shown, doubtful) in [
        (&["t=t1"][..], 80.0, 3.0),
        (&[" t = t1 "], 80.0, 3.0),
        (&["t:t1*"], 112.0, 3.0),
        (&["t=t10|T1"], 40.0, 3.0),
        (&["t=t10", "t=T1"], 40.0, 3.0),
        (&["t=t1", "job=x"], 64.0, 3.0),
        (&["t!=t1"], 47.0, 3.0),
        (&["t"], 123.0, 0.0),
        (&["t="], 4.0, 0.0),
        (&["t=[other]"], 3.0, 0.0),
    ] {
        let query = Query {
            labels: filters.iter().map(|text| LabelFilter::parse(text).unwrap()).collect(),
            ..Query::default()
        };
        let top = Top::of(&profile, None, &query);
        assert_eq!(
            [top.shown().bytes, top.unattributed.bytes()],
            [shown, doubtful].map(|kib| kib * 1024.0),
            "{filters:?}"
        );
    }
    assert!(LabelFilter::parse("=x").unwrap_err().contains("KEY=VALUE"));
}

#[test]
fn fixed_labels_survive_a_merge_and_yield_to_a_scope() {
    let mut merger = Merger::default();
    merger.add(profile(1, "host=a zone=z", &[("t=1", 8), ("host=inner", 1)]));
    merger.add(profile(2, "host=b zone=z", &[("t=1", 4), ("t=2", 2)]));
    let sum = merger.finish();
    assert_eq!(rows(&sum, &by(Some("host"))), ["8 host=a", "6 host=b", "1 host=inner"]);
    assert_eq!(rows(&sum, &by(Some("t"))), ["12 t=1", "2 t=2", "1 "]);
    assert_eq!(sum.meta.labels, labels("zone=z"));
}

#[test]
fn a_diff_lines_up_lines_and_tenants_across_hosts() {
    let before = profile(1, "host=a", &[("t=1", 100), ("t=2", 100)]);
    let after = profile(2, "host=b", &[("t=1", 100), ("t=2", 400)]);
    let diff = Diff::of(&before, &after, None);
    let changes = |query: Query| -> Vec<_> {
        let groups = Changes::of(&before, &after, &diff, &query).groups;
        groups.iter().map(|group| format!("{} {}", group.amount.bytes() / 1024.0, group.labels)).collect()
    };
    assert_eq!(changes(by(Some("t"))), ["300 t=2", "0 t=1"]);
    assert_eq!(changes(Query { by: Grouping::Stack, ..Query::default() }), ["300 "]);
}

#[test]
fn a_label_stays_text_in_a_table() {
    let mut profile = profile(1, "", &[("", 1)]);
    profile.meta.labels = [(AWKWARD_NAME, AWKWARD_NAME)].into_iter().collect();
    profile.apply_fixed_labels();
    let text = Top::of(&profile, None, &by(None)).text(Colour::Off);
    assert_eq!(text.matches(r"a</script>;b\n\u{1b}[31m\u{202e}😀").count(), 4, "{text}");
}
