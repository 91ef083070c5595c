//! The changes for scripts.

use std::io::{self, Write};

use heapmon_model::profile::Profile;
use serde::Serialize;
use serde_json::Number;

use super::Changes;
use crate::report::gate::Gate;
use crate::report::json::{self, Figures, Run, Streamed};
use crate::report::{Change, garbage};

impl Changes<'_> {
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Report<'a, L> {
            by: &'static str,
            #[serde(skip_serializing_if = "Option::is_none")]
            gate: Option<&'a Gate>,
            before: Run<'a>,
            after: Run<'a>,
            #[serde(flatten)]
            list: L,
            #[serde(skip_serializing_if = "Option::is_none")]
            native: Option<L>,
        }
        let report = Report {
            by: self.by.name(),
            gate: self.gate.as_ref(),
            before: (&self.before.meta).into(),
            after: (&self.after.meta).into(),
            list: self.json_list(),
            native: self.native.as_deref().map(Self::json_list),
        };
        json::write(&report, out)
    }

    fn json_list(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct List<S> {
            view: &'static str,
            per_operation: bool,
            /// Whether `total` is of the JVM's own counts.
            exact_total: bool,
            notes: Vec<String>,
            total: ChangeFigures,
            #[serde(skip_serializing_if = "Option::is_none")]
            matching: Option<ChangeFigures>,
            #[serde(flatten)]
            omissions: json::Omissions,
            sites: S,
        }
        let site = |group| json::Site::new(group, &self.diff.frames, self.by, self.json_figures(group.amount));
        List {
            view: self.diff.after_view.name(),
            per_operation: self.operations.is_some(),
            exact_total: self.exact_bytes().is_some(),
            notes: self.notes(),
            total: self.json_figures(self.total()),
            matching: self.is_filtered.then(|| self.json_figures(self.shown())),
            omissions: json::Omissions::new(self.rest.len(), &self.unattributed),
            sites: Streamed(self.groups.iter().map(site)),
        }
    }

    fn json_figures(&self, change: Change) -> ChangeFigures {
        let number = if self.operations.is_some() { json::fractional } else { json::rounded };
        let side = |profile: &Profile, view, estimate, unproved_bytes| {
            Figures::written_as(estimate, 0.0, number)
                .with_unproved(garbage::is_known(&profile.meta, view).then_some(unproved_bytes))
        };
        ChangeFigures {
            bytes: number(change.proved_bytes()),
            objects: number(change.proved_objects()),
            unproved_bytes: number(change.unproved_bytes()),
            bytes_low: number(change.proved_bytes() - change.bytes_margin()),
            bytes_high: number(change.proved_bytes() + change.bytes_margin()),
            noise: self.has_error_bars().then(|| change.is_noise()),
            before: side(self.before, self.diff.before_view, change.before, change.unproved_before.bytes),
            after: side(self.after, self.diff.after_view, change.after, change.unproved_after.bytes),
        }
    }
}

#[derive(Serialize)]
struct ChangeFigures {
    bytes: Number,
    objects: Number,
    /// The rest of after minus before.
    unproved_bytes: Number,
    bytes_low: Number,
    bytes_high: Number,
    /// Unknown if either profile is another tool's.
    noise: Option<bool>,
    before: Figures,
    after: Figures,
}
