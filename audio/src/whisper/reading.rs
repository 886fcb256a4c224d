//! Writes a stretch down, taking the likeliest token, and looking ahead where two are about as likely.

use std::ops::Range;

use super::decoder::Writing;
use super::vocabulary::Vocabulary;

/// A model that has lost its way repeats a phrase for ever. It is stopped after this many rounds and tokens.
const LOOP_ROUNDS: usize = 4;
const LOOP_TOKENS: usize = 24;
/// Scores that are closer than this are a tie, which rounding could decide. The next few tokens decide it instead.
const TIE: f32 = 0.3;
const LOOK_AHEAD: usize = 3;

/// What the model made of one stretch.
pub(super) struct Reading {
    /// Tokens of text.
    pub words: Vec<usize>,
    /// Where it listened as it wrote each, and then the end.
    pub focus: Vec<Vec<f32>>,
    /// The mean logarithm of their probabilities.
    pub confidence: f32,
    /// It repeated itself, or ran out of room.
    pub is_lost: bool,
}

struct Step {
    token: usize,
    /// The logarithm of its probability.
    odds: f32,
    focus: Vec<f32>,
}

/// Goes on from the prompt that `writing` has read.
pub(super) fn read(writing: &mut Writing, vocabulary: &Vocabulary) -> Reading {
    let (mut words, mut focus, mut sum) = (Vec::new(), Vec::new(), 0.0);
    let is_lost = 'writing: loop {
        let mut last = vocabulary.end;
        for step in advance(writing, vocabulary, !words.is_empty()) {
            (last, sum) = (step.token, sum + step.odds);
            focus.push(step.focus);
            if last == vocabulary.end {
                break 'writing false;
            }
            words.push(last);
            if let Some(second_round) = loop_start(&words) {
                words.truncate(second_round);
                break 'writing true;
            }
        }
        if writing.is_full() {
            words.pop();
            break true;
        }
        writing.read(last);
    };
    let confidence = sum / focus.len() as f32;
    focus.truncate(words.len() + 1);
    Reading { words, focus, confidence, is_lost }
}

/// The next token, or after a tie the next few. `writing` has then read all but the last.
fn advance(writing: &mut Writing, vocabulary: &Vocabulary, may_end: bool) -> Vec<Step> {
    let [best, second] = likeliest(writing, vocabulary, may_end);
    if best.odds - second.odds > TIE || [best.token, second.token].contains(&vocabulary.end) {
        return vec![best];
    }
    let fork = writing.length;
    let [other, own] = [second, best].map(|first| {
        writing.length = fork;
        let mut path = vec![first];
        while path.len() <= LOOK_AHEAD && path[path.len() - 1].token != vocabulary.end && !writing.is_full() {
            writing.read(path[path.len() - 1].token);
            path.extend(likeliest(writing, vocabulary, true).into_iter().take(1));
        }
        path
    });
    let mean = |path: &[Step]| path.iter().map(|step| step.odds).sum::<f32>() / path.len() as f32;
    if mean(&own) >= mean(&other) {
        return own;
    }
    writing.length = fork;
    other[..other.len() - 1].iter().for_each(|step| writing.read(step.token));
    other
}

/// The two likeliest next tokens.
fn likeliest(writing: &Writing, vocabulary: &Vocabulary, may_end: bool) -> [Step; 2] {
    let (mut scores, allowed) = (writing.scores(), 0..vocabulary.end + usize::from(may_end));
    vocabulary.suppressed.iter().for_each(|&token| scores[token] = f32::NEG_INFINITY);
    let best = Choice::among(&scores, allowed.clone());
    scores[best.token] = f32::NEG_INFINITY;
    [(best.token, best.score), peak(&scores[allowed])].map(|(token, score)| Step {
        token,
        odds: score - best.total,
        focus: writing.focus().to_vec(),
    })
}

/// The likeliest of some tokens.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub token: usize,
    pub score: f32,
    /// The score of all of them together.
    pub total: f32,
}

impl Choice {
    pub fn among(scores: &[f32], tokens: Range<usize>) -> Self {
        const NEGLIGIBLE: f32 = 16.0;
        let own = scores.get(tokens.clone()).unwrap_or_default();
        let (place, score) = peak(own);
        let near = own.iter().filter(|&&own| own > score - NEGLIGIBLE);
        Self {
            token: tokens.start + place,
            score,
            total: score + near.map(|own| (own - score).exp()).sum::<f32>().ln(),
        }
    }
}

/// The place and value of the greatest score.
fn peak(scores: &[f32]) -> (usize, f32) {
    let mut peak = (0, f32::NEG_INFINITY);
    for (place, &score) in scores.iter().enumerate() {
        if score > peak.1 {
            std::hint::cold_path();
            peak = (place, score);
        }
    }
    peak
}

/// If `words` end in a loop, where its second round starts.
fn loop_start(words: &[usize]) -> Option<usize> {
    (1..=words.len() / LOOP_ROUNDS).find_map(|period| {
        let start = words.len().checked_sub(LOOP_TOKENS.max(LOOP_ROUNDS * period))?;
        (words[start + period..] == words[start..words.len() - period]).then_some(start + period)
    })
}

#[cfg(test)]
mod tests {
    use super::loop_start;

    #[test]
    fn a_loop_is_told_from_a_refrain() {
        let after_two = |phrase: &[usize], rounds| [vec![90, 91], phrase.repeat(rounds)].concat();
        assert_eq!(loop_start(&after_two(&[1, 2, 3], 8)), Some(5));
        assert_eq!(loop_start(&after_two(&[1, 2, 3], 7)), None);
        assert_eq!(loop_start(&after_two(&Vec::from_iter(0..10), 4)), Some(12));
        assert_eq!(loop_start(&after_two(&Vec::from_iter(0..10), 3)), None);
    }
}
