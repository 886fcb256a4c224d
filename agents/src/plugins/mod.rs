//! The built-in plugins.

mod index;
mod memory;
pub(crate) mod results;
mod skills;
mod web;

use std::sync::Arc;

use ragstone_engine::{Provider, Registry};

use crate::Plugin;

/// Those that are on unless they are turned off. Neither writes or connects.
pub(crate) const USUAL: [&str; 2] = ["index", "skills"];

pub(crate) fn register(registry: &mut Registry) {
    type Plugins = Provider<dyn Plugin>;
    registry.register(Plugins::plain("index", |()| Ok(Arc::new(index::IndexTools))));
    registry.register(Plugins::new("skills", |plugin: skills::Skills, ()| Ok(Arc::new(plugin))));
    registry.register(Plugins::new("web", |plugin: web::WebTools, ()| Ok(Arc::new(plugin))));
    registry.register(Plugins::new("memory", |plugin: memory::Notes, ()| Ok(Arc::new(plugin))));
}
