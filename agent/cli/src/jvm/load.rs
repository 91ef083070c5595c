//! Loading the agent into a running JVM.

use std::fs::File;
use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};
use heapmon_model::channel::ANSWER_TIMEOUT;

use super::attach::Attach;
use super::fit;
use super::hotspot::{AgentLibrary, Jvm};
use super::process::Process;
use crate::bundle::AGENT;
use crate::os;

const WITHOUT_ATTACHING: &str = "restart it under `heapmon run`, or with -agentpath";

/// Afterwards the agent listens, and does not sample yet.
pub fn load_agent(process: &Process) -> Result<()> {
    let attach = Attach::to(process, WITHOUT_ATTACHING)?;
    attach.jvm.check_version()?;
    let library = Library::for_jvm(&attach.jvm)?;
    let reply = attach.send("load", [&library.path, "true", "paused"], ANSWER_TIMEOUT)?;
    check_reply(&reply).with_context(|| format!("JVM {} did not load the agent", process.pid))
}

/// The agent's library, under a name that the JVM can open.
struct Library {
    path: String,
    _open: Option<File>,
}

impl Library {
    fn for_jvm(jvm: &Jvm) -> Result<Self> {
        // A copy at another path would be a second agent. Loading the same one again makes it listen again.
        match &jvm.agent_library {
            Some(AgentLibrary::At(path)) => return Ok(Self { path: path.clone(), _open: None }),
            Some(AgentLibrary::Unknown) => {
                bail!("JVM {} has the agent, whose socket is gone; try again in 5 seconds", jvm.process.pid)
            }
            None => fit::check_running(jvm, AGENT.bytes)?,
        }
        let process = &jvm.process;
        let mut failures = Vec::new();
        for place in ["/tmp", "/var/tmp"] {
            match process.folder(place).and_then(|folder| process.as_owner(|| AGENT.unpack_in(&folder))) {
                Ok(path) => return Ok(Self { path: format!("{place}/{}", path.display()), _open: None }),
                Err(error) => failures.push(format!("{place}: {error}")),
            }
        }
        ensure!(
            os::own_user() == process.uid && process.shares_pid_namespace(),
            "there is no safe place for the agent in the file system of JVM {} ({}); run heapmon as the JVM's user, \
             inside its container",
            process.pid,
            failures.join("; ")
        );
        Self::in_memory().context("cannot hand the agent to the JVM")
    }

    /// For a container with a read-only root and a /tmp that anyone may rearrange, as is common in Kubernetes.
    fn in_memory() -> io::Result<Self> {
        let (mut file, path) = os::file_in_memory(AGENT.name)?;
        file.write_all(AGENT.bytes)?;
        Ok(Self { path, _open: Some(file) })
    }
}

fn check_reply(reply: &str) -> Result<()> {
    match reply.replace('\n', " ").as_str() {
        "return code: 0" => Ok(()),
        "" => bail!("it refused the request; its stderr may say why"),
        said if said.contains("EnableDynamicAgentLoading") => {
            bail!("it runs with -XX:-EnableDynamicAgentLoading; drop that flag, or {WITHOUT_ATTACHING}")
        }
        said if said.starts_with("return code") => {
            bail!("the agent refused to start ({said}); the JVM's stderr says why")
        }
        said => bail!("{said}; the agent needs a JVM for the processor and the C library that heapmon was built for"),
    }
}

#[cfg(test)]
mod tests {
    use super::check_reply;

    #[test]
    fn only_a_zero_return_code_is_success() {
        let cause = |reply| check_reply(reply).unwrap_err().to_string();
        assert!(check_reply("return code: 0").is_ok());
        assert!(cause("return code: -1").contains("stderr"));
        assert!(cause("/tmp/libheapmon.so was not loaded.\nwrong ELF class\n").contains("wrong ELF class"));
        assert!(cause("").contains("refused"));
    }
}
