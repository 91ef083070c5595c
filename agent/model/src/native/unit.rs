//! The unit that a native report is shown in.

use crate::choice::choice;
use crate::units::human_bytes;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    /// Whichever suits each figure.
    #[default]
    Auto,
    B,
    KiB,
    MiB,
    GiB,
}

impl Unit {
    /// As with sizes, `k`, `KB` and `KiB` are the same.
    pub fn parse(name: &str) -> Result<Self, String> {
        let lower = name.trim().to_ascii_lowercase();
        let full = match lower.as_str() {
            "byte" | "bytes" => "b".to_owned(),
            "k" | "m" | "g" | "kb" | "mb" | "gb" => format!("{}ib", &lower[..1]),
            _ => lower,
        };
        choice(
            &full,
            &[("auto", Self::Auto), ("b", Self::B), ("kib", Self::KiB), ("mib", Self::MiB), ("gib", Self::GiB)],
        )
    }

    pub fn format(self, bytes: f64) -> String {
        let (power, decimals) = match self {
            Self::Auto => return human_bytes(bytes),
            Self::B => (0, 0),
            Self::KiB => (1, 0),
            Self::MiB => (2, 1),
            Self::GiB => (3, 2),
        };
        format!("{:.decimals$} {self:?}", bytes / 1024f64.powi(power))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_unit_is_read() {
        for name in ["m", "MB", " MiB "] {
            assert_eq!(Unit::parse(name).map(|unit| unit.format(1_572_864.0)), Ok("1.5 MiB".into()), "{name}");
        }
        assert!(Unit::parse("mibs").unwrap_err().contains("did you mean 'mib'"));
    }
}
