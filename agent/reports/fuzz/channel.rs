//! Any bytes are refused, or are a message that can be sent again.
#![no_main]

use heapmon_model::channel::{read_reply, read_request, write_request};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(body) = read_reply(&mut &*bytes) {
        assert!(body.len() < bytes.len());
    }
    if let Ok(request) = read_request(&mut &*bytes) {
        let mut again = Vec::new();
        write_request(&mut again, &request).unwrap();
        assert_eq!(read_request(&mut again.as_slice()).unwrap(), request);
    }
});
