//! Text for terminals: escaping, colour and aligned columns.

use std::borrow::Cow;
use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

/// A user's text with whatever could move the cursor, break the line or reorder it written as an escape.
pub fn visible(text: &str) -> Cow<'_, str> {
    let is_hidden = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_hidden) {
        return text.into();
    }
    text.chars().map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// One character for each value. Zero is a dot, so that positions can be counted.
pub fn bars(values: &[f64]) -> String {
    const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let tallest = values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    values.iter().map(|value| BARS[((value / tallest * 8.0).ceil() as usize).min(8)]).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Colour {
    Off,
    On,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    /// Red: growth, or a fault.
    Bad,
    /// Blue: shrinkage.
    Good,
    /// Yellow.
    Warning,
}

impl Tone {
    /// Escapes `text` as [`visible`] does, and colours it.
    pub fn paint(self, text: &str, colour: Colour) -> String {
        let code = match self {
            Self::Plain => "",
            Self::Strong => "1",
            Self::Faint => "2",
            Self::Bad => "31",
            Self::Good => "34",
            Self::Warning => "33",
        };
        let text = visible(text);
        if colour == Colour::Off || code.is_empty() { text.into_owned() } else { format!("\x1b[{code}m{text}\x1b[0m") }
    }

    pub fn cell(self, text: impl AsRef<str>) -> Cell {
        Cell { text: visible(text.as_ref()).into_owned(), tone: self }
    }
}

/// Made from text with `into()`, or with [`Tone::cell`]. Either way the text is escaped.
#[derive(Debug, Clone, Default)]
pub struct Cell {
    text: String,
    tone: Tone,
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Tone::Plain.cell(text)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

pub struct Table {
    aligns: Vec<Align>,
    /// The first holds the titles.
    rows: Vec<Vec<Cell>>,
}

impl Table {
    /// One very long name does not push every other row's columns aside.
    const MAX_PADDED_WIDTH: usize = 60;

    pub fn new(columns: &[(&str, Align)]) -> Self {
        let titles = columns.iter().map(|(title, _)| Tone::Strong.cell(title)).collect();
        Self { aligns: columns.iter().map(|&(_, align)| align).collect(), rows: vec![titles] }
    }

    /// A row may have fewer cells than there are columns.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// Adds a row with text in the last column only, to carry on the row above.
    pub fn continuation(&mut self, cell: Cell) {
        self.row(std::iter::repeat_n(Cell::default(), self.aligns.len() - 1).chain([cell]));
    }

    pub(super) fn aligns(&self) -> &[Align] {
        &self.aligns
    }

    /// Each row's cells, the titles first.
    pub(super) fn texts(&self) -> impl Iterator<Item = Vec<(Align, &str)>> {
        self.rows.iter().map(|row| self.aligns.iter().zip(row).map(|(&align, cell)| (align, &*cell.text)).collect())
    }

    /// Whole lines. A table without titles has no title line.
    pub fn render(&self, colour: Colour) -> String {
        let mut widths = vec![0; self.aligns.len()];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.text.width().min(Self::MAX_PADDED_WIDTH).max(*width);
            }
        }
        let has_titles = self.rows[0].iter().any(|title| !title.text.is_empty());
        let mut text = String::new();
        for row in &self.rows[usize::from(!has_titles)..] {
            let start = text.len();
            for ((cell, width), align) in row.iter().zip(&widths).zip(&self.aligns) {
                let slack = width.saturating_sub(cell.text.width());
                let (before, after) = if *align == Align::Right { (slack, 2) } else { (0, slack + 2) };
                let tone = if cell.text.is_empty() { Tone::Plain } else { cell.tone };
                let _ = write!(text, "{:before$}{}{:after$}", "", tone.paint(&cell.text, colour), "");
            }
            text.truncate(start + text[start..].trim_end_matches(' ').len());
            text.push('\n');
        }
        text
    }
}
