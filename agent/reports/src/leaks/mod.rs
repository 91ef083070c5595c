//! Which sites keep growing: from the period, the evidence and the tests for growth to a verdict on each line.

mod analysis;
mod blind_spot;
mod clock;
mod copying;
mod culprits;
mod evidence;
mod findings;
mod gate;
mod growth;
mod holders;
mod json;
mod judge;
mod owners;
mod period;
mod spread;
mod survey;
mod text;
mod verdict;

pub use analysis::Leaks;
pub use blind_spot::BlindSpot;
pub use culprits::{Culprit, Culprits};
pub use findings::{FALSE_ALARM_RATE, Finding};
pub use gate::{GrowthLimit, LeakGate};
pub use survey::Survey;
pub use verdict::{Doubt, Rate, Verdict};
