//! Profiles as a store takes them, again and again, from `heapmon serve`.
//!
//! A scraper subtracts each sample's allocation from that of the scrape before. So a stack's total may never fall or
//! move, although the agent folds sites at its cap and a scrape must fit the store's limits:
//!
//! ```text
//! profiles ─> entries ─> increments ─> roster ───> table ─> a scrape
//!             by stack   since the     bounds the  bounds samples and bytes, and
//!             and labels last scrape   label sets  adds to the totals so far
//! ```

mod entries;
mod increments;
mod labels;
mod ledger;
mod roster;
mod table;

pub use entries::Memory;
pub use labels::label_name;
pub use ledger::{Ledger, Settings};
pub use roster::DEFAULT_LABEL_SETS;
