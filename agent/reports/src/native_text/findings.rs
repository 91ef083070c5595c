//! What a ledger comes to, and what to do about it.

use std::cmp::Reverse;

use heapmon_model::native::{Area, Charge, Container, LIBJVM, RssBreakdown, RssLine, UNSAMPLED_BLOCKS, Unit, jvm_part};
use serde::Serialize;

use super::ledger::percent;

const MIB: u64 = 1 << 20;
const MOST_FINDINGS: usize = 3;
/// A part is worth a finding if it has this much, and this share of the whole.
const LEAST_BYTES: u64 = 32 * MIB;
const LEAST_PERCENT: f64 = 15.0;
const NEAR_PERCENT: f64 = 90.0;
/// A heap runs well at this many times what is alive in it.
const HEAP_FACTOR: u64 = 3;
const TRACK: &str = "Track it with native=detail, and `heapmon leaks` names the line that grows.";
const TRACK_FROM_START: &str = "Most of it is older than tracking. `heapmon leaks` names any line that goes on growing; for the \
                                rest, start the JVM with native=detail.";
const MOVE_TO_DISK: &str =
    "The kernel cannot drop them. Look in /dev/shm, /tmp and any volume in memory, and move them to a disk.";

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    /// For scripts, such as `garbage`.
    pub kind: &'static str,
    /// The memory that it concerns.
    pub bytes: u64,
    pub finding: String,
    pub remedy: String,
}

/// The worst first. There is at least one, unless the ledger is empty.
pub fn findings(ledger: &RssBreakdown, unit: Unit) -> Vec<Finding> {
    let of_lines = ledger.lines.iter().filter_map(|line| of_line(ledger, line, unit));
    let mut found: Vec<_> = of_lines.chain(unexplained(ledger, unit)).collect();
    found.extend(of_malloc(ledger, unit));
    found.retain(|it| is_large(it.bytes, ledger.resident_bytes));
    let limited = ledger.container.as_ref().and_then(|container| Some((container, container.limit_bytes?)));
    if let Some((container, limit_bytes)) = limited {
        // The container's finding takes it in.
        found.retain(|it| it.kind != "tmpfs");
        found.extend(of_container(container, unit).filter(|it| is_large(it.bytes, limit_bytes)));
    }
    found.extend(swapped(ledger, unit));
    found.sort_by_key(|it| Reverse(it.bytes));
    let danger = limited.and_then(|(container, limit_bytes)| {
        overcommitted(ledger, unit).or_else(|| near(container, limit_bytes.saturating_add(container.spare_swap_bytes)))
    });
    let held_bytes =
        ledger.resident_bytes.saturating_sub(ledger.bytes(Area::MappedFiles)).saturating_add(ledger.swap_bytes);
    let of_option = || beyond_limit(ledger, held_bytes, ledger.given_limit_bytes?, 0, unit);
    let mut all: Vec<_> = danger.or_else(of_option).into_iter().chain(found).take(MOST_FINDINGS).collect();
    all.extend(all.is_empty().then(|| largest(ledger, unit)).flatten());
    all
}

/// Whether the JVM's limits allow more than its container has.
pub fn overcommitted(ledger: &RssBreakdown, unit: Unit) -> Option<Finding> {
    let container = ledger.container.as_ref()?;
    let is_heap_in_huge_pages = ledger.explicit_huge_page_bytes > ledger.bytes(Area::JavaHeap) / 2;
    (!is_heap_in_huge_pages || container.bytes(Charge::HugePages) > 0).then_some(())?;
    let [held_bytes, swap_bytes] =
        [container.held_bytes, container.spare_swap_bytes].map(|bytes| bytes.saturating_add(ledger.swap_bytes));
    beyond_limit(ledger, held_bytes, container.limit_bytes?, swap_bytes, unit)
}

/// The same for any limit. `held_bytes` take in what the process has in swap, and it may have `swap_bytes` there.
pub fn beyond_limit(
    ledger: &RssBreakdown,
    held_bytes: u64,
    memory_bytes: u64,
    swap_bytes: u64,
    unit: Unit,
) -> Option<Finding> {
    let (max_heap, resident) = (ledger.jvm.max_heap_bytes, ledger.bytes(Area::JavaHeap));
    // What is in swap is taken for the heap's, which raises no false alarm.
    let heap = resident.saturating_add(ledger.swap_bytes.min(max_heap.saturating_sub(resident)));
    let (beside, limit_bytes) = (held_bytes.saturating_sub(heap), memory_bytes.saturating_add(swap_bytes));
    let limit = size(unit, limit_bytes) + if swap_bytes > 0 { " with swap" } else { "" };
    // A heap that is all there cannot grow, and one that was not found is in `beside`.
    let needed = max_heap.saturating_add(beside);
    if resident > 0 && max_heap - max_heap / 16 > heap && needed > limit_bytes {
        let (max_heap, rest) = (size(unit, max_heap), size(unit, beside));
        // A tenth is left for what else may grow.
        let fitting = (memory_bytes - memory_bytes / 10).saturating_sub(beside) / MIB;
        let is_enough =
            fitting >= 16 && fitting * MIB > ledger.jvm.kept_heap_bytes().unwrap_or(heap).saturating_mul(5) / 4;
        let lower =
            if is_enough { format!("Set -Xmx{fitting}m, or raise") } else { "Find what grows, or raise".to_owned() };
        return Some(Finding {
            kind: "limits",
            bytes: needed - limit_bytes,
            finding: format!(
                "The heap may grow to {max_heap}, and with the {rest} beside it that is more than the limit of {limit}: \
                 the kernel will kill the JVM before the heap is full."
            ),
            remedy: format!("{lower} the limit to {}.", size(unit, needed.saturating_add(needed / 9))),
        });
    }
    let sum = ledger.jvm.limits.values().copied().fold(max_heap, u64::saturating_add);
    let flags = Vec::from_iter(ledger.jvm.limits.iter().map(|(flag, &bytes)| format!("{flag} {}", size(unit, bytes))));
    (sum > limit_bytes && !flags.is_empty()).then(|| Finding {
        kind: "limits",
        bytes: sum - limit_bytes,
        finding: format!(
            "The JVM's limits add up to {}, more than the limit of {limit}: the heap {}, {}.",
            size(unit, sum),
            size(unit, max_heap),
            flags.join(", ")
        ),
        remedy: "Lower them, so that a leak ends in an OutOfMemoryError and not in a kill.".to_owned(),
    })
}

fn near(container: &Container, limit_bytes: u64) -> Option<Finding> {
    let (bytes, share) = (container.held_bytes, percent(container.held_bytes, limit_bytes));
    let kills = match container.kills {
        0 => String::new(),
        1 => ", and the kernel has killed a process in it".to_owned(),
        kills => format!(", and the kernel has killed {kills} processes in it"),
    };
    let finding = format!("The container is {share:.0}% full of memory that cannot be reclaimed{kills}.");
    let remedy = "Raise its limit, or shrink its largest part.".to_owned();
    (share >= NEAR_PERCENT || container.kills > 0).then_some(Finding { kind: "near-limit", bytes, finding, remedy })
}

fn of_line(ledger: &RssBreakdown, line: &RssLine, unit: Unit) -> Option<Finding> {
    let (bytes, amount, jvm) = (line.bytes, size(unit, line.bytes), &ledger.jvm);
    let (kind, finding, remedy) = match (line.area, &*line.name) {
        (Area::JavaHeap, _) => return garbage(ledger, bytes, unit),
        (Area::AllocatorFree, _) => (
            "allocator",
            format!("The allocator keeps {amount} that the program has freed."),
            "For glibc's arenas, set MALLOC_ARENA_MAX=2, or have them trimmed: `jcmd PID System.trim_native_heap` does it \
             once, and -XX:TrimNativeHeapInterval=60000 every minute.",
        ),
        (Area::ThreadStacks, _) => {
            let whose = if jvm.threads > 0 { format!("{} threads", jvm.threads) } else { "threads".to_owned() };
            ("threads", format!("The stacks of {whose} take {amount}."), "Use fewer threads, or a lower -Xss.")
        }
        (Area::Jvm, jvm_part::METASPACE) if percent(bytes, ledger.resident_bytes) >= 2.0 * LEAST_PERCENT => (
            "metaspace",
            format!("Classes take {amount} of metaspace."),
            "If that keeps growing, class loaders leak: `heapmon leaks` names the line.",
        ),
        (Area::Jvm, jvm_part::COMPILER) => (
            "compiler",
            format!("The JIT compilers hold {amount}."),
            "That passes as the program warms up. A lower -XX:CICompilerCount lowers the peak.",
        ),
        (Area::SharedMemory, _) => {
            ("tmpfs", format!("Shared memory and mapped files on a tmpfs take {amount}."), MOVE_TO_DISK)
        }
        (Area::MappedFiles, name) if name != "libraries" => {
            let file =
                ledger.files.iter().find(|file| !file.is_runtime).filter(|file| file.resident_bytes > bytes / 4)?;
            (
                "mapped-files",
                format!("Mapped files take {amount}, most of all {}.", file.path),
                "Unless they are on a tmpfs, that is page cache, which the kernel drops before it kills.",
            )
        }
        _ => return None,
    };
    Some(Finding { kind, bytes, finding, remedy: remedy.to_owned() })
}

fn garbage(ledger: &RssBreakdown, heap_bytes: u64, unit: Unit) -> Option<Finding> {
    let (alive, kept) = (ledger.jvm.alive_heap_bytes?, ledger.jvm.kept_heap_bytes()?);
    let enough = kept.saturating_mul(HEAP_FACTOR).max(64 * MIB).checked_next_multiple_of(16 * MIB)?;
    let share = (100.0 - percent(kept, heap_bytes)).floor();
    let condition = match ledger.jvm.newer_heap_bytes {
        newer if newer > kept => format!("If the {} allocated since is garbage too", size(unit, newer)),
        _ => "If that is as much as the program keeps".to_owned(),
    };
    (heap_bytes > enough.saturating_add(enough / 2)).then(|| Finding {
        kind: "garbage",
        bytes: heap_bytes - kept,
        finding: format!(
            "The heap is {share}% garbage or free space: {} is resident, and at most {} was alive at the last collection.",
            size(unit, heap_bytes),
            size(unit, alive)
        ),
        remedy: format!("{condition}, -Xmx{}m is enough, with -Xms no higher.", enough / MIB),
    })
}

fn of_malloc(ledger: &RssBreakdown, unit: Unit) -> Option<Finding> {
    let outside = || ledger.lines.iter().filter(|line| matches!(line.area, Area::Malloc | Area::Mmap));
    let (largest, bytes) =
        (outside().max_by_key(|line| line.bytes)?, outside().map(|it| it.bytes).fold(0, u64::saturating_add));
    let (amount, most) = (size(unit, bytes), size(unit, largest.bytes));
    let (finding, remedy) = match &*largest.name {
        // Only a library's name is a single word, or begins with a capital.
        name if name.contains(' ') && name.starts_with(char::is_lowercase) => {
            let remedy = if name == UNSAMPLED_BLOCKS { TRACK_FROM_START } else { TRACK };
            (format!("malloc has handed out {amount}, to the JVM, direct buffers or native libraries."), remedy)
        }
        name => {
            let who = if name == LIBJVM { "libjvm.so, which makes direct buffers," } else { name };
            (
                format!("Native code holds {amount}, and {who} has {most} of that."),
                "With native=detail, `heapmon top --view native` names the lines, and `heapmon leaks` those that grow.",
            )
        }
    };
    Some(Finding { kind: "malloc", bytes, finding, remedy: remedy.to_owned() })
}

fn unexplained(ledger: &RssBreakdown, unit: Unit) -> Option<Finding> {
    let bytes = ledger.unexplained_bytes.saturating_add(ledger.bytes(Area::Older));
    let finding = format!("{} is in anonymous mappings whose owner is not known.", size(unit, bytes));
    let remedy = "Start the JVM with the agent and native=detail, which sees who maps them.".to_owned();
    (bytes > 0).then_some(Finding { kind: "unexplained", bytes, finding, remedy })
}

fn of_container(container: &Container, unit: Unit) -> impl Iterator<Item = Finding> {
    container.lines.iter().filter_map(move |line| {
        let amount = size(unit, line.bytes);
        let (kind, finding, remedy) = match line.part {
            Charge::OtherProcesses => {
                let largest = container.processes.first().map(|it| format!(", most of all {} ({})", it.name, it.pid));
                let finding = format!("Other processes take {amount} of the container{}.", largest.unwrap_or_default());
                (
                    "other-processes",
                    finding,
                    "The JVM sizes its heap as if it were alone: leave room for them with -Xmx.",
                )
            }
            Charge::SharedMemory => (
                "tmpfs",
                format!("Files on a tmpfs and other shared memory take {amount} of the container."),
                MOVE_TO_DISK,
            ),
            Charge::Kernel => (
                "kernel",
                format!("The kernel takes {amount} of the container."),
                "Look for very many threads, mappings, open files or sockets with unread data.",
            ),
            Charge::PageCache => (
                "page-cache",
                format!("{amount} of the container's figure is page cache."),
                "That is no danger: the kernel drops it before it kills.",
            ),
            _ => return None,
        };
        Some(Finding { kind, bytes: line.bytes, finding, remedy: remedy.to_owned() })
    })
}

fn swapped(ledger: &RssBreakdown, unit: Unit) -> Option<Finding> {
    let finding = format!("{} of the JVM is in swap, which makes collections slow.", size(unit, ledger.swap_bytes));
    let remedy = "Give it more memory, or a smaller heap.".to_owned();
    (ledger.swap_bytes >= LEAST_BYTES).then_some(Finding { kind: "swap", bytes: ledger.swap_bytes, finding, remedy })
}

fn largest(ledger: &RssBreakdown, unit: Unit) -> Option<Finding> {
    let line = ledger.lines.iter().max_by_key(|line| line.bytes)?;
    let (label, amount, total) =
        (line.area.label(&line.name), size(unit, line.bytes), size(unit, ledger.resident_bytes));
    let finding = format!("Nothing stands out. The largest part of the JVM's {total} is \"{label}\", with {amount}.");
    let remedy = if line.area == Area::JavaHeap { "`heapmon heap` shows what holds it." } else { "" };
    Some(Finding { kind: "none", bytes: line.bytes, finding, remedy: remedy.to_owned() })
}

fn is_large(bytes: u64, whole_bytes: u64) -> bool {
    bytes >= LEAST_BYTES && percent(bytes, whole_bytes) >= LEAST_PERCENT
}

fn size(unit: Unit, bytes: u64) -> String {
    unit.format(bytes as f64)
}
