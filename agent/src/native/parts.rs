//! Which part of HotSpot a native stack belongs to, from the names of its functions.

use heapmon_model::native::jvm_part::{CODE_CACHE, COLLECTOR, COMPILER, DIRECT, METASPACE, OTHER, SYMBOLS, THREADS};
use heapmon_model::profile::Frame;

/// How the names start. Each list has the part's own classes, and the entry points of its threads.
#[rustfmt::skip]
const PARTS: [(&str, &[&str]); 7] = [
    (DIRECT, &["Unsafe_AllocateMemory", "Unsafe_ReallocateMemory"]),
    (SYMBOLS, &["Symbol::", "SymbolTable", "StringTable", "ConcurrentHashTable<SymbolTable", "ConcurrentHashTable<StringTable"]),
    (CODE_CACHE, &[
        "CodeCache", "codeCache_init", "CodeHeap", "CodeMemoryReserver", "CodeBlob", "nmethod", "ImmutableOopMap",
        "AdapterHandler", "DependencyContext", "ExceptionCache",
    ]),
    (METASPACE, &[
        "Metaspace", "metaspace::", "CompressedKlassPointers", "FileMapInfo", "AOTMetaspace", "ClassLoader", "ClassFileParser",
        "InstanceKlass", "KlassFactory", "SystemDictionary", "Dictionary", "ConstantPool", "ModuleEntry", "PackageEntry",
        "Modules::", "Method::", "JNIMethodBlock",
    ]),
    (COMPILER, &[
        "Compil", "C2Compiler", "Phase", "Matcher", "Parse::", "GraphBuilder", "GraphKit", "LinearScan", "LIR", "Runtime1",
        "OptoRuntime", "Node::", "ciEnv", "ciMethod", "ciObjectFactory", "ciTypeFlow", "JVMCI",
    ]),
    (COLLECTOR, &[
        "G1", "HeapRegion", "OtherRegionsTable", "SparsePRT", "PerRegionTable", "PtrQueue", "BufferNode", "CardTable",
        "Z", "XHeap", "XPage", "XMark", "XForwarding", "XLiveMap", "XCollectedHeap", "XDriver", "Shenandoah", "PS", "ParallelScavenge",
        "ParallelCompact", "ParCompaction", "ParMarkBitMap", "ObjectStartArray", "GenCollectedHeap", "SerialHeap", "DefNew",
        "Tenured", "BlockOffset", "SerialBlockOffset", "CMS", "Epsilon", "StringDedup", "ReferenceProcessor", "GCTask",
        "Universe::initialize_heap", "Universe::reserve_heap", "ConcurrentGCThread", "GangWorker", "WorkerThread::run",
    ]),
    (THREADS, &[
        "Thread::Thread", "JavaThread::JavaThread", "JVM_StartThread", "os::create_thread", "os::create_attached_thread",
        "attach_current_thread", "ThreadsList", "ThreadsSMRSupport", "StackOverflow::", "JavaThread::create_stack_guard_pages",
        "Parker", "ParkEvent",
    ]),
];

/// The innermost frame that belongs to a part decides. `None` if the library has no symbols, or the stack was not kept.
pub fn part_of(frames: &[Frame]) -> Option<&'static str> {
    let part = |frame: &Frame| {
        let has_it = |(_, starts): &&(_, &[&str])| starts.iter().any(|start| frame.function.starts_with(start));
        PARTS.iter().find(has_it).map(|&(part, _)| part)
    };
    // A frame that has no name has no file either.
    frames.first().filter(|frame| !frame.file.is_empty())?;
    // Where `Unsafe` ends in a jump to the allocator, that is all that stands between Java code and malloc.
    let is_from_java = frames.iter().all(|frame| ["os::malloc", "os::realloc"].contains(&&*frame.function));
    Some(frames.iter().find_map(part).unwrap_or(if is_from_java { DIRECT } else { OTHER }))
}

#[test]
fn the_innermost_part_decides() {
    let part = |stack: &str, file| part_of(&Vec::from_iter(stack.split(' ').map(|name| Frame::java(name, file, 0))));
    assert_eq!(part("os::malloc SymbolTable::new_symbols ClassFileParser::parse_stream", "libjvm.so"), Some(SYMBOLS));
    assert_eq!(part("os::malloc Arena::grow PhaseChaitin::Split CompileBroker::loop", "libjvm.so"), Some(COMPILER));
    assert_eq!(part("os::malloc JvmtiEnv::Allocate", "libjvm.so"), Some(OTHER));
    assert_eq!(part("os::malloc", "libjvm.so"), Some(DIRECT));
    assert_eq!(part("libjvm.so+0x10 JVM_StartThread", ""), None);
}
