//! Compiles the classes of `heapmon.jar`. The macro in `agent/embed` adds the agent's library, once that is built.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    // Relative, so that a checkout that is copied with its builds watches its own sources.
    let sources = Path::new("../java");
    println!("cargo::rerun-if-changed={}", sources.display());
    // A folder of libraries to carry in place of the one that this build makes, as in linux-x86_64/libheapmon.so.
    println!("cargo::rerun-if-env-changed=HEAPMON_LIBRARIES");
    env::var("HEAPMON_LIBRARIES").iter().for_each(|folder| println!("cargo::rerun-if-changed={folder}"));
    build_jar(sources, &PathBuf::from(env::var("OUT_DIR")?))?;

    let (os, arch) = (env::var("CARGO_CFG_TARGET_OS")?, env::var("CARGO_CFG_TARGET_ARCH")?);
    let name = match os.as_str() {
        "macos" => "libheapmon.dylib",
        "windows" => "heapmon.dll",
        _ => "libheapmon.so",
    };
    println!("cargo::rustc-env=HEAPMON_LIBRARY_NAME={name}");
    println!("cargo::rustc-env=HEAPMON_PLATFORM={os}-{arch}");
    println!("cargo::rustc-env=HEAPMON_JAR_TOOL={}", jdk_tool("jar").display());
    Ok(())
}

fn build_jar(sources: &Path, out: &Path) -> Result<(), Box<dyn Error>> {
    let classes = out.join("classes");
    if classes.exists() {
        fs::remove_dir_all(&classes)?;
    }
    let files = fs::read_dir(sources.join("dev/heapmon"))?.map(|entry| entry.map(|entry| entry.path()));
    run(Command::new(jdk_tool("javac"))
        .args(["-J-XX:TieredStopAtLevel=1", "--release", "11", "-encoding", "UTF-8", "-d"])
        .arg(&classes)
        .args(files.collect::<Result<Vec<_>, _>>()?))?;

    let (manifest, jar) = (out.join("MANIFEST.MF"), out.join("classes.jar"));
    let version = env!("CARGO_PKG_VERSION");
    fs::write(&manifest, format!("Automatic-Module-Name: dev.heapmon\nImplementation-Version: {version}\n"))?;
    run(Command::new(jdk_tool("jar")).arg("cfm").args([&jar, &manifest]).arg("-C").arg(&classes).arg("."))
}

fn jdk_tool(name: &str) -> PathBuf {
    env::var_os("JAVA_HOME").map_or_else(|| name.into(), |home| Path::new(&home).join("bin").join(name))
}

fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    let program = command.get_program().display().to_string();
    let status = command.status().map_err(|error| {
        format!("cannot run {program}: {error}; building heapmon needs a JDK, 11 or later, in JAVA_HOME or on the PATH")
    })?;
    if status.success() { Ok(()) } else { Err(format!("{program} failed ({status})").into()) }
}
