//! Gives the live samples identities that show in a heap dump.
//!
//! A dump lists each JNI global reference beside its object. One to a sample would keep garbage, which can make the
//! program run out of memory, so each is to a `PhantomReference` whose referent is the sample.

use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::channel::JOB_LIMIT;
use heapmon_model::pins::{Identity, PinnedSample, PinnedSite, Pins};
use heapmon_model::profile::{Attribution, Frame, FrameId, Labels};
use heapmon_sampling::stores::{Label, SiteRecord, Trace};

use crate::gc::Handle;
use crate::jvm::{JGlobal, Jvm};
use crate::session::Session;
use crate::worker::Worker;

/// Of more, every n-th is taken. That bounds the memory that the answer takes, and is plenty for any holder.
const MAX_SAMPLES: u64 = 100_000;
/// Nor more than one for so much free heap. A `PhantomReference` takes 32 to 48 bytes.
const FREE_BYTES_PER_SAMPLE: u64 = 1024;
const HEAP_IS_FULL: &str = "the heap is too full to mark samples in it; `heapmon heap` still names the holders";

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
        sampling.classes.look_up(jvm);
        let mut hold = Hold { references: Vec::new(), worker };
        (identify(jvm, &sampling, &mut hold.references), hold)
    })?;
    Ok((describe(session, &samples?), hold))
}

fn identify(jvm: Jvm<'_>, session: &Session, references: &mut Vec<JGlobal>) -> Result<Vec<(Identity, Trace)>, String> {
    let most = jvm.free_heap_bytes().map_or(0, |bytes| MAX_SAMPLES.min(bytes / FREE_BYTES_PER_SAMPLE));
    if most == 0 {
        return Err(HEAP_IS_FULL.to_owned());
    }
    let (stores, mut seen) = (&session.heap.stores, 0_u64);
    let spacing = stores.stats().live_samples.div_ceil(most).max(1);
    let pick = |trace: &Trace| {
        seen += 1;
        seen.is_multiple_of(spacing).then(|| Trace { weight: trace.weight * spacing as f64, ..trace.clone() })
    };
    // An allocation may stall, or call back with an OutOfMemoryError, so none is made while the handles are on loan.
    let (mut samples, mut weaks, mut traces) = (Vec::new(), Vec::new(), Vec::new());
    stores.with_handles(pick, |picked| {
        for (handle, trace) in picked {
            match handle {
                Handle::Weak(weak) => {
                    if let Some(copy) = jvm.copy_weak(weak) {
                        weaks.push(copy);
                        traces.push(trace);
                    }
                }
                Handle::Region(object) => {
                    samples.extend(object.address().map(|address| (Identity::Address(address as u64), trace)));
                }
            }
        }
    });
    let made = jvm.new_phantoms(&weaks, references);
    weaks.into_iter().for_each(|weak| jvm.release(weak));
    made.map_err(|_| HEAP_IS_FULL)?;
    samples
        .extend(references.iter().map(|reference| Identity::GlobalReference(reference.address() as u64)).zip(traces));
    Ok(samples)
}

fn describe(session: &Session, samples: &[(Identity, Trace)]) -> Pins {
    let (symbols, fixed) = (&session.heap.symbols, session.fixed_labels());
    let (mut frames, mut sites) = (Vec::<Frame>::new(), Vec::new());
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
        sites.push((symbols.class(site.class()).to_string(), Label::resolve(site.labels()).or(&fixed), stack));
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
    session.classes.expand_inlined(&mut frames, sites.iter_mut().map(|(.., stack)| stack));
    let attribution = Attribution::new(&frames, &session.classes.own_code());
    let pinned = |(class, labels, stack): (String, Labels, Vec<FrameId>)| PinnedSite {
        class,
        labels,
        line: attribution.line(&stack),
        stack: stack.into_iter().map(|id| id.0).collect(),
    };
    let sites = sites.into_iter().map(pinned).collect();
    Pins { late_start: session.is_late(), frames: frames.iter().map(Frame::to_string).collect(), sites, samples }
}
