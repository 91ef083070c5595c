//! The command's end of the channel to the agent. It never signals a process or loads anything into one.

use std::io::{BufReader, ErrorKind};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use heapmon_model::channel::{self, ANSWER_TIMEOUT, ChannelError, Request};
use heapmon_model::pins::Pins;
use heapmon_model::profile::{Profile, State, Stats};
use heapmon_model::units::human_millis;
use heapmon_reports::formats::read_pprof;

use super::hotspot::Jvm;
use super::process::{ForeignSocket, Process};
use crate::os::Stream;

/// The agent in one process. Once that has exited every request fails, whichever process gets its pid.
#[derive(Debug, Clone)]
pub struct Agent {
    pub process: Process,
}

impl Agent {
    /// Finds the process, and does not contact it yet.
    pub fn of(pid: u32) -> Result<Self> {
        Ok(Self { process: Process::of(pid)? })
    }

    /// Returns the reply's body.
    pub fn ask(&self, request: &Request) -> Result<Vec<u8>> {
        self.converse(request).map(|(body, _)| body)
    }

    /// The agent holds its samples for a heap dump until the stream is dropped.
    pub fn pin(&self) -> Result<(Pins, Stream)> {
        let (body, stream) = self.converse(&Request::Pin)?;
        let cannot_read = || format!("cannot read the samples of JVM {}", self.process.pid);
        Ok((serde_json::from_slice(&body).with_context(cannot_read)?, stream))
    }

    fn converse(&self, request: &Request) -> Result<(Vec<u8>, Stream)> {
        let (pid, timeout) = (self.process.pid, request.timeout());
        let mut stream = self.connect(timeout)?.ok_or_else(|| self.why_absent())?;
        // An agent that turns a request away may close its end first, and has still said why.
        let sent = channel::write_request(&mut stream, request);
        let body = channel::read_reply(&mut BufReader::new(&stream));
        body.map(|body| (body, stream)).map_err(|error| match (error, sent) {
            (ChannelError::Io(_), Err(error)) | (ChannelError::Io(error), _) => self.why_silent(error, timeout),
            (ChannelError::Refused(_), _) if self.lacks_samples_for(request) => {
                anyhow!("JVM {pid} has the agent, and has not sampled yet; start with `heapmon attach {pid}`")
            }
            (error, _) => anyhow!("JVM {pid}: {error}"),
        })
    }

    pub fn profile(&self, gc: bool) -> Result<Profile> {
        let body = self.ask(&Request::Profile { gc })?;
        read_pprof(&body).with_context(|| format!("cannot read the profile of JVM {}", self.process.pid))
    }

    /// For the requests whose answer is the agent's stats.
    pub fn command(&self, request: &Request) -> Result<Stats> {
        let body = self.ask(request)?;
        serde_json::from_slice(&body).with_context(|| format!("cannot read the stats of JVM {}", self.process.pid))
    }

    pub fn is_listening(&self) -> Result<bool> {
        Ok(self.connect(ANSWER_TIMEOUT)?.is_some())
    }

    fn connect(&self, timeout: Duration) -> Result<Option<Stream>> {
        let process = self.process.refreshed()?;
        process.check_reachable()?;
        let (paths, mut taken) = (channel::socket_paths(process.own_pid), Vec::new());
        for path in &paths {
            match process.connect(path.trim_start_matches("/tmp/"), timeout) {
                Ok(None) => {}
                Err(error) if error.is::<ForeignSocket>() => taken.push(error),
                found => return found,
            }
        }
        // With a name left, the agent listens there once it is attached.
        if taken.len() == paths.len() { Err(taken.swap_remove(0)) } else { Ok(None) }
    }

    fn lacks_samples_for(&self, request: &Request) -> bool {
        !matches!(request, Request::Start { .. } | Request::Stats)
            && self.command(&Request::Stats).is_ok_and(|stats| stats.state == State::Paused)
    }

    fn why_absent(&self) -> anyhow::Error {
        let pid = self.process.pid;
        let no_agent = || anyhow!("no agent is listening in JVM {pid}; start it with `heapmon attach {pid}`");
        Jvm::of(self.process.clone()).err().unwrap_or_else(no_agent)
    }

    fn why_silent(&self, error: std::io::Error, timeout: Duration) -> anyhow::Error {
        let pid = self.process.pid;
        match (self.process.refreshed(), error.kind()) {
            (Err(exited), _) => exited,
            (_, ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                let time = human_millis(timeout.as_millis() as u64);
                anyhow!("JVM {pid} did not answer within {time}; it may be paused or overloaded, so try again later")
            }
            _ => anyhow!("JVM {pid} broke off its answer ({error}); it may be exiting"),
        }
    }
}
