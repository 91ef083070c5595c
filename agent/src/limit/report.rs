//! What grew on the way to the limit, and whose lines that is.

use std::cmp::Reverse;

use heapmon_model::format::Format;
use heapmon_model::native::{Area, Charge, LIBJVM, RssBreakdown, RssChange, Unit, jvm_part};
use heapmon_model::profile::{FrameId, Kind, Meta, Profile, Site};
use heapmon_model::units::{human_bytes, human_millis};
use heapmon_reports::formats;
use heapmon_reports::leaks::Culprits;
use heapmon_reports::native_text::{beyond_limit, overcommitted};
use heapmon_reports::report::visible;

use super::gauge::Reading;
use super::trail::Mark;
use crate::oom::explain;

/// A part is listed if it has this share of the growth, and is looked into if it has the next.
const LISTED_SHARE: f64 = 0.05;
const BLAMED_SHARE: f64 = 0.25;
/// A loader of one small class takes several times that class's metadata from malloc.
const LOADER_FACTOR: f64 = 4.0;
const USE_DETAIL: &str = "The option native=detail names the lines that call malloc and mmap.";

pub struct Report {
    /// The profile, encoded.
    pub file: Vec<u8>,
    /// They follow the [`heading`].
    pub lines: Vec<String>,
    /// It is the same for two reports that blame the same.
    pub cause: String,
}

struct Growth {
    label: String,
    bytes: i64,
    /// `None` for what no line of the JVM's program has allocated.
    kind: Option<Kind>,
}

impl Report {
    /// Without a mark from `before`, all that there is counts as growth.
    pub fn of(mut profile: Profile, reading: Reading, before: Option<&Mark>, now: &Mark, format: Format) -> Self {
        let nothing = RssBreakdown::default();
        let earlier = before.map_or(&nothing, |mark| &mark.outline);
        let growth = growth(earlier, &now.outline, reading);
        let span = before.map(|mark| human_millis((now.at - mark.at).as_millis() as u64));
        let mut lines = vec![span.map_or("It is in:".to_owned(), |span| format!("What grew in the last {span}:"))];
        lines.extend(growth.iter().map(|part| format!("  {:>9}  {}", size(part.bytes), visible(&part.label))));
        let parts = Vec::from_iter(growth.iter().map(|part| format!("{} ({})", part.label, size(part.bytes))));
        profile.meta.notes.push(format!("{} {} {} {}.", Meta::WRITTEN, heading(reading), lines[0], parts.join("; ")));

        let mut inquiry = Inquiry { profile: &mut profile, since_millis: earlier.millis, lines, blamed: None };
        let suspects = inquiry.suspects(&growth);
        for &part in &suspects {
            inquiry.look_into(part, suspects.len() == 1, reading, &now.outline);
        }
        let Inquiry { lines, blamed, .. } = inquiry;
        let lead = suspects.first().map_or("", |part| &part.label);
        let cause = format!("{lead} {}", blamed.as_ref().map_or("", |(_, line)| line));
        let view = blamed.filter(|&(kind, _)| kind != Kind::Heap).map(|(kind, _)| profile.held_view(kind));
        profile.meta.ran_out = view.map(|view| view.to_string()).unwrap_or_default();
        profile.meta.ledger = profile.meta.ledger().is_none().then(|| now.outline.clone());
        Self { file: formats::render(&profile, format, None), lines, cause }
    }
}

struct Inquiry<'a> {
    profile: &'a mut Profile,
    since_millis: u64,
    lines: Vec<String>,
    /// The first kind whose lines have been listed, and the first of those.
    blamed: Option<(Kind, String)>,
}

impl Inquiry<'_> {
    /// A heap also grows with garbage, by design and only to its maximum. So it comes last unless survivors explain it.
    fn suspects<'g>(&self, growth: &'g [Growth]) -> Vec<&'g Growth> {
        let least = BLAMED_SHARE * growth.iter().map(|part| part.bytes).sum::<i64>() as f64;
        let mut parts: Vec<_> = growth.iter().filter(|part| part.bytes as f64 >= least).collect();
        parts.sort_by_cached_key(|part| part.kind == Some(Kind::Heap) && !self.has_survived(part));
        parts
    }

    fn explains(&self, kind: Kind, part: &Growth) -> bool {
        let factor = if kind == Kind::Classes { LOADER_FACTOR } else { 1.0 };
        factor * self.new_bytes(kind, |_| true) as f64 >= BLAMED_SHARE * part.bytes as f64
    }

    fn has_survived(&self, heap: &Growth) -> bool {
        self.has_collected() && self.explains(Kind::Heap, heap)
    }

    /// Lines are listed only if what they have made lately explains the part, so that no bystander is named first.
    fn look_into(&mut self, part: &Growth, is_alone: bool, reading: Reading, outline: &RssBreakdown) {
        let Some(kind) = part.kind.filter(|_| self.blamed.is_none()) else { return };
        let has_detail = self.profile.meta.native.as_ref().is_some_and(|report| report.detail);
        match kind {
            Kind::Heap => {
                let finding = match reading.is_cgroups {
                    true => overcommitted(outline, Unit::Auto),
                    false => beyond_limit(outline, reading.held_bytes, reading.limit_bytes, 0, Unit::Auto),
                };
                self.lines.extend(finding.into_iter().flat_map(|it| [it.finding, it.remedy]));
                if is_alone || self.has_survived(part) {
                    self.list_heap();
                }
            }
            Kind::Native => {
                let kinds = [Kind::Native, Kind::Direct, Kind::Classes];
                match kinds.into_iter().skip(usize::from(!has_detail)).find(|&kind| self.explains(kind, part)) {
                    Some(kind) => self.list(kind),
                    None if has_detail => {
                        self.lines.push("No tracked call of malloc or mmap explains that.".to_owned())
                    }
                    None => self.lines.push(self.largest_library().unwrap_or_default() + USE_DETAIL),
                }
            }
            _ => self.list(kind),
        }
    }

    /// What the last collection left can tell nothing of a leak that began after it. The newest objects can.
    fn list_heap(&mut self) {
        let line = self.first_line(Kind::Heap);
        let attribution = self.profile.attribution();
        let frame = |id: Option<FrameId>| id.map(|id| self.profile.frame(id));
        let goes_on = self.new_bytes(Kind::Heap, |site| frame(attribution.line_frame(&site.stack)) == frame(line)) > 0;
        if goes_on || self.has_collected() {
            return self.list(Kind::Heap);
        }
        let collected = self.profile.meta.last_collection_millis.take();
        self.list(Kind::Heap);
        self.lines.push("The heap has not been collected meanwhile, so some of that may be garbage.".to_owned());
        self.profile.meta.last_collection_millis = collected;
    }

    fn list(&mut self, kind: Kind) {
        self.lines.extend(explain(self.profile, Some(kind)));
        let line = self.first_line(kind).map(|id| self.profile.frame(id).to_string());
        self.blamed = Some((kind, line.unwrap_or_default()));
    }

    fn first_line(&self, kind: Kind) -> Option<FrameId> {
        Culprits::of(self.profile, kind).rows.first()?.line
    }

    fn has_collected(&self) -> bool {
        self.profile.meta.last_collection_millis.is_some_and(|millis| millis > self.since_millis)
    }

    /// What has been made since the earlier mark and is still there. On a heap that has been collected, what survived.
    fn new_bytes(&self, kind: Kind, is_wanted: impl Fn(&Site) -> bool) -> u64 {
        let collected = self.profile.meta.last_collection_millis.filter(|_| kind == Kind::Heap && self.has_collected());
        let births = self.since_millis..=collected.unwrap_or(u64::MAX);
        let sites = self.profile.sites.iter().filter(|site| site.kind() == kind && is_wanted(site));
        sites.flat_map(|site| &site.survivors).filter(|it| births.contains(&it.born_millis)).map(|it| it.bytes).sum()
    }

    /// With `native=summary`.
    fn largest_library(&self) -> Option<String> {
        let categories = &self.profile.meta.native.as_ref()?.now.categories;
        let libraries = categories.iter().filter(|category| category.name != LIBJVM);
        let largest = libraries.max_by_key(|it| it.usage.malloc_bytes).filter(|it| it.usage.malloc_bytes > 0)?;
        let bytes = size(largest.usage.malloc_bytes as i64);
        Some(format!("Of the libraries, {} has the most from malloc: {bytes}. ", visible(&largest.name)))
    }
}

pub fn heading(reading: Reading) -> String {
    let (held, limit) = (size(reading.held_bytes as i64), size(reading.limit_bytes as i64));
    let whose = if reading.is_cgroups { "the container's" } else { "the" };
    format!("near {whose} memory limit, with {held} of {limit} in use.")
}

/// The most first.
fn growth(earlier: &RssBreakdown, now: &RssBreakdown, reading: Reading) -> Vec<Growth> {
    let RssChange { mut lines, unexplained_bytes, .. } = RssChange::between(earlier, now);
    // What came while the heap was being counted is shared out as the rest of the growth was.
    let [heap, malloc] =
        [Area::JavaHeap, Area::Malloc].map(|area| (now.bytes(area) as f64 - earlier.bytes(area) as f64).max(0.0));
    let blurred = malloc.min(now.blurred_bytes as f64);
    let of_the_heap = (blurred * heap / (heap + malloc - blurred).max(1.0)) as i64;
    for line in &mut lines {
        match line.area {
            Area::JavaHeap => line.bytes += of_the_heap,
            Area::Malloc => line.bytes -= of_the_heap,
            _ => {}
        }
    }
    let unexplained =
        Growth { label: "Other anonymous memory".into(), bytes: unexplained_bytes, kind: Some(Kind::Native) };
    let lines = lines.into_iter().filter(|line| line.area != Area::MappedFiles);
    let own = lines.map(|line| {
        let kind = match (line.area, &*line.name) {
            (Area::JavaHeap, _) => Some(Kind::Heap),
            (Area::ThreadStacks, _) => Some(Kind::Threads),
            (Area::Jvm, jvm_part::METASPACE) => Some(Kind::Classes),
            (Area::Jvm, _) => None,
            _ => Some(Kind::Native),
        };
        Growth { label: line.area.label(&line.name), bytes: line.bytes, kind }
    });
    let charged = |outline: &RssBreakdown, part| outline.container.as_ref().map_or(0, |it| it.bytes(part) as i64);
    let beside = [Charge::OtherProcesses, Charge::SharedMemory, Charge::Kernel, Charge::HugePages].map(|part| {
        let largest =
            now.container.as_ref().and_then(|it| it.processes.first()).filter(|_| part == Charge::OtherProcesses);
        let label = part.label().to_owned()
            + &largest.map(|it| format!(", the largest {} {}", it.name, it.pid)).unwrap_or_default();
        Growth { label, bytes: charged(now, part) - charged(earlier, part), kind: None }
    });
    let mut parts: Vec<_> = own
        .chain([unexplained])
        .chain(beside.into_iter().filter(|_| reading.is_cgroups))
        .filter(|it| it.bytes > 0)
        .collect();
    let all_bytes: i64 = parts.iter().map(|part| part.bytes).sum();
    parts.retain(|part| part.bytes as f64 >= LISTED_SHARE * all_bytes as f64);
    parts.sort_by_key(|part| Reverse(part.bytes));
    parts
}

fn size(bytes: i64) -> String {
    human_bytes(bytes as f64)
}

#[test]
fn what_comes_while_the_heap_is_counted_goes_to_the_part_that_grows() {
    let outline = |heap_bytes, malloc_bytes, blurred_bytes| {
        let line = |(area, bytes)| heapmon_model::native::RssLine { area, name: String::new(), bytes };
        let lines = [(Area::JavaHeap, heap_bytes), (Area::Malloc, malloc_bytes)].map(line).into();
        RssBreakdown { lines, blurred_bytes, ..RssBreakdown::default() }
    };
    let reading = Reading { limit_bytes: 0, held_bytes: 0, is_cgroups: false };
    let grown = |now| Vec::from_iter(growth(&outline(100, 100, 0), &now, reading).iter().map(|it| (it.kind, it.bytes)));
    assert_eq!(grown(outline(113, 109, 9)), [(Some(Kind::Heap), 22)]);
    assert_eq!(grown(outline(100, 122, 9)), [(Some(Kind::Native), 22)]);
    assert_eq!(grown(outline(130, 118, 8)), [(Some(Kind::Heap), 36), (Some(Kind::Native), 12)]);
}
