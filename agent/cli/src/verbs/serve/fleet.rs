//! Which JVMs are served, and their profiles taken together.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use heapmon_model::channel::Request;
use heapmon_model::profile::Profile;
use heapmon_model::units::human_millis;
use heapmon_reports::report::{Merger, delta};
use tokio::task::JoinSet;

use super::target::{Answer, Target};
use crate::jvm::Agent;

const MAX_JVMS: usize = 64;
/// In `java … & heapmon serve $!` the agent is not listening yet.
const START_PATIENCE: Duration = Duration::from_secs(3);

pub struct Fleet {
    jvms: Mutex<Vec<Arc<Target>>>,
    discovers: bool,
}

impl Fleet {
    /// Fails unless every one of them answers.
    pub fn of(pids: &[u32]) -> Result<Self> {
        let pids = BTreeSet::from_iter(pids);
        ensure!(pids.len() <= MAX_JVMS, "one server takes at most {MAX_JVMS} JVMs; start several");
        let jvms = pids.into_iter().map(|&pid| Ok(Arc::new(Target::new(answering_agent(pid)?))));
        Ok(Self { jvms: Mutex::new(jvms.collect::<Result<_>>()?), discovers: false })
    }

    pub fn all() -> Self {
        Self { jvms: Mutex::default(), discovers: true }
    }

    pub fn discovers(&self) -> bool {
        self.discovers
    }

    /// The user whose JVMs these all are. There is none where more may be found.
    pub fn sole_owner(&self) -> Option<u32> {
        let jvms = self.jvms.lock().unwrap_or_else(PoisonError::into_inner);
        let users = BTreeSet::from_iter(jvms.iter().map(|jvm| jvm.agent.process.uid));
        users.first().copied().filter(|_| users.len() == 1 && !self.discovers)
    }

    /// JVMs that were named stay here after they exit. Those that were found do not.
    pub fn current(&self) -> Result<Vec<Arc<Target>>, String> {
        let mut jvms = self.jvms.lock().unwrap_or_else(PoisonError::into_inner);
        if self.discovers {
            jvms.retain(|jvm| !jvm.has_exited());
            for found in crate::jvm::list().into_iter().filter(|found| found.agent_library.is_some()) {
                let agent = Agent { process: found.process };
                let is_new = jvms.iter().all(|jvm| jvm.pid() != agent.process.pid);
                // A failed attach leaves the library loaded and silent.
                if is_new && agent.is_listening().unwrap_or(false) {
                    jvms.push(Arc::new(Target::new(agent)));
                }
            }
        }
        if jvms.len() > MAX_JVMS {
            return Err(format!("more than {MAX_JVMS} JVMs have the agent; give each server a list of pids"));
        }
        Ok(jvms.clone())
    }
}

fn answering_agent(pid: u32) -> Result<Agent> {
    let deadline = Instant::now() + START_PATIENCE;
    loop {
        let agent = Agent::of(pid)?;
        match agent.command(&Request::Stats) {
            Err(_) if Instant::now() < deadline => thread::sleep(Duration::from_millis(100)),
            outcome => return outcome.map(|_| agent),
        }
    }
}

/// Asks all at once. The answers are in the order of `jvms`.
pub async fn ask_all(jvms: &[Arc<Target>], gc: bool, patience: Duration) -> Vec<Answer> {
    let mut asking = JoinSet::new();
    for (index, jvm) in jvms.iter().cloned().enumerate() {
        asking.spawn(async move {
            let late = |_| {
                Err(format!("JVM {} did not answer within {}", jvm.pid(), human_millis(patience.as_millis() as u64)))
            };
            (index, tokio::time::timeout(patience, jvm.profile(gc)).await.unwrap_or_else(late))
        });
    }
    let mut answers = asking.join_all().await;
    answers.sort_by_key(|&(index, _)| index);
    answers.into_iter().map(|(_, answer)| answer).collect()
}

/// What happened in each JVM between two rounds of answers.
pub fn changes(earlier: Vec<Answer>, later: Vec<Answer>) -> Vec<Answer> {
    let change = |(earlier, later): (Answer, Answer)| {
        delta(&*earlier?, &*later?).map(Arc::new).map_err(|error| error.to_string())
    };
    earlier.into_iter().zip(later).map(change).collect()
}

/// The profiles that a sum is made of.
pub struct Addends {
    pub profiles: Vec<Arc<Profile>>,
    /// Which JVMs they are from, and which are left out. There are none if only one was asked.
    pub notes: Vec<String>,
}

/// Those of the JVMs that still run and have sampled. If one of them gave no answer a sum would be wrong.
pub fn addends(jvms: &[Arc<Target>], answers: Vec<Answer>) -> Result<Addends, String> {
    if let [only] = &answers[..] {
        return Ok(Addends { profiles: vec![only.clone()?], notes: Vec::new() });
    }
    let (mut profiles, [mut running, mut exited, mut paused]) = (Vec::new(), <[Vec<String>; 3]>::default());
    for (jvm, answer) in jvms.iter().zip(answers) {
        let list = match answer {
            Err(_) if jvm.has_exited() => &mut exited,
            Err(_) if jvm.is_paused() => &mut paused,
            answer => {
                profiles.push(answer?);
                &mut running
            }
        };
        list.push(jvm.pid().to_string());
    }
    let nothing = if paused.is_empty() { "no JVM with the agent is running" } else { "no JVM has sampled yet" };
    let first = running.first().ok_or(nothing)?;
    let mut notes =
        vec![format!("It covers pid {}. For one alone, add ?pid={first} to the address.", running.join(", "))];
    let left_out = [("having exited", exited), ("not having sampled yet", paused)].into_iter();
    let left_out = left_out.filter(|(_, pids)| !pids.is_empty());
    notes.extend(left_out.map(|(why, pids)| format!("Left out, {why}: pid {}.", pids.join(", "))));
    Ok(Addends { profiles, notes })
}

pub fn add_up(jvms: &[Arc<Target>], answers: Vec<Answer>) -> Answer {
    if let [only] = &answers[..] {
        return only.clone();
    }
    let (Addends { profiles, notes }, mut sum) = (addends(jvms, answers)?, Merger::default());
    profiles.iter().for_each(|profile| sum.add(Profile::clone(profile)));
    let mut sum = sum.finish();
    sum.meta.notes.extend(notes);
    Ok(Arc::new(sum))
}
