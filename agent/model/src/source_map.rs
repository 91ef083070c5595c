//! The true lines of Kotlin's inline functions, from a class's `SourceDebugExtension` (the SMAP of JSR 45).
//!
//! The compiler numbers inlined code on from the end of the caller's file. The stratum `Kotlin` maps those numbers to the
//! inline function's file, and `KotlinDebug` to the line that called it.

use std::sync::Arc;

use crate::names::decode_modified_utf8;
use crate::profile::Frame;

/// The compiler's marker for code that has no source.
const FAKE_CLASS: &str = "kotlin.jvm.internal.FakeKt";
/// The inline function's name is in no table that the JVM gives out cheaply.
const INLINE_METHOD: &str = "<inline>";

#[derive(Debug, Default, PartialEq)]
pub struct SourceMap {
    definitions: Vec<Lines>,
    calls: Vec<Lines>,
}

#[derive(Debug, PartialEq)]
struct File {
    name: Arc<str>,
    class: String,
}

/// `count` lines of a file from `source` on, each of which is `step` lines of the class from `compiled` on.
#[derive(Debug, PartialEq)]
struct Lines {
    file: Arc<File>,
    source: u32,
    count: u32,
    compiled: u32,
    step: u32,
}

impl SourceMap {
    /// `None` unless it is Kotlin's, and whole.
    pub fn parse(text: &str) -> Option<Self> {
        let is_whole = text.starts_with("SMAP") && text.trim_end().ends_with("*E");
        let stratum = |name| text.split("\n*S ").find_map(|part| part.strip_prefix(name));
        let definitions = parse_stratum(stratum("Kotlin\n").filter(|_| is_whole)?)?;
        Some(Self { definitions, calls: stratum("KotlinDebug\n").map_or(Some(Vec::new()), parse_stratum)? })
    }

    /// Since 1.8 the compiler also puts the map in an annotation, whose text is a constant of the class.
    pub fn in_constant_pool(pool: &[u8]) -> Option<Self> {
        const UTF8_TAG: u8 = 1;
        pool.windows(8).enumerate().find_map(|(at, start)| {
            let [UTF8_TAG, high, low, b'S', b'M', b'A', b'P', b'\n'] = *start else { return None };
            let text = pool[at + 3..].get(..u16::from_be_bytes([high, low]).into())?;
            Self::parse(&decode_modified_utf8(text))
        })
    }

    /// The frames that a frame of this class stands for: the inline function's, if any, and its method's at the true line.
    pub fn resolve(&self, frame: &Frame) -> (Option<Frame>, Frame) {
        let at = |(file, line): (&File, u32)| Frame { file: file.name.clone(), line, ..frame.clone() };
        let inlined =
            |place: (&File, u32)| Frame { function: format!("{}.{INLINE_METHOD}", place.0.class).into(), ..at(place) };
        let definition = find(&self.definitions, frame.line);
        let is_fake = definition.is_some_and(|(file, _)| file.class == FAKE_CLASS);
        match (definition, find(&self.calls, frame.line)) {
            (definition, Some(call)) => (definition.filter(|_| !is_fake).map(inlined), at(call)),
            _ if is_fake => (None, Frame { line: 0, ..frame.clone() }),
            (definition, None) => (None, definition.map_or_else(|| frame.clone(), at)),
        }
    }

    pub fn memory_bytes(&self) -> usize {
        const FILE_BYTES: usize = 160;
        let files = self.definitions.chunk_by(|a, b| Arc::ptr_eq(&a.file, &b.file)).count() + 1;
        (self.definitions.capacity() + self.calls.capacity()) * size_of::<Lines>() + files * FILE_BYTES
    }
}

fn find(stratum: &[Lines], compiled: u32) -> Option<(&File, u32)> {
    stratum.iter().find_map(|lines| {
        let offset = compiled.checked_sub(lines.compiled)?.checked_div(lines.step).filter(|&it| it < lines.count)?;
        Some((&*lines.file, lines.source.checked_add(offset)?))
    })
}

fn parse_stratum(text: &str) -> Option<Vec<Lines>> {
    let section = |name| text.split_once(name).map(|(_, rest)| rest.lines().take_while(|line| !line.starts_with('*')));
    let (mut entries, mut files) = (section("*F\n")?, Vec::new());
    while let Some(entry) = entries.next() {
        let (id, name) = entry.trim_start_matches("+ ").split_once(' ')?;
        let path = if entry.starts_with('+') { entries.next()? } else { name.trim_end_matches(".kt") };
        files.push((id, Arc::new(File { name: name.into(), class: path.replace('/', ".") })));
    }
    let mut file_id = "0";
    // `source[#file][,count]:compiled[,step]`, where the file is the last one named.
    let parse_lines = |entry| {
        let (input, output) = str::split_once(entry, ':')?;
        let [(start, count), (compiled, step)] =
            [input, output].map(|part| part.split_once(',').unwrap_or((part, "1")));
        let source;
        (source, file_id) = start.split_once('#').unwrap_or((start, file_id));
        let [source, count, compiled, step] = [source, count, compiled, step].map(|number| number.parse().ok());
        let file = files.iter().find(|(id, _)| *id == file_id)?.1.clone();
        Some(Lines { file, source: source?, count: count?, compiled: compiled?, step: step? })
    };
    section("*L\n")?.map(parse_lines).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAP: &str = "SMAP\nA.kt\nKotlin\n*S Kotlin\n*F\n+ 1 A.kt\napp/AKt\n+ 2 Util.kt\napp/UtilKt\n\
        + 3 fake.kt\nkotlin/jvm/internal/FakeKt\n*L\n1#1,8:1\n20#2:9\n30,3:10\n1#3:13\n\
        *S KotlinDebug\n*F\n+ 1 A.kt\napp/AKt\n*L\n5#1:9\n6#1:10,3\n*E\n";

    fn resolve(map: &SourceMap, line: u32) -> String {
        let (inlined, caller) = map.resolve(&Frame::java("app.AKt.main", "A.kt", line));
        inlined.iter().chain([&caller]).map(Frame::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn an_inlined_line_is_two_frames() {
        let map = SourceMap::parse(MAP).unwrap();
        for (line, expected) in [
            (7, "app.AKt.main(A.kt:7)"),
            (9, "app.UtilKt.<inline>(Util.kt:20) app.AKt.main(A.kt:5)"),
            (12, "app.UtilKt.<inline>(Util.kt:32) app.AKt.main(A.kt:6)"),
            (13, "app.AKt.main(A.kt)"),
            (0, "app.AKt.main(A.kt)"),
        ] {
            assert_eq!(resolve(&map, line), expected);
        }
    }

    #[test]
    fn the_map_is_found_among_constants_and_a_part_of_one_is_refused() {
        let pool = [b"\x01\x00\x05SMAP\n\x01", &(MAP.len() as u16).to_be_bytes()[..], MAP.as_bytes(), b"\x07"].concat();
        assert_eq!(SourceMap::in_constant_pool(&pool), Some(SourceMap::parse(MAP).unwrap()));
        assert!((0..MAP.len() - 1).all(|length| SourceMap::parse(&MAP[..length]).is_none()));
    }
}
