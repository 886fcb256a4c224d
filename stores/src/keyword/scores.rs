//! The scores of one query while its terms are added up.

use super::query::Role;

/// The chunks that share a mark.
const BLOCK: usize = 32;

/// A score for every chunk. Blocks that hold a match are marked, so that reading and reusing it skip the others. A list
/// of the matches would make each addition wait for the one before.
#[derive(Default)]
pub struct Scores {
    values: Vec<f32>,
    is_marked: Vec<bool>,
    /// Whether a phrase that some chunk has is required.
    pub is_binding: bool,
}

impl Scores {
    /// The score of each chunk.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Runs of scores with the number of their first chunk. They hold every score above 0.
    pub fn blocks(&self) -> impl Iterator<Item = (u32, &[f32])> {
        marked((0..).step_by(BLOCK).zip(self.values.chunks(BLOCK)), &self.is_marked)
    }

    pub(super) fn reset(&mut self, chunks: usize) {
        marked(self.values.chunks_mut(BLOCK), &self.is_marked).for_each(|values| values.fill(0.0));
        self.values.resize(chunks, 0.0);
        self.is_marked.clear();
        self.is_marked.resize(chunks.div_ceil(BLOCK), false);
        self.is_binding = false;
    }

    pub(super) fn add(&mut self, role: Role, earned: impl Iterator<Item = (u32, f32)>) {
        let (values, is_marked) = (&mut self.values[..], &mut self.is_marked[..]);
        match role {
            Role::Finds => earned.for_each(|(chunk, score)| {
                values[chunk as usize] += score;
                is_marked[chunk as usize / BLOCK] = true;
            }),
            Role::Raises => earned.for_each(|(chunk, score)| {
                let value = &mut values[chunk as usize];
                *value += score * f32::from(*value > 0.0);
            }),
        }
    }

    pub(super) fn keep_only(&mut self, ascending: &[u32]) {
        for (first, values) in marked((0..).step_by(BLOCK).zip(self.values.chunks_mut(BLOCK)), &self.is_marked) {
            for (chunk, value) in (first..).zip(values) {
                if *value > 0.0 && ascending.binary_search(&chunk).is_err() {
                    *value = 0.0;
                }
            }
        }
    }
}

fn marked<T>(blocks: impl Iterator<Item = T>, is_marked: &[bool]) -> impl Iterator<Item = T> {
    blocks.zip(is_marked).filter_map(|(block, is_marked)| is_marked.then_some(block))
}
