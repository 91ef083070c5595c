//! What a page from a server knows beyond its profile.

use serde::Serialize;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Served {
    /// The JVMs that the figures are of. With none, the page shows only the trouble.
    pub pids: Vec<u32>,
    /// Whether the page may ask for a collection.
    pub can_collect: bool,
    pub age_millis: u64,
    /// Why there are no newer figures.
    pub trouble: Option<Trouble>,
}

#[derive(Debug, Serialize)]
pub struct Trouble {
    pub ended: bool,
    /// A whole sentence.
    pub cause: String,
}
