//! What a scraper gets. The reports' tests have the arithmetic, and `ScrapeTest` in java-tests has real JVMs.

use std::fs;
use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use heapmon_model::profile::markers::OTHER_FRAMES;
use heapmon_model::profile::{Estimate, Frame, FrameId, Labels, Meta, Profile, Site, State, View};
use heapmon_reports::formats::read_pprof;

use crate::{Server, StandIn};

/// One line allocates 1,000 bytes for each profile. From the second on its history is folded, and the fourth has stopped.
fn folding(asked: &[bool]) -> Profile {
    let round = asked.len() as u64;
    let labels = Labels::from_iter([("host", "a\"b"), ("pid", "x"), ("k8s.pod", "p")]);
    let mut meta = Meta { pid: 1, started_unix_millis: 1000, duration_millis: 1000 * round, labels, ..Meta::default() };
    let frames = vec![Frame::java("shop.Cache.put", "Cache.java", 7), Frame::marker(OTHER_FRAMES)];
    let labels = Labels::from_iter([("tenant", "acme")]).or(&meta.labels);
    let mut site = Site { stack: vec![FrameId((round > 1).into())], class: "byte[]".into(), labels, ..Site::default() };
    for view in [View::Alloc, View::Live] {
        site.add(view, &"main".into(), Estimate::of_sample(1000 * round, 1.0));
    }
    meta.stats.state = if round < 4 { State::Sampling } else { State::Stopped };
    Profile { meta, frames, sites: vec![site] }
}

fn pprof(server: &Server, path: &str) -> Profile {
    let response = server.exchange(&format!("GET {path}"), &server.address);
    let (head, body) = response.split_at(response.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
    // Alloy refuses any other.
    assert!(String::from_utf8_lossy(head).contains("content-type: application/octet-stream"));
    read_pprof(body).unwrap()
}

/// What the line has allocated, and what is under the agent's marker.
fn allocated(scrape: &Profile) -> [f64; 2] {
    ["shop.Cache.put", OTHER_FRAMES].map(|name| {
        let sites = scrape.sites.iter().filter(|site| &*scrape.frame(site.stack[0]).function == name);
        sites.map(|site| site.total(View::Alloc).bytes).sum()
    })
}

#[test]
fn a_scrape_bears_its_own_time_and_only_a_change_has_a_duration() {
    let (_agent, server) = (StandIn::answering(folding), Server::start(&[]));
    let now = || UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    for (path, least_millis) in [("/debug/pprof/heap", 0), ("/debug/pprof/allocs?seconds=1", 1000)] {
        let (before, meta, after) = (now(), pprof(&server, path).meta, now());
        assert!((before + least_millis..=after).contains(&meta.started_unix_millis), "{path}");
        assert!(meta.duration_millis >= least_millis && (meta.duration_millis == 0) == (least_millis == 0), "{path}");
    }
}

#[test]
fn a_scrape_has_the_users_labels_and_a_full_profile_has_all() {
    let (_agent, server) = (StandIn::answering(folding), Server::start(&[]));
    let site = pprof(&server, "/debug/pprof/heap").sites.remove(0);
    assert_eq!(site.labels.to_string(), "host=a\"b, k8s_pod=p, pid=x, tenant=acme");
    assert_eq!((&*site.class, &*site.rows[0].thread), ("", ""));
    assert_eq!(pprof(&server, "/debug/pprof/heap?full=1"), folding(&[false; 2]));
    let (status, response) = server.get("/debug/pprof/native");
    assert!(status == 503 && response.contains("--native detail"), "{response}");
}

#[test]
fn totals_outlast_the_server() {
    let (_agent, folder) = (StandIn::answering(folding), tempfile::tempdir().unwrap());
    let scrape_once = || allocated(&pprof(&Server::keeping_totals_in(folder.path()), "/debug/pprof/allocs"));
    assert_eq!([scrape_once(), scrape_once(), scrape_once()], [[1000.0, 0.0], [1000.0, 1000.0], [1000.0, 2000.0]]);

    let user = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    fs::read_dir(user.join("scrapes")).unwrap().for_each(|file| fs::write(file.unwrap().path(), "damaged").unwrap());
    assert_eq!(scrape_once(), [0.0, 4000.0]);
    let nowhere = Server::keeping_totals_in(&folder.path().join("missing"));
    assert_eq!(allocated(&pprof(&nowhere, "/debug/pprof/allocs")), [0.0, 5000.0]);
}

#[test]
fn metrics_have_labels_and_counters_that_folding_leaves_alone_and_no_gauges_after_a_stop() {
    let (_agent, server) = (StandIn::answering(folding), Server::start(&[]));
    let metrics = [(); 4].map(|()| server.get("/metrics").1);
    let jvm = format!(r#"pid="{}",exported_pid="x",host="a\"b",k8s_pod="p""#, std::process::id());
    for line in [
        format!("heapmon_in_use_bytes{{{jvm}}} 3000\n"),
        format!("heapmon_label_in_use_bytes{{{jvm},label=\"tenant\",value=\"acme\"}} 3000\n"),
        format!("heapmon_site_allocated_bytes_total{{{jvm},site=\"shop.Cache.put(Cache.java:7)\"}} 1000\n"),
        format!("heapmon_site_allocated_bytes_total{{{jvm},site=\"{OTHER_FRAMES}\"}} 2000\n"),
    ] {
        assert!(metrics[2].contains(&line), "{line} in {}", metrics[2]);
    }
    assert!(
        metrics[3].contains(&format!("heapmon_allocated_bytes_total{{{jvm}}} 4000")) && !metrics[3].contains("in_use")
    );
}

#[test]
fn a_stuck_jvm_is_given_up_on_before_prometheus_gives_up() {
    let (agent, server) = (StandIn::start(), Server::start(&[]));
    let _stuck = agent.gate.write().unwrap();
    let mut stream = server.connect();
    // Less than the wait without the header.
    stream.set_read_timeout(Some(Duration::from_secs(7))).unwrap();
    let request = b"GET /metrics HTTP/1.0\r\nX-Prometheus-Scrape-Timeout-Seconds: 0.1\r\n\r\n";
    stream.write_all(request).unwrap();
    assert!(io::read_to_string(stream).unwrap().contains("heapmon_jvms 0"));
}
