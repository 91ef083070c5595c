//! Describes the holders.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;
use heapmon_model::roots::path_text;

use super::values::{Holder, Share};
use crate::error::Result;
use crate::holders::{Descent, Group, Grouper, Link, Stop, Summary};
use crate::paths::{MAX_WATCHED, Paths, Start, Watched, path_key};

const MAX_CLASSES: usize = 5;
const MAX_OWNERS: usize = 5;

/// Also returns each holder's objects, and the paths that it had to find.
pub fn holders(grouper: Grouper<'_>) -> Result<(Vec<(Holder, Group)>, Paths<'_>)> {
    let Grouper { graph, tree } = grouper;
    let Descent { groups, stops, .. } = Descent::of(grouper)?;
    let (mut watched, mut sets) = (Watched::new(graph)?, HashMap::default());
    for stop in &stops {
        if sets.len() < MAX_WATCHED && !sets.contains_key(&stop.entrance) {
            let set = sets.len() as u8 + 1;
            sets.insert(stop.entrance, set);
            groups[stop.entrance].members.iter().for_each(|&member| watched.add(tree.node(member), set));
        }
    }
    let paths = Paths::search(graph, watched)?;
    let owners: HashMap<usize, _> = sets.into_iter().map(|(group, set)| (group, paths.ways_into(set))).collect();

    // The descent sets large objects apart, and they may turn out to be on the same path as their like.
    let mut rows: Vec<(Vec<String>, Vec<Stop>)> = Vec::new();
    let mut row_numbers = HashMap::default();
    for stop in stops {
        let group = &groups[stop.group];
        let is_shared_crowd = group.summary.link == Link::Shared && group.summary.count > 1;
        let ways = owners.get(&stop.group).filter(|_| is_shared_crowd);
        let direct = ways.and_then(|ways| chief_owner(ways, group.summary.count));
        let steps = direct.unwrap_or_else(|| paths.to(tree.node(group.largest), Start::AtStatic));
        let key = (path_key(&steps), group.summary.kind, tree.strength(group.largest));
        let number = *row_numbers.entry(key).or_insert(rows.len());
        if number == rows.len() {
            rows.push((steps, Vec::new()));
        }
        rows[number].1.push(stop);
    }

    let mut holders = Vec::new();
    let mut tallies = vec![(0, 0); graph.classes.len()];
    for (steps, stops) in rows {
        let group = grouper.merge(&stops.iter().map(|stop| &groups[stop.group]).collect::<Vec<_>>())?;
        let entrance = groups[stops[0].entrance].summary;
        let mut owners = owners.get(&stops[0].entrance).cloned().unwrap_or_default();
        // Several objects that each have one owner are not shared, however many paths lead to them.
        let may_be_shared = entrance.count == 1 || matches!(entrance.link, Link::Shared | Link::Weaker(_));
        owners.truncate(if may_be_shared && owners.len() > 1 { MAX_OWNERS } else { 0 });
        let containers: BTreeSet<usize> = stops.iter().filter_map(|stop| stop.within).collect();
        let total = |parts: Vec<Summary>| {
            let kind = parts.first()?.kind;
            let alike = || parts.iter().filter(|part| part.kind == kind);
            let (objects, bytes) =
                (alike().map(|part| u64::from(part.count)).sum(), alike().map(|part| part.bytes).sum());
            Some(Share { class: graph.kind_name(kind), objects, bytes })
        };
        let within = total(containers.into_iter().map(|container| groups[container].summary).collect());
        let holder = Holder {
            path: path_text(&steps),
            steps,
            class: graph.kind_name(group.summary.kind),
            count: group.summary.count.into(),
            retained_bytes: group.summary.bytes,
            retained_objects: group.members.iter().map(|&member| u64::from(tree.end(member) - member)).sum(),
            strength: tree.strength(group.largest),
            shared_by: owners.iter().map(|(steps, _)| path_text(steps)).collect(),
            // Not every thread of a pool need have such an object.
            within: within.filter(|all| all.objects > 1 && all.objects <= group.summary.count.into()),
            elements: total(stops.iter().filter_map(|stop| stop.elements).collect()),
            mostly: largest_classes(&group, grouper, &mut tallies),
            sites: None,
            contents: None,
            tree: None,
        };
        holders.push((holder, group));
    }
    holders.sort_by_key(|(holder, _)| Reverse(holder.retained_bytes));
    Ok((holders, paths))
}

/// No member of a shared crowd speaks for it, so the most direct of the owners that may hold most of it does.
fn chief_owner(ways: &[(Vec<String>, f64)], members: u32) -> Option<Vec<String>> {
    let enough = ways.first()?.1.min(members.into()) / 2.0;
    let chief = ways.iter().filter(|(_, targets)| *targets >= enough).map(|(steps, _)| steps);
    chief.min_by_key(|steps| (steps[0].starts_with('['), steps.len())).cloned()
}

/// `tallies` has a pair of zeros for each class, before and after.
fn largest_classes(group: &Group, Grouper { graph, tree }: Grouper, tallies: &mut [(u64, u64)]) -> Vec<Share> {
    let mut classes = Vec::new();
    for place in group.members.iter().flat_map(|&member| member..tree.end(member)) {
        let class = graph.class(tree.visit(place, graph)).namesake as usize;
        let (objects, bytes) = &mut tallies[class];
        if *objects == 0 {
            classes.push(class);
        }
        (*objects, *bytes) = (*objects + 1, *bytes + tree.shallow_bytes(place));
    }
    let mut classes: Vec<_> = classes.into_iter().map(|class| (class, std::mem::take(&mut tallies[class]))).collect();
    classes.sort_by_key(|&(_, (_, bytes))| Reverse(bytes));
    let share =
        |(class, (objects, bytes)): (usize, _)| Share { class: graph.classes[class].name.to_string(), objects, bytes };
    classes.into_iter().take(MAX_CLASSES).map(share).collect()
}
