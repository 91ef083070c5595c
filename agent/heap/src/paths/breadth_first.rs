//! Finds a short path to every object, from the kind of root that a programmer can best act on.
//!
//! The program's static fields come first, then the other roots, then local variables, and last weaker references.

use foldhash::{HashMap, HashSet};

use crate::error::Result;
use crate::graph::{Graph, Kind, Role, Strength};
use crate::hprof::{Node, RootKind};
use crate::storage::{Array, Bits, List};

/// The referrer of a root.
pub const ROOT: Node = Node::MAX;
pub const MAX_WATCHED: usize = u8::MAX as usize;
const MAX_SAMPLED_ARRIVALS: usize = 16;

/// Sets of objects, numbered from 1, for which the search notes all ways in.
pub struct Watched {
    sets: Array<u8>,
    /// All sets together, which is small enough for the cache.
    members: Bits,
    last_set: u8,
    /// By set, and by the kind of the referrer.
    pub(super) arrivals: HashMap<(u8, Kind), Arrivals>,
}

/// Evenly spaced references, each from a referrer to a watched object.
#[derive(Default)]
pub struct Arrivals {
    pub seen: u64,
    pub sampled: Vec<(Node, Node)>,
    spacing_bits: u32,
}

impl Arrivals {
    /// About how many objects they lead to. By the birthday problem, repeats in so small a sample mean that there are few.
    pub fn targets(&self) -> f64 {
        let distinct = self.sampled.iter().map(|&(_, to)| to).collect::<HashSet<_>>().len();
        let (sampled, repeats) = (self.sampled.len() as f64, (self.sampled.len() - distinct) as f64);
        if repeats == 0.0 { self.seen as f64 } else { (sampled * sampled / (2.0 * repeats)).min(self.seen as f64) }
    }
}

impl Watched {
    pub fn new(graph: &Graph) -> Result<Self> {
        let (sets, members) =
            (Array::zeroed(graph.bound(), &graph.storage)?, Bits::new(graph.bound(), &graph.storage)?);
        Ok(Self { sets, members, last_set: 0, arrivals: HashMap::default() })
    }

    pub fn add(&mut self, node: Node, set: u8) {
        self.sets[node as usize] = set;
        self.members.insert(node);
        self.last_set = self.last_set.max(set);
    }

    pub fn set_of(&self, node: Node) -> u8 {
        self.sets[node as usize]
    }

    fn arrive(&mut self, graph: &Graph, from: Node, to: Node) {
        let arrivals = self.arrivals.entry((self.sets[to as usize], graph.kind(from))).or_default();
        if arrivals.seen.trailing_zeros() >= arrivals.spacing_bits {
            arrivals.sampled.push((from, to));
            if arrivals.sampled.len() == MAX_SAMPLED_ARRIVALS {
                arrivals.sampled = arrivals.sampled.iter().copied().step_by(2).collect();
                arrivals.spacing_bits += 1;
            }
        }
        arrivals.seen += 1;
    }
}

/// Returns each object's referrer on its path, or zero if it is unreachable.
pub fn search(graph: &Graph, watched: &mut Watched) -> Result<Array<Node>> {
    let list = || List::with_capacity(0, &graph.storage);
    let referrers = Array::zeroed(graph.bound(), &graph.storage)?;
    let postponed = (0..=watched.last_set).map(|_| list()).collect::<Result<_>>()?;
    let reached = Bits::new(graph.bound(), &graph.storage)?;
    let mut search = Search { graph, watched, referrers, reached, next: list()?, postponed, weak_references: list()? };
    let roots = graph.roots.list.iter().copied();
    let is_named = |&(_, kind): &(Node, RootKind)| matches!(kind, RootKind::Class | RootKind::Thread);
    // A path that came to a class or a thread would be better begun there.
    roots.clone().filter(is_named).for_each(|(node, _)| search.mark(ROOT, node));

    for class in roots.clone().filter_map(|(node, _)| graph.mirrored(node)).filter(|class| class.loader != 0) {
        // The names in angle brackets are the JVM's own links, as to the class's loader.
        let mut fields = class.statics.iter().zip(&class.static_names).filter(|(_, name)| !name.starts_with('<'));
        fields.try_for_each(|(&target, _)| search.reach(class.mirror, target))?;
    }
    search.spread()?;
    roots.clone().filter(is_named).try_for_each(|(node, _)| search.next.push(node))?;
    roots.filter(|root| !is_named(root)).try_for_each(|(node, _)| search.reach(ROOT, node))?;
    search.spread()?;
    for thread in &graph.roots.threads {
        thread.locals.iter().try_for_each(|&(local, _)| search.reach(thread.node, local))?;
    }
    search.spread()?;
    for strength in Strength::OF_REFERENCES {
        let mut done = 0;
        while done < search.weak_references.len() {
            while let Some(&reference) = search.weak_references.get(done) {
                let referent = graph.slots(reference)[0];
                if graph.class(reference).strength <= strength && !search.reached.contains(referent) {
                    search.reach(reference, referent)?;
                }
                done += 1;
            }
            search.spread()?;
        }
    }
    for node in graph.possible_orphans() {
        if !search.reached.contains(node) {
            search.mark(ROOT, node);
            search.next.push(node)?;
            search.spread()?;
        }
    }
    Ok(search.referrers)
}

struct Search<'a> {
    graph: &'a Graph,
    watched: &'a mut Watched,
    referrers: Array<Node>,
    /// Those that have one, which is small enough for the cache.
    reached: Bits,
    next: List<Node>,
    /// Watched objects wait until all else has been reached, so that the paths to their other referrers avoid them.
    /// The sets go on one at a time, the last first.
    postponed: Vec<List<Node>>,
    weak_references: List<Node>,
}

impl Search<'_> {
    #[inline(always)]
    fn reach(&mut self, from: Node, to: Node) -> Result<()> {
        if to == 0 {
            return Ok(());
        }
        let is_watched = self.watched.members.contains(to);
        if is_watched && from != ROOT {
            self.watched.arrive(self.graph, from, to);
        }
        if self.reached.contains(to) {
            return Ok(());
        }
        self.mark(from, to);
        if is_watched { self.postponed[usize::from(self.watched.set_of(to))].push(to) } else { self.next.push(to) }
    }

    #[inline(always)]
    fn mark(&mut self, from: Node, to: Node) {
        self.reached.insert(to);
        self.referrers[to as usize] = from;
    }

    fn spread(&mut self) -> Result<()> {
        let mut level = List::with_capacity(0, &self.graph.storage)?;
        loop {
            let waiting = self.postponed.iter_mut().chain([&mut self.next]).rfind(|list| !list.is_empty());
            let Some(waiting) = waiting else { return Ok(()) };
            level.clear();
            std::mem::swap(&mut level, waiting);
            for (index, &node) in level.iter().enumerate() {
                self.graph.prefetch_ahead(&level, index);
                let (class, [slots, implied]) = (self.graph.class(node), self.graph.references(node));
                if class.strength != Strength::Strong {
                    self.weak_references.push(node)?;
                }
                // After its class come a thread's local variables, which have a turn of their own.
                let implied = if class.role == Role::Thread { &implied[..implied.len().min(1)] } else { implied };
                slots.iter().try_for_each(|&target| self.reach(node, target))?;
                implied.iter().try_for_each(|&target| self.reach(node, target))?;
            }
        }
    }
}
