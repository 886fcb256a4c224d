//! The half of Whisper that writes, a token at a time.

use ragstone_kernels::decoder::{KeyValues, Linear, Memory, Precision};
use ragstone_kernels::encoder::apply_gelu;
use ragstone_kernels::{Aligned, Isa};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::checkpoint::{Checkpoint, HEAD, Norm, Result, STATES, Shape};

/// Reading the weights is what a token costs.
const PRECISION: Precision = Precision::Eight;

pub(super) struct Decoder {
    isa: Isa,
    shape: Shape,
    words: Linear,
    positions: Vec<f32>,
    blocks: Vec<Block>,
    norm: Norm,
}

struct Block {
    /// To the tokens so far. Its projection gives queries, keys and values.
    own: Attention,
    /// To the sound. Its projection gives queries alone.
    cross: Attention,
    /// Its heads that follow the speech as it is written.
    following: Vec<usize>,
    norm: Norm,
    up: Linear,
    down: Linear,
}

struct Attention {
    norm: Norm,
    projection: Linear,
    output: Linear,
}

/// The writing of one stretch.
pub(super) struct Writing<'a> {
    decoder: &'a Decoder,
    /// For each head of each block.
    sound: Vec<Memory>,
    tokens: Vec<KeyValues>,
    /// The tokens that it has read. Lowering it takes the later ones back.
    pub length: usize,
    state: Vec<f32>,
    /// Each head's weights in the latest attention.
    weights: Vec<Aligned<f32>>,
    focus: Vec<f32>,
}

impl Decoder {
    pub fn load(checkpoint: &Checkpoint, generation: &Value) -> Result<Self> {
        let shape = checkpoint.shape;
        // A list that is missing, or is that of a deeper model, gives way to all heads of the later blocks.
        let listed = Vec::<[usize; 2]>::deserialize(&generation["alignment_heads"])
            .ok()
            .filter(|listed| !listed.is_empty() && listed.iter().all(|[block, _]| *block < shape.decoder_layers));
        let follows = |block, head| match &listed {
            Some(listed) => listed.contains(&[block, head]),
            None => block >= shape.decoder_layers / 2,
        };
        let attention = |name: String, more: &[&str]| -> Result<Attention> {
            let mut projection = checkpoint.projection(&name, "q")?;
            for part in more {
                projection = projection.and(checkpoint.projection(&name, part)?);
            }
            Ok(Attention {
                norm: checkpoint.norm(&format!("{name}_layer_norm"))?,
                projection: projection.panels(PRECISION),
                output: checkpoint.projection(&name, "out")?.panels(PRECISION),
            })
        };
        let blocks = (0..shape.decoder_layers).into_par_iter().map(|number| {
            let block = format!("decoder.layers.{number}");
            let [up, down] = checkpoint.feed_forward(&block)?.map(|layer| layer.panels(PRECISION));
            Ok(Block {
                own: attention(format!("{block}.self_attn"), &["k", "v"])?,
                cross: attention(format!("{block}.encoder_attn"), &[])?,
                following: (0..shape.heads()).filter(|&head| follows(number, head)).collect(),
                norm: checkpoint.norm(&format!("{block}.final_layer_norm"))?,
                up,
                down,
            })
        });
        Ok(Self {
            isa: checkpoint.isa,
            shape,
            words: checkpoint.words(PRECISION)?,
            positions: checkpoint.floats("decoder.embed_positions.weight", &[shape.longest, shape.width])?,
            blocks: blocks.collect::<Result<_>>()?,
            norm: checkpoint.norm("decoder.layer_norm")?,
        })
    }

    /// `sound` is what the encoder has made of a stretch.
    pub fn start(&self, sound: Vec<Memory>) -> Writing<'_> {
        let tokens = vec![KeyValues::new(HEAD); sound.len()];
        let (state, weights) = (vec![0.0; self.shape.width], vec![Aligned::default(); self.shape.heads()]);
        Writing { decoder: self, sound, tokens, length: 0, state, weights, focus: vec![0.0; STATES] }
    }
}

impl Writing<'_> {
    pub fn is_full(&self) -> bool {
        self.length == self.decoder.shape.longest
    }

    /// Takes the next token, unless it is full.
    pub fn read(&mut self, token: usize) {
        let Decoder { isa, shape, words, positions, blocks, .. } = self.decoder;
        let (isa, width, state) = (*isa, shape.width, &mut self.state);
        words.row(token, state);
        state.iter_mut().zip(&positions[self.length * width..]).for_each(|(state, position)| *state += position);
        self.focus.fill(0.0);
        let memories = self.tokens.chunks_mut(shape.heads()).zip(self.sound.chunks(shape.heads()));
        for (block, (tokens, sound)) in blocks.iter().zip(memories) {
            let projected = block.own.project(isa, state);
            for (head, memory) in tokens.iter_mut().enumerate() {
                let [key, value] = [1, 2].map(|part| &projected[part * width + head * HEAD..][..HEAD]);
                memory.set(self.length, key, value);
            }
            let length = self.length + 1;
            block.own.attend(isa, &projected, &mut self.weights, state, |head, query, weights, out| {
                tokens[head].attend(isa, query, length, weights, out);
            });
            let queries = block.cross.project(isa, state);
            block.cross.attend(isa, &queries, &mut self.weights, state, |head, query, weights, out| {
                sound[head].attend(isa, query, weights, out);
            });
            for &head in &block.following {
                self.focus.iter_mut().zip(&*self.weights[head]).for_each(|(focus, weight)| *focus += weight);
            }
            let mut wide = block.up.apply(isa, &block.norm.of(isa, state));
            apply_gelu(isa, &mut wide);
            block.down.add(isa, &wide, state);
        }
        self.length += 1;
    }

    /// How much it listens to each state of the sound for the next token.
    pub fn focus(&self) -> &[f32] {
        &self.focus
    }

    /// For each token of the vocabulary, the logarithm of its odds of coming next.
    pub fn scores(&self) -> Aligned<f32> {
        let Decoder { isa, shape, words, norm, .. } = self.decoder;
        let mut scores = words.apply(*isa, &norm.of(*isa, &self.state));
        scores.resized(shape.vocabulary);
        scores
    }
}

impl Attention {
    fn project(&self, isa: Isa, state: &[f32]) -> Aligned<f32> {
        self.projection.apply(isa, &self.norm.of(isa, state))
    }

    /// Adds its output to `state`. `head` is given a head's number, query and weights, and writes its context.
    fn attend(
        &self,
        isa: Isa,
        queries: &[f32],
        weights: &mut [Aligned<f32>],
        state: &mut [f32],
        head: impl Fn(usize, &[f32], &mut Aligned<f32>, &mut [f32]) + Sync,
    ) {
        let mut context = vec![0.0; state.len()];
        let heads = context.par_chunks_mut(HEAD).zip(weights).enumerate();
        heads.for_each(|(number, (out, weights))| head(number, &queries[number * HEAD..][..HEAD], weights, out));
        self.output.add(isa, &context, state);
    }
}
