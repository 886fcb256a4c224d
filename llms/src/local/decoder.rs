//! The one definition of the Llama family's decoder.

use ragstone_kernels::decoder::{KeyValues, Linear, gate};
use ragstone_kernels::search::dot;
use ragstone_kernels::{Aligned, Isa};
use rayon::prelude::*;

use super::checkpoint::Checkpoint;
use super::error::Result;
use super::linear;
use super::shape::Shape;
use crate::{Cancel, LlmError};

/// The most rows that one core takes at once: enough to pay for reading the weights, and few enough for its caches.
const SHARE_ROWS: usize = 132;

pub(super) struct Decoder {
    pub shape: Shape,
    isa: Isa,
    words: Linear,
    layers: Vec<Layer>,
    norm: Vec<f32>,
    /// `None` where that is `words`.
    output: Option<Linear>,
}

struct Layer {
    attention_norm: Vec<f32>,
    /// Queries, keys and values.
    projection: Linear,
    /// Of each head of the queries, and of the keys.
    head_norms: [Option<Vec<f32>>; 2],
    output: Linear,
    norm: Vec<f32>,
    /// Gates and values.
    up: Linear,
    down: Linear,
}

/// What the decoder keeps of the tokens that it has read.
#[derive(Default)]
pub(super) struct Memory {
    pub tokens: Vec<u32>,
    /// By layer and head.
    heads: Vec<KeyValues>,
}

impl Decoder {
    pub fn load(shape: Shape, checkpoint: &dyn Checkpoint, isa: Isa) -> Result<Self> {
        let Shape { width, inner, head_width, vocabulary, .. } = shape;
        let (queries, keys) = (shape.heads * head_width, shape.key_heads * head_width);
        let norm = |name: &str| {
            checkpoint.required(&format!("{name}.weight"), &[width]).and_then(|norm| norm.floats(norm.bytes))
        };
        let layer = |index| {
            let name = |part: &str| format!("model.layers.{index}.{part}");
            let linear = |inputs, parts: &[(&str, usize)]| {
                linear::load(
                    checkpoint,
                    inputs,
                    &Vec::from_iter(parts.iter().map(|&(part, outputs)| (name(part), outputs))),
                )
            };
            let head_norm =
                |part| checkpoint.optional(&name(part), &[head_width])?.map(|norm| norm.floats(norm.bytes)).transpose();
            Ok(Layer {
                attention_norm: norm(&name("input_layernorm"))?,
                projection: linear(
                    width,
                    &[("self_attn.q_proj", queries), ("self_attn.k_proj", keys), ("self_attn.v_proj", keys)],
                )?,
                head_norms: [head_norm("self_attn.q_norm.weight")?, head_norm("self_attn.k_norm.weight")?],
                output: linear(queries, &[("self_attn.o_proj", width)])?,
                norm: norm(&name("post_attention_layernorm"))?,
                up: linear(width, &[("mlp.gate_proj", inner), ("mlp.up_proj", inner)])?,
                down: linear(inner, &[("mlp.down_proj", width)])?,
            })
        };
        let table = |name: &str| linear::load(checkpoint, width, &[(name.to_owned(), vocabulary)]);
        Ok(Self {
            words: table("model.embed_tokens")?,
            layers: (0..shape.layers).into_par_iter().map(layer).collect::<Result<_>>()?,
            norm: norm("model.norm")?,
            output: checkpoint.find("lm_head.weight")?.map(|_| table("lm_head")).transpose()?,
            shape,
            isa,
        })
    }

    /// Reads `tokens`, which are in the vocabulary and at least one, and gives the score of each that could come next.
    pub fn read(&self, memory: &mut Memory, tokens: &[u32], cancel: &Cancel) -> Result<Vec<f32>, LlmError> {
        // From outside the pool, each of a token's many small steps would have to wake it.
        rayon::scope(|_| {
            let mut rows = Aligned::default();
            let batches = tokens.len().div_ceil(SHARE_ROWS * rayon::current_num_threads());
            for batch in tokens.chunks(tokens.len().div_ceil(batches)) {
                rows = self.read_batch(memory, batch, cancel)?;
            }
            let last = self.normalised(&rows[rows.len() - self.shape.width..], &self.norm);
            Ok(self.output.as_ref().unwrap_or(&self.words).apply(self.isa, &last)[..self.shape.vocabulary].to_vec())
        })
    }

    fn read_batch(&self, memory: &mut Memory, tokens: &[u32], cancel: &Cancel) -> Result<Aligned<f32>, LlmError> {
        let Shape { width, heads, key_heads, head_width, .. } = self.shape;
        let (first, share) = (memory.tokens.len(), tokens.len().div_ceil(rayon::current_num_threads()));
        let mut rows = Aligned::zeroed(tokens.len() * width);
        tokens.iter().zip(rows.chunks_exact_mut(width)).for_each(|(&token, row)| self.words.row(token as usize, row));
        let angles = (first..first + tokens.len())
            .flat_map(|at| self.shape.frequencies.iter().map(move |frequency| at as f32 * frequency));
        let turns = Vec::from_iter(angles.map(f32::sin_cos));
        memory.heads.resize(self.layers.len() * key_heads, KeyValues::new(head_width));
        for (layer, kept) in self.layers.iter().zip(memory.heads.chunks_exact_mut(key_heads)) {
            cancel.check()?;
            let shares = rows.par_chunks(share * width).zip(turns.par_chunks(share * head_width / 2));
            let projected: Vec<_> = shares.map(|(rows, turns)| self.project(layer, rows, turns)).collect();
            for (position, row) in
                (first..).zip(projected.iter().flat_map(|rows| rows.chunks_exact(layer.projection.outputs())))
            {
                let (keys, values) = row[heads * head_width..].split_at(key_heads * head_width);
                for ((head, key), value) in
                    kept.iter_mut().zip(keys.chunks_exact(head_width)).zip(values.chunks_exact(head_width))
                {
                    head.set(position, key, value);
                }
            }
            rows.par_chunks_mut(share * width).zip(&projected).enumerate().for_each(|(place, (rows, projected))| {
                layer.output.add(self.isa, &self.attend(kept, projected, first + place * share), rows);
                self.feed_forward(layer, rows);
            });
        }
        memory.tokens.extend(tokens);
        Ok(rows)
    }

    /// Queries and keys are turned by their position's angles, whose sines and cosines are `turns`.
    fn project(&self, layer: &Layer, rows: &[f32], turns: &[(f32, f32)]) -> Aligned<f32> {
        let Shape { heads, key_heads, head_width, .. } = self.shape;
        let mut projected = layer.projection.apply(self.isa, &self.normalised(rows, &layer.attention_norm));
        for (row, turns) in
            projected.chunks_exact_mut(layer.projection.outputs()).zip(turns.chunks_exact(head_width / 2))
        {
            for (place, head) in row.chunks_exact_mut(head_width).take(heads + key_heads).enumerate() {
                if let Some(norm) = &layer.head_norms[usize::from(place >= heads)] {
                    head.copy_from_slice(&self.normalised(head, norm));
                }
                let turn = |a: &mut f32, b: &mut f32, (sin, cos): (f32, f32)| {
                    (*a, *b) = (*a * cos - *b * sin, *a * sin + *b * cos)
                };
                if self.shape.pairs_neighbours {
                    head.as_chunks_mut().0.iter_mut().zip(turns).for_each(|([a, b], by)| turn(a, b, *by));
                } else {
                    let (low, high) = head.split_at_mut(head_width / 2);
                    low.iter_mut().zip(high).zip(turns).for_each(|((a, b), by)| turn(a, b, *by));
                }
            }
        }
        projected
    }

    /// Several heads of queries share each head of keys, and attend together.
    fn attend(&self, kept: &[KeyValues], projected: &[f32], first: usize) -> Aligned<f32> {
        let Shape { heads, key_heads, head_width, .. } = self.shape;
        let (group, stride) = (heads / key_heads * head_width, (heads + 2 * key_heads) * head_width);
        let mut out = Aligned::zeroed(projected.len() / stride * heads * head_width);
        out.par_chunks_exact_mut(group).enumerate().for_each_init(Aligned::default, |scratch, (place, out)| {
            let (row, head) = (place / key_heads, place % key_heads);
            kept[head].attend(
                self.isa,
                &projected[row * stride + head * group..][..group],
                first + row + 1,
                scratch,
                out,
            );
        });
        out
    }

    fn feed_forward(&self, layer: &Layer, rows: &mut [f32]) {
        let (inner, up) = (self.shape.inner, layer.up.apply(self.isa, &self.normalised(rows, &layer.norm)));
        let mut gated = Aligned::zeroed(up.len() / 2);
        for (up, gated) in up.chunks_exact(2 * inner).zip(gated.chunks_exact_mut(inner)) {
            gate(self.isa, &up[..inner], &up[inner..], gated);
        }
        layer.down.add(self.isa, &gated, rows);
    }

    /// Each row at a mean square of 1, times `weights`.
    fn normalised(&self, rows: &[f32], weights: &[f32]) -> Vec<f32> {
        let mut out = Vec::with_capacity(rows.len());
        for row in rows.chunks_exact(weights.len()) {
            let scale = (dot(self.isa, row, row) / row.len() as f32 + self.shape.epsilon).sqrt().recip();
            out.extend(row.iter().zip(weights).map(|(value, weight)| value * scale * weight));
        }
        out
    }
}
