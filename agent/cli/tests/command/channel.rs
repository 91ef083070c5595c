//! Pids that are not what they should be. Where an agent is needed, the test plays it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::process::{Child, Command};

use heapmon_model::channel::socket_paths;

use crate::{Workplace, assert_fails};

struct Sleeper(Child);

impl Sleeper {
    fn start() -> Self {
        Self(Command::new("sleep").arg("60").spawn().unwrap())
    }
}

impl Drop for Sleeper {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Listens where the agent of a pid would.
struct Socket(UnixListener, String);

impl Socket {
    fn of(pid: u32) -> Self {
        let [path, ..] = socket_paths(pid);
        Self::at(path)
    }

    fn at(path: String) -> Self {
        let _ = fs::remove_file(&path);
        Self(UnixListener::bind(&path).unwrap(), path)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        fs::remove_file(&self.1).unwrap();
    }
}

#[test]
fn a_pid_that_nothing_has_is_named() {
    // Linux hands out none above 2^22.
    for verb in ["attach", "top", "stats", "stop", "set --interval 1k", "dump -o a.txt"] {
        assert_fails(&mut Workplace::new().heapmon(&format!("{verb} 5000000")), &["no process 5000000", "heapmon ps"]);
    }
}

#[test]
fn a_process_that_is_no_jvm_is_not_signalled() {
    let mut sleeper = Sleeper::start();
    for verb in ["attach", "top"] {
        assert_fails(&mut Workplace::new().heapmon(&format!("{verb} {}", sleeper.0.id())), &["(sleep) is not a JVM"]);
    }
    assert!(sleeper.0.try_wait().unwrap().is_none());
}

#[test]
fn a_socket_of_another_process_is_not_believed() {
    let sleeper = Sleeper::start();
    let (mut sockets, stats) =
        (Vec::from(socket_paths(sleeper.0.id()).map(Socket::at)), format!("stats {}", sleeper.0.id()));
    assert_fails(&mut Workplace::new().heapmon(&stats), &["belongs to another process"]);
    sockets.pop();
    assert_fails(&mut Workplace::new().heapmon(&stats), &["(sleep) is not a JVM"]);
}

#[test]
fn what_an_agent_gets_wrong_is_put_in_words() {
    let pid = std::process::id();
    for (reply, phrase) in [
        (r#"{"protocol":2,"version":"7.0.0","message":0}"#, "heapmon 7.0.0 is at the other end"),
        (r#"{"protocol":1,"version":"0.1.0","message":{"error":"no \u001b[2J"}}"#, r"no \u{1b}[2J"),
        (r#"{"protocol":1,"version":"0.1.0","message":{"body_bytes":99}}"#, "broke off its answer"),
    ] {
        let socket = Socket::of(pid);
        let listener = socket.0.try_clone().unwrap();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                BufReader::new(&stream).read_line(&mut String::new()).unwrap();
                writeln!(stream, "{reply}").unwrap();
            }
        });
        assert_fails(&mut Workplace::new().heapmon(&format!("top {pid}")), &[phrase]);
    }
}
