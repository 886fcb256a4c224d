//! Every path against plain arithmetic in `f64`.

use fastrand::Rng;
use ragstone_kernels::decoder::{BLOCK, Block, KeyValues, Memory, PANEL_OUTPUTS, Panel, Precision, Row, gate};
use ragstone_kernels::{Aligned, Isa};

fn random(rng: &mut Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| 4.0 * rng.f32() - 2.0).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((f64::from(*found) - expected).abs() <= tolerance, "{found} where {expected} is right");
    }
}

#[test]
fn a_panel_holds_its_blocks_and_multiplies_any_number_of_rows() {
    let mut rng = Rng::with_seed(1);
    for (precision, inputs, outputs) in
        [(Precision::Four, 32, 64), (Precision::Eight, 288, 50), (Precision::Sixteen, 576, 64)]
    {
        let values = random(&mut rng, inputs * outputs);
        let mut blocks = Vec::from_iter(values.as_chunks().0.iter().map(|values| Block::nearest(values, precision)));
        let weights = |blocks: &[Block]| -> Vec<f64> {
            blocks
                .iter()
                .flat_map(|block| block.codes.map(|code| f64::from(block.low + block.step * f32::from(code))))
                .collect()
        };
        assert_close(&values, &weights(&blocks), 2.1 / f64::from((1 << precision as u32) - 1) + 1e-6);
        blocks.iter_mut().step_by(3).for_each(|block| (block.step, block.low) = (-block.step, -block.low));
        let (panel, mut held) = (Panel::pack(&blocks, inputs, precision), vec![1.0; inputs * PANEL_OUTPUTS]);
        held.chunks_exact_mut(inputs).enumerate().for_each(|(output, row)| panel.row(output, row));
        assert_close(&held, &[weights(&blocks), vec![0.0; held.len() - blocks.len() * BLOCK]].concat(), 1e-4);

        for (isa, rows) in Isa::supported().flat_map(|isa| [1, 2, 5, 9, 16].map(|rows| (isa, rows))) {
            let input = random(&mut rng, rows * inputs);
            let expected = Vec::from_iter(
                input.chunks(inputs).flat_map(|row| held.chunks(inputs).map(|weights| 1.0 + dot(row, weights))),
            );
            let [mut all, mut first] = [rows, 1].map(|rows| vec![1.0; rows * PANEL_OUTPUTS]);
            panel.add_to_rows(isa, &input, &mut Aligned::default(), &mut all, PANEL_OUTPUTS);
            panel.add_to_row(isa, &Row::new(&input[..inputs]), &mut first);
            assert_close(&all, &expected, 3e-4);
            assert_close(&first, &expected[..PANEL_OUTPUTS], 2e-3);
        }
    }
}

#[test]
fn attention_sees_only_the_tokens_so_far() {
    let mut rng = Rng::with_seed(2);
    for (isa, width) in Isa::supported().flat_map(|isa| [16, 80].map(|width| (isa, width))) {
        let (keys, values, mut head) =
            (random(&mut rng, 90 * width), random(&mut rng, 90 * width), KeyValues::new(width));
        keys.chunks(width)
            .zip(values.chunks(width))
            .enumerate()
            .for_each(|(at, (key, value))| head.set(at, key, value));
        for (length, rows) in [(1, 1), (16, 3), (17, 7), (89, 4)] {
            let (queries, mut out) = (random(&mut rng, rows * width), vec![9.0; rows * width]);
            head.attend(isa, &queries, length, &mut Aligned::default(), &mut out);
            let expected = queries.chunks(width).flat_map(|query| {
                let weight = |key| (dot(query, key) / (width as f64).sqrt()).exp();
                let weights = Vec::from_iter(keys.chunks(width).take(length).map(weight));
                let mean = |at: usize| {
                    weights
                        .iter()
                        .zip(values.chunks(width))
                        .map(|(weight, row)| weight * f64::from(row[at]))
                        .sum::<f64>()
                };
                Vec::from_iter((0..width).map(|at| mean(at) / weights.iter().sum::<f64>()))
            });
            assert_close(&out, &Vec::from_iter(expected), 1e-5);
        }
    }
}

#[test]
fn a_memory_in_bytes_attends_as_one_in_floats() {
    let mut rng = Rng::with_seed(3);
    for (isa, length) in Isa::supported().flat_map(|isa| [1, 16, 1500].map(|length| (isa, length))) {
        // Each channel has an offset of its own, far outside its range.
        let (mut rows, offsets) = (random(&mut rng, length * 2 * Memory::WIDTH), random(&mut rng, 2 * Memory::WIDTH));
        rows.iter_mut().zip(offsets.iter().cycle()).for_each(|(value, offset)| *value += 10.0 * offset);
        let mut exact = KeyValues::new(Memory::WIDTH);
        for (at, row) in rows.chunks(2 * Memory::WIDTH).enumerate() {
            exact.set(at, &row[..Memory::WIDTH], &row[Memory::WIDTH..]);
        }
        let (query, mut weights) = (random(&mut rng, Memory::WIDTH), Aligned::default());
        let [mut expected, mut out] = [[0.0; Memory::WIDTH]; 2];
        exact.attend(isa, &query, length, &mut Aligned::default(), &mut expected);
        Memory::new(isa, &rows).attend(isa, &query, &mut weights, &mut out);
        assert_close(&out, &expected.map(f64::from), 0.02);
        assert_close(&[weights[..length].iter().sum()], &[1.0], 1e-4);
    }
}

#[test]
fn the_gate_is_exact_far_from_zero_too() {
    let gates = Vec::from_iter((-160..160).map(|step| (step as f32 / 24.0).powi(3)));
    let expected = Vec::from_iter(gates.iter().map(|&x| 0.01 * f64::from(x) / (1.0 + f64::from(-x).exp())));
    for isa in Isa::supported() {
        let mut out = vec![0.0; gates.len()];
        gate(isa, &gates, &vec![0.01; gates.len()], &mut out);
        assert_close(&out, &expected, 5e-7);
    }
}
