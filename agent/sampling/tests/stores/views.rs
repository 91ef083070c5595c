use heapmon_model::profile::View;
use heapmon_sampling::stores::{GcEpoch, Store};

use crate::heap::{Heap, SIZE, limits, total};

#[test]
fn a_sweep_moves_the_dead_and_caches_those_that_met_the_collection() {
    let mut heap = Heap::roomy();
    heap.allocate("A", 6);
    heap.drop(0..2);
    heap.collect_unswept();
    heap.allocate("A", 2);
    assert!(heap.objects_in(Store::Cached).is_empty());

    let swept = heap.sweep();
    assert_eq!((swept.dead.len(), swept.survivors, heap.handles.len()), (2, 6, 6));
    assert_eq!(heap.objects_in(Store::Live), [2, 3, 4, 5, 6, 7]);
    assert_eq!(heap.objects_in(Store::Cached), [2, 3, 4, 5]);
    assert_eq!([Store::Garbage, Store::Frequent].map(|store| heap.objects_in(store)), [[0, 1], [0, 1]]);
    let stats = heap.stores.stats();
    assert_eq!((stats.samples, stats.live_samples, stats.collected_samples, stats.collections), (8, 6, 2, 1));
}

#[test]
fn the_ring_holds_the_latest_deaths() {
    let mut heap = Heap::roomy();
    for count in [250, 30, 30] {
        let objects = heap.allocate("A", count);
        heap.drop(objects);
        heap.collect();
    }
    let ring = heap.objects_in(Store::Garbage);
    assert_eq!(ring.len(), 100);
    assert!(ring[40..].iter().copied().eq(250..310));
}

#[test]
fn each_death_is_equally_likely_to_be_in_the_reservoir() {
    const RUNS: u64 = 600;
    let mut times_kept = [0.0; 40];
    for seed in 0..RUNS {
        let mut heap = Heap::new(limits(1 << 20, 10), seed);
        for _ in 0..4 {
            let objects = heap.allocate("A", 10);
            heap.drop(objects);
            heap.collect();
        }
        heap.objects_in(Store::Frequent).into_iter().for_each(|object| times_kept[object as usize] += 1.0);
        assert_eq!(total(&heap.stores.snapshot(), View::Frequent, "A").objects, 40.0);
    }
    let (expected, variance) = (RUNS as f64 / 4.0, RUNS as f64 * 3.0 / 16.0);
    let chi_squared: f64 = times_kept.iter().map(|times: &f64| (times - expected).powi(2) / variance).sum();
    assert!(chi_squared < 40.0 + 4.0 * 80_f64.sqrt(), "{times_kept:?}");
}

#[test]
fn peak_is_the_largest_cached_and_alloc_is_everything() {
    let mut heap = Heap::roomy();
    let objects = |heap: &Heap, view| ["A", "B", "C"].map(|class| total(&heap.stores.snapshot(), view, class).objects);
    heap.allocate("A", 10);
    heap.collect();
    heap.drop(0..8);
    heap.allocate("B", 5);
    heap.collect();
    assert_eq!(objects(&heap, View::Peak), [10.0, 0.0, 0.0]);

    heap.allocate("C", 20);
    heap.collect();
    heap.drop(0..30);
    heap.collect();
    assert_eq!(objects(&heap, View::Peak), [2.0, 5.0, 20.0]);
    assert_eq!(objects(&heap, View::Cached), [0.0, 0.0, 5.0]);
    assert_eq!(objects(&heap, View::Alloc), [10.0, 5.0, 20.0]);
    assert_eq!(heap.stores.snapshot().meta.peak_millis, Some(3000));
}

#[test]
fn ages_count_collections_even_where_sweeps_coalesce() {
    let mut heap = Heap::roomy();
    heap.allocate("A", 10);
    heap.drop(0..6);
    heap.collect();
    (0..4).for_each(|_| heap.collect_unswept());
    heap.sweep();
    heap.sweep();
    heap.drop(6..9);
    let dead = heap.collect().dead;
    assert!(dead.len() == 3 && dead.iter().all(|trace| (trace.collections_survived, trace.died_millis) == (5, 6000)));

    let profile = heap.stores.snapshot();
    let lifetimes = profile.sites[0].lifetimes.as_ref().unwrap();
    assert_eq!(lifetimes.bytes_by_collections.map(|bytes| bytes as u64 / SIZE), [6, 0, 0, 3, 0, 0, 0]);
    assert_eq!(lifetimes.bytes_by_time.map(|bytes| bytes as u64 / SIZE), [0, 0, 6, 3, 0, 0, 0, 0]);
    assert_eq!(total(&profile, View::MediumLived, "A").objects, 3.0);
}

#[test]
fn a_sweep_at_once_releases_nothing_until_the_next_sweep() {
    let mut heap = Heap::roomy();
    heap.allocate("A", 4);
    let epoch = GcEpoch { cycles: 1, horizon_pauses: 1, millis: 1000, whole_heap_millis: None };
    assert_eq!(heap.stores.sweep_at_once(epoch, |&handle| handle < 3).dead.len(), 1);
    assert_eq!((heap.objects_in(Store::Cached).len(), heap.handles.len()), (3, 4));
    // This one has an older reading, which must not turn the clock back.
    heap.sweep();
    assert_eq!((heap.stores.stats().collections, heap.handles.len()), (1, 3));
}

#[test]
fn closing_gives_back_every_handle_and_keeps_the_traces() {
    let mut heap = Heap::roomy();
    heap.allocate("A", 5);
    heap.stores.close(|handle| assert!(heap.handles.remove(&handle)));
    heap.allocate("A", 1);
    assert!(heap.handles.is_empty());
    assert_eq!(heap.objects_in(Store::Live), [0, 1, 2, 3, 4]);
}

#[test]
fn a_sweep_that_is_held_up_blocks_neither_recording_nor_reading() {
    let mut heap = Heap::roomy();
    heap.allocate("A", 40);
    heap.collect_unswept();
    let (stores, mut is_first) = (heap.stores.clone(), true);
    let is_alive = |&handle: &u64| {
        if std::mem::take(&mut is_first) {
            heap.allocate("B", 300);
            assert_eq!(heap.stores.sweep_at_once(GcEpoch::default(), |&handle| handle >= 10).dead.len(), 10);
            assert_eq!(total(&heap.stores.snapshot(), View::Live, "A").objects, 30.0);
        }
        handle >= 20
    };
    let mut released = Vec::new();
    stores.sweep(GcEpoch::default(), is_alive, |handle| released.push(handle));

    released.sort_unstable();
    assert!(released.into_iter().eq(0..20));
    let is_own = |(handle, object): &(&u64, i64)| **handle == *object as u64;
    assert_eq!(stores.with_handles(|trace| Some(trace.thread_id), |lent| lent.into_iter().filter(is_own).count()), 320);
    let mut held = 0;
    stores.close(|_| held += 1);
    assert_eq!(held, 320);
}
