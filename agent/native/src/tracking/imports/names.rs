//! JNI libraries are unpacked under a new name in every run, and profiles of two runs must still line up.

/// The random part of a temporary file's name is a 64-bit number. No version or time stamp is this long.
const RANDOM_DIGITS: usize = 15;
const UUID: &[u8] = b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

/// Puts `*` for each long number and each UUID.
pub fn without_random_parts(mut name: &str) -> String {
    let mut plain = String::new();
    while let Some(first) = name.chars().next() {
        let random_bytes = random_prefix_bytes(name.as_bytes());
        plain.push(if random_bytes.is_some() { '*' } else { first });
        name = &name[random_bytes.unwrap_or(first.len_utf8())..];
    }
    plain
}

fn random_prefix_bytes(text: &[u8]) -> Option<usize> {
    let fits = |(&byte, &wanted): (&u8, &u8)| if wanted == b'x' { byte.is_ascii_hexdigit() } else { byte == wanted };
    if text.len() >= UUID.len() && text.iter().zip(UUID).all(fits) {
        return Some(UUID.len());
    }
    Some(text.iter().take_while(|byte| byte.is_ascii_digit()).count()).filter(|&digits| digits >= RANDOM_DIGITS)
}

#[cfg(test)]
mod tests {
    use super::without_random_parts;

    #[test]
    fn only_the_random_parts_go() {
        for (name, plain) in [
            ("librocksdbjni5993403070746191162.so", "librocksdbjni*.so"),
            (
                "sqlite-3.47.0.0-d20fb731-5871-4600-998c-fc3a090566f2-libsqlitejdbc.so",
                "sqlite-3.47.0.0-*-libsqlitejdbc.so",
            ),
            ("libcafé-20240131120000.so.1", "libcafé-20240131120000.so.1"),
        ] {
            assert_eq!(without_random_parts(name), plain);
        }
    }
}
