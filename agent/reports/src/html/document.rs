//! Puts the styles, the markup, the data and the scripts into one document.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

macro_rules! page_files {
    ($folder:literal: $($file:literal),+ $(,)?) => { concat!($(include_str!(concat!("page/", $folder, "/", $file))),+) };
}

const BEFORE_DATA: &str = concat!(
    include_str!("page/head.html"),
    "<style>\n",
    page_files!("styles": "theme.css", "controls.css", "charts.css", "tables.css"),
    "</style>\n",
    include_str!("page/body.html"),
    r#"<script id="report" type="application/json">"#,
);

/// The scripts share one scope, and each may use those before it while it loads.
const AFTER_DATA: &str = concat!(
    "</script>\n<script>\n\"use strict\";\n",
    page_files!("scripts": "report.js", "dom.js", "units.js", "stacks.js", "tally.js", "search.js", "charts.js"),
    page_files!("scripts": "flame-tree.js", "flame-colours.js", "flame-painter.js", "flame.js"),
    page_files!("scripts": "site-detail.js", "table-columns.js", "table.js"),
    page_files!("scripts": "overview.js", "leaks.js", "native.js", "settings.js", "main.js"),
    "</script>\n",
);

pub fn write(data: &impl Serialize) -> String {
    let mut page = BEFORE_DATA.as_bytes().to_vec();
    data.serialize(&mut Serializer::with_formatter(&mut page, ScriptSafe)).expect("writing to memory cannot fail");
    page.extend_from_slice(AFTER_DATA.as_bytes());
    String::from_utf8(page).expect("JSON is UTF-8")
}

/// JSON without a `<`, so that no name can end the script element or open a comment in it.
struct ScriptSafe;

impl Formatter for ScriptSafe {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        out.write_all(fragment.replace('<', "\\u003c").as_bytes())
    }
}
