//! The HTML report: one file that needs no network.

use crate::profile::{Profile, View};
use crate::units::human_bytes;

/// The page for a profile. It opens on `view`, with `None` meaning "in use".
pub fn render(profile: &Profile, view: Option<View>) -> String {
    let view = profile.view_or_in_use(view);
    format!("<!doctype html><title>heapmon</title><p>{view}: {}</p>\n", human_bytes(profile.total(view).bytes))
}
