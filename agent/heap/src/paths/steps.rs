//! Puts a path into words, with the insides of collections and the middle of long chains left out.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::VecDeque;

use foldhash::HashMap;
use heapmon_model::roots::{GAP, Path};

use super::breadth_first::{self, ROOT, Watched};
use crate::error::Result;
use crate::graph::{Graph, Role, Shape, texts};
use crate::hprof::{Node, RootKind};
use crate::storage::Array;

/// Of a longer path, only so many objects at each end are looked at.
const END_OBJECTS: usize = 48;
const HEAD_STEPS: usize = 3;
const TAIL_STEPS: usize = 8;
/// Kinds of referrer whose paths are worked out, for one watched set.
const MAX_REFERRERS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    AtRoot,
    /// At the last static field of a class that is loaded only once. How a container holds its classes is no news.
    AtStatic,
}

pub struct Paths<'a> {
    graph: &'a Graph,
    referrers: Array<Node>,
    watched: Watched,
    thread_names: HashMap<Node, String>,
    /// For some objects far down a chain, the last object of their path's beginning.
    beginnings: RefCell<HashMap<Node, Node>>,
}

impl<'a> Paths<'a> {
    pub fn search(graph: &'a Graph, mut watched: Watched) -> Result<Self> {
        let referrers = breadth_first::search(graph, &mut watched)?;
        let names = || graph.roots.threads.iter().map(|thread| (thread.node, graph.field(thread.node, "name")));
        let texts = texts(graph, names().map(|(_, name)| name))?;
        let thread_names = names().filter_map(|(thread, name)| Some((thread, texts.get(&name)?.clone()))).collect();
        Ok(Self { graph, referrers, watched, thread_names, beginnings: RefCell::default() })
    }

    pub fn is_reachable(&self, node: Node) -> bool {
        self.referrers[node as usize] != 0
    }

    pub fn thread_name(&self, thread: Node) -> &str {
        self.thread_names.get(&thread).map(String::as_str).filter(|name| !name.is_empty()).unwrap_or("<unnamed>")
    }

    /// The steps from a root to a reachable object, and then its class.
    pub fn to(&self, node: Node, start: Start) -> Vec<String> {
        self.steps(&self.chain(node), start)
    }

    /// The paths to reachable objects, commonest first.
    pub fn commonest(&self, nodes: impl IntoIterator<Item = Node>) -> Vec<Path> {
        let paths = commonest(nodes.into_iter().map(|node| (self.to(node, Start::AtRoot), 1.0)));
        paths.into_iter().map(|(steps, count)| Path { steps, samples: count as u32 }).collect()
    }

    /// The paths that lead into a watched set from outside it, commonest first, each with about how many objects it leads to.
    pub fn ways_into(&self, set: u8) -> Vec<(Vec<String>, f64)> {
        let mut arrivals: Vec<_> = self.watched.arrivals.iter().filter(|(key, _)| key.0 == set).collect();
        arrivals.sort_by_key(|&(key, arrivals)| (Reverse(arrivals.seen), key));
        let paths = arrivals.into_iter().take(MAX_REFERRERS).flat_map(|(_, arrivals)| {
            arrivals.sampled.iter().filter_map(|&(from, to)| {
                let mut chain = self.chain(from);
                let is_outside = chain.iter().all(|&node| self.watched.set_of(node) != set);
                chain.push(to);
                let weight = arrivals.targets() / arrivals.sampled.len() as f64;
                is_outside.then(|| (self.steps(&chain, Start::AtStatic), weight))
            })
        });
        commonest(paths)
    }

    fn upwards(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |&node| {
            Some(self.referrers[node as usize]).filter(|&up| up != ROOT && up != 0)
        })
    }

    /// Root first. A zero stands for objects that are left out.
    fn chain(&self, node: Node) -> Vec<Node> {
        let mut chain: Vec<Node> = self.upwards(node).take(2 * END_OBJECTS + 1).collect();
        if chain.len() > 2 * END_OBJECTS {
            let beginning = self.beginning(chain[END_OBJECTS]);
            chain.truncate(END_OBJECTS);
            chain.push(0);
            chain.extend(self.upwards(beginning));
        }
        chain.reverse();
        chain
    }

    /// It remembers the answer for one object in a thousand, so that a long list is walked only once.
    fn beginning(&self, node: Node) -> Node {
        let mut known = self.beginnings.borrow_mut();
        let (mut last, mut waypoints, mut found) = (VecDeque::new(), Vec::new(), None);
        for node in self.upwards(node) {
            let is_waypoint = |node: Node| node.wrapping_mul(0x9e37_79b9) >> 22 == 0;
            if is_waypoint(node) && known.contains_key(&node) {
                found = Some(known[&node]);
                break;
            }
            last.push_back(node);
            if last.len() > END_OBJECTS {
                waypoints.extend(last.pop_front().filter(|&node| is_waypoint(node)));
            }
        }
        let beginning = found.unwrap_or_else(|| last[0]);
        known.extend(waypoints.into_iter().map(|node| (node, beginning)));
        beginning
    }

    fn steps(&self, chain: &[Node], start: Start) -> Vec<String> {
        let graph = self.graph;
        let mut steps: Vec<String> = self.root_step(chain[0]).into_iter().collect();
        let (mut is_after_field, mut is_after_link, mut has_gap) = (false, false, false);
        for pair in chain.windows(2) {
            let (from, to) = (pair[0], pair[1]);
            if from == 0 || to == 0 {
                has_gap = true;
                continue;
            }
            let (class, target) = (graph.class(from), graph.class(to));
            let is_link = class.shape == Shape::Instance && class.namesake == target.namesake;
            let is_inside = class.role == Role::CollectionNode && target.role == Role::CollectionNode;
            let is_array = class.shape == Shape::ObjectArray;
            let is_folded = is_inside || (is_link && is_after_link) || (is_array && is_after_field);
            (is_after_field, is_after_link) = (!is_array, is_link);
            if is_folded {
                has_gap &= !(is_inside || is_link);
                continue;
            }
            let Some(step) = self.step(from, to) else {
                steps = vec![format!("[local variable in thread {}]", self.thread_name(from))];
                is_after_field = false;
                continue;
            };
            let is_plain_static = graph.mirrored(from).is_some_and(|of| !of.has_namesakes) && !step.ends_with('>');
            if start == Start::AtStatic && is_plain_static {
                (steps, has_gap) = (Vec::new(), false);
            }
            if steps.last() != Some(&step) {
                steps.extend(has_gap.then(|| GAP.to_owned()).into_iter().chain([step]));
            }
            has_gap = false;
        }
        let node = chain[chain.len() - 1];
        // `ArrayList.elementData` says more than `Object[]` could add.
        if !(is_after_field && graph.class(node).shape == Shape::ObjectArray) {
            steps.push(graph.kind_name(graph.kind(node)));
        }
        if steps.len() > HEAD_STEPS + 1 + TAIL_STEPS {
            steps.splice(HEAD_STEPS..steps.len() - TAIL_STEPS, [GAP.to_owned()]);
        }
        steps
    }

    fn root_step(&self, root: Node) -> Option<String> {
        Some(match self.graph.roots.kinds.get(&root) {
            Some(RootKind::Class) => return None,
            Some(RootKind::Thread) => format!("[thread {}]", self.thread_name(root)),
            Some(RootKind::Local) => "[local variable]".to_owned(),
            Some(RootKind::JniGlobal) => "[JNI global reference]".to_owned(),
            Some(RootKind::Monitor) => "[held monitor]".to_owned(),
            Some(RootKind::Jvm) => "[the JVM]".to_owned(),
            None => "[unknown]".to_owned(),
        })
    }

    /// `None` for a local variable.
    fn step(&self, from: Node, to: Node) -> Option<String> {
        let graph = self.graph;
        let class = graph.mirrored(from).unwrap_or(graph.class(from));
        if graph.class(from).shape == Shape::ObjectArray {
            return Some(class.name.to_string());
        }
        // From the end, since a referent comes first and may also be in a strong field.
        let field = match graph.slots(from).iter().rposition(|&slot| slot == to) {
            Some(slot) => graph.slot_name(from, slot),
            None if to == class.mirror => "<class>",
            None if class.role == Role::Loader => "<classes>",
            None => return None,
        };
        // Whether a bin of a map has become a tree is chance.
        let name = class.name.strip_suffix("$TreeNode").filter(|_| class.role == Role::CollectionNode);
        Some(name.map_or_else(|| format!("{}.{field}", class.name), |map| format!("{map}$Node.{field}")))
    }
}

/// Equal for paths that differ only in the numbers in a thread's name.
pub fn path_key(steps: &[String]) -> Vec<String> {
    let mut key = steps.to_vec();
    key.iter_mut().filter(|step| step.starts_with('[')).for_each(|step| step.retain(|c| !c.is_ascii_digit()));
    key
}

fn commonest(paths: impl Iterator<Item = (Vec<String>, f64)>) -> Vec<(Vec<String>, f64)> {
    let mut sums: HashMap<Vec<String>, (Vec<String>, f64)> = HashMap::default();
    for (steps, weight) in paths {
        sums.entry(path_key(&steps)).or_insert((steps, 0.0)).1 += weight;
    }
    let mut sums: Vec<_> = sums.into_values().collect();
    sums.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    sums
}
