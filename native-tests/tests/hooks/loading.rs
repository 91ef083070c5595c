//! The ways in which libraries are linked and loaded.

use std::ffi::CString;
use std::sync::atomic::Ordering::Relaxed;

use heapmon_native::{PatchError, replace_got_entry};

use crate::harness::*;

fn protections_of(library: &str) -> Vec<String> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let fields = maps.lines().filter(|line| line.ends_with(library)).map(|line| line.split(' ').take(2).collect());
    fields.collect()
}

#[test]
fn every_kind_of_import_is_patched_and_its_page_sealed_again() {
    isolated(|| {
        let kinds: [(&str, &[&str]); 4] = [
            ("liblazy.so", &[]),
            ("librelro.so", &["-Wl,-z,relro,-z,now"]),
            ("libnoplt.so", &["-fno-plt", "-Wl,-z,relro,-z,now"]),
            ("libnorelro.so", &["-Wl,-z,norelro,--hash-style=sysv"]),
        ];
        for (name, flags) in kinds {
            let fixture = Fixture::load(&build("blocks.c", name, flags), libc::RTLD_LAZY);
            let before = protections_of(name);
            let mut tracker = start(EXACT);
            fixture.call("leak", 3, 100);
            fixture.call("churn", 3, 100);
            assert_eq!(live(&mut tracker, name), (300, 3), "{name}");
            assert_eq!(report(&mut tracker).notes, [""; 0]);
            assert_eq!(protections_of(name), before);
        }
    });
}

#[test]
fn later_libraries_are_found_by_origin_and_tracked_through_reloads() {
    under_each_allocator(|| {
        build("blocks.c", "libplugin.so", &[]);
        let loader = Fixture::load(&build("loader.c", "libloader.so", &["-Wl,-rpath,$ORIGIN"]), libc::RTLD_LAZY);
        let mut tracker = start(EXACT);
        for (round, name) in (1..).zip([c"libplugin.so", c"$ORIGIN/libplugin.so", c"libplugin.so"]) {
            let plugin = loader.call("load_and_leak", name.as_ptr() as i64, 100);
            assert_ne!(plugin, 0, "{name:?}");
            assert_eq!(loader.call("unload", plugin, 0), 0);
            assert_eq!(protections_of("libplugin.so"), [""; 0], "it is unloaded");
            tracker.tick();
            assert_eq!(live(&mut tracker, "libplugin.so"), (100 * round, round));
        }
        assert_eq!(
            report(&mut tracker).sites.iter().filter(|site| site.frames[0].starts_with("hidden_helper")).count(),
            1
        );
        assert_eq!((loader.call("finds_itself", 0, 0), loader.call("keeps_dlerror", 0, 0)), (1, 1));
    });
}

#[test]
fn functions_found_by_name_are_tracked_and_outlast_tracking() {
    isolated(|| {
        let blocks = Fixture::of("blocks.c");
        let loader = Fixture::load(&build("loader.c", "libloader.so", &[]), libc::RTLD_LAZY);
        let mut tracker = start(EXACT);
        let [malloc, free, missing] =
            [c"malloc", c"free", c"sdallocx"].map(|name| loader.call("find_in_libc", name.as_ptr() as i64, 0));
        assert_eq!(missing, 0);

        let block = loader.call("call_found", malloc, 300);
        loader.call("call_found", free, blocks.call("take", 100, 0));
        assert_eq!((live(&mut tracker, "Foreign calls"), live(&mut tracker, &blocks.name)), ((300, 1), (0, 0)));

        drop(tracker);
        loader.call("call_found", free, block);
        assert_ne!(loader.call("call_found", malloc, 300), 0);
    });
}

#[test]
fn patching_survives_libraries_that_come_and_go_on_another_thread() {
    isolated(|| {
        let plugin =
            CString::new(build("blocks.c", "libplugin.so", &["-Wl,-z,relro,-z,now"]).to_str().unwrap()).unwrap();
        let loader = build("loader.c", "libloader.so", &[]);
        Fixture::load(&loader, libc::RTLD_LAZY);
        let mut tracker = start(EXACT);
        let loading = std::thread::spawn(move || {
            let loader = Fixture::load(&loader, libc::RTLD_LAZY);
            (0..100)
                .for_each(|_| _ = loader.call("unload", loader.call("load_and_leak", plugin.as_ptr() as i64, 10), 0));
        });
        while !loading.is_finished() {
            tracker.tick();
        }
        loading.join().unwrap();
        assert_eq!(live(&mut tracker, "libplugin.so"), (1000, 100));
    });
}

#[test]
fn a_library_with_its_own_allocator_keeps_it() {
    isolated(|| {
        let allocator = build("private_allocator.c", "libprivate.so", &[]);
        let user = build("blocks.c", "libuser.so", &[allocator.to_str().unwrap()]);
        let fixture = Fixture::load(&user, libc::RTLD_LAZY | libc::RTLD_DEEPBIND);
        let older = fixture.call("take", 100, 0);
        let mut tracker = start(EXACT);
        fixture.call("give_back", older, 0);
        fixture.call("churn", 2, 100);
        fixture.call("leak", 1, 100);
        assert_eq!(fixture.call("private_frees", 0, 0), 3);
        assert_eq!(live(&mut tracker, &fixture.name), (100, 1));
    });
}

#[test]
fn a_replaced_file_does_not_lend_its_names() {
    isolated(|| {
        let path = build("blocks.c", "libswapped.so", &[]);
        let fixture = Fixture::load(&path, libc::RTLD_LAZY);
        std::fs::rename(build("threads.c", "libother.so", &[]), path).unwrap();
        let mut tracker = start(EXACT);
        fixture.call("leak", 1, 1 << 20);
        let frames = &report(&mut tracker).sites[0].frames;
        assert!(frames[0].starts_with("libswapped.so+0x") && frames[1] == "leak (libswapped.so)", "{frames:?}");
    });
}

#[test]
fn one_import_can_be_replaced_and_is_then_left_alone_and_reported() {
    extern "C" fn answer(_size: usize) -> usize {
        42
    }
    isolated(|| {
        let fixture = Fixture::load(&build("blocks.c", "libsealed.so", &["-Wl,-z,relro,-z,now"]), libc::RTLD_LAZY);
        // SAFETY: the fixture only returns what `malloc` gives.
        let replace = |symbol| unsafe { replace_got_entry(&fixture.name, symbol, answer as *const ()) };
        assert!(matches!(replace(c"fsync"), Err(PatchError::NotImported { .. })));
        assert_eq!(replace(c"malloc"), Ok(()));
        let inside_libc = (libc::malloc as *const ()).wrapping_byte_add(1);
        let without_plt = Fixture::load(&build("blocks.c", "libnoplt.so", &["-fno-plt"]), libc::RTLD_LAZY);
        // SAFETY: nothing in this library is called.
        unsafe { replace_got_entry(&without_plt.name, c"malloc", inside_libc).unwrap() };

        let mut tracker = start(EXACT);
        assert_eq!(fixture.call("take", 1, 0), 42);
        assert!(report(&mut tracker).notes[0].contains("libnoplt.so, libsealed.so"));
    });
}

#[test]
fn a_hook_that_the_loader_writes_over_is_soon_put_back() {
    isolated(|| {
        let fixture = Fixture::of("blocks.c");
        let mut tracker = start(EXACT);
        tracker.tick();
        // SAFETY: this is what the loader would write.
        unsafe { replace_got_entry(&fixture.name, c"malloc", libc::malloc as *const ()).unwrap() };
        fixture.call("take", 1, 0);

        NOW_MILLIS.store(200, Relaxed);
        tracker.tick();
        fixture.call("take", 100, 0);
        assert_eq!(live(&mut tracker, &fixture.name), (100, 1));
    });
}
