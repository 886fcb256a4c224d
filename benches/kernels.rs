//! The encoder's kernels on one core, at the default model's shapes, on every SIMD path.

#![allow(missing_docs, reason = "criterion's macros define public functions")]

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ragstone_kernels::encoder::{Attention, Epilogue, Linear, Quantized, layer_norm};
use ragstone_kernels::{Aligned, Isa};

const WIDTH: usize = 384;
const INNER: usize = 1536;

fn values(count: usize) -> Aligned<f32> {
    let (mut values, mut random) = (Aligned::zeroed(count), fastrand::Rng::with_seed(1));
    values.fill_with(|| (random.f32() - 0.5) / 2.0);
    values
}

/// Packed weights, and rows that are ready for them.
fn operands(isa: Isa, rows: usize, inputs: usize, outputs: usize) -> (Aligned<u8>, Quantized) {
    let mut quantized = Quantized::default();
    quantized.fill(isa, &values(rows * inputs), inputs);
    (Linear::pack(isa, &values(inputs * outputs), &values(outputs)), quantized)
}

/// An element is one multiplication or one addition.
fn linear(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("linear");
    for (name, inputs, outputs, epilogue) in
        [("up", WIDTH, INNER, Epilogue::Store), ("down", INNER, WIDTH, Epilogue::Add)]
    {
        for (isa, rows) in Isa::supported().flat_map(|isa| [(isa, 12), (isa, 66)]) {
            let ((packed, input), mut out) = (operands(isa, rows, inputs, outputs), values(rows * outputs));
            group.throughput(Throughput::Elements((2 * rows * inputs * outputs) as u64));
            group.bench_function(BenchmarkId::new(format!("{name}/{rows}"), isa), |bencher| {
                bencher.iter(|| Linear::view(&packed, inputs, outputs).apply(isa, &input, epilogue, &mut out));
            });
        }
    }
}

/// An element is a token.
fn window(criterion: &mut Criterion) {
    const TOKENS: usize = 256;
    let mut group = criterion.benchmark_group("window");
    group.throughput(Throughput::Elements(TOKENS as u64));
    for isa in Isa::supported() {
        let (packed, mut input) = operands(isa, TOKENS, WIDTH, 3 * WIDTH);
        let (mut attention, mut rows, gain) = (Attention::default(), values(TOKENS * WIDTH), values(WIDTH));
        group.bench_function(BenchmarkId::new("attention", isa), |bencher| {
            bencher.iter(|| {
                attention.apply(isa, &input, Linear::view(&packed, WIDTH, 3 * WIDTH).thirds(), 32, &[TOKENS], &mut rows)
            });
        });
        group.bench_function(BenchmarkId::new("quantize", isa), |bencher| {
            bencher.iter(|| input.fill(isa, &rows, WIDTH))
        });
        group.bench_function(BenchmarkId::new("layer_norm", isa), |bencher| {
            bencher.iter(|| layer_norm(isa, &mut rows, &gain, &gain, 1e-12));
        });
    }
}

criterion_group!(benches, linear, window);
criterion_main!(benches);
