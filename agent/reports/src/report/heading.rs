//! What every report says before its figures.

use heapmon_model::native::NativeReport;
use heapmon_model::profile::{JVM_EXITED, Kind, Meta, Profile, State, View};
use heapmon_model::units::{human_bytes, human_millis};

use super::garbage::note_without_ages;
use super::{Colour, Tone, pools};

/// Whole lines: `title`, the run, and the notes on `view`.
pub fn heading(title: &str, profile: &Profile, view: View, colour: Colour) -> String {
    heading_with_notes(title, profile, view, &notes(profile, view), colour)
}

pub fn heading_with_notes(title: &str, profile: &Profile, view: View, notes: &[String], colour: Colour) -> String {
    let mut lines = vec![Tone::Strong.paint(title, colour)];
    let run = describe_sampling(&profile.meta, view);
    lines.extend((!run.is_empty()).then(|| Tone::Faint.paint(&run, colour)));
    lines.extend(notes.iter().map(|note| Tone::Warning.paint(&format!("Note: {note}"), colour)));
    lines.join("\n") + "\n"
}

/// What a view holds, as the start of a sentence, such as `In use after the collection 2.0 s before this profile`.
pub fn describe_view(profile: &Profile, view: View) -> String {
    let meta = &profile.meta;
    let before = |millis| format!("{} before this profile", human_millis(meta.duration_millis.saturating_sub(millis)));
    match (view, meta.last_collection_millis, meta.peak_millis) {
        (View::Cached, Some(millis), _) => format!("In use after the collection {}", before(millis)),
        (View::Cached, None, _) => "In use after the last collection".to_owned(),
        (View::Live, ..) if meta.foreign => "In use".to_owned(),
        (View::Live, ..) => "Live, with the garbage that is not yet collected".to_owned(),
        (View::Garbage, ..) => "The most recent garbage".to_owned(),
        (View::Frequent, ..) => "All garbage, estimated from a random selection".to_owned(),
        (View::Alloc, ..) => "Allocated".to_owned(),
        (View::Peak, _, Some(millis)) => format!("In use at the peak, {}", before(millis)),
        (View::Peak, _, None) => "In use at the peak".to_owned(),
        (View::MediumLived, ..) => "Survived a collection and then died".to_owned(),
        (View::Native, ..) => "Native memory in use".to_owned(),
        (View::NativeAlloc, ..) => "Native memory allocated".to_owned(),
        (View::Classes, ..) => "Loaded classes, by the estimated size of their metadata".to_owned(),
        (View::Threads, ..) => "Threads that are alive, by the size of their stacks".to_owned(),
        (View::Direct, ..) => "Direct buffers and other memory from Unsafe".to_owned(),
    }
}

/// One line on the program, its JVM and the sampling, with whatever is unknown left out.
pub fn describe_run(meta: &Meta) -> String {
    describe_sampling(meta, View::Alloc)
}

/// As [`describe_run`], for the sampler behind `view`.
pub(super) fn describe_sampling(meta: &Meta, view: View) -> String {
    let (interval_bytes, millis, has_sampled) = match &meta.native {
        _ if !view.is_native() => (meta.stats.interval_bytes, meta.duration_millis, meta.stats.samples > 0),
        Some(native) => (native.interval_bytes, native.now.millis.saturating_sub(native.started_millis), true),
        None => (0, 0, false),
    };
    let time = human_millis(millis);
    let known = |is_known: bool, text: String| if is_known { text } else { String::new() };
    let finest_bytes = meta.traffic.iter().map(|point| point.interval_bytes).min().filter(|_| !view.is_native());
    let rate = match interval_bytes {
        0 => "at every allocation".to_owned(),
        bytes if finest_bytes.is_some_and(|finest| finest < bytes) => {
            format!("every {} to {}", human_bytes(finest_bytes.unwrap_or(0).into()), human_bytes(bytes.into()))
        }
        bytes => format!("every {}", human_bytes(bytes.into())),
    };
    let parts = [
        meta.program.clone(),
        known(meta.pid != 0, format!("pid {}", meta.pid)),
        meta.labels.to_string(),
        meta.jvm.clone(),
        meta.collector.clone(),
        match view.kind().is_resource() {
            true => known(meta.tracking(view).is_some(), format!("watched for {time}")),
            false => known(has_sampled, format!("sampled {rate} for {time}")),
        },
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// Whole sentences on all that qualifies the figures of `view`, the profile's own notes included.
pub fn notes(profile: &Profile, view: View) -> Vec<String> {
    let meta = &profile.meta;
    let needs_collection = view.kind() == Kind::Heap && view != View::Alloc;
    let mut notes = Vec::new();
    if meta.foreign {
        notes.push("Another tool wrote this profile, so its sampling error is unknown.".to_owned());
    } else if needs_collection && meta.last_collection_millis.is_none() {
        let effect = if view == View::Live { "garbage is counted too" } else { "this view is empty" };
        notes.push(format!("No collection has been seen yet, so {effect}. The gc option asks for one."));
    }
    if view.is_native() {
        notes.extend(meta.native.iter().flat_map(NativeReport::caveats));
    } else {
        if view.kind().is_resource() {
            let untracked = || vec![format!("This profile is from before heapmon tracked {}.", view.kind().noun())];
            notes.extend(
                meta.tracking(view)
                    .map(|it| it.gaps.clone())
                    .or_else(|| (!meta.foreign).then(untracked))
                    .unwrap_or_default(),
            );
        } else {
            let late = "Sampling began after the program had started: older objects are not seen.";
            notes.extend(meta.late_start.then(|| late.to_owned()).into_iter().chain(coverage_notes(meta)));
        }
        if meta.stats.state == State::Stopped && !["", JVM_EXITED].contains(&&*meta.stats.stop_reason) {
            notes.push(format!("Sampling has stopped: {}.", meta.stats.stop_reason.trim_end_matches('.')));
        }
    }
    notes.extend(pools::notes(profile, view));
    notes.extend(let_go_at_exit(profile).filter(|_| view == View::Cached));
    notes.extend(note_without_ages(profile, view));
    notes.extend(meta.notes.iter().cloned());
    notes
}

/// What is too small a part of the JVM's count to mention is still in the stats, and in the error bars.
fn coverage_notes(meta: &Meta) -> impl Iterator<Item = String> {
    const NOTABLE_PART: u64 = 200;
    const NOTABLE_BYTES: u64 = 1 << 20;
    let coverage = meta.stats.coverage;
    let notable_bytes = NOTABLE_BYTES.max(coverage.allocated_bytes.unwrap_or(0) / NOTABLE_PART);
    let unseen = if meta.late_start {
        "were allocated unseen, since a thread that was running at the start is sampled only from its next TLAB on. \
         They are in no row; the error bars of the view alloc cover them."
    } else {
        "were allocated with no event from the JVM. They are in no row; the error bars of the view alloc cover them."
    };
    let stacks = "went on the stacks of parked virtual threads (StackChunk), which the JVM hides from samplers. They are \
                  in no row, and those of threads that are still parked are in the heap.";
    let parts = [(coverage.unseen_bytes, unseen), (coverage.virtual_stack_bytes, stacks)];
    let notable = parts.into_iter().filter(move |&(bytes, _)| bytes > notable_bytes);
    notable.map(|(bytes, what)| format!("About {} {what}", human_bytes(bytes as f64)))
}

/// Once `main` has returned, what its variables held is garbage. So is all of a program that ran from its source file.
fn let_go_at_exit(profile: &Profile) -> Option<String> {
    const NOTABLE_BYTES: u64 = 8 << 20;
    let [.., before, last] = profile.meta.timeline.as_slice() else { return None };
    let is_at_exit = profile.meta.stats.stop_reason == JVM_EXITED && last.whole_heap;
    (is_at_exit && before.in_use_bytes > NOTABLE_BYTES.max(10 * last.in_use_bytes)).then(|| {
        format!(
            "The collection before had left {}, which the program may have let go of as it ended. See the view peak, \
             or take a profile while it runs.",
            human_bytes(before.in_use_bytes as f64)
        )
    })
}
