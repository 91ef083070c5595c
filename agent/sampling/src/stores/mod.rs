//! Where samples are kept, from birth to death.
//!
//! ```text
//!            ┌─> sites: alloc, lifetimes, history, the part of peak that has died
//! record ────┤                       ^
//!            └─> live ──── sweep ────┼─> garbage ring, frequent reservoir
//!                 │                  └─> the caller, for listeners
//!                 └─ cached, and the rest of peak: marks on live traces
//! ```
//!
//! Locks are taken in the order sweeping, the sweep state, a live shard, the site table, a site, the retention
//! limit. Recording takes the middle three one at a time, and each is one of many.

mod budget;
mod deliveries;
mod folding;
mod garbage;
mod handles;
mod label_folding;
mod labels;
mod live;
mod notes;
mod retention;
mod room;
mod rows;
mod selection;
mod sites;
mod snapshot;
mod store_set;
mod sweep;
mod sweep_state;
mod thread_names;
mod timeline;
mod totals;
mod trace;
mod traffic;

pub use budget::Budget;
pub use deliveries::{Deliveries, Delivery};
pub use labels::{Label, LabelTable};
pub use live::RecorderState;
pub use sites::SiteRecord;
pub use store_set::{Limits, Store, Stores};
pub use sweep::Swept;
pub use thread_names::MAX_THREAD_NAME_UNITS;
pub use trace::{Birth, GcEpoch, Sample, Trace};
