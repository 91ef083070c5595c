//! The patterns that filter a report.

/// Text to look for anywhere in a name, in any letter case. `*` stands for any text, and `|` separates choices.
///
/// It is not a regular expression, so that `byte[]` and `HashMap$Node` can be typed as they are.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pattern {
    /// Each choice is the pieces between its stars.
    choices: Vec<Vec<String>>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        // Those who expect a regular expression mean the same by `.*` and `\.`.
        let text = text.to_lowercase().replace(".*", "*").replace('\\', "");
        let choices = text
            .split('|')
            .map(str::trim)
            .filter(|choice| !choice.is_empty())
            .map(|choice| choice.split('*').map(str::to_owned).collect());
        Self { choices: choices.collect() }
    }

    /// Each of the alternatives, as a pattern of its own.
    pub fn choices(&self) -> impl Iterator<Item = Self> {
        self.choices.iter().map(|pieces| Self { choices: vec![pieces.clone()] })
    }

    pub fn matches(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.choices.iter().any(|pieces| {
            pieces.iter().try_fold(name.as_str(), |rest, piece| Some(rest.split_once(piece.as_str())?.1)).is_some()
        })
    }
}
