//! The page, in a browser.

use heapmon_heap::page;
use heapmon_heap::report::Questions;

use crate::browser::with_page;
use crate::common::{ask, filled, heap};

const NAMES: &str = "tbody b";
const HOSTILE: &str = "Evil.<img src=x onerror=alert(1)></script>";

/// Ten carts of 9 KiB, with two fields each, and 20 KiB in a field whose name is markup.
fn shop() -> String {
    let mut heap = heap();
    let class = heap.class("app/Cart", heap.object, &["items", "note"]);
    let cart = |_| {
        let fields = [filled(&mut heap, 6).0, heap.bytes(&[b's'; 3056])];
        heap.instance(class, &fields)
    };
    let carts: Vec<u64> = (0..10).map(cart).collect();
    let (carts, other) = (heap.array(&carts), filled(&mut heap, 20).0);
    heap.statics("app/Shop", &[("carts", carts)]);
    heap.statics("Evil", &[(&HOSTILE["Evil.".len()..], other)]);
    page::render(ask(heap.finish(), &Questions { page: true, ..Questions::default() }))
}

#[test]
fn one_walks_down_the_tree_by_pointer_or_keys_and_names_stay_text() {
    with_page(&shop(), |page| {
        assert_eq!(page.texts(NAMES), ["Shop.carts", HOSTILE]);
        assert_eq!(page.texts("tbody tr:first-child .number"), ["90.7 KiB", "81.8%", "1"]);

        // The carts are nearly all of their array, so they open with it.
        page.click("tbody button");
        let opened = ["Shop.carts", "Cart", "items: Object[]", "note: byte[]", HOSTILE];
        assert_eq!(page.texts("tbody button, tbody p"), opened);
        page.press("ArrowDown ArrowDown ArrowRight");
        assert_eq!(page.texts("tbody tr[data-depth='3'] .number"), ["60.0 KiB", "54.2%", "60"]);
        page.press("ArrowUp ArrowUp ArrowLeft");
        assert_eq!(page.texts(NAMES), ["Shop.carts", HOSTILE]);

        page.press("3");
        page.search("CART");
        assert_eq!(page.texts(NAMES), ["app.Cart"]);
        page.reload();
        assert_eq!(page.texts("#view-title"), ["Classes"]);

        page.resize(400, 800);
        for view in ["1", "2", "3", "4", "5", "6"] {
            page.press(view);
            assert!(page.eval::<bool>("document.documentElement.scrollWidth <= innerWidth"), "view {view}");
        }
    });
}
