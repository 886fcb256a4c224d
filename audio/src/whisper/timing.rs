//! Finds when each token is spoken, from where the decoder listened as it wrote it, and cuts the text into sentences.
//!
//! Whisper can write times itself, but it then makes more mistakes in the words, and the times are coarser.

use super::reading::Reading;
use super::vocabulary::Vocabulary;
use crate::Segment;

const STATES_A_SECOND: f64 = 50.0;
/// A token at the edge of a segment takes no more seconds than this; the rest of its time is a pause.
const LONGEST_TOKEN: f64 = 0.6;
/// After so many seconds a segment ends at a comma, and after twice as many at any word.
const LONG_SEGMENT: f64 = 8.0;

/// The segments of a stretch of this many `seconds`, and the second at which their text has ended. Times count from the
/// stretch's start.
pub(super) fn segments(reading: &Reading, vocabulary: &Vocabulary, seconds: f64) -> (Vec<Segment>, f64) {
    let (words, starts) = (&reading.words, starts(&reading.focus, (seconds * STATES_A_SECOND) as usize));
    let (mut segments, mut first) = (Vec::new(), 0);
    for next in 1..=words.len() {
        let text = vocabulary.text(&words[first..next]);
        let following = words.get(next).map(|&token| vocabulary.text(&[token]));
        if following.is_none_or(|following| is_break(&text, &following, starts[next] - starts[first])) {
            let start = starts[first].max(starts[first + 1] - LONGEST_TOKEN);
            let end = starts[next].min(start.max(starts[next - 1]) + LONGEST_TOKEN);
            segments.push(Segment { start, end, text });
            first = next;
        }
    }
    (segments, starts[words.len()])
}

fn is_break(text: &str, following: &str, seconds: f64) -> bool {
    let Some(word) = following.strip_prefix(' ') else {
        return text.ends_with(['。', '？', '！']) || (seconds > LONG_SEGMENT && text.ends_with(['，', '、', ',']));
    };
    let last = text.rsplit(' ').next().unwrap_or_default();
    let is_title = last.len() <= "Mrs.".len() && last.starts_with(char::is_uppercase) && last.ends_with('.');
    let ends_sentence = last.trim_end_matches('"').ends_with(['.', '?', '!', '؟', '।']) && !is_title;
    (ends_sentence && !word.starts_with(char::is_lowercase))
        || seconds > if last.ends_with(',') { LONG_SEGMENT } else { 2.0 * LONG_SEGMENT }
}

/// The second at which each row of `focus` starts, on the best path that gives each of the first `states` to a row and
/// never goes back.
fn starts(focus: &[Vec<f32>], states: usize) -> Vec<f64> {
    let (rows, states) = (focus.len(), states.min(focus.first().map_or(0, Vec::len)));
    let (mut best, mut stepped) = (vec![f32::NEG_INFINITY; rows], vec![false; rows * states]);
    for (state, stepped) in stepped.chunks_exact_mut(rows).enumerate() {
        // Some states draw every token, so a row counts by how it stands out among the others.
        let weights = Vec::from_iter(focus.iter().map(|row| row[state]));
        let mean = weights.iter().sum::<f32>() / rows as f32;
        let spread = weights.iter().map(|weight| (weight - mean).powi(2)).sum::<f32>().sqrt() + f32::MIN_POSITIVE;
        for row in (0..rows).rev() {
            stepped[row] = row > 0 && best[row - 1] > best[row];
            let before = if (state, row) == (0, 0) { 0.0 } else { best[row - usize::from(stepped[row])] };
            best[row] = before + (weights[row] - mean) / spread;
        }
    }
    let (mut starts, mut row) = (vec![states as f64 / STATES_A_SECOND; rows], rows.min(states).saturating_sub(1));
    for state in (0..states).rev() {
        starts[row] = state as f64 / STATES_A_SECOND;
        row -= usize::from(stepped[state * rows + row]);
    }
    starts
}
