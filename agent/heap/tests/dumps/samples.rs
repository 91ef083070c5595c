//! Holder to line.

use heapmon_heap::report::Questions;
use heapmon_heap::{Dump, Limits};
use heapmon_model::pins::{Identity, PinnedSample, PinnedSite, Pins};
use heapmon_model::roots::Suspect;

use crate::common::{heap, kibibytes};

/// Two holders of 100 KiB and some garbage, each from a line of its own. Every tenth array is a sample.
fn sampled(late_start: bool, weight: f64) -> Dump {
    let (mut heap, mut pins) = (heap(), Pins { late_start, ..Pins::default() });
    let reference = heap.class("java/lang/ref/Reference", heap.object, &["referent"]);
    let phantom = heap.class("java/lang/ref/PhantomReference", reference, &[]);
    for (name, site) in ["A", "B", "Garbage"].into_iter().zip(0..) {
        let arrays = kibibytes(&mut heap, 100);
        pins.frames.push(format!("{name}.fill"));
        pins.sites.push(PinnedSite { class: "byte[]".to_owned(), stack: vec![site as u32], ..PinnedSite::default() });
        for &id in arrays.iter().step_by(10) {
            // From JDK 21 a reference has a tag, which the dump leaves out.
            let identity = if name == "B" { Identity::Address(id) } else { Identity::GlobalReference(2 * id + 2) };
            pins.samples.push(PinnedSample { identity, site, size_bytes: 1024, weight, born_millis: 0 });
            if name != "B" {
                let mark = heap.instance(phantom, &[id]);
                heap.jni_global(mark, 2 * id);
            }
        }
        let array = heap.array(&arrays);
        heap.statics(name, &[("held", if name == "Garbage" { 0 } else { array })]);
    }
    // It died, and its reference was cleared.
    let mark = heap.instance(phantom, &[0]);
    heap.jni_global(mark, 8);
    pins.samples.push(PinnedSample { identity: Identity::GlobalReference(8), ..pins.samples[0] });
    // It died, and the address went to an object of another size.
    let identity = pins.samples[10].identity;
    pins.samples.push(PinnedSample { identity, size_bytes: 4096, ..pins.samples[0] });
    Dump::of_bytes(heap.finish(), Some(pins), Limits::default()).unwrap()
}

fn lines(dump: &Dump) -> Vec<(String, u64, u64)> {
    let report = dump.report("test", &Questions::default(), &|_, _| {}).unwrap();
    assert_eq!(report.unreachable_objects, 101 + 21);
    let holders = report.holders.into_iter().take(2);
    let sites = holders.flat_map(|holder| {
        let sites = holder.sites.unwrap().sites.into_iter();
        sites.map(move |site| (format!("{} {}", holder.path, site.frames[0]), holder.retained_bytes, site.bytes))
    });
    sites.collect()
}

#[test]
fn samples_hold_nothing_and_share_out_their_holders_size() {
    let row = |text: &str, bytes| (text.to_owned(), 102_816, bytes);
    assert_eq!(lines(&sampled(false, 9.0)), [row("A.held A.fill", 102_816), row("B.held B.fill", 102_816)]);
    // What the samples do not explain may be from before the agent came, or plainly is from elsewhere.
    assert_eq!(lines(&sampled(true, 9.0))[0], row("A.held A.fill", 92_160));
    assert_eq!(lines(&sampled(false, 2.0))[0], row("A.held A.fill", 20_480));
}

#[test]
fn each_suspect_gets_the_paths_to_its_own_samples() {
    let suspect = |frame: &str| Suspect {
        class: "byte[]".to_owned(),
        frames: vec![frame.to_owned()],
        labels: [Default::default()].into(),
    };
    let found = sampled(false, 10.0).holders_of(&[suspect("B.fill"), suspect("Garbage.fill")]).unwrap();
    assert_eq!((&found[0].paths[0].steps, found[0].traced), (&vec!["B.held".to_owned(), "byte[]".to_owned()], 5));
    assert_eq!((found[1].samples, found[1].traced, found[1].paths.len()), (10, 0, 0));
}
