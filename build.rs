fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The JVM unloads a library whose attach fails, while its threads and patched imports may still point into it.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
