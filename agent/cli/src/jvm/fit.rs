//! Whether a JVM can load a library: both must be for one processor and one C library.
//!
//! The checks only read files. What they cannot read is left for the JVM to find out.

use std::ffi::CStr;
use std::fs;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use object::{File, Object, ObjectSection};

use super::hotspot::Jvm;

const HEADER_BYTES: u64 = 64;
const MAX_LIBC_BYTES: u64 = 64 << 20;
const BUILD_IT: &str = "build heapmon on the JVM's system";

enum Libc {
    Musl,
    /// With the N of its version 2.N.
    Glibc(Option<u32>),
    Unknown,
}

pub fn check_running(jvm: &Jvm, library: &[u8]) -> Result<()> {
    let pid = jvm.process.pid;
    let read = |path: &str, max_bytes| {
        let path = Path::new(path);
        jvm.process.folder(path.parent()?.to_str()?).ok()?.read(path.file_name()?.to_str()?, max_bytes).ok()
    };
    // Not the program's header, which may be an emulator's.
    let header = read(&jvm.libjvm, HEADER_BYTES).unwrap_or_default();
    // Alpine names musl's one file for the loader, and other systems for the library.
    let musl = jvm.mapped("ld-musl-").or_else(|| jvm.mapped("libc.so").filter(|path| path.ends_with("/libc.so")));
    let libc = match jvm.mapped("libc.so.6").or_else(|| jvm.mapped("libc-2.")) {
        _ if musl.is_some() => Libc::Musl,
        Some(path) => Libc::Glibc(read(path, MAX_LIBC_BYTES).and_then(|bytes| newest_glibc(&bytes))),
        None => Libc::Unknown,
    };
    check(&format!("JVM {pid}"), &pid.to_string(), &header, libc, library)
}

/// For the `java` that is about to be run. A script passes.
pub fn check_launcher(java: &Path, library: &[u8]) -> Result<()> {
    let program = fs::read(java).unwrap_or_default();
    let libc = match loader(&program) {
        Some(loader) if loader.contains("ld-musl-") => Libc::Musl,
        Some(loader) => {
            let beside = fs::canonicalize(loader).and_then(|path| fs::read(path.with_file_name("libc.so.6")));
            Libc::Glibc(beside.ok().and_then(|bytes| newest_glibc(&bytes)))
        }
        None => Libc::Unknown,
    };
    check(&java.display().to_string(), "PID", &program, libc, library)
}

fn check(jvm: &str, pid: &str, header: &[u8], libc: Libc, library: &[u8]) -> Result<()> {
    if let Some((theirs, ours)) = processor(header).zip(processor(library)).filter(|(theirs, ours)| theirs != ours) {
        let is_released = ["x86_64", "aarch64"].contains(&theirs.as_str());
        let remedy = if is_released { format!("use the archive for linux-{theirs}") } else { BUILD_IT.to_owned() };
        bail!("{jvm} is for {theirs}, and this heapmon's agent for {ours}; {remedy}");
    }
    match (libc, newest_glibc(library)) {
        (Libc::Glibc(_), None) => bail!("{jvm} runs on glibc, and this heapmon's agent on musl; {BUILD_IT}"),
        (Libc::Musl, Some(_)) => bail!(
            "{jvm} runs on musl, as in Alpine, and this heapmon's agent needs glibc; use a JVM on glibc or \
             {BUILD_IT}, or run `heapmon heap {pid}`, which needs no agent"
        ),
        (Libc::Glibc(Some(present)), Some(needed)) => ensure!(
            present >= needed,
            "{jvm} runs on a glibc older than 2.{needed}, which this heapmon's agent needs; use a release \
             archive, which needs 2.17, or {BUILD_IT}"
        ),
        _ => {}
    }
    Ok(())
}

/// The path of the dynamic loader that a program names.
fn loader(program: &[u8]) -> Option<&str> {
    let path = File::parse(program).ok()?.section_by_name(".interp")?.data().ok()?;
    CStr::from_bytes_until_nul(path).ok()?.to_str().ok()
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
