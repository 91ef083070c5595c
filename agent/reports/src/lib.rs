//! What is made of a profile: tables, leak verdicts, file formats and the HTML page.
#![forbid(unsafe_code)]

pub mod formats;
pub mod html;
pub mod leaks;
pub mod native_text;
pub mod report;
pub mod scrape;
