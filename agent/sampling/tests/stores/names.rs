//! The names of frames and classes, in a program that keeps making new ones.

use heapmon_model::profile::{Frame, Site, View};

use crate::heap::{Heap, SIZE, limits, total};

const CAP: usize = 4 << 20;
const MAIN: u32 = 1;

#[test]
fn after_endless_generated_classes_a_new_leak_has_its_line() {
    let mut heap = Heap::new(limits(CAP, 20), 1);
    let native = Frame::java("app.Native.call", "Native.java", 1);
    heap.other_frames.push(heap.symbols.intern_frame(native.clone()));
    heap.allocate_one("Kept", &[2, MAIN], SIZE, "main");
    let heavy = heap.allocate_one("Heavy", &[3, MAIN], 1000 * SIZE, "main");
    heap.drop_one(heavy);
    for number in 100..20_100 {
        let object = heap.allocate_one(&format!("Generated{number}"), &[number, MAIN], SIZE, "main");
        heap.drop_one(object);
        if number % 50 == 0 {
            heap.collect();
            heap.make_room();
        }
    }
    heap.allocate_one("Leaked", &[4, MAIN], SIZE, "main");

    let profile = heap.stores.snapshot();
    for (class, line) in [("Kept", 2), ("Heavy", 3), ("Leaked", 4)] {
        let site = profile.sites.iter().find(|site| &*site.class == class).unwrap();
        assert_eq!(profile.stack(site).map(|frame| frame.line).collect::<Vec<_>>(), [line, MAIN], "{class}");
    }
    assert_eq!(heap.symbols.frame(heap.other_frames[0]), native);
    assert_eq!(profile.total(View::Alloc).objects, 20_003.0);
    let stats = &profile.meta.stats;
    assert!(stats.refused_names == 0 && stats.memory_bytes < CAP as u64, "{stats:?}");

    let is_whole = |site: &&Site| !site.class.starts_with('[') && profile.stack(site).all(|frame| frame.line > 0);
    let whole: u64 = profile.sites.iter().filter(is_whole).map(|site| site.total(View::Alloc).samples).sum();
    assert_eq!(stats.coarsened_samples, stats.samples - whole);
}

#[test]
fn names_that_no_site_has_go_before_any_site_is_folded() {
    let mut heap = Heap::new(limits(CAP, 0), 1);
    let light = heap.allocate("Light", 1);
    heap.drop(light);
    heap.collect();
    for line in 100..10_000 {
        heap.symbols.intern_frame(Frame::java("app.Generated.run", "", line));
    }
    let epoch = heap.symbols.epoch();
    assert!(heap.symbols.refusals() > 0);
    (0..2).for_each(|_| heap.make_room());

    assert!(heap.symbols.memory_bytes() < 1000 && heap.symbols.epoch() != epoch);
    assert_eq!(total(&heap.stores.snapshot(), View::Alloc, "Light").samples, 1);
}

#[test]
fn a_history_that_the_cap_cuts_short_says_so() {
    let mut heap = Heap::new(limits(1 << 20, 0), 1);
    for _ in 0..40 {
        for line in 0..280 {
            heap.allocate_one("A", &[line], 1 << 20, "main");
        }
        heap.collect();
    }
    let meta = heap.stores.snapshot().meta;
    let lack = format!("histories lack {} points", meta.stats.lost_history_points);
    assert!(meta.notes.iter().any(|note| note.contains(&lack)), "{meta:?}");
}
