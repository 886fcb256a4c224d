//! Past conversations as sources: `chat://` is all of them, and `chat://7` one.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use ragstone_engine::{BaseConnector, Error, Provider, Registry, Resource, ResourceSink, Result};
use ragstone_support::text::one_line;
use serde::Deserialize;

use super::{ChatLog, Summary};
use crate::markers::Marked;
use crate::{Answer, Kind};

const SCHEME: &str = "chat";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Conversations {
    /// Another than the user's own.
    log: Option<PathBuf>,
}

impl BaseConnector for Conversations {
    fn root(&self, url: &str) -> Result<String> {
        Ok(format!("{SCHEME}://{}", chosen(url)?.map(|id| id.to_string()).unwrap_or_default()))
    }

    fn fetch(&self, url: &str, sink: &dyn ResourceSink) -> Result<()> {
        let path =
            self.log.clone().or_else(ChatLog::usual_path).ok_or_else(|| Error::fetch("there is no home folder"))?;
        let (log, only) = (ChatLog::open(path).map_err(Error::fetch)?, chosen(url)?);
        let all = log.list().map_err(Error::fetch)?.into_iter();
        for Summary { id, time, turns, .. } in all.filter(|each| only.is_none_or(|id| id == each.id)) {
            sink.proceed()?;
            let mut resource = Resource::new(format!("{SCHEME}://{id}"), "conversation.md");
            (resource.note, resource.modified) =
                (format!("{turns} {time}"), time.parse().ok().map(jiff::Timestamp::as_second));
            if sink.note(&resource.name)?.as_ref() == Some(&resource.note) {
                sink.unchanged(&resource.name)?;
                continue;
            }
            // A question that went unanswered would be the best hit for itself.
            let turns = log.turns(id).map_err(Error::fetch)?.into_iter().filter(|turn| turn.kind != Kind::NothingFound);
            let text = String::from_iter(turns.map(|turn| section(&turn)));
            let file =
                tempfile::NamedTempFile::new().and_then(|mut file| file.write_all(text.as_bytes()).map(|()| file));
            sink.fetched(resource, file.map_err(Error::fetch)?.path())?;
        }
        Ok(())
    }
}

fn chosen(url: &str) -> Result<Option<i64>> {
    let id = Some(url.trim().split_once("://").unwrap_or_default().1.trim_matches('/')).filter(|id| !id.is_empty());
    id.map(str::parse)
        .transpose()
        .map_err(|_| Error::fetch("write chat:// for all conversations, or chat://NUMBER for one"))
}

fn section(turn: &Answer) -> String {
    format!("## {}\n\n{}\n\n", one_line(&turn.question), Marked::stripped(&turn.answer))
}

pub(crate) fn register(registry: &mut Registry) {
    let provider = Provider::<dyn BaseConnector>::new(SCHEME, |settings: Conversations, ()| Ok(Arc::new(settings)));
    registry.register(provider.claiming([SCHEME]));
}
