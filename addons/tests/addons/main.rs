//! Add-ons are installed for real, and run as real programs.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic")]
#![cfg(unix)]

mod examples;
mod faults;
mod home;
mod installing;
#[allow(dead_code, reason = "the library's tests use the rest")]
#[path = "../../../tests/library/programs.rs"]
mod programs;
mod refusals;
mod store;
