//! Where the JVMs of one run leave their profiles, and how those get the names that the user asked for.
//!
//! They land beside the output, under a prefix of their own, rather than in a temporary folder. So if a JVM outlives
//! the command, or the command is killed, the profile still turns up where the user will look.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use heapmon_model::placeholders;
use heapmon_model::profile::{Profile, View};
use heapmon_reports::formats::{check_writable, with_suffix};

use crate::bundle::{fits_in_options, link_to};
use crate::output::{save, write_error};
use crate::source::load_quietly;

pub struct Landing {
    folder: PathBuf,
    prefix: String,
}

/// One JVM's profile.
pub struct Landed {
    pub profile: Profile,
    pub files: Vec<PathBuf>,
}

impl Landing {
    /// Also makes sure, before the program runs, that `output` can be written.
    pub fn beside(output: &Path) -> Result<Self> {
        check_writable(output).map_err(|error| write_error(output, error))?;
        // A file that is mounted into a read-only folder can be written, and nothing beside it.
        Self::inside(std::path::absolute(output)?.with_file_name(""))
            .or_else(|error| Self::inside(std::env::temp_dir()).map_err(|_| write_error(output, error)))
    }

    fn inside(folder: PathBuf) -> std::io::Result<Self> {
        let create = |path: &Path| fs::File::create_new(path);
        let probe = tempfile::Builder::new().prefix("heapmon-").suffix("-").make_in(&folder, create)?;
        let prefix = probe.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { folder, prefix })
    }

    /// For the agent's `file` option.
    pub fn pattern(&self) -> PathBuf {
        self.folder.join(format!("{}%p.pb.gz", self.prefix))
    }

    /// Saves what has landed under the names in `outputs`. The JVM that allocated most comes first.
    ///
    /// It alone gets a name that has no `%p` as it is: the others get their pid added.
    pub fn collect(&self, outputs: &[PathBuf], view: Option<View>) -> Result<Vec<Landed>> {
        let files = self.files()?;
        let mut latest: BTreeMap<_, Profile> = BTreeMap::new();
        for file in &files {
            let profile = load_quietly(file, false)?;
            let kept = latest.entry(profile.meta.pid).or_default();
            if (profile.meta.started_unix_millis, profile.meta.duration_millis)
                >= (kept.meta.started_unix_millis, kept.meta.duration_millis)
            {
                *kept = profile;
            }
        }
        let mut profiles: Vec<Profile> = latest.into_values().collect();
        profiles.sort_by_cached_key(|profile| std::cmp::Reverse(profile.total(View::Alloc).bytes as u64));

        let mut all = Vec::new();
        for profile in profiles {
            let names = outputs.iter().map(|output| name_for(output, profile.meta.pid, all.is_empty()));
            let kept = || format!("the profiles stay in {}*", self.folder.join(&self.prefix).display());
            let files = names.map(|name| save(&profile, &name, view).with_context(kept)).collect::<Result<_>>()?;
            all.push(Landed { profile, files });
        }
        files.iter().try_for_each(fs::remove_file)?;
        Ok(all)
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(&self.folder).with_context(|| format!("cannot read {}", self.folder.display()))?;
        let ours = entries.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(&self.prefix));
        Ok(ours.map(|entry| entry.path()).collect())
    }
}

fn name_for(output: &Path, pid: u32, is_largest: bool) -> PathBuf {
    let pattern = output.file_name().unwrap_or_default().to_string_lossy();
    let fill = |pid: &str| placeholders::fill(&pattern, pid, "%t", &placeholders::host_name());
    let name = fill(&pid.to_string());
    let path = output.with_file_name(&name);
    if !is_largest && name == fill("") { with_suffix(&path, &format!("-{pid}")) } else { path }
}

/// Absolute, since a launcher may change folder, and free of what `-agentpath` would misread.
pub fn path_for_agent(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path)?;
    let (folder, name) = (absolute.with_file_name(""), absolute.file_name().unwrap_or_default().to_string_lossy());
    ensure!(!name.contains([',', '"']), "the agent cannot take a comma or a quote in the name {name}; choose another");
    let folder = if fits_in_options(&folder) { folder } else { link_to(&folder)? };
    Ok(folder.join(&*name).display().to_string())
}
