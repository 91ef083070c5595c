//! Property tests of the option parser and of the channel's.

use heapmon_model::channel::{
    ChannelError, MAX_LINE_BYTES, Request, read_reply, read_request, write_reply, write_request,
};
use heapmon_model::options::{MAX_INTERVAL_BYTES, Options};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

fn any_name() -> impl Strategy<Value = String> {
    prop_oneof![Just(String::new()), Just("a</script>;b\n\u{1b}[31m\u{202e}😀".to_owned()), "(?s).{0,12}"]
}

fn any_options() -> impl Strategy<Value = String> {
    let keys =
        select(vec!["interval", "garbage", "depth", "memory", "file", "view", "gc", "native", "oom", "every", "keep"]);
    let values =
        prop_oneof!["[0-9.]{1,22} ?[kmgtsdy]?", "[~/a-z%]{0,5}\\.(txt|PB.GZ)", "(on|off|live|\"|')", any_name()];
    let item = prop_oneof![4 => (keys, "[=:]", values).prop_map(|(key, sign, value)| format!("{key}{sign}{value}")), 1 => any_name()];
    vec(item, 0..4).prop_map(|items| items.join(","))
}

fn any_request() -> impl Strategy<Value = Request> {
    prop_oneof![
        vec(any_name(), 0..4).prop_map(|items| Request::Start { items }),
        vec(any_name(), 0..4).prop_map(|items| Request::Set { items }),
        any::<bool>().prop_map(|gc| Request::Profile { gc }),
        select(vec![Request::Stop, Request::Stats, Request::Pin, Request::NativeBaseline]),
    ]
}

fn encoded(request: &Request) -> Vec<u8> {
    let mut line = Vec::new();
    write_request(&mut line, request).unwrap();
    line
}

fn is_one_short_line(message: &str) -> bool {
    !message.is_empty() && message.len() < 4000 && !message.contains(char::is_control)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn options_are_within_their_limits_or_refused_in_one_line(text in any_options()) {
        match Options::parse(&text) {
            Ok(options) => {
                prop_assert!(u64::from(options.interval_bytes) <= MAX_INTERVAL_BYTES && options.max_depth > 0 && options.keep > 0);
                prop_assert!(options.period.is_none() || !options.files.is_empty());
            }
            Err(error) => prop_assert!(is_one_short_line(&error.0), "{error:?}"),
        }
    }

    #[test]
    fn spelling_makes_no_difference(
        kib in 0u32..2_000_000,
        key in "(?i)interva(?-i)[lL]",
        sign in " ?[=:] ?",
        unit in " ?[kK]([iI]?[bB])?",
        padding in "[ ,]{0,3}",
    ) {
        let options = Options::parse(&format!("{padding}{key}{sign}{kib}{unit}{padding}")).unwrap();
        prop_assert_eq!(options, Options { interval_bytes: kib * 1024, interval_is_given: true, ..Options::default() });
    }

    #[test]
    fn a_request_arrives_as_it_was_sent(request in any_request()) {
        prop_assert_eq!(read_request(&mut encoded(&request).as_slice()).unwrap(), request);
    }

    #[test]
    fn a_changed_request_is_understood_or_refused_briefly(request in any_request(), position: Index, byte: u8) {
        let mut line = encoded(&request);
        *position.get_mut(&mut line) = byte;
        match read_request(&mut line.as_slice()) {
            Ok(understood) => prop_assert_eq!(read_request(&mut encoded(&understood).as_slice()).unwrap(), understood),
            Err(error) => prop_assert!(error.to_string().len() < 1000),
        }
    }

    #[test]
    fn a_reply_arrives_whole_or_not_at_all(reply in prop::result::maybe_ok(vec(any::<u8>(), 1..50), any_name()), cut: Index) {
        let mut bytes = Vec::new();
        write_reply(&mut bytes, &reply).unwrap();
        prop_assert_eq!(read_reply(&mut bytes.as_slice()).map_err(|error| error.to_string()), reply);
        prop_assert!(read_reply(&mut &bytes[..cut.index(bytes.len())]).is_err());
    }
}

#[test]
fn an_endless_line_is_refused_at_the_limit() {
    let endless = vec![b' '; 4 * MAX_LINE_BYTES as usize];
    let mut rest = endless.as_slice();
    assert!(matches!(read_request(&mut rest), Err(ChannelError::Malformed(_))));
    assert_eq!(rest.len() as u64, 3 * MAX_LINE_BYTES);
}

#[test]
fn another_protocol_is_named() {
    let line = br#"{"protocol":99,"version":"9.0.0","message":{"anything":1}}"#;
    assert!(read_request(&mut &line[..]).unwrap_err().to_string().starts_with("heapmon 9.0.0 is at the other end"));
}
