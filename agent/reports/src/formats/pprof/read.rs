//! Reading pprof.

use std::ops::Range;

use foldhash::HashMap;
use heapmon_model::profile::{Frame, FrameId, FrameKind, Meta, Profile};
use prost::Message;

use super::strings::StringsIn;
use super::wire::{Function, Sample, Tables};
use super::{ReadError, envelope, extras, foreign, paths};

/// Of all stacks together. A location may stand for many frames, so the file's size does not bound this.
const MAX_STACK_FRAMES: usize = 250_000_000;
const MAX_DEPTH: usize = 1_000_000;

/// Reads a profile that heapmon saved, exactly as it was, or another tool's heap profile. Gzip is optional.
pub fn read_pprof(file: &[u8]) -> Result<Profile, ReadError> {
    let message = envelope::unpack(file)?;
    let records = envelope::split(&message)?;
    let tables = Tables::decode(&*message);
    let mut tables =
        tables.map_err(|error| if records.has_extras { ReadError::damaged(error) } else { ReadError::NotPprof })?;
    if records.has_extras && tables.meta_json.is_empty() {
        return Err(ReadError::Cut);
    }
    if tables.sample_types.is_empty() {
        return Err(ReadError::NotPprof);
    }
    let strings = StringsIn::new(std::mem::take(&mut tables.strings));
    let (frames, mut locations) = frames(&tables, &strings)?;
    let samples = records.samples.into_iter().map(|encoded| {
        let sample = Sample::decode(encoded).map_err(ReadError::damaged)?;
        Ok((locations.stack(&sample.location_ids)?, sample))
    });
    if !records.has_extras {
        return foreign::profile(&tables, &strings, &frames, samples);
    }

    let mut meta: Meta = serde_json::from_str(&tables.meta_json).map_err(ReadError::damaged)?;
    let (mut sites, mut has_unknown_view) = (Vec::new(), false);
    for sample in samples {
        if let (stack, Sample { site: Some(site), .. }) = sample? {
            has_unknown_view |= extras::has_unknown_view(&site);
            sites.push(extras::decode(site, stack, &strings)?);
        }
    }
    if has_unknown_view {
        meta.notes
            .push("A later heapmon wrote this profile. Views that this one does not know are left out.".to_owned());
    }
    Ok(Profile { meta, frames, sites })
}

/// Which frames each of pprof's locations stands for.
struct Locations {
    frames: HashMap<u64, Range<u32>>,
    frames_handed_out: usize,
}

impl Locations {
    fn stack(&mut self, ids: &[u64]) -> Result<Vec<FrameId>, ReadError> {
        let mut stack = Vec::with_capacity(ids.len());
        for id in ids {
            let frames = self.frames.get(id).ok_or_else(|| ReadError::damaged(format!("location {id} is missing")))?;
            self.frames_handed_out += frames.len();
            if stack.len() + frames.len() > MAX_DEPTH {
                return Err(ReadError::TooLarge(format!("{MAX_DEPTH} frames in one stack")));
            }
            if self.frames_handed_out > MAX_STACK_FRAMES {
                return Err(ReadError::TooLarge(format!("{MAX_STACK_FRAMES} frames in all stacks")));
            }
            stack.extend(frames.clone().map(FrameId));
        }
        Ok(stack)
    }
}

fn frames(tables: &Tables, strings: &StringsIn) -> Result<(Vec<Frame>, Locations), ReadError> {
    let functions: HashMap<u64, &Function> = tables.functions.iter().map(|function| (function.id, function)).collect();
    let mut frames = Vec::new();
    let mut locations = Locations { frames: HashMap::default(), frames_handed_out: 0 };
    for location in &tables.locations {
        let first = frames.len() as u32;
        for line in &location.lines {
            let missing = || ReadError::damaged(format!("function {} is missing", line.function_id));
            let function = functions.get(&line.function_id).ok_or_else(missing)?;
            frames.push(paths::without_folder(Frame {
                function: strings.get(function.name)?.clone(),
                file: strings.get(function.file)?.clone(),
                line: line.line.try_into().unwrap_or(0),
                kind: extras::FRAME_KINDS.get(location.frame_kind as usize).copied().unwrap_or(FrameKind::Java),
            }));
        }
        if location.lines.is_empty() {
            frames.push(Frame { kind: FrameKind::Native, ..Frame::marker(&format!("{:#x}", location.address)) });
        }
        locations.frames.insert(location.id, first..frames.len() as u32);
    }
    Ok((frames, locations))
}
