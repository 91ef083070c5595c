//! The tracker of classes, threads and direct buffers, with no JVM.

use std::sync::Arc;

use heapmon_model::profile::{FrameId, Profile, Tracking, View, bytes_at};
use heapmon_sampling::resources::{Allowance, Birth, Moment, Place, Tracker};
use heapmon_sampling::symbols::Symbols;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const UNHURRIED: Allowance = Allowance { burst: u32::MAX, per_second: 0 };

type Things = Tracker<Arc<()>>;

fn at(millis: u64) -> Moment {
    Moment { millis, cycles: 0 }
}

fn birth(things: &Things, key: u64, size_bytes: u64, class: &str, millis: u64) -> Option<Birth<Arc<()>>> {
    let (pick, place) =
        (things.pick(size_bytes, key)?, Place { stack: [FrameId(0)].into(), class: class.into(), labels: Vec::new() });
    Some(Birth { key, pick, moment: at(millis), place, family: None, handle: None })
}

/// Says whether it became a sample.
fn make(things: &Things, key: u64, size_bytes: u64, class: &str, millis: u64) -> bool {
    birth(things, key, size_bytes, class, millis).map(|birth| things.add(birth)).is_some()
}

fn profile(things: &Things, millis: u64) -> Profile {
    let mut profile = Profile::default();
    profile.meta.duration_millis = millis;
    things.add_to(&mut profile, &Symbols::new(0), &mut Default::default());
    profile
}

fn assert_estimates(things: &Things, true_bytes: u64) {
    let total = profile(things, 0).total(View::Direct);
    assert!((total.bytes - true_bytes as f64).abs() <= 4.0 * total.variance.sqrt(), "{total:?} for {true_bytes}");
    assert!(total.variance.sqrt() < 0.15 * true_bytes as f64, "{total:?}");
}

#[test]
fn the_history_is_exact_however_long_the_run() {
    let (things, rng) = (Things::new(View::Direct, UNHURRIED, 1 << 30), &mut SmallRng::seed_from_u64(1));
    let end = 900_000;
    let life = |_| {
        let born = end >> rng.random_range(0..10);
        let born = rng.random_range(0..born);
        (born, born + rng.random_range(1..200_000), rng.random_range(1..5000))
    };
    let lives: Vec<(u64, u64, u64)> = (0..2000).map(life).collect();
    let mut events: Vec<_> =
        lives.iter().zip(0..).flat_map(|(life, key)| [(life.0, key, life.2), (life.1, key, 0)]).collect();
    events.sort_unstable();
    for (millis, key, size_bytes) in events.into_iter().filter(|event| event.0 <= end) {
        match size_bytes {
            0 => things.remove(key, || Some(at(millis))),
            _ => assert!(make(&things, key, size_bytes, "a", millis)),
        }
    }
    let site = &profile(&things, end).sites[0];
    assert!((33..=65).contains(&Tracking::history_times(end).count()));
    for millis in Tracking::history_times(end) {
        let alive = lives.iter().filter(|life| (life.0..life.1).contains(&millis));
        assert_eq!(bytes_at(&site.history, millis), alive.map(|life| life.2).sum::<u64>(), "at {millis}");
    }
}

#[test]
fn a_flood_takes_few_samples_and_a_quiet_time_brings_them_all_back() {
    let things = Things::new(View::Direct, Allowance { burst: 500, per_second: 200 }, 1 << 30);
    let mut samples = 0;
    for key in 0..1_000_000 {
        samples += u32::from(make(&things, key, 100 + key % 7 * 300, "a", key / 100));
        if key % 20_000 == 0 {
            things.relax(key / 100);
        }
    }
    assert!(samples < 500 + 2 * 200 * 10 + 1500, "{samples}");
    assert_estimates(&things, (0..1_000_000).map(|key| 100 + key % 7 * 300).sum());
    (50..100).for_each(|tick| things.relax(tick * 200));
    assert!((0..100).all(|key| make(&things, 2_000_000 + key, 1, "a", 20_000)));
}

#[test]
fn the_cap_holds_whatever_the_sites_and_each_handle_comes_back() {
    let (things, handle) = (Things::new(View::Direct, UNHURRIED, 400_000), Arc::new(()));
    for key in 0..50_000 {
        if let Some(birth) = birth(&things, key, 1000, &format!("site {}", key % 3000), 0) {
            things.add(Birth { handle: Some(handle.clone()), ..birth });
            assert!(things.memory_bytes() <= 400_000);
        }
    }
    (0..50_000).step_by(2).for_each(|key| things.remove(key, || Some(at(1))));
    assert_estimates(&things, 25_000_000);
    things.close();
    things.release_spent(|_| None);
    assert_eq!(Arc::strong_count(&handle), 1);
    (0..50_000).for_each(|key| things.remove(key, || Some(at(2))));
    assert_estimates(&things, 25_000_000);
}

#[test]
fn the_first_of_a_family_is_a_sample_even_in_a_flood_but_a_flood_of_families_is_paced() {
    for (members, expects_all) in [(2000, true), (1, false)] {
        let things = Things::new(View::Direct, Allowance { burst: 500, per_second: 200 }, 1 << 30);
        for key in 0..200_000 {
            let family = (key / members) as u32;
            if let Some(pick) = things.pick_of_family(1000, key, family) {
                let class = if key % members == 0 { "first" } else { "later" };
                let place = Place { stack: [FrameId(0)].into(), class: class.into(), labels: Vec::new() };
                things.add(Birth { key, pick, moment: at(0), place, family: Some(family), handle: None });
            }
            if key % 4000 == 0 {
                things.relax(key / 20);
            }
        }
        assert_estimates(&things, 200_000_000);
        assert!(things.samples() < 500 + 2 * 200 * 10 + 1500, "{}", things.samples());
        assert!(!expects_all || profile(&things, 0).sites.iter().all(|site| &*site.class == "first"));
    }
}

#[test]
fn a_family_has_the_place_and_the_age_of_its_first_for_as_long_as_it_lives() {
    let things = Things::new(View::Direct, UNHURRIED, 1 << 20);
    let join =
        |key, class, millis| things.add(Birth { family: Some(7), ..birth(&things, key, 10, class, millis).unwrap() });
    let births = || {
        let sites = profile(&things, 1000).sites.into_iter();
        Vec::from_iter(
            sites.flat_map(|site| site.survivors.into_iter().map(move |it| (site.class.to_string(), it.born_millis))),
        )
    };
    join(1, "first", 100);
    join(2, "second", 200);
    things.remove(1, || Some(at(300)));
    assert_eq!(births(), [("first".to_owned(), 100)]);
    things.remove(2, || Some(at(400)));
    join(3, "third", 500);
    assert_eq!(births(), [("third".to_owned(), 500)]);
}
