//! How much a profile holds.

use super::site::Survivor;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// Only the sites that hold the most, so that making and encoding them takes about this many bytes.
    Within(usize),
}

impl Extent {
    /// Of a site, without its frames.
    pub const SITE_BYTES: usize = 2048;
    /// Of a frame, with its entries in pprof's tables.
    pub const FRAME_BYTES: usize = 512;
    /// A site lists this many of its live samples before any are joined.
    const LEAST_SURVIVORS: usize = 32;
    const BYTES_PER_SURVIVOR: usize = 256;

    /// Past a site's first few, this many of `count` live samples are listed as one.
    pub fn stride(self, count: usize) -> usize {
        match self {
            Self::Whole => 1,
            Self::Within(bytes) => (count * Self::BYTES_PER_SURVIVOR).div_ceil(bytes.max(1)).max(1),
        }
    }

    /// Lists a site's next sample, or adds its bytes to the last one's. Samples come in no order of age.
    pub fn list(survivors: &mut Vec<Survivor>, next: Survivor, is_its_turn: bool) {
        match &mut survivors[..] {
            [earlier @ .., last] if !is_its_turn && earlier.len() >= Self::LEAST_SURVIVORS => last.bytes += next.bytes,
            _ => survivors.push(next),
        }
    }

    /// For a profile that has left sites out.
    pub fn note(what: &str, kept: usize, all: usize, kept_share: f64) -> String {
        let percent = (kept_share * 100.0).floor();
        format!(
            "Memory was short, so this has only the {kept} largest of {all} {what}, with {percent}% of what is live."
        )
    }
}
