//! An index of ragstone over HTTP and MCP, with a search page. It holds no search logic of its own.
//!
//! ```no_run
//! # fn serve(index: &ragstone_engine::Index) -> Result<(), ragstone_server::ServerError> {
//! let server = ragstone_server::Server::bind(index, ragstone_server::Options::default())?;
//! println!("http://{}", server.address());
//! server.run_until(&std::sync::atomic::AtomicBool::new(false))
//! # }
//! ```

mod api;
mod error;
mod guard;
mod mcp;
mod metrics;
mod options;
mod page;
mod refusal;
mod routes;
mod server;
mod state;

pub use error::ServerError;
pub use mcp::serve_stdio;
pub use options::Options;
pub use page::{Locale, Panel, Theme};
pub use server::Server;
