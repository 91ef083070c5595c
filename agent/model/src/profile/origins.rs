//! Whose code a package is, by where its classes were loaded from.

use std::collections::{BTreeMap, BTreeSet};

use super::libraries::is_known_library;
use super::own_code::OwnCode;
use crate::names::package_name;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// Also `BOOT-INF/classes` inside a jar, and a source file.
    Folder,
    /// By its file's name.
    Jar(String),
    Unknown,
}

impl Origin {
    /// From the URL of a `CodeSource`.
    pub fn of_url(url: &str) -> Self {
        let name = url.trim_end_matches(['/', '!']).rsplit('/').next().unwrap_or_default();
        match name.rsplit_once('.') {
            _ if url.is_empty() || url.starts_with("jrt:") => Self::Unknown,
            Some((_, "jar" | "war" | "zip")) => Self::Jar(name.replace("%20", " ")),
            _ if name == "classes" || url.starts_with("file:") => Self::Folder,
            _ => Self::Unknown,
        }
    }
}

/// The package of the main class, if `program` names one.
pub fn main_package(program: &str) -> Option<&str> {
    (![".jar", ".war", ".java"].iter().any(|end| program.ends_with(end))).then(|| package_name(program))
}

/// Folders hold the user's code, and so does the program's jar, but for the libraries packed into it. Other jars are
/// dependencies, unless they come from the same organisation, as the modules of one build do.
pub fn own_code(origins: &BTreeMap<String, Origin>, program: &str) -> OwnCode {
    let main_jar = main_package(program).and_then(|main| origins.get(main)).cloned();
    let main_jar = main_jar.unwrap_or_else(|| Origin::Jar(program.to_owned()));
    let packages = |test: &dyn Fn(&str, &Origin) -> bool| -> BTreeSet<String> {
        origins.iter().filter(|(package, origin)| test(package, origin)).map(|(package, _)| package.clone()).collect()
    };
    let home = packages(&|package, origin| {
        *origin == Origin::Folder || *origin == main_jar && !is_known_library(&format!("{package}."))
    });
    let organisations: BTreeSet<&str> = home.iter().map(|package| organisation(package)).collect();
    OwnCode {
        own_packages: packages(&|_, origin| *origin == Origin::Folder),
        dependency_packages: packages(&|package, origin| {
            matches!(origin, Origin::Jar(_)) && !organisations.contains(organisation(package))
        }),
        ..OwnCode::default()
    }
}

/// `com.acme`, `io.github.acme`, `uk.co.acme` or `shop`.
fn organisation(package: &str) -> &str {
    let mut parts = package.split('.');
    let length = match (parts.next(), parts.next()) {
        (Some("com" | "io"), Some("github" | "gitlab")) => 3,
        (Some(country), Some("co" | "com" | "org" | "gov" | "ac")) if country.len() == 2 => 3,
        (Some(domain), _) if domain.len() == 2 || ["com", "org", "net", "dev", "edu", "gov"].contains(&domain) => 2,
        _ => 1,
    };
    package.match_indices('.').nth(length - 1).map_or(package, |(dot, _)| &package[..dot])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dependencies(program: &str, urls: &[(&str, &str)]) -> Vec<String> {
        let origins = urls.iter().map(|&(package, url)| (package.to_owned(), Origin::of_url(url))).collect();
        own_code(&origins, program).dependency_packages.into_iter().collect()
    }

    #[test]
    fn a_jar_of_another_organisation_is_a_dependency_however_the_program_is_packed() {
        let jars = [("com.acme.core", "file:/lib/core.jar"), ("com.rare", "jar:nested:/a.jar/!BOOT-INF/lib/r.jar!/")];
        for (program, url) in [
            ("com.acme.web.Main", "file:/build/classes/java/main/"),
            ("com.acme.web.Main", "file:/lib/web.jar"),
            ("my app.jar", "file:/my%20app.jar"),
            ("a.jar", "jar:nested:/a.jar/!BOOT-INF/classes/!/"),
            ("a.jar", "jar:file:/a.jar!/BOOT-INF/classes!/"),
            ("org.apache.catalina.startup.Bootstrap", "file:/webapps/ROOT/WEB-INF/classes/"),
            ("Main.java", "file:/src/Main.java"),
        ] {
            assert_eq!(dependencies(program, &[jars[0], jars[1], ("com.acme.web", url)]), ["com.rare"], "{url}");
        }
        let hosted = [("io.github.me", "file:/classes/"), ("io.github.you", "file:/y.jar"), ("x", "jrt:/x")];
        assert_eq!(dependencies("Main", &hosted), ["io.github.you"]);
    }
}
