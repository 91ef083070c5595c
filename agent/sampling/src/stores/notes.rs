//! What a profile says of all that the stores have thinned, folded or left out.

use heapmon_model::profile::Stats;
use heapmon_model::units::human_bytes;

use super::store_set::Stores;

/// With that many followed samples to be expected, there is none one time in twenty.
const SAMPLES_SELDOM_MISSED: f64 = 3.0;

impl<H> Stores<H> {
    pub(super) fn notes(&self, stats: &Stats) -> Vec<String> {
        let Stats { samples, unfollowed_samples, coarsened_samples, unattributed_samples, lost_history_points, .. } =
            *stats;
        let mut notes = Vec::new();
        if let thinned @ 1.. = stats.dropped_samples - unfollowed_samples {
            notes.push(format!(
                "{thinned} of {samples} samples were thinned out at the memory cap. Totals stay unbiased, and error \
                 bars are wider."
            ));
        }
        if let Some(retention) = self.retention.as_ref().filter(|_| unfollowed_samples > 0) {
            let thinning = retention.thinning();
            notes.push(format!(
                "{unfollowed_samples} of {samples} samples were not followed, since this collector would have kept \
                 them and all that they reach. They are large, or hold references and come from sites with few known \
                 survivors. The rest are weighted up, but as much as {} of such objects can be in use with no sample \
                 to show it. A smaller interval lowers that. The view alloc has every sample.",
                human_bytes((SAMPLES_SELDOM_MISSED * thinning.heaviest_bytes).min(thinning.unfollowed_bytes))
            ));
        }
        if coarsened_samples > 0 {
            notes.push(format!(
                "{coarsened_samples} of {samples} samples had their stacks shortened at the memory cap. Raise `memory` \
                 to keep them whole."
            ));
        }
        if unattributed_samples > 0 {
            notes.push(format!(
                "{unattributed_samples} of {samples} samples lost their thread's name at the memory cap, and are \
                 under [other threads]. Raise `memory` to keep them apart."
            ));
        }
        if stats.folded_labels > 0 {
            notes.push(format!(
                "Labels had more values than fit under the memory cap, so the lightest were folded into [other], {} \
                 times in all. Raise `memory` to keep more apart.",
                stats.folded_labels
            ));
        }
        if stats.refused_names > 0 {
            notes.push("Some frames or classes have no name, because of the memory cap. Raise `memory`.".to_owned());
        }
        if lost_history_points > 0 {
            notes.push(format!(
                "The sites' histories lack {lost_history_points} points because of the memory cap, so their trends \
                 may mislead. Raise `memory`."
            ));
        }
        let (asked, held) = (self.limits.garbage_capacity, self.limits.affordable_garbage());
        if held < asked {
            notes.push(format!("Each garbage store holds {held} traces, not {asked}, because of the memory cap."));
        }
        notes
    }
}
