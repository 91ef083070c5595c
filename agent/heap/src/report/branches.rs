//! A part of the dominator tree, for walking down it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::values::Branch;
use crate::error::Result;
use crate::graph::texts;
use crate::holders::{Group, Grouper, Link};
use crate::hprof::RootKind;

/// How much of the tree to list. The largest branches are opened first.
#[derive(Clone, Copy)]
pub struct Extent {
    pub opened: usize,
    pub depth: usize,
    /// Children of the first branch, and of each other.
    pub widths: [usize; 2],
    pub contents: bool,
}

pub fn branch(top: &Group, extent: Extent, grouper: Grouper) -> Result<Branch> {
    let Grouper { graph, tree } = grouper;
    let leaf = |group: &Group| Branch {
        link: link_name(group, grouper),
        class: graph.kind_name(group.summary.kind),
        count: group.summary.count.into(),
        retained_bytes: group.summary.bytes,
        has_more: tree.end(group.largest) > group.largest + 1,
        ..Branch::default()
    };
    // Each with the number of its parent, its largest object, and its group until that is opened.
    let mut branches = vec![(leaf(top), 0, tree.node(top.largest), None)];
    let mut queue = BinaryHeap::from([(top.summary.bytes, Reverse(0), 0)]);
    for _ in 0..extent.opened {
        let Some((_, Reverse(number), depth)) = queue.pop() else { break };
        let own: Option<Group> = branches[number].3.take();
        let group = own.as_ref().unwrap_or(top);
        let (summaries, width) = (grouper.summarise_children(group), extent.widths[usize::from(number > 0)]);
        branches[number].0.has_more = summaries.len() > width;
        for child in grouper.children(group, &summaries, width)? {
            let branch = leaf(&child);
            let may_open = branch.has_more && depth + 1 < extent.depth;
            queue.extend(may_open.then_some((child.summary.bytes, Reverse(branches.len()), depth + 1)));
            branches.push((branch, number, tree.node(child.largest), may_open.then_some(child)));
        }
    }
    let texts = texts(graph, branches.iter().filter(|_| extent.contents).map(|branch| branch.2))?;
    loop {
        let (mut branch, parent, node, _) = branches.pop().expect("the first is returned");
        branch.contents = texts.get(&node).cloned();
        branch.children.reverse();
        match branches.get_mut(parent) {
            Some(parent) => parent.0.children.push(branch),
            None => return Ok(branch),
        }
    }
}

fn link_name(group: &Group, Grouper { graph, tree }: Grouper) -> String {
    let name = match group.summary.link {
        Link::Slot(slot) => graph.slot_name(group.owner, slot as usize),
        Link::Element | Link::Root(RootKind::Class) => "",
        Link::Local(_) | Link::Root(RootKind::Local) => {
            let thread = graph.roots.thread(group.owner);
            let frame = thread.and_then(|thread| {
                let &(_, depth) = thread.locals.iter().rfind(|local| local.0 == tree.node(group.largest))?;
                graph.index.symbols.trace(thread.trace).get(depth as usize)
            });
            let method = frame.map(|&frame| format!(" of {}", graph.index.symbols.frame(frame).function));
            return format!("[local variable{}]", method.unwrap_or_default());
        }
        Link::Class => "[class]",
        Link::Root(RootKind::Thread) => "[thread]",
        Link::Root(RootKind::JniGlobal) => "[JNI global reference]",
        Link::Root(RootKind::Monitor) => "[held monitor]",
        Link::Root(RootKind::Jvm) => "[the JVM]",
        Link::Weaker(strength) => return format!("[{}]", strength.phrase()),
        Link::Shared => "[shared]",
    };
    name.to_owned()
}
