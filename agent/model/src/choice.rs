//! Reads one of a few names, as people type them.

/// Picks the entry that `value` names, in any letter case, or says which name is nearest.
pub fn choice<T: Copy>(value: &str, entries: &[(&str, T)]) -> Result<T, String> {
    let wanted = value.trim().to_ascii_lowercase().replace(['_', ' '], "-");
    entries.iter().find(|(name, _)| *name == wanted).map(|&(_, entry)| entry).ok_or_else(|| {
        let names: Vec<&str> = entries.iter().map(|&(name, _)| name).collect();
        format!("did you mean '{}'? The choices are {}", nearest(&wanted, &names), names.join(", "))
    })
}

pub(crate) fn nearest<'a>(word: &str, names: &[&'a str]) -> &'a str {
    let word: String = word.chars().take(40).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&word, name) + strsim::normalized_damerau_levenshtein(&word, name);
    names.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}
