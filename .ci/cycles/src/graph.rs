//! Cycles among the files and folders of one crate.
//!
//! A folder counts as one module among its siblings. Inside it, its `mod.rs` is one module beside its children. A name
//! that is passed on by `use` counts as its definer's.

use std::collections::{BTreeMap, BTreeSet};

use crate::paths::{Mention, Path, mentions};

/// Takes each module's source. Returns a line for each import that lies on a cycle.
pub fn imports_on_cycles(sources: &BTreeMap<Path, String>) -> Vec<String> {
    let modules: BTreeMap<_, _> =
        sources.iter().map(|(module, text)| (module.clone(), mentions(text, module))).collect();
    let mut imports = BTreeMap::new();
    for (user, mentions) in &modules {
        for Mention { path, .. } in mentions {
            let Some(used) = definer(&modules, path, 0).filter(|used| used != user) else { continue };
            let shared = user.iter().zip(&used).take_while(|(a, b)| a == b).count();
            // The first part tells a folder's `mod.rs`, seen from inside, from the folder, seen from outside.
            let node = |module: &Path| (shared, module[..module.len().min(shared + 1)].to_vec());
            imports.entry((node(user), node(&used))).or_insert_with(|| format!("{} uses {}", name(user), name(path)));
        }
    }
    let leads_to = |from, to| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
        while let Some(node) = next.pop() {
            next.extend(imports.keys().filter(|(user, used)| user == node && seen.insert(used)).map(|(_, used)| used));
        }
        seen.contains(to)
    };
    imports.iter().filter(|((user, used), _)| leads_to(used, user)).map(|(_, line)| line.clone()).collect()
}

/// `None` for what another crate defines.
fn definer(modules: &BTreeMap<Path, Vec<Mention>>, path: &[String], hops: usize) -> Option<Path> {
    let length = (0..=path.len()).rfind(|&length| modules.contains_key(&path[..length]))?;
    let (module, rest) = path.split_at(length);
    let passed_on = rest
        .first()
        .filter(|&name| name != "*")
        .and_then(|name| modules[module].iter().find(|mention| mention.bound_as.as_ref() == Some(name)));
    match passed_on {
        Some(_) if hops > 16 => None,
        Some(Mention { path: origin, .. }) => {
            // A `use` that leads to no other module here is of another crate.
            definer(modules, &[origin, &rest[1..]].concat(), hops + 1).filter(|found| found != module)
        }
        None => Some(module.to_vec()),
    }
}

fn name(path: &[String]) -> String {
    if path.is_empty() { "crate".to_owned() } else { path.join("::") }
}

#[cfg(test)]
mod tests {
    fn cycles(files: &[(&str, &str)]) -> Vec<String> {
        let module = |name: &str| name.split_terminator('/').map(str::to_owned).collect();
        super::imports_on_cycles(&files.iter().map(|&(name, text)| (module(name), text.to_owned())).collect())
    }

    #[test]
    fn a_cycle_is_found_however_it_is_written() {
        for back in [
            "use crate::a::A;",
            "use super::{c, a::{self as other}};",
            "fn f<'x>(_: &'x u8) { let _ = ('\"', \"\\\\\", crate::a::A); }",
            "#[cfg(test)] mod tests { fn f() {} } use crate::a::*;",
            "mod inner { use super::super::a::A; }",
            "use crate::PassedOn;",
        ] {
            let found = cycles(&[("", "pub use a::A as PassedOn;"), ("a", "use crate::b::B;"), ("b", back), ("c", "")]);
            assert!(
                found.len() == 2 && found[0] == "a uses b::B" && found[1].starts_with("b uses "),
                "{back}: {found:?}"
            );
        }
    }

    #[test]
    fn a_cycle_may_run_through_folders_or_between_parent_and_child() {
        let folders = [
            ("a", ""),
            ("a/x", "use crate::b::B;"),
            ("a/y", ""),
            ("b", "use crate::c::C;"),
            ("c", "use crate::a::y::Y;"),
        ];
        assert_eq!(cycles(&folders).len(), 3);
        let family = [("a", "pub struct A; fn f() { x::g() }"), ("a/x", "use super::A;")];
        assert_eq!(cycles(&family), ["a uses a::x::g", "a::x uses a::A"]);
    }

    #[test]
    fn comments_strings_tests_and_names_that_are_passed_on_make_no_cycle() {
        let quiet =
            "// crate::b::B\n/* crate::b::B */ const S: [&str; 2] = [\"\\\" crate::b::B\", r#\"\" crate::b::B\"#];
            use super::{Y, Arc}; pub(in crate::a) struct X; #[cfg(test)] mod tests { use crate::b::B; }";
        let parent = "use std::sync::Arc; pub use x::X; pub use y::Y;";
        assert_eq!(cycles(&[("a", parent), ("a/x", quiet), ("a/y", ""), ("b", "use crate::a::X;")]), [""; 0]);
    }
}
