use fastrand::Rng;
use ragstone_kernels::Isa;
use ragstone_kernels::encoder::{Attention, Epilogue, Linear, Quantized, apply_gelu, layer_norm};

fn values(random: &mut Rng, count: usize, spread: f32) -> Vec<f32> {
    (0..count).map(|_| (random.f32() - 0.5) * spread).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn plain_linear(input: &[f32], weights: &[f32], bias: &[f32]) -> Vec<f32> {
    let width = weights.len() / bias.len();
    input
        .chunks(width)
        .flat_map(|row| weights.chunks(width).zip(bias).map(|(weights, bias)| dot(row, weights) + bias))
        .collect()
}

fn linear(isa: Isa, input: &[f32], weights: &[f32], bias: &[f32], epilogue: Epilogue, initial: f32) -> Vec<f32> {
    let width = weights.len() / bias.len();
    let (mut quantized, mut out) = (Quantized::default(), vec![initial; input.len() / width * bias.len()]);
    quantized.fill(isa, input, width);
    Linear::view(&Linear::pack(isa, weights, bias), width, bias.len()).apply(isa, &quantized, epilogue, &mut out);
    out
}

#[track_caller]
fn assert_close(isa: Isa, found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    let errors: Vec<_> = found.iter().zip(expected).map(|(found, expected)| found - expected).collect();
    let error = (dot(&errors, &errors) / dot(expected, expected)).sqrt();
    assert!(error <= tolerance, "{isa}: a relative error of {error}");
}

#[test]
fn linear_layers_of_any_height_with_outliers() {
    let random = &mut Rng::with_seed(1);
    for rows in 1..=13 {
        let (inputs, outputs) = (64 * random.usize(1..5), 64 * random.usize(1..4));
        let (weights, bias) = (values(random, inputs * outputs, 1.0), values(random, outputs, 1.0));
        let mut input = values(random, rows * inputs, 1.0);
        input.iter_mut().step_by(inputs).for_each(|value| *value *= 40.0);
        let expected = plain_linear(&input, &weights, &bias);
        let added: Vec<_> = expected.iter().map(|value| value + 3.0).collect();
        for isa in Isa::supported() {
            assert_close(isa, &linear(isa, &input, &weights, &bias, Epilogue::Store, f32::NAN), &expected, 0.02);
            assert_close(isa, &linear(isa, &input, &weights, &bias, Epilogue::Add, 3.0), &added, 0.02);
        }
    }
}

#[test]
fn the_largest_bytes_do_not_saturate() {
    // Once rotated, an impulse has only the highest and the lowest byte, in another pattern for each place.
    for (isa, place) in Isa::supported().flat_map(|isa| (0..64).map(move |place| (isa, place))) {
        let mut row = [0.0; 128];
        (row[place], row[64 + place]) = (1.0, -1.0);
        assert_close(isa, &linear(isa, &row, &row.repeat(64), &[0.0; 64], Epilogue::Store, 0.0), &[2.0; 64], 1e-2);
    }
}

#[test]
fn packed_weights_are_the_same_on_every_path() {
    let random = &mut Rng::with_seed(2);
    let (weights, bias) = (values(random, 192 * 64, 1.0), values(random, 64, 1.0));
    let packed: Vec<_> = Isa::supported().map(|isa| Linear::pack(isa, &weights, &bias).to_vec()).collect();
    assert!(packed.iter().all(|other| *other == packed[0]));
}

#[test]
fn gelu_follows_the_normal_distribution() {
    let inputs: Vec<_> = (0..1024).map(|step| (step - 512) as f32 / 32.0).collect();
    let density = |x: f64| (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt();
    for isa in Isa::supported() {
        let mut alone = inputs.clone();
        apply_gelu(isa, &mut alone);
        let (weights, mut quantized) = (values(&mut Rng::with_seed(5), 1024 * 64, 1.0), Quantized::default());
        let mut fused = [0.0; 64];
        quantized.fill_with_gelu(isa, &inputs, 1024);
        let packed = Linear::pack(isa, &weights, &[0.0; 64]);
        Linear::view(&packed, 1024, 64).apply(isa, &quantized, Epilogue::Store, &mut fused);
        assert_eq!(fused[..], linear(isa, &alone, &weights, &[0.0; 64], Epilogue::Store, 0.0));
        for (x, found) in inputs.iter().zip(alone) {
            let x = f64::from(*x);
            let below =
                0.5 + (0..1000).map(|step| density((f64::from(step) + 0.5) * x / 1000.0) * x / 1000.0).sum::<f64>();
            assert!((f64::from(found) - x * below).abs() < 2.5e-4, "{isa}: gelu({x}) = {found}");
        }
    }
}

#[test]
fn layer_norm_standardises_each_row() {
    let random = &mut Rng::with_seed(3);
    let (rows, weight, bias) = (values(random, 5 * 192, 9.0), values(random, 192, 2.0), values(random, 192, 2.0));
    let mut expected = Vec::new();
    for row in rows.chunks(192) {
        let mean = row.iter().sum::<f32>() / 192.0;
        let deviation = (row.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / 192.0 + 0.01).sqrt();
        expected.extend((0..192).map(|at| (row[at] - mean) / deviation * weight[at] + bias[at]));
    }
    for isa in Isa::supported() {
        let mut found = rows.clone();
        layer_norm(isa, &mut found, &weight, &bias, 0.01);
        assert_close(isa, &found, &expected, 1e-5);
    }
}

/// Attention over one sequence of rows that each hold a query, a key and a value.
fn plain_attention(projected: &[f32], width: usize, head_width: usize) -> Vec<f32> {
    let part = |token: usize, part: usize, head: usize| &projected[(token * 3 + part) * width + head..][..head_width];
    let tokens = 0..projected.len() / (3 * width);
    let mut context = Vec::new();
    for (query, head) in tokens.clone().flat_map(|query| (0..width).step_by(head_width).map(move |head| (query, head)))
    {
        let score = |key| f64::from(dot(part(query, 0, head), part(key, 1, head))) / (head_width as f64).sqrt();
        let weights: Vec<_> = tokens.clone().map(|key| score(key).exp()).collect();
        let total: f64 = weights.iter().sum();
        let value = |channel| {
            tokens.clone().map(|key| (weights[key] / total) as f32 * part(key, 2, head)[channel]).sum::<f32>()
        };
        context.extend((0..head_width).map(value));
    }
    context
}

#[test]
fn attention_keeps_sequences_apart_whether_flat_or_sharp() {
    let (random, width, lengths) = (&mut Rng::with_seed(4), 128, [70, 1, 16, 33, 32, 5]);
    let mut attention = Attention::default();
    // The spreads give scores of about 1, 3.5, 14 and 0, and the error of 8-bit scores grows with their size.
    for (head_width, spread, tolerance) in [(32, 0.5, 0.015), (64, 1.0, 0.04), (32, 2.0, 0.08), (64, 1e-6, 0.001)] {
        let (weights, bias) = (values(random, 3 * width * width, spread), vec![0.0; 3 * width]);
        let input = values(random, lengths.iter().sum::<usize>() * width, 2.0);
        for isa in Isa::supported() {
            let mut projected = &linear(isa, &input, &weights, &bias, Epilogue::Store, 0.0)[..];
            let sequences = lengths.map(|length| projected.split_off(..length * 3 * width).unwrap());
            let expected = sequences.map(|sequence| plain_attention(sequence, width, head_width)).concat();

            let (mut quantized, mut found) = (Quantized::default(), vec![f32::NAN; input.len()]);
            quantized.fill(isa, &input, width);
            let packed = Linear::pack(isa, &weights, &bias);
            attention.apply(
                isa,
                &quantized,
                Linear::view(&packed, width, 3 * width).thirds(),
                head_width,
                &lengths,
                &mut found,
            );
            assert_close(isa, &found, &expected, tolerance);
        }
    }
}
