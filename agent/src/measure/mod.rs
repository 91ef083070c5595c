//! What a piece of code allocates: exactly on its own thread, and by samples on the others.

mod others;
mod own;
mod tallies;

pub use others::{Watch, count_elsewhere, is_watching, kernel_thread_ids, note_thread_end};
pub use own::{Measurement, count, is_last_box, measure};
pub use tallies::Tally;
