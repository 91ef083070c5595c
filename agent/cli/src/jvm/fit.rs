//! Whether a JVM can load a library: both must be for one processor and one C library.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use object::{File, Object, ObjectSection};

use super::hotspot::Jvm;

const HEADER_BYTES: u64 = 64;
const MAX_LIBC_BYTES: u64 = 64 << 20;
const BUILD_IT: &str = "build heapmon on the JVM's system";

/// It only reads files. What it cannot read is left for the JVM to find out.
pub fn check(jvm: &Jvm, library: &[u8]) -> Result<()> {
    let pid = jvm.process.pid;
    let read = |path: &str, max_bytes| {
        let path = Path::new(path);
        jvm.process.folder(path.parent()?.to_str()?).ok()?.read(path.file_name()?.to_str()?, max_bytes).ok()
    };

    // Not the program's header, which may be an emulator's.
    let theirs = read(&jvm.libjvm, HEADER_BYTES).and_then(|header| processor(&header));
    if let Some((theirs, ours)) = theirs.zip(processor(library)).filter(|(theirs, ours)| theirs != ours) {
        let is_released = ["x86_64", "aarch64"].contains(&theirs.as_str());
        let remedy = if is_released { format!("use the archive for linux-{theirs}") } else { BUILD_IT.to_owned() };
        bail!("JVM {pid} is for {theirs}, and this heapmon's agent for {ours}; {remedy}");
    }

    // Alpine names musl's one file for the loader, and other systems for the library.
    let musl = jvm.mapped("ld-musl-").or_else(|| jvm.mapped("libc.so").filter(|path| path.ends_with("/libc.so")));
    let glibc = jvm.mapped("libc.so.6").or_else(|| jvm.mapped("libc-2."));
    match newest_glibc(library) {
        None => ensure!(glibc.is_none(), "JVM {pid} runs on glibc, and this heapmon's agent on musl; {BUILD_IT}"),
        Some(_) if musl.is_some() => bail!(
            "JVM {pid} runs on musl, as in Alpine, and this heapmon's agent needs glibc; use a JVM on glibc or \
             {BUILD_IT}, or run `heapmon heap {pid}`, which needs no agent"
        ),
        Some(needed) => {
            let present = glibc.and_then(|path| newest_glibc(&read(path, MAX_LIBC_BYTES)?));
            ensure!(
                present.is_none_or(|present| present >= needed),
                "JVM {pid} runs on a glibc older than 2.{needed}, which this heapmon's agent needs; use a release \
                 archive, which needs 2.17, or {BUILD_IT}"
            );
        }
    }
    Ok(())
}

/// From the start of an ELF file, by the name that `uname -m` has for it.
fn processor(header: &[u8]) -> Option<String> {
    let &[0x7f, b'E', b'L', b'F', class, order, .., first, second] = header.get(..20)? else { return None };
    let machine = if order == 2 { u16::from_be_bytes([first, second]) } else { u16::from_le_bytes([first, second]) };
    Some(match (machine, class) {
        (62, 2) => "x86_64".to_owned(),
        (183, 2) => "aarch64".to_owned(),
        (3, _) => "32-bit x86".to_owned(),
        (40, _) => "32-bit ARM".to_owned(),
        _ => format!("the processor that ELF numbers {machine}"),
    })
}

/// The N of the newest symbol version `GLIBC_2.N` that a library needs or, if it is glibc, defines.
fn newest_glibc(library: &[u8]) -> Option<u32> {
    let file = File::parse(library).ok()?;
    let names = file.section_by_name(".dynstr")?.data().ok()?.split(|&byte| byte == 0);
    names.filter_map(|name| str::from_utf8(name.strip_prefix(b"GLIBC_2.")?).ok()?.split('.').next()?.parse().ok()).max()
}
