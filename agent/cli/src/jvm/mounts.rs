//! A process's `mountinfo`, which Linux shows to everyone.

use std::path::{Path, PathBuf};

/// Whether `path` is the same folder under both tables. Links are not followed.
pub fn is_same_folder(ours: &str, theirs: &str, path: &str) -> bool {
    // As the tables write it.
    let path = path.replace('\\', r"\134").replace(' ', r"\040");
    source(ours, &path).is_some_and(|ours| Some(ours) == source(theirs, &path))
}

/// The device, and the path from the top of its file system.
fn source<'a>(table: &'a str, path: &str) -> Option<(&'a str, PathBuf)> {
    let covering = |line: &'a str| {
        let [_, _, device, root, mount_point, ..] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        Some((mount_point.len(), device, Path::new(root).join(Path::new(path).strip_prefix(mount_point).ok()?)))
    };
    // Of two mounts at one place, the later hides the earlier.
    let (_, device, path) = table.lines().filter_map(covering).max_by_key(|&(length, ..)| length)?;
    Some((device, path))
}

#[cfg(test)]
mod tests {
    use super::is_same_folder;

    const HOST: &str = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n";

    #[test]
    fn a_folder_is_the_same_unless_something_else_is_mounted_over_it() {
        let with = |mounts: &str| format!("90 80 8:1 / / ro - ext4 /dev/sda1 rw\n{mounts}");
        let writable_tmp = "91 90 8:1 /tmp /tmp rw - ext4 /dev/sda1 rw\n";
        let private_tmp = "92 90 8:1 /tmp/systemd-private-1/tmp /tmp rw - ext4 /dev/sda1 rw\n";
        assert!(is_same_folder(HOST, &with(""), "/tmp"));
        assert!(is_same_folder(HOST, &with(writable_tmp), "/tmp/hsperfdata_app"));
        assert!(is_same_folder(HOST, &with(private_tmp), "/tmpx"));
        assert!(!is_same_folder(HOST, &with(private_tmp), "/tmp"));
        assert!(!is_same_folder(HOST, &with(&[writable_tmp, private_tmp].concat()), "/tmp"));
        assert!(!is_same_folder(HOST, &with("93 90 0:40 / /my\\040jdk rw - tmpfs t rw\n"), "/my jdk/lib"));
        assert!(!is_same_folder(HOST, "70 60 0:50 / / rw - overlay overlay rw\n", "/tmp"));
        assert!(!is_same_folder("", "", "/tmp"));
    }
}
