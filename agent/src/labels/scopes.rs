//! Ties cells to threads, platform and virtual alike, through the word that JVMTI keeps for each.

use heapmon_model::profile::markers::OTHER_LABEL;
use heapmon_sampling::stores::{Label, LabelTable};

use super::cells;
use crate::jvm::{Jvm, Jvmti, Local};

const API_CLASS: &str = "dev.heapmon.LabelCell";
/// The word of a thread that found no cell. Its labels are not known, which is not the same as none.
const NO_CELL: u64 = 2;

/// The ticket of the calling thread, which is `thread`. Each copy of the jar asks, and all get the same.
pub fn claim_cell(jvm: Jvm<'_>, thread: Local<'_>) -> Option<u64> {
    Some(jvm.jvmti.own_word()).filter(|&ticket| cells::is_valid(ticket)).or_else(|| {
        let ticket = cells::take();
        jvm.set_word(thread, ticket.unwrap_or(NO_CELL)).ok().and(ticket)
    })
}

/// Frees the cell of a platform thread that has left a scope open.
pub fn on_thread_end(jvmti: Jvmti) {
    if cells::are_in_use() {
        cells::clear(jvmti.own_word());
    }
}

/// Makes `labels` the calling thread's, for a sample that stands for `bytes`.
#[inline(always)]
pub fn read(jvmti: Jvmti, table: &LabelTable, bytes: f64, labels: &mut Vec<Label>) {
    if cells::are_in_use() {
        read_cell(jvmti, table, bytes, labels);
    }
}

#[inline(never)]
fn read_cell(jvmti: Jvmti, table: &LabelTable, bytes: f64, labels: &mut Vec<Label>) {
    let (word, mut text) = (jvmti.own_word(), [0; cells::TEXT_BYTES]);
    let unknown = (word == NO_CELL).then_some((OTHER_LABEL, OTHER_LABEL));
    table.intern(cells::records(cells::copy(word, &mut text)).chain(unknown), bytes as u64, labels);
}

/// Tells each copy of the jar that found no agent to look again.
pub fn wake_api(jvm: Jvm<'_>) {
    let _ = jvm.visit_classes(|class, name| {
        if name == API_CLASS {
            jvm.raise_flag(class, c"mayHaveAgent");
        }
    });
}
