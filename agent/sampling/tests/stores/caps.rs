use heapmon_model::profile::View;

use crate::heap::{Heap, SIZE, assert_unbiased, limits, total};

const CAP: usize = 1 << 20;

#[test]
fn thinning_keeps_early_and_late_totals_and_counts_what_it_drops() {
    let mut heap = Heap::new(limits(CAP, 100), 1);
    heap.allocate("Early", 10_000);
    for _ in 0..4 {
        let garbage = heap.allocate("Garbage", 5000);
        heap.drop(garbage);
        heap.collect();
    }
    heap.allocate("Late", 20_000);
    heap.collect();

    let profile = heap.stores.snapshot();
    assert_unbiased(total(&profile, View::Cached, "Early"), 10_000 * SIZE);
    assert_unbiased(total(&profile, View::Cached, "Late"), 20_000 * SIZE);
    assert!(total(&profile, View::Cached, "Garbage").is_empty());
    assert_eq!(total(&profile, View::Alloc, "Garbage").objects, 20_000.0);
    let stats = &profile.meta.stats;
    assert_eq!(stats.live_samples + stats.collected_samples + stats.dropped_samples, 50_000);
    assert_eq!(heap.handles.len() as u64, stats.live_samples);
    assert!(stats.memory_bytes < CAP as u64 && profile.meta.notes[0].contains("thinned out"));
}

#[test]
fn a_heavy_trace_outlasts_the_thinning_of_light_ones() {
    let mut heap = Heap::new(limits(CAP, 0), 1);
    for _ in 0..20 {
        heap.allocate_one("Heavy", &[1], 1 << 20, "main");
    }
    heap.allocate("Light", 20_000);
    let heavy = total(&heap.stores.snapshot(), View::Live, "Heavy");
    assert_eq!((heavy.samples, heavy.variance), (20, 0.0));
}

#[test]
fn endless_stacks_and_threads_get_coarser_and_lose_no_bytes() {
    let mut heap = Heap::new(limits(CAP, 100), 1);
    for number in 0..20_000 {
        let lines: Vec<u32> = (0..15).map(|bit| 1 + (number >> bit & 1)).collect();
        heap.allocate_one("A", &lines, SIZE, &format!("thread-{number}"));
        if number % 1000 == 999 {
            heap.drop(0..u64::MAX);
            heap.collect();
            heap.make_room();
        }
    }
    let profile = heap.stores.snapshot();
    assert_eq!(total(&profile, View::Alloc, "A").objects, 20_000.0);
    assert!(profile.meta.stats.memory_bytes < CAP as u64);
    assert!(profile.meta.notes.iter().any(|note| note.contains("stacks shortened")));
    assert!(profile.sites.iter().all(|site| profile.frame(site.stack[0]).line > 0));
}

#[test]
fn a_garbage_store_that_the_cap_cuts_short_says_so() {
    let notes = Heap::new(limits(CAP, 1_000_000), 1).stores.snapshot().meta.notes;
    assert!(notes[0].contains("not 1000000"), "{notes:?}");
}
