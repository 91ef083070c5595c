//! The page on a phone.

use heapmon_model::profile::View;
use heapmon_reports::html::{render, render_diff};

use crate::browser::{Browser, with_page};
use crate::profiles::{add_site, sampled, shop, with_ages, with_garbage, with_native};

/// The text of whatever reaches past the window, or past its own box.
fn cut_texts(page: &mut Browser) -> Vec<String> {
    page.eval(
        "[...document.querySelectorAll('main :is(td, th, button, li, p, dd, output, .plot span)')]
            .filter((it) => it.checkVisibility())
            .filter((it) => it.getBoundingClientRect().right > innerWidth || it.scrollWidth > it.clientWidth)
            .map((it) => it.textContent)",
    )
}

#[test]
fn at_390_pixels_no_line_number_or_unit_is_cut() {
    let mut profile = with_native(with_ages([1000, 1000, 27_500]));
    let long_name = "shop.AbstractSingletonProxyFactoryBean.lambda$createAndRegisterListeners$12";
    add_site(&mut profile, &[(long_name, 1234)], "shop.Item", &[(View::Cached, "main", sampled(1010, 32))]);
    let diffs = [
        render_diff(&profile, &shop([1, 1, 1]), None),
        render_diff(&with_garbage(5, 48), &with_garbage(45, 464), None),
    ];
    with_page(&render(&profile, None), |page| {
        page.resize(390, 800);
        assert_eq!(page.texts("#sites th"), ["Name", "Bytes", "Error"]);
        assert!(page.texts("tr.site b")[0].ends_with("$12:1234"));
        for html in [None, Some(&diffs[0]), Some(&diffs[1])] {
            html.into_iter().for_each(|html| page.open(html));
            page.click("tr.site");
            for _ in ["bytes", "objects"] {
                assert_eq!(cut_texts(page), [""; 0]);
                assert!(
                    page.eval::<bool>("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
                );
                page.press("b");
            }
        }
        assert_eq!(crate::flame::name_at(page, 1, 0.95), "shop.Main.run");
    });
}
