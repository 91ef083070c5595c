//! Virtual memory.

use heapmon_model::native::JAVA_HEAP;
use heapmon_model::profile::View;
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
        let host = FakeJvm { heap: Some(heap as usize..(heap + 1000 * PAGE) as usize) };
        let mut tracker = Tracker::start(Box::new(host), EXACT, 1 << 20);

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
