//! The JVM's names, as Java programmers write them and the same from run to run.

use std::borrow::Cow;

/// Generated classes whose names go on, after this text, with a counter or a hash.
const NUMBERED: [&str; 12] = [
    "$$Lambda",
    "$Proxy",
    ".GeneratedMethodAccessor",
    ".GeneratedConstructorAccessor",
    ".GeneratedSerializationConstructorAccessor",
    "$$EnhancerByCGLIB",
    "$$EnhancerBySpringCGLIB",
    "$$FastClassByCGLIB",
    "$$FastClassBySpringCGLIB",
    "$MockitoMock",
    "$HibernateProxy",
    "$ByteBuddy",
];

/// Turns `java/util/HashMap$Node`, `Ljava/lang/String;` or `[[B` into its source form.
pub fn class_name(internal_name_or_signature: &str) -> String {
    let element = internal_name_or_signature.trim_start_matches('[');
    let dimensions = internal_name_or_signature.len() - element.len();
    let name = match element.strip_prefix('L').and_then(|rest| rest.strip_suffix(';')) {
        Some(internal_name) => stable_name(internal_name),
        None if dimensions > 0 => primitive_name(element).to_owned(),
        None => stable_name(element),
    };
    name + &"[]".repeat(dimensions)
}

/// The reverse of [`class_name`]: `java/util/HashMap$Node`, `[B` or `[Ljava/lang/String;`.
pub fn internal_name(class: &str) -> String {
    let element = class.trim_end_matches("[]");
    let (dimensions, name) = ("[".repeat((class.len() - element.len()) / 2), element.replace('.', "/"));
    match ["Z", "B", "C", "S", "I", "J", "F", "D"].into_iter().find(|code| primitive_name(code) == element) {
        _ if dimensions.is_empty() => name,
        Some(code) => dimensions + code,
        None => format!("{dimensions}L{name};"),
    }
}

/// A class's name without its package.
pub fn simple_name(class: &str) -> &str {
    class.rsplit_once('.').map_or(class, |(_, simple)| simple)
}

/// Empty for the unnamed package.
pub fn package_name(class: &str) -> &str {
    class.rsplit_once('.').map_or("", |(package, _)| package)
}

/// A method's name with its class, but without the package.
pub fn simple_method_name(function: &str) -> &str {
    function.rmatch_indices('.').nth(1).map_or(function, |(dot, _)| &function[dot + 1..])
}

/// Whether a class was made at run time to pass calls on, as a lambda's or a proxy's is.
pub fn is_generated(class: &str) -> bool {
    class.contains("$$SpringCGLIB") || NUMBERED.iter().any(|marker| class.contains(marker))
}

/// Decodes the JVM's modified UTF-8. Bytes that are not valid in it, such as half a surrogate pair, become U+FFFD.
pub fn decode_modified_utf8(bytes: &[u8]) -> Cow<'_, str> {
    simd_cesu8::mutf8::decode_lossy(bytes)
}

fn primitive_name(code: &str) -> &str {
    match code {
        "Z" => "boolean",
        "B" => "byte",
        "C" => "char",
        "S" => "short",
        "I" => "int",
        "J" => "long",
        "F" => "float",
        "D" => "double",
        other => other,
    }
}

fn stable_name(internal_name: &str) -> String {
    let mut name = without_address(internal_name).replace('/', ".");
    for marker in NUMBERED {
        // Every new frame comes here, and `contains` rules a marker out far sooner than `rfind`.
        if name.contains(marker)
            && let Some(end) = name.rfind(marker).map(|start| start + marker.len())
            && is_serial_number(&name[end..])
        {
            name.truncate(end);
        }
    }
    // Each class loader's proxies get a module of their own, numbered in order of first use.
    if name.starts_with("jdk.proxy") && name.ends_with(".$Proxy") {
        return "jdk.proxy.$Proxy".to_owned();
    }
    name
}

/// A hidden class's name ends in a separator and its address. No other name has a part that begins with a digit.
fn without_address(name: &str) -> &str {
    let is_address =
        |part: &str| part.starts_with("0x") || (!part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()));
    name.rsplit_once(['/', '.', '+']).filter(|(_, last)| is_address(last)).map_or(name, |(rest, _)| rest)
}

fn is_serial_number(text: &str) -> bool {
    let digits_only = text.bytes().all(|byte| byte.is_ascii_digit());
    digits_only
        || text.starts_with('$') && text.trim_start_matches('$').bytes().all(|byte| byte.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_in_source() {
        for (internal, expected) in [
            ("[B", "byte[]"),
            ("[[Ljava/lang/String;", "java.lang.String[][]"),
            ("Ljava/util/HashMap$Node;", "java.util.HashMap$Node"),
            ("java/util/HashMap$Node", "java.util.HashMap$Node"),
            ("app/Main$1", "app.Main$1"),
            ("I", "I"),
            ("Leak", "Leak"),
            ("Ljava/lang/reflect/Proxy$ProxyBuilder;", "java.lang.reflect.Proxy$ProxyBuilder"),
        ] {
            assert_eq!(class_name(internal), expected);
        }
    }

    #[test]
    fn names_go_back_to_their_internal_form() {
        for internal in ["[B", "[[J", "[[Ljava/lang/String;", "java/util/HashMap$Node", "Leak"] {
            assert_eq!(internal_name(&class_name(internal)), internal);
        }
    }

    #[test]
    fn generated_names_lose_what_differs_between_runs() {
        for (internal, expected) in [
            ("Lapp/Main$$Lambda$14/0x0000000800060840;", "app.Main$$Lambda"),
            ("Lapp/Main$$Lambda$14/1831932724;", "app.Main$$Lambda"),
            ("Lapp/Main$$Lambda$3.0x00007f0c2c000a08;", "app.Main$$Lambda"),
            ("app/Main$$Lambda+0x800000025", "app.Main$$Lambda"),
            ("app/Main$$Lambda$7", "app.Main$$Lambda"),
            ("java/lang/invoke/LambdaForm$MH+0x0000000800c01000", "java.lang.invoke.LambdaForm$MH"),
            ("jdk/proxy2/$Proxy31", "jdk.proxy.$Proxy"),
            ("com/sun/proxy/$Proxy0", "com.sun.proxy.$Proxy"),
            ("jdk/internal/reflect/GeneratedMethodAccessor12", "jdk.internal.reflect.GeneratedMethodAccessor"),
            ("app/Shop$$EnhancerBySpringCGLIB$$5f1c2a", "app.Shop$$EnhancerBySpringCGLIB"),
        ] {
            assert_eq!(class_name(internal), expected);
        }
    }

    #[test]
    fn modified_utf8_holds_nul_and_surrogate_pairs() {
        assert_eq!(decode_modified_utf8(b"a\xC0\x80\xED\xA0\xBD\xED\xB8\x80"), "a\0\u{1F600}");
    }
}
