//! pprof files to and from Go's own tools.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use heapmon_model::profile::View;
use heapmon_reports::formats::{ReadError, read_pprof, write_file};
use heapmon_reports::report::{Colour, Grouping, Query, Top};

use common::{KIB, has_tool, samples, service, site};

fn go(folder: &Path, arguments: &str) -> String {
    let output = Command::new("go").args(arguments.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn pprof_sees_a_standard_heap_profile() {
    if !has_tool("go", "version") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("src/app")).unwrap();
    std::fs::write(folder.path().join("src/app/Cache.java"), "\n".repeat(11) + "entries.add(value);\n").unwrap();
    let mut profile = service();
    site(&mut profile, "app.Zip.<init>:5", "malloc").add(View::Native, &"main".into(), samples(7));
    write_file(&profile, &folder.path().join("in-use.pb.gz"), None).unwrap();
    write_file(&profile, &folder.path().join("alloc.pb.gz"), Some(View::Alloc)).unwrap();

    for (arguments, expected) in [
        ("-raw in-use.pb.gz", "PeriodType: space bytes Period: 1024"),
        (
            "-raw in-use.pb.gz",
            "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes[dflt] native_alloc_space/bytes \
             native_inuse_space/bytes",
        ),
        ("-top -lines in-use.pb.gz", "600kB 60.00% java.util.Arrays.copyOf java/util/Arrays.java:3512"),
        ("-list=Cache.put -source_path=src in-use.pb.gz", "900kB 12:entries.add(value);"),
        ("-top -unit=kB alloc.pb.gz", "5000kB 81.97% app.Parser.parse"),
        ("-top -sample_index=native_inuse_space in-use.pb.gz", "7kB 100% app.Zip.<init>"),
        ("-top -tagfocus=class=Node in-use.pb.gz", "accounting for 300kB"),
        ("-top -tagfocus=thread=worker in-use.pb.gz", "accounting for 325kB"),
    ] {
        let seen = go(folder.path(), &format!("tool pprof {arguments}"));
        assert!(seen.contains(expected), "{arguments}: {seen}");
    }

    // Rewriting drops heapmon's own fields, and the standard ones still give the totals.
    let rewritten = Command::new("go").args(["tool", "pprof", "-proto", "in-use.pb.gz"]).current_dir(&folder).output();
    let rewritten = read_pprof(&rewritten.unwrap().stdout).unwrap();
    let by_class = Top::of(&rewritten, None, &Query { by: Grouping::Class, ..Query::default() });
    assert!(rewritten.meta.foreign);
    assert_eq!((by_class.groups[0].class, by_class.groups[0].amount.bytes), ("java.lang.Object[]", 600.0 * KIB));
    assert_eq!(rewritten.total(View::Native).bytes, 7.0 * KIB);
}

const GO_PROGRAM: &str = r#"
package main

import ("os"; "runtime"; "runtime/debug"; "runtime/pprof")

var held [64][]byte

//go:noinline
func hold() { for i := range held { held[i] = make([]byte, 65536 << (i % 2)) } }

func main() {
    debug.SetGCPercent(-1) // A collection would make objects of its own under hold.
    runtime.MemProfileRate = 1
    hold()
    runtime.GC()
    for _, name := range []string{"heap", "goroutine"} {
        file, _ := os.Create(name + ".pb.gz")
        pprof.Lookup(name).WriteTo(file, 0)
        file.Close()
    }
}
"#;

#[test]
fn a_heap_profile_from_go_is_read_and_another_kind_is_refused() {
    if !has_tool("go", "version") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.go"), GO_PROGRAM).unwrap();
    go(folder.path(), "run main.go");
    let read = |name| read_pprof(&fs::read(folder.path().join(name)).unwrap());

    let heap = read("heap.pb.gz").unwrap();
    let top = Top::of(&heap, None, &Query { by: Grouping::Stack, ..Query::default() });
    let largest = &top.groups[0];
    assert_eq!(&*heap.frame(largest.stack[0]).function, "main.hold");
    assert_eq!((largest.amount.objects, largest.amount.bytes), (64.0, 32.0 * 192.0 * KIB));
    assert!(top.text(Colour::Off).contains("sampling error is unknown"));
    assert_eq!(read("goroutine.pb.gz"), Err(ReadError::NotMemory("goroutine".into())));
}
