//! The page of `heapmon serve`, left open in a browser.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::{env, io};

use heapmon_model::profile::{Estimate, Frame, FrameId, Meta, Profile, Site, Survivor, View};

use crate::browser::{Browser, with_browser};
use crate::{Server, StandIn};

const IN_CHILD: &str = "HEAPMON_TEST_STAND_IN";
const MIB: u64 = 1 << 20;

/// Thirty lines, of which the first grows with each profile. The whole heap is collected only on request.
fn profile(asked: &[bool]) -> Profile {
    let meta = Meta {
        pid: std::process::id(),
        duration_millis: 1000 * asked.len() as u64,
        last_collection_millis: Some(900),
        whole_heap_millis: asked.contains(&true).then_some(900),
        ..Meta::default()
    };
    let mut profile = Profile { meta, ..Profile::default() };
    // Frames are numbered otherwise each time.
    for line in (0..30).map(|step| (step + asked.len() as u32) % 30 + 1) {
        let bytes = MIB * if line == 1 { 100 * asked.len() as u64 } else { line.into() };
        let mut site =
            Site { stack: vec![FrameId(profile.frames.len() as u32)], class: "byte[]".into(), ..Site::default() };
        profile.frames.push(Frame::java("shop.Cache.put", "Cache.java", line));
        site.add(View::Cached, &"main".into(), Estimate::of_sample(bytes, 1.0));
        site.survivors.push(Survivor { born_millis: 1, bytes });
        profile.sites.push(site);
    }
    profile
}

/// A stand-in that can exit: this test again, in a process that answers until its input ends.
fn start_child() -> Child {
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "page::the_page_keeps_up_and_keeps_its_place_until_the_jvm_ends"])
        .env(IN_CHILD, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("listening")));
    child
}

/// The address, the focus, the open row and the number of rows.
fn place(page: &mut Browser) -> (String, String, Vec<String>, usize) {
    (page.address(), page.focused(), page.texts("tr.open b"), page.texts("tr.site").len())
}

fn row_top(page: &mut Browser) -> f64 {
    page.eval("document.querySelector('tr.open').getBoundingClientRect().top")
}

/// Saves the wait for the next update.
fn update_now(page: &mut Browser) {
    page.eval::<()>("for (const _ of ['pause', 'resume']) document.querySelector('#pause').click()");
}

#[test]
fn the_page_keeps_up_and_keeps_its_place_until_the_jvm_ends() {
    if env::var_os(IN_CHILD).is_some() {
        let _agent = StandIn::answering(profile);
        io::stdout().write_all(b"listening\n").unwrap();
        return drop(io::read_to_string(io::stdin()));
    }
    let mut jvm = start_child();
    let server = Server::of(jvm.id(), &[]);
    with_browser(|page| {
        page.resize(1280, 700);
        page.visit(&format!("http://{}/", server.address));
        assert_eq!(page.texts("#live b"), ["Live"]);
        assert!(page.texts("#collect").is_empty());
        assert!(page.texts("#advice")[0].contains(&format!("heapmon top {} --gc", jvm.id())));

        page.click_at("#flame-canvas", 0.5, 30.0);
        page.click("#more");
        page.click("tr.site:nth-child(25) button");
        let (before, top, figure) = (place(page), row_top(page), page.texts("td.number").remove(0));
        assert!(before.0.contains("zoom=") && page.eval::<f64>("scrollY") > 0.0 && before.3 == 30, "{before:?}");
        let next = figure.trim_end_matches(" MiB").parse::<u32>().unwrap() + 100;
        page.await_text("tr.site:first-child", &format!("{next} MiB"));
        assert_eq!(place(page), before);
        // A page scrolls by whole pixels.
        assert!((row_top(page) - top).abs() <= 1.0);
        assert!(page.texts("#scope")[0].ends_with("under Cache.put"));

        drop(jvm.stdin.take());
        assert!(jvm.wait().unwrap().success());
        update_now(page);
        let ending = format!("JVM {} has exited. These are the last figures", jvm.id());
        page.await_text("#live", &ending);
        let last = page.texts("#scope");
        page.reload();
        assert!(page.texts("#live p")[0].starts_with(&ending));
        assert_eq!(page.texts("#scope"), last);
    });
    drop(jvm.stdin.take());
    jvm.wait().unwrap();
}

#[test]
fn the_page_collects_where_that_is_allowed_and_says_when_the_server_has_gone() {
    let (agent, server) = (StandIn::answering(profile), Server::start(&["--allow-gc"]));
    with_browser(|page| {
        // By this name, the page and its updates get in only with the token.
        page.visit(&format!("{}&pid={}", server.url.replace("127.0.0.1", "shop.localhost"), std::process::id()));
        assert!(page.texts("#advice")[0].contains("Collect the heap"));
        page.click("#collect");
        page.await_text("#headlines", "as of a collection");
        assert_eq!(agent.asked().iter().filter(|&&gc| gc).count(), 1);
        assert!(page.texts("#advice").is_empty());

        drop(server);
        update_now(page);
        page.await_text("#live", "heapmon serve does not answer. These are the last figures");
        page.click("#pause");
        page.excuse_failed_requests();
    });
}
