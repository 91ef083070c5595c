//! The agent's JVMTI declarations against the JDK's own header.

use std::any::type_name;
use std::ffi::{c_char, c_void};
use std::fmt::Display;
use std::mem::offset_of;
use std::path::{Path, PathBuf};
use std::process::Command;

use jni::sys::*;
use types::*;

#[allow(dead_code)]
#[path = "../../agent/src/jvm/sys/types.rs"]
mod types;

/// A C++ expression, and what the agent takes it to be.
type Claim = (String, String);

fn claim(expression: impl Display, value: impl Display) -> Claim {
    (expression.to_string(), value.to_string())
}

fn shape<T>() -> String {
    let name = type_name::<T>();
    let indirections = if name.contains("fn(") { 1 } else { name.matches('*').count() };
    format!("{}{} ", size_of::<T>(), "*".repeat(indirections))
}

trait Function {
    fn signature() -> String;
}

macro_rules! functions_of_up_to {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<R, $first, $($rest),*> Function for unsafe extern "C" fn($first, $($rest),*) -> R {
            fn signature() -> String {
                [shape::<R>(), shape::<$first>(), $(shape::<$rest>()),*].concat()
            }
        }
        functions_of_up_to!($($rest)*);
    };
}
functions_of_up_to!(A B C D E F G H I);

macro_rules! jvmti_functions {
    ($($position:literal $name:ident($($argument:ident: $type:ty),*);)*) => {
        fn functions() -> Vec<Claim> {
            vec![$(
                claim(concat!("offsetof(jvmtiInterface_1_, ", stringify!($name), ") / sizeof(void *) + 1"), $position),
                claim(
                    concat!("signature(jvmtiInterface_1_{}.", stringify!($name), ")"),
                    <unsafe extern "C" fn(*mut Env, $($type),*) -> ErrorCode>::signature(),
                ),
            )*]
        }
    };
}
include!("../../agent/src/jvm/sys/functions.rs");

/// Every constant in the source, so that a new one is checked without being listed here.
fn constants() -> Vec<Claim> {
    let source = include_str!("../../agent/src/jvm/sys/types.rs");
    let declared = source.lines().filter_map(|line| line.strip_prefix("pub const "));
    let to_claim = |line: &str| {
        let name = line.split(':').next().unwrap();
        let digits = line.rsplit("= ").next().unwrap().replace(['_', ';'], "");
        let value =
            digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u32::from_str_radix(hex, 16)).unwrap();
        if name.starts_with("CAN_") {
            claim(format!("bit_of({{.{} = 1}})", name.to_lowercase()), value)
        } else {
            claim(format!("JVMTI_{name}"), value)
        }
    };
    declared.map(to_claim).collect()
}

fn size_of_field<S, F>(_: impl Fn(&S) -> &F) -> usize {
    size_of::<F>()
}

fn signature_of_field<S, F: Function>(_: impl Fn(&S) -> &F) -> String {
    F::signature()
}

macro_rules! fields {
    ($ours:ty = $theirs:literal: $($field:ident = $name:literal),*) => {
        [$(
            claim(format!("offsetof({}, {})", $theirs, $name), offset_of!($ours, $field)),
            claim(format!("sizeof({}{{}}.{})", $theirs, $name), size_of_field(|it: &$ours| &it.$field)),
        )*].to_vec()
    };
}

macro_rules! callbacks {
    ($ours:ty = $theirs:literal: $($field:ident = $name:literal),*) => {
        [$(
            claim(format!("offsetof({}, {})", $theirs, $name), offset_of!($ours, $field)),
            claim(format!("signature({}{{}}.{})", $theirs, $name), signature_of_field(|it: &$ours| &it.$field)),
        )*].to_vec()
    };
}

fn layouts() -> Vec<Claim> {
    let whole = vec![
        claim("sizeof(jvmtiEnv)", size_of::<Env>()),
        claim("sizeof(jvmtiCapabilities)", size_of::<Capabilities>()),
        claim("sizeof(jvmtiFrameInfo)", size_of::<FrameInfo>()),
        claim("sizeof(jvmtiLineNumberEntry)", size_of::<LineNumberEntry>()),
        claim("signature(jvmtiStartFunction{})", ThreadBody::signature()),
    ];
    [
        whole,
        fields!(FrameInfo = "jvmtiFrameInfo": method = "method", location = "location"),
        fields!(LineNumberEntry = "jvmtiLineNumberEntry": start_location = "start_location", line_number = "line_number"),
        callbacks!(EventCallbacks = "jvmtiEventCallbacks":
            vm_init = "VMInit", vm_death = "VMDeath", thread_start = "ThreadStart", thread_end = "ThreadEnd",
            class_load = "ClassLoad", resource_exhausted = "ResourceExhausted", garbage_collection_finish = "GarbageCollectionFinish",
            sampled_object_alloc = "SampledObjectAlloc"),
    ]
    .concat()
}

/// Those that the Java tests run on, or else the one that builds the jar.
fn jdks() -> Vec<PathBuf> {
    let named = std::env::var_os("HEAPMON_TEST_JDKS").or_else(|| std::env::var_os("JAVA_HOME"));
    named.map(|homes| std::env::split_paths(&homes).collect()).unwrap_or_else(|| {
        let path = std::env::var_os("PATH").unwrap();
        let javac = std::env::split_paths(&path).find_map(|folder| folder.join("javac").canonicalize().ok());
        vec![javac.expect("a JDK is needed").ancestors().nth(2).unwrap().to_owned()]
    })
}

fn ask_header(jdk: &Path, claims: &[Claim]) -> Vec<String> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (source, program) = (folder.path().join("ask.cpp"), folder.path().join("ask"));
    let questions: String = claims.iter().map(|(expression, _)| format!("say({expression});\n")).collect();
    std::fs::write(&source, format!("#include \"jvmti_facts.h\"\nint main() {{\n{questions}}}\n")).unwrap();
    let headers =
        [jdk.join("include"), jdk.join("include/linux"), Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures")];
    let mut compiler = Command::new("c++");
    compiler.arg("-std=c++20").args(headers.map(|folder| format!("-I{}", folder.display())));
    assert!(compiler.arg(&source).arg("-o").arg(&program).status().unwrap().success());
    String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn the_declarations_are_those_of_each_jdks_header() {
    assert!(constants().len() > 10);
    let claims = [functions(), constants(), layouts()].concat();
    for jdk in jdks() {
        let answers = ask_header(&jdk, &claims);
        assert_eq!(answers.len(), claims.len());
        let wrong: Vec<_> = claims.iter().zip(&answers).filter(|((_, ours), theirs)| ours != *theirs).collect();
        assert!(wrong.is_empty(), "{}: {wrong:#?}", jdk.display());
    }
}
