//! The RSS of another process, which has no hooks and no agent.

use std::hint::black_box;
use std::io::{BufRead, BufReader, Read};
use std::iter::once;
use std::process::{Command, Stdio};

use heapmon_model::native::{Area, JvmFigures, Owners};
use heapmon_process::{Mapping, ProcDir, heap_range_of_size, outline, rss_breakdown};

const MIB: usize = 1 << 20;

/// Touches 8 MiB of one half of a block and 24 MiB of the other, 16 MiB of small blocks of which it frees
/// a quarter, a block of 40 MiB, and 1 MiB of its stack.
#[test]
#[ignore = "it is the child of the next test"]
fn child() {
    // SAFETY: it changes only how the kernel backs this process. With huge pages, a page's neighbours are resident too.
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0) }, 0);
    let holder = std::thread::Builder::new().stack_size(8 * MIB).spawn(|| {
        let mut block = vec![0u8; 128 * MIB];
        block[..8 * MIB].fill(1);
        block[64 * MIB..88 * MIB].fill(1);
        let mut small = vec![vec![1u8; 16 << 10]; 1024];
        small.iter_mut().step_by(4).for_each(|block| *block = Vec::new());
        let large = vec![1u8; 40 * MIB];
        let stack = [1u8; MIB];
        black_box((&block, &small, &large, &stack));
        eprintln!("{}", block.as_ptr().addr());
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    });
    holder.unwrap().join().unwrap();
}

#[test]
fn a_childs_pages_go_to_the_ranges_that_are_given_and_to_those_that_are_found() {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "child", "--ignored", "--nocapture"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let block: usize = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap().parse().unwrap();

    let mut owners = Owners::default();
    owners.claim(Area::JavaHeap, "", once(block..block + 64 * MIB));
    owners.claim(Area::Mmap, "rest", once(block..block + 128 * MIB));
    let process = ProcDir::of(child.id());
    let rss = rss_breakdown(&process, owners).unwrap();
    let rough = outline(&process, Some(block..block + 64 * MIB), JvmFigures::default()).unwrap();
    assert!(child.wait().unwrap().success());

    let bytes = |area| rss.lines.iter().filter(|line| line.area == area).map(|line| line.bytes as usize).sum::<usize>();
    let areas = [Area::JavaHeap, Area::Mmap, Area::Malloc, Area::AllocatorFree, Area::ThreadStacks];
    assert_eq!(areas.map(|area| (bytes(area) + MIB / 2) / MIB), [8, 24, 52, 4, 1], "{rss:#?}");
    assert_eq!(areas.map(|area| (rough.bytes(area) as usize + MIB / 4) / MIB), [8, 0, 80, 0, 1], "{rough:#?}");
    assert!(rss.lines.iter().any(|line| line.name == Owners::LIBRARIES) && rss.unexplained_bytes < MIB as u64);
    assert!(rss_breakdown(&process, Owners::default()).is_err(), "it has exited");
}

/// From and to, in MiB. A path of `-` is one that is only reserved.
fn layout(parts: &[(usize, usize, &str)]) -> Vec<Mapping> {
    let mapping = |&(start, end, path): &(usize, usize, &str)| {
        let mut mapping = Mapping::default();
        (mapping.range, mapping.is_accessible) = (start * MIB..end * MIB, path != "-");
        mapping.path = path.trim_matches('-').into();
        mapping
    };
    parts.iter().map(mapping).collect()
}

fn heap_start(mappings: &[Mapping], size: usize, committed: usize) -> Option<usize> {
    let range = heap_range_of_size(mappings, size * MIB, committed * MIB)?;
    assert_eq!(range.len(), size * MIB);
    Some(range.start / MIB)
}

#[test]
fn a_heap_is_found_by_its_size_only_where_nothing_else_has_it() {
    let low = [(10, 12, ""), (12, 20, ""), (20, 24, ""), (30, 34, ""), (50, 51, "/jdk/classes.jsa"), (51, 61, "")];
    let mappings = layout(&[&low[..], &[(40 << 10, (40 << 10) + 10, "")]].concat());
    assert_eq!([10, 4, 24, 0].map(|size| heap_start(&mappings, size, size)), [Some(10), None, None, None]);
}

#[test]
fn the_space_for_classes_is_not_taken_for_a_heap_of_its_size() {
    let behind_a_guard = layout(&[(1952, 1953, "-"), (1953, 1967, "/jdk/classes.jsa"), (1967, 2992, "-")]);
    assert_eq!(heap_start(&behind_a_guard, 96, 96), None);
    let with_no_archive = layout(&[(384, 584, ""), (584, 1408, "-")]);
    assert_eq!([800, 50].map(|committed| heap_start(&with_no_archive, 1024, committed)), [None, None]);
    let after_the_heap = layout(&[(3072, 3272, ""), (3272, 4096, "-"), (4096, 4097, ""), (4097, 5120, "-")]);
    assert_eq!(heap_start(&after_the_heap, 1024, 200), Some(3072));
    assert_eq!(heap_start(&layout(&[(3072, 4096, "/anon_hugepage (deleted)")]), 1024, 200), Some(3072));
}
