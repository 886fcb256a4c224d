//! The CPU backend: 8-bit weights and fused kernels, on one core or two, with no padding and no allocation between layers.

use std::ops::Range;
use std::sync::Arc;

use half::f16;
use half::slice::HalfFloatSliceExt;
use ragstone_kernels::encoder::{Attention, BLOCK, Epilogue, Quantized, layer_norm};
use ragstone_kernels::{Aligned, Isa};

use super::architecture::Architecture;
use super::encoder::{Backend, Pooling, Sequence, Tables};
use super::error::Result;
use super::packed::{Packed, PackedLinear};

/// The tokens that pass the feed-forward layers at once, so that their wide rows stay in the second-level cache.
const FEED_FORWARD_ROWS: usize = 132;

/// The working memory of one batch.
pub(super) struct Fused {
    isa: Isa,
    weights: Arc<Packed>,
    shape: Architecture,
    lengths: Vec<usize>,
    /// The states of the last batch, kept for their memory.
    spare: Aligned<f32>,
    /// The states as the input of attention.
    input: Quantized,
    /// With one core, the second stays empty.
    cores: [Scratch; 2],
    contexts: [Aligned<f32>; 2],
    /// Whether each step is split between two threads of the current pool. The results are the same to the bit.
    pub is_shared: bool,
}

#[derive(Default)]
struct Scratch {
    intermediate: Aligned<f32>,
    quantized: Quantized,
    attention: Attention,
}

impl Fused {
    pub fn new(isa: Isa, weights: Arc<Packed>, shape: Architecture) -> Self {
        let (lengths, spare, input, cores, contexts) = Default::default();
        Self { isa, weights, shape, lengths, spare, input, cores, contexts, is_shared: false }
    }

    /// How many of `count` things go to the first core.
    fn first_share(&self, count: usize) -> usize {
        if self.is_shared { count.div_ceil(2) } else { count }
    }

    /// The rows of each core, with the number of the first.
    fn rows<'a>(&self, states: &'a mut [f32]) -> [(usize, &'a mut [f32]); 2] {
        let middle = self.first_share(states.len() / self.shape.hidden_size);
        let (first, second) = states.split_at_mut(middle * self.shape.hidden_size);
        [(0, first), (middle, second)]
    }
}

/// Has each core `work` on its share. Unless the work `is_shared`, the first share is all of it.
fn on_cores<T: Send>(
    is_shared: bool,
    [first, second]: &mut [Scratch; 2],
    [one, other]: [T; 2],
    work: impl Fn(&mut Scratch, T) + Sync,
) {
    if is_shared {
        rayon::join(|| work(first, one), || work(second, other));
    } else {
        work(first, one);
    }
}

impl Backend for Fused {
    type Table = Range<usize>;
    type Linear = PackedLinear;
    type Norm = Range<usize>;
    type States = Aligned<f32>;

    fn embed(&mut self, batch: &[&Sequence], tables: &Tables<Range<usize>>) -> Result<Aligned<f32>> {
        let width = self.shape.hidden_size;
        self.lengths.clear();
        self.lengths.extend(batch.iter().map(|sequence| sequence.ids.len()));
        let mut states = std::mem::take(&mut self.spare);
        let rows = states.resized(self.lengths.iter().sum::<usize>() * width).chunks_exact_mut(width);
        let tokens = batch.iter().flat_map(|sequence| {
            sequence
                .ids
                .iter()
                .enumerate()
                .map(|(at, &id)| (id as usize, at, usize::from(at >= sequence.second_type_from)))
        });
        let embedding = |table, row: usize| &self.weights.slice::<f16>(table)[row * width..][..width];
        let term = self.cores[0].intermediate.resized(width);
        for (row, (id, at, kind)) in rows.zip(tokens) {
            embedding(&tables.words, id).convert_to_f32_slice(row);
            for (table, index) in [(&tables.positions, self.shape.first_position() + at), (&tables.types, kind)] {
                embedding(table, index).convert_to_f32_slice(term);
                row.iter_mut().zip(&*term).for_each(|(sum, term)| *sum += term);
            }
        }
        Ok(states)
    }

    fn normalize(&mut self, mut states: Aligned<f32>, norm: &Range<usize>) -> Result<Aligned<f32>> {
        let (weight, bias) = self.weights.slice(norm).split_at(self.shape.hidden_size);
        layer_norm(self.isa, &mut states, weight, bias, self.shape.layer_norm_eps);
        Ok(states)
    }

    fn attend(
        &mut self,
        mut states: Aligned<f32>,
        projection: &PackedLinear,
        output: &PackedLinear,
    ) -> Result<Aligned<f32>> {
        let (width, length) = (self.shape.hidden_size, states.len() / self.shape.hidden_size);
        self.input.fill(self.isa, &states, width);
        let middle = self.first_share(width / BLOCK) * BLOCK;
        let (channels, rows) = ([0..middle, middle..width], self.rows(&mut states));
        let Self { isa, weights, shape, lengths, input, cores, contexts: [first, second], is_shared, .. } = self;
        let heads = [(channels[0].clone(), &mut *first), (channels[1].clone(), &mut *second)];
        on_cores(*is_shared, cores, heads, |Scratch { attention, .. }, (channels, context)| {
            let projections = weights.linear(projection).thirds().map(|all| all.select(channels.clone()));
            let context = context.resized(length * channels.len());
            attention.apply(*isa, input, projections, shape.head_width(), lengths, context);
        });
        on_cores(*is_shared, cores, rows, |Scratch { intermediate, quantized, .. }, (start, rows)| {
            let context = if *is_shared {
                let whole = intermediate.resized(rows.len());
                for (row, whole) in (start..).zip(whole.chunks_exact_mut(width)) {
                    for (part, channels) in [&**first, &**second].into_iter().zip(&channels) {
                        whole[channels.clone()].copy_from_slice(&part[row * channels.len()..][..channels.len()]);
                    }
                }
                &*whole
            } else {
                &**first
            };
            quantized.fill(*isa, context, width);
            weights.linear(output).apply(*isa, quantized, Epilogue::Add, rows);
        });
        Ok(states)
    }

    fn feed_forward(
        &mut self,
        mut states: Aligned<f32>,
        up: &PackedLinear,
        down: &PackedLinear,
    ) -> Result<Aligned<f32>> {
        let (isa, rows) = (self.isa, self.rows(&mut states));
        let (up, down) = (self.weights.linear(up), self.weights.linear(down));
        on_cores(self.is_shared, &mut self.cores, rows, |Scratch { intermediate, quantized, .. }, (_, rows)| {
            for rows in rows.chunks_mut(FEED_FORWARD_ROWS * up.inputs()) {
                let wide = intermediate.resized(rows.len() / up.inputs() * up.outputs());
                quantized.fill(isa, rows, up.inputs());
                up.apply(isa, quantized, Epilogue::Store, wide);
                quantized.fill_with_gelu(isa, wide, down.inputs());
                down.apply(isa, quantized, Epilogue::Add, rows);
            }
        });
        Ok(states)
    }

    fn pool(&mut self, states: Aligned<f32>, pooling: Pooling) -> Result<Vec<f32>> {
        self.spare = states;
        let mut rows = self.spare.chunks_exact(self.shape.hidden_size);
        Ok(self.lengths.iter().flat_map(|&length| pooling.apply(rows.by_ref().take(length))).collect())
    }
}

impl Pooling {
    /// Uses up `rows`.
    fn apply<'a>(self, mut rows: impl ExactSizeIterator<Item = &'a [f32]>) -> Vec<f32> {
        let count = rows.len() as f32;
        let mut pooled = rows.next().unwrap_or_default().to_vec();
        for row in rows {
            match self {
                Self::Mean => pooled.iter_mut().zip(row).for_each(|(sum, value)| *sum += value),
                Self::Max => pooled.iter_mut().zip(row).for_each(|(max, value)| *max = max.max(*value)),
                Self::First => {}
            }
        }
        if let Self::Mean = self {
            pooled.iter_mut().for_each(|sum| *sum /= count);
        }
        pooled
    }
}
