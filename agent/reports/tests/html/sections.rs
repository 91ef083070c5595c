//! The overview, and the sections on leaks and native memory.

use heapmon_model::native::{Area, Category, NativeReport, RssBreakdown, RssLine, Totals, Usage};
use heapmon_model::profile::{Profile, Survivor, View};
use heapmon_reports::html::render;

use crate::browser::with_page;
use crate::profiles::{MIB, add_site, sampled, shop};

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
    with_page(&render(&with_native(shop([60, 30, 10])), None), |page| {
        page.resize(360, 700);
        page.click("tr.site");
        assert!(page.eval::<bool>("document.documentElement.scrollWidth <= document.documentElement.clientWidth"));
        assert_eq!(page.texts("#sites th"), ["Name", "Bytes", "Error"]);
        assert_eq!(crate::flame::name_at(page, 2, 0.95), "shop.Audit.log");
    });
}

fn with_native(mut profile: Profile) -> Profile {
    let line = |area, name: &str, mib| RssLine { area, name: name.to_owned(), bytes: mib * MIB };
    let lines =
        vec![line(Area::JavaHeap, "", 120), line(Area::Malloc, "<b>libz.so", 50), line(Area::Malloc, "libjvm.so", 20)];
    let ledger =
        RssBreakdown { resident_bytes: 200 * MIB, lines, unexplained_bytes: 10 * MIB, ..RssBreakdown::default() };
    let usage = Usage { malloc_bytes: 50 * MIB, malloc_blocks: 800, ..Usage::default() };
    let categories = vec![Category { name: "<b>libz.so".to_owned(), usage, ..Category::default() }];
    let now = Totals { categories, ledger: Some(ledger), ..Totals::default() };
    profile.meta.native =
        Some(NativeReport { now, stop_reason: "it was asked to".to_owned(), ..NativeReport::default() });
    add_site(&mut profile, &[("shop.Zip.open", 3)], "malloc", &[(View::Native, "", sampled(50, 65_536))]);
    profile
}

#[test]
fn native_memory_has_a_ledger_categories_and_a_view() {
    with_page(&render(&with_native(shop([60, 30, 10])), None), |page| {
        assert!(page.texts("#notes li")[0].starts_with("Native tracking has stopped: it was asked to"));
        assert_eq!(page.texts("tr.area"), ["Java heap120 MiB60.0%", "malloc70.0 MiB35.0%", "Unexplained10.0 MiB5.0%"]);
        assert!(page.texts("tr.part").is_empty());
        page.click("tr.area button");
        assert_eq!(page.texts("tr.part td:first-child"), ["<b>libz.so", "libjvm.so"]);
        assert_eq!(page.texts(".categories td")[..4], ["<b>libz.so", "50.0 MiB", "", "800"]);

        assert_eq!(page.texts("#scope"), ["100 MiB"], "native memory is not part of the heap's views");
        page.click("#views [value=native]");
        assert_eq!(page.texts("tr.site b"), ["Zip.open:3"]);
    });
}

/// The shop, in which the samples of each site were born at even steps up to the given time.
fn with_ages(last_births_millis: [u64; 3]) -> Profile {
    let mut profile = shop([60, 30, 40]);
    profile.meta.whole_heap_millis = profile.meta.last_collection_millis;
    for (site, last_millis) in profile.sites.iter_mut().zip(last_births_millis) {
        let count = site.total(View::Cached).samples;
        site.survivors =
            (0..count).map(|step| Survivor { born_millis: last_millis * step / count, bytes: MIB }).collect();
    }
    profile
}

#[test]
fn a_leak_comes_first_and_leads_to_its_place_in_the_flame_graph() {
    with_page(&render(&with_ages([1000, 1000, 27_500]), Some(View::Alloc)), |page| {
        assert!(page.texts("#leaks .aside")[0].starts_with("1 of the 3 sites"));
        assert_eq!(page.texts(".verdict"), ["growing", "level", "level"]);
        assert_eq!(page.texts(".growing b"), ["Audit.log:5"]);
        assert!(page.texts(".growing header")[0].contains("+1.4"), "40 MiB in 27.5 s");
        assert_eq!(page.texts(".growing .chart").len(), 1);

        page.click(".growing button");
        assert_eq!(page.texts("#views [aria-pressed=true]"), ["In use"]);
        assert_eq!(page.texts("tr.site b"), ["Audit.log:5"]);
    });
}

#[test]
fn with_no_suspect_the_verdicts_are_folded_and_with_no_ages_there_are_none() {
    with_page(&render(&with_ages([1000; 3]), None), |page| {
        assert!(page.texts("#leaks .aside")[0].starts_with("No growth found") && page.texts(".verdict").is_empty());
        page.click("#leaks .switches button");
        assert_eq!(page.texts(".verdict"), ["level"; 3]);

        page.open(&render(&shop([60, 30, 10]), None));
        assert!(page.texts("#leaks").is_empty());
    });
}
