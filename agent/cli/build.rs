//! Builds what the command carries: the agent, and `heapmon.jar`, which carries the agent too.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

fn main() -> Result<()> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // OUT_DIR is <profile>/build/<package>/out.
    let profile = out.ancestors().nth(3).context("OUT_DIR is not inside a target folder")?;

    println!("cargo::rerun-if-env-changed=HEAPMON_EMBED_AGENT");
    let agent = match env::var_os("HEAPMON_EMBED_AGENT") {
        Some(ready) => PathBuf::from(ready),
        None => build_agent(&workspace, &profile.with_file_name("embedded"))?,
    };
    let jar = build_jar(&workspace.join("agent/java"), &agent, &out)?;
    fs::copy(&jar, profile.join("heapmon.jar"))?;

    println!("cargo::rustc-env=HEAPMON_AGENT_FILE={}", agent.display());
    println!("cargo::rustc-env=HEAPMON_JAR_FILE={}", jar.display());
    Ok(())
}

/// Stable Cargo cannot depend on a cdylib's file, so a second Cargo builds it, in a folder that the first has not locked.
fn build_agent(workspace: &Path, target_folder: &Path) -> Result<PathBuf> {
    for input in [
        "Cargo.toml",
        "Cargo.lock",
        "build.rs",
        "agent/src",
        "agent/model/src",
        "agent/reports/src",
        "agent/sampling/src",
        "agent/hotspot",
        "agent/native",
    ] {
        watch(&workspace.join(input));
    }
    let target = env::var("TARGET")?;
    run(Command::new(env::var("CARGO")?)
        .args(["build", "--release", "--package", "heapmon", "--target", &target, "--target-dir"])
        .arg(target_folder)
        .current_dir(workspace)
        .env_remove("RUSTC_WORKSPACE_WRAPPER"))?;
    Ok(target_folder.join(target).join("release").join(library_name()))
}

fn build_jar(sources: &Path, agent: &Path, out: &Path) -> Result<PathBuf> {
    watch(sources);
    if env::var_os("HEAPMON_EMBED_AGENT").is_some() {
        watch(agent);
    }
    let contents = out.join("jar");
    if contents.exists() {
        fs::remove_dir_all(&contents)?;
    }
    let platform = format!("{}-{}", env::var("CARGO_CFG_TARGET_OS")?, env::var("CARGO_CFG_TARGET_ARCH")?);
    let library_folder = contents.join("META-INF/native").join(platform);
    fs::create_dir_all(&library_folder)?;
    fs::copy(agent, library_folder.join(library_name())).with_context(|| format!("cannot read {}", agent.display()))?;

    let files = fs::read_dir(sources.join("dev/heapmon"))?.map(|entry| entry.map(|entry| entry.path()));
    run(jdk_tool("javac")
        .args(["--release", "11", "-encoding", "UTF-8", "-d"])
        .arg(&contents)
        .args(files.collect::<Result<Vec<_>, _>>()?))?;

    let (manifest, jar) = (out.join("MANIFEST.MF"), out.join("heapmon.jar"));
    let version = env!("CARGO_PKG_VERSION");
    fs::write(&manifest, format!("Automatic-Module-Name: dev.heapmon\nImplementation-Version: {version}\n"))?;
    run(jdk_tool("jar").arg("cfm").args([&jar, &manifest]).arg("-C").arg(&contents).arg("."))?;
    Ok(jar)
}

fn library_name() -> String {
    format!("{}heapmon{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX)
}

fn jdk_tool(name: &str) -> Command {
    Command::new(env::var_os("JAVA_HOME").map_or_else(|| name.into(), |home| Path::new(&home).join("bin").join(name)))
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| {
        format!("cannot run {program}; building heapmon needs a JDK, 11 or later, in JAVA_HOME or on the PATH")
    })?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}
