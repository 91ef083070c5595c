//! Puts the agent's library into the command and into `heapmon.jar`.
//!
//! A build script runs before its package's dependencies are built, and stable Cargo cannot hand it a library's file. A
//! second Cargo could, but would compile every shared crate again. A macro runs afterwards, when the file is there.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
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
    let Some(dependency) =
        arguments.iter().find_map(|argument| argument.strip_prefix("heapmon=")?.strip_suffix(".rlib"))
    else {
        let links = arguments.iter().any(|argument| argument.starts_with("--emit=") && argument.contains("link"));
        return if links { Err("the command must depend on it".into()) } else { Ok("(&[], &[])".to_owned()) };
    };
    let entry = PathBuf::from(env::var("HEAPMON_JAR_ENTRY")?);
    let built = Path::new(dependency).with_extension(entry.extension().unwrap_or_default());
    let library = env::var_os("HEAPMON_EMBED_AGENT").map_or(built, PathBuf::from);
    let jar = pack(&library, &entry)?;
    Ok(format!("(include_bytes!({library:?}), include_bytes!({jar:?}))"))
}

/// Cargo names each dependency's file there, and moves them all to a file if they are too long.
fn compiler_arguments() -> Vec<String> {
    let expand = |argument: String| match argument.strip_prefix('@').map(fs::read_to_string) {
        Some(Ok(text)) => text.lines().map(str::to_owned).collect(),
        _ => vec![argument],
    };
    env::args().flat_map(expand).collect()
}

/// Adds `library` to the jar of classes as `entry`, and leaves a copy of the result beside the command.
fn pack(library: &Path, entry: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // The command and its unit tests are compiled side by side.
    let work = out.join(if env::args().any(|argument| argument == "--test") { "for-tests" } else { "for-command" });
    let jar = work.join("heapmon.jar");
    fs::create_dir_all(work.join(entry).with_file_name(""))?;
    fs::copy(library, work.join(entry)).map_err(|error| format!("cannot read {}: {error}", library.display()))?;
    fs::copy(out.join("classes.jar"), &jar)?;
    let status =
        Command::new(env::var("HEAPMON_JAR_TOOL")?).arg("uf").arg(&jar).arg("-C").arg(&work).arg(entry).status()?;
    if !status.success() {
        return Err(format!("jar failed ({status})").into());
    }
    // Cargo would take a file that is newer than the start of this compilation for a reason to compile again.
    fs::File::options().write(true).open(&jar)?.set_modified(fs::metadata(library)?.modified()?)?;
    if work.ends_with("for-command") {
        // OUT_DIR is <profile>/build/<package>/out.
        fs::copy(&jar, out.join("../../../heapmon.jar"))?;
    }
    Ok(jar)
}
