//! Add-ons for ragstone, installed at run time.
//!
//! A code add-on is a program that speaks MCP on its standard input and output. It enters the [`Registry`] like any
//! other provider, starts when it is first used, and runs with the user's rights.
//!
//! ```no_run
//! use ragstone_addons::{Addons, Source};
//!
//! let addons = Addons::of_user()?;
//! addons.install(&Source::new("examples/addons/plist"))?;
//! let mut registry = ragstone_engine::Registry::default();
//! for warning in addons.register(&mut registry) {
//!     eprintln!("{warning}");
//! }
//! # Ok::<(), ragstone_addons::AddonError>(())
//! ```

mod addon;
mod bridges;
mod error;
mod folder;
mod interface;
mod manifest;
mod mcp;
mod process;
mod source;
mod tree;

use ragstone_engine::Registry;

pub use addon::Addon;
pub use error::{AddonError, Problem};
pub use folder::{Addons, Listed};
pub use interface::{Interface, Part};
pub use manifest::{Kind, Manifest};
pub use source::Source;

/// Registers the user's installed add-ons, without starting any. Each that is broken is skipped, and gives a warning.
pub fn register(registry: &mut Registry) -> Vec<String> {
    Addons::of_user().map(|addons| addons.register(registry)).unwrap_or_default()
}

/// Whether the user has an add-on of this id, even a broken one.
pub fn is_installed(id: &str) -> bool {
    Addons::of_user().is_ok_and(|addons| addons.record(id).exists())
}

/// The user's themes, locales and panels. One that is broken, or no longer has its digest, is left out.
pub fn interface() -> Vec<Interface> {
    Addons::of_user().map(|addons| addons.interface()).unwrap_or_default()
}
