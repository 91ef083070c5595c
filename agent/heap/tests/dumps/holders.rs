//! Where the descent stops, and what is said of it.

use heapmon_heap::report::{Diff, Questions, Report};
use heapmon_heap::{Strength, page, text};
use heapmon_reports::report::Colour;

use crate::common::{Heap, ask, filled, heap, kibibytes, report};

fn rows(report: &Report) -> Vec<(&str, u64)> {
    let large = report.holders.iter().filter(|holder| holder.retained_bytes * 20 > report.bytes);
    large.map(|holder| (holder.path.as_str(), holder.retained_bytes)).collect()
}

/// A service with two lists of so many KiB, and what each of them retains.
fn service(first: usize, second: usize) -> (Heap, [u64; 2]) {
    let mut heap = heap();
    let list = heap.class("java/util/ArrayList", heap.object, &["elementData"]);
    let class = heap.class("app/Service", heap.object, &["users", "orders"]);
    let arrays = [first, second].map(|count| filled(&mut heap, count));
    let lists = arrays.map(|(array, _)| heap.instance(list, &[array]));
    let service = heap.instance(class, &lists);
    heap.statics("app/Main", &[("service", service)]);
    (heap, arrays.map(|(_, bytes)| bytes))
}

#[test]
fn it_goes_down_to_each_collection_and_no_further() {
    let (heap, [users, orders]) = service(60, 40);
    let report = report(heap);
    let expected = [
        ("Main.service → Service.users → ArrayList.elementData", users),
        ("Main.service → Service.orders → ArrayList.elementData", orders),
    ];
    assert_eq!(rows(&report), expected);
    assert!(text::holders(&report, None, Colour::Off).contains("holds 60 × byte[]; mostly byte[] 100%"));
}

#[test]
fn what_two_holders_share_is_a_row_that_names_both() {
    let mut heap = heap();
    let shared = kibibytes(&mut heap, 100);
    let arrays = [heap.array(&shared), heap.array(&shared)];
    heap.statics("Catalog", &[("products", arrays[0])]);
    heap.statics("Orders", &[("lines", arrays[1])]);
    let report = report(heap);
    assert_eq!((report.holders[0].count, report.holders[0].retained_bytes), (100, 100 << 10));
    // They have as many references each, so either may come first.
    let mut owners = report.holders[0].shared_by.clone();
    owners.sort();
    assert_eq!(owners, ["Catalog.products → byte[]", "Orders.lines → byte[]"]);
}

#[test]
fn a_shared_crowd_goes_by_the_most_direct_owner_of_most_of_it() {
    let mut heap = heap();
    let products = kibibytes(&mut heap, 100);
    let archive = heap.class("Archive", heap.object, &["all"]);
    for name in ["Order", "Invoice", "Review", "Offer"] {
        let class = heap.class(name, heap.object, &["product"]);
        let records: Vec<u64> = products.repeat(2).into_iter().map(|id| heap.instance(class, &[id])).collect();
        let all = heap.array(&records);
        let years = heap.instance(archive, &[all]);
        heap.statics(&format!("{name}s"), &[("archive", years)]);
    }
    // Many references, all to one product.
    let banners = heap.array(&[products[0]; 500]);
    let shelf = heap.class("Shelf", heap.object, &["product"]);
    let shelves: Vec<u64> = products.iter().map(|&id| heap.instance(shelf, &[id])).collect();
    let shelves = heap.array(&shelves);
    heap.statics("Banner", &[("featured", banners)]);
    heap.statics("Catalog", &[("shelves", shelves)]);
    assert_eq!(rows(&report(heap))[0], ("Catalog.shelves → Shelf.product → byte[]", 100 << 10));
}

#[test]
fn a_second_owner_is_found_behind_a_pointer_to_the_parent() {
    let mut heap = heap();
    let class = heap.class("Element", heap.object, &["parent", "child", "text"]);
    let ([root, middle, leaf], (text, _)) = ([0; 3].map(|_| heap.reserve(24)), filled(&mut heap, 100));
    heap.instance_at(root, class, &[0, middle, text]);
    heap.instance_at(middle, class, &[root, leaf, 0]);
    heap.instance_at(leaf, class, &[middle, 0, 0]);
    let detour = (0..5).fold(leaf, |inner, _| heap.array(&[inner]));
    heap.statics("Documents", &[("open", root)]);
    heap.statics("Selection", &[("current", detour)]);
    let owners = report(heap).holders[0].shared_by.join("\n");
    assert!(owners.contains("Documents.open") && owners.contains("Selection.current"), "{owners}");
}

#[test]
fn a_weak_reference_neither_holds_nor_shares() {
    let mut heap = heap();
    let reference = heap.class("java/lang/ref/Reference", heap.object, &["queue", "referent"]);
    let [weak, soft] =
        ["Weak", "Soft"].map(|kind| heap.class(&format!("java/lang/ref/{kind}Reference"), reference, &[]));
    let [(held, held_bytes), (cached, cached_bytes), _garbage] = [100, 50, 10].map(|count| filled(&mut heap, count));
    let [a, b, c] = [(weak, held), (weak, cached), (soft, cached)].map(|(class, to)| heap.instance(class, &[0, to]));
    heap.statics("Watchers", &[("a", a), ("b", b), ("cache", c)]);
    heap.statics("Main", &[("held", held)]);
    let report = report(heap);
    assert_eq!(rows(&report), [("Main.held", held_bytes), ("Watchers.cache → SoftReference.referent", cached_bytes)]);
    assert_eq!([report.holders[0].strength, report.holders[1].strength], [Strength::Strong, Strength::Soft]);
    assert!(report.holders[0].shared_by.is_empty());
    assert_eq!((report.bytes_by_strength[&Strength::Soft], report.unreachable_objects), (cached_bytes, 11));
}

#[test]
fn a_chain_of_two_classes_in_turn_is_one_row() {
    let mut heap = heap();
    let classes = ["Stage", "Completion"].map(|name| heap.class(name, heap.object, &["next"]));
    let head = (0..5000).fold(0, |next, turn| heap.instance(classes[turn % 2], &[next]));
    heap.statics("Main", &[("future", head)]);
    let report = report(heap);
    assert_eq!(rows(&report).len(), 1);
    assert!(report.holders[0].retained_bytes >= 16 * 4998 && report.holders[0].steps.len() <= 4, "{:?}", rows(&report));
}

#[test]
fn children_are_asked_for_by_number_or_by_path_and_contents_only_on_request() {
    let dump = service(60, 40).0.finish();
    let children = |which: &str, contents| {
        let report =
            ask(dump.clone(), &Questions { children: Some(which.to_owned()), contents, ..Questions::default() });
        text::children(&report.children.unwrap(), Colour::Off)
    };
    assert_eq!(children("2", false), children("service.orders", false));
    assert!(children("2", false).contains("40 × byte[]") && !children("2", false).contains("kkk"));
    assert!(children("2", true).contains("\"kkk"));
    assert!(children("2.1", false).contains("40 × byte[], under Main.service"));
}

#[test]
fn a_holder_is_matched_though_the_descent_stops_higher_in_one_dump() {
    let [(before, [users_before, _]), (after, [users_after, _])] = [service(3, 40), service(500, 40)];
    let diff = Diff::of(&report(before), &report(after));
    assert_eq!(diff.holders.len(), 1, "{:?}", diff.holders);
    assert_eq!(diff.holders[0].path.as_deref(), Some("Main.service → Service.users → ArrayList.elementData"));
    // Before, the row was the three arrays themselves.
    assert_eq!((diff.holders[0].before_bytes, diff.holders[0].after_bytes), (users_before - 32, users_after));
}

#[test]
fn names_stay_text() {
    let mut heap = heap();
    let (array, _) = filled(&mut heap, 10);
    heap.statics("Evil", &[("</script>\x1b[2J", array)]);
    let report = ask(heap.finish(), &Questions { page: true, ..Questions::default() });
    assert!(!text::holders(&report, None, Colour::Off).contains('\x1b'));
    assert_eq!(page::render(report).matches("</script>").count(), 2);
}
