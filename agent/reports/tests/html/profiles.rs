//! Profiles whose pictures are known.

use heapmon_model::native::{Area, Category, NativeReport, RssBreakdown, RssLine, Totals, Usage};
use heapmon_model::profile::{Estimate, Frame, FrameId, Lifetimes, Meta, Profile, Site, Survivor, TimelinePoint, View};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

pub const MIB: u64 = 1 << 20;

/// `mib` samples that each stand for one MiB of objects of `object_bytes`.
pub fn sampled(mib: u64, object_bytes: u64) -> Estimate {
    (0..mib).map(|_| Estimate::of_sample(object_bytes, (MIB / object_bytes) as f64)).sum()
}

/// `stack` is outermost first, and each frame is a method and its line.
pub fn add_site(profile: &mut Profile, stack: &[(&str, u32)], class: &str, rows: &[(View, &str, Estimate)]) {
    let mut site = Site { class: class.into(), ..Site::default() };
    for &(method, line) in stack.iter().rev() {
        let frame = Frame::java(method, &format!("{}.java", method.rsplit('.').nth(1).unwrap_or("X")), line);
        let known = profile.frames.iter().position(|other| *other == frame);
        site.stack.push(FrameId(known.unwrap_or(profile.frames.len()) as u32));
        profile.frames.extend(known.is_none().then_some(frame));
    }
    rows.iter().for_each(|&(view, thread, estimate)| site.add(view, &thread.into(), estimate));
    profile.sites.push(site);
}

pub fn collected() -> Profile {
    let meta = Meta {
        program: "shop.jar".to_owned(),
        duration_millis: 30_000,
        last_collection_millis: Some(27_500),
        ..Meta::default()
    };
    Profile { meta, ..Profile::default() }
}

/// Under `Main.run`, in use are the given MiB of `Cache.put`, `Cart.add` and `Audit.log`. `Json.write` makes garbage.
pub fn shop([cache, cart, audit]: [u64; 3]) -> Profile {
    let mut profile = collected();
    let main = ("shop.Main.run", 7);
    let both = |thread, estimate| [(View::Cached, thread, estimate), (View::Alloc, thread, estimate)];
    let cache_stack = [main, ("shop.Cache.put", 42), ("java.util.Arrays.copyOf", 3537)];
    add_site(&mut profile, &cache_stack, "byte[]", &both("main", sampled(cache, 4096)));
    add_site(&mut profile, &[main, ("shop.Cart.add", 19)], "shop.Item", &both("worker", sampled(cart, 32)));
    add_site(&mut profile, &[main, ("shop.Audit.log", 5)], "byte[]", &both("worker", sampled(audit, 1024)));
    add_site(&mut profile, &[main, ("shop.Json.write", 88)], "char[]", &[(View::Alloc, "worker", sampled(900, 256))]);

    let mut lifetimes = Lifetimes::default();
    lifetimes.record(675.0 * MIB as f64, 0, 50);
    lifetimes.record(225.0 * MIB as f64, 5, 5000);
    profile.sites[3].lifetimes = Some(Box::new(lifetimes));
    let point = |step: u64| TimelinePoint {
        millis: step * 2750,
        in_use_bytes: step * 10 * MIB,
        allocated_bytes: step * 100 * MIB,
        whole_heap: step == 10,
    };
    profile.meta.timeline = (1..=10).map(point).collect();
    profile
}

/// Distinct stacks, 20 to 80 frames deep, that branch off one another as a large program's do. Each holds one MiB.
pub fn large(stacks: usize) -> Profile {
    const METHODS: u32 = 20_000;
    let mut random = SmallRng::seed_from_u64(1);
    let mut profile = collected();
    let frame = |id| Frame::java(&format!("app.part{}.Type{}.method{id}", id % 40, id / 8), "Type.java", id % 300 + 1);
    profile.frames = (0..METHODS).map(frame).collect();
    for index in 0..stacks {
        let depth = random.random_range(20..80);
        let model: &[FrameId] = if index == 0 { &[] } else { &profile.sites[random.random_range(0..index)].stack };
        let shared = random.random_range(depth / 2..depth - 2).min(model.len());
        let mut stack: Vec<_> = (shared..depth).map(|_| FrameId(random.random_range(0..METHODS))).collect();
        stack.extend(&model[model.len() - shared..]);
        let mut site = Site { stack, class: format!("app.Value{}", index % 500).into(), ..Site::default() };
        for view in [View::Cached, View::Alloc] {
            site.add(view, &"main".into(), sampled(1, 32 << (index % 8)));
        }
        profile.sites.push(site);
    }
    profile
}

pub fn with_native(mut profile: Profile) -> Profile {
    let line = |area, name: &str, mib| RssLine { area, name: name.to_owned(), bytes: mib * MIB };
    let lines =
        vec![line(Area::JavaHeap, "", 120), line(Area::Malloc, "<b>libz.so", 50), line(Area::Malloc, "libjvm.so", 20)];
    let ledger =
        RssBreakdown { resident_bytes: 200 * MIB, lines, unexplained_bytes: 10 * MIB, ..RssBreakdown::default() };
    let usage = Usage { malloc_bytes: 50 * MIB, malloc_blocks: 800, ..Usage::default() };
    let categories = vec![Category { name: "<b>libz.so".to_owned(), usage, ..Category::default() }];
    let now = Totals { categories, ledger: Some(ledger), ..Totals::default() };
    profile.meta.native =
        Some(NativeReport { now, stop_reason: "it was asked to".to_owned(), ..NativeReport::default() });
    add_site(&mut profile, &[("shop.Zip.open", 3)], "malloc", &[(View::Native, "", sampled(50, 65_536))]);
    profile
}

/// The shop, in which the samples of each site were born at even steps up to the given time.
pub fn with_ages(last_births_millis: [u64; 3]) -> Profile {
    let mut profile = shop([60, 30, 40]);
    profile.meta.whole_heap_millis = profile.meta.last_collection_millis;
    for (site, last_millis) in profile.sites.iter_mut().zip(last_births_millis) {
        let count = site.total(View::Cached).samples;
        site.survivors =
            (0..count).map(|step| Survivor { born_millis: last_millis * step / count, bytes: MIB }).collect();
    }
    profile
}

/// A leak that is all proved alive, and sessions of which only the first 48 MiB have met a collection of the whole heap.
pub fn with_garbage(leaked_mib: u64, sessions_mib: u64) -> Profile {
    let mut profile = collected();
    (profile.meta.pid, profile.meta.whole_heap_millis) = (7, Some(20_000));
    for (line, mib, proved_mib) in
        [(("shop.Listener.<init>", 75), leaked_mib, leaked_mib), (("shop.Sessions.open", 54), sessions_mib, 48)]
    {
        add_site(&mut profile, &[("shop.Main.run", 7), line], "byte[]", &[(View::Cached, "main", sampled(mib, 1024))]);
        let born = |step| Survivor { born_millis: if step < proved_mib { step } else { 21_000 + step }, bytes: MIB };
        profile.sites.last_mut().unwrap().survivors = (0..mib).map(born).collect();
    }
    profile
}
