//! Plumbing that several of ragstone's crates need: HTTP with an address guard, model fetching, and `${VAR}` in settings.

pub mod endpoint;
pub mod files;
pub mod git;
pub mod http;
pub mod hub;
pub mod program;
pub mod text;
pub mod variables;
