//! pprof: a standard heap profile for other tools, and the saved form of a whole [`Profile`](heapmon_model::profile::Profile).

mod envelope;
mod error;
mod extras;
mod foreign;
mod paths;
mod read;
mod strings;
mod wire;
mod write;

pub use envelope::MAX_PPROF_BYTES;
pub use error::ReadError;
pub use read::read_pprof;
pub use write::{Served, frame_address, render_served, write};
