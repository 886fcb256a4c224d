//! Tells whether a search has found anything to the point. It always gives hits, and their scores only compare them.

use std::sync::OnceLock;

use ragstone_engine::{BaseEmbedder, Hit, Result};
use ragstone_kernels::Isa;
use ragstone_kernels::search::dot;

use crate::text::Keywords;

/// Each model has its own idea of the cosine of unrelated texts, which these bring out.
const QUESTION: &str = "How many wheels does a freight wagon have?";
const UNRELATED: [&str; 4] = [
    "The grey heron waited beside the reeds until the light had gone.",
    "Fold the softened butter into the dough, and leave it under a cloth.",
    "Her second sonata opens with a slow theme for the left hand.",
    "The parish kept its old boundary stones along the northern lane.",
];
/// A hit is relevant if its closeness, plus this part of its share of the question's words, is enough.
const WEIGHT_OF_WORDS: f32 = 0.4;
const ENOUGH: f32 = 0.5;
/// Or if it has this share of the words: with a model, and without one.
const NEARLY_ALL: f32 = 0.9;
const MOST: f32 = 0.5;
/// The words of a question about the sources as a whole, which has none to find them by.
const ABOUT_THE_WHOLE: &str = "summary summarise summarize overview gist tl dr tldr main key points topic topics document file \
    page text article paper say says give please me what is are it this about the a of does";

#[derive(Default)]
pub(crate) struct Relevance(OnceLock<(String, f32)>);

impl Relevance {
    pub fn holds(&self, query: &str, hits: &[Hit], embedder: Option<&dyn BaseEmbedder>) -> Result<bool> {
        let keywords = Keywords::of(query);
        let is_general = |word: &str| ABOUT_THE_WHOLE.split(' ').any(|general| word.eq_ignore_ascii_case(general));
        if keywords.words().all(is_general) {
            return Ok(!hits.is_empty());
        }
        for hit in hits {
            let share = keywords.share_in(&format!("{}\n{}", hit.place.heading.join("\n"), hit.text));
            let is_relevant = match embedder.zip(hit.explanation.and_then(|explanation| explanation.vector)) {
                _ if share >= NEARLY_ALL => true,
                None => share >= MOST,
                Some((embedder, arm)) => {
                    let floor = self.floor(embedder)?;
                    (arm.score - floor) / (1.0 - floor) + WEIGHT_OF_WORDS * share >= ENOUGH
                }
            };
            if is_relevant {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The cosine that a question has with a text on something else.
    fn floor(&self, embedder: &dyn BaseEmbedder) -> Result<f32> {
        let model = embedder.model().identity();
        if let Some((_, floor)) = self.0.get().filter(|(maker, _)| maker == model) {
            return Ok(*floor);
        }
        let (texts, question) = (embedder.embed(&UNRELATED)?, embedder.embed_query(QUESTION)?);
        let floor = texts.rows().map(|row| dot(Isa::default(), row, &question)).sum::<f32>() / UNRELATED.len() as f32;
        _ = self.0.set((model.to_owned(), floor));
        Ok(floor)
    }
}
