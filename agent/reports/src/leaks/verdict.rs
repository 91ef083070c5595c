//! What can be concluded about a site.

use heapmon_model::units::{human_bytes, human_millis};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Verdict {
    Growing(Rate),
    /// It filled and stopped, at that time from the start of sampling.
    Level {
        since_millis: u64,
    },
    TurningOver,
    Unclear(Doubt),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rate {
    pub bytes_per_second: f64,
    /// Half the width of the 95% interval.
    pub margin: f64,
    /// The part of the time watched for which it has gone on.
    pub time_share: f64,
    /// Where it is one array that grows by being copied: when that last happened.
    pub copied_millis: Option<u64>,
}

/// A number is how many more milliseconds to watch.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Doubt {
    /// It passes the test for growth, but may be garbage that an old generation has not collected, or not twice.
    Unconfirmed(Rate),
    NoCollection,
    /// It grew for as long as there was traffic, which was a small part of the time.
    NoTraffic,
    /// It has the shape of growth, with too few samples to be sure.
    FaintGrowth(u64),
    FewSamples(u64),
    /// It grows ever more slowly, or in a few steps, or has only just begun.
    UnevenGrowth(u64),
    NoTrend(u64),
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Growing(_) => "growing",
            Self::Level { .. } => "level",
            Self::TurningOver => "turning-over",
            Self::Unclear(_) => "unclear",
        }
    }

    pub fn is_growing(&self) -> bool {
        matches!(self, Self::Growing(_))
    }

    /// Of growth that passes the test, whether or not collections have confirmed it.
    pub fn rate(&self) -> Option<Rate> {
        match *self {
            Self::Growing(rate) | Self::Unclear(Doubt::Unconfirmed(rate)) => Some(rate),
            _ => None,
        }
    }

    pub fn unconfirmed_rate(&self) -> Option<Rate> {
        self.rate().filter(|_| !self.is_growing())
    }

    /// Whether it is growing or looks so.
    pub fn is_suspect(&self) -> bool {
        self.urgency().0 > 0
    }

    pub(super) fn is_harmless(&self) -> bool {
        matches!(self, Self::Level { .. } | Self::TurningOver)
    }

    pub(super) fn urgency(&self) -> (u8, f64) {
        match self {
            Self::Growing(rate) => (3, rate.bytes_per_second),
            Self::Unclear(Doubt::Unconfirmed(rate)) => (2, rate.bytes_per_second),
            Self::Unclear(Doubt::FaintGrowth(_) | Doubt::UnevenGrowth(_) | Doubt::NoTraffic) => (1, 0.0),
            _ => (0, 0.0),
        }
    }

    /// How much longer to watch, where that would help.
    pub fn more_millis(&self) -> Option<u64> {
        match *self {
            Self::Unclear(
                Doubt::FaintGrowth(millis)
                | Doubt::FewSamples(millis)
                | Doubt::UnevenGrowth(millis)
                | Doubt::NoTrend(millis),
            ) => Some(millis),
            _ => None,
        }
    }

    /// A few words to follow the name.
    pub fn detail(&self) -> String {
        let watch = |why: &str, more_millis: &u64| format!("{why}: watch {} more", human_millis(*more_millis));
        match self {
            Self::Growing(rate) => rate.describe(),
            Self::Level { since_millis } => format!("filled after {}", human_millis(*since_millis)),
            Self::TurningOver => "objects come and go".to_owned(),
            Self::Unclear(Doubt::Unconfirmed(rate)) => {
                format!("unconfirmed +{}: needs --gc", describe_pace(rate.bytes_per_second))
            }
            Self::Unclear(Doubt::NoCollection) => "no collection yet: needs --gc".to_owned(),
            Self::Unclear(Doubt::NoTraffic) => "grew until traffic stopped: watch under load".to_owned(),
            Self::Unclear(Doubt::FaintGrowth(millis)) => watch("may be growing", millis),
            Self::Unclear(Doubt::FewSamples(millis)) => watch("few samples", millis),
            Self::Unclear(Doubt::UnevenGrowth(millis)) => watch("slowing or uneven", millis),
            Self::Unclear(Doubt::NoTrend(millis)) => watch("no steady trend", millis),
        }
    }
}

impl Rate {
    fn describe(&self) -> String {
        let pace = describe_pace(self.bytes_per_second);
        match self.copied_millis {
            Some(_) => format!("about +{pace}, by copying"),
            None => format!("+{pace} ± {}%", (self.margin / self.bytes_per_second * 100.0).ceil()),
        }
    }
}

/// In the unit of time that makes a slow leak readable.
pub(super) fn describe_pace(bytes_per_second: f64) -> String {
    let (seconds, unit) = if bytes_per_second >= 10_240.0 { (1.0, "s") } else { (3600.0, "h") };
    format!("{}/{unit}", human_bytes(bytes_per_second * seconds))
}
