//! The search for holders, on references as a JVM would report them.

use heapmon_reports::roots::{Bounds, Class, Edge, Mark, Next, Pass, Reference, Search, Step};

const REGISTRY: u32 = 1;
const ARRAY: u32 = 2;
const ENTRY: u32 = 3;

fn search(samples: usize, bounds: Bounds) -> Search {
    let mut search = Search::new(vec![Class::default(); 3], &vec![0; samples], 1, bounds);
    search.pass = Pass::Fields;
    search
}

fn array_in_static(search: &mut Search, field: u32) -> Mark {
    let (referrer, mut array) = (Mark { class: REGISTRY, ..Mark::default() }, Mark::default());
    search.visit(Reference { edge: Edge::Static(field), referrer, referrer_class: 0, class: ARRAY }, &mut array);
    array
}

fn element(search: &mut Search, array: Mark) -> Mark {
    let mut entry = Mark::default();
    let reference = Reference { edge: Edge::Element, referrer: array, referrer_class: ARRAY, class: ENTRY };
    assert_eq!(search.visit(reference, &mut entry), Next::Follow);
    entry
}

fn reach_sample(search: &mut Search, entry: Mark, sample: u16) -> Next {
    let reference = Reference { edge: Edge::Field(0), referrer: entry, referrer_class: ENTRY, class: 0 };
    search.visit(reference, &mut Mark { sample, ..Mark::default() })
}

#[test]
fn a_large_cache_leaves_tags_for_a_small_leak() {
    let search = &mut search(1, Bounds { paths: 100, tags: 50, tags_per_path: 10 });
    let cache = array_in_static(search, 0);
    assert_eq!((0..1000).filter(|_| element(search, cache).tag() != 0).count(), 10);

    let leak = array_in_static(search, 1);
    let entry = element(search, leak);
    assert_eq!(reach_sample(search, entry, 1), Next::Stop);
    let path = vec![
        Step::Static { class: REGISTRY, field: 1 },
        Step::Element { class: ARRAY },
        Step::Field { class: ENTRY, field: 0 },
    ];
    assert_eq!(search.results(), [(1, [(path, 1)].into())]);
}

#[test]
fn past_the_bounds_a_path_is_marked_as_partial() {
    for bounds in [Bounds { tags: 1, ..Bounds::default() }, Bounds { paths: 1, ..Bounds::default() }] {
        let search = &mut search(1, bounds);
        let array = array_in_static(search, 0);
        let entry = element(search, array);
        assert_eq!(entry.tag(), 0);
        reach_sample(search, entry, 1);
        assert!(!search.has_enough());
        assert_eq!(search.results(), [(1, [(vec![Step::Gap, Step::Field { class: ENTRY, field: 0 }], 1)].into())]);
    }
}

#[test]
fn a_mark_survives_its_tag() {
    let mark = Mark { sample: u16::MAX, class: 5_000_000, path: 8_000_000 };
    assert_eq!(Mark::from_tag(mark.tag()), mark);
}
