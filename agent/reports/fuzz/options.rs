//! Any text is accepted within the limits, or refused in one line.
#![no_main]

use heapmon_model::options::{MAX_DEPTH, MAX_INTERVAL_BYTES, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match Options::parse(&String::from_utf8_lossy(bytes)) {
    Ok(options) => {
        assert!(u64::from(options.interval_bytes.max(options.native_interval_bytes)) <= MAX_INTERVAL_BYTES);
        assert!((1..=MAX_DEPTH).contains(&(options.max_depth as u64)));
    }
    Err(error) => assert!(!error.0.contains(char::is_control), "{error:?}"),
});
