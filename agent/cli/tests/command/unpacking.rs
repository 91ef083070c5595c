//! `heapmon path`, and the safety of what it unpacks.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::{Workplace, stdout_of};

/// With the work folder as the second choice.
fn unpack(place: &Workplace, part: &str) -> PathBuf {
    stdout_of(place.heapmon(&format!("path {part}")).env("TMPDIR", place.folder.path())).trim_end().into()
}

#[test]
fn a_changed_file_is_restored() {
    let place = Workplace::new();
    for (part, magic) in [("agent", b"\x7fELF"), ("jar", b"PK\x03\x04")] {
        let path = unpack(&place, part);
        let original = fs::read(&path).unwrap();
        assert!(path.starts_with(&place.cache) && original.starts_with(magic));
        fs::remove_file(&path).unwrap();
        fs::write(&path, "changed").unwrap();
        assert!(fs::read(unpack(&place, part)).unwrap() == original);
    }
}

#[test]
fn a_place_that_others_could_change_is_passed_over() {
    let open_up = |folder: &Path| fs::set_permissions(folder, Permissions::from_mode(0o777)).unwrap();
    let replace_by_link = |folder: &Path| {
        fs::rename(folder, folder.with_extension("moved")).unwrap();
        symlink(folder.with_extension("moved"), folder).unwrap();
    };
    for (levels_up, spoil) in [(1, open_up as fn(&Path)), (2, open_up), (3, open_up), (2, replace_by_link)] {
        let place = Workplace::new();
        spoil(unpack(&place, "agent").ancestors().nth(levels_up).unwrap());
        assert!(unpack(&place, "agent").starts_with(&place.folder), "{levels_up} levels up");
    }
}
