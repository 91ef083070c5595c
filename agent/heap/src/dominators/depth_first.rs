//! Numbers the reachable objects in depth-first order. Number 0 stands for all roots.
//!
//! What is held strongly comes first, then what is held softly, and so on. A reference back into an earlier round is
//! left out, so a weak reference neither retains an object nor takes it from the one that does.

use crate::error::Result;
use crate::graph::{Graph, Strength};
use crate::hprof::Node;
use crate::progress::{Progress, Stage};
use crate::storage::{Array, List, prefetch};

pub struct Search {
    pub count: u32,
    /// By number.
    pub nodes: Array<Node>,
    pub parents: Array<u32>,
    /// Each reference that is not in the search's tree: the number of its target, above that of its source.
    pub other_edges: List<u64>,
    /// The first number of each round.
    pub rounds: Vec<(u32, Strength)>,
    /// By node. It and `resume_at` are free for other uses once the search is over.
    pub numbers: Array<u32>,
    /// How many of an object's references have been followed. With `parents`, it is the search's stack.
    pub resume_at: Array<u32>,
    weak_references: List<Node>,
}

impl Search {
    pub fn of(graph: &Graph, progress: Progress) -> Result<Self> {
        let array = || Array::zeroed(graph.bound() + 1, &graph.storage);
        let mut search = Self {
            count: 1,
            numbers: array()?,
            nodes: array()?,
            parents: array()?,
            resume_at: array()?,
            other_edges: List::with_capacity(graph.slot_count() / 3, &graph.storage)?,
            rounds: vec![(1, Strength::Strong)],
            weak_references: List::with_capacity(0, &graph.storage)?,
        };
        for &(root, _) in &graph.roots.list {
            search.start_at(root, graph, progress)?;
        }
        for strength in Strength::OF_REFERENCES {
            search.rounds.push((search.count, strength));
            let mut next = 0;
            while let Some(&reference) = search.weak_references.get(next) {
                if graph.class(reference).strength <= strength {
                    search.start_at(graph.slots(reference)[0], graph, progress)?;
                }
                next += 1;
            }
        }
        search.rounds.push((search.count, Strength::Unknown));
        for node in graph.possible_orphans() {
            if search.numbers[node as usize] == 0 {
                search.start_at(node, graph, progress)?;
            }
        }
        Ok(search)
    }

    fn start_at(&mut self, root: Node, graph: &Graph, progress: Progress) -> Result<()> {
        let round_start = self.rounds[self.rounds.len() - 1].0;
        let (numbers, nodes) = (&mut *self.numbers, &mut *self.nodes);
        let (parents, resume_at) = (&mut *self.parents, &mut *self.resume_at);
        let root = [root];
        let (mut source, mut next, mut references) = (0, 0, [&root[..], &[]]);
        loop {
            let [slots, implied] = references;
            let Some(&target) = slots.get(next).or_else(|| implied.get(next - slots.len())) else {
                source = parents[source as usize];
                if source == 0 {
                    return Ok(());
                }
                (next, references) = (resume_at[source as usize] as usize, graph.references(nodes[source as usize]));
                continue;
            };
            next += 1;
            if let Some(&[near, .., far]) = slots.get(next + 1..next + 4) {
                prefetch(numbers, far as usize);
                graph.prefetch(far);
                graph.prefetch_slots(near);
            }
            if target == 0 {
                continue;
            }
            let number = numbers[target as usize];
            if number != 0 {
                if number >= round_start && number != source {
                    self.other_edges.push(u64::from(number) << 32 | u64::from(source))?;
                }
                continue;
            }
            let number = self.count;
            self.count += 1;
            (numbers[target as usize], nodes[number as usize], parents[number as usize]) = (number, target, source);
            if graph.class(target).strength != Strength::Strong {
                self.weak_references.push(target)?;
            }
            if number.is_multiple_of(1 << 18) {
                Stage::Marking.tell(progress, number.into(), graph.bound() as u64);
            }
            let own = graph.references(target);
            if !own[0].is_empty() || !own[1].is_empty() {
                for &soon in own[0].iter().take(5) {
                    prefetch(numbers, soon as usize);
                    graph.prefetch(soon);
                }
                resume_at[source as usize] = next as u32;
                (source, next, references) = (number, 0, own);
            }
        }
    }
}
