//! Keeps what has a label's value.

use std::collections::BTreeSet;

use heapmon_model::profile::Labels;
use heapmon_model::profile::markers::OTHER_LABEL;
use wildmatch::WildMatchPattern;

/// `tenant=acme`, `tenant=eu-*|us-*` or `tenant!=acme`. A key alone asks for any value, and `tenant=` for none.
///
/// Unlike a name, a value must match whole and in its own letter case: `t1` and `t10` are two tenants.
#[derive(Debug, Clone)]
pub struct LabelFilter {
    pub key: String,
    values: String,
    choices: Vec<WildMatchPattern<'*', '\0'>>,
    is_negated: bool,
}

impl LabelFilter {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (key, values, is_negated) = match text.split_once('=').or_else(|| text.split_once(':')) {
            Some((key, values)) => (key.trim_end_matches('!'), values.trim(), key.ends_with('!')),
            None => (text, "", true),
        };
        if key.trim().is_empty() {
            return Err("it has no key; write KEY=VALUE, such as tenant=acme".to_owned());
        }
        let choices = values.split('|').map(|choice| WildMatchPattern::new(choice.trim())).collect();
        Ok(Self { key: key.trim().to_owned(), values: values.to_owned(), choices, is_negated })
    }

    /// Whether it names values, and none of them is among `known`.
    pub fn names_none_of(&self, known: &BTreeSet<&str>) -> bool {
        !self.values.is_empty() && !known.iter().any(|value| self.names_value(value))
    }

    fn names(&self, labels: &Labels) -> bool {
        self.names_value(labels.value(&self.key))
    }

    fn names_value(&self, value: &str) -> bool {
        value == self.values || self.choices.iter().any(|choice| choice.matches(value))
    }

    /// Whether the value that this asks about has been folded, so that there is no telling.
    pub(super) fn cannot_judge(&self, labels: &Labels) -> bool {
        labels.value(&self.key) == OTHER_LABEL && !self.values.is_empty() && !self.names(labels)
    }

    /// Filters that ask for one key are alternatives. All else must hold at once.
    pub(super) fn all_pass(filters: &[Self], labels: &Labels) -> bool {
        filters.iter().all(|filter| match filter.is_negated {
            true => !filter.names(labels),
            false => filters.iter().any(|other| other.key == filter.key && !other.is_negated && other.names(labels)),
        })
    }
}
