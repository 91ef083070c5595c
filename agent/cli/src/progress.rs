//! Signs of life during long waits. They are drawn on stderr, and only if that is a terminal.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const TICK: Duration = Duration::from_millis(100);
/// Work that is done sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(400);

/// Runs `work` under a spinner.
pub fn while_waiting<T>(message: &str, work: impl FnOnce() -> T) -> T {
    let (running, finished) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let spinner = styled(ProgressBar::new_spinner(), "{spinner} {msg} ({elapsed})");
            let mut pause = PATIENCE;
            while finished.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                spinner.set_message(heapmon_reports::report::visible(message).into_owned());
                spinner.tick();
                pause = TICK;
            }
        });
        let _running = running;
        work()
    })
}

/// A bar of `steps` steps, which clears itself when dropped.
pub fn bar(message: &'static str, steps: u64) -> ProgressBar {
    styled(ProgressBar::new(steps), "{msg} {bar:30} {eta} left").with_message(message)
}

/// Runs `work`, which says what it is doing and what part of all is done, under a bar.
pub fn in_stages<T>(work: impl FnOnce(&(dyn Fn(&'static str, f64) + Sync)) -> T) -> T {
    const STEPS: u64 = 1000;
    let bar = styled(ProgressBar::new(STEPS), "{bar:30} {percent:>3}% {msg}");
    work(&|stage, done| {
        if bar.message() != stage {
            bar.set_message(stage);
        }
        bar.set_position((done * STEPS as f64) as u64);
    })
}

/// Sleeps under a bar.
pub fn sleep(message: &'static str, duration: Duration) {
    let bar = bar(message, duration.as_millis() as u64);
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        thread::sleep(left.min(TICK));
        bar.set_position(start.elapsed().as_millis() as u64);
    }
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
