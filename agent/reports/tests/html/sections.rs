//! The overview, and the sections on leaks and native memory.

use heapmon_model::profile::{Profile, Survivor, View};
use heapmon_reports::html::{render, render_diff};

use crate::browser::with_page;
use crate::profiles::{MIB, shop, with_ages, with_native};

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
fn native_memory_has_a_ledger_categories_and_a_view() {
    with_page(&render(&with_native(shop([60, 30, 10])), None), |page| {
        assert!(page.texts("#notes li")[0].starts_with("Native tracking has stopped: it was asked to"));
        assert_eq!(page.texts("tr.area"), ["Java heap120 MiB60.0%", "malloc70.0 MiB35.0%", "Unexplained10.0 MiB5.0%"]);
        assert!(page.texts(".advice li")[0].starts_with("Native code holds 70.0 MiB, and <b>libz.so has 50.0 MiB"));
        assert!(page.texts("tr.part").is_empty());
        page.click("tr.area button");
        assert_eq!(page.texts("tr.part td:first-child"), ["<b>libz.so", "libjvm.so"]);
        assert_eq!(page.texts(".categories td")[..4], ["<b>libz.so", "50.0 MiB", "", "800"]);

        assert_eq!(page.texts("#scope"), ["100 MiB"], "native memory is not part of the heap's views");
        page.click("#views [value=native]");
        assert_eq!(page.texts("tr.site b"), ["Zip.open:3"]);
    });
}

#[test]
fn a_flag_in_a_remedy_is_code_that_stays_on_one_line() {
    let mut profile = with_native(shop([60, 30, 10]));
    profile.meta.native.as_mut().unwrap().now.ledger.as_mut().unwrap().jvm.alive_heap_bytes = Some(MIB);
    with_page(&render(&profile, None), |page| {
        assert_eq!(page.texts(".advice li:first-child code"), ["-Xmx64m", "-Xms"]);
        let most_lines = "Math.max(...Array.from({length: 200}, (_, step) => {
            document.querySelector('.advice').style.width = `${200 + step}px`;
            return document.querySelector('.advice code').getClientRects().length;
        }))";
        assert_eq!(page.eval::<u32>(most_lines), 1);
    });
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
        assert!(page.texts("#leaks .aside")[0].contains("a leak of up to"));
        page.click("#leaks .switches button");
        let remarks = page.texts(".finding p");
        assert!(remarks[0].ends_with("in use, via Arrays.copyOf"), "{remarks:?}");
        assert_eq!(page.texts(".verdict"), ["level"; 3]);

        let mut unconfirmed = with_ages([1000, 1000, 27_500]);
        unconfirmed.meta.whole_heap_millis = None;
        page.open(&render(&unconfirmed, None));
        assert!(page.texts(".suspect header")[0].contains("unconfirmed +1.4"));
        assert!(page.texts("#advice")[0].contains("heapmon run --gc"));

        page.open(&render(&shop([60, 30, 10]), None));
        assert!(page.texts("#leaks").is_empty());
    });
}

#[test]
fn native_memory_comes_first_where_it_grows_or_outweighs_a_quiet_heap() {
    let leaking = |mut profile: Profile, last_birth_millis: u64| {
        profile = with_native(profile);
        profile.meta.native.as_mut().unwrap().now.millis = 30_000;
        let born = |step| Survivor { born_millis: last_birth_millis * step / 50, bytes: MIB };
        profile.sites.last_mut().unwrap().survivors = (0..50).map(born).collect();
        profile
    };
    let mut small_heap = with_ages([1000; 3]);
    small_heap.sites.truncate(2);
    small_heap.sites.remove(0);
    with_page(&render(&leaking(with_ages([1000; 3]), 1000), None), |page| {
        assert_eq!(page.texts("#views [aria-pressed=true]"), ["In use"]);
        for profile in [leaking(with_ages([1000; 3]), 30_000), leaking(small_heap, 1000)] {
            page.open(&render(&profile, None));
            assert_eq!(page.texts("#headlines dt")[..2], ["Native memory in use", "Heap in use"]);
            assert_eq!(page.texts(".finding b")[0], "Zip.open:3");
            assert_eq!(page.texts("#views [aria-pressed=true], tr.site b"), ["Native", "Zip.open:3"]);
            let plural = r"document.body.innerText.match(/(?<![\d.:])1 (sites|objects)/)";
            assert_eq!(page.eval::<Option<Vec<String>>>(plural), None);
        }

        let mut brief = leaking(shop([1, 1, 1]), 1000);
        brief.meta.native.as_mut().unwrap().now.millis = 2500;
        page.open(&render(&brief, None));
        assert_eq!(page.texts("#leaks .aside"), ["It is too soon to tell whether native memory is growing."]);

        let after = with_native(shop([60, 30, 10]));
        let mut before = after.clone();
        before.sites.pop();
        page.open(&render_diff(&before, &after, None));
        assert_eq!(page.texts("#headlines dt")[0], "Change in native memory");
        assert_eq!(page.texts("tr.site b, td.change"), ["Zip.open:3", "+50.0 MiB"]);
    });
}
