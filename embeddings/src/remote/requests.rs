//! Turns any number of texts into requests that the provider accepts, and its replies into vectors in order.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{panic, thread};

use parking_lot::Mutex;

use super::Api;
use super::connection::{Connection, is_too_large};
use super::error::{RemoteModelError, Result};

/// Without the model's tokenizer this is the estimate: generous for English, about right for code and Chinese.
pub(super) const BYTES_PER_TOKEN: usize = 3;
/// OpenAI's limit on the texts of a request.
const MOST_TEXTS: usize = 2048;
/// If even this little is refused, size is not the trouble.
const SHORTEST_HALVED: usize = 32;
const MOST_DIMENSIONS: usize = 65_536;
/// A number at full precision on an indented line, with room to spare.
const REPLY_BYTES_PER_NUMBER: usize = 64;
const REPLY_OVERHEAD: usize = 1 << 20;

type Row = Vec<f32>;

pub(super) struct Requests {
    pub api: &'static dyn Api,
    pub connection: Connection,
    pub model: String,
    /// What the provider is asked to shorten vectors to.
    pub asked_dimension: Option<NonZeroUsize>,
    /// What every vector must have; unknown until the first reply.
    pub dimension: Option<usize>,
    pub batch_tokens: usize,
    /// A longer text is not sent whole. In bytes, without its prefix.
    pub longest_text: usize,
    /// Falls when the provider refuses a batch, so that it does not have to refuse every one.
    pub most_texts: AtomicUsize,
}

impl Requests {
    /// A unit vector for each text, in order.
    pub fn embed(&self, prefix: &str, texts: &[&str]) -> Result<Vec<Row>> {
        let next = Mutex::new(0);
        let mut done = thread::scope(|scope| {
            // The calling thread works too, so a query starts no thread.
            let helpers = self.connection.concurrency().min(texts.len()).saturating_sub(1);
            let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(|| self.work(prefix, texts, &next))).collect();
            let mut done = self.work(prefix, texts, &next)?;
            for helper in helpers {
                done.extend(helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?);
            }
            Ok::<_, RemoteModelError>(done)
        })?;
        done.sort_unstable_by_key(|(start, _)| *start);
        Ok(done.into_iter().flat_map(|(_, rows)| rows).collect())
    }

    /// Takes batches from `next` on until there are none or one fails, and gives the place and rows of each.
    fn work(&self, prefix: &str, texts: &[&str], next: &Mutex<usize>) -> Result<Vec<(usize, Vec<Row>)>> {
        let next = || next.lock();
        let mut done = Vec::new();
        loop {
            let batch = self.take_batch(prefix, texts, &mut next());
            if batch.is_empty() {
                return Ok(done);
            }
            let rows = self.embed_batch(prefix, &texts[batch.clone()], &mut false);
            done.push((batch.start, rows.inspect_err(|_| *next() = texts.len())?));
        }
    }

    fn take_batch(&self, prefix: &str, texts: &[&str], next: &mut usize) -> Range<usize> {
        let start = *next;
        let mut tokens = 0;
        for text in texts[start..].iter().take(self.most_texts.load(Relaxed).min(MOST_TEXTS)) {
            tokens += (prefix.len() + text.len()).div_ceil(BYTES_PER_TOKEN);
            if tokens > self.batch_tokens && *next > start {
                break;
            }
            *next += 1;
        }
        start..*next
    }

    /// Halves what is too large: a batch into two batches, and one text into two whose vectors are averaged.
    fn embed_batch(&self, prefix: &str, texts: &[&str], halved_a_text: &mut bool) -> Result<Vec<Row>> {
        if texts.iter().all(|text| text.len() <= self.longest_text) {
            let can_halve = texts.len() > 1 || texts.iter().any(|text| text.len() > SHORTEST_HALVED);
            match self.request(prefix, texts) {
                Err(error) if can_halve && is_too_large(&error, texts.len()) => {}
                result => return result,
            }
        }
        if let [text] = texts {
            *halved_a_text = true;
            return Ok(vec![self.embed_halves(prefix, text)?]);
        }
        let (first, second) = texts.split_at(texts.len().div_ceil(2));
        let mut rows = self.embed_batch(prefix, first, halved_a_text)?;
        rows.extend(self.embed_batch(prefix, second, halved_a_text)?);
        if !*halved_a_text {
            self.most_texts.fetch_min(first.len(), Relaxed);
        }
        Ok(rows)
    }

    fn embed_halves(&self, prefix: &str, text: &str) -> Result<Row> {
        let middle = text.floor_char_boundary(text.len() / 2);
        let between_words = text[..middle].rfind(char::is_whitespace).filter(|space| *space > middle / 2);
        let (first, second) = text.split_at(between_words.unwrap_or(middle));
        let mut sum = Row::new();
        for half in [first, second] {
            let row = self.embed_batch(prefix, &[half], &mut true)?.concat();
            sum.resize(row.len(), 0.0);
            sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * half.len() as f32);
        }
        self.unit(sum)
    }

    fn request(&self, prefix: &str, texts: &[&str]) -> Result<Vec<Row>> {
        // OpenAI refuses an empty text.
        let inputs: Vec<_> =
            texts.iter().map(|text| [prefix, if text.is_empty() { " " } else { text }].concat()).collect();
        let (path, mut body) = self.api.request(&self.model, &inputs);
        if let Some(dimension) = self.asked_dimension {
            body["dimensions"] = dimension.get().into();
        }
        let numbers = texts.len() * self.dimension.unwrap_or(MOST_DIMENSIONS).min(MOST_DIMENSIONS);
        let reply =
            self.connection.post(path, &body, numbers.saturating_mul(REPLY_BYTES_PER_NUMBER) + REPLY_OVERHEAD)?;
        let rows = self.api.vectors(&reply).filter(|rows| rows.len() == texts.len());
        rows.ok_or(RemoteModelError::Reply)?.into_iter().map(|row| self.unit(row)).collect()
    }

    fn unit(&self, mut row: Row) -> Result<Row> {
        if let Some(expected) = self.dimension.filter(|expected| *expected != row.len()) {
            return Err(RemoteModelError::Dimension { expected, found: row.len() });
        }
        let length = row.iter().map(|value| f64::from(*value).powi(2)).sum::<f64>().sqrt();
        if !length.is_normal() {
            return Err(RemoteModelError::Degenerate);
        }
        row.iter_mut().for_each(|value| *value = (f64::from(*value) / length) as f32);
        Ok(row)
    }
}
