//! Reports from files, and the conventions of a command.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::{Workplace, assert_fails, stdout_of};

fn json(command: &mut Command) -> Value {
    serde_json::from_str(&stdout_of(command)).unwrap()
}

#[test]
fn a_table_is_short_and_json_is_complete() {
    let place = Workplace::new();
    place.save_profile("a.pb.gz", 30);
    assert!(stdout_of(&mut place.heapmon("top a.pb.gz")).ends_with("(10 more)\n"));
    assert!(stdout_of(&mut place.heapmon("top a.pb.gz -n 0")).ends_with("(Main.java:1)\n"));
    let piped = stdout_of(place.heapmon("top -").stdin(fs::File::open(place.path("a.pb.gz")).unwrap()));
    assert_eq!(piped, stdout_of(&mut place.heapmon("top a.pb.gz")));
    assert!(
        stdout_of(&mut place.heapmon("top a.pb.gz --filter nothing")).contains(": 0 B pass the filter, of 465 KiB")
    );
    assert_eq!(json(&mut place.heapmon("top a.pb.gz --json"))["sites"][29]["bytes"], 1024);
    assert_eq!(json(&mut place.heapmon("top a.pb.gz --json --by METHOD"))["sites"][0]["bytes"], 465 * 1024);
}

#[test]
fn convert_merge_and_diff_work_from_files() {
    let place = Workplace::new();
    place.save_profile("a.pb.gz", 2);
    place.save_profile("b.pb.gz", 3);
    stdout_of(&mut place.heapmon("merge a.pb.gz b.pb.gz -o sum.pb.gz"));
    stdout_of(&mut place.heapmon("convert sum.pb.gz -o sum.collapsed -o sum.txt"));
    stdout_of(&mut place.heapmon("diff a.pb.gz b.pb.gz -o diff.html"));

    let read = |name| fs::read_to_string(place.path(name)).unwrap();
    assert_eq!(read("sum.collapsed"), "app.Main.fill;byte[] 9216\n");
    assert_eq!(read("sum.txt"), stdout_of(&mut place.heapmon("top sum.pb.gz")));
    assert!(read("diff.html").contains("app.Main.fill"));
    let largest = &json(&mut place.heapmon("diff b.pb.gz a.pb.gz --json"))["sites"][0];
    assert_eq!((&largest["bytes"], &largest["noise"]), (&(-3072).into(), &false.into()));
}

#[test]
fn bad_input_is_named_with_its_remedy() {
    let place = Workplace::new();
    place.save_profile("a.pb.gz", 3);
    fs::write(place.path("empty.pb.gz"), "").unwrap();
    fs::write(place.path("cut.pb.gz"), &fs::read(place.path("a.pb.gz")).unwrap()[..50]).unwrap();
    fs::write(place.path("a.json"), "{}").unwrap();
    for (arguments, phrases) in [
        ("top missing.pb.gz", ["missing.pb.gz", "no such file"]),
        ("top .", ["folder", ".pb.gz"]),
        ("top empty.pb.gz", ["empty.pb.gz", "it is empty"]),
        ("diff a.pb.gz cut.pb.gz", ["cut.pb.gz", "cut short"]),
        ("merge a.pb.gz a.json -o sum.pb.gz", ["a.json", "not a pprof profile"]),
        ("top /dev/zero", ["/dev/zero", "512 MiB"]),
        ("top a.pb.gz -o x.speedscope.json", ["speedscope's format", ".collapsed"]),
        ("convert a.pb.gz -o x.speedscope.json", ["speedscope's format", ".collapsed"]),
        ("top a.pb.gz -o x.csv", [".csv", ".json"]),
        ("top a.pb.gz --min-age 1m", ["no ages", "--min-age"]),
        ("top a.pb.gz --min-age 1m --view alloc", ["in use", "--min-age"]),
        ("top a.pb.gz --caller Test --by class", ["--caller", "--filter"]),
        ("leaks a.pb.gz --by thread", ["per thread", "--by"]),
        ("top a.pb.gz --gc", ["--gc", "give a pid"]),
        ("top a.pb.gz --for 1s", ["--for", "heapmon diff"]),
        ("top a.pb.gz --view aloc", ["aloc", "did you mean 'alloc'"]),
        ("top a.pb.gz --lifetimes --by thread", ["per thread", "--by"]),
        ("top a.pb.gz -o a.pb.gz", ["table or JSON", ".txt"]),
        ("convert a.pb.gz -o a.svg", ["a.svg", ".html"]),
        ("convert a.pb.gz -o missing/a.txt", ["missing/a.txt", "create its folder"]),
        ("top a.pb.gz -o /dev/full", ["/dev/full", "free some space"]),
    ] {
        assert_fails(&mut place.heapmon(arguments), &phrases);
    }
    assert_eq!(fs::read_dir(&place.folder).unwrap().count(), 4);
}

#[test]
fn writing_to_a_link_leaves_the_link() {
    let place = Workplace::new();
    place.save_profile("a.pb.gz", 1);
    std::os::unix::fs::symlink("real.json", place.path("link.json")).unwrap();
    stdout_of(&mut place.heapmon("top a.pb.gz -o link.json"));
    assert!(place.path("link.json").is_symlink() && fs::read(place.path("real.json")).unwrap().starts_with(b"{"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let place = Workplace::new();
    place.save_profile("a.pb.gz", 3);
    for arguments in ["top a.pb.gz", "top a.pb.gz --json", "stats a.pb.gz --json", "completions bash", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = place.heapmon(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");
    }
}

#[test]
fn colour_is_only_for_terminals_that_want_it() {
    let place = Workplace::new();
    place.save_profile("a.pb.gz", 3);
    let on_terminal = || {
        let mut script = place.isolated(Command::new("script"), "-qe /dev/null -c");
        script.arg(format!("'{}' top a.pb.gz", env!("CARGO_BIN_EXE_heapmon"))).env("TERM", "xterm");
        script
    };
    assert!(stdout_of(&mut on_terminal()).contains("\x1b[1m"));
    assert!(!stdout_of(on_terminal().env("NO_COLOR", "1")).contains("\x1b[1m"));
    assert!(!stdout_of(&mut place.heapmon("top a.pb.gz")).contains('\x1b'));
}

#[test]
fn every_verb_has_examples_and_is_completed() {
    let place = Workplace::new();
    let (help, completions) =
        (stdout_of(&mut place.heapmon("--help")), stdout_of(&mut place.heapmon("completions bash")));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let verbs: Vec<&str> =
        listed.map_while(|line| line.split_whitespace().next()).filter(|&verb| verb != "help").collect();
    assert!(verbs.contains(&"top"), "{help}");
    for verb in verbs {
        assert!(stdout_of(&mut place.heapmon(&format!("{verb} --help"))).contains("Example"), "{verb}");
        assert!(completions.contains(&format!("heapmon,{verb})")), "{verb}");
    }
}
