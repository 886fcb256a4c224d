//! The weights in the form that the fused kernels read, made once and then mapped from the cache.
//!
//! The file is the encoder's weights one after the other, with no header: its name holds the layout's version and a
//! digest of the model, and [`Encoder::load`] gives the order. Every part is a multiple of 64 bytes.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;
use candle_core::{DType, Tensor};
use half::f16;
use memmap2::Mmap;
use ragstone_kernels::encoder::Linear;
use ragstone_kernels::{Aligned, Isa};

use super::architecture::Architecture;
use super::cache;
use super::checkpoint::Checkpoint;
use super::encoder::{Encoder, Weights};
use super::error::{LocalModelError, Result};
use super::fused::Fused;

/// Raise this with any change to the file or to `Linear::pack`.
const LAYOUT_VERSION: u32 = 4;

pub(super) enum Packed {
    Mapped(Mmap),
    /// Where there is no cache to write to.
    Owned(Aligned<u8>),
}

pub(super) struct PackedLinear {
    bytes: Range<usize>,
    inputs: usize,
    outputs: usize,
}

impl Packed {
    /// The packed form of the checkpoint at `weights`, and where each part lies in it. `digest` names both inputs.
    pub fn load(isa: Isa, shape: &Architecture, weights: &Path, digest: &str) -> Result<(Self, Encoder<Fused>)> {
        let mut layout = Layout { end: 0, packer: None };
        let encoder = Encoder::load(shape, &mut layout)?;
        let name = format!("{digest}.v{LAYOUT_VERSION}.weights");
        if let Some(mapped) = Self::map(&name, layout.end) {
            return Ok((mapped, encoder));
        }
        let mut packer = Packer { isa, checkpoint: Checkpoint::open(weights)?, bytes: Vec::new() };
        Encoder::load(shape, &mut Layout { end: 0, packer: Some(&mut packer) })?;
        cache::store(&name, |file| file.write_all(&packer.bytes));
        let packed = Self::map(&name, layout.end).unwrap_or_else(|| {
            let mut owned = Aligned::zeroed(packer.bytes.len());
            owned.copy_from_slice(&packer.bytes);
            Self::Owned(owned)
        });
        Ok((packed, encoder))
    }

    fn map(name: &str, length: usize) -> Option<Self> {
        let file = File::open(cache::path(name)?).ok()?;
        // SAFETY: a file of the cache is complete before it gets its name, and is never written again.
        let map = unsafe { Mmap::map(&file) }.ok()?;
        // Every text reads all the weights, and with small pages would miss the address cache thousands of times.
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        (map.len() == length).then_some(Self::Mapped(map))
    }

    pub fn slice<T: Pod>(&self, bytes: &Range<usize>) -> &[T] {
        let all: &[u8] = match self {
            Self::Mapped(map) => map,
            Self::Owned(owned) => owned,
        };
        bytemuck::cast_slice(&all[bytes.clone()])
    }

    pub fn linear(&self, layer: &PackedLinear) -> Linear<'_> {
        Linear::view(self.slice(&layer.bytes), layer.inputs, layer.outputs)
    }
}

/// Gives each part its place and, with a packer, its content.
struct Layout<'a> {
    end: usize,
    packer: Option<&'a mut Packer>,
}

struct Packer {
    isa: Isa,
    checkpoint: Checkpoint,
    bytes: Vec<u8>,
}

impl Layout<'_> {
    fn place(&mut self, length: usize, pack: impl FnOnce(&mut Packer) -> Result<()>) -> Result<Range<usize>> {
        self.packer.as_deref_mut().map(pack).transpose()?;
        let start = self.end;
        self.end = start.saturating_add(length);
        Ok(start..self.end)
    }
}

impl Weights<Fused> for Layout<'_> {
    fn table(&mut self, name: &str, rows: usize, width: usize) -> Result<Range<usize>> {
        self.place(rows * width * size_of::<f16>(), |packer| {
            let table = packer.checkpoint.tensor(name, (rows, width))?.to_dtype(DType::F16)?;
            Ok(table.write_bytes(&mut packer.bytes)?)
        })
    }

    fn linear(&mut self, names: &[String], inputs: usize, outputs: usize) -> Result<PackedLinear> {
        let all_outputs = outputs * names.len();
        let bytes = self.place(Linear::packed_bytes(inputs, all_outputs), |packer| {
            let (weights, bias) = packer.checkpoint.linear(names, inputs, outputs)?;
            packer.bytes.extend_from_slice(&Linear::pack(packer.isa, &finite(&weights)?, &finite(&bias)?));
            Ok(())
        })?;
        Ok(PackedLinear { bytes, inputs, outputs: all_outputs })
    }

    fn norm(&mut self, name: &str, width: usize) -> Result<Range<usize>> {
        self.place(2 * width * size_of::<f32>(), |packer| {
            let (weight, bias) = packer.checkpoint.norm(name, width)?;
            packer.bytes.extend_from_slice(bytemuck::cast_slice(&[finite(&weight)?, finite(&bias)?].concat()));
            Ok(())
        })
    }
}

/// Quantisation would turn a NaN into an ordinary byte, and so into vectors that look right.
fn finite(tensor: &Tensor) -> Result<Vec<f32>> {
    let values = tensor.flatten_all()?.to_vec1::<f32>()?;
    if values.iter().all(|value| value.is_finite()) { Ok(values) } else { Err(LocalModelError::NotFinite) }
}
