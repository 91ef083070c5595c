//! Names for code addresses, from the libraries' symbol tables. A table is read when it is needed, and not kept.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use cpp_demangle::DemangleOptions;
use foldhash::{HashMap, HashSet};
use heapmon_model::profile::{Frame, FrameKind};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache, ReadRef, SymbolKind};

use crate::got::{self, Settled};
use crate::libraries::{self, Library, LibraryId};
use crate::unwind::CodeAddress;

#[derive(Default)]
pub struct Symbolizer {
    frames: HashMap<CodeAddress, Frame>,
    text_bytes: usize,
}

impl Symbolizer {
    /// Forgets all other addresses.
    pub fn learn(&mut self, addresses: &HashSet<CodeAddress>) {
        self.frames.retain(|address, _| addresses.contains(address));
        let mut wanted = BTreeMap::<LibraryId, BTreeSet<u32>>::new();
        for address in addresses.iter().filter(|address| !self.frames.contains_key(address)) {
            wanted.entry(address.library).or_default().insert(address.offset);
        }
        for (id, offsets) in wanted {
            let library = libraries::get(id);
            let names = names_in_file(&library, &offsets).unwrap_or_else(|| names_in_memory(id, &offsets));
            let file = library.name.as_str().into();
            let in_library = Frame { file, kind: FrameKind::Native, ..Frame::marker("") };
            for offset in offsets {
                let frame = match names.get(&offset) {
                    Some(name) => Frame { function: demangle(name).into(), ..in_library.clone() },
                    None => Frame {
                        function: format!("{}+{offset:#x}", library.name).into(),
                        file: "".into(),
                        ..in_library
                    },
                };
                self.frames.insert(CodeAddress { library: id, offset }, frame);
            }
        }
        self.text_bytes = self.frames.values().map(|frame| frame.function.len()).sum();
    }

    /// The address must have been learnt.
    pub fn frame(&self, address: &CodeAddress) -> Frame {
        self.frames[address].clone()
    }

    pub fn memory_bytes(&self) -> usize {
        self.frames.capacity() * size_of::<(CodeAddress, Frame)>() + self.text_bytes
    }
}

/// `None` if the file is gone, or is no longer the one that was loaded. It is read, not mapped, as it might shrink.
fn names_in_file(library: &Library, offsets: &BTreeSet<u32>) -> Option<BTreeMap<u32, String>> {
    let contents = ReadCache::new(File::open(&library.path).ok()?);
    if contents.read_bytes_at(0, library.head.len() as u64).ok()? != &*library.head {
        return None;
    }
    let file = ElfFile64::<Endianness, _>::parse(&contents).ok()?;
    let mut names = BTreeMap::new();
    // Of several names for one function, the exported one is the best known.
    for symbol in file.dynamic_symbols().chain(file.symbols()).filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let Ok(start) = u32::try_from(symbol.address()) else { continue };
        for &offset in offsets.range(start..).take_while(|&&offset| u64::from(offset - start) < symbol.size()) {
            if let Ok(name) = symbol.name() {
                names.entry(offset).or_insert_with(|| name.to_owned());
            }
        }
    }
    Some(names)
}

/// JNI libraries are often unpacked, loaded and deleted. Their exported functions can still be named.
fn names_in_memory(id: LibraryId, offsets: &BTreeSet<u32>) -> BTreeMap<u32, String> {
    let settled = Settled::wait();
    let bias = libraries::loaded().iter().find(|loaded| loaded.id == id).map(|loaded| loaded.bias);
    let name = |&offset: &u32| Some((offset, got::export_at(bias? + offset as usize, settled)?.0));
    offsets.iter().filter_map(name).collect()
}

fn demangle(symbol: &str) -> String {
    // The compiler names a function's split-off parts `name.cold` or `name.part.0`.
    let whole = symbol.split_once('.').map_or(symbol, |(whole, _)| whole);
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}");
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    // A bare `f` or `i` is a valid mangled type, and also a valid C function.
    let cpp = cpp_demangle::Symbol::new(whole).ok().filter(|_| whole.starts_with("_Z"));
    cpp.and_then(|cpp| cpp.demangle_with_options(&options).ok()).unwrap_or_else(|| whole.to_owned())
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn names_read_as_in_the_source() {
        assert_eq!(demangle("_ZN2os6mallocEm8MEMFLAGS"), "os::malloc");
        assert_eq!(demangle("_ZN5Arena4growEm.part.0"), "Arena::grow");
        assert_eq!(demangle("_ZN5alloc7raw_vec11finish_grow17h0123456789abcdefE"), "alloc::raw_vec::finish_grow");
        assert_eq!(demangle("deflateInit2_.cold"), "deflateInit2_");
        assert_eq!(demangle("f"), "f");
    }
}
