//! The types that a recording declares.
//!
//! Fields have the JDK's names and its order, since async-profiler's converter reads them by position.

use super::encoding::Record;

const METADATA_RECORD: u64 = 0;
/// The ids below are those of the two kinds of record that are no events.
const FIRST_ID: u64 = 2;

#[derive(Clone, Copy)]
pub enum Kind {
    Sample,
    Boolean,
    Int,
    Long,
    String,
    Thread,
    ThreadGroup,
    Class,
    ClassLoader,
    Package,
    Symbol,
    Method,
    FrameType,
    StackFrame,
    StackTrace,
    Label,
    Category,
    ContentType,
    Timestamp,
    DataAmount,
}

impl Kind {
    pub fn id(self) -> u64 {
        FIRST_ID + self as u64
    }
}

pub fn record(tick: u64) -> Record {
    let region = Element::new("region").with("locale", "en").with("gmtOffset", 0);
    let classes = [sample()].into_iter().chain(values()).chain(annotations());
    let root = Element::new("root").holding([Element::new("metadata").holding(classes), region]);
    let (mut texts, mut tree, mut record) = (Vec::new(), Record::default(), Record::default());
    root.write(&mut texts, &mut tree);
    let (duration, metadata_id) = (0, 1);
    record.numbers([METADATA_RECORD, tick, duration, metadata_id, texts.len() as u64]);
    for text in texts {
        record.text(text);
    }
    record.extend(&tree);
    record
}

fn sample() -> Element {
    let label = |text| annotation(Kind::Label).with("value", text);
    class(Kind::Sample, "jdk.ObjectAllocationSample").with("superType", "jdk.jfr.Event").holding([
        field("startTime", Kind::Long)
            .holding([label("Start Time"), annotation(Kind::Timestamp).with("value", "TICKS")]),
        key("eventThread", Kind::Thread).holding([label("Event Thread")]),
        key("stackTrace", Kind::StackTrace).holding([label("Stack Trace")]),
        key("objectClass", Kind::Class).holding([label("Object Class")]),
        field("weight", Kind::Long)
            .holding([label("Sample Weight"), annotation(Kind::DataAmount).with("value", "BYTES")]),
        label("Object Allocation Sample"),
        annotation(Kind::Category).with("value-0", "Java Application"),
    ])
}

fn values() -> [Element; 14] {
    let name = || key("name", Kind::Symbol);
    let access = || [field("modifiers", Kind::Int), field("hidden", Kind::Boolean)];
    let wrapper = |id, class_name, field_name| {
        class(id, class_name).with("simpleType", true).holding([field(field_name, Kind::String)])
    };
    [
        class(Kind::Boolean, "boolean"),
        class(Kind::Int, "int"),
        class(Kind::Long, "long"),
        class(Kind::String, "java.lang.String"),
        wrapper(Kind::Symbol, "jdk.types.Symbol", "string"),
        wrapper(Kind::FrameType, "jdk.types.FrameType", "description"),
        class(Kind::Thread, "java.lang.Thread").holding([
            field("osName", Kind::String),
            field("osThreadId", Kind::Long),
            field("javaName", Kind::String),
            field("javaThreadId", Kind::Long),
            key("group", Kind::ThreadGroup),
        ]),
        class(Kind::ThreadGroup, "jdk.types.ThreadGroup")
            .holding([key("parent", Kind::ThreadGroup), field("name", Kind::String)]),
        class(Kind::Class, "java.lang.Class")
            .holding([key("classLoader", Kind::ClassLoader), name(), key("package", Kind::Package)])
            .holding(access()),
        class(Kind::ClassLoader, "jdk.types.ClassLoader").holding([key("type", Kind::Class), name()]),
        class(Kind::Package, "jdk.types.Package").holding([name()]),
        class(Kind::Method, "jdk.types.Method")
            .holding([key("type", Kind::Class), name(), key("descriptor", Kind::Symbol)])
            .holding(access()),
        class(Kind::StackFrame, "jdk.types.StackFrame").holding([
            key("method", Kind::Method),
            field("lineNumber", Kind::Int),
            field("bytecodeIndex", Kind::Int),
            key("type", Kind::FrameType),
        ]),
        class(Kind::StackTrace, "jdk.types.StackTrace")
            .holding([field("truncated", Kind::Boolean), field("frames", Kind::StackFrame).with("dimension", 1)]),
    ]
}

fn annotations() -> [Element; 5] {
    let declare = |id, name| class(id, name).with("superType", "java.lang.annotation.Annotation");
    let value = || field("value", Kind::String);
    [
        declare(Kind::Label, "jdk.jfr.Label").holding([value()]),
        declare(Kind::Category, "jdk.jfr.Category").holding([value().with("dimension", 1)]),
        declare(Kind::ContentType, "jdk.jfr.ContentType"),
        declare(Kind::Timestamp, "jdk.jfr.Timestamp").holding([value(), annotation(Kind::ContentType)]),
        declare(Kind::DataAmount, "jdk.jfr.DataAmount").holding([value(), annotation(Kind::ContentType)]),
    ]
}

fn class(id: Kind, name: &str) -> Element {
    Element::new("class").with("id", id.id()).with("name", name)
}

fn field(name: &str, of: Kind) -> Element {
    Element::new("field").with("name", name).with("class", of.id())
}

/// A field that holds a key of a constant pool.
fn key(name: &str, of: Kind) -> Element {
    field(name, of).with("constantPool", true)
}

fn annotation(of: Kind) -> Element {
    Element::new("annotation").with("class", of.id())
}

struct Element {
    name: &'static str,
    attributes: Vec<(&'static str, String)>,
    children: Vec<Element>,
}

impl Element {
    fn new(name: &'static str) -> Self {
        Self { name, attributes: Vec::new(), children: Vec::new() }
    }

    fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.attributes.push((name, value.to_string()));
        self
    }

    fn holding(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    /// Each text is written as its place in `texts`.
    fn write<'a>(&'a self, texts: &mut Vec<&'a str>, out: &mut Record) {
        let mut place = |text: &'a str| {
            let known = texts.iter().position(|&known| known == text);
            known.unwrap_or_else(|| {
                texts.push(text);
                texts.len() - 1
            }) as u64
        };
        out.numbers([place(self.name), self.attributes.len() as u64]);
        out.numbers(self.attributes.iter().flat_map(|(name, value)| [place(name), place(value)]));
        out.numbers([self.children.len() as u64]);
        self.children.iter().for_each(|child| child.write(texts, out));
    }
}
