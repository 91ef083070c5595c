//! The address ranges that the program has mapped: disjoint pieces, each reserved and perhaps committed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::budget::{Budget, Limit};
use super::sites::Site;

/// A piece and its share of a tree whose nodes may be half empty.
pub const PIECE_BYTES: usize = 2 * size_of::<(usize, Piece)>();

/// The piece was mapped over a range that is older than tracking, or that libc made. Its release would go unseen,
/// so it is kept only while it is committed.
const ADOPTED: u64 = 0;

#[derive(Debug, Clone)]
pub struct Piece {
    pub range: Range<usize>,
    /// The same for all pieces of one `mmap`.
    pub reservation: u64,
    pub reserver: Arc<Site>,
    pub commit: Option<Commit>,
}

#[derive(Debug, Clone)]
pub struct Commit {
    pub site: Arc<Site>,
    pub born_millis: u64,
}

impl Piece {
    fn is_adopted(&self) -> bool {
        self.reservation == ADOPTED
    }

    fn has_sites_of(&self, other: &Self) -> bool {
        let committer = |piece: &Self| piece.commit.as_ref().map(|commit| Arc::as_ptr(&commit.site));
        Arc::ptr_eq(&self.reserver, &other.reserver) && committer(self) == committer(other)
    }

    fn count(&self, sign: i64) {
        if let Some(commit) = &self.commit {
            commit.site.live_bytes.fetch_add(sign * self.range.len() as i64, Relaxed);
        }
    }
}

pub struct Ranges {
    /// By start.
    pieces: BTreeMap<usize, Piece>,
    reservations: u64,
    budget: Arc<Budget>,
}

impl Ranges {
    pub fn new(budget: Arc<Budget>) -> Self {
        Self { pieces: BTreeMap::new(), reservations: 0, budget }
    }

    pub fn pieces(&self) -> impl ExactSizeIterator<Item = &Piece> {
        self.pieces.values()
    }

    /// A new mapping at an address that the kernel chose.
    pub fn reserve(&mut self, range: Range<usize>, reserver: Arc<Site>, commit: Option<Commit>) {
        self.reservations += 1;
        self.replace(Piece { range, reservation: self.reservations, reserver, commit });
    }

    /// A mapping over whatever was there, which is how the JVM commits and uncommits.
    pub fn overlay(&mut self, range: Range<usize>, commit: Option<Commit>) {
        let known = self.take(range.clone());
        if let Some(Commit { site, .. }) = &commit {
            let starts = [range.start].into_iter().chain(known.iter().map(|piece| piece.range.end));
            let ends = known.iter().map(|piece| piece.range.start).chain([range.end]);
            for (start, end) in starts.zip(ends) {
                self.put(Piece {
                    range: start..end,
                    reservation: ADOPTED,
                    reserver: site.clone(),
                    commit: commit.clone(),
                });
            }
        }
        known.into_iter().for_each(|piece| self.put(Piece { commit: commit.clone(), ..piece }));
    }

    /// Commits the reserved parts of a range, leaving those that are committed already as they are.
    pub fn commit(&mut self, range: Range<usize>, commit: &Commit) {
        for mut piece in self.take(range) {
            piece.commit.get_or_insert_with(|| commit.clone());
            self.put(piece);
        }
    }

    pub fn uncommitted_bytes(&self, range: Range<usize>) -> usize {
        let overlap = |piece: &Piece| piece.range.end.min(range.end) - piece.range.start.max(range.start);
        self.overlapping(&range).filter(|piece| piece.commit.is_none()).map(overlap).sum()
    }

    /// Cuts a range out, and gives what was in it, by address.
    pub fn take(&mut self, range: Range<usize>) -> Vec<Piece> {
        let mut taken: Vec<Piece> = self.overlapping(&range).cloned().collect();
        taken.reverse();
        for piece in &mut taken {
            self.remove(piece.range.start);
            for rest in [piece.range.start..range.start, range.end..piece.range.end] {
                if !rest.is_empty() {
                    self.insert(Piece { range: rest, ..piece.clone() });
                }
            }
            piece.range = piece.range.start.max(range.start)..piece.range.end.min(range.end);
            piece.count(-1);
        }
        taken
    }

    pub fn replace(&mut self, piece: Piece) {
        self.take(piece.range.clone());
        self.put(piece);
    }

    /// From the highest address down.
    fn overlapping(&self, range: &Range<usize>) -> impl Iterator<Item = &Piece> {
        let below_end = self.pieces.range(..range.end).rev().map(|(_, piece)| piece);
        below_end.take_while(move |piece| !range.is_empty() && piece.range.end > range.start)
    }

    /// The range must be vacant. At the cap, neighbours from the same sites are merged even if they were mapped apart.
    fn put(&mut self, mut piece: Piece) {
        if piece.range.is_empty() || piece.is_adopted() && piece.commit.is_none() {
            return;
        }
        piece.count(1);
        let before = self.pieces.range(..piece.range.start).next_back().map(|(_, before)| before);
        let before = before.filter(|before| before.range.end == piece.range.start).map(|before| before.range.start);
        for start in before.into_iter().chain([piece.range.end]) {
            let merges = |other: &Piece| {
                let is_akin = other.reservation == piece.reservation
                    || !self.budget.allows(PIECE_BYTES, Limit::Detail) && other.is_adopted() == piece.is_adopted();
                is_akin && other.has_sites_of(&piece)
            };
            if self.pieces.get(&start).is_some_and(merges)
                && let Some(other) = self.remove(start)
            {
                self.budget.merged_mappings.fetch_add((other.reservation != piece.reservation).into(), Relaxed);
                piece.range = piece.range.start.min(start)..piece.range.end.max(other.range.end);
                if let Some((commit, other)) = piece.commit.as_mut().zip(other.commit) {
                    commit.born_millis = commit.born_millis.min(other.born_millis);
                }
            }
        }
        self.insert(piece);
    }

    fn insert(&mut self, piece: Piece) {
        self.budget.charge(PIECE_BYTES);
        self.pieces.insert(piece.range.start, piece);
    }

    fn remove(&mut self, start: usize) -> Option<Piece> {
        self.pieces.remove(&start).inspect(|_| self.budget.refund(PIECE_BYTES))
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::super::sites::{Call, SiteKey};
    use super::*;
    use crate::libraries::LibraryId;

    fn capped(cap_bytes: usize) -> Ranges {
        Ranges::new(Arc::new(Budget { cap_bytes, ..Budget::default() }))
    }

    #[derive(Debug, Clone, Copy, PartialEq)]
    struct Page {
        reserver: u16,
        is_adopted: bool,
        committer: Option<u16>,
    }

    fn pages_of(ranges: &Ranges) -> Vec<Option<Page>> {
        let mut pages = vec![None; 64];
        for piece in ranges.pieces() {
            let committer = piece.commit.as_ref().map(|commit| commit.site.key.library.0);
            let page = Page { reserver: piece.reserver.key.library.0, is_adopted: piece.is_adopted(), committer };
            piece.range.clone().for_each(|index| assert_eq!(pages[index].replace(page), None, "pieces overlap"));
        }
        pages
    }

    #[test]
    fn agrees_with_a_table_of_pages() {
        for cap_bytes in [0, 1 << 20] {
            let sites: Vec<_> = (0..3).map(|id| Site::new(SiteKey::bare(LibraryId(id), Call::Mmap))).collect();
            let (mut ranges, mut model) = (capped(cap_bytes), vec![None::<Page>; 64]);
            let mut random = SmallRng::seed_from_u64(1);
            for _ in 0..5000 {
                let start = random.random_range(0..64);
                let range = start..random.random_range(start..=64.min(start + 12));
                let id = random.random_range(0..3u16);
                let commit = Commit { site: sites[usize::from(id)].clone(), born_millis: 0 };
                let committer = random.random_bool(0.5).then_some(id);
                let pages = model[range.clone()].iter_mut();
                match random.random_range(0..4) {
                    0 => {
                        pages.for_each(|page| *page = Some(Page { reserver: id, is_adopted: false, committer }));
                        ranges.reserve(range, commit.site.clone(), committer.map(|_| commit));
                    }
                    1 => {
                        for page in pages {
                            let under = page.unwrap_or(Page { reserver: id, is_adopted: true, committer });
                            *page = (!under.is_adopted || committer.is_some()).then_some(Page { committer, ..under });
                        }
                        ranges.overlay(range, committer.map(|_| commit));
                    }
                    2 => {
                        pages.flatten().for_each(|page| page.committer = page.committer.or(Some(id)));
                        ranges.commit(range, &commit);
                    }
                    _ => {
                        pages.for_each(|page| *page = None);
                        ranges.take(range);
                    }
                }
                assert_eq!(pages_of(&ranges), model);
                assert_eq!(ranges.budget.used_bytes.load(Relaxed), ranges.pieces().len() * PIECE_BYTES);
                let committed = model.iter().flatten().filter(|page| page.committer == Some(id)).count();
                assert_eq!(sites[usize::from(id)].live_bytes.load(Relaxed), committed as i64);
            }
        }
    }

    #[test]
    fn a_range_that_is_split_and_mended_is_one_piece_again() {
        let site = Site::new(SiteKey::bare(LibraryId(0), Call::Mmap));
        let mut ranges = capped(1 << 20);
        ranges.reserve(0..30, site.clone(), None);
        ranges.overlay(10..20, Some(Commit { site, born_millis: 0 }));
        assert_eq!((ranges.pieces().len(), ranges.uncommitted_bytes(5..25)), (3, 10));
        ranges.overlay(10..20, None);
        assert_eq!(ranges.pieces().len(), 1);
    }
}
