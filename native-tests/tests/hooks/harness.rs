//! Builds and loads fixtures, and gives each test a process of its own.

use std::ffi::{CString, c_int, c_void};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use heapmon_model::native::{FileRange, JavaHeap, NativeReport, Owners, RssBreakdown, Usage};
use heapmon_model::profile::{Extent, Frame, FrameId, Profile};
use heapmon_native::{Host, Settings, Tracker};
use heapmon_process::{OwnRss, ProcDir, java_heap};
use heapmon_sampling::symbols::TRUNCATED_FRAME;

const FOLDER_VARIABLE: &str = "HEAPMON_FIXTURE_FOLDER";
pub const EXACT: Settings = Settings { detail: true, interval_bytes: 0 };
pub const PAGE: i64 = 4096;

/// The tracker's clock, which tests move by hand.
pub static NOW_MILLIS: AtomicU64 = AtomicU64::new(0);
pub static JAVA_STACK_PANICS: AtomicBool = AtomicBool::new(false);
pub static USES_RESERVE: AtomicBool = AtomicBool::new(false);

/// GOT entries belong to the whole process, so the test runs again, alone, in a child.
pub fn isolated(test: impl FnOnce()) {
    isolated_under(&[None], test);
}

/// As [`isolated`], once with glibc's allocator and once with each that is installed of two others.
pub fn under_each_allocator(test: impl FnOnce()) {
    isolated_under(&[None, Some("libjemalloc.so.2"), Some("libtcmalloc_minimal.so.4")], test);
}

fn isolated_under(allocators: &[Option<&str>], test: impl FnOnce()) {
    if std::env::var_os(FOLDER_VARIABLE).is_some() {
        return test();
    }
    let name = std::thread::current().name().unwrap().to_owned();
    for allocator in allocators {
        let preload = allocator.map(|file| Path::new("/usr/lib/x86_64-linux-gnu").join(file));
        if let Some(missing) = preload.as_ref().filter(|path| !path.exists()) {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "{} is not installed", missing.display());
            eprintln!("skipped: {name} under {}, which is not installed", missing.display());
            continue;
        }
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", &name, "--nocapture"]).env(FOLDER_VARIABLE, folder.path());
        let output = child.envs(preload.map(|path| ("LD_PRELOAD", path))).output().unwrap();
        let (out, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(
            output.status.success() && out.contains("1 passed"),
            "{} under {allocator:?}\n{out}{errors}",
            output.status
        );
    }
}

/// Compiles a fixture into a library with this file name. It binds lazily, and keeps no frame pointers.
pub fn build(source: &str, name: &str, flags: &[&str]) -> PathBuf {
    let library = PathBuf::from(std::env::var_os(FOLDER_VARIABLE).unwrap()).join(name);
    let mut compiler = Command::new(if source.ends_with(".cpp") { "c++" } else { "cc" });
    compiler.env_remove("LD_PRELOAD").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(source));
    compiler.args(["-shared", "-fPIC", "-pthread", "-O0", "-fomit-frame-pointer", "-fno-builtin", "-Wl,-z,lazy"]);
    assert!(compiler.args(flags).arg("-o").arg(&library).status().unwrap().success());
    library
}

pub struct Fixture {
    pub name: String,
    handle: *mut c_void,
}

impl Fixture {
    pub fn of(source: &str) -> Self {
        Self::load(&build(source, "libfixture.so", &[]), libc::RTLD_LAZY)
    }

    pub fn load(path: &Path, mode: c_int) -> Self {
        let path_text = CString::new(path.to_str().unwrap()).unwrap();
        // SAFETY: fixtures have no constructors.
        let handle = unsafe { libc::dlopen(path_text.as_ptr(), mode) };
        assert!(!handle.is_null(), "cannot load {}", path.display());
        Self { name: path.file_name().unwrap().to_str().unwrap().into(), handle }
    }

    pub fn call(&self, function: &str, first: i64, second: i64) -> i64 {
        self.function(function)(first, second)
    }

    pub fn function(&self, function: &str) -> extern "C" fn(i64, i64) -> i64 {
        let name = CString::new(function).unwrap();
        // SAFETY: every fixture function has this signature, and tests pass what each one's comment asks for.
        unsafe {
            let address = libc::dlsym(self.handle, name.as_ptr());
            assert!(!address.is_null(), "no function {function}");
            std::mem::transmute::<*mut c_void, extern "C" fn(i64, i64) -> i64>(address)
        }
    }
}

pub struct FakeJvm {
    heap: Option<Range<usize>>,
    rss: OwnRss,
}

pub fn fake_jvm(heap: Option<Range<usize>>) -> Box<FakeJvm> {
    Box::new(FakeJvm { heap, rss: OwnRss::from_now() })
}

impl Host for FakeJvm {
    fn now_millis(&self) -> u64 {
        NOW_MILLIS.load(Relaxed)
    }

    fn java_stack(&self, frames: &mut Vec<FrameId>, _: heapmon_native::Callers<'_>) {
        assert!(!JAVA_STACK_PANICS.load(Relaxed));
        frames.push(FrameId(7));
        // SAFETY: errno is the thread's own. The hook must undo this.
        unsafe { *libc::__errno_location() = libc::EBADF };
    }

    fn is_out_of_memory(&self) -> bool {
        USES_RESERVE.load(Relaxed)
    }

    fn java_frame(&self, id: FrameId) -> Frame {
        if id == TRUNCATED_FRAME {
            Frame::marker("[truncated]")
        } else {
            Frame::java("app.Main.run", "Main.java", id.0)
        }
    }

    fn java_heap(&self) -> JavaHeap {
        java_heap(&ProcDir::own().maps().unwrap(), self.heap.clone())
    }

    fn rss_breakdown(&self, owners: Owners) -> Option<RssBreakdown> {
        self.rss.breakdown(owners).ok()
    }

    fn file_ranges(&self) -> Vec<FileRange> {
        self.rss.file_ranges()
    }

    fn runtime_part(&self, _: &[Frame]) -> Option<&'static str> {
        None
    }

    fn is_runtime_library(&self, name: &str) -> bool {
        name == "libruntime.so"
    }
}

pub fn start(settings: Settings) -> Tracker {
    start_capped(settings, 64 << 20)
}

pub fn start_capped(settings: Settings, cap_bytes: usize) -> Tracker {
    let tracker = Tracker::start(fake_jvm(None), settings, cap_bytes);
    assert!(tracker.is_running());
    tracker
}

pub fn profile(tracker: &mut Tracker) -> Profile {
    let mut profile = Profile::default();
    tracker.add_to(&mut profile, Extent::Whole);
    profile
}

pub fn report(tracker: &mut Tracker) -> NativeReport {
    profile(tracker).meta.native.unwrap()
}

pub fn usage(tracker: &mut Tracker, category: &str) -> Usage {
    report(tracker).now.category(category).map(|category| category.usage).unwrap_or_default()
}

/// A category's live bytes and blocks.
pub fn live(tracker: &mut Tracker, category: &str) -> (i64, i64) {
    let usage = usage(tracker, category);
    (usage.malloc_bytes as i64, usage.malloc_blocks as i64)
}

/// A category's reserved and committed pages.
pub fn pages(tracker: &mut Tracker, category: &str) -> (i64, i64) {
    let usage = usage(tracker, category);
    (usage.reserved_bytes as i64 / PAGE, usage.committed_bytes as i64 / PAGE)
}

/// Allows five standard deviations, which also must be small enough for the check to mean something.
pub fn assert_estimates(usage: Usage, true_bytes: i64) {
    let deviation = usage.malloc_variance.sqrt();
    assert!(deviation > 0.0 && deviation < 0.06 * true_bytes as f64, "{usage:?}");
    assert!((usage.malloc_bytes as f64 - true_bytes as f64).abs() < 5.0 * deviation, "{usage:?} for {true_bytes}");
}
