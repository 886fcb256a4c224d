//! Hears one stretch: finds its language, writes it down, and judges whether that is speech.

use ragstone_engine::{LoaderLimits, ModelRequest};
use ragstone_support::hub::{FilesError, ModelFiles};
use serde_json::Value;

use super::AT_ONCE;
use super::checkpoint::{Checkpoint, Result, STATES, Shape};
use super::decoder::Decoder;
use super::encoder::Encoder;
use super::mel::Mel;
use super::reading::{self, Choice, Reading};
use super::timing;
use super::vocabulary::Vocabulary;
use crate::stretch::{SECOND, Stretch};
use crate::{AudioError, Segment, is_speech};

const ENGLISH: &str = "en";
/// How likely the model must find a language for it to become the recording's.
const SURE: f32 = 0.5;
/// How likely it must find another, in a stretch of how many seconds, to depart from the recording's.
const VERY_SURE: f32 = 0.9;
const LEAST_FOREIGN_SECONDS: f64 = 5.0;
/// A stretch on which the model loses its way is cut in two while it is longer than this many seconds.
const LEAST_CUT_SECONDS: f64 = 6.0;
/// If the model ends this many seconds before the sound does, the rest is heard by itself.
const LEAST_REST_SECONDS: f64 = 2.0;

pub(super) struct Model {
    mel: Mel,
    encoder: Encoder,
    decoder: Decoder,
    vocabulary: Vocabulary,
}

/// What is known of a recording's language, as a token.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    Unknown,
    Usual(usize),
    Given(Option<usize>),
}

/// What is said in a stretch.
pub(super) struct Passage {
    pub segments: Vec<Segment>,
    /// `None` from a model of English alone.
    pub language: Option<usize>,
    is_sure: bool,
}

impl Language {
    pub fn after(self, passage: &Passage) -> Self {
        match (self, passage.language) {
            (Self::Unknown, Some(token)) if passage.is_sure => Self::Usual(token),
            _ => self,
        }
    }
}

impl Model {
    pub fn load(request: &ModelRequest) -> Result<Self> {
        let files = ModelFiles::find(&request.name, request.may_connect, request.on_download.clone())?;
        let config: Value = files.required_json("config.json")?;
        let (shape, weights) = (Shape::of_config(&config)?, files.required("model.safetensors")?);
        // The file is mapped while it is packed. A stretch takes its keys and values, and a few copies of its states.
        let stretch = (shape.decoder_layers + 16) * STATES * shape.width * size_of::<f32>();
        let size = weights.metadata().map_err(FilesError::unreadable(&weights))?.len();
        LoaderLimits::allow_for_model(2 * size + (AT_ONCE * stretch) as u64);

        let generation: Value = files.optional_json("generation_config.json")?.unwrap_or_default();
        let checkpoint = Checkpoint::open(&weights, shape)?;
        let (vocabulary, (encoder, decoder)) = rayon::join(
            || Vocabulary::load(&files, [&generation, &config], shape.vocabulary),
            || (Encoder::load(&checkpoint), Decoder::load(&checkpoint, &generation)),
        );
        Ok(Self { mel: Mel::new(shape.bands), encoder: encoder?, decoder: decoder?, vocabulary: vocabulary? })
    }

    /// The language that the caller has named, if any.
    pub fn language(&self, code: Option<&str>) -> std::result::Result<Language, AudioError> {
        let known = &self.vocabulary.languages;
        match code.map(crate::language_code).transpose()? {
            None if !known.is_empty() => Ok(Language::Unknown),
            None => Ok(Language::Given(None)),
            Some(code) if known.is_empty() && code == ENGLISH => Ok(Language::Given(None)),
            Some(code) => match known.iter().find(|(own, _)| *own == code) {
                Some((_, token)) => Ok(Language::Given(Some(*token))),
                None => {
                    let mut codes = Vec::from_iter(known.iter().map(|(code, _)| code.as_str()));
                    codes.extend(known.is_empty().then_some(ENGLISH));
                    codes.sort_unstable();
                    Err(AudioError::Request(format!("the model knows no language `{code}`, only {}", codes.join(", "))))
                }
            },
        }
    }

    pub fn code(&self, language: Option<usize>) -> &str {
        let found = self.vocabulary.languages.iter().find(|(_, token)| Some(*token) == language);
        found.map_or(ENGLISH, |(code, _)| code)
    }

    pub fn hear(&self, stretch: &Stretch, known: Language) -> Passage {
        let vocabulary = &self.vocabulary;
        let mut writing = self.decoder.start(self.encoder.listen(&self.mel.picture(&stretch.samples)));
        writing.read(vocabulary.start);
        let scores = writing.scores();
        let no_speech = (scores[vocabulary.no_speech] - Choice::among(&scores, 0..scores.len()).total).exp();
        let first = vocabulary.start + 1;
        let found = Choice::among(&scores, first..first + vocabulary.languages.len());
        // A model of English alone has only its odds of speech.
        let odds = if vocabulary.languages.is_empty() { 1.0 - no_speech } else { (found.score - found.total).exp() };
        let language = match known {
            Language::Given(token) => token,
            Language::Usual(token) if odds < VERY_SURE || stretch.seconds() < LEAST_FOREIGN_SECONDS => Some(token),
            _ => Some(found.token),
        };
        language.into_iter().flat_map(|token| [token, vocabulary.transcribe]).for_each(|token| writing.read(token));
        writing.read(vocabulary.no_times);
        let reading = reading::read(&mut writing, vocabulary);
        drop(writing);

        let (length, seconds) = (stretch.samples.len(), stretch.seconds());
        let again = |part| {
            let part = stretch.part(part).trimmed();
            part.map(|part| self.hear(&part, Language::Given(language)).segments).unwrap_or_default()
        };
        let segments = if is_noise(no_speech, odds, &reading) {
            Vec::new()
        } else if reading.is_lost && seconds > LEAST_CUT_SECONDS {
            let cut = stretch.pause(length / 3..length * 2 / 3);
            [again(0..cut), again(cut..length)].concat()
        } else {
            let (segments, end) = timing::segments(&reading, vocabulary, seconds);
            let has_rest = (1.0..seconds - LEAST_REST_SECONDS).contains(&end);
            let rest = if has_rest { again((end * SECOND as f64) as usize..length) } else { Vec::new() };
            [stretch.place(segments), rest].concat()
        };
        Passage { segments, language, is_sure: odds >= SURE }
    }
}

/// Whisper writes something for any sound. Of noise and tunes it cannot tell the language, and has a second doubt.
fn is_noise(no_speech: f32, language_odds: f32, reading: &Reading) -> bool {
    let doubts = (no_speech > 0.45 && (reading.confidence < -0.6 || reading.is_lost)) || reading.confidence < -1.5;
    !is_speech(no_speech, reading.confidence) || (language_odds < 0.7 && doubts)
}
