//! What a report says of buffer pools, whose chunks belong to no line of the user's.

use std::collections::{BTreeMap, BTreeSet};

use heapmon_model::names::simple_name;
use heapmon_model::profile::{
    Attribution, Estimate, Frame, FrameId, Kind, Owner, Pool, Profile, UnreleasedBuffer, View,
};
use heapmon_model::units::{human_bytes, human_count};

/// A pool with less of a view than this is not worth a note.
const NOTABLE_SHARE: f64 = 0.05;
/// Less than this on the heap is the bookkeeping of native chunks.
const MIN_HEAP_BYTES: f64 = (2 << 20) as f64;
/// Fewer samples of buffers may be the idle ones that Netty recycles, which tell nothing of the line that made them.
const MIN_BUFFER_SAMPLES: u64 = 5;
const MAX_PLACES: usize = 3;

pub fn notes(profile: &Profile, view: View) -> Vec<String> {
    let is_in_use = matches!(view, View::Cached | View::Live | View::Native | View::Direct);
    let leaks = if is_in_use { unreleased_notes(profile) } else { Vec::new() };
    leaks.into_iter().chain(chunk_note(profile, view)).collect()
}

fn chunk_note(profile: &Profile, view: View) -> Option<String> {
    let pool = profile.frames.iter().find_map(|frame| Pool::grown_by(&frame.function))?;
    let attribution = profile.attribution();
    let chunks = profile.sites.iter().filter(|site| attribution.pool(&site.stack).is_some());
    let bytes: f64 = chunks.map(|site| site.total(view).bytes).sum();
    let least_bytes = if view.kind() != Kind::Heap { 1.0 } else { MIN_HEAP_BYTES };
    if bytes < least_bytes || bytes < NOTABLE_SHARE * profile.total(view).bytes {
        return None;
    }
    let mut note = format!(
        "{} are chunks of {}, which all its users share, so they are charged to no caller.",
        human_bytes(bytes),
        pool.name
    );
    let mut buffers: BTreeMap<(Option<FrameId>, &str), Estimate> = BTreeMap::new();
    for site in profile.sites.iter().filter(|site| pool.lends(&site.class)) {
        *buffers.entry((attribution.line_frame(&site.stack), &site.class)).or_default() +=
            site.total(profile.in_use_view());
    }
    let most = buffers.into_iter().max_by(|a, b| a.1.bytes.total_cmp(&b.1.bytes));
    let mut class = "*ByteBuf";
    if let Some(((Some(line), buffer), held)) = most.filter(|(_, held)| held.samples >= MIN_BUFFER_SAMPLES) {
        class = simple_name(buffer);
        let (count, line) = (human_count(held.objects), profile.frame(line));
        note += &format!(" About {count} of its buffers on the heap were taken at {line}.");
    }
    let pid = if profile.meta.pid == 0 { "PID".to_owned() } else { profile.meta.pid.to_string() };
    Some(note + &format!(" `heapmon heap {pid} --paths '{class}'` shows the objects that hold its buffers."))
}

fn unreleased_notes(profile: &Profile) -> Vec<String> {
    let (mut lines, mut handlers, mut has_others) = (BTreeSet::new(), BTreeSet::new(), false);
    for buffer in &profile.meta.unreleased_buffers {
        match (users_line(profile, buffer), &*buffer.handler) {
            (Some(line), _) => drop(lines.insert(line.to_string())),
            (None, "") => has_others = true,
            (None, handler) => drop(handlers.insert(handler.to_owned())),
        }
    }
    let leak = |which: String| format!("Netty's leak detector has found buffers that were never released: {which}.");
    let mut notes = Vec::new();
    notes.extend((!lines.is_empty()).then(|| leak(format!("they were taken at {}", some_of(&lines)))));
    if !handlers.is_empty() {
        notes.push(leak(format!("Netty read messages into them, and passed those last to {}", some_of(&handlers))));
    } else if has_others {
        let whose = sole_handler(profile).map_or_else(
            || "-Dio.netty.leakDetection.level=advanced tells which handler had them last".to_owned(),
            |handler| format!("the only handler of yours that was seen to receive any is {handler}"),
        );
        notes.push(leak(format!("Netty took them itself, as it does for inbound messages; {whose}")));
    }
    notes
}

fn users_line(profile: &Profile, buffer: &UnreleasedBuffer) -> Option<Frame> {
    let frames = buffer.stack();
    let (attribution, stack) =
        (Attribution::new(&frames, &profile.meta.own_code), Vec::from_iter((0..frames.len() as u32).map(FrameId)));
    let line = attribution.line_frame(&stack).filter(|&id| attribution.owner(id) <= Owner::Dependency)?;
    Some(frames[line.index()].clone())
}

/// The user's method that receives messages, if there is just one.
fn sole_handler(profile: &Profile) -> Option<&str> {
    let receives = |frame: &&Frame| {
        frame.function.ends_with(".channelRead") && profile.meta.own_code.owner(frame) <= Owner::Dependency
    };
    let handlers: BTreeSet<&str> = profile.frames.iter().filter(receives).map(|frame| &*frame.function).collect();
    handlers.first().copied().filter(|_| handlers.len() == 1)
}

fn some_of(names: &BTreeSet<String>) -> String {
    let shown = names.iter().take(MAX_PLACES).cloned();
    let more = (names.len() > MAX_PLACES).then(|| format!("{} more", names.len() - MAX_PLACES));
    shown.chain(more).collect::<Vec<_>>().join(" and ")
}
