//! Bytes and blocks in use, and their change.

use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::estimate::Estimate;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub malloc_bytes: u64,
    pub malloc_blocks: u64,
    /// Of `malloc_bytes`. Zero means exact.
    pub malloc_variance: f64,
    /// Of the change in `malloc_bytes` since the baseline, to which blocks that were live all along add nothing.
    pub malloc_change_variance: f64,
    /// It includes what is committed.
    pub reserved_bytes: u64,
    pub committed_bytes: u64,
    /// The part of `committed_bytes` that maps a file and is not resident.
    pub unread_bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Change {
    pub malloc_bytes: i64,
    /// Half the width of the 95% interval of `malloc_bytes`.
    pub malloc_margin_bytes: u64,
    pub malloc_blocks: i64,
    pub reserved_bytes: i64,
    pub committed_bytes: i64,
}

impl Usage {
    pub(super) fn malloc_estimate(&self) -> Estimate {
        Estimate { bytes: self.malloc_bytes as f64, variance: self.malloc_variance, ..Estimate::default() }
    }

    /// Half the width of the 95% interval of `malloc_bytes`.
    pub fn malloc_margin_bytes(&self) -> f64 {
        self.malloc_estimate().bytes_margin()
    }

    /// Half the width of the 95% interval of the change since the baseline.
    pub fn malloc_change_margin_bytes(&self) -> f64 {
        1.96 * self.malloc_change_variance.max(0.0).sqrt()
    }

    /// What is committed, but of a file only what is resident.
    pub fn mapped_in_use_bytes(&self) -> u64 {
        self.committed_bytes.saturating_sub(self.unread_bytes)
    }

    /// How far this is from `other`, for ranking: memory in use first, then address space.
    pub fn distance(&self, other: &Self) -> (u64, u64) {
        let in_use = self.malloc_bytes.abs_diff(other.malloc_bytes);
        let committed = self.mapped_in_use_bytes().abs_diff(other.mapped_in_use_bytes());
        (in_use.saturating_add(committed), self.reserved_bytes.abs_diff(other.reserved_bytes))
    }

    pub fn size(&self) -> (u64, u64) {
        self.distance(&Self::default())
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.malloc_bytes = self.malloc_bytes.saturating_add(other.malloc_bytes);
        self.malloc_blocks = self.malloc_blocks.saturating_add(other.malloc_blocks);
        self.malloc_variance += other.malloc_variance;
        self.malloc_change_variance += other.malloc_change_variance;
        self.reserved_bytes = self.reserved_bytes.saturating_add(other.reserved_bytes);
        self.committed_bytes = self.committed_bytes.saturating_add(other.committed_bytes);
        self.unread_bytes = self.unread_bytes.saturating_add(other.unread_bytes);
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}

impl Change {
    pub(super) fn between(then: &Usage, now: &Usage) -> Self {
        Self {
            malloc_bytes: minus(now.malloc_bytes, then.malloc_bytes),
            malloc_margin_bytes: now.malloc_change_margin_bytes() as u64,
            malloc_blocks: minus(now.malloc_blocks, then.malloc_blocks),
            reserved_bytes: minus(now.reserved_bytes, then.reserved_bytes),
            committed_bytes: minus(now.committed_bytes, then.committed_bytes),
        }
    }
}

pub(super) fn minus(now: u64, then: u64) -> i64 {
    now.wrapping_sub(then) as i64
}
