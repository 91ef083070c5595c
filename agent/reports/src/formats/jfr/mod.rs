//! Flight Recorder files: one chunk of `jdk.ObjectAllocationSample` events.
//!
//! ```text
//! header │ events │ constant pools │ metadata
//! ```
//!
//! A profile keeps totals, not single samples. So each row is cut into events of about one weight, which makes a tool
//! that counts events agree with one that adds up their weights.

mod encoding;
mod metadata;
mod pools;

use std::io::{self, Write};

use heapmon_model::profile::{Profile, View};

use encoding::Record;
use metadata::Kind;
use pools::Pools;

const HEADER_BYTES: usize = 68;
const VERSION: [u16; 2] = [2, 0];
/// A tick is a nanosecond.
const TICKS_PER_SECOND: u64 = 1_000_000_000;
/// Readers take a tick count of zero for a missing one.
const FIRST_TICK: u64 = 1;
const COMPRESSED_INTEGERS: u32 = 1;
/// Beyond one for each row. Tools hold every event in memory.
const MAX_EVENTS: u64 = 200_000;
/// The golden ratio's multiples spread any run of events evenly over the recording.
const STRIDE: f64 = 0.618_033_988_749_895;

/// The event means allocation, so that is the view unless another is named.
pub fn write(profile: &Profile, view: Option<View>, out: &mut dyn Write) -> io::Result<()> {
    let nanos = |millis: u64| millis.saturating_mul(1_000_000).min(i64::MAX as u64 / 2);
    let duration = nanos(profile.meta.duration_millis.max(1));
    let mut pools = Pools::new(profile);
    let mut body = events(profile, view.unwrap_or(View::Alloc), duration, &mut pools);
    let pools_offset = HEADER_BYTES + body.len();
    pools.into_record(FIRST_TICK).append_to(&mut body);
    let metadata_offset = HEADER_BYTES + body.len();
    metadata::record(FIRST_TICK).append_to(&mut body);

    let places = [HEADER_BYTES + body.len(), pools_offset, metadata_offset].map(|bytes| bytes as u64);
    let times = [nanos(profile.meta.started_unix_millis), duration, FIRST_TICK, TICKS_PER_SECOND];
    out.write_all(b"FLR\0")?;
    out.write_all(VERSION.map(u16::to_be_bytes).as_flattened())?;
    out.write_all(places.map(u64::to_be_bytes).as_flattened())?;
    out.write_all(times.map(u64::to_be_bytes).as_flattened())?;
    out.write_all(&COMPRESSED_INTEGERS.to_be_bytes())?;
    out.write_all(&body)
}

fn events<'a>(profile: &'a Profile, view: View, duration: u64, pools: &mut Pools<'a>) -> Vec<u8> {
    let rows = profile.sites.iter().flat_map(|site| &site.rows).filter(|row| row.view == view);
    let event_bytes = rows.map(|row| row.estimate.bytes.max(0.0)).sum::<f64>()
        / profile.total(view).samples.clamp(1, MAX_EVENTS) as f64;
    let (mut events, mut moment, attribution) = (Vec::new(), 0.0, profile.attribution());
    for site in &profile.sites {
        // Rounding is carried from thread to thread, so that the site's sum is that of `top` to the byte.
        let mut site_bytes: f64 = 0.0;
        for row in site.rows.iter().filter(|row| row.view == view && row.estimate.bytes > 0.0) {
            let written = site_bytes.round() as u64;
            site_bytes += row.estimate.bytes;
            let bytes = site_bytes.round() as u64 - written;
            let count = ((row.estimate.bytes / event_bytes).round() as u64).max(1).min(bytes);
            let keys =
                [pools.thread(&row.thread), pools.stack(attribution.essential(&site.stack)), pools.class(&site.class)];
            for index in 0..count {
                moment = (moment + STRIDE) % 1.0;
                let mut event = Record::default();
                event.numbers([Kind::Sample.id(), FIRST_TICK + (moment * duration as f64) as u64]).numbers(keys);
                event.numbers([bytes / count + u64::from(index < bytes % count)]).append_to(&mut events);
            }
        }
    }
    events
}
