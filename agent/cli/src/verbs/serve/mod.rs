//! `heapmon serve`.

mod access;
mod connections;
mod fleet;
mod ledgers;
mod metrics;
mod page;
mod peer;
mod profiles;
mod routes;
mod site_budget;
mod target;
mod token;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use anyhow::{Context, Result};
use heapmon_reports::scrape::DEFAULT_LABEL_SETS;
use tokio::net::TcpListener;

use self::access::Access;
use self::fleet::Fleet;
use self::ledgers::Ledgers;
use self::token::Token;
use crate::{os, output};

/// Serve profiles, metrics and the HTML report over HTTP
#[derive(clap::Args)]
#[command(after_help = "\
Routes:
  /                      The HTML report, which keeps itself up to date
  /debug/pprof/heap      pprof that opens on the memory in use; ?seconds=30 gives the change in that time
  /debug/pprof/allocs    The same, opening on what was allocated
  /debug/pprof/native    The same for native memory
  /metrics               For Prometheus

These are made for Pyroscope and Parca. ?full=1 gives a whole profile, with classes and threads.

Examples:
  heapmon serve 4242
  go tool pprof -top http://127.0.0.1:6060/debug/pprof/heap
  heapmon serve --all --listen :6060 --token-file token     In a sidecar, which cannot know the pid

You get in on loopback. Other users and other machines need the token.")]
pub struct Args {
    /// JVMs that have the agent
    #[arg(value_name = "PID", required_unless_present = "all", value_delimiter = ',')]
    pids: Vec<u32>,
    /// Serve every JVM in sight that has the agent, including those that start later
    #[arg(long, conflicts_with = "pids")]
    all: bool,
    /// HOST:PORT, or :PORT for every interface
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:6060", value_parser = parse_address)]
    listen: SocketAddr,
    /// Take the token from FILE, which is made if it is missing. Otherwise it is $HEAPMON_TOKEN, or new at each start
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Let the page's button, or a request with gc=1, have the JVM collect its whole heap, which pauses it
    #[arg(long)]
    allow_gc: bool,
    /// How many sets of labels a scrape may have; each is four series in Pyroscope. 0 leaves labels out
    #[arg(long, value_name = "N", default_value_t = DEFAULT_LABEL_SETS as u16)]
    label_sets: u16,
}

pub fn run(args: Args) -> Result<()> {
    os::check_reaches_jvms()?;
    let fleet = if args.all { Fleet::all() } else { Fleet::of(&args.pids)? };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(serve(fleet, &args));
    // A thread may still be waiting for a JVM.
    runtime.shutdown_background();
    outcome
}

async fn serve(fleet: Fleet, args: &Args) -> Result<()> {
    let stop = os::request_to_stop()?;
    let listener = TcpListener::bind(args.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {} (choose another --listen)", args.listen))?;
    let address = listener.local_addr()?;
    let token = Token::choose(args.token_file.as_deref())?;
    output::write(None, |out| writeln!(out, "Serving on http://{}/{}", to_visit(address), token.query()))?;
    if address.ip().is_unspecified() {
        output::remark(&format!("It listens on {address}, which is every interface."));
    }
    output::remark(&token.advice());
    let owners = [os::own_user()].into_iter().chain(fleet.sole_owner()).collect();
    let ledgers = Ledgers::new(args.listen, args.label_sets.into());
    let router = access::guard(routes::router(fleet, ledgers, args.allow_gc), Access { token, owners });
    tokio::spawn(connections::accept(listener, router));
    stop.await;
    Ok(())
}

/// Browsers refuse the address that stands for every interface.
fn to_visit(address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => address,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    }
}

/// A port alone is on loopback. `:PORT` is on every interface, as in Go.
fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let full = match text.trim().trim_start_matches("http://").trim_end_matches('/') {
        port if port.parse::<u16>().is_ok() => format!("127.0.0.1:{port}"),
        port if port.starts_with(':') => format!("0.0.0.0{port}"),
        address => address.to_owned(),
    };
    let first = full.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    first.ok_or_else(|| "write a host and a port, such as 127.0.0.1:6060, or :6060 for every interface".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_public_only_when_it_says_so() {
        for text in ["6060", " 127.0.0.1:6060 ", "localhost:6060", "http://127.0.0.1:6060/"] {
            assert_eq!(parse_address(text).unwrap().to_string(), "127.0.0.1:6060", "{text}");
        }
        assert_eq!(parse_address(":6060").unwrap().to_string(), "0.0.0.0:6060");
        assert_eq!(parse_address("[::1]:6060").unwrap().to_string(), "[::1]:6060");
        for text in ["", "127.0.0.1", "70000", ":x"] {
            assert!(parse_address(text).is_err(), "{text}");
        }
    }
}
