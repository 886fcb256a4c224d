//! The library as a program uses it: real files, the built-in loaders and the local store.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod agents;
mod chat;
mod examples;
mod failures;
mod formats;
mod git;
mod incremental;
#[path = "../../llms/tests/llms/server.rs"]
#[allow(dead_code, reason = "the providers' tests use more of it")]
mod llm_server;
mod llms;
mod models;
mod options;
#[cfg(unix)]
#[allow(dead_code, reason = "the tests of stores use more of it")]
mod programs;
mod project;
mod rebuild;
mod records;
mod search;
mod site;
mod tables;
mod walk;
mod web;
mod words;
mod writers;
