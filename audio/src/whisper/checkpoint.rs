//! A Whisper model's shape and weights, as Hugging Face's libraries save them.

use std::path::Path;

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Tensor};
use ragstone_kernels::decoder::{Block, Linear, PANEL_OUTPUTS, Panel, Precision};
use ragstone_kernels::encoder::{BLOCK, layer_norm};
use ragstone_kernels::{Isa, IsaError};
use ragstone_support::hub::FilesError;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

/// The width of an attention head, in every size of Whisper.
pub(super) const HEAD: usize = 64;
/// The states that the encoder makes of 30 s.
pub(super) const STATES: usize = 1500;

pub(super) type Result<T> = std::result::Result<T, WhisperError>;

#[derive(Debug, thiserror::Error)]
pub(super) enum WhisperError {
    #[error(transparent)]
    Files(#[from] FilesError),
    #[error(transparent)]
    Isa(#[from] IsaError),
    #[error("it is not a Whisper model of a usual shape; choose one such as openai/whisper-base")]
    Architecture,
    #[error("its `{0}` is missing or damaged; delete the model and fetch it again")]
    Part(String),
}

/// The part of `config.json` that gives the sizes.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Shape {
    #[serde(rename = "d_model")]
    pub width: usize,
    #[serde(rename = "num_mel_bins")]
    pub bands: usize,
    #[serde(rename = "vocab_size")]
    pub vocabulary: usize,
    #[serde(rename = "max_target_positions")]
    pub longest: usize,
    pub encoder_layers: usize,
    pub decoder_layers: usize,
}

impl Shape {
    pub fn of_config(config: &Value) -> Result<Self> {
        let shape = Self::deserialize(config).map_err(|_| WhisperError::Architecture)?;
        let is_usual = config["model_type"] == "whisper"
            && config["activation_function"] == "gelu"
            && config["scale_embedding"] != true
            && ["encoder_attention_heads", "decoder_attention_heads"].iter().all(|key| config[key] == shape.heads())
            && shape.width.is_multiple_of(BLOCK)
            && shape.width * shape.bands > 0
            && shape.longest >= 8;
        is_usual.then_some(shape).ok_or(WhisperError::Architecture)
    }

    pub fn heads(&self) -> usize {
        self.width / HEAD
    }
}

pub(super) struct Checkpoint {
    tensors: MmapedSafetensors,
    pub shape: Shape,
    pub isa: Isa,
}

/// A linear layer as floats: a row of weights and a bias for each output.
#[derive(Default)]
pub(super) struct Dense {
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

pub(super) struct Norm {
    weight: Vec<f32>,
    bias: Vec<f32>,
}

impl Checkpoint {
    pub fn open(path: &Path, shape: Shape) -> Result<Self> {
        // SAFETY: a model's files are written once and then only replaced, never changed in place.
        let tensors = unsafe { MmapedSafetensors::new(path) }.map_err(FilesError::unreadable(path))?;
        Ok(Self { tensors, shape, isa: Isa::configured()? })
    }

    /// A tensor of this shape.
    pub fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.rows(name, shape, 0..shape[0])
    }

    /// The word embeddings, which are also the last layer. They are read a panel at a time, since they are large.
    pub fn words(&self, precision: Precision) -> Result<Linear> {
        let Shape { vocabulary, width, .. } = self.shape;
        let panels = (0..vocabulary).into_par_iter().step_by(PANEL_OUTPUTS).map(|first| {
            let rows = first..vocabulary.min(first + PANEL_OUTPUTS);
            Ok(panel(&self.rows("decoder.embed_tokens.weight", &[vocabulary, width], rows)?, width, precision))
        });
        let mut layer = Linear::new(width);
        layer.extend(panels.collect::<Result<_>>()?, &[]);
        Ok(layer)
    }

    pub fn dense(&self, name: &str, inputs: usize, outputs: usize) -> Result<Dense> {
        let weights = self.floats(&format!("{name}.weight"), &[outputs, inputs])?;
        // A bias on keys would change no attention, so there is none.
        let is_key = name.ends_with("k_proj");
        let bias = if is_key { vec![0.0; outputs] } else { self.floats(&format!("{name}.bias"), &[outputs])? };
        Ok(Dense { weights, bias })
    }

    /// One of the four layers of an attention: `q`, `k`, `v` or `out`.
    pub fn projection(&self, attention: &str, part: &str) -> Result<Dense> {
        self.dense(&format!("{attention}.{part}_proj"), self.shape.width, self.shape.width)
    }

    /// For each head, one layer with its share of each of these projections.
    pub fn by_head(&self, attention: &str, parts: &[&str]) -> Result<Vec<Dense>> {
        let mut heads = Vec::from_iter((0..self.shape.heads()).map(|_| Dense::default()));
        for part in parts {
            let Dense { weights, bias } = self.projection(attention, part)?;
            let shares = weights.chunks(HEAD * self.shape.width).zip(bias.chunks(HEAD));
            for (head, (weights, bias)) in heads.iter_mut().zip(shares) {
                head.weights.extend(weights);
                head.bias.extend(bias);
            }
        }
        Ok(heads)
    }

    /// The two feed-forward layers of a block.
    pub fn feed_forward(&self, block: &str) -> Result<[Dense; 2]> {
        let (width, wide) = (self.shape.width, 4 * self.shape.width);
        Ok([self.dense(&format!("{block}.fc1"), width, wide)?, self.dense(&format!("{block}.fc2"), wide, width)?])
    }

    pub fn norm(&self, name: &str) -> Result<Norm> {
        let part = |part| self.floats(&format!("{name}.{part}"), &[self.shape.width]);
        Ok(Norm { weight: part("weight")?, bias: part("bias")? })
    }

    fn rows(&self, name: &str, shape: &[usize], rows: std::ops::Range<usize>) -> Result<Vec<f32>> {
        let read = || {
            let view = self.tensors.get(&format!("model.{name}")).ok().filter(|view| view.shape() == shape)?;
            let (kind, row) = (DType::try_from(view.dtype()).ok()?, view.data().len() / shape[0]);
            let bytes = &view.data()[rows.start * row..rows.end * row];
            let tensor = Tensor::from_raw_buffer(bytes, kind, &[bytes.len() / kind.size_in_bytes()], &Device::Cpu);
            tensor.and_then(|tensor| tensor.to_dtype(DType::F32)?.to_vec1::<f32>()).ok()
        };
        // Quantisation would turn a NaN into an ordinary byte.
        let is_finite = |values: &Vec<f32>| values.iter().fold(true, |all, value| all & value.is_finite());
        read().filter(is_finite).ok_or_else(|| WhisperError::Part(name.to_owned()))
    }
}

impl Dense {
    pub fn inputs(&self) -> usize {
        self.weights.len() / self.bias.len()
    }

    /// With the outputs of `other` after its own.
    pub fn and(mut self, other: Self) -> Self {
        self.weights.extend(other.weights);
        self.bias.extend(other.bias);
        self
    }

    /// For the kernels that leave the input as precise as it is.
    pub fn panels(&self, precision: Precision) -> Linear {
        let (inputs, mut layer) = (self.inputs(), Linear::new(self.inputs()));
        let panels = self.weights.par_chunks(PANEL_OUTPUTS * inputs).map(|rows| panel(rows, inputs, precision));
        layer.extend(panels.collect(), &self.bias);
        layer
    }
}

fn panel(rows: &[f32], inputs: usize, precision: Precision) -> Panel {
    let blocks = Vec::from_iter(rows.as_chunks().0.iter().map(|values| Block::nearest(values, precision)));
    Panel::pack(&blocks, inputs, precision)
}

impl Norm {
    pub fn apply(&self, isa: Isa, rows: &mut [f32]) {
        layer_norm(isa, rows, &self.weight, &self.bias, 1e-5);
    }

    /// The normalised copy of `rows`.
    pub fn of(&self, isa: Isa, rows: &[f32]) -> Vec<f32> {
        let mut rows = rows.to_vec();
        self.apply(isa, &mut rows);
        rows
    }
}
