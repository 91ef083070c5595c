//! Grouping and filtering by label.

use heapmon_model::profile::{Profile, View};
use heapmon_reports::html::{render, render_diff};

use crate::browser::{Browser, with_page};
use crate::profiles::{add_site, collected, sampled, shop};

const HOSTILE: &str = "</script><img src=x>a=b&c%3D";

fn tenants(acme_mib: u64) -> Profile {
    let mut profile = collected();
    let parts = [("acme", 19, acme_mib), ("acme", 20, 20), (HOSTILE, 19, 10), ("", 19, 5)];
    for (tenant, line, mib) in parts {
        add_site(&mut profile, &[("shop.Cart.add", line)], "byte[]", &[(View::Cached, "main", sampled(mib, 64))]);
        profile.sites.last_mut().unwrap().labels = [("host", "h"), (HOSTILE, tenant)].into_iter().collect();
    }
    profile
}

fn pick(page: &mut Browser, position: usize) {
    let script = "const box = document.querySelector('#label'); box.selectedIndex";
    page.eval::<bool>(&format!("{{ {script} = {position}; box.dispatchEvent(new Event('change')) }}"));
    page.settle();
}

#[test]
fn the_table_groups_by_a_key_and_a_choice_filters_the_page_and_stays_in_the_address() {
    with_page(&render(&tenants(40), None), |page| {
        assert_eq!(page.texts("#groupings .label"), [HOSTILE], "a key that all sites share is not offered");
        page.click("#groupings .label");
        assert_eq!(
            page.texts("tr.site b"),
            [format!("{HOSTILE}=acme"), format!("{HOSTILE}={HOSTILE}"), "[no label]".into()]
        );
        assert_eq!(page.texts("td.number:nth-child(3)"), ["60.0 MiB", "10.0 MiB", "5.00 MiB"]);

        page.click("#groupings [value=line]");
        pick(page, 1);
        assert_eq!(page.texts("td.number:nth-child(3)"), ["40.0 MiB", "20.0 MiB"]);
        pick(page, 2);
        page.reload();
        assert_eq!(page.texts("#scope"), [format!("10.0 MiB with {HOSTILE}={HOSTILE}")]);
        assert_eq!(page.eval::<u32>("document.images.length"), 0);

        page.open(&render_diff(&tenants(40), &tenants(140), None));
        page.click("#groupings .label");
        assert_eq!(page.texts("td.change"), ["+100 MiB", "~ 0 B", "~ 0 B"]);

        page.open(&render(&shop([1, 1, 1]), None));
        assert!(page.eval::<bool>("document.querySelector('#label').hidden"));
    });
}
