//! Collapsed stacks, as flame graph tools read them: `outermost;innermost;class bytes`.

use std::io::{self, Write};

use heapmon_model::profile::{Profile, Site, View};

use crate::report::visible;

pub fn write(profile: &Profile, view: Option<View>, out: &mut dyn Write) -> io::Result<()> {
    let view = profile.view_or_in_use(view);
    let names: Vec<String> = profile.frames.iter().map(|frame| field(&frame.function)).collect();
    // Frames that differ only in their line get one rank, so that sorting brings equal paths together.
    let mut sorted_names: Vec<&String> = names.iter().collect();
    sorted_names.sort_unstable();
    let ranks: Vec<usize> = names.iter().map(|name| sorted_names.partition_point(|&other| other < name)).collect();
    let order = |(a, _): &(&Site, f64), (b, _): &(&Site, f64)| {
        let [a_path, b_path] = [a, b].map(|site| site.stack.iter().rev().map(|id| ranks[id.index()]));
        a_path.cmp(b_path).then_with(|| a.class.cmp(&b.class))
    };

    let mut sites: Vec<(&Site, f64)> = profile.sites.iter().map(|site| (site, site.total(view).bytes)).collect();
    sites.retain(|&(_, bytes)| bytes >= 0.5);
    sites.sort_by(order);
    for same_path in sites.chunk_by(|a, b| order(a, b).is_eq()) {
        let (site, _) = same_path[0];
        for id in site.stack.iter().rev() {
            write!(out, "{};", names[id.index()])?;
        }
        writeln!(out, "{} {:.0}", field(&site.class), same_path.iter().map(|(_, bytes)| bytes).sum::<f64>())?;
    }
    Ok(())
}

/// The format has no quoting, so a semicolon is written the way a control character is.
fn field(name: &str) -> String {
    if name.is_empty() { "[unknown]".to_owned() } else { visible(name).replace(';', r"\u{3b}") }
}
