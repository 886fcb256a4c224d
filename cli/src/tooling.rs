//! The options that say which tools there are, which `agent` and `tools` share.

use ragstone::agents::{AgentError, Plugin, Toolbox};

use crate::context::{Context, IndexChoice};
use crate::failure::Outcome;
use crate::output::note;

const WEB: &str = "web";

#[derive(clap::Args)]
pub struct ToolChoice {
    /// Let it search the web and fetch public pages [default provider: default_web in your settings, else wikipedia]
    #[arg(long, value_name = "PROVIDER", num_args = 0..=1, require_equals = true)]
    web: Option<Option<String>>,
    /// Turn on a plugin besides those that your settings list: memory, or an add-on
    #[arg(long = "plugin", value_name = "ID")]
    on: Vec<String>,
    /// Turn off a plugin
    #[arg(long = "no-plugin", value_name = "ID")]
    off: Vec<String>,
}

impl ToolChoice {
    pub fn toolbox(self, context: &Context) -> Outcome<Toolbox> {
        let options = context.options(&IndexChoice::default());
        let mut ids = Toolbox::configured_ids(&context.models.settings)?;
        ids.extend(self.on.into_iter().chain(self.web.is_some().then(|| WEB.to_owned())));
        self.off.iter().try_for_each(|id| context.models.registry.get::<dyn Plugin>(id).map(drop))?;
        ids.retain(|id| !self.off.contains(id));

        let mut web = context.models.settings.get::<dyn Plugin>(WEB);
        web.extend(self.web.flatten().map(|provider| ("provider".to_owned(), provider.into())));
        web.entry("provider").or_insert(context.default_web.as_str().into());
        let index = options.settings::<dyn Plugin>(WEB, web).open(context.folder()?)?;
        let mut toolbox = Toolbox::empty(&index);
        for id in &ids {
            match toolbox.enable(id) {
                Err(error @ AgentError::Plugin { .. }) if ragstone_addons::is_installed(id) => {
                    note(format_args!("warning: {error}"))
                }
                enabled => _ = enabled?,
            }
        }
        Ok(toolbox)
    }
}
