//! `heapmon run` as a stand-in for its command.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::{Workplace, assert_fails, stdout_of};

#[test]
fn streams_and_status_are_passed_on() {
    let place = Workplace::new();
    let mut run = place.heapmon("run -- sh -c");
    run.arg("cat; echo problem >&2; exit 7").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = run.spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"input").unwrap();
    let output = child.wait_with_output().unwrap();

    assert_eq!((output.status.code(), output.stdout.as_slice()), (Some(7), &b"input"[..]));
    assert!(output.stderr.starts_with(b"problem\nheapmon: no JVM left a profile"), "{output:?}");
    assert_eq!(fs::read_dir(&place.folder).unwrap().count(), 0);
}

#[test]
fn a_signal_is_passed_on_and_shows_in_the_status() {
    let place = Workplace::new();
    let mut run = place.heapmon("run -- sh -c");
    let mut child = run.arg("echo ready; exec sleep 60").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(128 + libc::SIGTERM));
}

#[test]
fn ctrl_c_reaches_the_command_once() {
    let place = Workplace::new();
    // It counts the interrupts that come within a second of the first.
    let counter =
        "$| = 1; $SIG{INT} = sub { $n++ }; print qq(ready\\n); sleep 1 until $n; sleep 1; print qq(got $n\\n)";
    let mut terminal = place.isolated(Command::new("script"), "-qe /dev/null -c");
    terminal.arg(format!("exec '{}' run perl -e '{counter}'", env!("CARGO_BIN_EXE_heapmon")));
    let mut child = terminal.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "ready");
    child.stdin.as_mut().unwrap().write_all(b"\x03").unwrap();
    assert!(lines.next().unwrap().ends_with("got 1"));
    assert!(child.wait().unwrap().success());
}

#[test]
fn nohup_still_protects_the_command() {
    let place = Workplace::new();
    let mut nohup = place.isolated(Command::new("nohup"), "");
    nohup.args([env!("CARGO_BIN_EXE_heapmon"), "run", "sh", "-c", "kill -HUP $$; echo alive"]);
    assert_eq!(stdout_of(&mut nohup), "alive\n");
}

#[test]
fn the_users_own_tool_options_are_kept() {
    let place = Workplace::new();
    let options =
        stdout_of(place.heapmon("run --interval 64k printenv JAVA_TOOL_OPTIONS").env("JAVA_TOOL_OPTIONS", "-Xmx1g"));
    assert!(options.contains(" -Xrunheapmon:interval=64k,") && options.ends_with(" -Xmx1g\n"));
}

#[test]
fn mistakes_are_caught_before_the_command_starts() {
    let place = Workplace::new();
    assert_fails(&mut place.heapmon("run --interval fast -- touch ran"), &["interval=fast", "512k"]);
    assert_fails(
        &mut place.heapmon("run -o a.txt -o missing/a.txt -- touch ran"),
        &["missing/a.txt", "create its folder"],
    );
    assert_fails(&mut place.heapmon("run --every 1m -o a,b.txt -- touch ran"), &["a,b.txt", "comma"]);
    assert!(!place.path("ran").exists());
    assert_eq!(place.heapmon("run -- ./missing").output().unwrap().status.code(), Some(127));
}
