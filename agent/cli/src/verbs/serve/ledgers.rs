//! The totals that scrapes have given, for each set of JVMs that is asked for.
//!
//! They are kept on disk too. A server that started without them could not tell folded history from new allocation.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, PoisonError};
use std::time::{Duration, UNIX_EPOCH};
use std::{env, fs};

use heapmon_model::profile::Profile;
use heapmon_reports::scrape::{Ledger, Memory, Settings};

use super::target::Target;
use crate::jvm::Process;
use crate::{bundle, output};

/// Part of each file's name. Raise it when `Ledger` changes its layout.
const LAYOUT: u32 = 1;
const KEEP_FILES_FOR: Duration = Duration::from_secs(86_400);

pub struct Ledgers {
    /// Tells this server's files from another's.
    listen: SocketAddr,
    max_label_sets: usize,
    by_name: Mutex<HashMap<String, Arc<Kept>>>,
    complaint: Once,
}

struct Kept {
    /// Empty for the sum over whichever JVMs are found.
    processes: Vec<Process>,
    ledger: Mutex<Option<Ledger>>,
}

impl Ledgers {
    pub fn new(listen: SocketAddr, max_label_sets: usize) -> Self {
        Self { listen, max_label_sets, by_name: Mutex::default(), complaint: Once::new() }
    }

    pub fn settings(&self, memory: Memory) -> Settings {
        Settings { memory, max_label_sets: self.max_label_sets }
    }

    /// `named` is empty for the sum over whichever JVMs are found.
    pub fn scrape(&self, named: &[Arc<Target>], profiles: &[Arc<Profile>], memory: Memory) -> Profile {
        let processes: Vec<_> = named.iter().map(|jvm| jvm.agent.process.clone()).collect();
        let mut hasher = DefaultHasher::new();
        (self.listen, memory).hash(&mut hasher);
        processes.iter().for_each(|process| (process.pid, process.start_ticks).hash(&mut hasher));
        let name = format!("{LAYOUT}-{:016x}", hasher.finish());

        let kept = self.kept(&name, processes);
        let mut ledger = kept.ledger.lock().unwrap_or_else(PoisonError::into_inner);
        let ledger = ledger.get_or_insert_with(|| {
            // Whatever was served at this address before is no part of these JVMs' totals.
            load(&name).filter(|saved| saved.knows_any(profiles, memory)).unwrap_or_default()
        });
        let scrape = ledger.scrape(profiles, self.settings(memory), unix_millis());
        if let Err(error) = save(&name, ledger) {
            self.complaint.call_once(|| {
                output::remark(&format!(
                    "Cannot keep the scrapes' totals in {} ({error}), so a restart of this server may have a store count \
                     some allocation twice. Set TMPDIR to a folder that it can write to.",
                    env::temp_dir().display()
                ));
            });
        }
        scrape
    }

    fn kept(&self, name: &str, processes: Vec<Process>) -> Arc<Kept> {
        let mut by_name = self.by_name.lock().unwrap_or_else(PoisonError::into_inner);
        if !by_name.contains_key(name) {
            let runs = |process: &Process| process.refreshed().is_ok();
            by_name.retain(|_, kept| kept.processes.is_empty() || kept.processes.iter().any(runs));
            let _ = folder().and_then(|folder| remove_old_files(&folder));
        }
        by_name.entry(name.to_owned()).or_insert_with(|| Arc::new(Kept { processes, ledger: Mutex::default() })).clone()
    }
}

pub fn unix_millis() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

fn folder() -> io::Result<PathBuf> {
    bundle::own_folder_in(&env::temp_dir(), "scrapes")
}

/// A file that a crash has damaged counts as missing.
fn load(name: &str) -> Option<Ledger> {
    postcard::from_bytes(&fs::read(folder().ok()?.join(name)).ok()?).ok().filter(Ledger::is_sound)
}

fn save(name: &str, ledger: &Ledger) -> io::Result<()> {
    let folder = folder()?;
    // Only its owner can read a temporary file.
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    file.write_all(&postcard::to_stdvec(ledger).map_err(io::Error::other)?)?;
    Ok(file.persist(folder.join(name)).map(drop)?)
}

fn remove_old_files(folder: &Path) -> io::Result<()> {
    for file in fs::read_dir(folder)?.flatten() {
        if file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEEP_FILES_FOR) {
            fs::remove_file(file.path())?;
        }
    }
    Ok(())
}
