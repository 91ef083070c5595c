//! The table of sites.

use heapmon_model::profile::View;
use heapmon_model::units::{human_bytes, human_count};
use heapmon_reports::html::{render, render_diff};
use heapmon_reports::report::{Diff, Grouping, Query, SiteChange, Top};

use crate::browser::with_page;
use crate::profiles::{add_site, collected, large, sampled, shop};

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
fn a_row_names_the_users_line_and_rows_by_stack_say_how_they_differ() {
    let mut profile = collected();
    let (main, load, walk) = (("shop.Main.run", 7), ("shop.Profiles.load", 31), ("shop.Tree.walk", 3));
    let [parse, intern] = [("com.fasterxml.jackson.core.Parser.next", 9), ("com.fasterxml.jackson.core.Names.add", 4)];
    let sites: [(&[_], _); 6] = [
        (&[main, ("shop.Web.get", 1), load, parse], "byte[]"),
        (&[main, ("shop.Web.get", 1), load, parse], "char[]"),
        (&[main, ("shop.Web.get", 1), load, intern], "byte[]"),
        (&[main, walk, load, parse], "byte[]"),
        (&[main, walk, walk, load, parse], "byte[]"),
        (&[load, parse], "byte[]"),
    ];
    for ((stack, class), mib) in sites.into_iter().zip((1..=6).rev()) {
        add_site(&mut profile, stack, class, &[(View::Cached, "main", sampled(mib, 64))]);
    }
    with_page(&render(&profile, None), |page| {
        assert_eq!(page.texts("tr.site :is(b, .remark)"), ["Profiles.load:31", "via Parser.next and 1 more"]);
        page.click("#groupings [value=stack]");
        let remarks = [
            "from Web.get:1, in Parser.next:9, byte[]",
            "from Web.get:1, in Parser.next:9, char[]",
            "from Web.get:1, in Names.add:4",
            "from Tree.walk:3 ← Main.run:7",
            "from Tree.walk:3 ×2",
            "from [no caller]",
        ];
        assert_eq!(page.texts("tr.site .remark"), remarks);
    });
}

#[test]
fn by_objects_errors_and_noise_are_in_objects() {
    // 400 more samples of 32,768 objects each, in a row whose bytes stay the same.
    let profile = |small, large| {
        let mut profile = collected();
        for (class, estimate) in [("shop.Item", sampled(small, 32)), ("byte[]", sampled(large, 65_536))] {
            add_site(&mut profile, &[("shop.Cart.add", 19)], class, &[(View::Cached, "main", estimate)]);
        }
        profile
    };
    with_page(&render_diff(&profile(250, 650), &profile(650, 250), None), |page| {
        assert_eq!(page.texts("td.change"), ["~ 0 B"]);
        page.press("b");
        // 1.96 × √900 + 1 samples.
        assert_eq!(page.texts("td.change, td.margin"), ["+13.1M", "± 1.96M"]);
        assert_eq!(crate::flame::tooltip(page, 1, 0.5)[1], "+13.1M objects ± 1.96M");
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
