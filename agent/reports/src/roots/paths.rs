//! Paths from the roots, as a prefix tree. Objects that are reached through the same fields share a path.

use foldhash::HashMap;

/// A longer path keeps only its ends.
const MAX_STEPS: u8 = 40;
const HEAD_STEPS: usize = 3;
const TAIL_STEPS: usize = 12;

/// Classes are numbered from 1; 0 is a class that was loaded after the search began. Fields are JVMTI's indexes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Static {
        class: u32,
        field: u32,
    },
    Field {
        class: u32,
        field: u32,
    },
    /// A field that leads to an object of the same class, followed once or more.
    Link {
        class: u32,
        field: u32,
    },
    Element {
        class: u32,
    },
    /// From an object to its class.
    ClassOf {
        class: u32,
    },
    /// From a class to its loader, or to something else that the JVM keeps for it.
    PartOf {
        class: u32,
    },
    Local {
        thread_id: u32,
    },
    Thread,
    JniGlobal,
    Jvm,
    Gap,
}

/// Never 0, which a [`Mark`](super::Mark) uses for no path.
pub type PathId = u32;

struct Node {
    parent: PathId,
    step: Step,
    steps: u8,
    has_gap: bool,
    objects: u32,
}

pub struct Paths {
    nodes: Vec<Node>,
    children: HashMap<(PathId, Step), PathId>,
    max_paths: usize,
}

impl Paths {
    /// The parent of the roots.
    pub const EMPTY: PathId = 0;

    pub fn new(max_paths: usize) -> Self {
        let empty = Node { parent: 0, step: Step::Gap, steps: 0, has_gap: false, objects: 0 };
        Self { nodes: vec![empty], children: HashMap::default(), max_paths }
    }

    /// `None` if there is no room for another path.
    pub fn extend(&mut self, path: PathId, step: Step) -> Option<PathId> {
        let node = &self.nodes[path as usize];
        if matches!((node.step, step), (Step::Link { class: a, .. }, Step::Link { class: b, .. }) if a == b) {
            return Some(path);
        }
        if node.steps < MAX_STEPS {
            return self.child(path, step);
        }
        let steps = self.steps(path);
        let ends = steps[..HEAD_STEPS].iter().chain(&[Step::Gap]).chain(&steps[steps.len() - TAIL_STEPS..]);
        ends.chain([&step]).try_fold(Self::EMPTY, |path, &step| self.child(path, step))
    }

    /// Root first.
    pub fn steps(&self, path: PathId) -> Vec<Step> {
        let upwards = std::iter::successors(Some(path), |&path| Some(self.nodes[path as usize].parent));
        let mut steps: Vec<Step> =
            upwards.take_while(|&path| path != Self::EMPTY).map(|path| self.nodes[path as usize].step).collect();
        steps.reverse();
        steps
    }

    pub fn is_shorter(&self, path: PathId, other: PathId) -> bool {
        let length = |path: PathId| (self.nodes[path as usize].has_gap, self.nodes[path as usize].steps);
        length(path) < length(other)
    }

    /// Counts one more object on a path, unless it has `most`.
    pub fn admit(&mut self, path: PathId, most: u32) -> bool {
        let objects = &mut self.nodes[path as usize].objects;
        let has_room = *objects < most;
        *objects += u32::from(has_room);
        has_room
    }

    fn child(&mut self, parent: PathId, step: Step) -> Option<PathId> {
        let known = self.children.get(&(parent, step)).copied();
        if known.is_some() || self.nodes.len() > self.max_paths {
            return known;
        }
        let (path, above) = (self.nodes.len() as PathId, &self.nodes[parent as usize]);
        let has_gap = above.has_gap || step == Step::Gap;
        self.nodes.push(Node { parent, step, steps: above.steps + 1, has_gap, objects: 0 });
        self.children.insert((parent, step), path);
        Some(path)
    }
}
