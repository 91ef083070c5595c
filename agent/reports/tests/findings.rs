//! What a ledger is said to come to.

use heapmon_model::native::{
    Area, Charge, ChargeLine, Container, JvmFigures, RssBreakdown, RssLine, UNSAMPLED_BLOCKS, Unit,
};
use heapmon_reports::native_text::{NativeText, findings};
use heapmon_reports::report::Colour;

const MIB: u64 = 1 << 20;

/// The heap's figures are its maximum, what is resident and what is alive. All are in MiB.
fn ledger([max, resident, alive]: [u64; 3], others: &[(Area, &str, u64)]) -> RssBreakdown {
    let line = |&(area, name, mib): &(Area, &str, u64)| RssLine { area, name: name.into(), bytes: mib * MIB };
    let lines: Vec<_> = [(Area::JavaHeap, "", resident)].iter().chain(others).map(line).collect();
    let jvm = JvmFigures { max_heap_bytes: max * MIB, alive_heap_bytes: Some(alive * MIB), ..JvmFigures::default() };
    RssBreakdown { resident_bytes: lines.iter().map(|line| line.bytes).sum(), lines, jvm, ..RssBreakdown::default() }
}

fn contained(ledger: RssBreakdown, limit: u64, others: &[(Charge, u64)]) -> RssBreakdown {
    let others = others.iter().map(|&(part, mib)| ChargeLine { part, bytes: mib * MIB });
    let lines: Vec<_> =
        [ChargeLine { part: Charge::Jvm, bytes: ledger.resident_bytes }].into_iter().chain(others).collect();
    let container = Container {
        limit_bytes: Some(limit * MIB),
        charged_bytes: lines.iter().map(|line| line.bytes).sum(),
        held_bytes: lines.iter().filter(|line| line.part != Charge::PageCache).map(|line| line.bytes).sum(),
        lines,
        ..Container::default()
    };
    RssBreakdown { container: Some(container), ..ledger }
}

#[test]
fn each_way_to_be_large_has_its_finding_and_a_healthy_jvm_has_none() {
    let healthy = || ledger([512, 400, 200], &[(Area::Jvm, "metaspace", 80)]);
    let mut with_direct_limit = healthy();
    with_direct_limit.jvm.limits.insert("MaxDirectMemorySize".into(), 1024 * MIB);
    let with_eden = |collections| {
        let mut ledger = ledger([4096, 200, 2], &[]);
        (ledger.jvm.newer_heap_bytes, ledger.jvm.collections) = (196 * MIB, collections);
        ledger
    };
    let swapping = |heap, limit, swapped, spare| {
        let mut ledger = contained(ledger(heap, &[(Area::Jvm, "code cache", 150)]), limit, &[]);
        (ledger.swap_bytes, ledger.container.as_mut().unwrap().spare_swap_bytes) = (swapped * MIB, spare * MIB);
        ledger
    };
    let mut in_huge_pages = contained(ledger([4096, 0, 900], &[(Area::Jvm, "code cache", 150)]), 1024, &[]);
    (in_huge_pages.lines[0].bytes, in_huge_pages.explicit_huge_page_bytes) = (2048 * MIB, 2048 * MIB);
    for ledger in [swapping([1400, 800, 700], 1024, 600, 424), in_huge_pages] {
        assert!(findings(&ledger, Unit::Auto).iter().all(|it| it.kind != "limits"), "{ledger:?}");
    }
    let into_swap = &findings(&swapping([2048, 200, 100], 512, 0, 512), Unit::Auto)[0];
    assert!(into_swap.finding.contains("1.00 GiB with swap") && into_swap.remedy.contains("-Xmx310m"), "{into_swap:?}");
    for (ledger, kinds, words) in [
        (with_eden(1), "none", "`heapmon heap` shows"),
        (with_eden(20), "garbage", "If the 196 MiB allocated since is garbage too"),
        (RssBreakdown { given_limit_bytes: Some(560 * MIB), ..healthy() }, "limits", "Set -Xmx424m"),
        (ledger([64, 40, 30], &[(Area::SharedMemory, "", 100)]), "tmpfs", "/dev/shm"),
        (ledger([64, 64, 40], &[(Area::Malloc, UNSAMPLED_BLOCKS, 300)]), "malloc", "older than tracking"),
        (contained(healthy(), 1024, &[]), "none", "The largest part of the JVM's 480 MiB"),
        (ledger([2048, 640, 32], &[]), "garbage", "95% garbage"),
        (ledger([2048, 640, 32], &[]), "garbage", "-Xmx96m"),
        (ledger([64, 64, 40], &[(Area::AllocatorFree, "", 300)]), "allocator", "MALLOC_ARENA_MAX=2"),
        (ledger([64, 64, 40], &[(Area::Malloc, "libz.so.1", 300)]), "malloc", "libz.so.1 has 300 MiB"),
        (ledger([64, 64, 40], &[(Area::Malloc, "large blocks", 300)]), "malloc", "native=detail"),
        (contained(healthy(), 560, &[]), "limits", "Set -Xmx424m"),
        (contained(with_direct_limit, 1024, &[]), "limits", "add up to 1.50 GiB"),
        (contained(healthy(), 1024, &[(Charge::PageCache, 540)]), "page-cache", "no danger"),
        (contained(ledger([400, 400, 200], &[]), 700, &[(Charge::SharedMemory, 290)]), "near-limit tmpfs", "99% full"),
    ] {
        assert_eq!(Vec::from_iter(findings(&ledger, Unit::Auto).iter().map(|it| it.kind)).join(" "), kinds);
        let text = NativeText { detail: false, unit: Unit::Auto, colour: Colour::Off }.rss_alone(&ledger);
        assert!(text.rsplit("\n\n").next().unwrap().contains(words), "{text}");
    }
}

#[test]
fn absurd_figures_from_a_file_are_no_fault() {
    let mut ledger = contained(ledger([1, 1, 1], &[(Area::Malloc, "a", 1), (Area::Malloc, "b", 1)]), 1, &[]);
    for (max, alive) in [(u64::MAX, u64::MAX), (u64::MAX, 0), (0, u64::MAX / 3)] {
        ledger.lines.iter_mut().for_each(|line| line.bytes = u64::MAX);
        (ledger.jvm.max_heap_bytes, ledger.jvm.alive_heap_bytes) = (max, Some(alive));
        assert!(
            NativeText { detail: false, unit: Unit::B, colour: Colour::Off }.rss_alone(&ledger).contains("Native code")
        );
    }
}
