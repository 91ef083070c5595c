//! Starting, stopping, forking, baselines and the memory cap.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use heapmon_model::profile::View;
use heapmon_native::{Settings, Tracker};

use crate::harness::*;

#[test]
fn the_last_figures_stay_and_a_new_start_is_afresh() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let mut first = start(EXACT);
        let block = fixture.call("take", 100, 0);
        let mut refused = Tracker::start(fake_jvm(None), EXACT, 1 << 20);
        assert!(report(&mut refused).stop_reason.contains("another tracker"));
        drop(refused);
        fixture.call("take", 20, 0);

        first.stop("it was asked to", 0);
        fixture.call("leak", 5, 100);
        let mut second = start(EXACT);
        fixture.call("give_back", block, 0);
        fixture.call("take", 3, 0);
        assert_eq!(live(&mut first, &fixture.name), (120, 2));
        assert_eq!(report(&mut first).stop_reason, "it was asked to");
        drop(first);
        assert_eq!(live(&mut second, &fixture.name), (3, 1));
    });
}

#[test]
fn a_panic_in_a_hook_stops_the_tracker_and_the_imports_get_their_functions_back() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let real_free = fixture.call("address_of_free", 0, 0);
        let mut tracker = start(EXACT);
        fixture.call("take", 100, 0);
        assert_ne!(fixture.call("address_of_free", 0, 0), real_free);

        JAVA_STACK_PANICS.store(true, Relaxed);
        assert_ne!(fixture.call("take", 5, 0), 0);
        tracker.tick();
        assert_eq!(report(&mut tracker).stop_reason, "an internal error in a hook");
        assert_eq!(live(&mut tracker, &fixture.name), (100, 1));
        assert_eq!(fixture.call("address_of_free", 0, 0), real_free);
    });
}

#[test]
fn tracking_starts_and_stops_under_load() {
    under_each_allocator(|| {
        let fixture = Fixture::load(&build("threads.c", "libthreads.so", &[]), libc::RTLD_NOW);
        let threads = 4;
        fixture.call("start_churning", 0, 0);
        for _ in 0..10 {
            let mut tracker = start(EXACT);
            let deadline = Instant::now() + Duration::from_secs(30);
            while profile(&mut tracker).total(View::NativeAlloc).objects < 100.0 {
                assert!(Instant::now() < deadline, "no calls are seen");
                tracker.tick();
            }
            tracker.stop("it was asked to", 0);
            // A thread can hold one block, and can have freed one while the tracker was stopping.
            assert!(live(&mut tracker, &fixture.name).1 <= 2 * threads);
        }
        assert_eq!(fixture.call("stop_churning", 0, 0), threads);
    });
}

#[test]
fn a_child_forked_amid_recording_runs() {
    isolated(|| {
        let fixture = Fixture::load(&build("threads.c", "libthreads.so", &[]), libc::RTLD_NOW);
        let mut tracker = start(EXACT);
        fixture.call("start_churning", 0, 0);
        assert_eq!(fixture.call("fork_children", 40, 0), 40);
        fixture.call("stop_churning", 0, 0);
        let threads = fixture.call("allocate_at_exit", 0, 0);
        assert_eq!(live(&mut tracker, &fixture.name), (300 * threads, threads));
    });
}

#[test]
fn the_difference_from_the_baseline_is_signed_by_category_and_site() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let mut tracker = start(EXACT);
        let block = fixture.call("take", 5000, 0);
        assert_eq!(report(&mut tracker).difference(), None);
        tracker.set_baseline(0);
        fixture.call("give_back", block, 0);
        fixture.call("leak", 3, 1000);

        let difference = report(&mut tracker).difference().unwrap();
        let [category] = &difference.categories[..] else { panic!("{difference:?}") };
        assert_eq!((category.change.malloc_bytes, category.change.malloc_blocks), (-2000, 2));
        let sites: Vec<_> = difference.sites.iter().map(|site| (&*site.frames[0], site.change.malloc_bytes)).collect();
        assert_eq!(sites, [("take (libfixture.so)", -5000), ("hidden_helper (libfixture.so)", 3000)]);
    });
}

#[test]
fn blocks_that_outlast_the_baseline_add_no_error_to_the_difference() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let mut tracker = start(Settings { detail: false, interval_bytes: 4096 });
        fixture.call("leak", 10_000, 100);
        tracker.set_baseline(0);
        let report = report(&mut tracker);
        assert!(report.now.usage().malloc_margin_bytes() > 10_000.0);
        assert_eq!(report.difference().unwrap().total.malloc_margin_bytes, 0);
    });
}

#[test]
fn at_its_cap_the_tracker_coarsens_and_stays_unbiased() {
    isolated(|| {
        let (fixture, cap_bytes) = (Fixture::of("blocks.c"), 1 << 20);
        let mut tracker = start_capped(EXACT, cap_bytes);
        (0..4096).for_each(|path| _ = fixture.call("leak_along", path, 12));
        fixture.call("leak", 200_000, 100);
        tracker.tick();
        assert!(tracker.is_running() && tracker.memory_bytes() <= cap_bytes, "{}", tracker.memory_bytes());

        assert_estimates(usage(&mut tracker, &fixture.name), 204_096 * 100);
        let report = report(&mut tracker);
        assert!(report.interval_bytes > 0);
        assert!(report.notes[0].contains("thinned") && report.notes[1].contains("shortened"), "{:?}", report.notes);
        assert!(tracker.losses().thinned_samples > 0 && tracker.losses().shortened_stacks > 0);
    });
}

#[test]
fn a_late_leak_gets_its_whole_stack_after_many_sites_have_come_and_gone() {
    isolated(|| {
        let (fixture, cap_bytes) = (Fixture::of("blocks.c"), 1 << 20);
        let mut tracker = start_capped(EXACT, cap_bytes);
        for path in 0..4096 {
            fixture.call("give_back", fixture.call("leak_along", path, 12), 0);
            if path % 64 == 0 {
                tracker.tick();
            }
        }
        fixture.call("leak", 1, 7);

        let profile = profile(&mut tracker);
        let leak = profile.sites.iter().find(|site| site.total(View::Native).bytes == 7.0).unwrap();
        assert_eq!(profile.stack(leak).last().unwrap().to_string(), "app.Main.run(Main.java:7)");
        let in_fixture =
            profile.sites.iter().filter(|site| profile.frame(site.stack[0]).to_string().contains("libfixture"));
        assert_eq!(in_fixture.map(|site| site.total(View::NativeAlloc).bytes).sum::<f64>(), 4096.0 * 100.0 + 7.0);
        let [note] = &profile.meta.native.unwrap().notes[..] else { panic!("one note") };
        assert!(note.contains("sites that held nothing gave up their stacks"), "{note}");
        assert!(tracker.losses().retired_sites > 0 && tracker.losses().shortened_stacks == 0);
        assert!(tracker.memory_bytes() <= cap_bytes);
    });
}

#[test]
fn out_of_memory_stops_the_tracker_and_not_the_process() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let mut tracker = start(EXACT);
        let relieve = fixture.function("relieve");
        let chain = fixture.call("exhaust", 48 << 20, 0);
        tracker.tick();
        assert_eq!(relieve(chain, 0), 0);
        tracker.tick();
        assert_eq!(report(&mut tracker).stop_reason, "the process ran out of native memory");
        assert!(!tracker.is_running() && live(&mut tracker, &fixture.name).0 > 8 << 20);
    });
}

#[test]
fn nothing_is_recorded_from_the_hosts_reserve() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let mut tracker = start(EXACT);
        fixture.call("leak", 10, 100);
        let before = live(&mut tracker, &fixture.name);
        USES_RESERVE.store(true, Relaxed);
        fixture.call("leak", 10, 100);
        assert_eq!(report(&mut tracker).stop_reason, "the process ran out of native memory");
        assert!(before.0 > 0 && live(&mut tracker, &fixture.name) == before);
    });
}

#[test]
fn a_report_makes_no_call_at_which_systemds_usual_filter_kills() {
    isolated(|| {
        let (fixture, sandbox) = (Fixture::of("blocks.c"), sandbox());
        let mut tracker = start(EXACT);
        fixture.call("leak", 10, 100);
        assert_eq!(sandbox.call("kill_at", libc::SYS_mincore, 0), 0);
        let ledger = report(&mut tracker).now.ledger.unwrap();
        assert!(ledger.lines.iter().any(|line| line.name == fixture.name), "{ledger:?}");
    });
}

#[test]
fn where_a_pages_protection_cannot_be_learnt_nothing_is_patched() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        assert_eq!(
            sandbox().call("refuse_futex_operation", (libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG).into(), 0),
            0
        );
        let mut tracker = Tracker::start(fake_jvm(None), EXACT, 1 << 20);
        assert!(report(&mut tracker).stop_reason.contains("could not start"));
        assert_ne!(fixture.call("take", 100, 0), 0);
    });
}

fn sandbox() -> Fixture {
    Fixture::load(&build("sandbox.c", "libsandbox.so", &[]), libc::RTLD_NOW)
}
