//! What the shared stores have in common: addresses, connections, and metadata as facts.

mod address;
mod check;
mod error;
mod facts;
#[cfg(any(feature = "lance", feature = "postgres"))]
mod ids;
#[cfg(any(feature = "lance", feature = "redis"))]
mod labels;
#[cfg(any(feature = "postgres", feature = "redis"))]
mod server;

#[cfg(feature = "lance")]
pub(crate) use address::decoded;
pub(crate) use address::{Address, checked_name};
pub(crate) use check::{check, repair};
pub use error::RemoteError;
#[cfg(feature = "postgres")]
pub(crate) use facts::{Condition, Fact, facts};
#[cfg(any(feature = "lance", feature = "postgres"))]
pub(crate) use ids::{signed, source_id, unsigned};
#[cfg(any(feature = "lance", feature = "redis"))]
pub(crate) use labels::{Labelled, Labeller};
#[cfg(any(feature = "postgres", feature = "redis"))]
pub(crate) use server::{FORMAT, Pool, check_format, paged};
