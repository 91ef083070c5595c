//! What is known of each class.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::hprof::{ClassDump, Index, Node, Type};

/// Classes that are no record of the dump come first. The arrays of primitives follow these three.
pub const UNREADABLE: u32 = 0;
pub const MIRROR: u32 = 1;
pub const UNKNOWN_ARRAY: u32 = 2;
pub const FIRST_PRIMITIVE_ARRAY: u32 = 3;
pub const FIRST_DUMPED: u32 = FIRST_PRIMITIVE_ARRAY + Type::PRIMITIVES.len() as u32;

/// Over all classes, with inherited ones. The largest applications have a twentieth of this.
const MAX_FIELDS: usize = 32 << 20;

/// Their classes are never unloaded.
const PERMANENT_LOADERS: [&str; 4] = [
    "jdk.internal.loader.ClassLoaders$AppClassLoader",
    "jdk.internal.loader.ClassLoaders$PlatformClassLoader",
    "sun.misc.Launcher$AppClassLoader",
    "sun.misc.Launcher$ExtClassLoader",
];

/// How firmly an object is held, firmest first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    #[default]
    Strong,
    Soft,
    Weak,
    Finalizer,
    Phantom,
    /// What held it may be in the part of the dump that is missing.
    Unknown,
}

impl Strength {
    pub const OF_REFERENCES: [Self; 4] = [Self::Soft, Self::Weak, Self::Finalizer, Self::Phantom];

    pub fn phrase(self) -> &'static str {
        match self {
            Self::Strong => "strongly reachable",
            Self::Soft => "softly reachable",
            Self::Weak => "weakly reachable",
            Self::Finalizer => "waiting to be finalized",
            Self::Phantom => "phantom reachable",
            Self::Unknown => "on no path that could be read",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Instance,
    ObjectArray,
    PrimitiveArray(Type),
    /// The `java.lang.Class` object of another class.
    Mirror,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    Thread,
    Loader,
    /// A part of a thread's table of thread-locals.
    ThreadLocals,
    /// A node of one of the JDK's collections.
    CollectionNode,
}

#[derive(Debug, Default)]
pub struct Class {
    pub name: Arc<str>,
    /// The first class of this name. Reports take classes of one name together.
    pub namesake: u32,
    pub has_namesakes: bool,
    pub shape: Shape,
    pub role: Role,
    /// If not strong, the first of `fields` is the referent.
    pub strength: Strength,
    /// The name of each reference field, and its offset in an instance's record.
    pub fields: Vec<(Arc<str>, u32)>,
    /// The length of the fields in such a record. `None` if a superclass is missing.
    pub record_bytes: Option<u32>,
    pub instance_bytes: u64,
    pub mirror: Node,
    pub mirror_bytes: u64,
    pub loader: Node,
    /// Its mirror is a root.
    pub is_permanent: bool,
    /// What the mirror refers to, and by which names.
    pub statics: Vec<Node>,
    pub static_names: Vec<Arc<str>>,
}

impl Class {
    pub fn is_permanent_loader(&self) -> bool {
        PERMANENT_LOADERS.contains(&&*self.name)
    }
}

/// Sizes and permanence are left to be filled in.
pub fn describe(index: &Index) -> Result<Vec<Class>> {
    let made_up = |name: &str, shape| Class { name: name.into(), shape, is_permanent: true, ..Class::default() };
    let mut classes = vec![
        made_up("[unreadable]", Shape::Instance),
        made_up("java.lang.Class", Shape::Mirror),
        made_up("[unreadable][]", Shape::ObjectArray),
    ];
    for ((name, _), primitive) in Type::PRIMITIVES.into_iter().zip(0..) {
        classes.push(made_up(&format!("{name}[]"), Shape::PrimitiveArray(Type::Primitive(primitive))));
    }
    let names = index.classes.iter().map(|dump| index.symbols.class_name(dump.id).into()).collect();
    let mut describer = Describer { index, names, field_names: HashMap::default(), fields: 0 };
    for dump in &index.classes {
        classes.push(describer.class(dump)?);
    }

    let mut firsts: HashMap<Arc<str>, u32> = HashMap::default();
    for number in 0..classes.len() {
        let first = *firsts.entry(classes[number].name.clone()).or_insert(number as u32);
        classes[number].namesake = first;
        if classes[number].loader != classes[first as usize].loader {
            classes[number].has_namesakes = true;
            classes[first as usize].has_namesakes = true;
        }
    }
    Ok(classes)
}

struct Describer<'a> {
    index: &'a Index,
    names: Vec<Arc<str>>,
    field_names: HashMap<u64, Arc<str>>,
    fields: usize,
}

impl Describer<'_> {
    fn class(&mut self, dump: &ClassDump) -> Result<Class> {
        let index = self.index;
        let name = self.name(dump);
        let mut class = Class {
            shape: if name.ends_with("[]") { Shape::ObjectArray } else { Shape::Instance },
            role: role_by_name(&name),
            name,
            mirror: index.ids.node(dump.id),
            loader: index.ids.node(dump.loader),
            ..Class::default()
        };
        for &(name, _, id) in dump.statics.iter().filter(|&&(_, _, id)| id != 0) {
            class.statics.push(index.ids.node(id));
            class.static_names.push(self.field_name(name));
        }
        let parts = [
            ("<loader>", dump.loader),
            ("<superclass>", dump.superclass),
            ("<signers>", dump.signers),
            ("<protection domain>", dump.protection_domain),
        ];
        for (name, id) in parts.into_iter().filter(|&(_, id)| id != 0) {
            class.statics.push(index.ids.node(id));
            class.static_names.push(name.into());
        }
        if let Some(lineage) = index.lineage(dump.id).filter(|_| class.shape == Shape::Instance) {
            self.inherit(&mut class, &lineage)?;
        }
        Ok(class)
    }

    fn inherit(&mut self, class: &mut Class, lineage: &[&ClassDump]) -> Result<()> {
        let (mut offset, mut strength) = (0, Strength::Strong);
        for ancestor in lineage {
            self.fields += 1 + ancestor.fields.len();
            if self.fields > MAX_FIELDS {
                return Err(Error::Absurd(format!("its classes claim over {MAX_FIELDS} fields")));
            }
            let ancestor_name = self.name(ancestor);
            match &*ancestor_name {
                "java.lang.Thread" => class.role = Role::Thread,
                "java.lang.ClassLoader" => class.role = Role::Loader,
                "java.lang.ref.SoftReference" => strength = Strength::Soft,
                "java.lang.ref.WeakReference" => strength = Strength::Weak,
                "java.lang.ref.FinalReference" | "java.lang.ref.FinalizerReference" => strength = Strength::Finalizer,
                "java.lang.ref.PhantomReference" => strength = Strength::Phantom,
                _ => {}
            }
            for &(name, kind) in &ancestor.fields {
                if kind == Type::Reference {
                    let name = self.field_name(name);
                    match (&*ancestor_name, &*name) {
                        ("java.lang.ref.Reference", "referent") => {
                            class.fields.insert(0, (name, offset));
                            class.strength = strength;
                        }
                        // The collector's own list, which holds nothing.
                        ("java.lang.ref.Reference", "discovered") => {}
                        _ => class.fields.push((name, offset)),
                    }
                }
                offset += kind.bytes(self.index.id_bytes) as u32;
            }
        }
        class.record_bytes = Some(offset);
        Ok(())
    }

    fn name(&self, class: &ClassDump) -> Arc<str> {
        self.names[self.index.class_places[&class.id]].clone()
    }

    fn field_name(&mut self, id: u64) -> Arc<str> {
        let read = || self.index.symbols.string(id).as_deref().unwrap_or("<unnamed>").into();
        self.field_names.entry(id).or_insert_with(read).clone()
    }
}

fn role_by_name(name: &str) -> Role {
    let is_node =
        |(_, inner): (&str, &str)| ["Node", "Entry", "TreeBin", "Index"].iter().any(|end| inner.ends_with(end));
    if name.starts_with("java.lang.ThreadLocal$ThreadLocalMap") {
        Role::ThreadLocals
    } else if name.starts_with("java.util.") && name.split_once('$').is_some_and(is_node) {
        Role::CollectionNode
    } else {
        Role::Plain
    }
}
