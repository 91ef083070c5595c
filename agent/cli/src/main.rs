//! The `heapmon` command. Each verb is a file in `verbs`, which holds its help text too.

mod agent_flags;
mod bundle;
mod flags;
mod heap;
mod jvm;
mod launch;
mod os;
mod output;
mod progress;
mod source;
mod verbs;

use std::process::{ExitCode, Termination};

use clap::{CommandFactory, Parser};

/// Finds which line of a JVM program holds the memory, makes the garbage or leaks
#[derive(Parser)]
#[command(name = "heapmon", version, after_help = EXAMPLES)]
enum Verb {
    Run(verbs::run::Args),
    Ps(verbs::ps::Args),
    Attach(verbs::attach::Args),
    Top(verbs::top::Args),
    Leaks(verbs::leaks::Args),
    Heap(verbs::heap::Args),
    Native(verbs::native::Args),
    Diff(verbs::diff::Args),
    Dump(verbs::dump::Args),
    Convert(verbs::convert::Args),
    Merge(verbs::merge::Args),
    Serve(verbs::serve::Args),
    Stats(verbs::stats::Args),
    Set(verbs::set::Args),
    Stop(verbs::stop::Args),
    Path(verbs::path::Args),
    Completions(verbs::completions::Args),
}

const EXAMPLES: &str = "\
Examples:
  heapmon run -- java -jar app.jar     Profile a program from its start
  heapmon attach 4242                  Start sampling in a running JVM
  heapmon top 4242 --gc                See which lines hold its memory
  heapmon heap 4242                    See what holds it, in any JVM or heap dump
  heapmon dump 4242 -o heap.html       Save a flame graph";

fn main() -> ExitCode {
    let outcome = match Verb::parse() {
        Verb::Run(args) => verbs::run::run(args).map(Termination::report),
        Verb::Ps(args) => verbs::ps::run(args).map(Termination::report),
        Verb::Attach(args) => verbs::attach::run(args).map(Termination::report),
        Verb::Top(args) => verbs::top::run(args).map(Termination::report),
        Verb::Leaks(args) => verbs::leaks::run(args).map(Termination::report),
        Verb::Heap(args) => verbs::heap::run(args).map(Termination::report),
        Verb::Native(args) => verbs::native::run(args).map(Termination::report),
        Verb::Diff(args) => verbs::diff::run(args).map(Termination::report),
        Verb::Dump(args) => verbs::dump::run(args).map(Termination::report),
        Verb::Convert(args) => verbs::convert::run(args).map(Termination::report),
        Verb::Merge(args) => verbs::merge::run(args).map(Termination::report),
        Verb::Serve(args) => verbs::serve::run(args).map(Termination::report),
        Verb::Stats(args) => verbs::stats::run(args).map(Termination::report),
        Verb::Set(args) => verbs::set::run(args).map(Termination::report),
        Verb::Stop(args) => verbs::stop::run(args).map(Termination::report),
        Verb::Path(args) => verbs::path::run(args).map(Termination::report),
        Verb::Completions(args) => verbs::completions::run(args, Verb::command()).map(Termination::report),
    };
    outcome.unwrap_or_else(|error| {
        output::complain(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}
