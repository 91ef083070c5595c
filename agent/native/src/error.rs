//! Why a library's calls could not be hooked.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    #[error("no loaded library named {library} imports {symbol}")]
    NotImported { library: String, symbol: String },
    #[error("the system does not let the process change its libraries' GOT entries")]
    Refused,
    #[error("libraries were being loaded all the time")]
    Unsettled,
    #[error("GOT entries can be patched only on Linux with glibc, on x86-64 and arm64")]
    Unsupported,
}
