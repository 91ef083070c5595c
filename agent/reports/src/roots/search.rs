//! Decides, for each reference that the JVM reports, what to remember and whether to go on.
//!
//! An object's path is kept in its JVMTI tag, and tags are what costs memory. So each path tags a limited number of
//! objects: a large cache cannot use up what a small leak needs, and a part of a large leak is enough.

use std::collections::BTreeMap;

use super::paths::{PathId, Paths, Step};

/// With this many of each suspect's samples traced, the search ends early.
const PLENTY: u32 = 256;
/// With this many, or half of all, no further pass is made.
const ENOUGH: u32 = 16;

#[derive(Debug, Clone, Copy)]
pub struct Bounds {
    pub paths: usize,
    pub tags: u32,
    pub tags_per_path: u32,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { paths: 400_000, tags: 1_500_000, tags_per_path: 100_000 }
    }
}

/// Each pass follows more than the last. The JVM reports in depth-first order, so this is how better paths come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    /// Only marks what static fields refer to.
    Statics,
    Fields,
    /// Local variables, too: they often hold for a moment what a field holds for good.
    Locals,
    /// Soft, weak and finalizer references, too.
    Referents,
}

/// The contents of a tag. Each number counts from 1, and 0 is none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Mark {
    pub sample: u16,
    /// Which class this `Class` object is.
    pub class: u32,
    pub path: PathId,
}

impl Mark {
    const BITS: u32 = 23;
    const MASK: u32 = (1 << Self::BITS) - 1;

    pub fn from_tag(tag: i64) -> Self {
        let (sample, class) = (tag >> (2 * Self::BITS), tag >> Self::BITS);
        Self { sample: sample as u16, class: class as u32 & Self::MASK, path: tag as u32 & Self::MASK }
    }

    pub fn tag(self) -> i64 {
        (i64::from(self.sample) << Self::BITS | i64::from(self.class)) << Self::BITS | i64::from(self.path)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Class {
    /// Its objects refer to nothing.
    pub is_leaf: bool,
    /// Several loaders have a class of this name, so it matters what holds the class.
    pub has_namesakes: bool,
    /// The fields that do not keep an object alive.
    pub weak_fields: Vec<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    Static(u32),
    Field(u32),
    Element,
    ClassOf,
    PartOfClass,
    Local { thread_id: u32 },
    Thread,
    JniGlobal,
    OtherRoot,
}

#[derive(Debug, Clone, Copy)]
pub struct Reference {
    pub edge: Edge,
    pub referrer: Mark,
    pub referrer_class: u32,
    pub class: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Follow,
    Skip,
    Stop,
}

struct Sample {
    suspect: usize,
    /// The last step to it, for when no whole path is known.
    last_step: Option<Step>,
    path: Option<PathId>,
}

pub struct Search {
    pub pass: Pass,
    /// By number; the first stands for any unknown class.
    classes: Vec<Class>,
    samples: Vec<Sample>,
    /// For each suspect, its samples and those of them that have a path.
    counts: Vec<(u32, u32)>,
    paths: Paths,
    bounds: Bounds,
    tags: u32,
}

impl Search {
    /// The classes and the samples are in the order of their numbers. A sample is given as the index of its suspect.
    pub fn new(classes: Vec<Class>, samples: &[usize], suspects: usize, bounds: Bounds) -> Self {
        let mut counts = vec![(0, 0); suspects];
        samples.iter().for_each(|&suspect| counts[suspect].0 += 1);
        Self {
            pass: Pass::Statics,
            classes: std::iter::once(Class::default()).chain(classes).collect(),
            samples: samples.iter().map(|&suspect| Sample { suspect, last_step: None, path: None }).collect(),
            counts,
            paths: Paths::new(bounds.paths),
            bounds,
            tags: 0,
        }
    }

    pub fn has_enough(&self) -> bool {
        self.counts.iter().all(|&(samples, traced)| traced >= ENOUGH.min(samples.div_ceil(2)))
    }

    /// `object` is the mark of what the reference leads to, and may be changed.
    pub fn visit(&mut self, reference: Reference, object: &mut Mark) -> Next {
        let Reference { edge, referrer, referrer_class, class } = reference;
        let is_root_class = matches!(edge, Edge::Static(_)) && !self.classes[referrer.class as usize].has_namesakes;
        // The searching thread has every class in a local variable.
        let is_listed_class = matches!(edge, Edge::Local { .. }) && object.class != 0;
        let first_pass = match edge {
            _ if is_listed_class => return if self.pass == Pass::Statics { Next::Follow } else { Next::Skip },
            _ if is_root_class => Pass::Statics,
            Edge::Local { .. } => Pass::Locals,
            Edge::Field(field) if self.classes[referrer_class as usize].weak_fields.contains(&field) => Pass::Referents,
            _ => Pass::Fields,
        };
        if self.pass < first_pass {
            return Next::Skip;
        }
        if object.sample == 0 && self.classes[class as usize].is_leaf {
            return Next::Skip;
        }
        let (step, is_root) = match edge {
            Edge::Static(field) => (Step::Static { class: referrer.class, field }, is_root_class),
            Edge::Field(field) if class == referrer_class => (Step::Link { class, field }, false),
            Edge::Field(field) => (Step::Field { class: referrer_class, field }, false),
            Edge::Element => (Step::Element { class: referrer_class }, false),
            Edge::ClassOf => (Step::ClassOf { class: referrer_class }, false),
            Edge::PartOfClass => (Step::PartOf { class: referrer.class }, false),
            Edge::Local { thread_id } => (Step::Local { thread_id }, true),
            Edge::Thread => (Step::Thread, true),
            Edge::JniGlobal => (Step::JniGlobal, true),
            Edge::OtherRoot => (Step::Jvm, true),
        };
        // What an earlier pass found is better, even where it is longer.
        let is_settled = object.path != 0 && (self.pass > Pass::Fields || edge == Edge::ClassOf);
        if !is_settled && (is_root || referrer.path != 0) {
            self.offer(if is_root { Paths::EMPTY } else { referrer.path }, step, object);
        }
        if object.sample != 0 && self.note_sample(step, *object) {
            return Next::Stop;
        }
        if self.pass == Pass::Statics { Next::Skip } else { Next::Follow }
    }

    /// For each suspect, its number of samples, and the paths to them with a count for each.
    pub fn results(&self) -> Vec<(u32, BTreeMap<Vec<Step>, u32>)> {
        let mut results: Vec<_> = self.counts.iter().map(|&(samples, _)| (samples, BTreeMap::new())).collect();
        for sample in &self.samples {
            let partial = sample.last_step.filter(|_| self.counts[sample.suspect].1 == 0);
            if let Some(steps) =
                sample.path.map(|path| self.paths.steps(path)).or(partial.map(|step| vec![Step::Gap, step]))
            {
                *results[sample.suspect].1.entry(steps).or_default() += 1;
            }
        }
        results
    }

    fn offer(&mut self, parent: PathId, step: Step, object: &mut Mark) {
        let is_new_tag = *object == Mark::default();
        if (is_new_tag && self.tags >= self.bounds.tags)
            || (object.path != 0 && !self.paths.is_shorter(parent, object.path))
        {
            return;
        }
        let Some(path) = self.paths.extend(parent, step) else { return };
        let is_taken = match object.path {
            0 => !is_new_tag || self.paths.admit(path, self.bounds.tags_per_path),
            known => self.paths.is_shorter(path, known),
        };
        if is_taken {
            object.path = path;
            self.tags += u32::from(is_new_tag);
        }
    }

    /// Says whether there is plenty now.
    fn note_sample(&mut self, step: Step, object: Mark) -> bool {
        let sample = &mut self.samples[usize::from(object.sample) - 1];
        sample.last_step.get_or_insert(step);
        if object.path == 0 || sample.path.replace(object.path).is_some() {
            return false;
        }
        self.counts[sample.suspect].1 += 1;
        self.counts.iter().all(|&(samples, traced)| traced >= PLENTY.min(samples))
    }
}
