//! What is in force, packed into one word that every thread can read.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tuning(pub u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Off,
    Clock,
    TwoStage,
}

const JVM_INTERVAL_SHIFT: u32 = 32;
const METHOD_SHIFT: u32 = 52;
const RUN_SHIFT: u32 = 54;

impl Tuning {
    /// `jvm_interval_bytes` must be under 1 MiB.
    pub fn new(run: u16, method: Method, interval_bytes: u32, jvm_interval_bytes: u32) -> Self {
        let intervals = u64::from(jvm_interval_bytes) << JVM_INTERVAL_SHIFT | u64::from(interval_bytes);
        Self(u64::from(run) << RUN_SHIFT | (method as u64) << METHOD_SHIFT | intervals)
    }

    #[inline]
    pub fn interval_bytes(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    pub fn jvm_interval_bytes(self) -> u32 {
        ((self.0 % (1 << METHOD_SHIFT)) >> JVM_INTERVAL_SHIFT) as u32
    }

    #[inline]
    pub fn method(self) -> Method {
        [Method::Off, Method::Clock, Method::TwoStage, Method::Off][(self.0 >> METHOD_SHIFT) as usize % 4]
    }

    /// Whether what a thread has learnt under `other` still holds.
    #[inline]
    pub fn is_same_run(self, other: Self) -> bool {
        self.0 >> METHOD_SHIFT == other.0 >> METHOD_SHIFT
    }
}
