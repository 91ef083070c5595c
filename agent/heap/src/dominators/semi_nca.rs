//! Immediate dominators, by the semi-NCA method (Georgiadis, Tarjan and Werneck, "Finding dominators in practice").
//!
//! Vertices are depth-first numbers. Most objects have one referrer, which is then their dominator, so only the edges
//! outside the search's tree are kept. Neither half recurses, and each takes O(m log n) on any shape of heap.

use crate::parallel;

/// Turns `parents` into immediate dominators. `edges` have their target above their source. All else is overwritten.
pub fn dominate(parents: &mut [u32], edges: &mut [u64], scratch: [&mut [u32]; 2]) {
    let [first, second] = scratch.map(|array| &mut array[..parents.len()]);
    parallel::sort(edges);
    find_semidominators(parents, edges, first, second);
    climb(parents, edges, first, second);
}

/// Leaves each target's semidominator in place of the source of its first edge.
fn find_semidominators(parents: &[u32], edges: &mut [u64], ancestors: &mut [u32], least: &mut [u32]) {
    // `least` is the least semidominator from a vertex up to, but without, its entry in `ancestors`.
    ancestors.copy_from_slice(parents);
    least.copy_from_slice(parents);
    for incoming in edges.chunk_by_mut(|a, b| a >> 32 == b >> 32).rev() {
        let target = (incoming[0] >> 32) as usize;
        let mut semi = parents[target];
        for &edge in &*incoming {
            let mut vertex = edge as u32 as usize;
            semi = semi.min(vertex as u32);
            // Those after the target are done. The way up through them is halved for the next time.
            while vertex > target {
                let above = ancestors[vertex] as usize;
                if above > target {
                    least[vertex] = least[vertex].min(least[above]);
                    ancestors[vertex] = ancestors[above];
                }
                semi = semi.min(least[vertex]);
                vertex = ancestors[vertex] as usize;
            }
        }
        least[target] = semi;
        incoming[0] = (target as u64) << 32 | u64::from(semi);
    }
}

/// The dominator is the nearest of the parent and its dominators that is not after the semidominator.
///
/// Climbing one at a time is quadratic on a linked list whose elements are also in a map, so each vertex gets a
/// skew-binary jump pointer (Myers, "An applicative random-access stack").
fn climb(dominators: &mut [u32], edges: &[u64], jumps: &mut [u32], depths: &mut [u32]) {
    let mut semis = edges.chunk_by(|a, b| a >> 32 == b >> 32).map(|incoming| incoming[0]).peekable();
    (jumps[0], depths[0]) = (0, 0);
    for vertex in 1..dominators.len() {
        let mut above = dominators[vertex] as usize;
        if let Some(edge) = semis.next_if(|edge| (edge >> 32) as usize == vertex) {
            let semi = edge as u32;
            while above as u32 > semi {
                above = if jumps[above] > semi { jumps[above] } else { dominators[above] } as usize;
            }
            dominators[vertex] = above as u32;
        }
        let (once, depth) = (jumps[above] as usize, depths[above]);
        let is_even = depth - depths[once] == depths[once] - depths[jumps[once] as usize];
        (jumps[vertex], depths[vertex]) = (if is_even { jumps[once] } else { above as u32 }, depth + 1);
    }
}
