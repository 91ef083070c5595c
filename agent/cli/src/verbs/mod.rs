//! One file for each verb.

pub mod attach;
pub mod completions;
pub mod convert;
pub mod diff;
pub mod dump;
pub mod heap;
pub mod leaks;
pub mod merge;
pub mod native;
pub mod path;
pub mod ps;
pub mod run;
pub mod serve;
pub mod set;
pub mod stats;
pub mod stop;
pub mod top;
