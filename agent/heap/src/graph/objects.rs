//! The graph, and what it says of one object.

use std::slice;

use foldhash::HashMap;

use super::classes::{Class, MIRROR, Role, Shape, Strength};
use super::layout::Layout;
use super::roots::Roots;
use crate::hprof::{Index, Node, Type};
use crate::storage::{Array, Bits, Storage, prefetch};

pub struct Graph {
    pub index: Index,
    pub classes: Vec<Class>,
    pub layout: Layout,
    pub roots: Roots,
    pub storage: Storage,
    /// References to objects that the dump lacks.
    pub dangling: u64,
    /// For each node: its class, above 32 bits that depend on the shape. They are where the slots of an instance or of
    /// an array of objects start, the length of an array of primitives, or the class that a mirror stands for.
    pub(super) objects: Array<u64>,
    /// An instance has a node for each reference field. An array has its length, the count of its elements that are
    /// not null, and those.
    pub(super) slots: Array<u32>,
    /// What a thread or a class loader holds through no field.
    pub(super) implied: HashMap<Node, Vec<Node>>,
    /// For a damaged dump only: the objects that another refers to.
    pub(super) referred_to: Option<Bits>,
}

/// What reports tell objects apart by: the name of their class or, for a mirror, of the class that it stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Instance(u32),
    Mirror(u32),
}

#[inline(always)]
pub(super) fn pack(class: u32, detail: u32) -> u64 {
    u64::from(class) << 32 | u64::from(detail)
}

#[inline(always)]
pub(super) fn unpack(object: u64) -> (u32, u32) {
    ((object >> 32) as u32, object as u32)
}

impl Graph {
    /// One more than the last node.
    pub fn bound(&self) -> usize {
        self.objects.len()
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// Says that an object will soon be looked at.
    #[inline(always)]
    pub fn prefetch(&self, node: Node) {
        prefetch(&self.objects, node as usize);
    }

    /// The same for its slots, a little after [`Self::prefetch`].
    #[inline(always)]
    pub fn prefetch_slots(&self, node: Node) {
        prefetch(&self.slots, unpack(self.objects[node as usize]).1 as usize);
    }

    /// For a loop over `nodes` that has come to `index`.
    #[inline(always)]
    pub fn prefetch_ahead(&self, nodes: &[Node], index: usize) {
        if let Some(&[near, .., far]) = nodes.get(index + 16..index + 40) {
            self.prefetch(far);
            self.prefetch_slots(near);
        }
    }

    #[inline(always)]
    fn object(&self, node: Node) -> (&Class, u32) {
        let (class, detail) = unpack(self.objects[node as usize]);
        (&self.classes[class as usize], detail)
    }

    #[inline(always)]
    pub fn class(&self, node: Node) -> &Class {
        self.object(node).0
    }

    /// Where its class is in `classes`.
    #[inline]
    pub fn class_number(&self, node: Node) -> usize {
        unpack(self.objects[node as usize]).0 as usize
    }

    /// The class that a mirror stands for.
    pub fn mirrored(&self, node: Node) -> Option<&Class> {
        let (class, detail) = unpack(self.objects[node as usize]);
        (class == MIRROR).then(|| &self.classes[detail as usize])
    }

    #[inline]
    pub fn kind(&self, node: Node) -> Kind {
        self.mirrored(node).map_or_else(|| Kind::Instance(self.class(node).namesake), |of| Kind::Mirror(of.namesake))
    }

    pub fn kind_name(&self, kind: Kind) -> String {
        match kind {
            Kind::Instance(class) => self.classes[class as usize].name.to_string(),
            Kind::Mirror(class) => format!("{}.class", self.classes[class as usize].name),
        }
    }

    /// Its shallow size, which is a multiple of 8.
    #[inline(always)]
    pub fn bytes(&self, node: Node) -> u64 {
        let (class, detail) = self.object(node);
        match class.shape {
            Shape::Instance => class.instance_bytes,
            Shape::ObjectArray => self.layout.array_bytes(Type::Reference, self.slots[detail as usize]),
            Shape::PrimitiveArray(element) => self.layout.array_bytes(element, detail),
            Shape::Mirror => self.classes[detail as usize].mirror_bytes,
        }
    }

    /// Its fields, elements or static fields, with a referent. Some may be null.
    #[inline(always)]
    pub fn slots(&self, node: Node) -> &[Node] {
        let (class, detail) = self.object(node);
        let start = detail as usize;
        match class.shape {
            Shape::Instance => &self.slots[start..start + class.fields.len()],
            Shape::ObjectArray => &self.slots[start + 2..][..self.slots[start + 1] as usize],
            Shape::PrimitiveArray(_) => &[],
            Shape::Mirror => &self.classes[start].statics,
        }
    }

    /// All that it holds strongly: through slots, and then its class, its stack or the classes that it has defined.
    #[inline(always)]
    pub fn references(&self, node: Node) -> [&[Node]; 2] {
        let class = self.class(node);
        let implied = matches!(class.role, Role::Thread | Role::Loader).then(|| self.implied.get(&node)).flatten();
        let own_class = if class.is_permanent { &[] } else { slice::from_ref(&class.mirror) };
        let slots = &self.slots(node)[usize::from(class.strength != Strength::Strong)..];
        [slots, implied.map_or(own_class, Vec::as_slice)]
    }

    /// Zero if it is null, or there is no such field.
    pub fn field(&self, node: Node, name: &str) -> Node {
        let slot = self.class(node).fields.iter().rposition(|field| *field.0 == *name);
        slot.map_or(0, |slot| self.slots(node)[slot])
    }

    /// The name of a field or a static field.
    pub fn slot_name(&self, node: Node, slot: usize) -> &str {
        self.mirrored(node).map_or_else(|| &self.class(node).fields[slot].0, |class| &class.static_names[slot])
    }

    /// In a damaged dump, any object may have been held by what is missing. Those that nothing refers to come first.
    pub fn possible_orphans(&self) -> impl Iterator<Item = Node> {
        self.referred_to.iter().flat_map(|referred| {
            let nodes = 1..self.bound() as Node;
            nodes.clone().filter(|&node| !referred.contains(node)).chain(nodes)
        })
    }
}
