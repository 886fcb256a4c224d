//! The trait of a plugin, and what plugins share.

use std::any::Any;
use std::sync::Arc;

use ragstone_chat::{Event, Flow};
use ragstone_engine::{BoxError, Family, Index};

use crate::{Context, Tool};

/// Tools that belong together, with their state, their prompt and their handling of events. Its id is its provider's.
///
/// It is built from its settings, is [started](Self::start) once with what is shared, and [enters](Self::enter) each run.
pub trait Plugin: Send + Sync {
    /// Gives its tools. It is called when the plugin is enabled, and before any other method.
    fn start(&self, shared: &Shared) -> Result<Vec<Arc<dyn Tool>>, BoxError>;

    /// Its own version.
    fn version(&self) -> String {
        env!("CARGO_PKG_VERSION").to_owned()
    }

    /// What is added to the model's instructions. It is asked for at each run.
    fn prompt(&self) -> String {
        String::new()
    }

    /// A hidden plugin hears events and takes calls from programs, but no model sees or can call its tools.
    fn is_hidden(&self) -> bool {
        false
    }

    /// A run begins.
    fn enter(&self, _context: &Context) {}

    /// Hears the events of each run, as a [`Listener`](ragstone_chat::Listener) does.
    fn hear(&self, _event: &mut Event) -> Flow {
        Flow::Continue
    }
}

impl Family for dyn Plugin {
    const NAME: &'static str = "plugin";
    type Request = ();
}

/// The index, and whatever else the program has [shared](crate::Toolbox::share) with its plugins.
#[derive(Clone)]
pub struct Shared {
    /// It also has the registry and every provider's settings.
    pub index: Index,
    pub(crate) others: Vec<(String, Arc<dyn Any + Send + Sync>)>,
}

impl Shared {
    /// The latest of this type.
    pub fn get<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.find(|_| true)
    }

    /// The latest of this name and type.
    pub fn named<T: Any + Send + Sync>(&self, name: &str) -> Option<Arc<T>> {
        self.find(|own| own == name)
    }

    fn find<T: Any + Send + Sync>(&self, is_meant: impl Fn(&str) -> bool) -> Option<Arc<T>> {
        self.others
            .iter()
            .rev()
            .filter(|(name, _)| is_meant(name))
            .find_map(|(_, value)| Arc::clone(value).downcast().ok())
    }
}
