//! Finds what holds the samples of suspected sites.

mod naming;
mod samples;

use std::time::{Duration, Instant};

use foldhash::HashMap;
use heapmon_model::roots::{RootsReport, Suspect};
use heapmon_reports::roots::{Bounds, Class, Next, Pass, Search};

use crate::jvm::{HeapWalk, Jvm, JvmtiError};
use crate::session::Session;
use naming::Names;

/// The clock is read once in this many references.
const CLOCK_PERIOD: u32 = 1024;

/// Pauses the JVM up to four times, for about `limit` in all.
pub fn find(jvm: Jvm<'_>, session: &Session, suspects: &[Suspect], limit: Duration) -> Result<RootsReport, String> {
    if !session.is_running() {
        return Err("sampling has stopped, and its objects are no longer followed; attach again, and wait".to_owned());
    }
    if suspects.len() > Suspect::MAX_AT_ONCE {
        return Err(format!("ask about at most {} sites at once", Suspect::MAX_AT_ONCE));
    }
    let report = HeapWalk::with(jvm, |walk| {
        let class_names = walk.class_names()?;
        let marked = samples::mark(walk, session, suspects);
        let mut search = Search::new(classes(walk, &class_names), &marked.suspects, suspects.len(), Bounds::default());
        let began = Instant::now();
        let timed_out = run_passes(walk, &mut search, began + limit)?;
        let paused_millis = began.elapsed().as_millis() as u64;

        let mut names = Names::new(walk, &class_names, &marked.thread_names);
        let holders = search.results().into_iter().zip(suspects).map(|(found, suspect)| names.holders(found, suspect));
        Ok(RootsReport { holders: holders.collect(), paused_millis, timed_out })
    });
    report.map_err(|error| format!("the JVM would not walk its heap ({error})"))
}

/// Says whether time ran out.
fn run_passes(walk: &HeapWalk<'_>, search: &mut Search, deadline: Instant) -> Result<bool, JvmtiError> {
    let (mut references, mut timed_out) = (0_u32, false);
    for pass in [Pass::Statics, Pass::Fields, Pass::Locals, Pass::Referents] {
        if timed_out || search.has_enough() {
            break;
        }
        search.pass = pass;
        walk.follow_references(&mut |reference, mark| {
            references = references.wrapping_add(1);
            timed_out |= references % CLOCK_PERIOD == 0 && Instant::now() >= deadline;
            if timed_out { Next::Stop } else { search.visit(reference, mark) }
        })?;
    }
    Ok(timed_out)
}

fn classes(walk: &HeapWalk<'_>, names: &[String]) -> Vec<Class> {
    const LEAVES: [&str; 8] = ["boolean[]", "byte[]", "char[]", "short[]", "int[]", "long[]", "float[]", "double[]"];
    let mut namesakes: HashMap<&str, u32> = HashMap::default();
    names.iter().for_each(|name| *namesakes.entry(name).or_default() += 1);
    let reference = names.iter().position(|name| name == "java.lang.ref.Reference").map_or(0, |index| index as u32 + 1);
    let class = |(name, number): (&String, u32)| {
        let fields = if walk.extends(number, reference) { walk.field_names(number) } else { Vec::new() };
        // `Reference` declares its fields before any subclass can repeat their names.
        let index = |wanted: &str| fields.iter().position(|field| field == wanted).map(|index| index as u32);
        Class {
            is_leaf: LEAVES.contains(&name.as_str()),
            has_namesakes: namesakes[name.as_str()] > 1,
            weak_fields: ["referent", "discovered"].into_iter().filter_map(index).collect(),
        }
    };
    names.iter().zip(1..).map(class).collect()
}
