//! The statuses of a gate, and what goes with them.

use std::fs;
use std::process::Output;

use heapmon_model::profile::{Estimate, Frame, FrameId, Profile, Site, View};
use heapmon_reports::formats::write_file;
use serde_json::Value;

use crate::{Workplace, assert_fails, stdout_of};

/// Saves a run that has so many samples of 1 KiB at one line.
fn save(place: &Workplace, name: &str, samples: u64, operations: Option<u64>) {
    let mut site = Site { stack: vec![FrameId(0)], class: "byte[]".into(), ..Site::default() };
    site.add(View::Alloc, &"main".into(), (0..samples).map(|_| Estimate::of_sample(32, 32.0)).sum());
    let frames = vec![Frame::java("app.Main.fill", "Main.java", 7)];
    let mut profile = Profile { frames, sites: vec![site], ..Profile::default() };
    (profile.meta.stats.interval_bytes, profile.meta.operations) = (1024, operations);
    fs::create_dir_all(place.path(name).parent().unwrap()).unwrap();
    write_file(&profile, &place.path(name), None).unwrap();
}

/// Returns stdout and stderr.
#[track_caller]
fn exits_with(status: i32, place: &Workplace, arguments: &str) -> [String; 2] {
    let Output { status: found, stdout, stderr } = place.heapmon(arguments).output().unwrap();
    let streams = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(found.code(), Some(status), "{arguments}: {streams:?}");
    streams
}

#[test]
fn diff_exits_by_its_gate_in_every_format_and_with_0_without_one() {
    let place = Workplace::new();
    save(&place, "a.pb.gz", 1000, None);
    save(&place, "b.pb.gz", 2000, None);
    let diff = |status, rest: &str| exits_with(status, &place, &format!("diff a.pb.gz b.pb.gz --view alloc {rest}"));
    assert!(diff(0, "")[0].starts_with("Change"));
    assert!(diff(0, "--fail-above 2m")[0].starts_with("Passed"));
    assert!(diff(4, "--fail-above 100%")[0].contains("times as long"));
    assert!(diff(3, "--fail-above 5%")[0].contains("\n  +1000 KiB at app.Main.fill(Main.java:7)\n"));
    assert!(diff(3, "--fail-above 5% --markdown")[0].starts_with("**Failed"));
    assert!(diff(0, "--fail-above 20% --operations 1,000:2_000")[0].starts_with("Passed: allocation per operation"));
    for (file, content) in
        [("x.md", "| CHANGE |"), ("x.json", r#""outcome": "failed""#), ("x.html", "<html"), ("x.txt", "Failed")]
    {
        assert!(diff(3, &format!("--fail-above 5% -o {file}"))[1].contains("Main.java:7"), "{file}");
        assert!(fs::read_to_string(place.path(file)).unwrap().contains(content), "{file}");
    }
}

#[test]
fn folders_are_compared_by_name_and_the_worst_decides() {
    let place = Workplace::new();
    for (name, samples, operations) in [
        ("main/same.pb.gz", 10_000, 1000),
        ("branch/same.pb.gz", 20_000, 2000),
        ("main/worse.pb.gz", 10_000, 1000),
        ("branch/worse.pb.gz", 10_000, 500),
        ("main/gone.pb.gz", 1, 1),
        ("branch/new.pb.gz", 1, 1),
    ] {
        save(&place, name, samples, Some(operations));
    }
    let [text, _] = exits_with(3, &place, "diff main branch --fail-above 5%");
    let heads: Vec<_> = text.lines().filter(|line| line.contains(".pb.gz")).collect();
    assert_eq!(heads, ["Only before: gone.pb.gz", "Only after: new.pb.gz", "== worse.pb.gz", "== same.pb.gz"]);
    let [json, _] = exits_with(0, &place, "diff main branch --fail-above 20k --json");
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(
        (&json["outcome"], &json["profiles"]["worse.pb.gz"]["total"]["bytes"]),
        (&"passed".into(), &10_240.0.into())
    );
    assert!(stdout_of(&mut place.heapmon("top main/same.pb.gz")).contains("PER OP"));
}

#[test]
fn a_gate_that_cannot_be_set_up_says_why() {
    let place = Workplace::new();
    save(&place, "a.pb.gz", 10, None);
    save(&place, "some/b.pb.gz", 10, Some(5));
    fs::create_dir(place.path("empty")).unwrap();
    for (arguments, phrase) in [
        ("a.pb.gz a.pb.gz --fail-above lots", "such as 5%"),
        ("a.pb.gz a.pb.gz --fail-above -5%", "such as 5%"),
        ("a.pb.gz a.pb.gz --operations 0", "above 0"),
        ("a.pb.gz a.pb.gz --operations 5000,4800", "5000:4800"),
        ("a.pb.gz a.pb.gz --operations 5 --view in-use", "view alloc"),
        ("a.pb.gz a.pb.gz --markdown -o x.html", ".md"),
        ("a.pb.gz some/b.pb.gz", "--operations"),
        ("a.pb.gz some", "two folders"),
        ("empty some --fail-above 5%", "same name"),
    ] {
        assert_fails(&mut place.heapmon(&format!("diff {arguments}")), &[phrase]);
    }
}
