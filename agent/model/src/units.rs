//! Sizes and durations as people type and read them.

use std::time::Duration;

const BINARY_UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];

/// Reads a size the way the JVM does: `512k`, `512KB` and `512 KiB` are all 524,288 bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let lower = text.trim().to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(lower.len()));
    let advice = || "write a size such as 4096, 512k or 64m".to_owned();
    let power = match unit.trim_start() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 1,
        "m" | "mb" | "mib" => 2,
        "g" | "gb" | "gib" => 3,
        "t" | "tb" | "tib" => 4,
        _ => return Err(advice()),
    };
    let bytes = number.parse::<f64>().map_err(|_| advice())? * 1024f64.powi(power);
    if bytes > 0.0 && bytes < 1.0 {
        return Err(format!("that is less than a byte; {}", advice()));
    }
    Ok(bytes.round() as u64)
}

/// Writes a size so that [`parse_size`] reads it back exactly.
pub fn size_option(bytes: u64) -> String {
    [(30, "g"), (20, "m"), (10, "k")]
        .into_iter()
        .find(|&(shift, _)| bytes != 0 && bytes.trailing_zeros() >= shift)
        .map_or_else(|| bytes.to_string(), |(shift, unit)| format!("{}{unit}", bytes >> shift))
}

/// Reads a duration such as `30s`, `5 min` or `1h30m`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    // Lower case keeps `5M` from meaning five months.
    let lower = text.trim().to_ascii_lowercase();
    let with_unit = if lower.ends_with(|c: char| c.is_ascii_digit()) { lower + "s" } else { lower };
    humantime::parse_duration(&with_unit).map_err(|_| "write a duration such as 30s, 5m or 1h".to_owned())
}

/// A byte count to three or four digits, such as `12.3 MiB`.
pub fn human_bytes(bytes: f64) -> String {
    let (scaled, step) = scale(bytes, 1024.0, BINARY_UNITS.len());
    format!("{scaled:.*} {}", decimals(scaled, step), BINARY_UNITS[step])
}

/// A count to three digits, such as `4.56M`.
pub fn human_count(count: f64) -> String {
    const SUFFIXES: [&str; 5] = ["", "k", "M", "G", "T"];
    let (scaled, step) = scale(count, 1000.0, SUFFIXES.len());
    format!("{scaled:.*}{}", decimals(scaled, step), SUFFIXES[step])
}

/// A span of time in the one unit that suits it, such as `850 ms` or `2.5 min`.
pub fn human_millis(millis: u64) -> String {
    let seconds = millis as f64 / 1000.0;
    match millis {
        0..1000 => format!("{millis} ms"),
        1000..120_000 => format!("{seconds:.1} s"),
        120_000..7_200_000 => format!("{:.1} min", seconds / 60.0),
        7_200_000..172_800_000 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{:.1} days", seconds / 86_400.0),
    }
}

fn scale(mut value: f64, base: f64, steps: usize) -> (f64, usize) {
    let mut step = 0;
    while value.abs().round() >= base && step + 1 < steps {
        value /= base;
        step += 1;
    }
    (value, step)
}

fn decimals(scaled: f64, step: usize) -> usize {
    match scaled.abs() {
        _ if step == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_binary_in_every_spelling() {
        for text in ["512k", "512K", "512KB", "512KiB", " 512 kb ", "0.5m", "524288"] {
            assert_eq!(parse_size(text), Ok(524_288), "{text}");
        }
    }

    #[test]
    fn what_is_no_size_is_refused() {
        for text in ["", "k", "-1", "1e3", "12 parsecs", "1.2.3", "0.4"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn written_sizes_read_back() {
        for bytes in [0, 1, 1023, 1024, 1536, 512 << 10, 3 << 30] {
            assert_eq!(parse_size(&size_option(bytes)), Ok(bytes));
        }
    }

    #[test]
    fn durations_ignore_case_and_default_to_seconds() {
        for text in ["5M", "5 min", "300", "300s"] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(300)), "{text}");
        }
    }

    #[test]
    fn human_figures_roll_over_at_the_unit() {
        assert_eq!(human_bytes(1023.7), "1.00 KiB");
        assert_eq!(human_bytes(-12.34 * 1024.0 * 1024.0), "-12.3 MiB");
        assert_eq!(human_count(999.0), "999");
        assert_eq!(human_count(4_560_000.0), "4.56M");
        assert_eq!(human_millis(150_000), "2.5 min");
    }
}
