//! Linear layers with 8-bit weights.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::functions::gelu;
use super::{BLOCK, Quantized};
use crate::matmul::{PANEL, PairedBytes, multiply_rows};
use crate::simd::{Floats, Kernel, LANES, PAIR_LIMIT, Simd, Words};
use crate::{Aligned, Isa};

/// What turns the integer sums of 16 outputs into floats.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Outputs {
    /// The value of one unit of an output's weights.
    step: Floats,
    /// The sum of its weights, which meets the offset of the input's bytes.
    total: Floats,
    bias: Floats,
}

/// What [`Linear::apply`] does with each result.
#[derive(Clone, Copy, Debug)]
pub enum Epilogue {
    /// Writes it.
    Store,
    /// Writes its GELU.
    Gelu,
    /// Adds it to what the output holds.
    Add,
}

/// A view of packed weights and their bias. The packed form is the same for every instruction set.
#[derive(Clone, Copy)]
pub struct Linear<'a> {
    strips: &'a [Words],
    outputs: &'a [Outputs],
    /// The words of one input row.
    depth: usize,
}

impl<'a> Linear<'a> {
    /// The size of the packed form, a multiple of 64.
    pub fn packed_bytes(inputs: usize, outputs: usize) -> usize {
        inputs * outputs + outputs / LANES * size_of::<Outputs>()
    }

    /// Packs `weights`, a row of inputs for each output as PyTorch stores them.
    ///
    /// # Panics
    /// Unless the numbers of inputs and outputs are multiples of [`BLOCK`].
    pub fn pack(isa: Isa, weights: &[f32], bias: &[f32]) -> Aligned<u8> {
        let inputs = weights.len() / bias.len();
        assert!(inputs.is_multiple_of(BLOCK) && bias.len().is_multiple_of(BLOCK), "a width that is not whole blocks");
        let mut rows = Quantized::default();
        rows.fill_centred(isa, weights, inputs, &[]);
        let widenings = Vec::from_iter(bytemuck::cast_slice(&rows.words).chunks_exact(inputs / 8).map(widening));
        rows.fill_centred(isa, weights, inputs, &widenings);

        let mut packed = Aligned::<u8>::zeroed(Self::packed_bytes(inputs, bias.len()));
        let (strips, outputs) = packed.split_at_mut(weights.len());
        let strips: &mut [[[i8; 4]; LANES]] = bytemuck::cast_slice_mut(strips);
        let outputs: &mut [Outputs] = bytemuck::cast_slice_mut(outputs);
        let depth = inputs / 4;
        for (output, row) in bytemuck::cast_slice::<_, [u8; 4]>(&rows.words).chunks_exact(depth).enumerate() {
            let (strip, lane) = (output / LANES, output % LANES);
            let mut total = 0;
            for (vector, word) in strips[strip * depth..].iter_mut().zip(row) {
                vector[lane] = word.map(|byte| (byte ^ 0x80).cast_signed());
                total += vector[lane].map(i32::from).iter().sum::<i32>();
            }
            // Rotating both sides multiplied the product by the size of a block.
            let step = rows.scales[output].step / BLOCK as f32;
            let outputs = &mut outputs[strip];
            (outputs.step[lane], outputs.total[lane], outputs.bias[lane]) = (step, step * total as f32, bias[output]);
        }
        packed
    }

    /// Views what [`pack`](Self::pack) gave. It is fastest when `packed` starts on a cache line.
    ///
    /// # Panics
    /// If `packed` is misaligned for `f32`, or not of the size for this shape.
    pub fn view(packed: &'a [u8], inputs: usize, outputs: usize) -> Self {
        assert_eq!(packed.len(), Self::packed_bytes(inputs, outputs), "packed weights of another shape");
        let (strips, outputs) = packed.split_at(inputs * outputs);
        Self { strips: bytemuck::cast_slice(strips), outputs: bytemuck::cast_slice(outputs), depth: inputs / 4 }
    }

    /// The width of an input row.
    pub fn inputs(&self) -> usize {
        self.depth * 4
    }

    /// The width of an output row.
    pub fn outputs(&self) -> usize {
        self.outputs.len() * LANES
    }

    /// The layer that gives only these outputs, which are whole blocks.
    pub(super) fn select(&self, outputs: Range<usize>) -> Self {
        let (start, end) = (outputs.start / LANES, outputs.end / LANES);
        Self { strips: &self.strips[start * self.depth..end * self.depth], outputs: &self.outputs[start..end], ..*self }
    }

    /// Computes a row of `out` for each row of `input`.
    ///
    /// # Panics
    /// If the shapes do not agree.
    pub fn apply(&self, isa: Isa, input: &Quantized, epilogue: Epilogue, out: &mut [f32]) {
        let rows = input.scales.len();
        assert_eq!((input.words.len() * LANES, out.len()), (rows * self.depth, rows * self.outputs()));
        let (layer, out) = (*self, bytemuck::cast_slice_mut(out));
        match epilogue {
            Epilogue::Store => isa.run(Apply::<false, false> { layer, input, out }),
            Epilogue::Gelu => isa.run(Apply::<true, false> { layer, input, out }),
            Epilogue::Add => isa.run(Apply::<false, true> { layer, input, out }),
        }
    }
}

/// By how much a row's step must grow for its bytes to be multiplied in pairs. Mostly it need not.
fn widening(row: &[[u8; 8]]) -> f32 {
    let sums =
        row.iter().flat_map(|bytes| [0, 2].map(|at| [at, at + 1, at + 4, at + 5].map(|at| i32::from(bytes[at]) - 128)));
    let most =
        sums.flat_map(|four| [1, -1].map(|sign| four.iter().map(|byte| (sign * byte).max(0)).sum::<i32>())).max();
    // Each rounding moves a sum of four by up to 2.
    most.filter(|most| *most > PAIR_LIMIT).map_or(1.0, |most| (most + 3) as f32 / (PAIR_LIMIT - 2) as f32)
}

struct Apply<'a, const GELU: bool, const ADD: bool> {
    layer: Linear<'a>,
    input: &'a Quantized,
    out: &'a mut [Floats],
}

impl<const GELU: bool, const ADD: bool> Kernel for Apply<'_, GELU, ADD> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { layer: Linear { strips, outputs, depth }, input, out } = self;
        let scales = &input.scales[..];
        multiply_rows::<S, PairedBytes>(
            simd,
            bytemuck::cast_slice(&input.words),
            strips,
            depth,
            #[inline(always)]
            |row, first, sums| {
                let (low, row_step) = (simd.splat(scales[row].low), simd.splat(scales[row].step));
                let mut values = [simd.splat(0.0); PANEL];
                let values = &mut values[..sums.len()];
                for ((value, sums), Outputs { step, total, bias }) in
                    values.iter_mut().zip(sums).zip(&outputs[first..][..sums.len()])
                {
                    let offset = simd.mul_add(low, simd.load(total), simd.load(bias));
                    *value = simd.mul_add(simd.to_float(*sums), simd.mul(row_step, simd.load(step)), offset);
                }
                if GELU {
                    gelu(simd, values);
                }
                for (out, value) in out[row * outputs.len() + first..][..sums.len()].iter_mut().zip(values) {
                    *out = simd.floats(if ADD { simd.add(*value, simd.load(out)) } else { *value });
                }
            },
        );
    }
}
