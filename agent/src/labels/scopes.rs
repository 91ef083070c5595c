//! Ties cells to threads, platform and virtual alike, through the word that JVMTI keeps for each.

use heapmon_sampling::stores::{Label, LabelTable};

use super::cells;
use crate::jvm::{Jvm, Jvmti, Local};

const API_CLASS: &str = "dev.heapmon.LabelCell";

/// The ticket of the calling thread, which is `thread`. Each copy of the jar asks, and all get the same.
pub fn claim_cell(jvm: Jvm<'_>, thread: Local<'_>) -> Option<u64> {
    Some(jvm.jvmti.own_word()).filter(|&ticket| cells::is_valid(ticket)).or_else(|| {
        let ticket = cells::take()?;
        jvm.set_word(thread, ticket).ok().map(|()| ticket)
    })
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
    let mut text = [0; cells::TEXT_BYTES];
    table.intern(cells::records(cells::copy(jvmti.own_word(), &mut text)), bytes as u64, labels);
}

/// Tells each copy of the jar that found no agent to look again.
pub fn wake_api(jvm: Jvm<'_>) {
    let _ = jvm.visit_classes(|class, name| {
        if name == API_CLASS {
            jvm.raise_flag(class, c"mayHaveAgent");
        }
    });
}
