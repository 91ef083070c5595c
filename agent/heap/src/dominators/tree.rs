//! The dominator tree in preorder, so that what an object retains is the run of places that starts at its own.

use std::ops::Range;

use foldhash::HashMap;

use super::depth_first::Search;
use super::semi_nca;
use crate::error::Result;
use crate::graph::{Graph, Strength};
use crate::hprof::Node;
use crate::progress::{Progress, Stage};
use crate::storage::{Array, Bits};

/// Place 0 is above the roots.
pub type Place = u32;

pub struct Tree {
    nodes: Array<Node>,
    ends: Array<Place>,
    /// The 8-byte words of all objects before each place, modulo 2^32.
    words_before: Array<u32>,
    /// The places at which that sum has wrapped round.
    wraps: Vec<Place>,
    rounds: Vec<(Place, Strength)>,
}

impl Tree {
    /// It reuses the search's four arrays throughout, so its peak is 16 bytes an object and 8 for each further referrer.
    pub fn of(graph: &Graph, progress: Progress) -> Result<Self> {
        let Search { count, nodes, mut parents, mut other_edges, rounds, mut numbers, mut resume_at, .. } =
            Search::of(graph, progress)?;
        let count = count as usize;
        Stage::Dominating.tell(progress, 0, 2);
        semi_nca::dominate(&mut parents[..count], &mut other_edges, [&mut numbers, &mut resume_at]);
        drop(other_edges);
        Stage::Dominating.tell(progress, 1, 2);

        let (mut sizes, mut ends, mut places) = (numbers, resume_at, parents);
        lay_out(&mut places[..count], &mut sizes[..count], &mut ends[..count]);
        let mut by_place = sizes;
        places[..count].iter().zip(&nodes[..]).for_each(|(&place, &node)| by_place[place as usize] = node);

        let (mut words_before, mut wraps, mut words) = (places, Vec::new(), 0_u64);
        for (&node, place) in by_place[..count].iter().zip(1..) {
            graph.prefetch_ahead(&by_place, place as usize);
            words += graph.bytes(node) / 8;
            words_before[place as usize] = words as u32;
            if words >> 32 != wraps.len() as u64 {
                wraps.resize((words >> 32) as usize, place);
            }
        }
        Ok(Self { nodes: by_place, ends, words_before, wraps, rounds })
    }

    #[inline]
    pub fn node(&self, place: Place) -> Node {
        self.nodes[place as usize]
    }

    /// As [`Self::node`], for a loop that goes forwards and looks at the objects.
    #[inline(always)]
    pub fn visit(&self, place: Place, graph: &Graph) -> Node {
        self.nodes.get(place as usize + 32).inspect(|&&ahead| graph.prefetch(ahead));
        self.node(place)
    }

    /// The place after the last that it retains.
    #[inline]
    pub fn end(&self, place: Place) -> Place {
        self.ends[place as usize]
    }

    pub fn children(&self, place: Place) -> impl Iterator<Item = Place> {
        let inside = move |child: Place| (child < self.end(place)).then_some(child);
        std::iter::successors(inside(place + 1), move |&child| inside(self.end(child)))
    }

    #[inline]
    pub fn bytes(&self, places: Range<Place>) -> u64 {
        let words_before = |place: Place| {
            (self.wraps.partition_point(|&wrap| wrap <= place) as u64) << 32
                | u64::from(self.words_before[place as usize])
        };
        8 * (words_before(places.end) - words_before(places.start))
    }

    #[inline]
    pub fn shallow_bytes(&self, place: Place) -> u64 {
        self.bytes(place..place + 1)
    }

    #[inline]
    pub fn retained_bytes(&self, place: Place) -> u64 {
        self.bytes(place..self.end(place))
    }

    pub fn strength(&self, place: Place) -> Strength {
        self.rounds.iter().rfind(|round| round.0 <= place).map_or(Strength::Strong, |round| round.1)
    }

    pub fn strengths(&self) -> impl Iterator<Item = (Strength, Range<Place>)> {
        let ends = self.rounds.iter().skip(1).map(|round| round.0).chain([self.end(0)]);
        self.rounds.iter().zip(ends).map(|(&(start, strength), end)| (strength, start..end))
    }

    /// Looks through all places, so ask for many at once. An unreachable object has none.
    pub fn places(&self, nodes: impl IntoIterator<Item = Node>, graph: &Graph) -> Result<HashMap<Node, Place>> {
        let mut wanted = Bits::new(graph.bound(), &graph.storage)?;
        nodes.into_iter().for_each(|node| wanted.insert(node));
        Ok((1..self.end(0)).map(|place| (self.node(place), place)).filter(|found| wanted.contains(found.0)).collect())
    }
}

/// Turns each vertex's dominator into its place, and fills `ends`. Siblings keep their order, and so rounds their bounds.
fn lay_out(dominators: &mut [u32], sizes: &mut [u32], ends: &mut [Place]) {
    sizes.fill(1);
    for vertex in (1..dominators.len()).rev() {
        sizes[dominators[vertex] as usize] += sizes[vertex];
    }
    // Once a vertex has its place, its entry in `sizes` is the place for its next child.
    (ends[0], sizes[0]) = (sizes[0], 1);
    for vertex in 1..dominators.len() {
        let (above, size) = (dominators[vertex] as usize, sizes[vertex]);
        let place = sizes[above];
        (sizes[above], sizes[vertex]) = (place + size, place + 1);
        (dominators[vertex], ends[place as usize]) = (place, place + size);
    }
}
