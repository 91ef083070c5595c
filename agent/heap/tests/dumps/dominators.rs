//! Retained sizes against their definition.

use heapmon_heap::report::Questions;
use heapmon_heap::{Dump, Limits, MIN_MEMORY_BYTES};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::{heap, report};

fn reachable(edges: &[Vec<usize>], roots: &[usize], without: usize) -> usize {
    let (mut seen, mut stack) = (vec![false; edges.len()], roots.to_vec());
    while let Some(vertex) = stack.pop() {
        if vertex < edges.len() && vertex != without && !std::mem::replace(&mut seen[vertex], true) {
            stack.extend(&edges[vertex]);
        }
    }
    seen.into_iter().filter(|&is_seen| is_seen).count()
}

/// A target past the last vertex is null.
fn graphs() -> impl Strategy<Value = (Vec<Vec<usize>>, Vec<usize>)> {
    (2..60_usize, 0..60_usize).prop_flat_map(|(count, nulls)| {
        let edges = prop::collection::vec(prop::collection::vec(0..count + nulls, 3), count);
        (edges, prop::collection::vec(0..count, 1..4))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_object_retains_what_would_go_with_it((edges, roots) in graphs()) {
        let mut heap = heap();
        let first = heap.reserve(24 * edges.len() as u64);
        let id = |&vertex: &usize| if vertex < edges.len() { first + 24 * vertex as u64 } else { 0 };
        for (vertex, targets) in edges.iter().enumerate() {
            let class = heap.class(&format!("V{vertex}"), heap.object, &["a", "b", "c"]);
            heap.instance_at(id(&vertex), class, &targets.iter().map(id).collect::<Vec<_>>());
        }
        roots.iter().for_each(|root| heap.jni_global(id(root), 8));
        let (report, all) = (report(heap), reachable(&edges, &roots, usize::MAX));
        prop_assert_eq!(report.unreachable_objects as usize, edges.len() - all);
        for vertex in 0..edges.len() {
            let found = report.classes.iter().find(|row| row.class == format!("V{vertex}"));
            let freed = all - reachable(&edges, &roots, vertex);
            prop_assert_eq!(found.map_or(0, |row| row.retained_bytes), 24 * freed as u64, "vertex {}", vertex);
        }
    }
}

/// It would overflow a recursive search, and take plain semi-NCA 10^10 steps.
#[test]
fn a_long_list_whose_elements_are_shared_is_analysed_in_files() {
    const COUNT: u64 = 150_000;
    let mut heap = heap();
    let node = heap.class("Node", heap.object, &["item", "next"]);
    let items: Vec<u64> = (0..COUNT).map(|_| heap.instance(heap.object, &[])).collect();
    let head = items.iter().fold(0, |next, &item| heap.instance(node, &[item, next]));
    let index = heap.array(&items);
    heap.statics("Main", &[("head", head), ("index", index)]);
    let dump = heap.finish();

    let limits = |disk_bytes| Limits { memory_bytes: MIN_MEMORY_BYTES, disk_bytes, ..Limits::default() };
    let refusal = Dump::of_bytes(dump.clone(), None, limits(1 << 20)).err().expect("its arrays go to disk");
    assert!(refusal.to_string().contains("--temp"), "{refusal}");
    let dump = Dump::of_bytes(dump, None, limits(u64::MAX)).unwrap();
    let report = dump.report("test", &Questions::default(), &|_, _| {}).unwrap();
    let sizes: Vec<_> = report.holders.iter().map(|holder| (holder.class.as_str(), holder.retained_bytes)).collect();
    assert_eq!(sizes, [("Node", 24 * COUNT), ("java.lang.Object", 16 * COUNT), ("java.lang.Object[]", 16 + 4 * COUNT)]);
    assert_eq!(report.holders[1].shared_by.len(), 3, "{:?}", report.holders[1].shared_by);
}
