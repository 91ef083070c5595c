//! The address, and the browser's history.

use heapmon_model::profile::{FrameId, View};
use heapmon_reports::html::render;

use crate::browser::{Browser, with_page};
use crate::flame::zoom_at;
use crate::profiles::{add_site, sampled, shop};

fn picture(page: &mut Browser) -> Vec<String> {
    page.texts("[aria-pressed=true], #scope, th[aria-sort=ascending], tr.site b")
}

#[test]
fn an_address_shows_the_same_elsewhere_and_back_undoes_each_step() {
    let mut profile = shop([60, 30, 10]);
    let stack = [("shop.Main.run", 7), ("shop.Cache.put", 50)];
    add_site(&mut profile, &stack, "int[]", &[(View::Cached, "main", sampled(5, 64))]);
    with_page(&render(&profile, None), |page| {
        let mut steps = vec![picture(page)];
        zoom_at(page, 2, 0.1);
        steps.push(picture(page));
        page.click("th [value=Bytes]");
        steps.push(picture(page));
        assert_eq!(page.texts("#scope, tr.site b"), ["65.0 MiB under Cache.put", "Cache.put:50", "Cache.put:42"]);
        let shared = page.address();
        page.press("/ i n t");
        assert_eq!(page.texts("tr.site b"), ["Cache.put:50"]);

        for step in steps.iter().rev() {
            page.go(-1);
            assert_eq!(&picture(page), step);
        }
        page.go(1);
        assert_eq!(picture(page), steps[1]);
        page.visit(&shared);
        assert_eq!(picture(page), steps[2]);

        // A later profile numbers its frames otherwise, and has another fork on the way.
        add_site(&mut profile, &[("shop.Timer.tick", 1)], "int[]", &[(View::Cached, "main", sampled(500, 64))]);
        profile.frames.reverse();
        let last = profile.frames.len() as u32 - 1;
        profile.sites.iter_mut().flat_map(|site| &mut site.stack).for_each(|id| *id = FrameId(last - id.0));
        page.open(&render(&profile, None));
        page.visit(&shared);
        assert_eq!(picture(page), steps[2]);

        page.visit(&format!("{}#zoom=Gone*9*zz&sort=Nonsense&ascending=true", shared.split('#').next().unwrap()));
        assert_eq!(page.texts("#flame .hiding span"), ["This view has nothing under Gone."]);
        assert_eq!(page.texts("tr.site b")[0], "Timer.tick:1");
    });
}
