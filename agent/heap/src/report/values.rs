//! What a report consists of. All sizes are in bytes, and all lists are largest first.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::graph::Strength;

#[derive(Debug, Serialize)]
pub struct Report {
    /// The file or the JVM, as the user knows it.
    pub source: String,
    pub taken_unix_millis: u64,
    /// How the JVM laid objects out, as far as their addresses tell.
    pub layout: String,
    /// Whether all of the dump could be read.
    pub complete: bool,
    pub notes: Vec<String>,
    /// Reachable, through references of any strength.
    pub objects: u64,
    pub bytes: u64,
    pub bytes_by_strength: BTreeMap<Strength, u64>,
    pub unreachable_objects: u64,
    pub unreachable_bytes: u64,
    pub holders: Vec<Holder>,
    pub classes: Vec<ClassRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub children: Option<Branch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paths: Option<InstancePaths>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<Vec<ThreadRow>>,
    #[serde(flatten)]
    pub loaders: Option<Loaders>,
}

impl Report {
    /// Keeps the first rows of each list.
    pub fn truncate(&mut self, rows: usize) {
        self.holders.truncate(rows);
        self.classes.truncate(rows);
        self.paths.iter_mut().for_each(|paths| paths.paths.truncate(rows));
        self.threads.iter_mut().for_each(|threads| threads.truncate(rows));
        if let Some(loaders) = &mut self.loaders {
            loaders.loaders.truncate(rows);
            loaders.duplicate_classes.truncate(rows);
        }
    }
}

/// One object in which memory accumulates, or many like ones on one path.
#[derive(Debug, Serialize)]
pub struct Holder {
    pub path: String,
    /// The path, with packages.
    pub steps: Vec<String>,
    pub class: String,
    pub count: u64,
    pub retained_bytes: u64,
    pub retained_objects: u64,
    pub strength: Strength,
    /// Where several paths lead to it, or to what retains it: the commonest.
    pub shared_by: Vec<String>,
    /// The threads or class loaders that its objects are spread over.
    pub within: Option<Share>,
    /// The largest crowd of like objects directly under it, with what they retain.
    pub elements: Option<Share>,
    /// The largest classes in all that it retains, by shallow size.
    pub mostly: Vec<Share>,
    #[serde(flatten)]
    pub sites: Option<Sites>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contents: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<Branch>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Share {
    pub class: String,
    pub objects: u64,
    pub bytes: u64,
}

#[derive(Debug, Serialize)]
pub struct Sites {
    /// What the samples alone say that the holder retains.
    pub sampled_bytes: u64,
    /// By stack and class.
    pub sites: Vec<Site>,
    /// The same by line, each with one frame and its largest class.
    pub lines: Vec<Site>,
}

#[derive(Debug, Serialize)]
pub struct Site {
    pub frames: Vec<String>,
    pub class: String,
    pub bytes: u64,
    /// The 95% interval.
    pub bytes_low: u64,
    pub bytes_high: u64,
    pub samples: u64,
}

#[derive(Debug, Serialize)]
pub struct ClassRow {
    pub class: String,
    pub objects: u64,
    pub shallow_bytes: u64,
    /// What its instances retain one by one, with nothing counted twice.
    pub retained_bytes: u64,
}

/// Like objects in the dominator tree, and what they retain.
#[derive(Debug, Default, Serialize)]
pub struct Branch {
    /// A field, a remark in square brackets, or nothing for the elements of a collection.
    pub link: String,
    pub class: String,
    pub count: u64,
    pub retained_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contents: Option<String>,
    /// The largest. What they leave is the objects' own, their collections' nodes, and smaller children.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Branch>,
    /// It has children that are not listed.
    pub has_more: bool,
}

#[derive(Debug, Serialize)]
pub struct InstancePaths {
    pub classes: Vec<String>,
    pub objects: u64,
    /// How many of them were traced, evenly spread.
    pub traced: u64,
    pub paths: Vec<PathRow>,
}

#[derive(Debug, Serialize)]
pub struct PathRow {
    pub path: String,
    pub steps: Vec<String>,
    /// Of those traced.
    pub objects: u64,
}

#[derive(Debug, Serialize)]
pub struct ThreadRow {
    pub name: String,
    pub retained_bytes: u64,
    /// The parts of that which its local variables and its thread-locals hold.
    pub stack_bytes: u64,
    pub thread_local_bytes: u64,
    /// Innermost first.
    pub frames: Vec<StackFrame>,
}

#[derive(Debug, Serialize)]
pub struct StackFrame {
    pub frame: String,
    pub locals: Vec<Local>,
}

#[derive(Debug, Serialize)]
pub struct Local {
    pub class: String,
    pub retained_bytes: u64,
    /// Something besides this thread holds it too.
    pub shared: bool,
}

#[derive(Debug, Serialize)]
pub struct Loaders {
    pub loaders: Vec<LoaderRow>,
    pub duplicate_classes: Vec<Duplicate>,
}

/// The class loaders of one class.
#[derive(Debug, Serialize)]
pub struct LoaderRow {
    pub class: String,
    pub count: u64,
    pub classes: u64,
    /// The shallow size of the instances of those classes.
    pub instance_bytes: u64,
    /// What the loaders and their classes retain.
    pub retained_bytes: u64,
    /// The commonest path to them.
    pub path: String,
}

#[derive(Debug, Serialize)]
pub struct Duplicate {
    pub class: String,
    pub copies: u64,
    /// The classes of its loaders.
    pub loaders: Vec<String>,
}
