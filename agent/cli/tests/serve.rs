//! The bounds of `heapmon serve`, against a stand-in for the agent that can be made to hang.
//! `ServeTest` in java-tests runs it against real JVMs and real clients.

#[path = "serve/access.rs"]
mod access;
#[path = "../../reports/tests/html/browser.rs"]
#[allow(dead_code, reason = "the reports' tests use the rest")]
mod browser;
#[path = "serve/page.rs"]
mod page;
#[path = "serve/scrapes.rs"]
mod scrapes;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::{self, Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, mpsc};
use std::time::Duration;
use std::{fs, thread};

use heapmon_model::channel::{self, Request};
use heapmon_model::format::Format;
use heapmon_model::profile::{Profile, Stats};
use heapmon_reports::formats::{self};

const HEAPMON: &str = env!("CARGO_BIN_EXE_heapmon");

/// Listens where the agent of this process would.
struct StandIn {
    /// The `gc` of each request for a profile.
    asked: Arc<Mutex<Vec<bool>>>,
    /// No profile is sent while this is locked for writing.
    gate: Arc<RwLock<()>>,
    _turn: MutexGuard<'static, ()>,
}

impl StandIn {
    fn start() -> Self {
        Self::answering(|_| Profile::default())
    }

    /// `profile` is given the `gc` of each request so far.
    fn answering(profile: fn(&[bool]) -> Profile) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let stand_in = Self { asked: Arc::default(), gate: Arc::default(), _turn };
        let (asked, gate) = (stand_in.asked.clone(), stand_in.gate.clone());
        let [path, ..] = channel::socket_paths(process::id());
        let _ = fs::remove_file(&path);
        let listener = UnixListener::bind(path).unwrap();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (asked, gate) = (asked.clone(), gate.clone());
                thread::spawn(move || {
                    let body = match channel::read_request(&mut BufReader::new(&stream)).unwrap() {
                        Request::Profile { gc } => {
                            asked.lock().unwrap().push(gc);
                            drop(gate.read());
                            Ok(formats::render(&profile(&asked.lock().unwrap()), Format::Pprof, None))
                        }
                        Request::Stats => Ok(serde_json::to_vec(&Stats::default()).unwrap()),
                        other => Err(format!("serve must not ask for {other:?}")),
                    };
                    channel::write_reply(&mut stream, &body)
                });
            }
        });
        stand_in
    }

    fn asked(&self) -> Vec<bool> {
        self.asked.lock().unwrap().clone()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = fs::remove_file(&channel::socket_paths(process::id())[0]);
    }
}

struct Server {
    process: Child,
    /// As it was printed.
    url: String,
    address: String,
    _totals: Option<tempfile::TempDir>,
}

impl Server {
    fn start(flags: &[&str]) -> Self {
        Self::of(process::id(), flags)
    }

    fn of(pid: u32, flags: &[&str]) -> Self {
        let totals = tempfile::tempdir().unwrap();
        let mut server = Self::launch(pid, flags, totals.path());
        server._totals = Some(totals);
        server
    }

    fn keeping_totals_in(folder: &Path) -> Self {
        Self::launch(process::id(), &[], folder)
    }

    fn launch(pid: u32, flags: &[&str], temporary: &Path) -> Self {
        let listen = if flags.contains(&"--listen") { &[][..] } else { &["--listen", "0"] };
        let mut command = Command::new(HEAPMON);
        command.args(["serve", &pid.to_string()]).args(listen).args(flags).env("TMPDIR", temporary);
        let mut process = command.env_remove("HEAPMON_TOKEN").stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = line.strip_prefix("Serving on ").unwrap().to_owned();
        Self { process, address: url.split('/').nth(2).unwrap().to_owned(), url, _totals: None }
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream
    }

    /// Further headers may follow the host's name.
    fn exchange(&self, method_and_path: &str, host: &str) -> Vec<u8> {
        let mut stream = self.connect();
        stream.write_all(format!("{method_and_path} HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes()).unwrap();
        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();
        response
    }

    /// The status, and the whole response as text.
    fn send(&self, method_and_path: &str, host: &str) -> (u16, String) {
        let response = String::from_utf8_lossy(&self.exchange(method_and_path, host)).into_owned();
        (response[9..12].parse().unwrap(), response)
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.send(&format!("GET {path}"), &self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn a_crowd_shares_profiles_and_a_stuck_jvm_holds_up_nothing_else() {
    let (agent, server) = (StandIn::start(), Server::start(&[]));
    let mut silent_client = server.connect();
    let (sender, statuses) = mpsc::channel();
    thread::scope(|scope| {
        let stuck = agent.gate.write().unwrap();
        for _ in 0..12 {
            scope.spawn(|| sender.send(server.get("/debug/pprof/heap").0));
        }
        assert_eq!(statuses.iter().take(4).collect::<Vec<_>>(), [429; 4]);
        let (status, metrics) = server.get("/metrics");
        assert!(status == 200 && metrics.contains(&format!("heapmon_up{{pid=\"{}\"}} 0", process::id())), "{metrics}");
        assert!(silent_client.read_to_end(&mut Vec::new()).is_ok(), "a client that sends nothing is dropped");
        assert_eq!(agent.asked().len(), 1);

        drop(stuck);
        assert_eq!(statuses.iter().take(8).collect::<Vec<_>>(), [200; 8]);
    });
    assert!(agent.asked().len() <= 2, "{:?}", agent.asked());
}

#[test]
fn what_is_refused_never_reaches_the_jvm() {
    let (agent, server) = (StandIn::start(), Server::start(&[]));
    for (path, expected, cause) in [
        ("/debug/pprof/heap?gc=1", 403, "--allow-gc"),
        ("/debug/pprof/heap?seconds=601", 400, "from 1 to 600"),
        ("/debug/pprof/allocs?seconds=-1", 400, "from 1 to 600"),
        ("/report.json?gc=1", 403, "--allow-gc"),
        ("/?seconds=5", 400, "takes only pid"),
        ("/metrics?pid=%3Cb%3E", 400, "pid must be a whole number"),
        ("/?pid=4294967295", 404, "is not served"),
        ("/debug/pprof/profile", 404, "/debug/pprof/heap"),
    ] {
        let (status, response) = server.get(path);
        assert!(status == expected && response.contains(cause), "{path}: {response}");
    }
    assert_eq!(server.send("GET /", "rebound.example").0, 403);
    assert_eq!(server.send("POST /debug/pprof/heap", "localhost").0, 405);
    assert_eq!(agent.asked(), [false; 0]);
}

#[test]
fn a_collection_takes_both_the_flag_and_the_parameter() {
    let (agent, server) = (StandIn::start(), Server::start(&["--allow-gc"]));
    for path in ["/", "/metrics?gc=1", "/debug/pprof/heap?gc=0&seconds=", "/debug/pprof/heap?gc=1"] {
        assert_eq!(server.get(path).0, 200, "{path}");
    }
    assert_eq!(server.get("/?gc=1").0, 400, "another site may link to this");
    assert_eq!(agent.asked(), [false, false, false, true]);
}

#[test]
fn a_port_that_is_taken_is_named_with_the_remedy() {
    let (_agent, taken) = (StandIn::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    let output =
        Command::new(HEAPMON).args(["serve", &process::id().to_string(), "--listen", &address]).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && message.contains(&address) && message.contains("--listen"), "{message}");
}
