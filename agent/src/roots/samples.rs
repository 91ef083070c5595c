//! Chooses the sampled objects to look for.

use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::roots::Suspect;
use heapmon_sampling::stores::{SiteRecord, Trace};

use crate::gc::Handle;
use crate::jvm::HeapWalk;
use crate::session::Session;

const MAX_SAMPLES_PER_SUSPECT: usize = u16::MAX as usize / Suspect::MAX_AT_ONCE;

#[derive(Default)]
pub struct Marked {
    /// The suspect of each sample, in the order of their numbers.
    pub suspects: Vec<usize>,
    pub thread_names: HashMap<u32, Arc<str>>,
}

/// Marks the older half of each suspect's samples: at a site where most objects expire, those are the leaked ones.
pub fn mark(walk: &HeapWalk<'_>, session: &Session, suspects: &[Suspect]) -> Marked {
    let mut marked = Marked::default();
    let mut known_sites: HashMap<*const SiteRecord, Option<usize>> = HashMap::default();
    let pick = |trace: &Trace| {
        marked.thread_names.entry(trace.thread_id as u32).or_insert_with(|| trace.thread_name.clone());
        let suspect =
            known_sites.entry(Arc::as_ptr(&trace.site)).or_insert_with(|| suspect_of(session, &trace.site, suspects));
        suspect.map(|suspect| (suspect, trace.born_millis))
    };
    session.heap.stores.with_handles(pick, |mut samples| {
        samples.sort_unstable_by_key(|&(_, order)| order);
        for of_one in samples.chunk_by(|(_, a), (_, b)| a.0 == b.0) {
            let older = &of_one[..of_one.len().div_ceil(2)];
            for &(object, (suspect, _)) in older.iter().step_by(older.len().div_ceil(MAX_SAMPLES_PER_SUSPECT)) {
                if let Handle::Weak(object) = object
                    && walk.mark_sample(object, marked.suspects.len() as u16 + 1).is_ok()
                {
                    marked.suspects.push(suspect);
                }
            }
        }
    });
    marked
}

/// The suspect that names the most of the site's frames.
fn suspect_of(session: &Session, site: &SiteRecord, suspects: &[Suspect]) -> Option<usize> {
    let class = session.heap.symbols.class(site.class());
    let frames = || site.stack().iter().map(|&id| session.heap.symbols.frame(id).to_string());
    let fits = |suspect: &Suspect| {
        *suspect.class == *class && frames().take(suspect.frames.len()).eq(suspect.frames.iter().map(String::as_str))
    };
    (0..suspects.len()).filter(|&index| fits(&suspects[index])).max_by_key(|&index| suspects[index].frames.len())
}
