//! The flame graph.

use heapmon_model::profile::View;
use heapmon_reports::html::{render, render_diff};

use crate::browser::{Browser, with_page};
use crate::profiles::shop;

const CANVAS: &str = "#flame-canvas";
const LEVEL_PIXELS: f64 = 20.0;

/// The tooltip of the box at a level, `across` of the way from the left.
pub fn tooltip(page: &mut Browser, level: u32, across: f64) -> Vec<String> {
    page.hover(CANVAS, across, (f64::from(level) + 0.5) * LEVEL_PIXELS);
    page.texts("#tooltip div")
}

pub fn name_at(page: &mut Browser, level: u32, across: f64) -> String {
    tooltip(page, level, across).swap_remove(0)
}

pub fn zoom_at(page: &mut Browser, level: u32, across: f64) {
    page.click_at(CANVAS, across, (f64::from(level) + 0.5) * LEVEL_PIXELS);
}

/// Red, green, blue and opacity, just above the text.
pub fn colour_at(page: &mut Browser, level: u32, across: f64) -> [i32; 4] {
    page.eval(&format!(
        "{{ const copy = new OffscreenCanvas(1, 1).getContext('2d'), canvas = document.querySelector('{CANVAS}');
            copy.drawImage(canvas, -Math.round(canvas.width * {across}), -({level} * {LEVEL_PIXELS} + 2));
            [...copy.getImageData(0, 0, 1, 1).data] }}"
    ))
}

#[test]
fn boxes_are_as_wide_as_their_share_and_a_click_zooms() {
    with_page(&render(&shop([60, 30, 10]), None), |page| {
        let names = [0.59, 0.61, 0.89, 0.91].map(|across| name_at(page, 2, across));
        assert_eq!(names, ["shop.Cache.put", "shop.Cart.add", "shop.Cart.add", "shop.Audit.log"]);
        assert_eq!(tooltip(page, 3, 0.7), ["shop.Item", "30.0 MiB ± 10.9 MiB", "983k objects", "30.0% of all bytes"]);

        zoom_at(page, 2, 0.7);
        assert_eq!([0.02, 0.98].map(|across| name_at(page, 2, across)), ["shop.Cart.add"; 2]);
        assert_eq!(page.texts("tr.site b"), ["Cart.add:19"]);
        page.click("#views [value=alloc]");
        assert_eq!(name_at(page, 2, 0.02), "shop.Cart.add", "the zoom outlasts a change of view");
        page.click("#unzoom");
        assert_eq!(name_at(page, 2, 0.02), "shop.Json.write");
    });
}

#[test]
fn the_switches_reshape_the_graph_and_outlast_a_reload() {
    with_page(&render(&shop([60, 30, 10]), Some(View::Alloc)), |page| {
        assert_eq!(page.texts("#views button"), ["In use", "Allocated"]);
        assert_eq!(name_at(page, 2, 0.5), "shop.Json.write");
        page.click("#views [value=cached]");
        page.click("#measures [value=objects]");
        assert_eq!(name_at(page, 2, 0.9), "shop.Cart.add");
        page.click("#measures [value=bytes]");

        page.click("#inverted");
        assert_eq!(tooltip(page, 1, 0.65)[..2], ["byte[]", "70.0 MiB ± 16.5 MiB"]);
        assert_eq!(name_at(page, 2, 0.3), "java.util.Arrays.copyOf");
        page.click("#trimmed");
        page.click("#lines");
        page.reload();
        assert_eq!(name_at(page, 2, 0.3), "shop.Cache.put(Cache.java:42)");
    });
}

#[test]
fn a_search_lights_up_matches_and_adds_them_up() {
    with_page(&render(&shop([60, 30, 10]), None), |page| {
        let plain = colour_at(page, 2, 0.7);
        page.search("CART");
        let (found, other) = (colour_at(page, 2, 0.7), colour_at(page, 2, 0.3));
        assert!(found != plain && found[3] == 255 && other[3] < 128, "{plain:?} {found:?} {other:?}");
        for (query, result) in [
            ("byte[]", "70.0 MiB · 70.0%"),
            ("shop.", "100 MiB · 100.0%"),
            ("Cache.java:42", "60.0 MiB · 60.0%"),
            ("shop*log | item |", "40.0 MiB · 40.0%"),
            ("((", "No match"),
        ] {
            page.search(query);
            assert_eq!(page.texts("#matched"), [result], "{query}");
        }
        page.press("Escape");
        assert_eq!(colour_at(page, 2, 0.7), plain);
    });
}

#[test]
fn the_keyboard_alone_walks_zooms_and_switches() {
    with_page(&render(&shop([60, 30, 10]), None), |page| {
        page.press("f ArrowDown ArrowDown ArrowRight");
        assert_eq!(page.texts("#tooltip div")[0], "shop.Cart.add");
        page.press("Enter");
        assert_eq!(page.texts("#scope"), ["30.0 MiB under Cart.add"]);
        page.press("Escape 2 i ArrowDown");
        assert_eq!(page.texts("#tooltip div")[0], "char[]");
        page.press("/ i b");
        assert_eq!(page.texts("#scope"), ["Nothing matching “ib”"], "typing sets off no shortcut");
    });
}

#[test]
fn a_diff_is_red_for_growth_blue_for_shrinkage_and_grey_for_noise() {
    with_page(&render_diff(&shop([100, 300, 205]), &shop([500, 0, 200]), None), |page| {
        for scheme in ["light", "dark"] {
            page.prefer_scheme(scheme);
            let [grew, vanished, same] = [0.25, 0.65, 0.9].map(|across| colour_at(page, 2, across));
            assert!(grew[0] > grew[2] + 50 && vanished[2] > vanished[0] + 50, "{grew:?} {vanished:?}");
            assert!(same[0].abs_diff(same[2]) < 12, "{same:?}");
        }
        assert_eq!(tooltip(page, 2, 0.65)[2], "300 MiB → 0 B");
        assert_eq!(page.texts("td.change"), ["+400 MiB", "-300 MiB", "~ -5.00 MiB"]);
        assert!(page.texts(".figure.grew")[0].starts_with("+95.0 MiB"));
    });
}

#[test]
fn dark_mode_follows_the_system_and_the_button() {
    with_page(&render(&shop([60, 30, 10]), None), |page| {
        let is_dark = |page: &mut Browser| {
            let red: u8 = page.eval("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])");
            [red < 128, colour_at(page, 0, 0.5)[0] < 128]
        };
        assert_eq!(is_dark(page), [false; 2]);
        page.prefer_scheme("dark");
        assert_eq!(is_dark(page), [true; 2]);
        page.click("#theme");
        assert_eq!(is_dark(page), [false; 2]);
    });
}
