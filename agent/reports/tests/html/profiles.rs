//! Profiles whose pictures are known.

use heapmon_model::profile::{Estimate, Frame, FrameId, Lifetimes, Meta, Profile, Site, TimelinePoint, View};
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
