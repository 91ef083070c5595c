//! Starting the user's command with the agent.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

const VARIABLE: &str = "JAVA_TOOL_OPTIONS";

/// The JVM flags that load `library`.
///
/// A JVM that is to write a CDS archive exits when it sees `-agentpath`, and its flags may come from files and scripts
/// that cannot be seen from here. Under `-Xrun` the library is asked first: see the agent's `xrun.rs`.
pub fn flags_that_load(library: &Path, options: &str) -> [String; 2] {
    let folder = library.parent().unwrap_or(library);
    // The JVM appends this to its own path.
    [format!("-Dsun.boot.library.path={}", folder.display()), format!("-Xrunheapmon:{options}")]
}

/// Where the program is, if it is `java` itself.
pub fn java_launcher(program: &OsString) -> Option<PathBuf> {
    let folders: Vec<PathBuf> =
        if program == "java" { env::split_paths(&env::var_os("PATH")?).collect() } else { vec![PathBuf::new()] };
    folders.iter().map(|folder| folder.join(program)).find(|path| is_java(program) && path.is_file())
}

fn is_java(program: &OsString) -> bool {
    Path::new(program).file_name() == Some("java".as_ref())
}

/// `java` gets `flags` as arguments. Anything else gets them in the environment, where every JVM finds them.
pub fn command_with_flags(program: &OsString, arguments: &[OsString], flags: &[String]) -> Command {
    let mut command = Command::new(program);
    if is_java(program) {
        command.args(flags);
    } else {
        let quoted = |flag: &String| {
            let quote = if flag.contains([' ', '\t', '\n', '\'']) { "\"" } else { "" };
            format!("{quote}{flag}{quote}")
        };
        let mut options = OsString::from(flags.iter().map(quoted).collect::<Vec<_>>().join(" "));
        if let Some(own) = env::var_os(VARIABLE) {
            options.extend([" ".into(), own]);
        }
        command.env(VARIABLE, options);
    }
    command.args(arguments);
    command
}
