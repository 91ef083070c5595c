//! Phrases that several reports use.

use heapmon_model::roots::without_package;
use heapmon_model::units::{human_bytes, human_count};
use heapmon_reports::report::{Table, Tone};

use crate::graph::Strength;
use crate::report::{Holder, Share};

const MAX_OTHER_OWNERS: usize = 3;

pub fn size(bytes: u64) -> String {
    human_bytes(bytes as f64)
}

pub fn count(count: u64) -> String {
    human_count(count as f64)
}

pub fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// Such as `10.0k × Session`.
pub fn times(objects: u64, class: &str) -> String {
    let class = without_package(class);
    if objects == 1 { class.to_owned() } else { format!("{} × {class}", count(objects)) }
}

/// Adds a row for each of the first items, and one that counts the others.
pub fn list<T>(table: &mut Table, items: &[T], limit: Option<usize>, mut add: impl FnMut(&mut Table, &T)) {
    let shown = limit.unwrap_or(usize::MAX).min(items.len());
    items[..shown].iter().for_each(|item| add(table, item));
    if shown < items.len() {
        table.continuation(Tone::Faint.cell(format!("({} more)", items.len() - shown)));
    }
}

/// What there is to say of a holder besides its path, a line each.
pub fn details(holder: &Holder, heap_bytes: u64) -> Vec<String> {
    let crowd = |share: &Share| times(share.objects, &share.class);
    let mut what: Vec<String> = Vec::new();
    what.extend((holder.strength != Strength::Strong).then(|| holder.strength.phrase().to_owned()));
    if holder.count > 1 {
        let within = holder.within.as_ref().map(|within| format!(" in {}", crowd(within)));
        what.push(times(holder.count, &holder.class) + &within.unwrap_or_default());
    }
    what.extend(holder.elements.as_ref().map(|elements| format!("holds {}", crowd(elements))));
    if holder.retained_objects > holder.count {
        let large = holder.mostly.iter().take(3).filter(|class| class.bytes * 10 >= holder.retained_bytes);
        let percent = |class: &Share| 100.0 * class.bytes as f64 / holder.retained_bytes.max(1) as f64;
        let parts: Vec<_> =
            large.map(|class| format!("{} {:.0}%", without_package(&class.class), percent(class))).collect();
        what.extend((!parts.is_empty()).then(|| format!("mostly {}", parts.join(", "))));
    }
    what.extend(holder.contents.as_ref().map(|text| format!("\"{text}\"")));

    let is_on_path = |owner: &&String| holder.path.starts_with(owner.as_str());
    let most = if holder.retained_bytes * 100 >= heap_bytes { MAX_OTHER_OWNERS } else { 1 };
    let others = holder.shared_by.iter().filter(|owner| !is_on_path(owner)).take(most);
    let what = (!what.is_empty()).then(|| what.join("; "));
    what.into_iter().chain(others.map(|owner| format!("shared with {owner}"))).collect()
}
