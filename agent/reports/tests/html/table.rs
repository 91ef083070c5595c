//! The table of sites.

use heapmon_model::profile::View;
use heapmon_model::units::{human_bytes, human_count};
use heapmon_reports::html::{render, render_diff};
use heapmon_reports::report::{Diff, Grouping, Query, SiteChange, Top};

use crate::browser::with_page;
use crate::profiles::{large, shop};

#[test]
fn the_figures_are_those_of_top_in_every_grouping() {
    let profile = shop([600, 3, 1]);
    with_page(&render(&profile, Some(View::Alloc)), |page| {
        for by in ["line", "method", "class", "stack", "thread"] {
            page.click(&format!("#groupings [value={by}]"));
            let query = Query { by: Grouping::parse(by).unwrap(), ..Query::default() };
            let figures = Top::of(&profile, Some(View::Alloc), &query).groups.into_iter().flat_map(|group| {
                let margin = format!("± {}", human_bytes(group.amount.bytes_margin()));
                [human_bytes(group.amount.bytes), margin, human_count(group.amount.objects)]
            });
            assert_eq!(page.texts("td.number:not(.share)"), figures.collect::<Vec<_>>(), "by {by}");
        }
    });
}

#[test]
fn rows_sort_by_any_column_and_carry_error_bars() {
    let profile = shop([60, 30, 10]);
    with_page(&render(&profile, None), |page| {
        assert_eq!(page.texts("tr.site b"), ["Cache.put:42", "Cart.add:19", "Audit.log:5"]);
        let ends: [f64; 2] = page.eval(
            "{ const [bar, whisker] = [...document.querySelector('.track').children].map((it) => it.getBoundingClientRect());
               [whisker.left, whisker.right].map((x) => (x - bar.left) / bar.width) }",
        );
        let estimate = profile.sites[0].total(View::Cached);
        let (low, high) = estimate.bytes_interval();
        assert!((ends[0] - low / estimate.bytes).abs() < 0.01 && (ends[1] - high / estimate.bytes).abs() < 0.01);

        page.click("th [value=Bytes]");
        assert_eq!(page.texts("tr.site b"), ["Audit.log:5", "Cart.add:19", "Cache.put:42"]);
        page.click("th [value=Objects]");
        assert_eq!(page.texts("tr.site b"), ["Cart.add:19", "Cache.put:42", "Audit.log:5"]);
        page.click("#charged");
        page.click("th [value=Name]");
        assert_eq!(page.texts("tr.site b"), ["Arrays.copyOf:3537", "Audit.log:5", "Cart.add:19"]);
    });
}

#[test]
fn a_row_opens_to_its_stack_and_lifetimes() {
    with_page(&render(&shop([60, 30, 10]), Some(View::Alloc)), |page| {
        page.click("tr.site");
        assert_eq!(page.texts(".stack li"), ["char[]", "shop.Json.write(Json.java:88)", "shop.Main.run(Main.java:7)"]);
        let buckets = page.texts(".histogram li").into_iter().filter(|text| text.contains('%'));
        assert_eq!(buckets.collect::<Vec<_>>(), ["75%0", "25%4-7", "75%<100ms", "25%<10s"]);
        page.click("tr.site");
        assert!(page.texts("tr.detail").is_empty());
    });
}

#[test]
fn many_stacks_add_up_and_come_a_page_at_a_time() {
    with_page(&render(&large(2048), None), |page| {
        page.click("#groupings [value=stack]");
        assert_eq!(page.texts("#scope"), ["2.00 GiB"]);
        page.click("#more");
        assert_eq!(page.texts("tr.site").len(), 120);
        assert_eq!(page.texts("#more"), ["Show more (1,928 rows left)"]);
    });
}

#[test]
fn the_figures_of_a_diff_are_those_of_the_command_even_within_one_run() {
    let [mut before, mut after] = [shop([100, 300, 200]), shop([500, 330, 201])];
    (before.meta.pid, after.meta.pid) = (7, 7);
    with_page(&render_diff(&before, &after, None), |page| {
        for view in [View::Cached, View::Alloc] {
            page.click(&format!("#views [value={view}]"));
            let mut changes: Vec<_> =
                Diff::of(&before, &after, Some(view)).sites.iter().map(SiteChange::change).collect();
            changes.sort_by(|a, b| b.bytes().total_cmp(&a.bytes()));
            let margins = changes.iter().map(|change| format!("± {}", human_bytes(change.bytes_margin())));
            assert_eq!(page.texts("td.margin"), margins.collect::<Vec<_>>(), "{view}");
            assert_eq!(page.texts("tr.noise").len(), changes.iter().filter(|change| change.is_noise()).count());
        }
    });
}
