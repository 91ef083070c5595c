//! What grew and what shrank between two dumps, by holder and by class.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use heapmon_model::roots::path_text;
use serde::Serialize;

use super::values::{Holder, Report};
use crate::paths::path_key;

#[derive(Debug, Serialize)]
pub struct Diff {
    pub before: String,
    pub after: String,
    pub notes: Vec<String>,
    pub before_bytes: u64,
    pub after_bytes: u64,
    /// Largest change first. Holders have their retained size, and classes their shallow size.
    pub holders: Vec<Change>,
    pub classes: Vec<Change>,
}

#[derive(Debug, Default, Serialize)]
pub struct Change {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub class: String,
    pub change_bytes: i64,
    pub before_bytes: u64,
    pub after_bytes: u64,
    pub before_objects: u64,
    pub after_objects: u64,
}

impl Change {
    fn add(&mut self, is_after: bool, bytes: u64, objects: u64) {
        if is_after {
            (self.after_bytes, self.after_objects) = (self.after_bytes + bytes, self.after_objects + objects);
        } else {
            (self.before_bytes, self.before_objects) = (self.before_bytes + bytes, self.before_objects + objects);
        }
        self.change_bytes = self.after_bytes as i64 - self.before_bytes as i64;
    }
}

impl Diff {
    pub fn of(before: &Report, after: &Report) -> Self {
        let mut classes: BTreeMap<&str, Change> = BTreeMap::new();
        for (report, is_after) in [(before, false), (after, true)] {
            for row in &report.classes {
                let change = classes
                    .entry(&row.class)
                    .or_insert_with(|| Change { class: row.class.clone(), ..Change::default() });
                change.add(is_after, row.shallow_bytes, row.objects);
            }
        }
        let notes = |report: &Report| -> Vec<String> {
            report.notes.iter().map(|note| format!("{}: {note}", report.source)).collect()
        };
        Self {
            before: before.source.clone(),
            after: after.source.clone(),
            notes: [notes(before), notes(after)].concat(),
            before_bytes: before.bytes,
            after_bytes: after.bytes,
            // A holder this small may be missing from the other list only because that one starts higher.
            holders: largest_first(holder_changes(before, after), before.bytes.max(after.bytes) / 2000),
            classes: largest_first(classes.into_values(), 0),
        }
    }
}

/// The descent may stop higher in one dump than in the other, so a holder with no counterpart takes in those below it.
fn holder_changes(before: &Report, after: &Report) -> impl Iterator<Item = Change> {
    let mut by_path: BTreeMap<Vec<String>, [Vec<&Holder>; 2]> = BTreeMap::new();
    for (side, report) in [before, after].into_iter().enumerate() {
        report.holders.iter().for_each(|holder| by_path.entry(path_key(&holder.steps)).or_default()[side].push(holder));
    }
    let lone: Vec<Vec<String>> =
        by_path.iter().filter(|(_, sides)| sides.iter().any(Vec::is_empty)).map(|(key, _)| key.clone()).collect();
    let mut shortest_first: Vec<&Vec<String>> = lone.iter().collect();
    shortest_first.sort_by_key(|key| key.len());
    for key in shortest_first {
        let Some(sides) = by_path.get(key) else { continue };
        let (missing, class) = (usize::from(sides[1].is_empty()), &sides[usize::from(sides[0].is_empty())][0].class);
        let (fields, depth) = key
            .strip_suffix(std::slice::from_ref(class))
            .map_or((&key[..], key.len()), |fields| (fields, fields.len()));
        // Where the path ends in a class, the next step of a longer one must be a field of that class.
        let is_below = |other: &&Vec<String>| {
            other.starts_with(fields)
                && *other != key
                && (depth == key.len() || other.get(depth).is_some_and(|step| step.starts_with(class)))
        };
        let below: Vec<_> = lone
            .iter()
            .filter(is_below)
            .filter(|other| by_path.get(*other).is_some_and(|sides| sides[1 - missing].is_empty()))
            .collect();
        let taken: Vec<&Holder> =
            below.into_iter().filter_map(|other| by_path.remove(other)).flatten().flatten().collect();
        by_path.get_mut(key).expect("it is not below itself")[missing].extend(taken);
    }
    let changes = by_path.into_iter().map(|(key, sides)| {
        let named =
            sides.iter().rev().flatten().find(|holder| path_key(&holder.steps) == key).expect("one gave the key");
        let mut change =
            Change { path: Some(path_text(&named.steps)), class: named.class.clone(), ..Change::default() };
        for (holders, is_after) in sides.iter().zip([false, true]) {
            holders.iter().for_each(|holder| change.add(is_after, holder.retained_bytes, holder.retained_objects));
        }
        change
    });
    changes.collect::<Vec<_>>().into_iter()
}

fn largest_first(changes: impl Iterator<Item = Change>, noise_bytes: u64) -> Vec<Change> {
    let mut changes: Vec<Change> = changes.filter(|change| change.change_bytes.unsigned_abs() > noise_bytes).collect();
    changes.sort_by_key(|change| Reverse(change.change_bytes.unsigned_abs()));
    changes
}
