//! Labels in a form that every store takes. One bad name would cost the whole profile.

use std::collections::BTreeMap;

use heapmon_model::profile::Labels;
use heapmon_model::profile::markers::{NAME_CUT, OTHER_LABEL};

/// The key that stands for labels of any key.
pub const OTHER_KEYS: &str = "other_labels";
/// Pyroscope allows a series 30, and the scraper adds its own.
const MAX_LABELS: usize = 16;
/// A saved profile has the last two on every sample.
const OWN_NAMES: [&str; 3] = [OTHER_KEYS, "class", "thread"];
const MAX_NAME_CHARS: usize = 100;
/// Of a name or a value. Pyroscope refuses a longer label, and cuts a long symbol even inside a character.
const MAX_TEXT_BYTES: usize = 1024;
/// The scraper sets these, and its value would win.
const TARGET_NAMES: [&str; 3] = ["instance", "job", "service_name"];

/// A name of letters, digits and underscores, which is none of a store's own and not among `taken`.
pub fn label_name(key: &str, taken: impl Fn(&str) -> bool) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let mut name: String = key.chars().take(MAX_NAME_CHARS).map(plain).collect();
    // As Prometheus renames a label that clashes.
    while !name.starts_with(|first: char| first.is_ascii_alphabetic()) || TARGET_NAMES.contains(&&*name) || taken(&name)
    {
        name.insert_str(0, "exported_");
    }
    name
}

/// Where there are too many, those of scopes stay, since they tell a JVM's memory apart.
pub fn storable(labels: &Labels, fixed: &Labels) -> Labels {
    let (mut named, unnamed): (Vec<_>, Vec<_>) = labels.iter().partition(|&(key, _)| key != OTHER_LABEL);
    let has_others = !unnamed.is_empty() || named.len() > MAX_LABELS;
    // A key that needs no change has the first claim to its name.
    named.sort_by_key(|&(key, value)| (fixed.value(key) == value, label_name(key, |_| false) != key));
    let mut kept = BTreeMap::new();
    for (key, value) in named.into_iter().take(MAX_LABELS - usize::from(has_others)) {
        kept.insert(label_name(key, |name| OWN_NAMES.contains(&name) || kept.contains_key(name)), shortened(value));
    }
    kept.extend(has_others.then(|| (OTHER_KEYS.to_owned(), OTHER_LABEL.to_owned())));
    kept.into_iter().collect()
}

pub fn shortened(text: &str) -> String {
    if text.len() <= MAX_TEXT_BYTES {
        return text.to_owned();
    }
    let end = (0..=MAX_TEXT_BYTES - NAME_CUT.len()).rfind(|&end| text.is_char_boundary(end));
    [&text[..end.unwrap_or(0)], NAME_CUT].concat()
}

/// How many of their values are known.
pub fn detail(labels: &Labels) -> usize {
    labels.iter().filter(|&(_, value)| value != OTHER_LABEL).count()
}

pub fn is_folded(labels: &Labels) -> bool {
    labels.iter().any(|(_, value)| value == OTHER_LABEL)
}

/// Whether folding could make `coarse` of `fine`.
pub fn covers(coarse: &Labels, fine: &Labels) -> bool {
    let keeps_only_what_was = coarse.iter().all(|(key, value)| value == OTHER_LABEL || fine.value(key) == value);
    let accounts_for = |key| !coarse.value(key).is_empty() || !coarse.value(OTHER_KEYS).is_empty();
    keeps_only_what_was && fine.iter().all(|(key, _)| accounts_for(key))
}
