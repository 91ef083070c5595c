//! What a search finds, and what the page says of all that a search or a zoom hides.

use heapmon_model::profile::View;
use heapmon_reports::html::render;

use crate::browser::with_page;
use crate::flame::{colour_at, zoom_at};
use crate::profiles::{add_site, sampled, shop};

#[test]
fn a_name_is_found_as_the_page_prints_it_and_so_is_a_thread() {
    let mut profile = shop([60, 20, 10]);
    let rows = [(View::Cached, "http-nio-7", sampled(6, 64)), (View::Cached, "main", sampled(4, 64))];
    add_site(&mut profile, &[("shop.Main.run", 7), ("shop.Listener.<init>", 75)], "byte[]", &rows);
    with_page(&render(&profile, None), |page| {
        for (query, result) in [
            ("Listener.<init>:75", "10.0 MiB · 10.0%"),
            ("shop.Listener.<init>:75", "10.0 MiB · 10.0%"),
            ("Listener.<init>:75 shop", "10.0 MiB · 10.0%"),
            ("Listener.<init>:76", "No match"),
            ("http-nio", "6.00 MiB · 6.0%"),
            ("worker", "30.0 MiB · 30.0%"),
        ] {
            page.search(query);
            assert_eq!(page.texts("#matched"), [result], "{query}");
        }
        assert_eq!(page.texts("tr.site b"), ["Cart.add:19", "Audit.log:5"]);
        assert!(colour_at(page, 2, 0.7)[3] == 255 && colour_at(page, 2, 0.3)[3] < 128, "the thread's boxes stay lit");
    });
}

#[test]
fn a_zoom_or_a_search_from_another_view_says_what_it_hides() {
    with_page(&render(&shop([60, 30, 10]), None), |page| {
        assert!(page.texts(".hiding").is_empty());
        zoom_at(page, 2, 0.7);
        page.click("#views [value=alloc]");
        assert_eq!(page.texts(".hiding span"), ["Zoom hides 97.0% of this view."; 2]);
        page.search("Json");
        assert_eq!(page.texts("#elsewhere"), ["There are matches in: this view outside the zoom."]);
        page.click("#sites .hiding button");
        assert_eq!(page.texts("#scope, .hiding"), ["1000 MiB"]);

        zoom_at(page, 2, 0.5);
        page.click("#views [value=cached]");
        assert_eq!(page.texts("#sites .hiding span"), ["This view has nothing under Json.write."]);
        assert_eq!(page.texts("#scope"), ["100 MiB"]);
        page.click("#unzoom");
        page.search("Json");
        assert_eq!(page.texts("#flame .hiding span"), ["Search hides 100.0% of this view."]);
        assert_eq!(page.texts("#elsewhere"), ["There are matches in: Allocated."]);
    });
}
