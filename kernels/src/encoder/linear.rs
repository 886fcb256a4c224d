//! Linear layers with 8-bit weights.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::quantize::Scale;
use super::{BLOCK, Quantized};
use crate::grouped::{self, GROUP, GROUP_CENTRE, GROUP_LIMIT, multiply_groups};
use crate::matmul::{Bytes, multiply_rows};
use crate::simd::{Floats, Kernel, LANES, Simd, Words};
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
    /// Adds it to what the output holds.
    Add,
}

/// A view of packed weights and their bias. The packed form is the same for every instruction set.
#[derive(Clone, Copy)]
pub struct Linear<'a> {
    strips: &'a [Words],
    /// One for each group of `strips`. Only a path with 7-bit inputs reads them.
    offsets: &'a [Words],
    outputs: &'a [Outputs],
    /// The words of one input row.
    depth: usize,
}

impl<'a> Linear<'a> {
    /// The size of the packed form, a multiple of 64.
    pub fn packed_bytes(inputs: usize, outputs: usize) -> usize {
        inputs * outputs + inputs * outputs / GROUP + outputs / LANES * size_of::<Outputs>()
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
        let widenings =
            Vec::from_iter(bytemuck::cast_slice(&rows.words).chunks_exact(inputs / 4 / GROUP).map(widening));
        rows.fill_centred(isa, weights, inputs, &widenings);

        let mut packed = Aligned::<u8>::zeroed(Self::packed_bytes(inputs, bias.len()));
        let (strips, rest) = packed.split_at_mut(weights.len());
        let (offsets, outputs) = rest.split_at_mut(weights.len() / GROUP);
        let strips: &mut [[[i8; 4]; LANES]] = bytemuck::cast_slice_mut(strips);
        let offsets: &mut [[[i16; 2]; LANES]] = bytemuck::cast_slice_mut(offsets);
        let outputs: &mut [Outputs] = bytemuck::cast_slice_mut(outputs);
        let depth = inputs / 4;
        for (output, row) in bytemuck::cast_slice::<_, [u8; 4]>(&rows.words).chunks_exact(depth).enumerate() {
            let (strip, lane) = (output / LANES, output % LANES);
            let mut total = 0;
            for (vector, word) in strips[strip * depth..].iter_mut().zip(row) {
                vector[lane] = word.map(|byte| (byte ^ 0x80).cast_signed());
            }
            for (vector, group) in offsets[strip * depth / GROUP..].iter_mut().zip(row.as_chunks().0) {
                let sums = half_sums(group, |weight| weight);
                vector[lane] = grouped::offsets(sums);
                total += sums[0] + sums[1];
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
        let (strips, rest) = packed.split_at(inputs * outputs);
        let (offsets, outputs) = rest.split_at(strips.len() / GROUP);
        let [strips, offsets] = [strips, offsets].map(bytemuck::cast_slice);
        Self { strips, offsets, outputs: bytemuck::cast_slice(outputs), depth: inputs / 4 }
    }

    /// The width of an input row.
    pub fn inputs(&self) -> usize {
        self.depth * 4
    }

    /// The width of an output row.
    pub fn outputs(&self) -> usize {
        self.outputs.len() * LANES
    }

    /// Its first, second and last third of the outputs, as layers.
    pub fn thirds(&self) -> [Self; 3] {
        let third = self.outputs() / 3;
        [0, 1, 2].map(|part| self.select(part * third..(part + 1) * third))
    }

    /// The layer that gives only these outputs, which are whole blocks.
    pub fn select(&self, outputs: Range<usize>) -> Self {
        let (start, end) = (outputs.start / LANES, outputs.end / LANES);
        let (first, last) = (start * self.depth, end * self.depth);
        let (strips, offsets) = (&self.strips[first..last], &self.offsets[first / GROUP..last / GROUP]);
        Self { strips, offsets, outputs: &self.outputs[start..end], ..*self }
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
            Epilogue::Store => isa.run(Apply::<false> { layer, input, out }),
            Epilogue::Add => isa.run(Apply::<true> { layer, input, out }),
        }
    }
}

/// Adds up `each` of the weights in the first halves of a group's words, and of those in the second halves.
fn half_sums(group: &[[u8; 4]; GROUP], each: fn(i32) -> i32) -> [i32; 2] {
    [0, 2].map(|at| group.iter().flat_map(|word| &word[at..at + 2]).map(|byte| each(i32::from(*byte) - 128)).sum())
}

/// By how much a row's step must grow for its bytes to be multiplied in groups. It seldom must.
fn widening(row: &[[[u8; 4]; GROUP]]) -> f32 {
    let most = row.iter().flat_map(|group| half_sums(group, i32::abs)).max();
    // Each rounding moves a sum of eight by up to 4.
    most.filter(|most| *most > GROUP_LIMIT).map_or(1.0, |most| (most + 5) as f32 / (GROUP_LIMIT - 4) as f32)
}

struct Apply<'a, const ADD: bool> {
    layer: Linear<'a>,
    input: &'a Quantized,
    out: &'a mut [Floats],
}

impl<const ADD: bool> Kernel for Apply<'_, ADD> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { layer: Linear { strips, offsets, outputs, depth }, input, out } = self;
        let (scales, rows) = (&input.scales[..], bytemuck::cast_slice(&input.words));
        let finish = inlined(
            #[inline(always)]
            |row, first, sums: &[S::I]| {
                let Scale { low, step } = scales[row];
                let low = if S::SUMS_PAIRS { low + step * f32::from(GROUP_CENTRE) } else { low };
                let (low, row_step) = (simd.splat(low), simd.splat(step));
                let out = &mut out[row * outputs.len() + first..][..sums.len()];
                for ((out, sums), Outputs { step, total, bias }) in
                    out.iter_mut().zip(sums).zip(&outputs[first..][..sums.len()])
                {
                    let offset = simd.mul_add(low, simd.load(total), simd.load(bias));
                    let value = simd.mul_add(simd.to_float(*sums), simd.mul(row_step, simd.load(step)), offset);
                    *out = simd.floats(if ADD { simd.add(value, simd.load(out)) } else { value });
                }
            },
        );
        if S::SUMS_PAIRS {
            multiply_groups(simd, rows, strips, offsets, depth, finish);
        } else {
            multiply_rows(simd, Bytes, rows, strips, depth, finish);
        }
    }
}

/// Only a closure that is an argument may have an attribute.
#[inline(always)]
fn inlined<T, F: FnMut(usize, usize, &[T])>(closure: F) -> F {
    closure
}
