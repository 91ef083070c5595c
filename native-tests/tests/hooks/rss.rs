//! Where the resident size went.

use heapmon_model::native::{Area, RssBreakdown};
use heapmon_native::Tracker;

use crate::harness::*;

fn mebibytes(ledger: &RssBreakdown, area: Area, name: &str) -> u64 {
    let line = ledger.lines.iter().find(|line| line.area == area && line.name == name);
    line.map_or(0, |line| (line.bytes + (1 << 19)) >> 20)
}

/// With huge pages, touching one page makes its neighbours resident too.
fn use_small_pages() {
    // SAFETY: it changes only how the kernel backs this process's memory.
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0) }, 0);
}

#[test]
fn only_touched_pages_count_and_each_for_its_owner() {
    under_each_allocator(|| {
        use_small_pages();
        let blocks = Fixture::of("blocks.c");
        let mappings = Fixture::load(&build("mappings.c", "libmappings.so", &[]), libc::RTLD_LAZY);
        let heap = mappings.call("map", 8192, 0);
        let host = fake_jvm(Some(heap as usize..(heap + 8192 * PAGE) as usize));
        let mut tracker = Tracker::start(host, EXACT, 64 << 20);

        mappings.call("touch", heap, 4096);
        mappings.call("touch", mappings.call("map", 8192, 0), 2048);
        blocks.call("leak_touched", 640, 64 << 10);
        blocks.call("leak", 1, 100 << 20);

        let ledger = report(&mut tracker).now.ledger.unwrap();
        assert_eq!(mebibytes(&ledger, Area::JavaHeap, ""), 16, "{ledger:#?}");
        assert_eq!(mebibytes(&ledger, Area::Mmap, &mappings.name), 8, "{ledger:#?}");
        assert!((39..=41).contains(&mebibytes(&ledger, Area::Malloc, &blocks.name)), "{ledger:#?}");
        assert!(ledger.lines.iter().any(|line| line.area == Area::ThreadStacks));
        assert!(ledger.unexplained_bytes < ledger.resident_bytes / 20, "{ledger:#?}");
        assert_eq!(
            ledger.lines.iter().map(|line| line.bytes).sum::<u64>() + ledger.unexplained_bytes,
            ledger.resident_bytes
        );
    });
}

#[test]
fn freed_memory_is_the_allocators_and_unseen_memory_is_unexplained() {
    isolated(|| {
        use_small_pages();
        let fixture = Fixture::of("blocks.c");
        let mut tracker = start(EXACT);
        let blocks: Vec<_> = (0..8192).map(|_| fixture.call("take", 4000, 0)).collect();
        blocks.iter().step_by(2).for_each(|&block| _ = fixture.call("give_back", block, 0));
        // SAFETY: the mapping is new, and as long as the write. This program's own imports have no hooks.
        unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            libc::mmap(std::ptr::null_mut(), 24 << 20, libc::PROT_WRITE, flags, -1, 0).write_bytes(1, 24 << 20);
        }

        let ledger = report(&mut tracker).now.ledger.unwrap();
        assert!((14..=17).contains(&mebibytes(&ledger, Area::AllocatorFree, "")), "{ledger:#?}");
        assert!((23..=25).contains(&(ledger.unexplained_bytes >> 20)), "{ledger:#?}");
    });
}

#[test]
fn a_report_takes_no_lock_of_another_threads_arena() {
    isolated(|| {
        let lock = Fixture::of("arena_lock.c");
        let mut tracker = start(EXACT);
        assert_eq!(lock.call("hold", 0, 0), 0);
        let ledger = report(&mut tracker).now.ledger.unwrap();
        assert_eq!(lock.call("let_go", 0, 0), 0);
        assert!(ledger.bytes(Area::AllocatorFree) > 0, "{ledger:#?}");
    });
}
