//! Drives a headless Chromium over its debugging pipe, with real pointer and key events.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(180);

/// Chromium reads commands from descriptor 3 and answers on 4. It refuses to start as root with its sandbox.
const LAUNCH: &str = r#"[ "$(id -u)" != 0 ] || set -- "$@" --no-sandbox; exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
                     --disable-background-networking --disable-component-update --disable-sync";

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    folder: TempDir,
    session: Option<Value>,
    last_id: u64,
    events: Vec<Value>,
}

/// Runs `test` on a page, and then fails if the page logged anything, threw, or asked for anything but itself.
pub fn with_page(html: &str, test: impl FnOnce(&mut Browser)) {
    with_browser(|browser| {
        browser.open(html);
        test(browser);
    });
}

/// As [`with_page`], for a test that opens its own.
pub fn with_browser(test: impl FnOnce(&mut Browser)) {
    // One browser at a time is as fast on a small machine, and much lighter.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(mut browser) = Browser::start() else {
        assert!(env::var("CI").as_deref() != Ok("true"), "chromium is not on PATH");
        // The test runner swallows what the print macros write.
        return std::io::stderr().write_all(b"skipped: chromium is not on PATH\n").unwrap();
    };
    test(&mut browser);
    browser.settle();
    let complaints: Vec<_> = browser.events.iter().filter(|event| is_complaint(event)).collect();
    assert!(complaints.is_empty(), "{complaints:#?}");
}

fn is_complaint(event: &Value) -> bool {
    match event["method"].as_str().unwrap() {
        "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded" => true,
        "Network.requestWillBeSent" => {
            let url = event["params"]["request"]["url"].as_str().unwrap();
            let is_served = ["http://127.0.0.1:", "http://shop.localhost:"].iter().any(|start| url.starts_with(start));
            let is_own = url.ends_with("/report.html") || is_served;
            !url.starts_with("data:") && !is_own
        }
        _ => false,
    }
}

fn read_messages(output: ChildStdout) -> Receiver<Value> {
    let (sender, receiver) = channel();
    thread::spawn(move || {
        let mut messages = BufReader::new(output).split(0).map_while(Result::ok);
        messages.try_for_each(|message| sender.send(serde_json::from_slice(&message).unwrap()))
    });
    receiver
}

impl Browser {
    fn start() -> Option<Self> {
        let names = ["chromium", "chromium-browser", "google-chrome"];
        let path = env::var_os("PATH")?;
        let program =
            env::split_paths(&path).flat_map(|dir| names.map(|name| dir.join(name))).find(|at| at.is_file())?;
        let folder = TempDir::new().unwrap();
        let mut process = Command::new("sh")
            .args(["-c", LAUNCH, "sh"])
            .arg(program)
            .args(FLAGS.split_whitespace())
            .arg(format!("--user-data-dir={}", folder.path().join("user").display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let messages = read_messages(process.stdout.take().unwrap());
        let mut browser = Self { process, messages, folder, session: None, last_id: 0, events: Vec::new() };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(1280, 1600);
        browser.prefer_scheme("light");
        Some(browser)
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        self.process.stdin.as_mut().unwrap().write_all(format!("{command}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.messages.recv_timeout(PATIENCE).expect("Chromium does not answer");
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn load(&mut self, method: &str, params: Value) {
        let seen = self.events.len();
        self.call(method, params);
        while !self.events[seen..].iter().any(|event| event["method"] == "Page.loadEventFired") {
            self.events.push(self.messages.recv_timeout(PATIENCE).expect("the page does not load"));
        }
        self.settle();
    }

    pub fn open(&mut self, html: &str) {
        let path = self.folder.path().join("report.html");
        fs::write(&path, html).unwrap();
        self.visit(&format!("file://{}", path.display()));
    }

    /// Loads an address afresh, as another tab would.
    pub fn visit(&mut self, url: &str) {
        self.load("Page.navigate", json!({"url": "about:blank"}));
        self.load("Page.navigate", json!({"url": url}));
    }

    pub fn address(&mut self) -> String {
        self.eval("location.href")
    }

    /// Presses Back for -1, and Forward for 1. It must not leave the page.
    pub fn go(&mut self, step: i32) {
        self.eval::<()>(&format!(
            "new Promise((done) => {{ addEventListener('popstate', () => done(), {{once: true}}); history.go({step}) }})"
        ));
        self.settle();
    }

    /// Waits until the text of an element that `selector` picks has `words` in it.
    #[allow(dead_code, reason = "for pages that change by themselves, which the command's tests open")]
    pub fn await_text(&mut self, selector: &str, words: &str) {
        let deadline = Instant::now() + PATIENCE;
        while !self.texts(selector).iter().any(|text| text.contains(words)) {
            assert!(Instant::now() < deadline, "{selector} has {:?}, and not {words}", self.texts(selector));
            thread::sleep(Duration::from_millis(100));
        }
    }

    /// Forgets that requests have failed, which the browser logs.
    #[allow(dead_code, reason = "as above")]
    pub fn excuse_failed_requests(&mut self) {
        self.events.retain(|event| event["params"]["entry"]["source"] != "network");
    }

    /// The id of what has the keyboard, or else its text.
    pub fn focused(&mut self) -> String {
        self.eval(
            "{ const it = document.activeElement;
               it === document.body || !it.checkVisibility() ? 'nothing' : it.id ? `#${it.id}` : it.textContent.trim() }",
        )
    }

    pub fn reload(&mut self) {
        self.load("Page.reload", json!({}));
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
        self.settle();
    }

    pub fn prefer_scheme(&mut self, scheme: &str) {
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        self.settle();
    }

    pub fn eval<T: DeserializeOwned>(&mut self, script: &str) -> T {
        let request = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let mut reply = self.call("Runtime.evaluate", request);
        assert!(reply["exceptionDetails"].is_null(), "{script}: {reply:#}");
        serde_json::from_value(reply["result"]["value"].take()).unwrap_or_else(|error| panic!("{script}: {error}"))
    }

    /// Waits until what has happened so far is painted.
    pub fn settle(&mut self) {
        self.eval::<f64>("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
    }

    /// The text of each visible element that `selector` picks.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        self.eval(&format!("{all}.filter((it) => it.checkVisibility()).map((it) => it.textContent.trim())"))
    }

    /// The point that lies `across` of the element's width from its left, and `down` pixels from its top.
    fn point(&mut self, selector: &str, across: f64, down: f64) -> (f64, f64) {
        self.eval(&format!(
            "{{ const it = document.querySelector({}); it.scrollIntoView({{block: 'nearest'}});
                const box = it.getBoundingClientRect(); [box.x + box.width * {across}, box.y + {down}] }}",
            json!(selector)
        ))
    }

    pub fn hover(&mut self, selector: &str, across: f64, down: f64) -> (f64, f64) {
        let (x, y) = self.point(selector, across, down);
        self.call("Input.dispatchMouseEvent", json!({"type": "mouseMoved", "x": x, "y": y}));
        self.settle();
        (x, y)
    }

    pub fn click_at(&mut self, selector: &str, across: f64, down: f64) {
        let (x, y) = self.hover(selector, across, down);
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}),
            );
        }
        self.settle();
    }

    pub fn click(&mut self, selector: &str) {
        self.click_at(selector, 0.5, 8.0);
    }

    /// Presses keys, given by their names with spaces between.
    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let text = match key {
                "Enter" => "\r",
                _ if key.len() == 1 => key,
                _ => "",
            };
            self.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": key, "text": text}));
            self.call("Input.dispatchKeyEvent", json!({"type": "keyUp", "key": key}));
        }
        self.settle();
    }

    /// Replaces what the search box holds.
    pub fn search(&mut self, text: &str) {
        self.eval::<()>("document.activeElement.blur()");
        self.press("/");
        self.call("Input.insertText", json!({"text": text}));
        self.settle();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Closing the pipe ends Chromium with its helper processes, unless the page has hung.
        drop(self.process.stdin.take());
        if thread::panicking() {
            let _ = self.process.kill();
        }
        let _ = self.process.wait();
    }
}
