//! The heap by class and by class loader.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use heapmon_model::roots::path_text;
use heapmon_reports::report::Pattern;

use super::values::{ClassRow, Duplicate, InstancePaths, LoaderRow, Loaders, PathRow};
use crate::dominators::Place;
use crate::error::{Error, Result};
use crate::graph::Role;
use crate::holders::Grouper;
use crate::hprof::Node;
use crate::paths::Paths;

const MAX_TRACED: u64 = 10_000;
const MAX_TRACED_LOADERS: usize = 500;

/// The reachable instances of each class, by its number.
pub struct Histogram(Vec<Tally>);

#[derive(Clone, Copy, Default)]
struct Tally {
    objects: u64,
    bytes: u64,
    /// These two are kept for the first class of each name, and cover all of that name.
    retained_bytes: u64,
    counted_until: Place,
}

impl Histogram {
    pub fn of(Grouper { graph, tree }: Grouper) -> Self {
        let mut tallies = vec![Tally::default(); graph.classes.len()];
        for place in 1..tree.end(0) {
            let class = graph.class_number(tree.visit(place, graph));
            tallies[class].objects += 1;
            tallies[class].bytes += tree.shallow_bytes(place);
            let named = &mut tallies[graph.classes[class].namesake as usize];
            if place >= named.counted_until {
                named.retained_bytes += tree.retained_bytes(place);
                named.counted_until = tree.end(place);
            }
        }
        Self(tallies)
    }

    pub fn rows(&self, Grouper { graph, .. }: Grouper) -> Vec<ClassRow> {
        let mut rows: BTreeMap<&str, ClassRow> = BTreeMap::new();
        for (class, tally) in graph.classes.iter().zip(&self.0).filter(|(_, tally)| tally.objects > 0) {
            let retained_bytes = self.0[class.namesake as usize].retained_bytes;
            let empty = || ClassRow { class: class.name.to_string(), objects: 0, shallow_bytes: 0, retained_bytes };
            let row = rows.entry(&class.name).or_insert_with(empty);
            (row.objects, row.shallow_bytes) = (row.objects + tally.objects, row.shallow_bytes + tally.bytes);
        }
        let mut rows: Vec<ClassRow> = rows.into_values().collect();
        rows.sort_by_key(|row| Reverse(row.retained_bytes));
        rows
    }

    /// `name` is a class's, with or without its package or outer class, or else a pattern.
    pub fn paths_to(&self, name: &str, Grouper { graph, tree }: Grouper, paths: &Paths) -> Result<InstancePaths> {
        let dotted = |name: &str| format!(".{}", name.trim().replace(['/', '$'], "."));
        let (end, pattern) = (dotted(name), Pattern::new(name));
        let matching = |test: &dyn Fn(&str) -> bool| -> Vec<bool> {
            graph.classes.iter().map(|class| test(&class.name)).collect()
        };
        let mut is_asked = matching(&|class| dotted(class).ends_with(&end));
        if !is_asked.contains(&true) {
            is_asked = matching(&|class| pattern.matches(class));
        }
        let asked =
            || graph.classes.iter().zip(&self.0).zip(&is_asked).filter(|&((_, tally), &is)| is && tally.objects > 0);
        let objects: u64 = asked().map(|((_, tally), _)| tally.objects).sum();
        if objects == 0 {
            return Err(Error::NoSuch(format!("no reachable object is of a class named {name}; --classes lists them")));
        }
        let instances =
            (1..tree.end(0)).map(|place| tree.node(place)).filter(|&node| is_asked[graph.class_number(node)]);
        // An irrational step does not fall in with a pattern in the objects, such as key and value in turn.
        let is_traced = |&(_, number): &(Node, u64)| {
            ((u128::from(number.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * u128::from(objects)) >> 64) < MAX_TRACED.into()
        };
        let found = paths.commonest(instances.zip(0..).filter(is_traced).map(|(node, _)| node));
        let rows = found.into_iter().map(|path| PathRow {
            path: path_text(&path.steps),
            steps: path.steps,
            objects: path.samples.into(),
        });
        let rows: Vec<PathRow> = rows.collect();
        let classes: BTreeSet<String> = asked().map(|((class, _), _)| class.name.to_string()).collect();
        let traced = rows.iter().map(|row| row.objects).sum();
        Ok(InstancePaths { classes: classes.into_iter().collect(), objects, traced, paths: rows })
    }

    pub fn loaders(&self, Grouper { graph, tree }: Grouper, paths: &Paths) -> Result<Loaders> {
        #[derive(Default)]
        struct Alike {
            loaders: Vec<Node>,
            /// Of the loaders and of their classes.
            places: Vec<Place>,
            classes: u64,
            instance_bytes: u64,
        }
        let name_of = |loader: Node| if loader == 0 { "[bootstrap]" } else { &*graph.class(loader).name };
        let mut by_name: BTreeMap<&str, Alike> = BTreeMap::new();
        for place in (1..tree.end(0)).filter(|&place| graph.class(tree.node(place)).role == Role::Loader) {
            let alike = by_name.entry(name_of(tree.node(place))).or_default();
            alike.loaders.push(tree.node(place));
            alike.places.push(place);
        }
        let mirrors = tree.places(graph.classes.iter().map(|class| class.mirror), graph)?;
        let mut copies: BTreeMap<&str, BTreeSet<Node>> = BTreeMap::new();
        for (class, tally) in graph.classes.iter().zip(&self.0) {
            let place = mirrors.get(&class.mirror);
            if place.is_some() || tally.objects > 0 {
                let alike = by_name.entry(name_of(class.loader)).or_default();
                alike.places.extend(place);
                alike.classes += u64::from(place.is_some());
                alike.instance_bytes += tally.bytes;
            }
            if place.is_some() && class.has_namesakes && !is_generated(&class.name) {
                copies.entry(&class.name).or_default().insert(class.loader);
            }
        }

        let row = |(name, mut alike): (&str, Alike)| {
            alike.places.sort_unstable();
            alike.places.dedup_by(|later, kept| *later < tree.end(*kept));
            let commonest = paths.commonest(alike.loaders.iter().copied().take(MAX_TRACED_LOADERS));
            LoaderRow {
                class: name.to_owned(),
                count: alike.loaders.len().max(1) as u64,
                classes: alike.classes,
                instance_bytes: alike.instance_bytes,
                retained_bytes: alike.places.iter().map(|&place| tree.retained_bytes(place)).sum(),
                path: commonest.first().map(|path| path_text(&path.steps)).unwrap_or_default(),
            }
        };
        let mut loaders: Vec<LoaderRow> = by_name.into_iter().map(row).collect();
        loaders.sort_by_key(|row| Reverse(row.retained_bytes));
        let duplicate = |(class, loaders): (&str, BTreeSet<Node>)| {
            let names: BTreeSet<String> = loaders.iter().map(|&loader| name_of(loader).to_owned()).collect();
            Duplicate { class: class.to_owned(), copies: loaders.len() as u64, loaders: names.into_iter().collect() }
        };
        let mut duplicate_classes: Vec<Duplicate> =
            copies.into_iter().map(duplicate).filter(|row| row.copies > 1).collect();
        duplicate_classes.sort_by_key(|row| Reverse(row.copies));
        Ok(Loaders { loaders, duplicate_classes })
    }
}

/// Such classes share a name only because their serial numbers are left out, or because their element class does.
fn is_generated(name: &str) -> bool {
    name.contains("$$") || name.contains(".reflect.Generated") || name.ends_with("$Proxy") || name.ends_with("[]")
}
