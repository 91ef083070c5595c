//! Makes the native memory of two profiles comparable.

use heapmon_model::native::JAVA_HEAP;
use heapmon_model::profile::{Estimate, Frame, FrameId, Profile, Site, View};

/// Whether the profile knows of native memory, by call site or only by library.
pub fn tracks_native(profile: &Profile) -> bool {
    profile.meta.native.is_some() || profile.sites.iter().any(Site::is_native)
}

/// If either profile has only the totals of each library, both get those as what is in use.
pub fn line_up_native(before: &mut Profile, after: &mut Profile) {
    let (Some(earlier), Some(later)) = (&before.meta.native, &after.meta.native) else { return };
    if !(earlier.detail && later.detail) {
        [before, after].into_iter().for_each(by_library);
    }
}

fn by_library(Profile { meta, frames, sites }: &mut Profile) {
    sites.retain_mut(|site| {
        let is_native = site.is_native();
        site.rows.retain(|row| row.view != View::Native);
        !is_native || !site.rows.is_empty()
    });
    let categories = meta.native.iter().flat_map(|report| &report.now.categories);
    for category in categories.filter(|category| category.name != JAVA_HEAP) {
        let usage = category.usage;
        let stack = vec![FrameId(frames.len() as u32)];
        frames.push(Frame::marker(&format!("[{}]", category.name)));
        for (call, bytes, objects, variance) in [
            ("malloc", usage.malloc_bytes, usage.malloc_blocks, usage.malloc_variance),
            ("mmap", usage.committed_bytes, 0, 0.0),
        ] {
            let mut site = Site { stack: stack.clone(), class: call.into(), ..Site::default() };
            let estimate = Estimate { bytes: bytes as f64, objects: objects as f64, variance, samples: 0 };
            site.add(View::Native, &"".into(), estimate);
            sites.extend((bytes > 0).then_some(site));
        }
    }
}
