//! The one definition of the BERT encoder, over the operations that a backend provides.

use super::architecture::Architecture;
use super::error::Result;

/// The tokens of one text, or of a pair of texts.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Sequence {
    pub ids: Vec<u32>,
    /// The tokens from here on are of the second token type.
    pub second_type_from: usize,
}

/// How the rows of a sequence become one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pooling {
    Mean = 0,
    First = 1,
    Max = 2,
}

/// The arithmetic of one kind of device. No operation lets one sequence of a batch affect another.
pub(super) trait Backend {
    type Table;
    type Linear;
    type Norm;
    /// A row for each token of a batch.
    type States;

    /// The sum of each token's word, position and type embeddings.
    fn embed(&mut self, batch: &[&Sequence], tables: &Tables<Self::Table>) -> Result<Self::States>;

    fn normalize(&mut self, states: Self::States, norm: &Self::Norm) -> Result<Self::States>;

    /// `states + output(attention(projection(states)))`, where `projection` gives queries, keys and values.
    fn attend(
        &mut self,
        states: Self::States,
        projection: &Self::Linear,
        output: &Self::Linear,
    ) -> Result<Self::States>;

    /// `states + down(gelu(up(states)))`
    fn feed_forward(&mut self, states: Self::States, up: &Self::Linear, down: &Self::Linear) -> Result<Self::States>;

    /// A row for each sequence.
    fn pool(&mut self, states: Self::States, pooling: Pooling) -> Result<Vec<f32>>;
}

/// Gives a backend's form of each named weight.
pub(super) trait Weights<B: Backend> {
    fn table(&mut self, name: &str, rows: usize, width: usize) -> Result<B::Table>;

    /// One layer with the outputs of all the named ones, each of which has `outputs`.
    fn linear(&mut self, names: &[String], inputs: usize, outputs: usize) -> Result<B::Linear>;

    fn norm(&mut self, name: &str, width: usize) -> Result<B::Norm>;
}

pub(super) struct Tables<T> {
    pub words: T,
    pub positions: T,
    pub types: T,
}

struct Layer<B: Backend> {
    projection: B::Linear,
    output: B::Linear,
    attention_norm: B::Norm,
    up: B::Linear,
    down: B::Linear,
    norm: B::Norm,
}

pub(super) struct Encoder<B: Backend> {
    tables: Tables<B::Table>,
    norm: B::Norm,
    layers: Vec<Layer<B>>,
}

impl<B: Backend> Encoder<B> {
    /// Asks for every weight, always in the same order: the order in which a text uses them.
    pub fn load(shape: &Architecture, weights: &mut impl Weights<B>) -> Result<Self> {
        let (width, inner) = (shape.hidden_size, shape.intermediate_size);
        let mut table = |name, rows| weights.table(&format!("embeddings.{name}_embeddings.weight"), rows, width);
        let tables = Tables {
            words: table("word", shape.vocab_size)?,
            positions: table("position", shape.max_position_embeddings)?,
            types: table("token_type", shape.type_vocab_size)?,
        };
        let norm = weights.norm("embeddings.LayerNorm", width)?;
        let layer = |index| {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            let projections = ["attention.self.query", "attention.self.key", "attention.self.value"].map(name);
            Ok(Layer {
                projection: weights.linear(&projections, width, width)?,
                output: weights.linear(&[name("attention.output.dense")], width, width)?,
                attention_norm: weights.norm(&name("attention.output.LayerNorm"), width)?,
                up: weights.linear(&[name("intermediate.dense")], width, inner)?,
                down: weights.linear(&[name("output.dense")], inner, width)?,
                norm: weights.norm(&name("output.LayerNorm"), width)?,
            })
        };
        Ok(Self { tables, norm, layers: (0..shape.num_hidden_layers).map(layer).collect::<Result<_>>()? })
    }

    /// One pooled row for each sequence.
    pub fn forward(&self, backend: &mut B, batch: &[&Sequence], pooling: Pooling) -> Result<Vec<f32>> {
        let mut states = backend.embed(batch, &self.tables)?;
        states = backend.normalize(states, &self.norm)?;
        for layer in &self.layers {
            states = backend.attend(states, &layer.projection, &layer.output)?;
            states = backend.normalize(states, &layer.attention_norm)?;
            states = backend.feed_forward(states, &layer.up, &layer.down)?;
            states = backend.normalize(states, &layer.norm)?;
        }
        backend.pool(states, pooling)
    }
}
