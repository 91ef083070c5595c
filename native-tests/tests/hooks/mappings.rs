//! Virtual memory.

use heapmon_model::native::JAVA_HEAP;
use heapmon_model::profile::{NativeLosses, Profile, View};
use heapmon_native::Tracker;

use crate::harness::*;

#[test]
fn ranges_are_split_and_merged_exactly() {
    under_each_allocator(|| {
        let fixture = Fixture::of("mappings.c");
        let mut tracker = start(EXACT);
        let start = fixture.call("reserve", 100, 0);
        let steps = [
            ("commit", 10, 20, (100, 20)),
            ("unprotect", 25, 15, (100, 30)),
            ("uncommit", 15, 5, (100, 25)),
            ("protect", 38, 10, (100, 23)),
            ("release", 22, 10, (90, 13)),
            ("release", 0, 12, (78, 11)),
            ("release", 32, 68, (10, 5)),
            ("release", 12, 10, (0, 0)),
        ];
        for (function, first_page, page_count, expected) in steps {
            fixture.call(function, start + first_page * PAGE, page_count);
            assert_eq!(pages(&mut tracker, &fixture.name), expected, "after {function} at {first_page}");
        }
    });
}

#[test]
fn failed_calls_change_nothing_and_mremap_moves_a_range() {
    isolated(|| {
        let fixture = Fixture::of("mappings.c");
        let mut tracker = start(EXACT);
        let start = fixture.call("map", 4, 0);
        assert_eq!(fixture.call("release", start + 1, 2), i64::from(libc::EINVAL));
        assert_eq!(fixture.call("remap_four_pages", start, 1 << 40), -1);
        assert_eq!(fixture.call("map", 1 << 40, 0), -1);
        assert_eq!(pages(&mut tracker, &fixture.name), (4, 4));

        let moved = fixture.call("remap_four_pages", start, 5000);
        assert_eq!(pages(&mut tracker, &fixture.name), (5000, 5000));
        fixture.call("release", moved, 5000);
        assert_eq!(pages(&mut tracker, &fixture.name), (0, 0));
    });
}

#[test]
fn mremap_keeps_the_site_of_each_piece() {
    isolated(|| {
        let fixture = Fixture::of("mappings.c");
        let mut tracker = start(EXACT);
        let start = fixture.call("map", 4, 0);
        fixture.call("commit", start + 3 * PAGE, 1);
        fixture.call("remap_four_pages", start, 10);
        let profile = profile(&mut tracker);
        assert_eq!((live_under(&profile, "map"), live_under(&profile, "commit")), ((3, 1), (7, 1)));
    });
}

/// The pages and the mappings whose innermost frame is this function.
fn live_under(profile: &Profile, function: &str) -> (i64, i64) {
    let sites = profile.sites.iter().filter(|site| &*profile.frame(site.stack[0]).function == function);
    let live: heapmon_model::profile::Estimate = sites.map(|site| site.total(View::Native)).sum();
    (live.bytes as i64 / PAGE, live.objects as i64)
}

#[test]
fn mappings_may_fill_the_cap_and_past_it_each_loss_is_counted_and_told() {
    isolated(|| {
        let (fixture, cap_bytes) = (Fixture::of("mappings.c"), 1 << 20);
        let mut tracker = start_capped(EXACT, cap_bytes);
        let (map, release) = (fixture.function("map"), fixture.function("release"));
        (0..6000).for_each(|_| _ = map(1, 0));
        assert_eq!(live_under(&profile(&mut tracker), "map"), (6000, 6000));
        assert_eq!((tracker.losses(), report(&mut tracker).notes), (NativeLosses::default(), vec![]));

        (0..4000).for_each(|_| _ = map(1, 0));
        let (bytes, count) = live_under(&profile(&mut tracker), "map");
        assert_eq!((bytes, count + tracker.losses().merged_mappings as i64), (10_000, 10_000));
        assert!(count < 10_000 && report(&mut tracker).notes[0].contains("joined to a neighbour"));
        assert!(tracker.memory_bytes() <= cap_bytes);

        // These get a short stack. With holes in them they cannot be joined, so the last ones get none.
        let starts: Vec<_> = (0..3000).map(|_| map(3, 0)).collect();
        starts.iter().for_each(|start| _ = release(start + PAGE, 1));
        let before = live_under(&profile(&mut tracker), "map").0;
        (0..50).for_each(|_| _ = map(2, 0));
        assert_eq!((live_under(&profile(&mut tracker), "map").0, tracker.losses().shortened_stacks), (before, 3050));
        assert_eq!(pages(&mut tracker, &fixture.name).0, before + 100);
        assert!(report(&mut tracker).notes[0].contains("3.05k native samples and mappings have a shortened stack"));
    });
}

#[test]
fn sites_that_hold_nothing_make_way_for_mappings() {
    isolated(|| {
        let fixture = Fixture::of("mappings.c");
        let blocks = Fixture::load(&build("blocks.c", "libblocks.so", &[]), libc::RTLD_LAZY);
        let mut tracker = start_capped(EXACT, 1 << 20);
        (0..1024).for_each(|path| _ = blocks.call("give_back", blocks.call("leak_along", path, 10), 0));
        tracker.tick();
        assert_eq!(tracker.losses(), NativeLosses::default());
        for _ in 0..50 {
            (0..100).for_each(|_| _ = fixture.call("map", 1, 0));
            tracker.tick();
        }
        assert_eq!(live_under(&profile(&mut tracker), "map"), (5000, 5000));
        assert!(tracker.losses().retired_sites > 0);
    });
}

#[test]
fn munmap_races_with_reuse_and_loses_nothing() {
    isolated(|| {
        let fixture = Fixture::load(&build("threads.c", "libthreads.so", &[]), libc::RTLD_NOW);
        let mut tracker = start(EXACT);
        let leaked = 2000 * fixture.call("race_munmap", 2000, 0);
        assert_eq!(pages(&mut tracker, &fixture.name), (leaked, leaked));
    });
}

#[test]
fn the_views_hold_a_librarys_mappings_and_neither_the_runtimes_nor_the_heap() {
    isolated(|| {
        let fixture = Fixture::of("mappings.c");
        let runtime = Fixture::load(&build("mappings.c", "libruntime.so", &[]), libc::RTLD_LAZY);
        let heap = runtime.call("reserve", 1000, 0);
        runtime.call("commit", heap, 100);
        let host = fake_jvm(Some(heap as usize..(heap + 1000 * PAGE) as usize));
        let mut tracker = Tracker::start(host, EXACT, 1 << 20);

        runtime.call("commit", heap + 100 * PAGE, 50);
        runtime.call("map", 30, 0);
        fixture.call("map", 7, 0);
        assert_eq!(fixture.call("read_second_page", 0, 0), 42);
        assert_eq!(pages(&mut tracker, JAVA_HEAP), (1000, 150));
        assert_eq!(pages(&mut tracker, &runtime.name), (30, 30));

        let sites = report(&mut tracker).sites;
        let has_java = |category| {
            let mut frames = sites.iter().filter(|site| site.category == category).flat_map(|site| &site.frames);
            frames.any(|frame| frame.starts_with("app.Main"))
        };
        assert_eq!((has_java(&*fixture.name), has_java(&*runtime.name)), (true, false));

        let profile = profile(&mut tracker);
        let live = profile.sites.iter().map(|site| (&*site.class, site.total(View::Native).bytes as i64));
        assert_eq!(live.filter(|&(_, bytes)| bytes > 0).collect::<Vec<_>>(), [("mmap", 7 * PAGE), ("mmap file", PAGE)]);
    });
}
