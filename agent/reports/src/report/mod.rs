//! Reports: a profile grouped, compared or added up, and laid out for people and for scripts.

mod ages;
mod align;
mod changes;
mod delta;
mod diff;
pub(crate) mod garbage;
mod group;
mod group_table;
mod grouper;
mod heading;
pub(crate) mod json;
mod merge;
mod native_sides;
mod query;
mod table;
mod top;
mod unattributed;

pub use ages::{Ages, Survival};
use align::add_lifetimes;
pub use align::{SiteIndex, add_up};
pub use changes::Changes;
pub use delta::{OtherRun, delta};
pub use diff::{Change, Diff, SiteChange, is_same_run};
pub use garbage::Unproved;
pub use group::Group;
pub use grouper::{Grouper, Key};
pub use heading::{describe_run, describe_view, heading, heading_with_notes, notes};
pub use heapmon_model::pattern::Pattern;
pub use merge::Merger;
pub use native_sides::{line_up_native, tracks_native};
pub use query::{Grouping, Query};
pub use table::{Align, Cell, Colour, Table, Tone, bars, visible};
pub use top::{Held, Top};
pub use unattributed::Unattributed;
