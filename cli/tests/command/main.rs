//! Runs the real `ragstone` binary.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod addons;
mod agent;
mod ask;
mod audio;
mod bench;
mod calls;
mod chunks;
#[cfg(unix)]
mod clients;
mod embed;
mod eval;
mod extract;
mod index;
#[path = "../../../llms/tests/llms/server.rs"]
#[allow(dead_code, reason = "the providers' tests use more of it")]
mod llm_server;
mod loaders;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod processes;
#[path = "../../../tests/library/programs.rs"]
#[allow(dead_code, reason = "the library's tests use the rest")]
mod programs;
mod project;
mod reference;
mod remote;
mod search;
#[cfg(unix)]
mod serve;
#[cfg(unix)]
mod served;
#[path = "../../../tests/library/site.rs"]
mod site;
mod stores;
