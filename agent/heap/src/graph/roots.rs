//! Where the collector starts: classes that are never unloaded, threads, and what native code holds.

use foldhash::{HashMap, HashSet};

use super::classes::Class;
use crate::hprof::{Index, Node, RootKind};

pub struct Thread {
    pub node: Node,
    /// The serial number of its stack trace.
    pub trace: u32,
    /// What its stack holds, each with the depth of its frame. That is past the trace for a thread's native code.
    pub locals: Vec<(Node, u32)>,
}

#[derive(Default)]
pub struct Roots {
    /// Each object once. Classes go by name, so that two dumps of one program are searched in the same order.
    pub list: Vec<(Node, RootKind)>,
    pub kinds: HashMap<Node, RootKind>,
    /// Ordered by node. Local variables are no roots, but references from their thread.
    pub threads: Vec<Thread>,
    /// The object of each JNI global reference that is to hold nothing, and where the file names it.
    pub pinned: HashMap<u64, (Node, u64)>,
}

impl Roots {
    pub fn of(index: &Index, classes: &[Class], pins: &HashSet<u64>, is_thread: impl Fn(Node) -> bool) -> Self {
        let mut roots = Self::default();
        let mut permanent: Vec<&Class> = classes.iter().filter(|class| class.is_permanent).collect();
        permanent.sort_by_key(|class| &class.name);
        permanent.iter().for_each(|class| roots.add(class.mirror, RootKind::Class));

        let records = || index.roots.iter().map(|root| (root, index.ids.node(root.id))).filter(|&(_, node)| node != 0);
        let mut threads: HashMap<u32, usize> = HashMap::default();
        for (root, node) in records().filter(|&(root, node)| root.kind == RootKind::Thread && is_thread(node)) {
            if !roots.kinds.contains_key(&node) {
                roots.add(node, RootKind::Thread);
                threads.insert(root.thread, roots.threads.len());
                roots.threads.push(Thread { node, trace: root.detail as u32, locals: Vec::new() });
            }
        }
        for (root, node) in records() {
            match (root.kind, threads.get(&root.thread)) {
                (RootKind::Local, Some(&thread)) => roots.threads[thread].locals.push((node, root.detail as u32)),
                (RootKind::JniGlobal, _) if pins.contains(&root.detail) => {
                    roots.pinned.insert(root.detail, (node, root.offset));
                }
                (RootKind::Thread, _) => roots.add(node, RootKind::Jvm),
                (kind, _) => roots.add(node, kind),
            }
        }
        roots.threads.sort_by_key(|thread| thread.node);
        roots
    }

    pub fn thread(&self, node: Node) -> Option<&Thread> {
        self.threads.binary_search_by_key(&node, |thread| thread.node).ok().map(|place| &self.threads[place])
    }

    fn add(&mut self, node: Node, kind: RootKind) {
        if node != 0 && !self.kinds.contains_key(&node) {
            self.kinds.insert(node, kind);
            self.list.push((node, kind));
        }
    }
}
