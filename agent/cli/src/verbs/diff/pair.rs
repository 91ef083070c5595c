//! Two profiles, made comparable.

use std::path::Path;

use anyhow::{Result, ensure};
use heapmon_model::profile::{Profile, View};
use heapmon_reports::html;
use heapmon_reports::report::{Changes, Diff, Query, line_up_moved, line_up_native, scale_to, tracks_native};

use super::args::Args;
use crate::source;

pub struct Pair {
    before: Profile,
    after: Profile,
    view: Option<View>,
    moved_lines: usize,
}

impl Pair {
    pub fn load(before: &Path, after: &Path, args: &Args) -> Result<Self> {
        let has_jvm = source::pid(before).or(source::pid(after)).is_some();
        ensure!(has_jvm || !args.gc, source::GC_NEEDS_A_JVM);
        let (mut before, mut after) = (source::load(before, args.gc)?, source::load(after, args.gc)?);
        if let Some(counts) = args.operations {
            [before.meta.operations, after.meta.operations] = counts.map(Some);
        }
        ensure!(
            before.meta.operations.is_some() == after.meta.operations.is_some(),
            "only one of the profiles knows how many operations it covers; give both counts with --operations N:M"
        );
        let view = args.view.of(&after);
        ensure!(
            args.operations.is_none() || view.is_some_and(View::is_cumulative),
            "only what adds up over a run has a cost per operation; leave --operations out, or choose the view alloc"
        );
        args.rows.check_labels(&[&before, &after])?;
        line_up_native(&mut before, &mut after);
        let moved_lines = line_up_moved(&mut before, &after);
        [&mut before, &mut after].into_iter().try_for_each(|profile| args.rows.prepare(profile, view))?;
        Ok(Self { before, after, view, moved_lines })
    }

    pub fn report<T>(&self, args: &Args, query: &Query, read: impl FnOnce(&Changes) -> T) -> T {
        let Self { before, after, view, moved_lines } = self;
        let diff = Diff::of(before, after, *view);
        let has_native = view.is_none() && tracks_native(before) && tracks_native(after);
        let native = has_native.then(|| Diff::of(before, after, Some(View::Native)));
        let changes =
            Changes::of(before, after, &diff, query).with_moved_lines(*moved_lines).with_gate(&args.fail_above);
        read(&match &native {
            Some(native) => changes.with_native(native, query),
            None => changes,
        })
    }

    pub fn into_page(mut self) -> String {
        scale_to(&mut self.before, &self.after.meta);
        html::render_diff(&self.before, &self.after, self.view)
    }
}
