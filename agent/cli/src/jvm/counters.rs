//! The file of performance counters that HotSpot shares with tools such as `jstat`.

use super::Process;

/// Empty under `-XX:-UsePerfData` and `-XX:+PerfDisableSharedMem`, and for a user that has no name.
#[derive(Default)]
pub struct Counters(Vec<u8>);

impl Counters {
    const MAGIC: [u8; 4] = [0xca, 0xfe, 0xc0, 0xc0];
    const MAX_BYTES: u64 = 2 << 20;

    pub fn of(process: &Process, mapped_files: &[String]) -> Self {
        let read = || {
            // A monitoring tool maps other JVMs' counters too.
            let own = format!("/{}", process.own_pid);
            let folder = mapped_files
                .iter()
                .find_map(|path| path.strip_suffix(&own).filter(|path| path.contains("/hsperfdata_")))?;
            let bytes = process.folder(folder).and_then(|folder| folder.read(&own[1..], Self::MAX_BYTES)).ok()?;
            bytes.starts_with(&Self::MAGIC).then_some(Self(bytes))
        };
        read().unwrap_or_default()
    }

    /// The value of a string counter, such as `java.property.java.version`.
    pub fn text(&self, name: &str) -> Option<String> {
        // Offsets in the file's prologue, and in each entry.
        const FIRST_ENTRY_AT: usize = 24;
        const NAME_AT: usize = 4;
        const DATA_AT: usize = 16;

        let number = |at: usize| Some(u32::from_ne_bytes(*self.0.get(at..)?.first_chunk()?) as usize);
        let string = |at: usize| self.0.get(at..)?.split(|&byte| byte == 0).next();
        let mut entry = number(FIRST_ENTRY_AT)?;
        while string(entry + number(entry + NAME_AT)?)? != name.as_bytes() {
            entry += number(entry).filter(|&length| length > 0)?;
        }
        Some(String::from_utf8_lossy(string(entry + number(entry + DATA_AT)?)?).into_owned())
    }
}
