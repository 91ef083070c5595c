//! Reports: a profile grouped, compared or added up, and laid out for people and for scripts.

mod align;
mod group;
mod heading;
mod json;
mod pattern;
mod table;
mod top;

pub use align::{SiteIndex, add_up};
pub use group::{Group, Grouping, Query, first_user_frame};
pub use heading::{describe_run, describe_view, heading, notes};
pub use pattern::Pattern;
pub use table::{Align, Cell, Colour, Table, Tone, visible};
pub use top::Top;
