use heapmon_heap::report::{Questions, Report};
use heapmon_heap::{Dump, Limits};

use crate::writer::Writer;

pub type Heap = Writer<Vec<u8>>;

pub fn heap() -> Heap {
    Writer::new(Vec::new())
}

pub fn ask(dump: Vec<u8>, questions: &Questions) -> Report {
    Dump::of_bytes(dump, None, Limits::default()).unwrap().report("test", questions, &|_, _| {}).unwrap()
}

pub fn report(heap: Heap) -> Report {
    ask(heap.finish(), &Questions::default())
}

/// Arrays of bytes, which take 1 KiB each.
pub fn kibibytes(heap: &mut Heap, count: usize) -> Vec<u64> {
    (0..count).map(|_| heap.bytes(&[b'k'; 1008])).collect()
}

/// An array of objects that holds as many KiB, and its retained size.
pub fn filled(heap: &mut Heap, count: usize) -> (u64, u64) {
    let elements = kibibytes(heap, count);
    (heap.array(&elements), (16 + 1028 * count as u64).next_multiple_of(8))
}
