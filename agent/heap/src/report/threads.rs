//! Threads, and what their stacks hold.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::values::{Local, StackFrame, ThreadRow};
use crate::dominators::Place;
use crate::error::Result;
use crate::graph::{Graph, Thread};
use crate::holders::Grouper;
use crate::hprof::Node;
use crate::paths::Paths;

pub fn threads(Grouper { graph, tree }: Grouper, paths: &Paths) -> Result<Vec<ThreadRow>> {
    let threads = &graph.roots.threads;
    let held = |thread: &Thread| {
        let locals = thread.locals.iter().map(|local| local.0);
        locals.chain(thread_locals(thread, graph)).chain([thread.node]).collect::<Vec<_>>()
    };
    let places = tree.places(threads.iter().flat_map(held), graph)?;
    let row = |thread: &Thread| {
        let own = places[&thread.node];
        let is_inside = |place: &Place| (own + 1..tree.end(own)).contains(place);
        let bytes_inside = |nodes: &mut dyn Iterator<Item = Node>| {
            let mut inside: Vec<Place> =
                nodes.filter_map(|node| places.get(&node).copied()).filter(is_inside).collect();
            inside.sort_unstable();
            inside.dedup_by(|later, kept| *later < tree.end(*kept));
            inside.into_iter().map(|place| tree.retained_bytes(place)).sum()
        };
        let symbols = &graph.index.symbols;
        let frame = |frame: String| StackFrame { frame, locals: Vec::new() };
        let mut frames: Vec<_> =
            symbols.trace(thread.trace).iter().map(|&id| frame(symbols.frame(id).to_string())).collect();
        let depth_of_native = frames.len();
        // An object that is passed down the stack is listed once, where it comes from.
        let mut outermost: BTreeMap<Node, usize> = BTreeMap::new();
        outermost.extend(thread.locals.iter().map(|&(node, depth)| (node, depth_of_native.min(depth as usize))));
        for (node, depth) in outermost.into_iter().filter(|&(node, _)| node != thread.node) {
            if depth == frames.len() {
                frames.push(frame("[native code]".to_owned()));
            }
            let (class, place) = (graph.kind_name(graph.kind(node)), places[&node]);
            frames[depth].locals.push(Local {
                class,
                retained_bytes: tree.retained_bytes(place),
                shared: !is_inside(&place),
            });
        }
        frames.iter_mut().for_each(|frame| frame.locals.sort_by_key(|local| Reverse(local.retained_bytes)));
        ThreadRow {
            name: paths.thread_name(thread.node).to_owned(),
            retained_bytes: tree.retained_bytes(own),
            stack_bytes: bytes_inside(&mut thread.locals.iter().map(|local| local.0)),
            thread_local_bytes: bytes_inside(&mut thread_locals(thread, graph).into_iter()),
            frames,
        }
    };
    let mut rows: Vec<ThreadRow> = threads.iter().map(row).collect();
    rows.sort_by_key(|row| Reverse(row.retained_bytes));
    Ok(rows)
}

fn thread_locals(thread: &Thread, graph: &Graph) -> [Node; 2] {
    ["threadLocals", "inheritableThreadLocals"].map(|field| graph.field(thread.node, field))
}
