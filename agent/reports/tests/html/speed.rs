//! Measures the page at 100,000 stacks: `cargo test --release -p heapmon-reports --test html -- --ignored --nocapture`.

use std::time::Instant;

use heapmon_reports::html::render;

use crate::browser::with_page;
use crate::profiles::large;

const ROUNDS: usize = 7;

/// Each is a name, what prepares the page, and what is timed.
const ACTIONS: [(&str, &str, &str); 8] = [
    ("hover", "pointAt('pointermove', 5)", "pointAt('pointermove', 25)"),
    ("zoom in", "choose({zoom: ''})", "pointAt('click', 25)"),
    ("zoom out", "pointAt('click', 25)", "choose({zoom: ''})"),
    ("search", "choose({search: ''})", "choose({search: 'type12'})"),
    ("switch view", "choose({search: '', view: 'cached'})", "choose({view: 'alloc'})"),
    ("invert", "choose({inverted: false})", "choose({inverted: true})"),
    ("group by stack", "choose({grouping: 'line'})", "choose({grouping: 'stack'})"),
    ("sort", "", "find('th [value=Objects]').click()"),
];

const POINT_AT: &str = "function pointAt(type, level) {
    const canvas = find('#flame-canvas'), { x, y } = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new PointerEvent(type, { clientX: x + 2, clientY: y + level * 20 + 10 }));
}";

#[test]
#[ignore = "a measurement, for a quiet machine"]
fn time_to_the_next_frame_at_100_000_stacks() {
    let profile = large(100_000);
    let started = Instant::now();
    let html = render(&profile, None);
    println!("{:>15}: {} ms for {} KiB", "write", started.elapsed().as_millis(), html.len() >> 10);
    with_page(&html, |page| {
        println!("{:>15}: {:.0} ms", "open", page.eval::<f64>("performance.now()"));
        assert_eq!(page.texts("#scope"), ["97.7 GiB"]);
        page.eval::<()>(POINT_AT);
        for (name, prepare, action) in ACTIONS {
            let mut millis = [(); ROUNDS].map(|()| {
                page.eval::<()>(&format!("{prepare}; undefined"));
                page.settle();
                page.eval::<f64>(&format!(
                    "new Promise((done) => requestAnimationFrame(() => {{
                        const start = performance.now(); {action}; setTimeout(() => done(performance.now() - start));
                    }}))"
                ))
            });
            millis.sort_by(f64::total_cmp);
            println!("{name:>15}: {:.0} ms, worst of {ROUNDS} {:.0} ms", millis[ROUNDS / 2], millis[ROUNDS - 1]);
        }
    });
}
