//! The secret that lets in other users and other machines.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use subtle::ConstantTimeEq;

pub const VARIABLE: &str = "HEAPMON_TOKEN";
const MIN_CHARS: usize = 16;
const MAX_CHARS: usize = 4096;

pub struct Token {
    text: String,
    /// The file or the variable that it came from.
    source: Option<String>,
}

impl Token {
    /// The file's, or else the variable's, or else a new one. A file that is not there is made.
    pub fn choose(file: Option<&Path>) -> Result<Self> {
        match (file, std::env::var_os(VARIABLE)) {
            (Some(file), _) => {
                let text = read_or_make(file).with_context(|| format!("cannot use {} as --token-file", file.display()));
                Self::given(&text?, file.display().to_string())
            }
            (None, Some(text)) => Self::given(&text.to_string_lossy(), VARIABLE.to_owned()),
            (None, None) => Ok(Self { text: random_text()?, source: None }),
        }
    }

    fn given(text: &str, source: String) -> Result<Self> {
        let text = text.trim().to_owned();
        ensure!(
            (MIN_CHARS..=MAX_CHARS).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic()),
            "{source} must hold one word of {MIN_CHARS} to {MAX_CHARS} ASCII characters; `openssl rand -hex 16` makes one"
        );
        Ok(Self { text, source: Some(source) })
    }

    pub fn is(&self, text: &str) -> bool {
        self.text.as_bytes().ct_eq(text.as_bytes()).into()
    }

    /// The end of the address to print. A token that outlives the server stays out of its log.
    pub fn query(&self) -> String {
        if self.source.is_some() { String::new() } else { format!("?token={}", self.text) }
    }

    pub fn advice(&self) -> String {
        let which = match &self.source {
            Some(source) => format!("the token in {source}, as a bearer header or as ?token= in the address."),
            None => "that token. For one that lasts, as scrapers need, give --token-file.".to_owned(),
        };
        format!("Other users and other machines need {which}")
    }
}

fn read_or_make(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bytes = random_text()?.into_bytes();
            // Only its owner can read a temporary file.
            let mut file = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.with_file_name(""))?;
            file.write_all(&bytes)?;
            file.persist_noclobber(path)?;
        }
        file => drop(file?.take(2 * MAX_CHARS as u64).read_to_end(&mut bytes)?),
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn random_text() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("the system gives no random numbers for a token: {error}"))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}
