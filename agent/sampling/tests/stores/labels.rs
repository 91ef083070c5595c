//! Figures by label.

use heapmon_model::profile::markers::OTHER_LABEL;
use heapmon_model::profile::{Profile, Site, View, bytes_at};

use crate::heap::{Heap, SIZE, limits};

fn allocate(heap: &mut Heap, scopes: &[(&str, &str)], lines: &[u32]) -> u64 {
    heap.scopes = scopes.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
    heap.allocate_one("A", lines, SIZE, "main")
}

fn with<'a>(profile: &'a Profile, key: &'a str, value: &'a str) -> impl Iterator<Item = &'a Site> {
    profile.sites.iter().filter(move |site| site.labels.value(key) == value)
}

fn objects(profile: &Profile, view: View, key: &str, value: &str) -> f64 {
    with(profile, key, value).map(|site| site.total(view).objects).sum()
}

#[test]
fn the_innermost_value_of_a_key_counts_in_whatever_order_the_keys_come() {
    let mut heap = Heap::roomy();
    allocate(&mut heap, &[("tenant", "a"), ("job", "x")], &[1]);
    allocate(&mut heap, &[("job", "y"), ("tenant", "a"), ("job", "x")], &[1]);
    allocate(&mut heap, &[("tenant", "a"), ("tenant", "")], &[1]);
    allocate(&mut heap, &[], &[1]);

    let profile = heap.stores.snapshot();
    let mut rows: Vec<_> =
        profile.sites.iter().map(|site| (site.labels.to_string(), site.stack.len(), site.survivors.len())).collect();
    rows.sort();
    assert_eq!(rows, [(String::new(), 1, 2), ("job=x, tenant=a".to_owned(), 1, 2)]);
}

#[test]
fn endless_values_stay_under_the_cap_and_take_nothing_from_heavy_values_other_keys_or_stacks() {
    const CAP: usize = 4 << 20;
    const REQUESTS: u64 = 20_000;
    let mut heap = Heap::new(limits(CAP, 100), 1);
    for number in 0..REQUESTS {
        let tenant = if number % 1000 == 0 { "small" } else { "large" };
        let object = allocate(&mut heap, &[("tenant", tenant), ("request", &number.to_string())], &[2, 1]);
        if number % 10 != 0 {
            heap.drop_one(object);
        }
        if number % 20 == 1 {
            allocate(&mut heap, &[("request", if number < REQUESTS / 2 { "early" } else { "late" })], &[3]);
        }
        if number % 1000 == 999 {
            heap.collect();
        }
        if number % 100 == 0 {
            heap.make_room();
            assert!(heap.stores.stats().memory_bytes < CAP as u64);
        }
    }

    let profile = heap.stores.snapshot();
    for view in [View::Alloc, View::Cached] {
        assert_eq!(["early", "late"].map(|value| objects(&profile, view, "request", value)), [500.0; 2], "{view}");
        assert_eq!(objects(&profile, view, "tenant", "small"), 20.0, "{view}");
    }
    assert_eq!(objects(&profile, View::Alloc, "tenant", "large"), 19_980.0);
    assert!(objects(&profile, View::Alloc, "request", OTHER_LABEL) > 19_000.0);
    let held_at = |millis| with(&profile, "tenant", "large").map(|site| bytes_at(&site.history, millis)).sum::<u64>();
    assert_eq!([5000, 10_000, 20_000].map(held_at), [5, 10, 20].map(|collections| collections * 99 * SIZE));
    assert_eq!(profile.meta.stats.coarsened_samples, 0);
    assert!(profile.meta.notes.iter().any(|note| note.contains("folded into [other]")), "{:?}", profile.meta.notes);
}

#[test]
fn a_value_that_allocates_little_but_holds_it_is_kept() {
    let mut heap = Heap::new(limits(4 << 20, 100), 1);
    allocate(&mut heap, &[("user", "keeper")], &[1]);
    heap.collect();
    for number in 0..15_000 {
        let object = allocate(&mut heap, &[("user", &(number / 3).to_string())], &[1]);
        heap.drop_one(object);
        if number % 100 == 0 {
            heap.collect();
            heap.make_room();
        }
    }
    let profile = heap.stores.snapshot();
    assert!(profile.meta.stats.folded_labels > 4000);
    assert_eq!(objects(&profile, View::Cached, "user", "keeper"), 1.0);
}

#[test]
fn endless_keys_and_combinations_stay_under_the_cap_even_if_no_room_is_made() {
    const CAP: usize = 1 << 20;
    let mut heap = Heap::new(limits(CAP, 100), 1);
    for number in 0..20_000 {
        let [key, a, b] = [number, number % 97, number % 89].map(|part| part.to_string());
        let object = allocate(&mut heap, &[("a", &a), ("b", &b), (&key, "x")], &[number % 7]);
        heap.drop_one(object);
    }
    let profile = heap.stores.snapshot();
    assert!(profile.meta.stats.memory_bytes < CAP as u64);
    assert_eq!(profile.total(View::Alloc).objects, 20_000.0);
    assert_eq!(objects(&profile, View::Alloc, "a", ""), 0.0, "a label that was lost is not taken for none");
}
