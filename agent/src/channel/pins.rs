//! Gives the live samples identities that show in a heap dump, without touching the Java heap.
//!
//! A dump lists each JNI global reference beside its object. Such a reference keeps garbage too, so it lasts only
//! until the JVM has paused for the dump.

use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::channel::JOB_LIMIT;
use heapmon_model::pins::{Identity, PinnedSample, PinnedSite, Pins};
use heapmon_model::profile::{Attribution, Frame, FrameId, OwnCode};
use heapmon_sampling::stores::{SiteRecord, Trace};

use crate::gc::Handle;
use crate::jvm::{JGlobal, Jvm};
use crate::session::Session;
use crate::worker::Worker;

/// Of more, every n-th is taken. That bounds the memory that the answer takes, and is plenty for any holder.
const MAX_SAMPLES: usize = 100_000;

/// Dropping it has the worker release the references, however long that is kept waiting.
pub struct Hold {
    references: Vec<JGlobal>,
    worker: &'static Worker,
}

impl Drop for Hold {
    fn drop(&mut self) {
        let references = std::mem::take(&mut self.references);
        self.worker.post(move |jvm| references.into_iter().for_each(|reference| jvm.release_global(reference)));
    }
}

pub fn pin(session: &Arc<Session>, worker: &'static Worker) -> Result<(Pins, Hold), String> {
    if !session.is_running() {
        return Err("sampling has stopped, and its objects are no longer followed; attach again, and wait".to_owned());
    }
    let sampling = session.clone();
    let (samples, hold) = worker.run(JOB_LIMIT, move |jvm| {
        let mut hold = Hold { references: Vec::new(), worker };
        (identify(jvm, &sampling, &mut hold.references), hold)
    })?;
    Ok((describe(session, &samples), hold))
}

fn identify(jvm: Jvm<'_>, session: &Session, references: &mut Vec<JGlobal>) -> Vec<(Identity, Trace)> {
    let (stores, mut count, mut seen) = (&session.heap.stores, 0_usize, 0_usize);
    stores.visit_handles(|_| count += 1);
    let spacing = count.div_ceil(MAX_SAMPLES).max(1);
    let pick = |trace: &Trace| {
        seen += 1;
        seen.is_multiple_of(spacing).then(|| Trace { weight: trace.weight * spacing as f64, ..trace.clone() })
    };
    let mut identity = |handle: &Handle| match handle {
        Handle::Weak(weak) => {
            references.push(jvm.new_global(weak)?);
            references.last().map(|reference| Identity::GlobalReference(reference.address() as u64))
        }
        Handle::Region(object) => object.address().map(|address| Identity::Address(address as u64)),
    };
    stores.with_handles(pick, |picked| {
        picked.into_iter().filter_map(|(handle, trace)| Some((identity(handle)?, trace))).collect()
    })
}

fn describe(session: &Session, samples: &[(Identity, Trace)]) -> Pins {
    let symbols = &session.heap.symbols;
    let (mut frames, mut sites): (Vec<Frame>, Vec<(String, Vec<FrameId>)>) = Default::default();
    let mut frame_numbers: HashMap<FrameId, FrameId> = HashMap::default();
    let mut site_numbers: HashMap<*const SiteRecord, usize> = HashMap::default();
    let mut new_site = |site: &SiteRecord| {
        let renumber = |&id: &FrameId| {
            *frame_numbers.entry(id).or_insert_with(|| {
                frames.push(symbols.frame(id));
                FrameId(frames.len() as u32 - 1)
            })
        };
        let stack: Vec<FrameId> = site.stack().iter().map(renumber).collect();
        sites.push((symbols.class(site.class()).to_string(), stack));
        sites.len() - 1
    };
    let sample = |&(identity, ref trace): &(Identity, Trace)| {
        let site = *site_numbers.entry(Arc::as_ptr(&trace.site)).or_insert_with(|| new_site(&trace.site));
        PinnedSample {
            identity,
            site,
            size_bytes: trace.size_bytes,
            weight: trace.weight,
            born_millis: trace.born_millis,
        }
    };
    let samples = samples.iter().map(sample).collect();
    let attribution = Attribution::new(&frames, &OwnCode::default());
    let pinned = |(class, stack): (String, Vec<FrameId>)| PinnedSite {
        class,
        line: attribution.line(&stack),
        stack: stack.into_iter().map(|id| id.0).collect(),
    };
    let sites = sites.into_iter().map(pinned).collect();
    Pins { late_start: session.is_late(), frames: frames.iter().map(Frame::to_string).collect(), sites, samples }
}
