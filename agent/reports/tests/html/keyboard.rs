//! Where the keyboard's focus goes when what had it is gone.

use heapmon_reports::html::render;

use crate::browser::{Browser, with_page};
use crate::profiles::{large, with_ages};

fn focus(page: &mut Browser, selector: &str) {
    page.eval::<()>(&format!("document.querySelector('{selector}').focus()"));
}

#[test]
fn the_focus_is_never_lost() {
    with_page(&render(&with_ages([1000; 3]), None), |page| {
        focus(page, "#leaks .switches button");
        page.press("Enter");
        assert!(page.focused().starts_with("Cache.put:42"), "the first verdict that came into sight");
        page.press("Enter");
        assert_eq!(page.focused(), "#flame");
        page.press("/ Escape");
        assert_eq!(page.focused(), "In use");

        page.press("f ArrowDown ArrowDown b");
        assert_eq!(page.texts("#tooltip div")[0], "shop.Cache.put", "the same box is still selected");
        page.press("b Enter");
        focus(page, "#unzoom");
        page.press("Enter");
        assert_eq!(page.focused(), "#flame");

        focus(page, "tr.site:nth-child(2) button");
        page.press("Enter 2");
        assert_eq!(page.focused(), "Audit.log:5 shop");
        assert_eq!(page.texts("tr.open b"), ["Audit.log:5"]);
        focus(page, "th [value=Objects]");
        page.press("Enter 1");
        assert_eq!(page.focused(), "Objects");

        page.open(&render(&large(30), None));
        focus(page, "#more");
        page.press("Enter");
        assert_eq!(page.focused(), page.texts("tr.site button")[20]);
    });
}
