//! Turns the numbered steps of paths into words.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::roots::{GAP, Holders, Path, Suspect};
use heapmon_reports::roots::Step;

use crate::jvm::HeapWalk;

const MAX_PATHS: usize = 10;

pub struct Names<'a> {
    walk: &'a HeapWalk<'a>,
    classes: &'a [String],
    threads: &'a HashMap<u32, Arc<str>>,
    fields: HashMap<u32, Vec<String>>,
}

impl<'a> Names<'a> {
    pub fn new(walk: &'a HeapWalk<'a>, classes: &'a [String], threads: &'a HashMap<u32, Arc<str>>) -> Self {
        Self { walk, classes, threads, fields: HashMap::default() }
    }

    pub fn holders(&mut self, (samples, found): (u32, BTreeMap<Vec<Step>, u32>), suspect: &Suspect) -> Holders {
        let mut counts: BTreeMap<Vec<String>, u32> = BTreeMap::new();
        for (steps, count) in found {
            let words = (0..steps.len()).filter_map(|index| self.word(&steps, index));
            *counts.entry(words.chain([suspect.class.clone()]).collect()).or_default() += count;
        }
        let mut paths: Vec<Path> = counts.into_iter().map(|(steps, samples)| Path { steps, samples }).collect();
        let traced = paths.iter().map(|path| path.samples).sum();
        paths.sort_by_key(|path| std::cmp::Reverse(path.samples));
        paths.truncate(MAX_PATHS);
        Holders { samples, traced, paths }
    }

    /// `None` for a step that says nothing new, and would only split one path into several.
    fn word(&mut self, steps: &[Step], index: usize) -> Option<String> {
        let before = index.checked_sub(1).map(|index| steps[index]);
        Some(match steps[index] {
            Step::Link { class, .. } if self.class(class).starts_with("java.util.") => return None,
            Step::Element { .. } if matches!(before, Some(Step::Field { .. } | Step::Static { .. })) => return None,
            Step::Static { class, field } | Step::Field { class, field } | Step::Link { class, field } => {
                let fields = self.fields.entry(class).or_insert_with(|| self.walk.field_names(class));
                let name = fields.get(field as usize).cloned().unwrap_or_else(|| format!("[field {field}]"));
                format!("{}.{name}", self.class(class))
            }
            Step::Element { class } | Step::ClassOf { class } => self.class(class).to_owned(),
            Step::PartOf { class } => format!("{}.class", self.class(class)),
            Step::Local { thread_id } => match self.threads.get(&thread_id) {
                Some(name) => format!("[local variable in thread {name}]"),
                None => format!("[local variable in thread #{thread_id}]"),
            },
            Step::Thread => "[running thread]".to_owned(),
            Step::JniGlobal => "[JNI global reference]".to_owned(),
            Step::Jvm => "[JVM]".to_owned(),
            Step::Gap => GAP.to_owned(),
        })
    }

    fn class(&self, number: u32) -> &'a str {
        (number as usize).checked_sub(1).and_then(|index| self.classes.get(index)).map_or("[new class]", String::as_str)
    }
}
