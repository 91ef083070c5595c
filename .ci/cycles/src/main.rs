//! `cargo run -p heapmon-cycles` lists the imports that lie on a cycle among the modules of a crate.
//!
//! It reads paths, and so does not see a method that one module adds to another's type.

mod graph;
mod paths;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

fn main() -> io::Result<ExitCode> {
    let crates = crates_with_cycles()?;
    for (folder, imports) in &crates {
        println!("{}:\n  {}", folder.display(), imports.join("\n  "));
    }
    Ok(if crates.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// By the folder of their sources.
fn crates_with_cycles() -> io::Result<BTreeMap<PathBuf, Vec<String>>> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut packages = vec![PathBuf::from("agent"), "native-tests".into(), ".ci/cycles".into()];
    for entry in fs::read_dir(workspace.join("agent"))? {
        packages.push(Path::new("agent").join(entry?.file_name()));
    }
    let mut crates = BTreeMap::new();
    for folder in packages.iter().map(|package| package.join("src")).filter(|folder| workspace.join(folder).is_dir()) {
        let mut sources = BTreeMap::new();
        read_modules(&workspace.join(&folder), &[], &mut sources)?;
        crates.insert(folder, graph::imports_on_cycles(&sources));
    }
    crates.retain(|_, imports| !imports.is_empty());
    Ok(crates)
}

fn read_modules(folder: &Path, parent: &[String], sources: &mut BTreeMap<paths::Path, String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let is_parent = ["lib", "main", "mod"].contains(&name.as_str());
        let module = if is_parent { parent.to_vec() } else { [parent, &[name]].concat() };
        if path.is_dir() {
            read_modules(&path, &module, sources)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("tests.rs") {
            sources.insert(module, fs::read_to_string(path)?);
        }
    }
    Ok(())
}

#[test]
fn the_modules_of_each_crate_use_each_other_one_way() -> io::Result<()> {
    let crates = crates_with_cycles()?;
    assert!(crates.is_empty(), "these imports lie on cycles: {crates:#?}");
    Ok(())
}
