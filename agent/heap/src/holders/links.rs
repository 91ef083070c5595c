//! How an object hangs under its dominator.

use foldhash::HashMap;

use crate::graph::{Graph, Role, Shape, Strength};
use crate::hprof::{Node, RootKind};

/// Up to so many slots are searched one by one.
const FEW_SLOTS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Link {
    /// A field or a static field.
    Slot(u32),
    /// In an array or a collection.
    Element,
    /// A local variable of some method.
    Local(u64),
    /// An object's class, or a loader's.
    Class,
    Root(RootKind),
    /// It is not strongly reachable.
    Weaker(Strength),
    /// Its dominator does not refer to it, so several objects do.
    Shared,
}

/// The links from one dominator.
pub struct Links<'a> {
    graph: &'a Graph,
    owner: Node,
    /// For a thread, and for an object with many slots.
    by_target: Option<HashMap<Node, Link>>,
}

impl<'a> Links<'a> {
    pub fn from(owner: Node, graph: &'a Graph) -> Self {
        let (class, slots) = (graph.class(owner), graph.slots(owner));
        let has_many = class.role == Role::Thread || (slots.len() > FEW_SLOTS && class.shape != Shape::ObjectArray);
        let by_target = has_many.then(|| {
            let symbols = &graph.index.symbols;
            let locals = graph.roots.thread(owner).into_iter().flat_map(|thread| {
                let method = |depth: u32| symbols.trace(thread.trace).get(depth as usize).map(|&id| symbols.method(id));
                thread.locals.iter().map(move |&(node, depth)| (node, Link::Local(method(depth).unwrap_or(0))))
            });
            locals.chain(slots.iter().zip(0..).map(|(&node, slot)| (node, Link::Slot(slot)))).collect()
        });
        Self { graph, owner, by_target }
    }

    #[inline]
    pub fn to(&self, node: Node) -> Link {
        let (graph, class) = (self.graph, self.graph.class(self.owner));
        if self.owner == 0 {
            return graph.roots.kinds.get(&node).map_or(Link::Shared, |&kind| Link::Root(kind));
        }
        if class.shape == Shape::ObjectArray || class.role == Role::CollectionNode {
            return Link::Element;
        }
        let direct = match &self.by_target {
            Some(links) => links.get(&node).copied(),
            None => graph.slots(self.owner).iter().rposition(|&slot| slot == node).map(|slot| Link::Slot(slot as u32)),
        };
        let is_class = || node == class.mirror || graph.mirrored(node).is_some_and(|of| of.loader == self.owner);
        direct.unwrap_or_else(|| if is_class() { Link::Class } else { Link::Shared })
    }
}
