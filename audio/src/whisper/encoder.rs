//! The half of Whisper that listens. Attention is shared out by head, and the rest by row.

use ragstone_kernels::decoder::Memory;
use ragstone_kernels::encoder::{Epilogue, Quantized};
use ragstone_kernels::{Aligned, Isa};
use rayon::prelude::*;

use super::checkpoint::{Checkpoint, Dense, HEAD, Norm, Result, STATES};
use super::layers::{Convolution, Packed, ROWS, SelfAttention};

pub(super) struct Encoder {
    isa: Isa,
    width: usize,
    convolutions: [Convolution; 2],
    positions: Vec<f32>,
    blocks: Vec<Block>,
    norm: Norm,
    /// What makes the keys and values that the decoder attends to, for each head of each of its blocks.
    memories: Vec<Packed>,
}

struct Block {
    attention_norm: Norm,
    attention: SelfAttention,
    norm: Norm,
    up: Packed,
    down: Packed,
}

impl Encoder {
    pub fn load(checkpoint: &Checkpoint) -> Result<Self> {
        let (shape, isa) = (checkpoint.shape, checkpoint.isa);
        let pack = |layer: Dense| Packed::new(isa, &layer);
        let blocks = (0..shape.encoder_layers).into_par_iter().map(|number| {
            let block = format!("encoder.layers.{number}");
            let (attention, [up, down]) = (format!("{block}.self_attn"), checkpoint.feed_forward(&block)?.map(pack));
            Ok(Block {
                attention_norm: checkpoint.norm(&format!("{attention}_layer_norm"))?,
                attention: SelfAttention::load(checkpoint, &attention, number == 0)?,
                norm: checkpoint.norm(&format!("{block}.final_layer_norm"))?,
                up,
                down,
            })
        });
        let mut memories = Vec::new();
        for number in 0..shape.decoder_layers {
            let heads = checkpoint.by_head(&format!("decoder.layers.{number}.encoder_attn"), &["k", "v"])?;
            memories.extend(heads.into_iter().map(pack));
        }
        Ok(Self {
            isa,
            width: shape.width,
            convolutions: [
                Convolution::load(checkpoint, "encoder.conv1", shape.bands, 1)?,
                Convolution::load(checkpoint, "encoder.conv2", shape.width, 2)?,
            ],
            positions: checkpoint.floats("encoder.embed_positions.weight", &[STATES, shape.width])?,
            blocks: blocks.collect::<Result<_>>()?,
            norm: checkpoint.norm("encoder.layer_norm")?,
            memories,
        })
    }

    /// Reads a [picture](super::mel::Mel::picture), and gives what each head of each block of the decoder attends to.
    pub fn listen(&self, picture: &[f32]) -> Vec<Memory> {
        let (isa, width, [first, second]) = (self.isa, self.width, &self.convolutions);
        let mut states = second.apply(isa, &first.apply(isa, picture));
        states.iter_mut().zip(&self.positions).for_each(|(state, position)| *state += position);
        for block in &self.blocks {
            let contexts = block.attention.contexts(isa, &block.attention_norm.of(isa, &states));
            let parts = states.par_chunks_mut(ROWS * width).enumerate();
            parts.for_each_init(<(Quantized, Aligned<f32>)>::default, |(input, scratch), (part, rows)| {
                let joined = scratch.resized(rows.len());
                for (at, head) in joined.chunks_exact_mut(HEAD).enumerate() {
                    let row = part * ROWS + at / contexts.len();
                    head.copy_from_slice(&contexts[at % contexts.len()][row * HEAD..][..HEAD]);
                }
                block.attention.add(isa, joined, input, rows);
                input.fill(isa, &block.norm.of(isa, rows), width);
                let wide = scratch.resized(rows.len() / width * block.up.outputs);
                block.up.view().apply(isa, input, Epilogue::Store, wide);
                input.fill_with_gelu(isa, wide, block.up.outputs);
                block.down.view().apply(isa, input, Epilogue::Add, rows);
            });
        }
        self.norm.apply(isa, &mut states);
        let mut input = Quantized::default();
        input.fill(isa, &states, width);
        let memories = self.memories.par_iter().map_init(Aligned::default, |rows, head| {
            head.view().apply(isa, &input, Epilogue::Store, rows.resized(STATES * 2 * HEAD));
            Memory::new(isa, rows)
        });
        memories.collect()
    }
}
