//! An encoder on its device: cuts texts into batches and spreads them over the cores.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use ragstone_kernels::Isa;
use rayon::prelude::*;

use super::architecture::Architecture;
use super::checkpoint::Checkpoint;
#[cfg(feature = "cuda")]
use super::cuda;
use super::encoder::{Encoder, Pooling, Sequence};
use super::error::{LocalModelError, Result};
use super::fused::Fused;
use super::gathering::Gathering;
use super::packed::Packed;
use super::pair::Pair;
use super::pool::Pool;
use super::tensors::{Tensors, Upload};
use super::{Device, LocalSettings, cache};

/// Enough tokens to make good use of each weight that a core reads, and few enough for its second-level cache.
const CPU_BATCH_TOKENS: usize = 256;
/// Enough to fill a large GPU, and few enough that a small one holds the attention scores.
const GPU_BATCH_TOKENS: usize = 16_384;

pub(super) struct Transformer {
    shape: Architecture,
    runner: Runner,
    batch_tokens: usize,
    /// A hash of the shape and the weights.
    pub digest: blake3::Hash,
}

#[allow(clippy::large_enum_variant, reason = "there is one for each model")]
enum Runner {
    Fused {
        encoder: Encoder<Fused>,
        isa: Isa,
        weights: Arc<Packed>,
        backends: Pool<Fused>,
        pair: Pair,
        gathering: Gathering,
    },
    Tensors {
        encoder: Encoder<Tensors>,
        backend: Tensors,
    },
    /// One batch at a time fills a GPU, and cuBLAS has one working memory for all threads.
    Gpu {
        encoder: Encoder<Tensors>,
        backend: Mutex<Tensors>,
    },
    #[cfg(feature = "cuda")]
    Cuda {
        encoder: Encoder<cuda::Cuda>,
        backend: Mutex<cuda::Cuda>,
    },
}

impl Runner {
    /// With the tokens of a batch.
    fn on_device(device: &candle_core::Device, shape: &Architecture, checkpoint: Checkpoint) -> Result<(Self, usize)> {
        #[cfg(feature = "cuda")]
        if let Some(backend) = cuda::Cuda::new(device, shape) {
            let encoder = Encoder::load(shape, &mut cuda::Upload(device, checkpoint))?;
            // It stores no scores.
            return Ok((Self::Cuda { encoder, backend: backend.into() }, 4 * GPU_BATCH_TOKENS));
        }
        let backend = Tensors::new(device.clone(), shape.clone());
        let encoder = Encoder::load(shape, &mut Upload(&backend, checkpoint))?;
        Ok(match device.is_cpu() {
            true => (Self::Tensors { encoder, backend }, CPU_BATCH_TOKENS),
            false => (Self::Gpu { encoder, backend: backend.into() }, GPU_BATCH_TOKENS),
        })
    }
}

impl Transformer {
    pub fn load(shape: &Architecture, weights: &Path, settings: &LocalSettings) -> Result<Self> {
        let device = settings.device.open()?;
        let digest = blake3::hash(format!("{} {}", cache::file_hash(weights)?, shape.identity()).as_bytes());
        let (runner, batch_tokens) = if settings.device == Device::Cpu && shape.fits_kernels() {
            let isa = settings.simd.as_deref().map_or_else(Isa::configured, str::parse)?;
            let (weights, encoder) = Packed::load(isa, shape, weights, &digest.to_hex()[..32])?;
            let (backends, pair) = Default::default();
            let gathering = Gathering::new(thread::available_parallelism().map_or(1, usize::from), CPU_BATCH_TOKENS);
            (Runner::Fused { encoder, isa, weights: Arc::new(weights), backends, pair, gathering }, CPU_BATCH_TOKENS)
        } else {
            Runner::on_device(&device, shape, Checkpoint::open(weights)?)?
        };
        // Each thread has a stream of its own, and the others must find the weights there.
        device.synchronize()?;
        Ok(Self { shape: shape.clone(), runner, batch_tokens, digest })
    }

    /// One pooled row for each sequence, in order. No sequence is empty or longer than the model's positions, and a
    /// model always has the same `pooling`.
    pub fn run(&self, sequences: &[Sequence], pooling: Pooling) -> Result<Vec<f32>> {
        // Longest first: neighbours need little padding, and the cores finish together on the short ones.
        let mut order: Vec<_> = sequences.iter().enumerate().collect();
        order.sort_by_key(|(_, sequence)| Reverse(sequence.ids.len()));
        let batches = self.batches(&order);
        let run = |batch: &&[(usize, &Sequence)]| {
            let batch: Vec<_> = batch.iter().map(|&(_, sequence)| sequence).collect();
            match (&self.runner, sequences) {
                (Runner::Fused { gathering, .. }, [only]) => gathering.run(only, |batch| self.forward(batch, pooling)),
                _ => self.forward(&batch, pooling),
            }
        };
        let results: Vec<_> = if self.batch_tokens > CPU_BATCH_TOKENS || batches.len() == 1 {
            batches.iter().map(run).collect::<Result<_>>()?
        } else {
            batches.par_iter().with_max_len(1).map(run).collect::<Result<_>>()?
        };

        let width = self.shape.hidden_size;
        let mut pooled = vec![0.0; sequences.len() * width];
        for ((at, _), row) in order.iter().zip(results.iter().flat_map(|rows| rows.chunks_exact(width))) {
            pooled[at * width..][..width].copy_from_slice(row);
        }
        if pooled.iter().all(|value| value.is_finite()) { Ok(pooled) } else { Err(LocalModelError::NotFinite) }
    }

    fn batches<'a, 's>(&self, mut order: &'a [(usize, &'s Sequence)]) -> Vec<&'a [(usize, &'s Sequence)]> {
        let mut batches = Vec::new();
        while let Some((_, longest)) = order.first() {
            let (batch, rest) = order.split_at((self.batch_tokens / longest.ids.len().max(1)).clamp(1, order.len()));
            batches.push(batch);
            order = rest;
        }
        batches
    }

    fn forward(&self, batch: &[&Sequence], pooling: Pooling) -> Result<Vec<f32>> {
        match &self.runner {
            Runner::Fused { encoder, isa, weights, backends, pair, .. } => backends.with(
                || Fused::new(*isa, weights.clone(), self.shape.clone()),
                |backend| {
                    pair.run(batch.iter().map(|sequence| sequence.ids.len()).sum(), |is_shared| {
                        backend.is_shared = is_shared;
                        encoder.forward(backend, batch, pooling)
                    })
                },
            ),
            Runner::Tensors { encoder, backend } => encoder.forward(&mut backend.clone(), batch, pooling),
            Runner::Gpu { encoder, backend } => encoder.forward(&mut backend.lock(), batch, pooling),
            #[cfg(feature = "cuda")]
            Runner::Cuda { encoder, backend } => encoder.forward(&mut backend.lock(), batch, pooling),
        }
    }
}
