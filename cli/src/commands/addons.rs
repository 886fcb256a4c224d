//! `ragstone addons`

use console::style;
use ragstone_addons::{AddonError, Addons, Listed, Source};
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::terminal::safe_line;

/// Install, list and remove add-ons. An add-on runs with your rights
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Install or upgrade one, and run its set-up
    Install {
        #[command(flatten)]
        place: Place,
        /// Refuse it unless it has this digest
        #[arg(long, value_name = "DIGEST")]
        sha256: Option<String>,
        /// Run nothing of it until `addons sync`
        #[arg(long)]
        no_setup: bool,
    },
    /// List those that are installed, and check their digests
    List,
    /// Remove one, with its data
    Remove {
        /// As `addons list` shows it
        id: String,
    },
    /// Print the digest of one's files, for its manifest or a registry file
    Hash(Place),
    /// Check the dependencies of each, and run its set-up
    Sync,
}

#[derive(clap::Args)]
struct Place {
    /// A folder, a ZIP file or its URL, a git URL, or a registry file
    source: String,
    /// The branch, tag or commit of a git repository [default: HEAD]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// Where the add-on lies inside the source
    #[arg(long, value_name = "PATH")]
    subfolder: Option<String>,
    /// Which add-on of a registry file
    #[arg(long)]
    id: Option<String>,
}

impl Place {
    fn source(self, sha256: Option<String>) -> Source {
        let mut source = Source::new(self.source);
        (source.reference, source.subfolder, source.id, source.sha256) =
            (self.reference, self.subfolder, self.id, sha256);
        source
    }
}

impl From<AddonError> for Failure {
    fn from(error: AddonError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        match self.action {
            Action::Install { place, sha256, no_setup } => {
                let (addons, source) = (Addons::of_user()?, place.source(sha256));
                let addon = if no_setup { addons.install_without_setup(&source) } else { addons.install(&source) };
                let addon = addon.map_err(|error| Failure::Failed(format!("nothing was installed: {error}")))?;
                let listed =
                    Listed { id: addon.manifest().id.clone(), problem: addon.check().err(), addon: Some(addon) };
                print(context, &listed, "installed ")
            }
            Action::List => Addons::of_user()?.list()?.iter().try_for_each(|listed| print(context, listed, "")),
            Action::Remove { id } => {
                Addons::of_user()?.remove(&id)?;
                match context.json {
                    true => context.out.json(&json!({ "removed": id })),
                    false => context.out.line(format_args!("removed {id}")),
                }
            }
            Action::Hash(place) => match place.source(None).digest()? {
                digest if context.json => context.out.json(&json!({ "sha256": digest })),
                digest => context.out.line(digest),
            },
            Action::Sync => {
                let all = Addons::of_user()?.sync()?;
                all.iter().try_for_each(|listed| {
                    print(context, listed, if listed.problem.is_some() { "failed " } else { "ready " })
                })?;
                if all.iter().any(|listed| listed.problem.is_some()) { Err(Failure::Reported) } else { Ok(()) }
            }
        }
    }
}

fn print(context: &mut Context, Listed { id, addon, problem }: &Listed, verb: &str) -> Outcome {
    let mut line = addon.as_ref().map_or(json!({}), |addon| {
        let manifest = addon.manifest();
        json!({
            "type": manifest.kind, "name": manifest.name, "description": manifest.description,
            "version": manifest.version, "author": manifest.author, "contact": manifest.contact,
            "sha256": addon.sha256(), "source": addon.source(), "folder": addon.folder().to_string_lossy(),
        })
    });
    (line["id"], line["problem"]) = (id.as_str().into(), problem.as_ref().map(ToString::to_string).into());
    if context.json {
        return context.out.json(&line);
    }
    let [version, kind, name, description] =
        ["version", "type", "name", "description"].map(|field| safe_line(line[field].as_str().unwrap_or_default()));
    let about = if description.is_empty() { name } else { description };
    context.out.line(format_args!("{verb}{} {version}  {kind}  {}", style(id).bold(), style(about).dim()))?;
    problem.iter().try_for_each(|problem| context.out.line(format_args!("    {}", safe_line(&problem.to_string()))))
}
