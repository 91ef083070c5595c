//! The agent's options as flags. Values stay text: the agent's own parser checks them.

use anyhow::Result;
use heapmon_core::options::Options;

// The options that can change while sampling.
#[derive(clap::Args)]
pub struct Rates {
    /// Mean bytes allocated between two samples; 0 samples everything [default: 512k]
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true)]
    interval: Option<String>,
    /// Track native memory: off, summary or detail [default: off]
    #[arg(long, value_name = "LEVEL")]
    native: Option<String>,
    /// As --interval, for native memory [default: 512k]
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true)]
    native_interval: Option<String>,
}

impl Rates {
    pub fn items(&self) -> Vec<String> {
        items([("interval", &self.interval), ("native", &self.native), ("native-interval", &self.native_interval)])
    }
}

fn items<const N: usize>(flags: [(&str, &Option<String>); N]) -> Vec<String> {
    flags.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", value.as_ref()?))).collect()
}

/// Refuses what the agent would refuse, before any JVM is touched.
pub fn checked(items: Vec<String>) -> Result<Vec<String>> {
    Options::default().with_items(items.iter().map(String::as_str))?;
    Ok(items)
}
