//! The agent's account of its own work.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The reason for a stop at the program's end. It qualifies no figure, so reports do not mention it.
pub const JVM_EXITED: &str = "the JVM exited";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Loaded, and never started.
    #[default]
    Paused,
    Sampling,
    Stopped,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stats {
    pub state: State,
    /// Why sampling stopped, in words. Empty while it runs.
    pub stop_reason: String,
    pub interval_bytes: u32,
    /// The finer interval that is in force, where none was given and the program allocates little.
    pub refined_interval_bytes: Option<u32>,
    /// The interval of the JVM's own sampler.
    pub jvm_interval_bytes: u32,
    pub coverage: Coverage,
    pub samples: u64,
    pub live_samples: u64,
    /// Samples whose object has been collected.
    pub collected_samples: u64,
    /// Samples thinned out of the live store. Those that stay carry their weight.
    pub dropped_samples: u64,
    /// Those of the dropped samples that were never followed, so as not to keep garbage alive under generational ZGC.
    pub unfollowed_samples: u64,
    /// Samples whose stack was shortened to stay under the memory cap.
    pub coarsened_samples: u64,
    /// Samples whose thread's name was given up at the memory cap.
    pub unattributed_samples: u64,
    /// How often a label's value became `[other]` because of the memory cap.
    pub folded_labels: u64,
    /// How often the memory cap left a frame or a class without its name.
    pub refused_names: u64,
    /// Points of sites' histories that the memory cap left no room for.
    pub lost_history_points: u64,
    /// Deaths that listeners were too slow to be told of.
    pub undelivered_samples: u64,
    /// Estimated bytes allocated per sample.
    pub mean_interval_bytes: f64,
    pub mean_stack_depth: f64,
    pub sites: u64,
    /// Collection cycles, not pauses.
    pub collections: u64,
    pub sweeps: u64,
    pub memory_bytes: u64,
    pub memory_cap_bytes: u64,
    /// Spent on the program's threads in taking samples.
    pub sampling_nanos: u64,
    /// Spent on the agent's thread in sweeps.
    pub sweeping_nanos: u64,
    pub stacks: StackStats,
    /// Each part besides stacks that does without its fast path, and why.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub plain_jvmti: BTreeMap<String, String>,
    /// Present if native memory has been tracked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native_losses: Option<NativeLosses>,
}

/// What native tracking has given up to stay under the memory cap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct NativeLosses {
    /// Those that stay carry their weight.
    pub thinned_samples: u64,
    /// Of samples and of mappings.
    pub shortened_stacks: u64,
    /// Sites that held nothing, and gave up their stacks.
    pub retired_sites: u64,
    /// Mappings that were joined to a neighbour from the same site.
    pub merged_mappings: u64,
}

/// How much of the program's allocation the sampler has had before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    /// The JVM's exact count since sampling began, where it can be read.
    pub allocated_bytes: Option<u64>,
    /// The part of that for which the JVM sent no event, so that no sample stands for it. It may belong to any site.
    pub unseen_bytes: u64,
    /// The same on the carriers of virtual threads. That is parked threads' stacks, which belong to no site.
    pub virtual_stack_bytes: u64,
    /// With plain JVMTI: how much the JVM's sampler may have given to the wrong site, or to none.
    pub bias_bytes: u64,
    /// Allocation events, whether or not they became samples.
    pub events: u64,
}

impl Coverage {
    /// Applies `operation` to each pair of counts.
    pub fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            allocated_bytes: self.allocated_bytes.zip(other.allocated_bytes).map(|(a, b)| operation(a, b)),
            unseen_bytes: operation(self.unseen_bytes, other.unseen_bytes),
            virtual_stack_bytes: operation(self.virtual_stack_bytes, other.virtual_stack_bytes),
            bias_bytes: operation(self.bias_bytes, other.bias_bytes),
            events: operation(self.events, other.events),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StackStats {
    /// `walker` or `jvmti`.
    pub path: String,
    /// Why the path is `jvmti`, in words. Empty when it is not.
    pub reason: String,
    /// Stacks that the walker captured.
    pub walked: u64,
    /// Stacks that the walker left to `GetStackTrace`, by cause.
    pub fallbacks: BTreeMap<String, u64>,
    /// Stacks captured both ways and compared.
    pub verified: u64,
    pub mismatches: u64,
}
