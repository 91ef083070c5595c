//! Puts the agent's library into the command and into `heapmon.jar`.
//!
//! A build script runs before its package's dependencies are built, and stable Cargo cannot hand it a library's file. A
//! second Cargo could, but would compile every shared crate again. A macro runs afterwards, when the file is there.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use proc_macro::TokenStream;

/// The bytes of the library and of the jar, as `(&[u8], &[u8])`. Both are empty in a mere check, which links nothing.
///
/// It takes the rest from the command's build script, through the environment.
#[proc_macro]
pub fn agent_and_jar(_: TokenStream) -> TokenStream {
    let code =
        expand().unwrap_or_else(|error| format!("compile_error!({:?})", format!("cannot embed the agent: {error}")));
    code.parse().expect("the code is well formed")
}

fn expand() -> Result<String, Box<dyn Error>> {
    let arguments = compiler_arguments();
    if !arguments.iter().any(|argument| argument.starts_with("--emit=") && argument.contains("link")) {
        return Ok("(&[], &[])".to_owned());
    }
    let (name, own_platform) = (env::var("HEAPMON_LIBRARY_NAME")?, env::var("HEAPMON_PLATFORM")?);
    let mut libraries = BTreeMap::new();
    if let Some(folder) = env::var_os("HEAPMON_LIBRARIES") {
        for platform in fs::read_dir(folder)? {
            let platform = platform?;
            libraries.insert(platform.file_name().display().to_string(), platform.path().join(&name));
        }
    } else {
        libraries.insert(own_platform.clone(), built_library(&arguments, &name)?);
    }
    let library = libraries.get(&own_platform).ok_or(format!("HEAPMON_LIBRARIES has no folder {own_platform}"))?;
    let jar = pack(&libraries, &name)?;
    Ok(format!("(include_bytes!({library:?}), include_bytes!({jar:?}))"))
}

/// It lies beside the rlib, and has the same hash in its name, if any.
fn built_library(arguments: &[String], name: &str) -> Result<PathBuf, Box<dyn Error>> {
    let rlib = arguments.iter().find_map(|argument| argument.strip_prefix("heapmon=")?.strip_suffix(".rlib"));
    let rlib = Path::new(rlib.ok_or("it needs the feature build-agent, or HEAPMON_LIBRARIES")?);
    let hash = rlib.file_name().unwrap_or_default().to_string_lossy().replace("libheapmon", "");
    let library = rlib.with_file_name(name.replace('.', &format!("{hash}.")));
    if !library.exists() {
        return Err("a static build makes no library; set RUSTFLAGS=-Ctarget-feature=-crt-static".into());
    }
    Ok(library)
}

/// Cargo names each dependency's file there, and moves them all to a file if they are too long.
fn compiler_arguments() -> Vec<String> {
    let expand = |argument: String| match argument.strip_prefix('@').map(fs::read_to_string) {
        Some(Ok(text)) => text.lines().map(str::to_owned).collect(),
        _ => vec![argument],
    };
    env::args().flat_map(expand).collect()
}

/// Adds each platform's library to the jar of classes, and leaves a copy of the result beside the command.
fn pack(libraries: &BTreeMap<String, PathBuf>, name: &str) -> Result<PathBuf, Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // The command and its unit tests are compiled side by side.
    let work = out.join(if env::args().any(|argument| argument == "--test") { "for-tests" } else { "for-command" });
    let jar = work.join("heapmon.jar");
    let mut update = Command::new(env::var("HEAPMON_JAR_TOOL")?);
    update.arg("uf").arg(&jar);
    let mut newest = SystemTime::UNIX_EPOCH;
    for (platform, library) in libraries {
        let entry = format!("META-INF/native/{platform}/{name}");
        fs::create_dir_all(work.join(&entry).with_file_name(""))?;
        fs::copy(library, work.join(&entry)).map_err(|error| format!("cannot read {}: {error}", library.display()))?;
        update.arg("-C").arg(&work).arg(entry);
        newest = newest.max(fs::metadata(library)?.modified()?);
    }
    fs::copy(out.join("classes.jar"), &jar)?;
    let status = update.status()?;
    if !status.success() {
        return Err(format!("jar failed ({status})").into());
    }
    // Cargo would take a file that is newer than the start of this compilation for a reason to compile again.
    fs::File::options().write(true).open(&jar)?.set_modified(newest)?;
    if work.ends_with("for-command") {
        // OUT_DIR is <profile>/build/<package>/out.
        fs::copy(&jar, out.join("../../../heapmon.jar"))?;
    }
    Ok(jar)
}
