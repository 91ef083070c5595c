//! The command as a user meets it, as far as that needs no JVM. java-tests has the rest.

mod channel;
mod gates;
mod launching;
mod reports;
mod unpacking;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use heapmon_model::profile::{Estimate, Frame, FrameId, Profile, Site, View};
use heapmon_reports::formats::write_file;
use tempfile::TempDir;

/// An empty folder to work in, and a cache of its own.
struct Workplace {
    folder: TempDir,
    cache: TempDir,
}

impl Workplace {
    fn new() -> Self {
        let private =
            || tempfile::Builder::new().permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700)).tempdir();
        Self { folder: private().unwrap(), cache: private().unwrap() }
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `arguments` are separated by spaces.
    fn heapmon(&self, arguments: &str) -> Command {
        self.isolated(Command::new(env!("CARGO_BIN_EXE_heapmon")), arguments)
    }

    fn isolated(&self, mut command: Command, arguments: &str) -> Command {
        command.args(arguments.split_whitespace()).current_dir(&self.folder).env("XDG_CACHE_HOME", self.cache.path());
        for variable in ["NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "JAVA_TOOL_OPTIONS"] {
            command.env_remove(variable);
        }
        command
    }

    /// Saves a profile with a line for each of `1..=lines`, which holds that many KiB.
    fn save_profile(&self, name: &str, lines: u32) {
        let mut profile = Profile::default();
        for line in 1..=lines {
            profile.frames.push(Frame::java("app.Main.fill", "Main.java", line));
            let mut site = Site { stack: vec![FrameId(line - 1)], class: "byte[]".into(), ..Site::default() };
            site.add(View::Live, &"main".into(), Estimate::of_sample(1024 * u64::from(line), 1.0));
            profile.sites.push(site);
        }
        write_file(&profile, &self.path(name), None).unwrap();
    }
}

fn stdout_of(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

#[track_caller]
fn assert_fails(command: &mut Command, phrases: &[&str]) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let message = String::from_utf8_lossy(&stderr);
    assert!(matches!(status.code(), Some(1 | 2)) && stdout.is_empty(), "{command:?}: {status}: {message}");
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{command:?}: {message}");
}
