//! Goes down from the roots for as long as a few children explain their parent, and stops where the memory fans out.
//!
//! The groups at which it stops are the holders. None retains another, so their sizes add up.

use super::groups::{CROWD, Group, Grouper, Summary};
use super::links::Link;
use crate::error::Result;
use crate::graph::{Kind, Role, Shape};

/// A descent this long is going down a chain.
const MAX_DEPTH: usize = 64;

/// A holder. The numbers are places in [`Descent::groups`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Stop {
    pub group: usize,
    /// The last group on the way down that more than one path may lead into.
    pub entrance: usize,
    /// The last threads or class loaders on the way down.
    pub within: Option<usize>,
    /// The largest crowd among its children.
    pub elements: Option<Summary>,
}

pub struct Descent<'a> {
    pub groups: Vec<Group>,
    pub stops: Vec<Stop>,
    grouper: Grouper<'a>,
    heap_bytes: u64,
    trail: Vec<(Link, Kind)>,
}

impl<'a> Descent<'a> {
    pub fn of(grouper: Grouper<'a>) -> Result<Self> {
        let (groups, heap_bytes) = (vec![grouper.top()?], grouper.tree.retained_bytes(0));
        let mut descent = Self { groups, stops: Vec::new(), grouper, heap_bytes, trail: Vec::new() };
        descent.descend(Stop::default())?;
        descent.stops.sort_by_key(|stop| std::cmp::Reverse(descent.groups[stop.group].summary.bytes));
        Ok(descent)
    }

    /// Returns the depth at which a chain began, while the descent backs out of it.
    fn descend(&mut self, mut at: Stop) -> Result<Option<usize>> {
        let (group, depth, stops_before) = (&self.groups[at.group], self.trail.len(), self.stops.len());
        let children = self.grouper.summarise_children(group);
        at.elements = children.iter().find(|child| child.count / CROWD >= group.summary.count).copied();
        if !self.is_explained_by(group, &children) {
            self.stops.push(at);
            return Ok(None);
        }
        self.trail.push((group.summary.link, group.summary.kind));
        let chain_start = if depth < MAX_DEPTH { self.split(at, &children)? } else { Some(self.chain_start()) };
        self.trail.pop();
        if chain_start == Some(depth) {
            self.stops.truncate(stops_before);
            self.stops.push(at);
        }
        Ok(chain_start.filter(|&start| start < depth))
    }

    fn split(&mut self, at: Stop, children: &[Summary]) -> Result<Option<usize>> {
        let parent = &self.groups[at.group];
        let is_container = self.grouper.is_container(parent);
        let role = self.grouper.graph.class(self.grouper.tree.node(parent.largest)).role;
        let within = if matches!(role, Role::Thread | Role::Loader) { Some(at.group) } else { at.within };
        let count = children.partition_point(|child| child.bytes >= (self.heap_bytes / 5000).max(1));
        for child in self.grouper.children(parent, children, count)? {
            let group = self.groups.len();
            let entrance = if is_container || child.summary.link == Link::Shared { group } else { at.entrance };
            self.groups.push(child);
            if let Some(start) = self.descend(Stop { group, entrance, within, elements: None })? {
                return Ok(Some(start));
            }
        }
        Ok(None)
    }

    fn is_explained_by(&self, group: &Group, children: &[Summary]) -> bool {
        let Summary { count, bytes, .. } = group.summary;
        let class = self.grouper.graph.class(self.grouper.tree.node(group.largest));
        let is_container = self.grouper.is_container(group);
        let notable = children.iter().filter(|child| child.bytes * 10 >= bytes || child.bytes * 100 >= self.heap_bytes);
        let notable: Vec<u64> =
            notable.filter(|child| is_container || child.count / CROWD < count).map(|child| child.bytes).collect();
        let explained: u64 = notable.iter().sum();
        match class.role {
            _ if group.largest == 0 => true,
            _ if notable.is_empty() || *class.name == *"java.lang.String" => false,
            _ if class.shape == Shape::Mirror => count == 1 || explained * 2 >= bytes,
            Role::Thread | Role::Loader | Role::ThreadLocals => count == 1 || explained * 2 >= bytes,
            // Two collections that share their elements explain little, and are still the answer.
            _ if count == 1 => explained * 2 >= bytes || (notable.len() > 1 && explained * 4 >= bytes),
            // A crowd of sessions is an answer, and one of lists is not yet.
            _ => (count < CROWD || class.name.starts_with("java.")) && notable[0] * 10 >= bytes * 9,
        }
    }

    fn chain_start(&self) -> usize {
        let is_repeated = |step: &(Link, Kind)| self.trail.iter().filter(|other| *other == step).count() > 3;
        self.trail.iter().skip(1).position(is_repeated).map_or(MAX_DEPTH, |place| place + 1)
    }
}
