//! The overview, and the sections on leaks and native memory.

use heapmon_core::html::render;

use crate::browser::with_page;
use crate::profiles::shop;

#[test]
fn the_notes_the_age_of_the_collection_and_the_timeline_are_in_sight() {
    let mut profile = shop([60, 30, 10]);
    profile.meta.late_start = true;
    profile.meta.notes.push("Some stacks were cut.".to_owned());
    with_page(&render(&profile, None), |page| {
        let notes = page.texts("#notes li");
        assert!(notes[0].contains("older objects are not seen") && notes[1] == "Some stacks were cut.", "{notes:?}");
        assert_eq!(page.texts("#headlines dd")[..2], ["100 MiB± 19.7 MiB", "as of a collection 2.5 s earlier"]);
        page.hover("#timeline .plot", 0.4, 20.0);
        let tooltip = page.texts("#tooltip div");
        assert_eq!([&tooltip[0], &tooltip[2]], ["40.0 MiB at 11.0 s", "Allocating 36.4 MiB/s"]);
    });
}

#[test]
fn a_narrow_window_needs_no_sideways_scrolling() {
    with_page(&render(&shop([60, 30, 10]), None), |page| {
        page.resize(360, 700);
        page.click("tr.site");
        assert!(page.eval::<bool>("document.documentElement.scrollWidth <= document.documentElement.clientWidth"));
        assert_eq!(page.texts("#sites th"), ["Name", "Bytes", "Error"]);
        assert_eq!(crate::flame::name_at(page, 2, 0.95), "shop.Audit.log");
    });
}
