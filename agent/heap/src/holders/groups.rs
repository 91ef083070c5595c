//! The dominator tree with like siblings taken together, and with chains and the nodes of collections folded away.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::links::{Link, Links};
use crate::dominators::{Place, Tree};
use crate::error::Result;
use crate::graph::{Graph, Kind, Role, Shape, Strength};
use crate::hprof::Node;
use crate::storage::Array;

/// So many like objects are what their parent holds, and no holders themselves.
pub const CROWD: u32 = 8;

/// A group before its members are listed.
#[derive(Debug, Clone, Copy)]
pub struct Summary {
    pub link: Link,
    pub kind: Kind,
    pub count: u32,
    pub bytes: u64,
    /// It is one object that is set apart from its like.
    apart: Option<Place>,
}

/// Objects of one kind, none of which retains another.
pub struct Group {
    pub summary: Summary,
    pub members: Array<Place>,
    pub largest: Place,
    /// What the link to the largest comes from.
    pub owner: Node,
}

#[derive(Clone, Copy)]
pub struct Grouper<'a> {
    pub graph: &'a Graph,
    pub tree: &'a Tree,
}

#[derive(Default)]
struct Tally {
    count: u32,
    bytes: u64,
    largest: (u64, Place),
    /// Those with a hundredth of the heap.
    large: Vec<(u64, Place)>,
}

impl Grouper<'_> {
    /// The parent of the roots.
    pub fn top(&self) -> Result<Group> {
        let bytes = self.tree.retained_bytes(0);
        let summary = Summary { link: Link::Element, kind: self.graph.kind(0), count: 1, bytes, apart: None };
        Ok(Group { summary, members: Array::zeroed(1, &self.graph.storage)?, largest: 0, owner: 0 })
    }

    /// Whether its children have little to do with each other: it is the top, a class, a thread or a class loader.
    pub fn is_container(&self, group: &Group) -> bool {
        let class = self.graph.class(self.tree.node(group.largest));
        group.largest == 0 || class.shape == Shape::Mirror || !matches!(class.role, Role::Plain | Role::CollectionNode)
    }

    /// Largest first.
    pub fn summarise_children(&self, parent: &Group) -> Vec<Summary> {
        let large_bytes = (self.tree.retained_bytes(0) / 100).max(1);
        let mut tallies: HashMap<(Link, Kind), Tally> = HashMap::default();
        self.each_child(parent, |link, _, place| {
            let tally = tallies.entry((link, self.graph.kind(self.tree.node(place)))).or_default();
            let bytes = self.tree.retained_bytes(place);
            (tally.count, tally.bytes) = (tally.count + 1, tally.bytes + bytes);
            tally.largest = tally.largest.max((bytes, place));
            tally.large.extend((bytes >= large_bytes).then_some((bytes, place)));
        });
        let mut summaries = Vec::new();
        for ((link, kind), mut tally) in tallies {
            // Objects in one field, collection or pool are alike unless one outweighs the rest. Others share only a class.
            let is_pool = link != Link::Shared && tally.large.len() >= CROWD as usize;
            if is_pool || matches!(link, Link::Slot(_) | Link::Element) {
                tally.large.clear();
            }
            if tally.large.is_empty() && tally.largest.0 * 5 > tally.bytes * 3 {
                tally.large.push(tally.largest);
            }
            for &(bytes, place) in &tally.large {
                summaries.push(Summary { link, kind, count: 1, bytes, apart: Some(place) });
                (tally.count, tally.bytes) = (tally.count - 1, tally.bytes - bytes);
            }
            let rest = Summary { link, kind, count: tally.count, bytes: tally.bytes, apart: None };
            summaries.extend((rest.count > 0).then_some(rest));
        }
        summaries.sort_unstable_by_key(|child| (Reverse(child.bytes), child.kind, child.link, child.apart));
        summaries
    }

    /// Lists the members of the first `count` of all of a parent's `summaries`.
    pub fn children(&self, parent: &Group, summaries: &[Summary], count: usize) -> Result<Vec<Group>> {
        let empty = |&summary: &Summary| {
            Ok(Group {
                summary,
                members: Array::zeroed(summary.count as usize, &self.graph.storage)?,
                largest: 0,
                owner: 0,
            })
        };
        let mut groups = summaries.iter().take(count).map(empty).collect::<Result<Vec<_>>>()?;
        if groups.is_empty() {
            return Ok(groups);
        }
        let numbered = || summaries.iter().enumerate();
        let apart: HashMap<Place, usize> =
            numbered().filter_map(|(number, child)| Some((child.apart?, number))).collect();
        let together = numbered().filter(|(_, child)| child.apart.is_none());
        let together: HashMap<_, usize> = together.map(|(number, child)| ((child.link, child.kind), number)).collect();
        let mut filled = vec![(0, 0); groups.len()];
        self.each_child(parent, |link, owner, place| {
            let number =
                *apart.get(&place).unwrap_or_else(|| &together[&(link, self.graph.kind(self.tree.node(place)))]);
            if let (Some(group), Some((len, most_bytes))) = (groups.get_mut(number), filled.get_mut(number)) {
                let bytes = self.tree.retained_bytes(place);
                if *len == 0 || bytes > *most_bytes {
                    (group.largest, group.owner, *most_bytes) = (place, owner, bytes);
                }
                group.members[*len] = place;
                *len += 1;
            }
        });
        Ok(groups)
    }

    /// One group of the members of several. The first gives it its kind and its largest.
    pub fn merge(&self, groups: &[&Group]) -> Result<Group> {
        let count = groups.iter().map(|group| group.summary.count).sum();
        let bytes = groups.iter().map(|group| group.summary.bytes).sum();
        let mut members = Array::zeroed(count as usize, &self.graph.storage)?;
        members.iter_mut().zip(groups.iter().flat_map(|group| group.members.iter())).for_each(|(to, from)| *to = *from);
        Ok(Group { summary: Summary { count, bytes, apart: None, ..groups[0].summary }, members, ..*groups[0] })
    }

    /// Gives `visit` the link, the object that it comes from, and the child.
    fn each_child(&self, parent: &Group, mut visit: impl FnMut(Link, Node, Place)) {
        let Self { graph, tree } = *self;
        let (class, is_container) = (graph.class(tree.node(parent.largest)), self.is_container(parent));
        // One of the JDK's objects inside another, such as a map in a map, is no link of a chain.
        let may_be_chain = !is_container && class.shape == Shape::Instance && !class.name.starts_with("java.");
        let mut chain = Vec::new();
        for (index, &member) in parent.members.iter().enumerate() {
            parent.members.get(index + 8).inspect(|&&soon| graph.prefetch(tree.node(soon)));
            parent.members.get(index + 4).inspect(|&&soon| graph.prefetch_slots(tree.node(soon)));
            chain.push(member);
            while let Some(place) = chain.pop() {
                let owner = tree.node(place);
                let links = Links::from(owner, graph);
                for child in tree.children(place) {
                    let node = tree.visit(child, graph);
                    if !is_container && graph.class(node).role == Role::CollectionNode {
                        self.each_element(child, |element| visit(Link::Element, owner, element));
                    } else if may_be_chain && graph.class(node).namesake == class.namesake {
                        chain.extend((tree.end(child) > child + 1).then_some(child));
                    } else if place == 0 && tree.strength(child) != Strength::Strong {
                        visit(Link::Weaker(tree.strength(child)), owner, child);
                    } else {
                        visit(links.to(node), owner, child);
                    }
                }
            }
        }
    }

    fn each_element(&self, collection_node: Place, mut visit: impl FnMut(Place)) {
        let (mut place, end) = (collection_node + 1, self.tree.end(collection_node));
        while place < end {
            if self.graph.class(self.tree.visit(place, self.graph)).role == Role::CollectionNode {
                place += 1;
            } else {
                visit(place);
                place = self.tree.end(place);
            }
        }
    }
}
