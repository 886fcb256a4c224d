//! Web search for ragstone: the [`BaseWebSearch`] trait, its providers, and [`Web`], which also reads what is found.

mod error;
mod providers;
mod search;
mod session;

pub use error::WebError;
pub use providers::register;
pub use search::{BaseWebSearch, WebResult};
pub use session::{DEFAULT_PROVIDER, Web};
