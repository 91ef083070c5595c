//! The HTML report, the newer figures that it fetches, and what it says when there are none.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use heapmon_model::profile::Profile;
use heapmon_reports::html::{self, Served, Trouble};

use super::fleet;
use super::target::{Answer, Target};

/// Each holds a profile.
const MAX_REMEMBERED: usize = 8;

pub struct Pages {
    can_collect: bool,
    /// The last that each address showed, so that a reload after the JVM's end still has it. Oldest first.
    remembered: Mutex<VecDeque<Figures>>,
}

#[derive(Clone)]
struct Figures {
    /// The address's parameter.
    pid: Option<u32>,
    pids: Vec<u32>,
    profile: Arc<Profile>,
    taken: Instant,
}

/// What one request gets.
pub struct Page {
    profile: Option<Arc<Profile>>,
    served: Served,
}

impl Pages {
    pub fn new(can_collect: bool) -> Self {
        Self { can_collect, remembered: Mutex::default() }
    }

    pub fn has_shown(&self, pid: Option<u32>) -> bool {
        self.last(pid).is_some()
    }

    /// `answers` are those of `jvms`, which `pid` has chosen.
    pub fn page(&self, pid: Option<u32>, jvms: &[Arc<Target>], answers: Vec<Answer>) -> Page {
        let pids = jvms.iter().zip(&answers).filter(|(_, answer)| answer.is_ok()).map(|(jvm, _)| jvm.pid()).collect();
        let (figures, trouble) = match fleet::add_up(jvms, answers) {
            Ok(profile) => (Some(self.remember(Figures { pid, pids, profile, taken: Instant::now() })), None),
            Err(cause) => {
                let last = self.last(pid);
                let trouble = trouble(jvms, last.as_ref().map_or(&[], |last| &last.pids), &cause);
                (last, Some(trouble))
            }
        };
        let age_millis = figures.as_ref().map_or(0, |figures| figures.taken.elapsed().as_millis() as u64);
        let (profile, pids) = figures.map(|figures| (figures.profile, figures.pids)).unzip();
        let served = Served { pids: pids.unwrap_or_default(), can_collect: self.can_collect, age_millis, trouble };
        Page { profile, served }
    }

    fn last(&self, pid: Option<u32>) -> Option<Figures> {
        self.remembered.lock().unwrap_or_else(PoisonError::into_inner).iter().find(|last| last.pid == pid).cloned()
    }

    fn remember(&self, figures: Figures) -> Figures {
        let mut remembered = self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        remembered.retain(|last| last.pid != figures.pid);
        if remembered.len() == MAX_REMEMBERED {
            remembered.pop_front();
        }
        remembered.push_back(figures.clone());
        figures
    }
}

/// A JVM that `--all` found is no longer among `jvms` once it has exited, but it is in `last_shown`.
fn trouble(jvms: &[Arc<Target>], last_shown: &[u32], cause: &str) -> Trouble {
    let pids = if jvms.is_empty() { last_shown.to_vec() } else { jvms.iter().map(|jvm| jvm.pid()).collect() };
    let ended = !pids.is_empty() && jvms.iter().all(|jvm| jvm.has_exited());
    let cause = match &pids[..] {
        [] => "No JVM with the agent is running yet.".to_owned(),
        [pid] if ended => format!("JVM {pid} has exited."),
        _ if ended => format!("All {} JVMs have exited.", pids.len()),
        _ => format!("There are no new figures: {cause}."),
    };
    Trouble { ended, cause }
}

impl Page {
    pub fn has_figures(&self) -> bool {
        self.profile.is_some()
    }

    pub fn html(&self) -> String {
        html::render_served(self.profile.as_deref().unwrap_or(&Profile::default()), &self.served)
    }

    /// An open page has the last figures already.
    pub fn update(&self) -> String {
        html::render_update(self.profile.as_deref().filter(|_| self.served.trouble.is_none()), &self.served)
    }
}
