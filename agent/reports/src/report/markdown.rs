//! Markdown, as GitHub and GitLab read it.
//!
//! A user's text only ever goes into code, where nothing is markup, a link or a mention.

use super::table::{Align, Table, visible};

impl Table {
    /// Whole lines. Columns on the left hold names, and those on the right figures.
    pub fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut rows = self.texts();
        let titles = line(rows.next().unwrap_or_default().into_iter().map(|(_, title)| title.to_owned()).collect());
        let rule =
            line(self.aligns().iter().map(|&align| if align == Align::Left { ":--" } else { "--:" }.into()).collect());
        let cell = |(align, text): (Align, &str)| if align == Align::Left { code_span(text) } else { text.to_owned() };
        titles + &rule + &rows.map(|row| line(row.into_iter().map(cell).collect())).collect::<String>()
    }
}

/// Inline code that is safe in a table too. Renderers differ on an escaped bar there, so none is left.
pub fn code_span(text: &str) -> String {
    let text = visible(text).replace('|', r"\u{7c}");
    if text.trim().is_empty() {
        return String::new();
    }
    let fence = "`".repeat(longest_fence(&text) + 1);
    let gap = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{gap}{text}{gap}{fence}")
}

/// Whole lines, folded away under `summary`. `text` has been through [`visible`].
pub fn folded_block(summary: &str, text: &str) -> String {
    let fence = "`".repeat(longest_fence(text).max(2) + 1);
    format!("<details><summary>{summary}</summary>\n\n{fence}text\n{text}\n{fence}\n\n</details>\n")
}

fn longest_fence(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
