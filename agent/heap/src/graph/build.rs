//! The second pass, which turns ids into nodes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::{HashMap, HashSet};

use super::classes::{
    self, Class, FIRST_DUMPED, FIRST_PRIMITIVE_ARRAY, MIRROR, Role, Shape, UNKNOWN_ARRAY, UNREADABLE,
};
use super::layout::Layout;
use super::objects::{Graph, pack, unpack};
use super::roots::Roots;
use crate::error::{Error, Result};
use crate::hprof::{Chunk, Index, Node, Record, Stop, read_id};
use crate::parallel;
use crate::progress::{Progress, Stage};
use crate::storage::{Array, Bits, Storage};

/// Of the graph and the dominator tree together, roughly.
const PEAK_BYTES_PER_OBJECT: u64 = 24;
const PEAK_BYTES_PER_SLOT: u64 = 6;

/// `pins` are the addresses of JNI global references that are not to count as roots.
pub fn build(mut index: Index, pins: &HashSet<u64>, storage: &Storage, progress: Progress) -> Result<Graph> {
    let mut classes = classes::describe(&index)?;
    let slot_count = index.chunks.iter().map(|chunk| chunk.slots).sum::<u64>();
    let slot_count = u32::try_from(slot_count).map_err(|_| Error::TooLarge("references"))?;
    storage.expect(index.ids.count() as u64 * PEAK_BYTES_PER_OBJECT + u64::from(slot_count) * PEAK_BYTES_PER_SLOT);
    let mut objects = Array::zeroed(index.ids.count() + 1, storage)?;
    let mut slots = Array::zeroed(slot_count as usize, storage)?;

    let (mut rest, mut first) = (&mut slots[..], 0);
    let parts = index.chunks.iter().map(|chunk| {
        first += chunk.slots;
        (chunk, (first - chunk.slots) as u32, rest.split_off_mut(..chunk.slots as usize).expect("they were counted"))
    });
    let (linker, done) = (Linker { index: &index, classes: &classes, objects: objects.as_atomic() }, AtomicU64::new(0));
    let losses = parallel::map(parts, |(chunk, first, slots)| {
        Stage::Linking.tell(progress, done.fetch_add(1, Relaxed), index.chunks.len() as u64);
        linker.link(chunk, first, slots)
    });
    let (mut dangling, mut unreadable) = (0, 0);
    for loss in losses {
        let loss = loss?;
        (dangling, unreadable) = (dangling + loss.dangling, unreadable + loss.unreadable);
    }
    if unreadable > 0 {
        index.damage.push(format!("{unreadable} objects do not fit their class, or have none"));
    }

    for (class, number) in classes.iter().zip(0..).skip(FIRST_DUMPED as usize) {
        objects[class.mirror as usize] = pack(MIRROR, number);
    }
    let class_of = |node: Node| unpack(objects[node as usize]).0 as usize;
    for number in FIRST_DUMPED as usize..classes.len() {
        let loader = classes[number].loader;
        classes[number].is_permanent = loader == 0 || classes[class_of(loader)].is_permanent_loader();
    }
    let is_object_array: Vec<bool> = classes.iter().map(|class| class.shape == Shape::ObjectArray).collect();
    let layout = Layout::infer(&index, &mut classes, |node| {
        let (class, detail) = unpack(objects[node as usize]);
        (class, if is_object_array[class as usize] { slots[detail as usize] } else { detail })
    });
    let roots = Roots::of(&index, &classes, pins, |node| classes[class_of(node)].role == Role::Thread);

    let mut implied: HashMap<Node, Vec<Node>> = HashMap::default();
    let defined = classes.iter().filter(|class| !class.is_permanent).map(|class| (class.loader, class.mirror));
    let locals = roots.threads.iter().flat_map(|thread| thread.locals.iter().map(|local| (thread.node, local.0)));
    for (owner, held) in defined.chain(locals) {
        implied.entry(owner).or_insert_with(|| vec![classes[class_of(owner)].mirror]).push(held);
    }
    let storage = storage.clone();
    let mut graph =
        Graph { index, classes, layout, roots, storage, dangling, objects, slots, implied, referred_to: None };
    if !graph.index.damage.is_empty() {
        let mut referred_to = Bits::new(graph.bound(), &graph.storage)?;
        (1..graph.bound() as Node).flat_map(|node| graph.slots(node)).for_each(|&node| referred_to.insert(node));
        graph.referred_to = Some(referred_to);
    }
    Ok(graph)
}

struct Linker<'a> {
    index: &'a Index,
    classes: &'a [Class],
    objects: &'a [AtomicU64],
}

struct Loss {
    dangling: u64,
    unreadable: u64,
}

/// Fills a chunk's slots in order. It gathers ids, and looks them up many at once.
struct Slots<'a> {
    index: &'a Index,
    slots: &'a mut [u32],
    filled: usize,
    pending: Vec<u64>,
    dangling: u64,
}

impl Slots<'_> {
    const BATCH: usize = 4096;

    fn len(&self) -> usize {
        self.filled + self.pending.len()
    }

    #[inline(always)]
    fn push(&mut self, id: u64) {
        self.pending.push(id);
        if self.pending.len() == Self::BATCH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let free = self.slots.get_mut(self.filled..).unwrap_or_default();
        self.dangling += self.index.ids.resolve(&self.pending, free);
        self.filled += self.pending.len();
        self.pending.clear();
    }
}

impl Linker<'_> {
    /// `slots` are the chunk's own, and `first` is where they start among all.
    fn link(&self, chunk: &Chunk, first: u32, slots: &mut [u32]) -> std::result::Result<Loss, Stop> {
        let (mut cursor, mut unreadable, mut array_heads) = (self.index.cursor(chunk), 0, Vec::new());
        let mut slots = Slots { index: self.index, slots, filled: 0, pending: Vec::new(), dangling: 0 };
        while cursor.left() > 0 {
            let used = slots.len();
            let start = first.wrapping_add(used as u32);
            let (id, object) = match Record::read(&mut cursor)? {
                Record::Instance { id, class, bytes } => match self.class(class) {
                    Some((number, class)) if class.record_bytes == Some(bytes) => {
                        let record = cursor.take(bytes as usize)?;
                        for &(_, offset) in &class.fields {
                            slots.push(read_id(&record[offset as usize..], self.index.id_bytes));
                        }
                        (id, pack(number, start))
                    }
                    _ => {
                        cursor.skip(bytes.into())?;
                        unreadable += 1;
                        (id, pack(UNREADABLE, 0))
                    }
                },
                Record::ObjectArray { id, class, length } => {
                    (0..2).for_each(|_| slots.push(0));
                    cursor.each_id(length, |id| slots.push(id))?;
                    array_heads.push((used, [length, (slots.len() - used - 2) as u32]));
                    let class = self.class(class).filter(|found| found.1.shape == Shape::ObjectArray);
                    (id, pack(class.map_or(UNKNOWN_ARRAY, |found| found.0), start))
                }
                Record::PrimitiveArray { id, primitive, length, bytes } => {
                    cursor.skip(bytes)?;
                    (id, pack(FIRST_PRIMITIVE_ARRAY + u32::from(primitive), length))
                }
                _ => continue,
            };
            match self.index.ids.node(id) {
                0 => return Err(Stop::Unreadable),
                node => self.objects[node as usize].store(object, Relaxed),
            }
        }
        slots.flush();
        let filled = slots.slots.get_mut(..slots.filled).ok_or(Stop::Unreadable)?;
        array_heads.into_iter().for_each(|(start, head)| filled[start..start + 2].copy_from_slice(&head));
        Ok(Loss { dangling: slots.dangling, unreadable })
    }

    #[inline(always)]
    fn class(&self, id: u64) -> Option<(u32, &Class)> {
        let number = FIRST_DUMPED as usize + self.index.class_places.get(&id)?;
        Some((number as u32, &self.classes[number]))
    }
}
