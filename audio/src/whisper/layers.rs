//! The layers of the encoder, on the kernels.

use ragstone_kernels::decoder::{self, KeyValues, Precision};
use ragstone_kernels::encoder::{Attention, Epilogue, Linear, Quantized, apply_gelu};
use ragstone_kernels::{Aligned, Isa};
use rayon::prelude::*;

use super::checkpoint::{Checkpoint, Dense, HEAD, Result, STATES};

/// The rows that pass a layer at once, so that their wide form stays in the second-level cache.
pub(super) const ROWS: usize = 60;
/// The queries that attend at once in floats: one tile of the product.
const QUERIES: usize = 6;
/// The rows that a convolution reads for each that it writes.
const TAPS: usize = 3;

/// A linear layer that multiplies bytes.
pub(super) struct Packed {
    bytes: Aligned<u8>,
    inputs: usize,
    pub outputs: usize,
}

impl Packed {
    pub fn new(isa: Isa, layer: &Dense) -> Self {
        let bytes = Linear::pack(isa, &layer.weights, &layer.bias);
        Self { bytes, inputs: layer.inputs(), outputs: layer.bias.len() }
    }

    pub fn view(&self) -> Linear<'_> {
        Linear::view(&self.bytes, self.inputs, self.outputs)
    }
}

/// Self-attention: a layer for the queries, keys and values of each head, and one for the output.
pub(super) enum SelfAttention {
    /// For the first block, whose rounding would cause more error than that of all other layers together.
    Floats(Vec<decoder::Linear>, decoder::Linear),
    Bytes(Vec<Packed>, Packed),
}

impl SelfAttention {
    pub fn load(checkpoint: &Checkpoint, name: &str, is_first: bool) -> Result<Self> {
        let (heads, output) = (checkpoint.by_head(name, &["q", "k", "v"])?, checkpoint.projection(name, "out")?);
        let floats = |layer: &Dense| layer.panels(Precision::Sixteen);
        let bytes = |layer: &Dense| Packed::new(checkpoint.isa, layer);
        Ok(match is_first {
            true => Self::Floats(heads.iter().map(floats).collect(), floats(&output)),
            false => Self::Bytes(heads.iter().map(bytes).collect(), bytes(&output)),
        })
    }

    /// For each head, the context of each of the `states`.
    pub fn contexts(&self, isa: Isa, states: &[f32]) -> Vec<Aligned<f32>> {
        match self {
            Self::Floats(heads, _) => heads.par_iter().map(|head| attend(isa, &head.apply(isa, states))).collect(),
            Self::Bytes(heads, _) => {
                let mut input = Quantized::default();
                input.fill(isa, states, states.len() / STATES);
                let contexts = heads.par_iter().map_init(Attention::default, |attention, head| {
                    let mut context = Aligned::zeroed(STATES * HEAD);
                    attention.apply(isa, &input, head.view().thirds(), HEAD, &[STATES], &mut context);
                    context
                });
                contexts.collect()
            }
        }
    }

    /// Adds its output for some rows of contexts to `states`.
    pub fn add(&self, isa: Isa, contexts: &[f32], scratch: &mut Quantized, states: &mut [f32]) {
        match self {
            Self::Floats(_, output) => output.add(isa, contexts, states),
            Self::Bytes(_, output) => {
                scratch.fill(isa, contexts, output.inputs);
                output.view().apply(isa, scratch, Epilogue::Add, states);
            }
        }
    }
}

/// One head in floats. Each of `rows` is a query, a key and a value.
fn attend(isa: Isa, rows: &[f32]) -> Aligned<f32> {
    let (mut head, mut context, mut scratch) =
        (KeyValues::new(HEAD), Aligned::zeroed(STATES * HEAD), Aligned::default());
    let mut queries = Vec::with_capacity(STATES * HEAD);
    for (position, [query, key, value]) in rows.as_chunks::<HEAD>().0.as_chunks().0.iter().enumerate() {
        queries.extend_from_slice(query);
        head.set(position, key, value);
    }
    for (queries, context) in queries.chunks(QUERIES * HEAD).zip(context.chunks_mut(QUERIES * HEAD)) {
        head.attend(isa, queries, STATES, &mut scratch, context);
    }
    context
}

/// A linear layer over three neighbouring rows, with a GELU. It stays in floats: a picture has more range than bytes.
pub(super) struct Convolution {
    layer: decoder::Linear,
    channels: usize,
    /// Those of the three rows, and zeros up to a whole block.
    inputs: usize,
    stride: usize,
}

impl Convolution {
    pub fn load(checkpoint: &Checkpoint, name: &str, channels: usize, stride: usize) -> Result<Self> {
        let (outputs, inputs) = (checkpoint.shape.width, (TAPS * channels).next_multiple_of(decoder::BLOCK));
        let stored = checkpoint.floats(&format!("{name}.weight"), &[outputs, channels, TAPS])?;
        let mut weights = vec![0.0; outputs * inputs];
        for (row, stored) in weights.chunks_exact_mut(inputs).zip(stored.chunks_exact(TAPS * channels)) {
            stored.iter().enumerate().for_each(|(at, weight)| row[at % TAPS * channels + at / TAPS] = *weight);
        }
        let dense = Dense { weights, bias: checkpoint.floats(&format!("{name}.bias"), &[outputs])? };
        Ok(Self { layer: dense.panels(Precision::Sixteen), channels, inputs, stride })
    }

    pub fn apply(&self, isa: Isa, rows: &[f32]) -> Aligned<f32> {
        let Self { layer, channels, inputs, stride } = self;
        let mut out = Aligned::zeroed(rows.len() / channels / stride * layer.outputs());
        out.par_chunks_mut(ROWS * layer.outputs()).enumerate().for_each(|(part, out)| {
            let mut patches = vec![0.0; out.len() / layer.outputs() * inputs];
            for (row, patch) in patches.chunks_exact_mut(*inputs).enumerate() {
                let middle = (part * ROWS + row) * stride;
                let near = &rows[middle.saturating_sub(1) * channels..rows.len().min((middle + 2) * channels)];
                patch[if middle == 0 { *channels } else { 0 }..][..near.len()].copy_from_slice(near);
            }
            layer.add(isa, &patches, out);
            apply_gelu(isa, out);
        });
        out
    }
}
