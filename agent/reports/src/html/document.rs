//! Puts the styles, the markup, the data and the scripts into one document.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

macro_rules! page_files {
    ($folder:literal: $($file:literal),+ $(,)?) => { concat!($(include_str!(concat!("page/", $folder, "/", $file))),+) };
}

/// What one kind of page adds to the theme, the masthead and the scripts `dom.js` and `units.js`.
pub struct Document {
    pub styles: &'static str,
    pub body: &'static str,
    /// They share one scope, and each may use those before it while it loads.
    pub scripts: &'static str,
}

pub const PROFILE: Document = Document {
    styles: "",
    body: include_str!("page/body.html"),
    scripts: concat!(
        page_files!("scripts": "report.js", "place.js", "stacks.js", "tally.js", "labels.js", "search.js", "charts.js"),
        page_files!("scripts": "flame-tree.js", "zoom.js", "flame-colours.js", "flame-painter.js", "flame.js"),
        page_files!("scripts": "site-detail.js", "row-names.js", "table-columns.js", "table.js", "scope.js"),
        page_files!("scripts": "overview.js", "leaks.js", "native.js", "live.js", "settings.js", "main.js"),
    ),
};

impl Document {
    /// The scripts find `data` as JSON in the element `#report`.
    pub fn write(&self, data: &impl Serialize) -> String {
        self.write_connecting("'none'", data)
    }

    /// `sources` are those that the scripts may fetch from, as a content security policy names them.
    pub(super) fn write_connecting(&self, sources: &str, data: &impl Serialize) -> String {
        let before = [
            &*include_str!("page/head.html").replace("CONNECT_SOURCES", sources),
            "<style>\n",
            page_files!("styles": "theme.css", "controls.css", "charts.css", "tables.css"),
            self.styles,
            "</style>\n",
            include_str!("page/masthead.html"),
            self.body,
            r#"<script id="report" type="application/json">"#,
        ];
        let shared_scripts = page_files!("scripts": "dom.js", "units.js");
        let after = ["</script>\n<script>\n\"use strict\";\n", shared_scripts, self.scripts, "</script>\n"];
        let mut page = before.concat().into_bytes();
        data.serialize(&mut Serializer::with_formatter(&mut page, ScriptSafe)).expect("writing to memory cannot fail");
        String::from_utf8(page).expect("JSON is UTF-8") + &after.concat()
    }
}

/// JSON without a `<`, so that no name can end the script element or open a comment in it.
struct ScriptSafe;

impl Formatter for ScriptSafe {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        out.write_all(fragment.replace('<', "\\u003c").as_bytes())
    }
}
