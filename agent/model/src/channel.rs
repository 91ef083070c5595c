//! What the command and the agent say to each other over the agent's Unix socket.
//!
//! A connection carries one request and one reply. The request is a line of JSON. The reply is a line of JSON and
//! then as many bytes of body as that line announces.

use std::io::{self, BufRead, Read, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Raised only when an older peer could no longer be understood. New requests and fields do not raise it.
pub const PROTOCOL: u32 = 1;
pub const MAX_LINE_BYTES: u64 = 128 << 10;
pub const MAX_BODY_BYTES: u64 = 1 << 30;

/// How long the agent waits for a request to arrive, and for the command to take a part of the reply.
pub const READ_LIMIT: Duration = Duration::from_secs(2);
pub const WRITE_LIMIT: Duration = Duration::from_secs(10);
/// How long it waits for the JVM: to do a job, to sweep before a profile, and to collect a very large heap.
pub const JOB_LIMIT: Duration = Duration::from_secs(20);
pub const SWEEP_LIMIT: Duration = Duration::from_secs(5);
pub const COLLECTION_LIMIT: Duration = Duration::from_secs(560);
/// How long it holds its samples for a command that neither has them dumped nor hangs up.
pub const PIN_LIMIT: Duration = Duration::from_secs(30);
/// The command waits so much longer, so that the agent can still say why it gave up.
const GRACE: Duration = Duration::from_secs(40);
/// How long the command waits for any answer that needs no collection.
pub const ANSWER_TIMEOUT: Duration = JOB_LIMIT.saturating_add(GRACE);

/// Where the agent may listen, as its own process sees the file system and its pid. It takes the first that is free: another
/// user's killed JVM may have had this pid, and a JVM in another pid namespace may have it now.
pub fn socket_paths(own_pid: u32) -> [String; 4] {
    ["", ".1", ".2", ".3"].map(|suffix| format!("/tmp/.heapmon-{own_pid}{suffix}"))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "verb", rename_all = "kebab-case")]
pub enum Request {
    /// Begins afresh. Each item is one `key=value`, so a value may hold commas. The body is `Stats` as JSON.
    Start { items: Vec<String> },
    /// Changes `interval`, `native` or `native-interval` while sampling. The body is `Stats` as JSON.
    Set { items: Vec<String> },
    /// The body is `Stats` as JSON.
    Stop,
    /// The body is `Stats` as JSON.
    Stats,
    /// The body is a pprof file.
    Profile { gc: bool },
    /// Holds the live samples so that a heap dump shows them, until the connection ends. The body is `Pins` as JSON.
    Pin,
    /// Remembers the native totals of this moment, for later profiles to be compared with. The body is empty.
    NativeBaseline,
}

impl Request {
    /// How long the command waits for the answer.
    pub fn timeout(&self) -> Duration {
        match self {
            Self::Profile { gc: true } => COLLECTION_LIMIT + GRACE,
            _ => ANSWER_TIMEOUT,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ChannelError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("the message is not one that heapmon {version} knows ({0})", version = env!("CARGO_PKG_VERSION"))]
    Malformed(String),
    #[error(
        "heapmon {theirs} is at the other end, and this is heapmon {ours}; use the command that came with the agent",
        ours = env!("CARGO_PKG_VERSION")
    )]
    OtherVersion { theirs: String },
    /// The agent understood the request, and says why it did not carry it out.
    #[error("{0}")]
    Refused(String),
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    protocol: u32,
    version: String,
    message: T,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ReplyHead {
    BodyBytes(u64),
    Error(String),
}

pub fn write_request(out: &mut impl Write, request: &Request) -> io::Result<()> {
    write_line(out, request)
}

pub fn read_request(input: &mut impl BufRead) -> Result<Request, ChannelError> {
    read_line(input)
}

pub fn write_reply(out: &mut impl Write, reply: &Result<Vec<u8>, String>) -> io::Result<()> {
    match reply {
        Ok(body) => write_line(out, &ReplyHead::BodyBytes(body.len() as u64)).and_then(|()| out.write_all(body)),
        Err(message) => write_line(out, &ReplyHead::Error(message.clone())),
    }
}

/// Returns the reply's body.
pub fn read_reply(input: &mut impl BufRead) -> Result<Vec<u8>, ChannelError> {
    let length = match read_line(input)? {
        ReplyHead::Error(message) => return Err(ChannelError::Refused(message)),
        ReplyHead::BodyBytes(length @ ..=MAX_BODY_BYTES) => length,
        ReplyHead::BodyBytes(length) => return Err(ChannelError::Malformed(format!("a body of {length} bytes"))),
    };
    let mut body = Vec::new();
    if input.take(length).read_to_end(&mut body)? as u64 != length {
        return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
    }
    Ok(body)
}

fn write_line(out: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let envelope = Envelope { protocol: PROTOCOL, version: env!("CARGO_PKG_VERSION").to_owned(), message };
    let mut line = serde_json::to_vec(&envelope)?;
    line.push(b'\n');
    out.write_all(&line)
}

fn read_line<T: for<'de> Deserialize<'de>>(input: &mut impl BufRead) -> Result<T, ChannelError> {
    let mut line = Vec::new();
    if input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
        return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
    }
    let malformed = |error: serde_json::Error| ChannelError::Malformed(error.to_string().chars().take(200).collect());
    let envelope: Envelope<serde_json::Value> = serde_json::from_slice(&line).map_err(malformed)?;
    if envelope.protocol != PROTOCOL {
        return Err(ChannelError::OtherVersion { theirs: envelope.version.escape_debug().take(40).collect() });
    }
    serde_json::from_value(envelope.message).map_err(malformed)
}
