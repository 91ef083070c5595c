//! Which program a JVM runs. Its arguments may hold secrets, and are never part of the answer.

use std::path::Path;

const SOURCE_LAUNCHER: &str = "com.sun.tools.javac.launcher.";
/// The options of `java` whose value may be the next argument.
const TAKE_A_VALUE: [&str; 18] = [
    "-cp",
    "-classpath",
    "--class-path",
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--limit-modules",
    "--add-exports",
    "--add-opens",
    "--add-reads",
    "--patch-module",
    "--enable-native-access",
    "--source",
    "-d",
    "--describe-module",
    "--illegal-native-access",
    "--sun-misc-unsafe-memory-access",
];

/// As [`program_path`], without the folder.
pub fn program_name(command: &str, class_path: &str, arguments: &[impl AsRef<str>]) -> String {
    Path::new(program_path(command, class_path, arguments))
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The main class, jar or source file that `sun.java.command` starts with.
///
/// That property joins it to its arguments with spaces, which a path may hold too. The same path is also the class path
/// of a jar, or one of the process's own `arguments`, and that tells where it ends.
pub fn program_path<'a>(command: &'a str, class_path: &str, arguments: &[impl AsRef<str>]) -> &'a str {
    let command =
        command.split_once(' ').filter(|(main, _)| main.contains(SOURCE_LAUNCHER)).map_or(command, |(_, rest)| rest);
    let starts_it = |word: &&str| {
        !word.is_empty() && command.strip_prefix(word).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };
    let known = arguments.iter().map(AsRef::as_ref).chain([class_path]).filter(starts_it).map(str::len).min();
    &command[..known.or(command.find(' ')).unwrap_or(command.len())]
}

/// The main class, jar, module or source file among the arguments of `java`.
pub fn main_argument<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    let mut rest = arguments.iter().copied();
    loop {
        match rest.next()? {
            // The program may be named in the file.
            argument if argument.starts_with('@') => return None,
            argument if argument.starts_with("--module=") => return argument.strip_prefix("--module="),
            option if TAKE_A_VALUE.contains(&option) => drop(rest.next()),
            option if option.starts_with('-') => {}
            main => return Some(main),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{main_argument, program_name};

    #[test]
    fn a_path_with_spaces_is_whole_and_no_argument_joins_it() {
        for (command, class_path, arguments, name) in [
            ("/my apps/a b.jar secret.jar", "/my apps/a b.jar", &["@file"][..], "a b.jar"),
            (
                "jdk.compiler/com.sun.tools.javac.launcher.Main /my apps/A.java x.java",
                "",
                &["/my apps/A.java", "x.java"],
                "A.java",
            ),
            ("app.Main /etc/secret.jar", "lib.jar", &["app.Main", "/etc/secret.jar"], "app.Main"),
            ("app.Main a/secret", "", &["app.Main a/secret", "app.Main"], "app.Main"),
            ("app/app.Main secret", "", &[""], "app.Main"),
            ("", "", &[], ""),
        ] {
            assert_eq!(program_name(command, class_path, arguments), name, "{command}");
        }
    }

    #[test]
    fn the_program_is_found_and_its_arguments_are_not() {
        for (line, program) in [
            ("-Xmx1g -cp a.jar:b.jar app.Main secret", Some("app.Main")),
            ("--add-opens java.base/java.lang=ALL-UNNAMED --enable-preview -jar app.jar secret", Some("app.jar")),
            ("--module-path=mods -m app/app.Main secret", Some("app/app.Main")),
            ("--module=app/app.Main secret", Some("app/app.Main")),
            ("--show-version app.Main secret", Some("app.Main")),
            ("@options secret", None),
            ("-version", None),
        ] {
            assert_eq!(main_argument(&line.split(' ').collect::<Vec<_>>()), program, "{line}");
        }
    }
}
