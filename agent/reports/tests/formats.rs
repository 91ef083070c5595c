//! The text formats, and how files are written.

mod common;

use std::{fs, io};

use heapmon_model::format::Format;
use heapmon_model::profile::{Profile, View};
use heapmon_reports::formats::{render, replace_file, write_file};
use heapmon_reports::report::{Colour, Grouping, Query, Top};
use serde_json::{Value, json};

use common::{AWKWARD_NAME, run, samples, service, site};

fn text(profile: &Profile, format: Format, view: Option<View>) -> String {
    String::from_utf8(render(profile, format, view)).unwrap()
}

#[test]
fn collapsed_has_one_line_for_each_path_with_the_class_on_top() {
    let mut profile = service();
    site(&mut profile, "app.Cache.put:16 app.Main.main:4", "byte[]").add(View::Cached, &"other".into(), samples(25));
    assert_eq!(
        text(&profile, Format::Collapsed, None),
        "app.Main.main;app.Cache.put;byte[] 102400
app.Main.main;app.Cache.put;java.util.ArrayList.add;java.util.Arrays.copyOf;java.lang.Object[] 614400
app.Worker.run;app.Buffer.grow;byte[] 25600
app.Worker.run;app.Cache.put;java.util.HashMap.newNode;java.util.HashMap$Node 307200
"
    );
}

#[test]
fn text_is_the_table_of_lines() {
    assert_eq!(
        text(&service(), Format::Text, None),
        "In use after the collection 500 ms before this profile: 1000 KiB ± 61.0 KiB in 32.0k objects
app.Main, pid 42, sampled every 1.00 KiB for 10.0 s

   BYTES      ±95%  SHARE  OBJECTS  CLASS        LINE                            VIA
 900 KiB  57.9 KiB  90.0%    28.8k  Object[] +1  app.Cache.put(Cache.java:12)    ArrayList.add +1
75.0 KiB  16.8 KiB   7.5%    2.40k  byte[]       app.Cache.put(Cache.java:15)
25.0 KiB  9.82 KiB   2.5%      800  byte[]       app.Buffer.grow(Buffer.java:7)
"
    );
}

#[test]
fn json_has_whole_sites_largest_first() {
    let mut profile = service();
    profile.meta.notes.push("A note.".into());
    let report: Value = serde_json::from_str(&text(&profile, Format::Json, Some(View::Alloc))).unwrap();
    let (low, high) = samples(5000).bytes_interval();
    let largest = json!({
        "frames": ["app.Parser.parse(Parser.java:30)", "app.Worker.run(Worker.java:9)"],
        "class": "char[]",
        "bytes": 5_120_000,
        "objects": 160_000,
        "bytes_low": low.round() as u64,
        "bytes_high": high.round() as u64,
        "samples": 5000,
    });
    assert_eq!(report["sites"][0], largest);
    assert_eq!(report["sites"][1]["frames"][0], "java.util.Arrays.copyOf(Arrays.java:3512)");
    assert_eq!(report["sites"].as_array().unwrap().len(), 5);
    assert_eq!((&report["notes"], &report["stats"]["interval_bytes"]), (&json!(["A note."]), &json!(1024)));
}

#[test]
fn awkward_names_stay_text() {
    let mut profile = run(1, 1000);
    (profile.meta.program, profile.meta.notes) = (AWKWARD_NAME.into(), vec![AWKWARD_NAME.into()]);
    site(&mut profile, &format!("{AWKWARD_NAME}:1"), AWKWARD_NAME).add(View::Cached, &AWKWARD_NAME.into(), samples(1));
    let escaped = r"a</script>;b\n\u{1b}[31m\u{202e}😀";

    let field = escaped.replace(';', r"\u{3b}");
    assert_eq!(text(&profile, Format::Collapsed, None), format!("{field};{field} 1024\n"));
    let report: Value = serde_json::from_str(&text(&profile, Format::Json, None)).unwrap();
    assert_eq!(report["sites"][0]["class"], AWKWARD_NAME);
    for by in [Grouping::Line, Grouping::Method, Grouping::Stack, Grouping::Thread] {
        let table = Top::of(&profile, None, &Query { by, ..Query::default() }).text(Colour::Off);
        assert_eq!((table.lines().count(), table.matches(escaped).count()), (6, 4), "{table}");
    }
}

#[test]
fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.txt");
    write_file(&service(), &path, None).unwrap();

    let disk_full = replace_file(&path, |out| out.write_all(&[0; 100_000]).and(Err(io::ErrorKind::StorageFull.into())));
    assert_eq!(disk_full.unwrap_err().kind(), io::ErrorKind::StorageFull);
    assert!(std::panic::catch_unwind(|| replace_file(&path, |_| panic!("in a format"))).is_err());
    fs::create_dir(folder.path().join("folder.txt")).unwrap();
    assert!(write_file(&service(), &folder.path().join("folder.txt"), None).is_err());
    assert!(write_file(&service(), &folder.path().join("app.unknown"), None).is_err());

    assert_eq!(fs::read(&path).unwrap(), render(&service(), Format::Text, None));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

proptest::proptest! {
    #![proptest_config(common::seeded(16))]

    /// java-tests has the readers.
    #[test]
    fn any_profile_makes_one_whole_chunk_of_jfr(profile in common::any_profile()) {
        let bytes = render(&profile, Format::Jfr, None);
        proptest::prop_assert_eq!(&bytes[8..16], (bytes.len() as u64).to_be_bytes());
        let mut records = &bytes[68..];
        while !records.is_empty() {
            records = &records[prost::encoding::decode_varint(&mut &*records).unwrap() as usize..];
        }
    }
}
