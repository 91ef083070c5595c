//! Numbers objects in the order of their ids, with no sort and no table of ids.
//!
//! Ids are addresses, so one bit for each 8 bytes of heap says where objects start. An object's number is the count of
//! bits up to its own. That takes 2.3% of the heap's size, and a look-up mostly stays in the cache.

use foldhash::HashMap;

use crate::error::{Error, Result};
use crate::storage::{Array, List, Storage, prefetch};

/// An object's number, from 1. Zero is null.
pub type Node = u32;

const PAGE_SHIFT: u32 = 15;
const PAGE_WORDS: usize = 1 << (PAGE_SHIFT - 6);

pub struct Ids {
    /// Where each page starts in `words`. Only pages with an object exist.
    pages: HashMap<u64, usize>,
    last_page: (u64, usize),
    max_pages: usize,
    words: List<u64>,
    /// The number of each word's first object.
    first_nodes: Array<u32>,
    sorted_pages: Vec<(u64, usize)>,
    all_bits: u64,
    count: usize,
}

/// Page, word and bit. Ids that are no multiple of 8 go to pages of their own.
#[inline(always)]
fn place(id: u64) -> (u64, usize, u64) {
    let key = id.rotate_right(3);
    (key >> PAGE_SHIFT, (key >> 6) as usize % PAGE_WORDS, 1 << (key % 64))
}

fn id_at(page: u64, word: usize, bit: u32) -> u64 {
    (page << PAGE_SHIFT | (word as u64) << 6 | u64::from(bit)).rotate_left(3)
}

impl Ids {
    pub fn new(file_bytes: u64, storage: &Storage) -> Result<Self> {
        Ok(Self {
            pages: HashMap::default(),
            last_page: (u64::MAX, 0),
            // Enough for a heap of 16 GiB, and for one that is a hundred times its dump.
            max_pages: (1 << 16) + (file_bytes / 2500) as usize,
            words: List::with_capacity(0, storage)?,
            first_nodes: Array::zeroed(0, storage)?,
            sorted_pages: Vec::new(),
            all_bits: 0,
            count: 0,
        })
    }

    #[inline(always)]
    pub fn insert(&mut self, id: u64) -> Result<()> {
        let (page, word, bit) = place(id);
        if page != self.last_page.0 {
            self.turn_to(page)?;
        }
        self.words[self.last_page.1 + word] |= bit;
        self.all_bits |= id;
        Ok(())
    }

    fn turn_to(&mut self, page: u64) -> Result<()> {
        let start = *self.pages.entry(page).or_insert(self.words.len());
        self.last_page = (page, start);
        if self.pages.len() > self.max_pages {
            return Err(Error::Absurd("its objects lie all over the address space".to_owned()));
        }
        if start == self.words.len() { self.words.extend(&[0; PAGE_WORDS]) } else { Ok(()) }
    }

    /// To be called once all ids are in.
    pub fn number(&mut self, storage: &Storage) -> Result<()> {
        self.sorted_pages = self.pages.iter().map(|(&page, &start)| (page, start)).collect();
        self.sorted_pages.sort_unstable();
        self.first_nodes = Array::zeroed(self.words.len(), storage)?;
        for word in self.sorted_pages.iter().flat_map(|&(_, start)| start..start + PAGE_WORDS) {
            self.first_nodes[word] = self.count as u32 + 1;
            self.count += self.words[word].count_ones() as usize;
            if self.count > u32::MAX as usize - 256 {
                return Err(Error::TooLarge("objects"));
            }
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The largest power of two that divides every id.
    pub fn alignment(&self) -> u64 {
        self.all_bits & self.all_bits.wrapping_neg()
    }

    /// Zero for null, and for an object that the dump lacks.
    #[inline(always)]
    pub fn node(&self, id: u64) -> Node {
        let (page, word, bit) = place(id);
        self.pages.get(&page).map_or(0, |start| self.node_at(start + word, bit))
    }

    /// As [`Self::node`] for many, whose waits for memory then overlap. Returns how many the dump lacks.
    pub fn resolve(&self, ids: &[u64], nodes: &mut [Node]) -> u64 {
        const BATCH: usize = 32;
        let mut missing = 0;
        for (ids, nodes) in ids.chunks(BATCH).zip(nodes.chunks_mut(BATCH)) {
            let mut places = [(0, 0); BATCH];
            for (&id, found) in ids.iter().zip(&mut places).filter(|&(&id, _)| id != 0) {
                let (page, word, bit) = place(id);
                *found = self.pages.get(&page).map_or((0, 0), |start| (start + word, bit));
                prefetch(&self.words, found.0);
                prefetch(&self.first_nodes, found.0);
            }
            for ((node, &id), (word, bit)) in nodes.iter_mut().zip(ids).zip(places) {
                *node = self.node_at(word, bit);
                missing += u64::from(*node == 0 && id != 0);
            }
        }
        missing
    }

    #[inline(always)]
    fn node_at(&self, word: usize, bit: u64) -> Node {
        let bits = self.words[word];
        if bits & bit == 0 { 0 } else { self.first_nodes[word] + (bits & (bit - 1)).count_ones() }
    }

    pub fn id(&self, node: Node) -> u64 {
        let pages = &self.sorted_pages;
        let (page, start) = pages[pages.partition_point(|&(_, start)| self.first_nodes[start] <= node) - 1];
        let word = self.first_nodes[start..][..PAGE_WORDS].partition_point(|&first| first <= node) - 1;
        let bits = (self.first_nodes[start + word]..node).fold(self.words[start + word], |bits, _| bits & (bits - 1));
        id_at(page, word, bits.trailing_zeros())
    }

    /// Visits every id, in the order of their numbers.
    pub fn each(&self, mut visit: impl FnMut(u64)) {
        for &(page, start) in &self.sorted_pages {
            for (word, &(mut bits)) in self.words[start..][..PAGE_WORDS].iter().enumerate() {
                while bits != 0 {
                    visit(id_at(page, word, bits.trailing_zeros()));
                    bits &= bits - 1;
                }
            }
        }
    }
}
