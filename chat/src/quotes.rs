//! An answer without a language model: the best sentences of the passages.

use ragstone_engine::{BaseEmbedder, Result};
use ragstone_kernels::Isa;
use ragstone_kernels::search::dot;
use ragstone_support::text::one_line;

use crate::excerpts::{Excerpt, excerpts};
use crate::text::Keywords;
use crate::{Answer, Kind, Passage};

const MOST_QUOTES: usize = 3;
/// Only so many excerpts are embedded, those with most of the question's words first.
const MOST_COMPARED: usize = 48;
/// Beside an excerpt's cosine: its share of the question's words, and the rank of its passage.
const WEIGHT_OF_WORDS: f32 = 0.35;
const WEIGHT_OF_RANK: f32 = 0.2;
/// In a follow-up, the earlier topic must pick among the answers to the question, and not answer the earlier one again.
const WEIGHT_OF_TOPIC: f32 = 0.3;
/// What a question in a passage loses: it has the right words, and answers nothing.
const NO_STATEMENT: f32 = 0.3;
/// An excerpt that scores this far below the best is not shown.
const SPREAD: f32 = 0.2;

pub(crate) fn quote(passages: &[Passage], embedder: Option<&dyn BaseEmbedder>, answer: &mut Answer) -> Result<()> {
    let (keywords, mut scored) = (Keywords::of(&answer.question), Vec::new());
    for (number, passage) in (1..).zip(passages) {
        scored.extend(excerpts(passage).into_iter().map(|excerpt| {
            let share = keywords.share_in(excerpt.text).midpoint(keywords.share_in(&excerpt.in_context()));
            let score = WEIGHT_OF_WORDS * share + WEIGHT_OF_RANK / number as f32;
            (if excerpt.text.ends_with('?') { score - NO_STATEMENT } else { score }, number, excerpt)
        }));
    }
    let sort = |scored: &mut Vec<(f32, usize, Excerpt)>| scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    sort(&mut scored);
    scored.truncate(MOST_COMPARED);
    if let Some(embedder) = embedder {
        let texts = Vec::from_iter(scored.iter().map(|(.., excerpt)| excerpt.in_context()));
        let vectors = embedder.embed(&Vec::from_iter(texts.iter().map(String::as_str)))?;
        let mut query = embedder.embed_query(&answer.question)?;
        if answer.query != answer.question {
            let pairs = query.iter_mut().zip(embedder.embed_query(&answer.query)?);
            pairs.for_each(|(own, widened)| *own += WEIGHT_OF_TOPIC * (widened - *own));
        }
        scored.iter_mut().zip(vectors.rows()).for_each(|((score, ..), row)| *score += dot(Isa::default(), row, &query));
        sort(&mut scored);
    }
    let (least, mut lines) = (scored.first().map_or(0.0, |(best, ..)| best - SPREAD), Vec::new());
    for (_, number, Excerpt { text, is_block, .. }) in scored.into_iter().take_while(|(score, ..)| *score >= least) {
        let overlaps = |other: &str| other.contains(text) || text.contains(other);
        if lines.len() < MOST_QUOTES && !answer.citations.iter().any(|other| overlaps(&other.quote)) {
            lines.push(format!("“{}” [{number}]", if is_block { text.to_owned() } else { one_line(text) }));
            answer.citations.push(passages[number - 1].cited(number, text));
        }
    }
    answer.citations.sort_by_key(|citation| citation.number);
    (answer.answer, answer.kind) = (lines.join("\n"), Kind::Quotes);
    Ok(())
}
