//! Scrapes, one after another, through Alloy's delta code and the rules of Pyroscope and Parca: see `stores/`.

mod common;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use heapmon_model::format::Format;
use heapmon_model::native::NativeReport;
use heapmon_model::profile::markers::{OTHER_FRAMES, OTHER_LABEL};
use heapmon_model::profile::{Estimate, Frame, FrameId, Labels, Profile, Site, State, View};
use heapmon_reports::formats::{Served, render, render_served};
use heapmon_reports::scrape::{DEFAULT_LABEL_SETS, Ledger, Memory, Settings};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde::Deserialize;

use common::{AWKWARD_NAME, has_tool, run, service};

const KIB: i64 = 1024;
const HEAP: Settings = Settings { memory: Memory::Heap, max_label_sets: DEFAULT_LABEL_SETS };
const NATIVE: Settings = Settings { memory: Memory::Native, ..HEAP };

/// A run's KiB, allocated and in use, by stack and labels. They are such as `a.B.put:12 a.B.main:3` and `tenant=a id=7`.
#[derive(Default, Clone)]
struct Agent {
    sites: BTreeMap<(String, String), [i64; 2]>,
    pid: u32,
    profiles: u64,
}

impl Agent {
    fn add(&mut self, stack: &str, labels: &str, allocated: i64, in_use: i64) {
        let site = self.sites.entry((stack.to_owned(), labels.to_owned())).or_default();
        *site = [site[0] + allocated, site[1] + in_use];
    }

    fn profile(&mut self, memory: Memory) -> Profile {
        self.profiles += 1;
        let (mut profile, mut ids) = (run(self.pid, 1000 * self.profiles), BTreeMap::new());
        profile.meta.native = (memory == Memory::Native).then(NativeReport::default);
        for ((stack, labels), amounts) in &self.sites {
            let stack = stack.split_terminator(' ').map(|frame| {
                let frame = frame.rsplit_once(':').map_or_else(
                    || Frame::marker(OTHER_FRAMES),
                    |(function, line)| Frame::java(function, "A.java", line.parse().unwrap()),
                );
                *ids.entry(frame).or_insert_with_key(|frame| {
                    profile.frames.push(frame.clone());
                    FrameId(profile.frames.len() as u32 - 1)
                })
            });
            let labels: Labels = labels.split(' ').filter_map(|pair| pair.split_once('=')).collect();
            let mut site = Site { stack: stack.collect(), class: "byte[]".into(), labels, ..Site::default() };
            for (view, &kib) in [memory.allocated(), memory.in_use(&profile)].into_iter().zip(amounts) {
                let (objects, bytes) = (32.0 * kib as f64, (KIB * kib) as f64);
                site.add(view, &"main".into(), Estimate { objects, bytes, ..Estimate::default() });
            }
            profile.sites.push(site);
        }
        profile
    }
}

/// What `heapmon serve` has sent for one address.
#[derive(Default)]
struct Target {
    ledger: Ledger,
    bodies: Vec<Vec<u8>>,
}

impl Target {
    fn scrape(&mut self, profiles: impl IntoIterator<Item = Profile>, settings: Settings) {
        let unix_millis = UNIX_EPOCH.elapsed().unwrap().as_millis() as u64 + self.bodies.len() as u64;
        let scrape = self.ledger.scrape(&Vec::from_iter(profiles.into_iter().map(Arc::new)), settings, unix_millis);
        let is_native = settings.memory == Memory::Native;
        self.bodies.push(render_served(
            &scrape,
            None,
            Served { unix_millis, duration_millis: 0, is_native, is_full: false },
        ));
    }

    fn scrape_heap(&mut self, agent: &mut Agent) {
        self.scrape([agent.profile(Memory::Heap)], HEAP);
    }

    /// No scrape may break a rule. `None` without Go.
    fn stored(&self) -> Option<Vec<Stored>> {
        let stored = stores(&self.bodies)?;
        stored.iter().enumerate().for_each(|(index, one)| assert_eq!(one.broken, [""; 0], "scrape {index}"));
        Some(stored)
    }
}

#[derive(Deserialize)]
struct Stored {
    broken: Vec<String>,
    parca: Vec<Row>,
    pyroscope: Vec<Row>,
    series: usize,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    line: String,
    root: String,
    labels: BTreeMap<String, String>,
    objects: i64,
    allocated: i64,
    in_use: i64,
}

impl Row {
    fn has(&self, key: &str, value: &str) -> bool {
        self.labels.get(key).is_some_and(|found| found == value)
    }
}

fn stores(bodies: &[Vec<u8>]) -> Option<Vec<Stored>> {
    has_tool("go", "version").then_some(())?;
    let folder = tempfile::tempdir().unwrap();
    let files = Vec::from_iter((0..bodies.len()).map(|index| folder.path().join(index.to_string())));
    files.iter().zip(bodies).for_each(|(file, body)| fs::write(file, body).unwrap());
    let output = Command::new("go").args(["-C", "tests/stores", "run", "."]).args(&files).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(serde_json::from_slice(&output.stdout).unwrap())
}

/// The KiB that Pyroscope has counted as allocated, over all scrapes.
fn counted(stored: &[Stored], is_wanted: impl Fn(&Row) -> bool) -> i64 {
    let rows = || stored.iter().flat_map(|one| &one.pyroscope).filter(|row| is_wanted(row));
    let bytes = rows().map(|row| row.allocated).sum::<i64>();
    assert_eq!((bytes % KIB, rows().map(|row| 32 * row.objects).sum::<i64>()), (0, bytes));
    bytes / KIB
}

/// The KiB that are allocated and in use.
fn sums(rows: &[Row], is_wanted: impl Fn(&Row) -> bool) -> [i64; 2] {
    let rows = || rows.iter().filter(|row| is_wanted(row));
    [rows().map(|row| row.allocated).sum::<i64>() / KIB, rows().map(|row| row.in_use).sum::<i64>() / KIB]
}

/// More of everything than a store takes.
fn oversized() -> Agent {
    let mut agent = Agent::default();
    for path in 0..20_000 {
        let name = "handleRequest".repeat(12);
        agent.add(&format!("a.Leaf.make:{} a.Generated{path}.{name}:1 a.Main.main:1", path % 50 + 1), "", 1, path % 2);
    }
    agent.add(&format!("a.Deep.make:1 {}", "a.Deep.recurse:2 ".repeat(1023)), "", 50_000, 1);
    agent.add(&format!("a.{}:1", "é".repeat(40_000)), "", 50_000, 1);
    agent.add("", "", 50_000, 1);
    let many: String = (0..40).map(|key| format!("key{key}=v ")).collect();
    let awkward = format!("{AWKWARD_NAME}=a http.route=b http_route=c 9=d __name__=e job=f long={}", "é".repeat(3000));
    [many, awkward].iter().for_each(|labels| agent.add("a.Labelled.make:1", labels, 50_000, 1));
    agent
}

#[test]
fn a_saved_profile_breaks_the_rules_that_a_scrape_keeps() {
    let mut profile = oversized().profile(Memory::Heap);
    profile.meta.native = Some(NativeReport::default());
    profile.meta.notes.push("executableInfo=1".to_owned());
    let bodies = [profile, service()].map(|profile| render(&profile, Format::Pprof, None));
    let Some(stored) = stores(&bodies[..1]) else { return };
    let expected = "a bad label name; a bad label value; a bad symbol; a label that the target overrules; a stack is cut; \
                    older than an hour; over 16,000 samples; over 30 label names; over 4 MiB; over the burst of 2 MiB; \
                    a comment that describes an executable; a sample with no stack; taken for a delta; Alloy fails";
    assert_eq!(stored[0].broken.join("; "), expected);

    let stored = stores(&[bodies[1].clone(), render(&run(1, 1000), Format::Pprof, None), bodies[1].clone()]).unwrap();
    assert!(stored[2].broken.contains(&"time did not go on".to_owned()));
}

#[test]
fn a_profile_of_any_size_fits_with_right_totals_and_leaves_room_for_what_comes_late() {
    let (mut agent, mut target) = (oversized(), Target::default());
    target.scrape_heap(&mut agent);
    agent.sites.values_mut().for_each(|[allocated, _]| *allocated += 2);
    agent.add("a.Late.churn:7 a.Late.run:1", "", 3000, 0);
    agent.add("a.Late.leak:9 a.Late.run:1", "", 2, 2);
    target.scrape_heap(&mut agent);

    let Some(stored) = target.stored() else { return };
    let total = |column: usize| agent.sites.values().map(|amounts| amounts[column]).sum::<i64>();
    assert_eq!(sums(&stored[1].parca, |_| true), [total(0), total(1)]);
    assert_eq!(counted(&stored, |_| true), 2 * 20_005 + 3002);
    assert_eq!(sums(&stored[1].pyroscope, |_| true)[1], total(1));
    assert_eq!(counted(&stored, |row| row.line == "a.Leaf.make:1"), 2 * 400, "a line keeps what its stacks lose");
    assert!(counted(&stored, |row| row.root == "[other stacks]:0") > 0);
    assert_eq!(counted(&stored, |row| row.line == "a.Deep.make:1" && row.root == "[truncated]:0"), 2);
    assert_eq!(counted(&stored, |row| row.line == "a.Late.churn:7" && row.root == "a.Late.run:1"), 3000);
    assert_eq!(sums(&stored[1].pyroscope, |row| row.line == "a.Late.leak:9" && row.root == "a.Late.run:1")[1], 2);
    let renamed = [("http_route", "c"), ("exported_http_route", "b"), ("exported_job", "f"), ("exported_9", "d")];
    assert_eq!(counted(&stored, |row| renamed.iter().all(|(key, value)| row.has(key, value))), 2);
    assert_eq!(counted(&stored, |row| row.has("other_labels", OTHER_LABEL) && row.labels.len() == 16), 2);
}

#[test]
fn two_lines_of_one_method_stay_apart_however_frames_are_numbered() {
    let (mut agent, mut target) = (Agent::default(), Target::default());
    for round in 0..3 {
        agent.add("a.B.make:5", "", 100, 0);
        agent.add("a.B.make:8", "", 900, 0);
        agent.add(&format!("a.A.first:{}", 9 - round), "", 1, 0);
        // Nothing carries over but the addresses.
        target.ledger = Ledger::default();
        target.scrape_heap(&mut agent);
    }
    let Some(stored) = target.stored() else { return };
    assert_eq!(["a.B.make:5", "a.B.make:8"].map(|line| counted(&stored, |row| row.line == line)), [200, 1800]);
}

#[test]
fn history_that_the_agent_folds_is_not_counted_again() {
    let (mut agent, mut target, mut random) = (Agent::default(), Target::default(), SmallRng::seed_from_u64(1));
    let mut truth = BTreeMap::<(u32, &str), i64>::new();
    target.scrape_heap(&mut agent);
    for _ in 0..30 {
        for _ in 0..200 {
            let (line, tenant) = (random.random_range(1..4), ["a", "b"][random.random_range(0..2)]);
            let (caller, id, kib) = (random.random_range(1..9), random.random_range(0..3), random.random_range(1..50));
            let stack = format!("java.util.Arrays.copyOf:{line} a.B.make:{line} a.B.call:{caller}");
            agent.add(&stack, &format!("id={id} tenant={tenant}"), kib, 0);
            *truth.entry((line, tenant)).or_default() += kib;

            // A site's history goes to a shorter stack, or to fewer labels. It may then begin again.
            let (stack, labels) = agent.sites.keys().nth(random.random_range(0..agent.sites.len())).unwrap().clone();
            let heir = match random.random_range(0..8) {
                0 => (format!("{} cap", Vec::from_iter(stack.split(' ').take(2)).join(" ")), labels.clone()),
                1 => (stack.clone(), format!("id={OTHER_LABEL} {}", labels.split_once(' ').unwrap().1)),
                _ => continue,
            };
            if !stack.ends_with("cap") && !labels.contains(OTHER_LABEL) {
                let [history, _] = agent.sites.remove(&(stack, labels)).unwrap();
                agent.add(&heir.0, &heir.1, history, 0);
            }
        }
        target.scrape_heap(&mut agent);
    }
    let Some(stored) = target.stored() else { return };
    for (&(line, tenant), &kib) in &truth {
        let line = format!("java.util.Arrays.copyOf:{line}");
        assert_eq!(counted(&stored, |row| row.line == line && row.has("tenant", tenant)), kib, "{line} {tenant}");
    }
    assert_eq!(sums(&stored[30].parca, |_| true)[0], truth.values().sum::<i64>());
}

#[test]
fn history_that_loses_its_line_or_changes_its_name_is_not_counted_again() {
    let (mut agent, mut target) = (Agent::default(), Target::default());
    let rounds: [&[(&str, i64)]; 3] = [
        &[("a.B.light:1 a.B.run:1", 10), ("a.B.other:1 cap", 5), ("a.B.old:1", 70), ("a.B.steady:1", 100)],
        &[("cap", 12), ("a.B.other:1 cap", 25), ("a.B.old:1", 70), ("a.B.steady:1", 200)],
        &[("cap", 12), ("a.B.other:1 cap", 25), ("a.B.renamed:1", 73), ("a.B.steady:1", 300)],
    ];
    for sites in rounds {
        agent.sites.clear();
        sites.iter().for_each(|&(stack, kib)| agent.add(stack, "", kib, 0));
        target.scrape_heap(&mut agent);
    }
    let Some(stored) = target.stored() else { return };
    let lines = [&format!("{OTHER_FRAMES}:0"), "a.B.other:1", "a.B.renamed:1", "a.B.steady:1"];
    assert_eq!(lines.map(|line| counted(&stored, |row| row.line == line)), [2, 20, 3, 200]);
}

#[test]
fn endless_label_values_make_few_series_and_cost_no_tenant_its_total() {
    let (mut agent, mut target) = (Agent::default(), Target::default());
    target.scrape_heap(&mut agent);
    for round in 0..20 {
        // Ids trickle in at first, and tenants join late.
        for request in 0..round * round {
            let tenant = request % (1 + round / 2);
            agent.add("a.B.make:1", &format!("host=h id={round}-{request} tenant={tenant}"), 10, 1);
        }
        agent.add("a.B.make:1", "host=h id=heavy tenant=0", 5000, 0);
        target.scrape_heap(&mut agent);
    }
    target.scrape([agent.profile(Memory::Heap)], Settings { max_label_sets: 0, ..HEAP });

    let Some(stored) = target.stored() else { return };
    assert!(stored[20].series <= 4 * DEFAULT_LABEL_SETS, "{}", stored[20].series);
    for tenant in (0..10).map(|tenant| tenant.to_string()) {
        let sites = || agent.sites.iter().filter(|((_, labels), _)| labels.ends_with(&format!("tenant={tenant}")));
        let truth = [0, 1].map(|column| sites().map(|(_, amounts)| amounts[column]).sum::<i64>());
        let is_its = |row: &Row| row.has("tenant", &tenant) && row.has("host", "h");
        assert_eq!([counted(&stored, is_its), sums(&stored[20].pyroscope, is_its)[1]], truth, "tenant {tenant}");
    }
    assert_eq!(counted(&stored, |row| row.has("id", "heavy")), 20 * 5000);
    assert!(stored[21].pyroscope.iter().all(|row| row.labels.is_empty()));
}

/// The KiB that each set of labels has in use.
fn in_use_by_labels(scrape: &Profile) -> BTreeMap<String, i64> {
    let mut sums = BTreeMap::new();
    for site in scrape.sites.iter().filter(|site| site.total(View::Live).bytes > 0.0) {
        *sums.entry(site.labels.to_string()).or_default() += site.total(View::Live).bytes as i64 / KIB;
    }
    sums
}

#[test]
fn labels_are_whole_where_they_fit_and_else_the_key_with_the_fewest_values_is() {
    for (tenants, endpoints, is_whole) in [(3, 10, true), (30, 10, false), (45, 100, false)] {
        let mut agent = Agent::default();
        for (tenant, endpoint) in (0..tenants).flat_map(|tenant| (0..endpoints).map(move |endpoint| (tenant, endpoint)))
        {
            agent.add("a.B.make:1", &format!("request={tenant}-{endpoint} tenant={tenant}"), 1, 1);
        }
        let sums = in_use_by_labels(&Ledger::default().scrape(&[Arc::new(agent.profile(Memory::Heap))], HEAP, 0));
        assert_eq!(sums.keys().all(|labels| !labels.contains(OTHER_LABEL)), is_whole);
        for tenant in 0..tenants {
            let its = sums.iter().filter(|(labels, _)| labels.ends_with(&format!("tenant={tenant}")));
            assert_eq!(its.map(|(_, kib)| kib).sum::<i64>(), endpoints, "tenant {tenant} of {tenants}");
        }
    }
}

#[test]
fn the_labels_of_a_jvm_that_has_gone_give_up_their_place_after_an_hour() {
    let mut ledger = Ledger::default();
    let mut labels_at = |pid, minutes: u64| {
        let mut agent = Agent { pid, ..Agent::default() };
        agent.add("a.B.make:1", &format!("pod={pid}"), 1, 1);
        let settings = Settings { max_label_sets: 2, ..HEAP };
        let scrape = ledger.scrape(&[Arc::new(agent.profile(Memory::Heap))], settings, minutes * 60_000);
        in_use_by_labels(&scrape).into_keys().collect::<String>()
    };
    assert_eq!([labels_at(1, 0), labels_at(2, 59), labels_at(2, 60)], ["pod=1", "other_labels=[other]", "pod=2"]);
}

#[test]
fn programs_that_follow_each_other_do_not_use_up_the_room() {
    let mut ledger = Ledger::default();
    let totals = (1..=9).map(|pid| {
        let mut agent = Agent { pid, ..Agent::default() };
        (0..200).for_each(|path| agent.add(&format!("a.P{pid}.{}{path}:1 a.Main.main:1", "m".repeat(900)), "", 5, 0));
        ledger.scrape(&[Arc::new(agent.profile(Memory::Heap))], HEAP, 0).total(View::Alloc).bytes as i64 / KIB
    });
    let totals = Vec::from_iter(totals);
    assert!(totals[1] == 2000 && totals[1..].contains(&1000), "they go on, and then begin again: {totals:?}");
}

#[test]
fn endless_label_names_make_few_series() {
    let (mut agent, mut target) = (Agent::default(), Target::default());
    target.scrape_heap(&mut agent);
    (0..500).for_each(|key| agent.add("a.B.make:1", &format!("key{key}=v"), 1, 0));
    target.scrape_heap(&mut agent);
    let Some(stored) = target.stored() else { return };
    assert_eq!((stored[1].series, counted(&stored, |_| true)), (4 * DEFAULT_LABEL_SETS, 500));
}

#[test]
fn totals_go_on_when_a_jvm_exits_or_sampling_stops_and_starts_afresh() {
    let profile = |pid, run_id, duration_millis, kib| {
        let mut agent = Agent { pid, ..Agent::default() };
        agent.add("a.B.make:1", "", kib, 7);
        let mut profile = agent.profile(Memory::Heap);
        (profile.meta.run_id, profile.meta.duration_millis) = (run_id, duration_millis);
        profile
    };
    let mut stopped = profile(1, 1, 3000, 130);
    stopped.meta.stats.state = State::Stopped;
    let mut target = Target::default();
    target.scrape([profile(1, 1, 1000, 100), profile(2, 1, 1000, 500)], HEAP);
    target.scrape([profile(1, 1, 2000, 120)], HEAP);
    // A request that was overtaken.
    target.scrape([profile(1, 1, 1500, 110), profile(2, 1, 1000, 500)], HEAP);
    target.scrape([stopped], HEAP);
    target.scrape([profile(1, 2, 1000, 4)], HEAP);

    let Some(stored) = target.stored() else { return };
    let figures = |rows: fn(&Stored) -> &[Row]| Vec::from_iter(stored.iter().map(|one| sums(rows(one), |_| true)));
    assert_eq!(figures(|one| &one.parca), [[600, 14], [620, 7], [620, 14], [630, 0], [634, 7]]);
    assert_eq!(figures(|one| &one.pyroscope)[1..], [[20, 7], [0, 14], [10, 0], [4, 7]]);
}

#[test]
fn native_memory_has_scrapes_of_its_own_which_outlast_its_tracking() {
    let (mut heap, mut native) = (Target::default(), Target::default());
    for (started_millis, kib) in [(0, 100), (0, 150), (9, 200)] {
        let mut agent = Agent::default();
        agent.add("a.Zip.init:1", "", kib, 3);
        let mut profile = agent.profile(Memory::Native);
        profile.meta.native = Some(NativeReport { started_millis, ..NativeReport::default() });
        common::site(&mut profile, "a.B.make:1", "byte[]").add(View::Alloc, &"".into(), common::samples(kib as u64));
        heap.scrape([profile.clone()], HEAP);
        native.scrape([profile], NATIVE);
    }
    let (Some(heap), Some(native)) = (heap.stored(), native.stored()) else { return };
    assert_eq!((counted(&heap, |_| true), sums(&heap[2].parca, |row| row.line == "a.B.make:1")), (100, [200, 0]));
    assert_eq!((counted(&native, |_| true), sums(&native[2].parca, |row| row.line == "a.Zip.init:1")), (250, [350, 3]));
}

#[test]
fn a_change_has_what_was_allocated_meanwhile_whatever_was_folded() {
    let mut agent = Agent::default();
    agent.add("a.B.make:1 a.B.run:1", "", 100, 0);
    agent.add("a.B.keep:1", "", 50, 50);
    let earlier = Arc::new(agent.profile(Memory::Heap));
    agent.sites.clear();
    agent.add("a.B.make:1 cap", "", 103, 0);
    agent.add("a.B.keep:1", "", 60, 20);
    let change = Ledger::change(&[earlier], &[Arc::new(agent.profile(Memory::Heap))], HEAP);
    let kib = |site: &Site| [View::Alloc, View::Live].map(|view| site.total(view).bytes as i64 / KIB);
    let figures = change.sites.iter().map(|site| (&*change.frame(site.stack[0]).function, kib(site)));
    assert_eq!(BTreeMap::from_iter(figures), BTreeMap::from([("a.B.keep", [10, -30]), ("a.B.make", [3, 0])]));
}
