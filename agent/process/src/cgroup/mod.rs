//! A process's memory cgroups, of version 1 or 2: its own, and those above it that the reader can see.

mod level;
mod mounts;

use std::path::Path;

pub use level::{Level, Pressure};

use crate::kernel_files::{kib_field, read};

pub struct Cgroup {
    /// The process's own first. There is at least one.
    levels: Vec<Level>,
}

impl Cgroup {
    /// `None` if the process is in no memory cgroup that is mounted, here or in its own mount namespace.
    pub fn of(pid: u32) -> Option<Self> {
        Self::in_proc(Path::new("/proc"), &pid.to_string())
    }

    pub fn own() -> Option<Self> {
        Self::in_proc(Path::new("/proc"), "self")
    }

    /// `proc` is where procfs is mounted, and `process` the name of a folder in it.
    pub fn in_proc(proc: &Path, process: &str) -> Option<Self> {
        let membership = mounts::Membership::of(proc, process)?;
        let levels_at = |place: mounts::Place| {
            let level =
                |path: &Path| Level::at(place.mount.join(path), place.root.join(path), membership.version, proc);
            let mut levels: Vec<Level> = place.path.ancestors().filter_map(level).collect();
            levels.last_mut()?.is_topmost = true;
            Some(Self { levels })
        };
        membership.places(proc, process).find_map(levels_at)
    }

    /// The least of the limits. They can change at any time.
    pub fn limit_bytes(&self) -> Option<u64> {
        self.levels.iter().filter_map(Level::limit_bytes).min()
    }

    /// The limit that is nearest to being reached, which need not be the least: others share the cgroups above.
    pub fn tightest(&self) -> Option<(&Level, Pressure)> {
        let limited = self.levels.iter().filter_map(|level| {
            let mut pressure = level.pressure()?;
            if pressure.spare_swap_bytes > 0 {
                let allowances = self.levels.iter().filter_map(Level::swap_allowance_bytes);
                pressure.spare_swap_bytes = allowances.fold(pressure.spare_swap_bytes, u64::min);
            }
            Some((level, pressure))
        });
        limited.min_by_key(|(_, pressure)| pressure.room_bytes())
    }

    pub(crate) fn innermost(&self) -> &Level {
        &self.levels[0]
    }
}

/// What a process can take before anything is swapped or killed, in its cgroups or on the machine.
pub fn spare_memory_bytes(pid: u32) -> u64 {
    let on_machine = read(Path::new("/proc/meminfo")).and_then(|meminfo| kib_field(&meminfo, "MemAvailable"));
    let levels = Cgroup::of(pid).into_iter().flat_map(|cgroup| cgroup.levels);
    let in_cgroups = levels.filter_map(|level| level.pressure()).map(|it| it.limit_bytes.saturating_sub(it.held_bytes));
    in_cgroups.chain(on_machine).min().unwrap_or(u64::MAX)
}
