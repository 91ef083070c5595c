//! How large objects are. A dump says neither that nor how the JVM laid them out, but the gaps between addresses tell.

use std::fmt;

use super::classes::{Class, FIRST_DUMPED, Shape};
use crate::hprof::{ClassDump, Index, Type};

/// Arrays up to this length are evidence.
const SHORT: usize = 32;
/// So many instances at one distance from the next object show padding or fields that the dump leaves out.
const WITNESSES: u64 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    reference_bytes: u64,
    header_bytes: u64,
    /// Before an array's elements are aligned to their own size.
    array_header_bytes: u64,
    alignment: u64,
    /// From JDK 15, a field may fill a gap among those of the superclass.
    fills_gaps: bool,
}

/// The least distance from an object of one kind to the next object.
#[derive(Clone, Copy, Default)]
struct Gap {
    least: u64,
    at_least: u64,
    seen: u64,
}

impl Gap {
    #[inline]
    fn add(&mut self, distance: u64) {
        if self.seen == 0 || distance < self.least {
            (self.least, self.at_least) = (distance, 0);
        }
        self.at_least += u64::from(distance == self.least);
        self.seen += 1;
    }

    /// Objects may lie apart, but never overlap.
    fn score(&self, bytes: u64) -> i64 {
        if self.seen == 0 { 0 } else { i64::from(bytes == self.least) - 4 * i64::from(bytes > self.least) }
    }
}

impl Layout {
    /// Finds the layout, and sets the sizes in `classes`. `object` gives a node's class and, for an array, its length.
    pub fn infer(index: &Index, classes: &mut [Class], object: impl Fn(u32) -> (u32, u32)) -> Self {
        let mut instances = vec![Gap::default(); classes.len()];
        // The last is for arrays of objects.
        let mut arrays = [[Gap::default(); SHORT]; Type::PRIMITIVES.len() + 1];
        let (mut node, mut previous) = (0, 0_u64);
        index.ids.each(|id| {
            let ((class, length), distance) = (object(node), id.wrapping_sub(previous));
            let gap = match classes[class as usize].shape {
                Shape::Instance => Some(&mut instances[class as usize]),
                Shape::PrimitiveArray(Type::Primitive(kind)) => arrays[usize::from(kind)].get_mut(length as usize),
                Shape::ObjectArray => arrays[Type::PRIMITIVES.len()].get_mut(length as usize),
                _ => None,
            };
            gap.into_iter().for_each(|gap| gap.add(distance));
            (node, previous) = (node + 1, id);
        });

        let lineages: Vec<_> = index.classes.iter().map(|class| index.lineage(class.id).unwrap_or_default()).collect();
        let instances = &instances[FIRST_DUMPED as usize..];
        let score = |layout: &Self| {
            let seen = instances.iter().zip(&lineages).filter(|(gap, _)| gap.seen > 0);
            let elements = (0..Type::PRIMITIVES.len() as u8).map(Type::Primitive).chain([Type::Reference]);
            let arrays = elements.zip(&arrays).flat_map(|(element, gaps)| {
                gaps.iter().zip(0..).map(move |(gap, length)| gap.score(layout.array_bytes(element, length)))
            });
            seen.map(|(gap, lineage)| gap.score(layout.instance_bytes(lineage))).chain(arrays).sum::<i64>()
        };
        let candidates = Self::candidates(index);
        let scored = candidates.iter().rev().map(|layout| (score(layout), *layout));
        // Where ids are no addresses nothing fits, and the usual layout is the best guess.
        let layout =
            scored.max_by_key(|&(score, _)| score).filter(|best| best.0 > 0).map_or(candidates[0], |best| best.1);

        let dumped = classes[FIRST_DUMPED as usize..].iter_mut().zip(&index.classes);
        for ((class, dump), (lineage, gap)) in dumped.zip(lineages.iter().zip(instances)) {
            let bytes = layout.instance_bytes(lineage);
            let is_padded =
                gap.at_least >= WITNESSES.max(gap.seen / 10 * 9) && (bytes..bytes + 1024).contains(&gap.least);
            let is_hotspots = class.name.starts_with("java.") || class.name.starts_with("jdk.");
            class.instance_bytes = if is_padded && is_hotspots { gap.least.next_multiple_of(8) } else { bytes };
            // The dump shows no more of a mirror than its static fields.
            class.mirror_bytes =
                dump.statics.iter().map(|field| layout.bytes(field.1)).sum::<u64>().next_multiple_of(8);
        }
        layout
    }

    /// The commonest first.
    fn candidates(index: &Index) -> Vec<Self> {
        let wide =
            [(4, 12, 16), (8, 12, 16), (8, 16, 24), (4, 8, 12), (8, 8, 12), (4, 16, 24), (8, 16, 20), (4, 16, 20)];
        let sizes = if index.id_bytes == 4 { &[(4, 8, 12)][..] } else { &wide };
        let mut layouts = Vec::new();
        for alignment in [8, index.ids.alignment().clamp(8, 256)] {
            for &(reference_bytes, header_bytes, array_header_bytes) in sizes {
                let layout =
                    |fills_gaps| Self { reference_bytes, header_bytes, array_header_bytes, alignment, fills_gaps };
                layouts.extend([layout(true), layout(false)]);
            }
        }
        layouts
    }

    #[inline]
    fn bytes(&self, kind: Type) -> u64 {
        kind.bytes(self.reference_bytes as usize) as u64
    }

    #[inline]
    pub fn array_bytes(&self, element: Type, length: u32) -> u64 {
        let align = |bytes: u64, to: u64| (bytes + to - 1) & !(to - 1);
        let element = self.bytes(element);
        align(align(self.array_header_bytes, element) + element * u64::from(length), self.alignment)
    }

    fn instance_bytes(&self, lineage: &[&ClassDump]) -> u64 {
        let end = lineage.iter().rev().fold(self.header_bytes, |start, class| {
            let sizes = || class.fields.iter().map(|field| self.bytes(field.1));
            if self.fills_gaps {
                return start + sizes().sum::<u64>();
            }
            // Longs come first. If that leaves 4 bytes, they take an int, else shorts and bytes, else a reference.
            let primitives =
                || class.fields.iter().filter(|field| field.1 != Type::Reference).map(|field| field.1.bytes(0));
            let has_gap = start % 8 == 4 && primitives().any(|bytes| bytes == 8);
            let small: u64 = sizes().filter(|&bytes| bytes < 4).sum();
            let has_int = primitives().any(|bytes| bytes == 4);
            let filled = if has_int || (small == 0 && sizes().any(|bytes| bytes == 4)) { 4 } else { small.min(4) };
            let wasted = if has_gap { 4 - filled } else { 0 };
            (start + wasted + sizes().sum::<u64>()).next_multiple_of(self.reference_bytes)
        });
        end.next_multiple_of(self.alignment)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-byte references, {}-byte headers", self.reference_bytes, self.header_bytes)?;
        if self.alignment == 8 { Ok(()) } else { write!(out, ", aligned to {}", self.alignment) }
    }
}
