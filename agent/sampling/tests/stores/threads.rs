//! Figures by thread.

use heapmon_model::profile::markers::{NAME_CUT, OTHER_THREADS};
use heapmon_model::profile::{Profile, View};
use heapmon_sampling::stores::MAX_THREAD_NAME_UNITS;

use crate::heap::{Heap, SIZE, limits};

fn objects(profile: &Profile, view: View, is_wanted: impl Fn(&str) -> bool) -> f64 {
    let rows = profile.sites.iter().flat_map(|site| &site.rows);
    rows.filter(|row| row.view == view && is_wanted(&row.thread)).map(|row| row.estimate.objects).sum()
}

#[test]
fn below_the_cap_each_of_many_threads_has_its_own_rows() {
    const THREADS: u64 = 30_000;
    let mut heap = Heap::roomy();
    for number in 0..2 * THREADS {
        heap.allocate_one("A", &[1], SIZE, &format!("request-{}", number % THREADS));
    }
    heap.collect();
    heap.drop(0..THREADS);
    heap.collect();
    heap.make_room();

    let profile = heap.stores.snapshot();
    for (view, each) in [(View::Alloc, 2.0), (View::Peak, 2.0), (View::Cached, 1.0), (View::MediumLived, 1.0)] {
        let rows = profile.sites[0].rows.iter().filter(|row| row.view == view);
        assert_eq!(rows.filter(|row| row.estimate.objects == each).count() as u64, THREADS, "{view}");
    }
    assert_eq!((profile.meta.stats.unattributed_samples, &profile.meta.notes[..]), (0, &[][..]));
}

#[test]
fn at_the_cap_heavy_threads_stay_right_and_the_rest_is_counted() {
    const CAP: usize = 2 << 20;
    let mut heap = Heap::new(limits(CAP, 100), 1);
    for number in 0..30_000 {
        // These stay alive, so their traces hold on to their names too.
        heap.allocate_one("A", &[number % 7], SIZE, &format!("request-{number}"));
        // Not just before room is made: with one sample, a new name is as light as any other.
        if number % 50 == 1 {
            heap.allocate_one("A", &[number % 7], SIZE, if number < 15_000 { "early" } else { "late" });
        }
        if number % 100 == 0 {
            heap.make_room();
        }
    }
    let profile = heap.stores.snapshot();
    assert_eq!(["early", "late"].map(|name| objects(&profile, View::Alloc, |thread| thread == name)), [300.0; 2]);
    assert_eq!(objects(&profile, View::Alloc, |_| true), 30_600.0);
    let (stats, others) = (&profile.meta.stats, objects(&profile, View::Alloc, |thread| thread == OTHER_THREADS));
    assert!(others > 20_000.0 && stats.memory_bytes < CAP as u64);
    assert_eq!((stats.unattributed_samples, stats.coarsened_samples), (others as u64, 0));
    assert!(profile.meta.notes.iter().any(|note| note.starts_with(&format!("{others} of 30600 samples lost"))));
}

#[test]
fn a_table_full_of_stacks_still_has_room_for_a_new_thread() {
    let mut heap = Heap::new(limits(2 << 20, 0), 1);
    for number in 0..5000 {
        let lines: Vec<u32> = (0..15).map(|bit| 1 + (number >> bit & 1)).collect();
        heap.allocate_one("A", &lines, SIZE, "main");
    }
    for number in 0..100 {
        heap.allocate_one("A", &[1; 15], SIZE, &format!("pool-{number}"));
    }
    let stats = heap.stores.stats();
    assert!(stats.coarsened_samples > 0 && stats.unattributed_samples == 0, "{stats:?}");
}

#[test]
fn a_name_is_whole_or_marked() {
    let mut heap = Heap::roomy();
    let longest = "é".repeat(MAX_THREAD_NAME_UNITS);
    for name in [&longest, &format!("{longest}1"), &format!("{longest}😀")] {
        heap.allocate_one("A", &[1], SIZE, name);
    }
    let (profile, cut) = (heap.stores.snapshot(), format!("{longest}{NAME_CUT}"));
    assert_eq!([longest, cut].map(|name| objects(&profile, View::Alloc, |thread| thread == name)), [1.0, 2.0]);
}
