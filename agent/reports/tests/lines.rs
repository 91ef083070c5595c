//! Which frame a row is named after.

mod common;

use heapmon_model::profile::{FrameKind, Profile, Survivor, UnreleasedBuffer, View};
use heapmon_reports::leaks::Leaks;
use heapmon_reports::report::{Colour, Grouping, Pattern, Query, Top, drop_younger};

use common::{KIB, run, samples, site};

const READ_TREE: &str = "com.fasterxml.jackson.ObjectMapper.readTree:2 com.acme.Profiles.load:12 \
                         com.github.benmanes.caffeine.Cache.get:3 com.acme.Profiles.get:18";

fn profile(sites: &[(&str, &str, u64)]) -> Profile {
    let mut profile = run(1, 1000);
    for &(stack, class, count) in sites {
        site(&mut profile, stack, class).add(View::Cached, &"main".into(), samples(count));
    }
    profile
}

/// Each row as its KiB and its frames' methods.
fn rows(profile: &Profile, query: &Query) -> Vec<String> {
    let groups = Top::of(profile, None, query).groups;
    let names = |group: &heapmon_reports::report::Group<_>| {
        group.frame_names(&profile.frames, Grouping::Method).collect::<Vec<_>>().join(" ")
    };
    groups.iter().map(|group| format!("{} {}", group.amount.bytes / KIB, names(group))).collect()
}

fn by(by: Grouping) -> Query {
    Query { by, ..Query::default() }
}

fn callers(patterns: &[&str]) -> Query {
    Query { callers: patterns.iter().map(|text| Pattern::new(text)).collect(), ..by(Grouping::Caller) }
}

#[test]
fn a_row_is_the_users_line_with_the_library_that_allocated_beside_it() {
    let profile = profile(&[
        (&format!("java.util.HashMap.newNode:1 com.fasterxml.jackson.ObjectNode.put:5 {READ_TREE}"), "Node", 7),
        (&format!("com.fasterxml.jackson.Factory.textNode:9 {READ_TREE}"), "TextNode", 3),
        ("java.util.Arrays.copyOf:1 java.util.ArrayList.add:2 com.acme.Log.add:4", "Object[]", 2),
        ("java.util.HashMap.put:1 io.netty.channel.Loop.read:2 io.netty.channel.Loop.run:1", "Node", 1),
    ]);
    let table = Top::of(&profile, None, &Query::default()).table(Colour::Off);
    let ends: Vec<String> = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let expected = [
        "CLASS LINE VIA",
        "Node +1 com.acme.Profiles.load(Profiles.java:12) ObjectNode.put +1",
        "Object[] com.acme.Log.add(Log.java:4) ArrayList.add",
        "Node io.netty.channel.Loop.read(Loop.java:2) HashMap.put",
    ];
    assert!(ends.len() == 4 && ends.iter().zip(expected).all(|(line, end)| line.ends_with(end)), "{table}");
}

#[test]
fn where_code_came_from_overrules_its_name_and_flags_overrule_both() {
    let mut profile = profile(&[("org.h2.Page.read:1 org.rare.Store.get:2 shop.Util.get:3 shop.Cart.add:4", "A", 1)]);
    let line = |profile: &Profile| rows(profile, &Query::default()).remove(0);
    assert_eq!(line(&profile), "1 org.rare.Store.get");
    profile.meta.own_code.dependency_packages.insert("org.rare".into());
    assert_eq!(line(&profile), "1 shop.Util.get");
    profile.meta.own_code.disowned = vec![Pattern::new("shop.Util")];
    assert_eq!(line(&profile), "1 shop.Cart.add");
    profile.meta.own_code.own_packages.insert("org.h2".into());
    assert_eq!(line(&profile), "1 org.h2.Page.read");
    profile.meta.own_code.chosen = vec![Pattern::new("org.rare.*")];
    assert_eq!(line(&profile), "1 org.rare.Store.get");
}

#[test]
fn a_frame_that_the_jit_removes_makes_no_second_row() {
    let mut profile = profile(&[("java.lang.Object.clone:0 app.A.keep:3", "byte[]", 2), ("app.A.keep:3", "byte[]", 5)]);
    profile.frames[0].kind = FrameKind::JavaNative;
    for query in [by(Grouping::Line), by(Grouping::Stack), Query { innermost: true, ..Query::default() }] {
        assert_eq!(rows(&profile, &query), ["7 app.A.keep"]);
    }
}

#[test]
fn a_caller_has_all_that_is_beneath_it_once() {
    let profile = profile(&[
        ("app.Json.parse:1 app.PayHandler.read:2 io.netty.Handlers.next:3 app.LogHandler.read:4", "A", 8),
        ("app.LogHandler.read:5 app.LogHandler.read:6", "B", 4),
        ("app.Timer.tick:1", "B", 1),
    ]);
    assert_eq!(rows(&profile, &callers(&["Handler"])), ["12 app.LogHandler.read", "8 app.PayHandler.read"]);
    assert_eq!(rows(&profile, &callers(&["netty|Timer"])), ["8 io.netty.Handlers.next", "1 app.Timer.tick"]);
    assert_eq!(rows(&profile, &callers(&[])).len(), 4);
    let table = Top::of(&profile, None, &callers(&["Handler"])).table(Colour::Off);
    assert!(table.contains("SELF") && table.contains("4.00 KiB  A +1"), "{table}");
    let title = Top::of(&profile, None, &callers(&["Handler"])).title();
    assert!(title.contains(": 12.0 KiB ± ") && title.ends_with("beneath these callers, of 13.0 KiB"), "{title}");
}

#[test]
fn a_filtered_headline_is_the_filtered_figure() {
    let profile = profile(&[("app.A.a:1", "A", 8), ("app.B.b:1", "B", 2)]);
    let top = Top::of(&profile, None, &Query { filters: vec![Pattern::new("app.B")], ..Query::default() });
    assert!(top.title().contains(": 2.00 KiB ± ") && top.title().ends_with(", of 10.0 KiB"), "{}", top.title());
}

#[test]
fn a_minimum_age_leaves_the_old_samples_with_their_own_error() {
    let mut profile = profile(&[("app.A.a:1", "A", 10), ("app.B.b:1", "B", 2)]);
    let born = |millis: &[u64]| millis.iter().map(|&born_millis| Survivor { born_millis, bytes: 1024 }).collect();
    // The last is younger than the collection, and so not yet in use.
    profile.sites[0].survivors = born(&[0, 100, 200, 300, 400, 400, 400, 400, 400, 400, 900]);
    profile.sites[1].survivors = born(&[301, 450]);
    drop_younger(&mut profile, 700, View::Cached);
    assert_eq!(rows(&profile, &Query::default()), ["4 app.A.a"]);
    let (old, expected) = (profile.total(View::Cached), samples(4));
    assert!(old.samples == 4 && (old.variance / expected.variance - 1.0).abs() < 1e-9, "{old:?}");
    assert!(profile.meta.notes[0].ends_with("left out: 8.00 KiB."), "{:?}", profile.meta.notes);
}

#[test]
fn a_pools_chunk_is_no_callers_and_its_buffers_are_pointed_to() {
    let grow = "java.nio.ByteBuffer.allocateDirect:1 io.netty.buffer.PoolArena$DirectArena.newChunk:2";
    let buffer = "io.netty.buffer.PooledUnsafeDirectByteBuf";
    let mut profile = profile(&[("io.netty.util.Recycler.get:1 app.Hoarder.channelRead:9", buffer, 6)]);
    for caller in ["app.Good.channelRead:3", "app.Other.run:4"] {
        site(&mut profile, &format!("{grow} {caller}"), "malloc").add(View::Native, &"".into(), samples(5));
    }
    for grouping in [Grouping::Line, Grouping::Stack, Grouping::Caller] {
        let top = Top::of(&profile, Some(View::Native), &by(grouping));
        let text = top.text(Colour::Off);
        assert!(top.groups.len() <= 1 && !text.contains("Good"), "{text}");
        assert!(
            text.contains("10.0 KiB are chunks of Netty's buffer pool") && text.contains("at app.Hoarder."),
            "{text}"
        );
    }
}

#[test]
fn an_unreleased_buffer_is_not_blamed_on_a_handler_that_passed_it_on() {
    let notes = |taker: &str, handlers: &[(&str, &str, u64)]| {
        let mut profile = profile(handlers);
        profile.meta.unreleased_buffers.extend(UnreleasedBuffer::parse(&format!(
            "Recent access records: \nCreated at:\n\tio.netty.buffer.A.directBuffer(A.java:1)\n\t{taker}\n\t\
             io.netty.channel.AbstractChannelHandlerContext.fireChannelRead(A.java:2)\n\tapp.Good.channelRead(Good.java:3)"
        )));
        heapmon_reports::report::notes(&profile, View::Cached).join(" ")
    };
    let (decoder, handlers) = (
        "io.netty.Decoder.decode(Decoder.java:5)",
        [("app.Bad.channelRead:1", "A", 1), ("app.Good.channelRead:1", "A", 1)],
    );
    assert!(notes("app//app.Bad.read(Bad.java:4)", &[]).ends_with("taken at app.Bad.read(Bad.java:4)."));
    assert!(notes(decoder, &handlers[..1]).ends_with("is app.Bad.channelRead."));
    assert!(notes(decoder, &handlers).contains("level=advanced") && !notes(decoder, &handlers).contains("app."));
}

#[test]
fn a_stack_that_was_cut_before_the_users_line_is_counted() {
    let mut profile = profile(&[("org.h2.Page.read:1 [truncated]:0", "A", 3), ("app.A.a:1 [truncated]:0", "A", 4)]);
    profile.frames[1].kind = FrameKind::Marker;
    assert_eq!(Top::of(&profile, None, &Query::default()).unattributed.bytes(), 3.0 * KIB);
}

/// One line leaks all along, at first with the frames that the JIT later removes.
fn leak_through(removed: &str) -> Profile {
    let mut profile = run(1, 100_000);
    profile.meta.whole_heap_millis = profile.meta.last_collection_millis;
    for (stack, births) in [
        (format!("{removed} app.A.keep:3 app.Main.main:1"), 0..120),
        ("app.A.keep:3 app.Main.main:1".to_owned(), 120..390),
        ("app.B.load:7 app.Main.main:2".to_owned(), 0..30),
    ] {
        let site = site(&mut profile, &stack, "byte[]");
        site.add(View::Cached, &"main".into(), samples(births.end - births.start));
        site.survivors = births.map(|step| Survivor { born_millis: 250 * step, bytes: 1024 }).collect();
    }
    profile
}

#[test]
fn a_leak_is_one_finding_whatever_frames_the_jit_removes() {
    for removed in ["java.lang.Object.clone:0", "java.lang.reflect.Array.newArray:0 java.util.Arrays.copyOf:3"] {
        let profile = leak_through(removed);
        for grouping in [Grouping::Line, Grouping::Stack] {
            let leaks = Leaks::of(&profile, View::Cached, &by(grouping));
            let found: Vec<_> =
                leaks.findings.iter().map(|it| (it.in_use.samples, it.verdict.rate().is_some())).collect();
            assert_eq!(found, [(390, true), (30, false)], "{removed}");
        }
    }
}

#[test]
fn leaks_takes_the_same_query_and_still_judges_by_all_ages() {
    let profile = leak_through("java.lang.Object.clone:0");
    let old = Query { min_age_millis: Some(50_100), excludes: vec![Pattern::new("app.B")], ..by(Grouping::Method) };
    let leaks = Leaks::of(&profile, View::Cached, &old);
    let text = leaks.text(None, Colour::Off);
    assert!(leaks.findings.len() == 1 && leaks.findings[0].verdict.rate().is_some(), "{text}");
    assert!(text.contains("in the 200 KiB of 420 KiB that passes the filter and is at least 50.1 s old"), "{text}");
    assert!(text.ends_with("  app.A.keep\n"), "{text}");

    let leaks = Leaks::of(&profile, View::Cached, &callers(&["main|keep"]));
    assert!(leaks.summary().contains("in the 420 KiB of 420 KiB"), "{}", leaks.summary());
}
