//! What a file of sound says about itself.

use std::path::Path;

use symphonia::core::formats::TrackType;
use symphonia::core::meta::{MetadataRevision, StandardTag};

use super::{Parsing, open_demuxer, seconds_of, track};
use crate::AudioError;

/// Parts of the genres and albums under which recorders, podcasts and audiobooks are filed.
const SPOKEN: [&str; 10] =
    ["speech", "spoken", "podcast", "book", "buch", "voice", "recorder", "recording", "lecture", "interview"];
/// Anything longer is more likely talk than a song, whatever its tags.
const LONGEST_SONG_SECONDS: f64 = 15.0 * 60.0;

#[derive(Default)]
pub(crate) struct Tags {
    pub title: String,
    pub artist: String,
    pub is_video: bool,
    /// Its album and genres, in lower case.
    filed_under: String,
    is_narrated: bool,
    seconds: Option<f64>,
}

impl Tags {
    pub fn read(path: &Path) -> Result<Self, AudioError> {
        let _parsing = Parsing::start();
        let (mut format, _) = open_demuxer(path)?;
        let is_video = format.first_track(TrackType::Video).is_some();
        let mut tags = Self { is_video, seconds: track(&*format).ok().and_then(seconds_of), ..Self::default() };
        let mut metadata = format.metadata();
        while let Some(earlier) = metadata.pop() {
            tags.add(&earlier);
        }
        metadata.current().into_iter().for_each(|latest| tags.add(latest));
        Ok(tags)
    }

    pub fn is_music(&self) -> bool {
        let is_spoken = self.is_narrated || SPOKEN.iter().any(|word| self.filed_under.contains(word));
        let is_long = self.seconds.is_some_and(|seconds| seconds > LONGEST_SONG_SECONDS);
        !(self.artist.is_empty() || self.filed_under.is_empty() || is_spoken || is_long)
    }

    fn add(&mut self, revision: &MetadataRevision) {
        let containers = revision.per_track.iter().map(|track| &track.metadata).chain([&revision.media]);
        // Each is copied to every chunk.
        let short = |text: &str| text[..text.floor_char_boundary(400)].trim().to_owned();
        for tag in containers.flat_map(|container| &container.tags).filter_map(|tag| tag.std.as_ref()) {
            match tag {
                StandardTag::TrackTitle(title) | StandardTag::MovieTitle(title) => self.title = short(title),
                StandardTag::Artist(artist) => self.artist = short(artist),
                StandardTag::Album(name) | StandardTag::Genre(name) => self.filed_under += &short(name).to_lowercase(),
                StandardTag::PodcastFlag(true)
                | StandardTag::IdentPodcast(_)
                | StandardTag::UrlPodcast(_)
                | StandardTag::Narrator(_) => self.is_narrated = true,
                _ => {}
            }
        }
    }
}
