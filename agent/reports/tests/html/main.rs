//! The HTML report as a user meets it, in headless Chromium.

mod browser;
mod flame;
mod input;
mod profiles;
mod sections;
mod speed;
mod table;
