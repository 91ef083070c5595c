//! What a run has allocated since it was last seen, although the agent may have folded its sites meanwhile.
//!
//! Folding moves a site's history to an heir, and leaves the sum as it was. So what has fallen at one site is taken
//! off the rise at its heir. What the site allocated between the last scrape and the fold stays with the heir.

use std::cmp::Reverse;

use foldhash::HashMap;
use heapmon_model::profile::markers::OTHER_FRAMES;
use heapmon_model::profile::{FrameId, FrameKind, Labels};
use serde::{Deserialize, Serialize};

use super::entries::{Amount, Entry, Frames};
use super::labels::{covers, detail, is_folded};

/// By labels, and then by the stack's fingerprint.
#[derive(Default, Serialize, Deserialize)]
pub struct Seen(HashMap<Labels, HashMap<u64, Total>>);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Total {
    amount: Amount,
    /// The fingerprint of the frames that a coarse site would keep.
    head: u64,
}

struct Fall {
    labels: Labels,
    stack: u64,
    total: Total,
}

struct Rise {
    entry: Entry,
    stack: u64,
    head: u64,
    is_new: bool,
    lacks_frames: bool,
    lacks_line: bool,
}

/// Where history may have gone. Where two heirs would do, the one that knows less keeps its rise.
#[derive(Clone, Copy)]
enum Heir {
    SameLineAndLabels,
    SameStack,
    SameLine,
    NoLine,
    LacksFrames,
    AnyFolded,
    /// A frame's name can change, as when its library is unloaded.
    AnyNew,
    Any,
}

const HEIRS: [Heir; 8] = [
    Heir::SameLineAndLabels,
    Heir::SameStack,
    Heir::SameLine,
    Heir::NoLine,
    Heir::LacksFrames,
    Heir::AnyFolded,
    Heir::AnyNew,
    Heir::Any,
];

impl Heir {
    fn may_be(self, rise: &Rise) -> bool {
        match self {
            Self::SameStack => is_folded(&rise.entry.key.labels),
            Self::SameLineAndLabels | Self::LacksFrames => rise.lacks_frames,
            Self::NoLine => rise.lacks_line,
            Self::SameLine | Self::AnyFolded => rise.lacks_frames || is_folded(&rise.entry.key.labels),
            Self::AnyNew => rise.is_new,
            Self::Any => true,
        }
    }

    /// What it has in common with the site that was folded.
    fn family(self, stack: u64, head: u64) -> u64 {
        match self {
            Self::SameStack => stack,
            Self::SameLineAndLabels | Self::SameLine => head,
            _ => 0,
        }
    }

    fn may_have(self, labels: &Labels, of_site: &Labels) -> bool {
        match self {
            Self::SameLineAndLabels => labels == of_site,
            Self::AnyFolded | Self::AnyNew | Self::Any => true,
            _ => covers(labels, of_site),
        }
    }
}

impl Seen {
    /// Takes a run's totals, and returns what is new in them.
    pub fn advance(&mut self, totals: Vec<Entry>, frames: &Frames) -> Vec<Entry> {
        let mut before = std::mem::take(&mut self.0);
        let (mut rises, mut falls) = (Vec::new(), Vec::new());
        let is_gap = |id: &FrameId| &*frames.get(*id).function == OTHER_FRAMES;
        for mut entry in totals {
            let (ids, labels) = (&entry.key.stack, &entry.key.labels);
            let named = &ids[..ids.iter().position(is_gap).unwrap_or(ids.len())];
            let (stack, head) = (frames.fingerprint(ids), frames.fingerprint(head(named, frames)));
            let lacks_frames = named.len() < ids.len();
            // Of a native site that is retired, only the library's name is left.
            let lacks_line = lacks_frames && named.len() <= usize::from(frames.get(ids[0]).kind == FrameKind::Native);
            self.0.entry(labels.clone()).or_default().insert(stack, Total { amount: entry.amount, head });
            let earlier = before.get_mut(labels).and_then(|totals| totals.remove(&stack));
            let mut fallen = earlier.map(|total| total.amount).unwrap_or_default();
            cancel(&mut entry.amount, &mut fallen);
            if fallen.objects + fallen.bytes > 0.0 {
                falls.push(Fall { labels: labels.clone(), stack, total: Total { amount: fallen, head } });
            }
            rises.push(Rise { entry, stack, head, is_new: earlier.is_none(), lacks_frames, lacks_line });
        }
        for (labels, gone) in before {
            falls.extend(gone.into_iter().map(|(stack, total)| Fall { labels: labels.clone(), stack, total }));
        }
        // A site that knows more of its labels has fewer heirs to choose from.
        falls.sort_by_cached_key(|fall| (Reverse(detail(&fall.labels)), fall.stack));
        rises.sort_by_cached_key(|rise| {
            (Reverse(detail(&rise.entry.key.labels)), Reverse(rise.entry.amount.bytes as u64))
        });
        for heir in HEIRS {
            settle(&mut falls, &mut rises, heir);
        }
        rises.into_iter().map(|rise| rise.entry).filter(|entry| is_anything(entry.amount)).collect()
    }
}

fn settle(falls: &mut Vec<Fall>, rises: &mut [Rise], heir: Heir) {
    let mut families = HashMap::<u64, Vec<&mut Entry>>::default();
    for rise in rises.iter_mut().filter(|rise| is_anything(rise.entry.amount) && heir.may_be(rise)) {
        families.entry(heir.family(rise.stack, rise.head)).or_default().push(&mut rise.entry);
    }
    falls.retain_mut(|Fall { labels, stack, total }| {
        let Some(family) = families.get_mut(&heir.family(*stack, total.head)) else { return true };
        let is_fit = |entry: &Entry| is_anything(entry.amount) && heir.may_have(&entry.key.labels, labels);
        !family.iter_mut().filter(|entry| is_fit(entry)).any(|entry| {
            cancel(&mut entry.amount, &mut total.amount);
            !is_anything(total.amount)
        })
    });
}

/// As far out as the first frame that is not the JDK's.
fn head<'a>(stack: &'a [FrameId], frames: &Frames) -> &'a [FrameId] {
    const MAX_JDK_FRAMES: usize = 11;
    let jdk_frames = stack.iter().take(MAX_JDK_FRAMES).take_while(|&&id| frames.get(id).is_jdk()).count();
    &stack[..stack.len().min(jdk_frames + 1)]
}

/// Takes from both as much as the smaller has.
fn cancel(a: &mut Amount, b: &mut Amount) {
    let common = Amount { objects: a.objects.min(b.objects), bytes: a.bytes.min(b.bytes) };
    *a += -common;
    *b += -common;
}

/// Sums that are taken in another order differ in their last digits.
fn is_anything(amount: Amount) -> bool {
    amount.objects >= 0.01 || amount.bytes >= 0.5
}
