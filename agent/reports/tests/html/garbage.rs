//! What is proved alive, apart from what may be garbage.

use heapmon_reports::html::{render, render_diff};

use crate::browser::with_page;
use crate::flame::{colour_at, tooltip};
use crate::profiles::with_garbage;

#[test]
fn dead_sessions_pass_neither_for_memory_in_use_nor_for_growth() {
    let (before, after) = (with_garbage(20, 48), with_garbage(120, 464));
    with_page(&render(&after, None), |page| {
        assert_eq!(page.texts("#headlines dt")[..2], ["In use", "Proved alive"]);
        let figures = page.texts("#headlines dd");
        assert_eq!(figures[1..3], ["of which 416 MiB may be garbage", "168 MiB"]);
        assert_eq!(page.texts("td.unproved"), ["416 MiB", ""]);
        assert_eq!(tooltip(page, 2, 0.1)[4], "416 MiB may be garbage");
        assert!(page.texts("#advice")[0].contains("heapmon dump 7 --gc"));

        page.open(&render_diff(&before, &after, None));
        assert!(page.texts(".figure.grew")[0].starts_with("+100 MiB"));
        assert_eq!(page.texts("tr.site b"), ["Listener.<init>:75", "Sessions.open:54"]);
        assert_eq!(page.texts("td.change, td.unproved"), ["+100 MiB", "", "~ 0 B", "+416 MiB"]);
        let [sessions, leak] = [0.4, 0.9].map(|across| colour_at(page, 2, across));
        assert!(
            leak[0] > leak[1] + 50 && sessions[0] < sessions[1] + 20,
            "only the leak is red: {leak:?} {sessions:?}"
        );

        page.open(&render(&before, None));
        assert!(page.texts("td.unproved, #advice, #notes").is_empty());
    });
}
