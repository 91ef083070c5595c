//! The file of performance counters that HotSpot shares with tools such as `jstat`.

use std::fs;
use std::time::Duration;

use heapmon_model::native::JvmFigures;
use heapmon_model::perf_data::PerfData;

use super::process::Process;
use crate::os;

/// Empty under `-XX:-UsePerfData` and `-XX:+PerfDisableSharedMem`, and for a user that has no name.
#[derive(Default)]
pub struct Counters(Vec<u8>);

impl Counters {
    const MAX_BYTES: u64 = 2 << 20;
    /// G1 cannot fill the regions of the class archive, which are much of a small heap.
    const UNUSABLE_BYTES: u64 = 4 << 20;

    pub fn of(process: &Process, mapped_files: &[String]) -> Self {
        let read = || {
            // A monitoring tool maps other JVMs' counters too.
            let own = format!("/{}", process.own_pid);
            let folder = mapped_files
                .iter()
                .find_map(|path| path.strip_suffix(&own).filter(|path| path.contains("/hsperfdata_")))?;
            process.folder(folder).and_then(|folder| folder.read(&own[1..], Self::MAX_BYTES)).ok().map(Self)
        };
        read().unwrap_or_default()
    }

    /// For a process whose mappings cannot be seen. A killed JVM leaves its file behind, for a later one's pid.
    pub fn by_pid(process: &Process) -> Self {
        let name = process.own_pid.to_string();
        let is_its_own = |file: fs::Metadata| {
            let age = file.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
            os::owner(&file) == process.uid && age <= process.age() + Duration::from_secs(1)
        };
        let read = || {
            let tmp = process.folder("/tmp").ok()?;
            let names = fs::read_dir(tmp.path()).ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
            let folder = names
                .filter_map(|folder| folder.starts_with("hsperfdata_").then(|| tmp.child(&folder).ok())?)
                .find(|folder| fs::symlink_metadata(folder.path().join(&name)).is_ok_and(is_its_own))?;
            folder.read(&name, Self::MAX_BYTES).ok().map(Self)
        };
        read().unwrap_or_default()
    }

    /// The value of a string counter, such as `java.property.java.version`.
    pub fn text(&self, name: &str) -> Option<String> {
        self.data().text(name)
    }

    /// The size of the heap's reservation. Some collectors share it out, and the rest give it for the old generation.
    fn max_heap_bytes(&self) -> Option<u64> {
        let [young, old] = [0, 1].map(|number| self.data().number(&format!("sun.gc.generation.{number}.maxCapacity")));
        let is_shared_out =
            matches!(&*self.text("sun.gc.policy.name").unwrap_or_default(), "Copy:MSC" | "ParScav:MSC" | "ParNew:CMS");
        u64::try_from(if is_shared_out { young?.checked_add(old?)? } else { old? }).ok()
    }

    pub fn figures(&self) -> JvmFigures {
        let arguments = self.text("java.rt.vmArgs").unwrap_or_default();
        JvmFigures::read(|name| self.data().number(name), self.max_heap_bytes().unwrap_or(0), &arguments)
    }

    /// With the garbage. Some collectors update it only when they collect.
    pub fn used_heap_bytes(&self) -> Option<u64> {
        let young = (0..3).filter_map(|space| self.used_bytes(0, space));
        Some(self.used_bytes(1, 0)? + young.sum::<u64>()).filter(|&bytes| bytes > 0)
    }

    pub fn is_heap_full(&self) -> bool {
        let most = self.data().number("sun.gc.generation.1.maxCapacity").and_then(|bytes| u64::try_from(bytes).ok());
        let is_full = |(used, most): (u64, u64)| most.saturating_sub(used) <= (most / 10).max(Self::UNUSABLE_BYTES);
        self.used_bytes(1, 0).zip(most).is_some_and(is_full)
    }

    fn used_bytes(&self, generation: u32, space: u32) -> Option<u64> {
        self.data().number(&format!("sun.gc.generation.{generation}.space.{space}.used"))?.try_into().ok()
    }

    fn data(&self) -> PerfData<impl Fn(usize) -> Option<u8>> {
        PerfData(|offset| self.0.get(offset).copied())
    }
}
