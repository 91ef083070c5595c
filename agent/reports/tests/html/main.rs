//! The HTML report as a user meets it, in headless Chromium.

mod address;
mod browser;
mod flame;
mod garbage;
mod input;
mod keyboard;
mod labels;
mod narrow;
mod profiles;
mod search;
mod sections;
mod speed;
mod table;
