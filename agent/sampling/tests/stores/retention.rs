//! Under a collector that keeps what weak handles reach. The figures are those of a heap of 1 GiB at the default interval.

use heapmon_model::profile::{Estimate, View};
use heapmon_sampling::stores::{Limits, Store};

use crate::heap::{Heap, assert_unbiased, limits, total};

const BUDGET: u64 = 32 << 20;
const SAMPLE: u64 = 512 << 10;

fn heap(seed: u64) -> Heap {
    Heap::new(Limits { retention_budget_bytes: Some(BUDGET), ..limits(64 << 20, 0) }, seed)
}

/// Samples `count` small objects, keeps those that `is_kept` picks by number, and collects. Returns the dead that were
/// followed.
fn cycle(heap: &mut Heap, class: &str, count: u32, line: impl Fn(u32) -> u32, is_kept: impl Fn(u32) -> bool) -> usize {
    for number in 0..count {
        let object = heap.sample(class, &[line(number)], 32, (SAMPLE / 32) as f64, "main");
        if !is_kept(number) {
            heap.drop_one(object);
        }
    }
    heap.collect().dead.len()
}

#[test]
fn large_objects_hold_little_and_stay_unbiased() {
    let mut sum = Estimate::default();
    for seed in 0..20 {
        let mut heap = heap(seed);
        for _ in 0..2000 {
            heap.allocate_one("Large", &[1], 1 << 20, "main");
        }
        assert!((heap.objects_in(Store::Live).len() as u64) << 20 < 2 * BUDGET);
        sum += total(&heap.stores.snapshot(), View::Live, "Large");
    }
    assert_unbiased(sum, (20 * 2000) << 20);
}

#[test]
fn few_dying_nodes_are_followed_from_any_number_of_stacks() {
    // About 60 are expected from one stack, and 100 from endless ones.
    for (stacks, most) in [(1, 100), (50, 150), (8000, 150)] {
        let mut heap = heap(1);
        let followed: usize =
            (0..4).map(|round| cycle(&mut heap, "Node", 2000, |at| (round * 2000 + at) % stacks, |_| false)).sum();
        assert!((20..most).contains(&followed), "{followed} from {stacks} stacks");

        let profile = heap.stores.snapshot();
        assert_eq!(total(&profile, View::Alloc, "Node").bytes, (8000 * SAMPLE) as f64);
        assert_eq!(profile.meta.stats.unfollowed_samples, 8000 - followed as u64);
        let [note] = &profile.meta.notes[..] else { panic!("{:?}", profile.meta.notes) };
        let unseen_mib = note.split_once("as much as ").unwrap().1.split_once(" MiB").unwrap().0.parse().unwrap();
        assert!(note.contains("not followed") && (200..=384).contains(&unseen_mib), "{note}");
    }
}

#[test]
fn small_objects_without_references_are_all_followed() {
    assert_eq!(cycle(&mut heap(1), "Long", 2000, |_| 1, |_| false), 2000);
}

#[test]
fn a_leak_of_nodes_is_followed_in_full_once_it_has_survivors() {
    let mut heap = heap(1);
    let is_leak = |number: u32| number.is_multiple_of(50);
    let mut followed_after_cycle = || {
        cycle(&mut heap, "Node", 2000, |number| is_leak(number).into(), is_leak);
        heap.objects_in(Store::Cached).len()
    };
    let [first, second, third] = [(); 3].map(|()| followed_after_cycle());
    assert_eq!([second - first, third - second], [40, 40]);
}

#[test]
fn a_site_that_fills_a_cache_and_then_makes_garbage_is_soon_let_go() {
    let mut heap = heap(1);
    cycle(&mut heap, "Node", 100, |_| 1, |_| true);
    let [first, _, third] = [(); 3].map(|()| cycle(&mut heap, "Node", 2000, |_| 1, |_| false));
    assert!(first < 350 && third < 50, "{first}, {third}");
}

#[test]
fn a_site_that_leaks_a_part_is_estimated_without_bias_and_within_its_error_bars() {
    const RUNS: u64 = 100;
    for one_in in [2, 10] {
        let (mut sum, mut covered, truth) = (Estimate::default(), 0, 4 * 500 / u64::from(one_in) * SAMPLE);
        for seed in 0..RUNS {
            let mut heap = heap(seed);
            let is_kept = |number: u32| (number + seed as u32).is_multiple_of(one_in);
            let followed_dead: usize = (0..4).map(|_| cycle(&mut heap, "Node", 500, |_| 1, is_kept)).sum();
            assert!(followed_dead < 3 * 2000 / one_in as usize, "{followed_dead}");
            let estimate = total(&heap.stores.snapshot(), View::Cached, "Node");
            let (low, high) = estimate.bytes_interval();
            covered += u64::from((low..=high).contains(&(truth as f64)));
            sum += estimate;
        }
        assert_unbiased(sum, RUNS * truth);
        println!("one in {one_in}: {covered} of {RUNS} intervals hold the truth");
        // Three standard deviations below 95.
        assert!(covered >= 88, "{covered} for one in {one_in}");
    }
}
