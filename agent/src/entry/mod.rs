//! All that the JVM calls: the library's entry points, its event handlers and the Java API's native methods.
//!
//! Only this layer looks the controller up. Everything below is handed what it needs.

mod api;
mod events;
mod instance;
mod load;
#[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod xrun;
