//! Where a process's memory cgroup is mounted.
//!
//! The kernel writes both a process's cgroup and the root of a mount as the reader's cgroup namespace sees them, in
//! whichever process's files they are read. So the two can be compared, even where both begin with `/..`.

use std::path::{Component, Path, PathBuf};

use super::level::Version;
use crate::kernel_files::read;

#[derive(PartialEq)]
pub struct Membership {
    pub version: Version,
    path: PathBuf,
}

/// The cgroup `root` is the folder `mount`, and the process is in `path` beneath both.
pub struct Place {
    pub mount: PathBuf,
    pub root: PathBuf,
    pub path: PathBuf,
}

impl Membership {
    /// From a line such as `4:memory:/a/b` of version 1, or else `0::/a/b` of version 2.
    pub fn of(proc: &Path, process: &str) -> Option<Self> {
        let text = read(&proc.join(process).join("cgroup"))?;
        let lines = || text.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let first = lines().find(|(controllers, _)| has_memory(controllers)).map(|(_, path)| (Version::One, path));
        let second = || lines().find(|(controllers, _)| controllers.is_empty()).map(|(_, path)| (Version::Two, path));
        first.or_else(second).map(|(version, path)| Self { version, path: path.into() })
    }

    /// Best first. The reader's mounts may show cgroups above those that a container sees.
    pub fn places(&self, proc: &Path, process: &str) -> impl Iterator<Item = Place> {
        let viewers = ["self"].into_iter().chain((process != "self").then_some(process));
        let listed = viewers.flat_map(move |viewer| self.mounted(&proc.join(viewer)));
        listed.chain(std::iter::once_with(move || self.usual_place(proc)).flatten())
    }

    fn mounted(&self, viewer: &Path) -> Vec<Place> {
        let mountinfo = read(&viewer.join("mountinfo")).unwrap_or_default();
        let mut mounts: Vec<(PathBuf, PathBuf)> = Vec::new();
        for (root, point) in mountinfo.lines().filter_map(|line| self.root_and_point(line)) {
            // A later mount hides an earlier one.
            mounts.retain(|(_, earlier)| *earlier != point);
            mounts.push((root, point));
        }
        mounts.sort_by_key(|(root, _)| root.components().count());
        let place = |(root, point): (PathBuf, PathBuf)| {
            let (mount, path) = (viewer.join("root").join(beneath(&point, "/")?), beneath(&self.path, &root)?);
            Some(Place { mount, root, path })
        };
        mounts.into_iter().filter_map(place).collect()
    }

    fn root_and_point(&self, line: &str) -> Option<(PathBuf, PathBuf)> {
        let (mount, file_system) = line.split_once(" - ")?;
        let mut words = file_system.split(' ');
        let is_ours = match (words.next()?, self.version) {
            ("cgroup", Version::One) => has_memory(words.nth(1)?),
            (kind, version) => (kind, version) == ("cgroup2", Version::Two),
        };
        let mut paths = mount.split(' ').skip(3).map(unescape);
        is_ours.then(|| paths.next().zip(paths.next()))?
    }

    /// A sandbox may offer the files without listing a mount. They are those of the reader's own cgroup.
    fn usual_place(&self, proc: &Path) -> Option<Place> {
        let folder = if self.version == Version::One { "sys/fs/cgroup/memory" } else { "sys/fs/cgroup" };
        let path = beneath(&self.path, "/").filter(|_| Self::of(proc, "self").as_ref() == Some(self))?;
        Some(Place { mount: proc.join("self/root").join(folder), root: "/".into(), path })
    }
}

fn has_memory(controllers: &str) -> bool {
    controllers.split(',').any(|name| name == "memory")
}

fn beneath(path: &Path, root: impl AsRef<Path>) -> Option<PathBuf> {
    let rest = path.strip_prefix(root).ok()?;
    rest.components().all(|part| part != Component::ParentDir).then(|| rest.to_owned())
}

/// The four characters that `mountinfo` escapes. systemd's names have backslashes.
fn unescape(field: &str) -> PathBuf {
    field.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\").into()
}
