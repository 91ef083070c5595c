//! A model of one thread's allocation in HotSpot, as each JDK's sampler counts it.

use heapmon_sampling::sampler::{Alarm, AlarmKind, Tlab};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

pub struct SimulatedThread {
    kind: AlarmKind,
    desired_bytes: u64,
    /// A collection retires the TLAB each time that this much has been allocated.
    eden_bytes: u64,
    next_collection: u64,
    clock: u64,
    free: u64,
    /// The free bytes before the mark that sends an allocation down the slow path.
    before_mark: u64,
    waste_limit: u64,
    slow_allocations: u32,
    bytes_until_sample: u64,
    /// What the JVM will take to have been allocated in the TLAB, when it next counts.
    assumed_bytes: u64,
    random: SmallRng,
}

enum Path {
    Fast,
    Inside,
    Outside,
}

impl SimulatedThread {
    pub fn new(kind: AlarmKind, desired_bytes: u64, eden_bytes: u64) -> Self {
        Self {
            kind,
            desired_bytes,
            eden_bytes,
            next_collection: eden_bytes,
            clock: 0,
            free: 0,
            before_mark: 0,
            waste_limit: 0,
            slow_allocations: 0,
            bytes_until_sample: 0,
            assumed_bytes: 0,
            random: SmallRng::seed_from_u64(7),
        }
    }

    /// `on_event` is told whether the object lies outside the TLAB.
    pub fn allocate(&mut self, size: u64, mut count: u64, on_event: &mut impl FnMut(&Tlab, bool) -> Alarm) {
        while count > 0 {
            let quick = count.min(self.before_mark / size).saturating_sub(1);
            self.take_from_tlab(quick * size);
            if self.kind == AlarmKind::Exact {
                self.bytes_until_sample -= quick * size;
            }
            count -= quick + 1;
            let path = self.place(size);
            self.count(size, path, on_event);
        }
    }

    /// Allocates with events held back, as the JVM does for a virtual thread's stack. It then draws its own distance.
    pub fn allocate_hidden(&mut self, size: u64) {
        self.allocate(size, 1, &mut |_, _| Alarm { bytes_until_sample: 4096, tlab_limit_bytes: None });
    }

    fn take_from_tlab(&mut self, bytes: u64) {
        self.clock += bytes;
        self.free -= bytes;
        self.before_mark -= bytes;
    }

    fn place(&mut self, size: u64) -> Path {
        if self.clock >= self.next_collection {
            self.next_collection = self.clock + self.eden_bytes;
            (self.free, self.before_mark, self.slow_allocations) = (0, 0, 0);
        }
        if size <= self.before_mark {
            self.take_from_tlab(size);
            return Path::Fast;
        }
        self.before_mark = self.free;
        if size > self.free {
            let keeps_tlab = self.free > self.waste_limit;
            if keeps_tlab || size > self.desired_bytes {
                self.slow_allocations += u32::from(keeps_tlab);
                self.waste_limit += 32;
                self.free *= u64::from(keeps_tlab);
                self.before_mark = self.free;
                self.clock += size;
                return Path::Outside;
            }
            // The last TLAB of a region is a short one.
            let share = if self.random.random_ratio(1, 4) { self.random.random_range(1..8) } else { 8 };
            self.free = size + self.desired_bytes / 8 * share;
            (self.before_mark, self.waste_limit) = (self.free, self.desired_bytes / 64);
        }
        self.take_from_tlab(size);
        Path::Inside
    }

    fn count(&mut self, size: u64, path: Path, on_event: &mut impl FnMut(&Tlab, bool) -> Alarm) {
        let is_outside = matches!(path, Path::Outside);
        let counted = match path {
            _ if self.kind == AlarmKind::Exact => size,
            Path::Fast => return,
            Path::Inside => size + std::mem::take(&mut self.assumed_bytes),
            Path::Outside => size,
        };
        if counted < self.bytes_until_sample {
            self.bytes_until_sample -= counted;
        } else {
            let tlab = Tlab {
                allocated_bytes: self.clock,
                free_bytes: self.free,
                size_bytes: self.desired_bytes.max(self.free),
                has_slow_allocations: self.slow_allocations > 0,
            };
            let alarm = on_event(&tlab, is_outside);
            self.bytes_until_sample = alarm.bytes_until_sample;
            self.before_mark = self.before_mark.min(alarm.tlab_limit_bytes.unwrap_or(u64::MAX));
        }
        if !(is_outside && self.kind == AlarmKind::ForgetfulAndUnarmed) {
            self.before_mark = self.before_mark.min(self.bytes_until_sample);
            self.assumed_bytes += self.before_mark;
        }
    }
}
