//! The malloc family.

use std::sync::atomic::Ordering::Relaxed;

use heapmon_model::profile::{HistoryPoint, Profile, Site, Survivor, View};
use heapmon_native::Settings;

use crate::harness::*;

fn site_through<'a>(profile: &'a Profile, function: &str) -> &'a Site {
    let found = profile.sites.iter().find(|site| profile.stack(site).any(|frame| &*frame.function == function));
    found.unwrap_or_else(|| panic!("no site has {function} among {:?}", profile.frames))
}

#[test]
fn each_way_to_allocate_counts_once_for_its_caller() {
    under_each_allocator(|| {
        let fixture = Fixture::of("blocks.c");
        let mut tracker = start(EXACT);
        let blocks: Vec<_> = (0..11).map(|way| fixture.call("take_by", way, 0)).collect();
        assert_eq!(live(&mut tracker, &fixture.name), (11_000, 11));
        assert_eq!(live(&mut tracker, "libc.so.6"), (0, 0));

        fixture.call("give_back_through_data", blocks[0], 0);
        blocks[1..].iter().for_each(|&block| _ = fixture.call("give_back", block, 0));
        let category = report(&mut tracker).now.category(&fixture.name).unwrap().clone();
        assert_eq!(
            (category.usage.malloc_bytes, category.malloc_peak_bytes, category.malloc_peak_blocks),
            (0, 11_000, 11)
        );
    });
}

#[test]
fn new_and_delete_count_once_and_exceptions_pass() {
    under_each_allocator(|| {
        let fixture = Fixture::of("objects.cpp");
        let mut tracker = start(EXACT);
        // The first exception also leaves the lazy import without its hook, until the next tick.
        tracker.tick();
        for _ in 0..2 {
            assert_eq!(fixture.call("catches_bad_alloc", 0, 0), 1);
            tracker.tick();
        }
        let objects: Vec<_> = (0..8).map(|way| fixture.call("make_by", way, 0)).collect();
        assert_eq!(live(&mut tracker, &fixture.name), (8192, 8));
        assert_eq!(live(&mut tracker, "libstdc++.so.6"), (0, 0));
        assert_eq!(&*site_through(&profile(&mut tracker), "shapes::make<shapes::Plain>").class, "new");

        (0..).zip(objects).for_each(|(way, object)| _ = fixture.call("unmake_by", way, object));
        assert_eq!(live(&mut tracker, &fixture.name), (0, 0));
    });
}

#[test]
fn a_failed_realloc_keeps_its_block() {
    under_each_allocator(|| {
        let fixture = Fixture::of("blocks.c");
        let mut tracker = start(EXACT);
        let block = fixture.call("take", 500, 0);
        assert_eq!(fixture.call("resize", block, i64::MAX), 0);
        assert_eq!(fixture.call("resize_array", block, i64::MAX), 0);
        assert_eq!(live(&mut tracker, &fixture.name), (500, 1));

        let block = fixture.call("resize", block, 1 << 20);
        assert_eq!(live(&mut tracker, &fixture.name), (1 << 20, 1));
        fixture.call("resize", block, 0);
        assert_eq!(live(&mut tracker, &fixture.name).0, 0);
    });
}

#[test]
fn older_blocks_can_be_freed_and_resized() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let older = [fixture.call("take", 100, 0), fixture.call("take", 100, 0)];
        let mut tracker = start(EXACT);
        fixture.call("take", 7, 0);
        fixture.call("give_back", older[0], 0);
        fixture.call("give_back", 0, 0);
        assert_eq!(live(&mut tracker, &fixture.name), (7, 1));
        fixture.call("resize", older[1], 3000);
        assert_eq!(live(&mut tracker, &fixture.name), (3007, 2));
    });
}

#[test]
fn errno_is_the_real_functions() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let _tracker = start(EXACT);
        assert_eq!(fixture.call("check_errno", 0, 0), 0);
    });
}

#[test]
fn nothing_is_lost_to_races_or_to_exiting_threads() {
    under_each_allocator(|| {
        let fixture = Fixture::load(&build("threads.c", "libthreads.so", &[]), libc::RTLD_NOW);
        let mut tracker = start(EXACT);
        let blocks = 1000 * fixture.call("race_realloc", 1000, 0);
        assert_eq!(live(&mut tracker, &fixture.name), (64 * blocks, blocks));
        let threads = fixture.call("allocate_at_exit", 0, 0);
        assert_eq!(live(&mut tracker, &fixture.name), (64 * blocks + 300 * threads, blocks + threads));
    });
}

#[test]
fn sampling_is_unbiased_for_every_size_and_across_a_change_of_interval() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        for size in [24, 1000, 8192, 20_000] {
            let mut tracker = start(Settings { detail: false, interval_bytes: 1 << 30 });
            fixture.call("churn", 10, 10);
            let count = (8 << 20) / size;
            for interval_bytes in [2048, 16_384] {
                tracker.retune(Settings { detail: false, interval_bytes });
                fixture.call("leak", count, size);
                fixture.call("churn", count, size);
            }
            assert_estimates(usage(&mut tracker, &fixture.name), 2 * count * size);
        }
    });
}

#[test]
fn a_site_has_its_frames_its_survivors_and_its_history() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let mut tracker = start(EXACT);
        for millis in [1000, 2000] {
            NOW_MILLIS.store(millis, Relaxed);
            fixture.call("leak", 1, 100);
            fixture.call("churn", 5, 100);
            tracker.tick();
        }
        let profile = profile(&mut tracker);
        let site = site_through(&profile, "leak");
        let frames: Vec<_> = profile.stack(site).map(ToString::to_string).collect();
        assert_eq!(frames[..2], ["hidden_helper (libfixture.so)", "leak (libfixture.so)"]);
        assert_eq!(frames.last().unwrap(), "app.Main.run(Main.java:7)");
        assert_eq!(site.survivors, [1000, 2000].map(|born_millis| Survivor { born_millis, bytes: 100 }));
        assert_eq!(site.history, [(1000, 100), (2000, 200)].map(|(millis, bytes)| HistoryPoint { millis, bytes }));

        let churn = site_through(&profile, "churn");
        assert_eq!((churn.total(View::Native).bytes, churn.total(View::NativeAlloc).bytes), (0.0, 1000.0));
        assert_eq!(churn.history, []);

        NOW_MILLIS.store(2500, Relaxed);
        fixture.call("leak", 1, 100);
        let later = crate::harness::profile(&mut tracker);
        let ends = later.sites.iter().filter_map(|site| site.history.last());
        assert_eq!(ends.map(|point| point.bytes).sum::<u64>(), 300, "a history ends with what is live, with no tick");
    });
}

#[test]
fn a_gap_between_the_native_and_the_java_frames_is_marked() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let mut tracker = start(EXACT);
        fixture.call("leak_along", 0, 100);
        let profile = profile(&mut tracker);
        let outermost = profile.stack(site_through(&profile, "leak_along")).skip(63).map(|frame| &*frame.function);
        assert_eq!(outermost.collect::<Vec<_>>(), ["leak_along", "[truncated]", "app.Main.run"]);
    });
}

#[test]
fn a_long_history_is_bounded_and_still_spans_the_run() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let mut tracker = start(EXACT);
        for second in 1..=2000 {
            NOW_MILLIS.store(second * 1000, Relaxed);
            fixture.call("leak", 1, 10);
            tracker.tick();
        }
        let profile = profile(&mut tracker);
        let site = site_through(&profile, "leak");
        assert!((24..=64).contains(&site.history.len()), "{:?}", site.history);
        assert!(site.history.iter().all(|point| point.bytes == point.millis / 100));
        assert!(site.history.windows(2).all(|pair| pair[1].millis - pair[0].millis < 200_000), "{:?}", site.history);
        assert!(site.history[0].millis < 200_000 && site.history.last().unwrap().millis > 1_900_000);
        assert_eq!(site.survivors.iter().map(|survivor| survivor.bytes).sum::<u64>(), 20_000);
    });
}
