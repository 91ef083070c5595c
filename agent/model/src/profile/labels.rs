//! Labels: whose memory it is.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::markers::OTHER_LABEL;

/// In the order of their keys. No key comes twice, and no value is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "BTreeMap<Arc<str>, Arc<str>>", into = "BTreeMap<Arc<str>, Arc<str>>")]
pub struct Labels(Arc<[(Arc<str>, Arc<str>)]>);

impl Labels {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Empty if there is no such label, and [`OTHER_LABEL`] if it may have been folded away with its key.
    pub fn value(&self, key: &str) -> &str {
        let find = |wanted| self.iter().find(|&(key, _)| key == wanted).map(|(_, value)| value);
        find(key).or_else(|| find(OTHER_LABEL)).unwrap_or_default()
    }

    /// These labels, and those of `others` whose keys they lack.
    pub fn or(&self, others: &Self) -> Self {
        match (self.is_empty(), others.is_empty()) {
            (true, _) => others.clone(),
            (_, true) => self.clone(),
            _ => others.0.iter().chain(&*self.0).cloned().collect(),
        }
    }
}

/// The last value of a key counts, and an empty one removes it.
impl<T: Into<Arc<str>>> FromIterator<(T, T)> for Labels {
    fn from_iter<I: IntoIterator<Item = (T, T)>>(pairs: I) -> Self {
        pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect::<BTreeMap<_, _>>().into()
    }
}

impl From<BTreeMap<Arc<str>, Arc<str>>> for Labels {
    fn from(mut pairs: BTreeMap<Arc<str>, Arc<str>>) -> Self {
        pairs.retain(|_, value| !value.is_empty());
        // The empty ones all share one allocation.
        if pairs.is_empty() { Self::default() } else { Self(pairs.into_iter().collect()) }
    }
}

impl From<Labels> for BTreeMap<Arc<str>, Arc<str>> {
    fn from(labels: Labels) -> Self {
        labels.0.iter().cloned().collect()
    }
}

/// Such as `endpoint=/cart, tenant=acme`.
impl fmt::Display for Labels {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pairs = self.iter().enumerate();
        pairs.try_for_each(|(index, (key, value))| write!(out, "{}{key}={value}", if index > 0 { ", " } else { "" }))
    }
}
