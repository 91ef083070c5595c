//! Who is to blame when memory has run out: the lines that were growing, and then the largest.
//!
//! A verdict needs seconds of steady growth, and a leak can fill any limit in less. So the memory is also its own clock:
//! a line was growing if it has gained a good share of the bytes that came last.

use heapmon_model::names::{simple_method_name, simple_name};
use heapmon_model::profile::{Attribution, Estimate, FrameId, Kind, Profile, Site, View, bytes_at};
use heapmon_model::units::{human_bytes, human_count};

use super::analysis::Leaks;
use super::findings::group_by;
use crate::report::{Align, Cell, Colour, Query, Table};

/// The parts of all that is held, youngest bytes first, whose gains are compared. The narrow ones catch a small leak
/// that follows a large cache, and the wide ones see past the requests of the last moment.
const WINDOWS: [f64; 5] = [1.0 / 4.0, 1.0 / 8.0, 1.0 / 16.0, 1.0 / 32.0, 1.0 / 64.0];
/// A line that has gained nothing in this window has stopped.
const LAST_WINDOW: usize = 3;
/// The least mean share of the windows that counts as growing.
const MIN_SCORE: f64 = 0.1;
/// Steady growth comes first if it holds this share of all.
const MIN_STEADY_SHARE: f64 = 0.1;
/// A caller is named if it has this share of a line's newest bytes, and less of all its bytes.
const CALLER_SHARE: f64 = 0.8;
const NOT_GROWING: (bool, f64) = (false, -1.0);
const IDLE_MILLIS: u64 = 1000;

pub struct Culprits<'a> {
    profile: &'a Profile,
    view: View,
    /// The growing first, and then the rest by size.
    pub rows: Vec<Culprit<'a>>,
}

pub struct Culprit<'a> {
    pub line: Option<FrameId>,
    pub held: Estimate,
    pub is_growing: bool,
    class: &'a str,
    via: Option<FrameId>,
    /// Where the line also serves others, which were not growing.
    caller: Option<FrameId>,
    /// Whether its growth was steady, and its mean share of the windows.
    rank: (bool, f64),
    newest_millis: u64,
}

/// The survivors born from this time on, and their bytes.
#[derive(Clone, Copy)]
struct Window {
    from_millis: u64,
    bytes: f64,
}

struct Inquest<'a> {
    view: View,
    attribution: Attribution,
    /// What was born later is not in the view.
    until_millis: u64,
    windows: [Window; WINDOWS.len()],
    leaks: Leaks<'a>,
    all_bytes: f64,
}

impl<'a> Culprits<'a> {
    pub fn of(profile: &'a Profile, kind: Kind) -> Self {
        let view = profile.held_view(kind);
        let sites: Vec<&Site> = profile.sites.iter().filter(|site| site.kind() == kind).collect();
        let until_millis = profile.meta.last_collection_millis.filter(|_| view == View::Cached).unwrap_or(u64::MAX);
        let inquest = Inquest {
            view,
            attribution: profile.attribution(),
            until_millis,
            windows: windows(&sites, until_millis),
            leaks: Leaks::of(profile, view, &Query::default()),
            all_bytes: profile.total(view).bytes,
        };
        let lines = group_by(sites, |site| inquest.attribution.line_frame(&site.stack).map(|id| profile.frame(id)));
        let mut rows: Vec<_> = lines.iter().filter_map(|sites| inquest.row(sites)).collect();
        rank(&mut rows);
        Self { profile, view, rows }
    }

    /// For memory that is not full. What has stood still for a while was then not growing, however new its bytes.
    pub fn excuse_the_idle(&mut self) {
        let now_millis = self.profile.meta.duration_millis;
        let is_idle = |row: &Culprit| now_millis.saturating_sub(row.newest_millis) > IDLE_MILLIS.max(now_millis / 10);
        for row in self.rows.iter_mut().filter(|row| !row.rank.0 && is_idle(row)) {
            (row.is_growing, row.caller, row.rank) = (false, None, NOT_GROWING);
        }
        rank(&mut self.rows);
    }

    /// What the table shows, as a sentence that leads up to it.
    pub fn title(&self) -> String {
        let (kind, all) = (self.view.kind(), self.profile.total(self.view));
        let (bytes, count) = (human_bytes(all.bytes), kind.counted(all.objects));
        let holders = match kind {
            Kind::Heap => "the heap".to_owned(),
            Kind::Native => format!("{bytes} of native memory"),
            Kind::Classes => format!("{count}, with about {bytes} of metadata"),
            Kind::Threads => format!("{count}, with {bytes} of stacks"),
            Kind::Direct => format!("{count}, with {bytes}"),
        };
        format!("The lines that were growing, then the largest holders of {holders}:")
    }

    /// Whole lines, without colour.
    pub fn table(&self, limit: usize) -> String {
        let (kind, rows) = (self.view.kind(), &self.rows[..limit.min(self.rows.len())]);
        if rows.is_empty() {
            return "None was found.\n".to_owned();
        }
        let (items, frame) = (kind.items().to_uppercase(), |id| self.profile.frame(id));
        let via = if rows.iter().any(|row| row.via.is_some()) { "VIA" } else { "" };
        let figures = ["BYTES", "±95%", &items].map(|title| (title, Align::Right));
        let names = [kind.class_title(), "LINE", via].map(|title| (title, Align::Left));
        let mut table = Table::new(&[&[("", Align::Left)][..], &figures, &names].concat());
        for row in rows {
            let line = row.line.map_or_else(|| "[unknown]".to_owned(), |id| frame(id).to_string());
            let caller = row.caller.map(|id| format!(" from {}", frame(id))).unwrap_or_default();
            let cells = [
                if row.is_growing { "growing" } else { "" },
                &human_bytes(row.held.bytes),
                &human_bytes(row.held.bytes_margin()),
                &human_count(row.held.objects),
                simple_name(row.class),
                &(line + &caller),
                row.via.map_or("", |id| simple_method_name(&frame(id).function)),
            ];
            table.row(cells.map(Cell::from));
        }
        table.render(Colour::Off)
    }
}

impl<'a> Inquest<'a> {
    /// `None` if the line holds nothing.
    fn row(&self, sites: &[&'a Site]) -> Option<Culprit<'a>> {
        let held: Estimate = sites.iter().map(|site| site.total(self.view)).sum();
        let shares = self.windows.map(|window| self.gain(sites, window) / window.bytes.max(1.0));
        let score = shares.iter().sum::<f64>() / shares.len() as f64;
        let weight = |site: &Site| (self.gain(&[site], self.windows[0]) as u64, site.total(self.view).bytes as u64);
        let main = sites.iter().max_by_key(|site| weight(site)).filter(|_| held.bytes > 0.0)?;
        let line = self.attribution.line_frame(&main.stack);

        let frame = |id: Option<FrameId>| id.map(|id| self.leaks.profile.frame(id));
        let mut growing = self.leaks.findings.iter().filter(|finding| finding.verdict.rate().is_some());
        let is_steady = growing
            .any(|it| frame(it.line) == frame(line) && it.in_use.bytes >= MIN_STEADY_SHARE * self.all_bytes)
            && shares[0] > 0.0;
        let is_growing = is_steady || score >= MIN_SCORE && shares[LAST_WINDOW] > 0.0;
        Some(Culprit {
            line,
            held,
            is_growing,
            class: &main.class,
            via: self.attribution.via(&main.stack),
            caller: self.caller_at_fault(sites, main, held.bytes).filter(|_| is_growing),
            rank: if is_growing { (is_steady, score) } else { NOT_GROWING },
            newest_millis: sites
                .iter()
                .filter_map(|site| site.survivors.last())
                .map(|it| it.born_millis)
                .max()
                .unwrap_or(0),
        })
    }

    fn caller_at_fault(&self, sites: &[&'a Site], main: &Site, held_bytes: f64) -> Option<FrameId> {
        let caller = |site: &Site| site.stack.get(self.attribution.line(&site.stack) + 1).copied();
        let own: Vec<&Site> = sites.iter().copied().filter(|site| caller(site) == caller(main)).collect();
        let (own_bytes, window) =
            (own.iter().map(|site| site.total(self.view).bytes).sum::<f64>(), self.windows[LAST_WINDOW]);
        let is_to_blame = self.gain(&own, window) > CALLER_SHARE * self.gain(sites, window);
        caller(main).filter(|_| is_to_blame && own_bytes < CALLER_SHARE * held_bytes)
    }

    /// What has come in the window and stayed, less what was there before it and has left.
    fn gain(&self, sites: &[&Site], window: Window) -> f64 {
        let (mut old, mut new, mut before) = (0.0, 0.0, 0.0);
        for site in sites {
            let share = site.resident_share();
            for survivor in site.survivors.iter().filter(|survivor| survivor.born_millis <= self.until_millis) {
                *(if survivor.born_millis < window.from_millis { &mut old } else { &mut new }) +=
                    share * survivor.bytes as f64;
            }
            before +=
                share * window.from_millis.checked_sub(1).map_or(0, |millis| bytes_at(&site.history, millis)) as f64;
        }
        (new - (before - old).max(0.0)).max(0.0)
    }
}

fn rank(rows: &mut [Culprit]) {
    rows.sort_by(|a, b| {
        (b.rank.0.cmp(&a.rank.0)).then(b.rank.1.total_cmp(&a.rank.1)).then(b.held.bytes.total_cmp(&a.held.bytes))
    });
}

fn windows(sites: &[&Site], until_millis: u64) -> [Window; WINDOWS.len()] {
    let survivors = sites.iter().flat_map(|site| site.survivors.iter().zip(std::iter::repeat(site.resident_share())));
    let mut births: Vec<_> = survivors.map(|(it, share)| (it.born_millis, share * it.bytes as f64)).collect();
    births.retain(|&(millis, _)| millis <= until_millis);
    births.sort_unstable_by_key(|&(millis, _)| std::cmp::Reverse(millis));
    let all_bytes: f64 = births.iter().map(|(_, bytes)| bytes).sum();
    WINDOWS.map(|part| {
        let mut window = Window { from_millis: u64::MAX, bytes: 0.0 };
        for &(millis, bytes) in &births {
            if window.bytes >= part * all_bytes && millis < window.from_millis {
                break;
            }
            window = Window { from_millis: millis, bytes: window.bytes + bytes };
        }
        window
    })
}
