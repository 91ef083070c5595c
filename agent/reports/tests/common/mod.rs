//! Profiles to test with.
#![allow(dead_code, reason = "each test file uses its own part of this")]

use heapmon_model::profile::{
    Estimate, Frame, FrameId, FrameKind, HistoryPoint, Lifetimes, Meta, Profile, Row, Site, State, Stats, Survivor,
    TimelinePoint, TrafficPoint, View,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

pub const KIB: f64 = 1024.0;
pub const AWKWARD_NAME: &str = "a</script>;b\n\u{1b}[31m\u{202e}😀";

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// A run that has seen a collection, and has no sites yet.
pub fn run(pid: u32, duration_millis: u64) -> Profile {
    let stats = Stats { state: State::Sampling, interval_bytes: 1024, samples: 1, collections: 4, ..Stats::default() };
    let meta = Meta {
        pid,
        program: "app.Main".into(),
        started_unix_millis: 1_700_000_000_000,
        duration_millis,
        last_collection_millis: Some(duration_millis - 500),
        stats,
        ..Meta::default()
    };
    Profile { meta, ..Profile::default() }
}

/// `count` samples of 32-byte objects, each standing for 1 KiB.
pub fn samples(count: u64) -> Estimate {
    (0..count).map(|_| Estimate::of_sample(32, 32.0)).sum()
}

/// Finds or adds a site. `stack` is such as `app.Cache.put:12 app.Main.main:3`.
pub fn site<'a>(profile: &'a mut Profile, stack: &str, class: &str) -> &'a mut Site {
    let frames = stack.split(' ').filter(|frame| !frame.is_empty()).map(|frame| {
        let (function, line) = frame.rsplit_once(':').unwrap();
        let file = format!("{}.java", function.rsplit('.').nth(1).unwrap_or("Unknown"));
        let frame = Frame::java(function, &file, line.parse().unwrap());
        FrameId(find_or_add(&mut profile.frames, |known| *known == frame, frame.clone()) as u32)
    });
    let new = Site { stack: frames.collect(), class: class.into(), ..Site::default() };
    let index =
        find_or_add(&mut profile.sites, |site| (&site.stack, &site.class) == (&new.stack, &new.class), new.clone());
    &mut profile.sites[index]
}

fn find_or_add<T>(list: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: T) -> usize {
    list.iter().position(is_it).unwrap_or_else(|| {
        list.push(new);
        list.len() - 1
    })
}

/// A cache that grows through the JDK on two threads, a parser that makes only garbage, and a small buffer.
pub fn service() -> Profile {
    let mut profile = run(42, 10_000);
    for (stack, class, thread, in_use, allocated) in [
        (
            "java.util.Arrays.copyOf:3512 java.util.ArrayList.add:467 app.Cache.put:12 app.Main.main:3",
            "java.lang.Object[]",
            "main",
            600,
            700,
        ),
        (
            "java.util.HashMap.newNode:1901 app.Cache.put:12 app.Worker.run:8",
            "java.util.HashMap$Node",
            "worker",
            300,
            300,
        ),
        ("app.Cache.put:15 app.Main.main:3", "byte[]", "main", 75, 75),
        ("app.Buffer.grow:7 app.Worker.run:8", "byte[]", "worker", 25, 25),
        ("app.Parser.parse:30 app.Worker.run:9", "char[]", "worker", 0, 5000),
    ] {
        let site = site(&mut profile, stack, class);
        for (view, count) in [(View::Cached, in_use), (View::Live, in_use), (View::Alloc, allocated)] {
            if count > 0 {
                site.add(view, &thread.into(), samples(count));
            }
        }
    }
    profile
}

pub fn any_name() -> impl Strategy<Value = String> {
    prop_oneof![
        select(vec!["", "main", "java.util.List.of", "class", AWKWARD_NAME]).prop_map(String::from),
        "(?s).{0,12}"
    ]
}

fn any_figure() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), 0.0..1e4, -1e30..1e30]
}

/// Mostly close to one another, so that times fall before, inside and after a run.
fn any_count() -> impl Strategy<Value = u64> {
    prop_oneof![8 => 0..30_000u64, 1 => any::<u64>(), 1 => select(vec![0, u64::MAX])]
}

fn any_frame() -> impl Strategy<Value = Frame> {
    let kinds = select(vec![FrameKind::Java, FrameKind::JavaNative, FrameKind::Native, FrameKind::Marker]);
    (any_name(), any_name(), any::<u32>(), kinds).prop_map(|(function, file, line, kind)| Frame {
        function: function.into(),
        file: file.into(),
        line,
        kind,
    })
}

fn any_row() -> impl Strategy<Value = Row> {
    (select(View::ALL.to_vec()), any_name(), [any_figure(), any_figure(), any_figure()], any::<u64>()).prop_map(
        |(view, thread, [objects, bytes, variance], samples)| Row {
            view,
            thread: thread.into(),
            estimate: Estimate { objects, bytes, variance, samples },
        },
    )
}

fn any_site(frame_count: u32) -> impl Strategy<Value = Site> {
    let survivor = (any_count(), any_count()).prop_map(|(born_millis, bytes)| Survivor { born_millis, bytes });
    let point = (any_count(), any_count()).prop_map(|(millis, bytes)| HistoryPoint { millis, bytes });
    let lifetimes = (prop::array::uniform(any_figure()), prop::array::uniform(any_figure()))
        .prop_map(|(bytes_by_collections, bytes_by_time)| Box::new(Lifetimes { bytes_by_collections, bytes_by_time }));
    let stack = vec((0..frame_count).prop_map(FrameId), 0..6);
    (stack, any_name(), vec(any_row(), 0..6), vec(survivor, 0..20), vec(point, 0..3), prop::option::of(lifetimes))
        .prop_map(|(stack, class, rows, survivors, history, lifetimes)| Site {
            stack,
            labels: rows.iter().take(2).map(|row| (&*row.thread, &*class)).collect(),
            class: class.into(),
            rows,
            survivors,
            record_sizes: history
                .iter()
                .cycle()
                .take(6)
                .zip(0..)
                .map(|(point, step): (&HistoryPoint, u32)| HistoryPoint {
                    millis: point.millis >> (5 - step),
                    bytes: point.bytes.saturating_mul(1 << (12 + step)),
                })
                .collect(),
            history,
            lifetimes,
        })
}

fn any_meta() -> impl Strategy<Value = Meta> {
    let moment = || prop::option::weighted(0.8, any_count());
    let times = (any_count(), any_count(), moment(), moment(), moment());
    let point = (any_count(), any_count(), any::<bool>()).prop_map(|(millis, bytes, whole_heap)| TimelinePoint {
        millis,
        in_use_bytes: bytes,
        allocated_bytes: bytes,
        whole_heap,
    });
    (any::<(u32, bool, u64)>(), times, any_name(), vec(any_name(), 0..3), any_figure(), vec(point, 0..6)).prop_map(
        |((pid, late_start, count), times, program, notes, mean, timeline)| Meta {
            pid,
            program,
            started_unix_millis: times.0,
            duration_millis: times.1,
            last_collection_millis: times.2,
            whole_heap_millis: times.3,
            peak_millis: times.4,
            late_start,
            notes,
            stats: Stats { samples: count, collections: count, mean_interval_bytes: mean, ..Stats::default() },
            whole_heap_twice_millis: times.4,
            traffic: timeline
                .iter()
                .map(|point| TrafficPoint {
                    millis: point.millis,
                    allocated_bytes: point.in_use_bytes,
                    interval_bytes: pid,
                })
                .collect(),
            timeline,
            ..Meta::default()
        },
    )
}

pub fn any_profile() -> impl Strategy<Value = Profile> {
    (any_meta(), vec(any_frame(), 1..8)).prop_flat_map(|(meta, frames)| {
        vec(any_site(frames.len() as u32), 0..6).prop_map(move |sites| Profile {
            meta: meta.clone(),
            frames: frames.clone(),
            sites,
        })
    })
}

/// Whether a tool runs. A missing one skips the test, except in CI.
pub fn has_tool(program: &str, argument: &str) -> bool {
    let found = std::process::Command::new(program).arg(argument).output().is_ok();
    assert!(found || std::env::var("CI").as_deref() != Ok("true"), "CI needs {program}");
    if !found {
        eprintln!("skipped: {program} is not installed");
    }
    found
}
