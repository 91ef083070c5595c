//! Profiles at the edges: empty, deep, foreign, or full of markup.

use heapmon_model::profile::{Estimate, FrameId, Profile, View};
use heapmon_reports::html::{render, render_diff};

use crate::browser::with_page;
use crate::flame::{name_at, tooltip};
use crate::profiles::{add_site, collected, sampled, shop};

#[test]
fn hostile_names_stay_text() {
    const HOSTILE: &str = "</script><!--<script><img src=x onerror=alert(1)>\"';\n\u{1b}[31m\0\u{2028}&amp;🦀";
    let mut profile = collected();
    add_site(&mut profile, &[(HOSTILE, 1)], HOSTILE, &[(View::Cached, HOSTILE, sampled(5, 64))]);
    (profile.meta.program, profile.meta.jvm) = (HOSTILE.to_owned(), HOSTILE.to_owned());
    profile.meta.notes.push(HOSTILE.to_owned());
    with_page(&render(&profile, None), |page| {
        assert_eq!([name_at(page, 1, 0.5), name_at(page, 2, 0.5)], [HOSTILE; 2]);
        page.click("#groupings [value=thread]");
        page.click("tr.site");
        for selector in ["h1", "#notes li", "tr.site b", ".stack .allocated"] {
            assert_eq!(page.texts(selector), [HOSTILE], "{selector}");
        }
        page.search("<img src=x");
        page.reload();
        assert_eq!(page.texts("#matched"), ["5.00 MiB · 100.0%"]);
        assert_eq!(page.eval::<[u32; 2]>("[document.images.length, document.scripts.length]"), [0, 2]);
    });
}

#[test]
fn an_empty_profile_says_so() {
    let empty = Profile::default();
    with_page(&render(&empty, None), |page| {
        assert!(page.texts("#notes li")[0].starts_with("No collection has been seen yet"));
        for html in [render(&empty, Some(View::Native)), render_diff(&empty, &empty, None)] {
            page.open(&html);
            page.press("i b f ArrowDown Enter");
            assert_eq!(page.texts("#flame-empty"), ["No samples in this view."]);
        }
    });
}

#[test]
fn the_deepest_stack_scrolls_to_its_end_and_a_missing_one_shows_its_class() {
    let mut profile = collected();
    add_site(&mut profile, &[("app.Tree.walk", 3)], "int[]", &[(View::Cached, "", sampled(9, 64))]);
    add_site(&mut profile, &[], "long[]", &[(View::Cached, "", sampled(1, 64))]);
    profile.sites[0].stack = vec![FrameId(0); 65_536];
    with_page(&render(&profile, None), |page| {
        assert_eq!(name_at(page, 1, 0.95), "long[]");
        assert_eq!(page.texts("tr.site b"), ["Tree.walk:3", "[no stack]"]);
        let height: f64 =
            page.eval("{ const it = document.querySelector('#flame-scroller'); it.scrollTop = 1e9; it.clientHeight }");
        page.click_at("#flame-canvas", 0.5, height - 10.0);
        assert_eq!(page.texts("#scope"), ["9.00 MiB under int[]"]);
        page.click("tr.site");
        assert_eq!(page.texts(".stack .marker"), ["and 65,036 more frames"]);
    });
}

#[test]
fn a_foreign_profile_claims_no_error_bar() {
    let mut profile = shop([60, 30, 10]);
    profile.meta.foreign = true;
    for row in profile.sites.iter_mut().flat_map(|site| &mut site.rows) {
        row.estimate = Estimate { variance: 0.0, samples: 0, ..row.estimate };
    }
    with_page(&render(&profile, None), |page| {
        assert_eq!(tooltip(page, 2, 0.1)[1], "60.0 MiB");
        assert_eq!(page.texts("td.margin"), [""; 3]);
    });
}
